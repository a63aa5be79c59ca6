//! Java reads what each codec writes, and the stored batch shows that the codec was used.

use fastrand::Rng;
use franker::{Compression, Config};
use proto_tests::{Record, kafka};

use crate::round_trip::{round_trip, verify_codec, whole_batches};
use crate::samples::{events, noise, prose};

/// The default `max.request.size`. Kafka 4 takes a batch of this size by default; 2.4 does not.
const LARGEST_BATCH: usize = 1 << 20;

/// Sends the records as one batch, which must be stored with `codec`. Returns its size.
fn one_batch(codec: Compression, records: &[Record], edit: impl Fn(Config) -> Config) -> usize {
    let topic = kafka().topic_with(1, &[("max.message.bytes", &LARGEST_BATCH.to_string())]);
    let config = whole_batches(&topic).batch_size(LARGEST_BATCH).compression(codec);
    round_trip(&topic, edit(config), records);
    let sizes = verify_codec(&topic, codec);
    assert_eq!(sizes.len(), 1, "{codec}: batches of {sizes:?} bytes");
    sizes[0]
}

/// Returns the size without compression.
fn with_every_codec(records: &[Record]) -> usize {
    let [plain, compressed @ ..] = Compression::ALL.map(|codec| one_batch(codec, records, |c| c));
    assert!(compressed.iter().all(|&size| size < plain), "{compressed:?} from {plain} bytes");
    plain
}

#[test]
fn a_small_batch_reads_back_with_every_codec() {
    with_every_codec(&events(3, 200));
}

#[test]
fn a_batch_of_several_blocks_reads_back_with_every_codec() {
    let mut records = events(600, 300);
    // Whole blocks of this are stored as they are, between blocks that shrink.
    records.insert(300, Record::new(noise(&mut Rng::with_seed(1), 300_000)));
    with_every_codec(&records);
}

#[test]
fn a_batch_of_nearly_a_megabyte_reads_back_with_every_codec() {
    assert!(with_every_codec(&events(1010, 1000)) > 1_030_000);
}

#[test]
fn one_record_of_nearly_a_megabyte_reads_back_with_every_codec() {
    with_every_codec(&[Record::new(prose(&mut Rng::with_seed(1), LARGEST_BATCH - 200))]);
}

#[test]
fn a_codec_stays_right_from_one_batch_to_the_next() {
    for codec in Compression::ALL {
        let topic = kafka().topic(1);
        // Each record is large enough to shrink even if it is alone in the last batch.
        let config = whole_batches(&topic).batch_size(8 << 10).compression(codec);
        round_trip(&topic, config, &events(500, 1000));
        assert!(verify_codec(&topic, codec).len() > 50);
    }
}

#[test]
fn a_batch_that_would_not_shrink_is_stored_uncompressed() {
    let records = [Record::new(noise(&mut Rng::with_seed(1), 200_000))];
    for codec in &Compression::ALL[1..] {
        one_batch(Compression::None, &records, |config| config.compression(*codec));
    }
}

#[test]
fn a_higher_gzip_level_stores_fewer_bytes() {
    let records = events(200, 1000);
    let sizes =
        [1, 3, 9].map(|level| one_batch(Compression::Gzip, &records, |c| c.gzip_level(level)));
    assert!(sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
}

#[test]
fn a_higher_zstd_level_stores_fewer_bytes() {
    let records = events(200, 1000);
    let sizes =
        [-5, 3, 22].map(|level| one_batch(Compression::Zstd, &records, |c| c.zstd_level(level)));
    assert!(sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
}
