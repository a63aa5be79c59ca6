//! Each partitioner puts records where it says, and where Java and librdkafka put them.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use franker::Partitioner;
use proto_tests::{Blob, Record, java, kafka, kcat};

use crate::round_trip::round_trip;
use crate::samples::{events, noise};

const BATCH_SIZE: usize = 16 << 10;

/// The partition in which Apache's consumer finds each record.
fn placed(partitioner: Partitioner, partitions: i32, records: &[Record]) -> Vec<i32> {
    let topic = kafka().topic(partitions);
    let config = kafka().config().partitioner(partitioner).batch_size(BATCH_SIZE);
    round_trip(&topic, config, records).iter().map(|read| read.partition).collect()
}

/// Binary keys of every length up to 40, the empty one among them, and text.
fn keys(count: usize) -> Vec<Blob> {
    let mut rng = Rng::with_seed(1);
    let key = |n| match n % 3 {
        0 => Blob(noise(&mut rng, n % 41)),
        1 => Blob::new(format!("user-{n}")),
        _ => Blob::new(format!("사용자🦀{n}")),
    };
    (0..count).map(key).collect()
}

fn keyed(keys: &[Blob]) -> Vec<Record> {
    keys.iter().enumerate().map(|(n, key)| Record::new(n.to_string()).key(&key.0)).collect()
}

#[track_caller]
fn assert_same_partitions(keys: &[Blob], ours: &[i32], theirs: &[i32]) {
    assert_eq!([ours.len(), theirs.len()], [keys.len(); 2]);
    for (key, (ours, theirs)) in keys.iter().zip(ours.iter().zip(theirs)) {
        assert_eq!(ours, theirs, "partition of {key:?}");
    }
}

/// Requires that records stay on a partition for about a batch, and that they reach all of them.
fn assert_sticky(partitioner: Partitioner, key: impl Fn(usize) -> Option<Blob>) {
    const VALUE_LEN: usize = 1000;
    let mut records = events(2000, VALUE_LEN);
    records.iter_mut().enumerate().for_each(|(n, record)| record.content.key = key(n));
    let partitions = placed(partitioner, 3, &records);
    let runs: Vec<_> = partitions.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    let (_unfinished, runs) = runs.split_last().unwrap();
    assert!(runs.iter().all(|run| run * VALUE_LEN > BATCH_SIZE * 3 / 4), "runs of {runs:?}");
    assert_eq!(BTreeSet::from_iter(partitions), [0, 1, 2].into());
}

#[test]
fn an_explicit_partition_beats_the_key_and_the_partitioner() {
    let wanted = Vec::from_iter((0..50).map(|n| n * 3 % 5));
    let records = Vec::from_iter(wanted.iter().map(|&p| Record::new("v").key("same").partition(p)));
    for partitioner in [Partitioner::Murmur2, Partitioner::custom(|_, _| Some(0))] {
        assert_eq!(placed(partitioner, 5, &records), wanted);
    }
}

#[test]
fn a_hundred_thousand_keys_land_where_javas_producer_puts_them() {
    let keys = keys(100_000);
    let records = keyed(&keys);
    let theirs =
        Vec::from_iter(kafka().topic(31).produce(&records, &[]).iter().map(|a| a.partition));
    assert_same_partitions(&keys, &placed(Partitioner::default(), 31, &records), &theirs);
}

#[test]
fn murmur2_agrees_with_javas_partitioner_for_any_number_of_partitions() {
    let keys = keys(1000);
    for partitions in [1, 2, 6, 16] {
        let ours = placed(Partitioner::Murmur2, partitions, &keyed(&keys));
        assert_same_partitions(&keys, &ours, &java::partition_keys(&keys, partitions));
    }
}

#[test]
fn crc32_puts_keys_where_librdkafka_does() {
    let texts = Vec::from_iter((0..5000).map(|n| format!("{}{n}", ["", "user-", "clé🦀"][n % 3])));
    let topic = kafka().topic(13);
    kcat::produce(
        &topic,
        &["-K:"],
        &String::from_iter(texts.iter().map(|key| format!("{key}:v\n"))),
    );
    let by_key: HashMap<_, _> =
        topic.read().into_iter().map(|read| (read.content.key.unwrap(), read.partition)).collect();

    let keys = Vec::from_iter(texts.iter().map(Blob::new));
    let theirs = Vec::from_iter(keys.iter().map(|key| by_key[key]));
    assert_same_partitions(&keys, &placed(Partitioner::Crc32, 13, &keyed(&keys)), &theirs);
}

#[test]
fn keyless_records_stick_to_one_partition_at_a_time() {
    assert_sticky(Partitioner::Murmur2, |_| None);
}

#[test]
fn crc32_leaves_null_and_empty_keys_sticky() {
    assert_sticky(Partitioner::Crc32, |n| (n % 2 == 0).then(|| Blob::new("")));
}

#[test]
fn the_sticky_partitioner_ignores_keys() {
    assert_sticky(Partitioner::Sticky, |n| Some(Blob::new(n.to_string())));
}

#[test]
fn round_robin_takes_each_partition_in_turn() {
    let partitions = placed(Partitioner::RoundRobin, 5, &events(500, 10));
    assert!(partitions.windows(2).all(|pair| pair[1] == (pair[0] + 1) % 5), "{partitions:?}");
}

#[test]
fn a_custom_partitioner_sees_the_record_and_the_number_of_partitions() {
    let by_lengths = Partitioner::custom(|record, partitions| {
        let len = record.key?.len() + record.value?.len() + record.headers.len();
        Some(partitions - 1 - len as i32)
    });
    let records = [
        Record::new("").key(""),
        Record::new("v").key(""),
        Record::new("v").key("kk"),
        Record::new("v").key("kk").null_header("h"),
    ];
    assert_eq!(placed(by_lengths, 7, &records), [6, 5, 3, 2]);
}

#[test]
fn a_custom_partitioner_can_leave_records_sticky() {
    assert_sticky(Partitioner::custom(|_, _| None), |n| Some(Blob::new(n.to_string())));
}
