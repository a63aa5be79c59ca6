//! Which error a bad batch gets, and that it leaves nothing in the log.

use franker::wire::Uuid;
use franker::wire::messages::ProduceRequest;
use franker::{Compression, ErrorCode};
use proto_tests::{eventually, now_ms};

use crate::log::{Log, batch, kafka};
use crate::raw::{Draft, only_partition};

/// One record, as a single stored block between the start and the end of a codec's frame.
fn framed(codec: Compression, start: impl Fn(u32) -> Vec<u8>, end: &[u8]) -> Draft {
    let mut draft = batch("a").edit(|header| header.attributes = codec as i16);
    draft.body = [&start(draft.body.len() as u32), &draft.body, end].concat();
    draft
}

#[test]
fn a_refused_request_writes_nothing() {
    use ErrorCode as E;
    let mut log = Log::new(&[]);
    let mut refuses = |code, version, spoil: fn(&mut ProduceRequest)| {
        let mut request = log.request(batch(&"x".repeat(500)).compress(Compression::Zstd).bytes());
        spoil(&mut request);
        assert_eq!(only_partition(log.client.call(&request, version)).error_code, code);
    };
    refuses(E::INVALID_REQUIRED_ACKS, 12, |it| it.acks = 2);
    refuses(E::UNSUPPORTED_COMPRESSION_TYPE, 6, |_| {});
    refuses(E::UNKNOWN_TOPIC_ID, 13, |it| it.topic_data[0].topic_id = Uuid(7));
    refuses(E::UNKNOWN_TOPIC_OR_PARTITION, 12, |it| it.topic_data[0].partition_data[0].index = 1);
    // Only Metadata calls an illegal name invalid.
    refuses(E::UNKNOWN_TOPIC_OR_PARTITION, 12, |it| it.topic_data[0].name = "no good".into());
    assert_eq!(
        log.client.metadata("no good", true).topics[0].error_code,
        E::INVALID_TOPIC_EXCEPTION
    );
    assert_eq!(log.values(), "");
}

#[test]
fn an_internal_topic_is_invalid_and_takes_nothing() {
    let topic = kafka().named_topic("__consumer_offsets").create(1, &[]);
    let mut log = Log::of(topic);
    assert_eq!(log.produce(&batch("x")), Err(ErrorCode::INVALID_TOPIC_EXCEPTION));
    assert_eq!(log.values(), "");
}

#[test]
fn a_negative_timestamp_and_a_header_name_that_is_not_utf_8_are_stored() {
    let mut log = Log::new(&[]);
    let mut draft = Draft::empty().push(None, Some("a"), &[franker::Header::null("?")], -1);
    *draft.body.iter_mut().rfind(|byte| **byte == b'?').unwrap() = 0xff;
    assert_eq!(log.produce(&draft.push(None, Some("b"), &[], -2)), Ok(0));
    let read = log.topic.read();
    assert_eq!([read[0].timestamp, read[1].timestamp], [-1, -2]);
    assert_eq!(read[0].content.headers[0].key, "\u{fffd}");
}

#[test]
fn a_denied_write_writes_nothing() {
    let mut log = Log::new(&[]);
    assert_eq!(log.stamped("a", 0, 0), Ok(0));
    log.topic.deny_writes();
    eventually("the ACL", || log.stamped("a", 0, 0).is_err());
    assert_eq!(log.stamped("x", 0, 1), Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED));
    assert_eq!(log.values(), "a");
}

#[test]
fn a_refused_batch_writes_nothing() {
    let sizes = [("segment.bytes", "1048576"), ("max.message.bytes", "2000000")];
    let mut log = Log::new(&[sizes[0], sizes[1], ("cleanup.policy", "compact")]);
    let keyed = |len| Draft::empty().push(Some("key"), Some(&"x".repeat(len)), &[], now_ms());
    assert_eq!(log.produce(&keyed(2_100_000)), Err(ErrorCode::MESSAGE_TOO_LARGE));
    assert_eq!(log.produce(&keyed(1_100_000)), Err(ErrorCode::RECORD_LIST_TOO_LARGE));
    assert_eq!(log.produce(&batch("x")), Err(ErrorCode::INVALID_RECORD));
    let mut damaged = keyed(1).bytes();
    *damaged.last_mut().unwrap() ^= 1;
    assert_eq!(log.call(&log.request(damaged)).error_code, ErrorCode::CORRUPT_MESSAGE);
    assert_eq!(log.values(), "");
}

#[test]
fn a_bad_compression_frame_writes_nothing() {
    let mut log = Log::new(&[]);
    let answers = Vec::from_iter(Compression::ALL[1..].iter().map(|&codec| {
        let mut draft = batch(&"x".repeat(500)).compress(codec);
        draft.body[..4].fill(0x7f);
        log.produce(&draft).unwrap_err()
    }));
    assert_eq!(answers, [ErrorCode::UNKNOWN_SERVER_ERROR; 4]);
    assert_eq!(log.values(), "");
}

#[test]
fn lz4_is_accepted_with_javas_flags_and_refused_with_linked_blocks() {
    let lz4 = |flags: [u8; 3]| {
        let start =
            |len: u32| [&b"\x04\x22\x4d\x18"[..], &flags, &(len | 1 << 31).to_le_bytes()].concat();
        framed(Compression::Lz4, start, &[0; 4])
    };
    let mut log = Log::new(&[]);
    assert_eq!(log.produce(&lz4([0x60, 0x40, 0x82])), Ok(0));
    assert_eq!(log.produce(&lz4([0x40, 0x40, 0xc0])), Err(ErrorCode::UNKNOWN_SERVER_ERROR));
    assert_eq!(log.values(), "a");
}

#[test]
fn zstd_is_accepted_with_a_window_of_up_to_128_mib() {
    let zstd = |window_log: u8| {
        let header = [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3];
        let start = |len: u32| [&header, &(len << 3 | 1).to_le_bytes()[..3]].concat();
        framed(Compression::Zstd, start, &[])
    };
    let mut log = Log::new(&[]);
    assert_eq!(log.produce(&zstd(27)), Ok(0));
    assert_eq!(log.produce(&zstd(28)), Err(ErrorCode::UNKNOWN_SERVER_ERROR));
    assert_eq!(log.values(), "a");
}
