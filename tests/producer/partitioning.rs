use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use franker::{ErrorKind, Partitioner};

use crate::*;

fn counts(broker: &Broker) -> Vec<i64> {
    broker.stats(TOPIC).unwrap().iter().map(|partition| partition.end_offset).collect()
}

#[test]
fn a_key_goes_where_its_murmur2_hash_says_unless_the_record_names_a_partition() {
    let broker = cluster(3, 7);
    let producer = connect(broker.config());
    let partition = |record| producer.send(record).unwrap().wait().unwrap().partition;
    assert_eq!(partition(record("v").key("abc")), 479470107 % 7);
    assert_eq!(partition(record("v").key("abc").partition(6)), 6);
}

#[test]
fn keyless_records_move_on_after_about_a_batch_and_reach_every_partition() {
    let broker = broker(4);
    let producer = connect(broker.config().batch_size(1061).linger(NEVER));
    // With its framing, each record takes about 100 bytes.
    let deliveries: Vec<_> = (0..5000).map(|_| producer.send(record([0; 90])).unwrap()).collect();
    producer.close().unwrap();

    let partitions: Vec<_> =
        deliveries.into_iter().map(|it| it.wait().unwrap().partition).collect();
    let stays: Vec<_> = partitions.chunk_by(i32::eq).map(<[_]>::len).collect();
    assert!(stays.len() > 100, "{stays:?}");
    assert!(stays[..stays.len() - 1].iter().all(|&records| records >= 9), "{stays:?}");
    assert!(counts(&broker).iter().all(|&count| count > 0));
}

#[test]
fn keyless_records_move_on_at_low_rates_too() {
    let broker = broker(2);
    let producer = connect(broker.config().batch_size(400).linger(Duration::ZERO));
    for _ in 0..200 {
        producer.send(record([0; 90])).unwrap().wait().unwrap();
    }
    assert!(counts(&broker).iter().all(|&count| count > 0));
}

#[test]
fn round_robin_deals_records_evenly_whatever_their_keys() {
    let broker = broker(4);
    let producer =
        connect(broker.config().partitioner(Partitioner::RoundRobin).buffer_memory(4096));
    (0..4000).for_each(|_| producer.enqueue(record("v").key("same")).unwrap());
    producer.close().unwrap();
    assert_eq!(counts(&broker), [1000; 4]);
}

#[test]
fn a_custom_partitioner_runs_once_a_record_even_when_the_send_waits() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let last = Partitioner::custom(move |_, partitions| {
        counted.fetch_add(1, Ordering::Relaxed);
        Some(partitions - 1)
    });
    let broker = broker(3);
    let producer = connect(broker.config().partitioner(last).buffer_memory(4096));
    (0..2000).for_each(|_| producer.enqueue(record([0; 50])).unwrap());
    producer.close().unwrap();
    assert_eq!((counts(&broker), calls.load(Ordering::Relaxed)), (vec![0, 0, 2000], 2000));
}

#[test]
fn a_partition_that_does_not_exist_is_named() {
    let broker = broker(3);
    let config = broker.config().partitioner(Partitioner::custom(|_, count| Some(count)));
    let producer = connect(config.unknown_topic_timeout(Duration::from_millis(20)));
    for (result, word) in [
        (producer.enqueue(record("v")), "the partitioner chose 3"),
        (producer.enqueue(record("v").partition(9)), "partition 9"),
        (producer.try_enqueue(record("v").partition(9)), "the topic has 3"),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownPartition);
        assert_names(&error, &[word, "the topic has 3"]);
    }
}

#[test]
fn a_partition_that_was_just_added_can_be_named() {
    let broker = broker(1);
    let producer = connect(broker.config());
    broker.add_partitions(TOPIC, 2).unwrap();
    assert_eq!(producer.send(record("v").partition(2)).unwrap().wait().unwrap().partition, 2);
    assert_eq!(producer.partition_count(TOPIC).unwrap(), 3);
}

#[test]
fn a_thousand_topics_each_get_their_own_records() {
    let broker = Broker::start().unwrap();
    let producer = blocking::Producer::connect(broker.config()).unwrap();
    for name in [numbers(0..1000), numbers(0..1000)].concat() {
        producer.enqueue(ProducerRecord::new(&name).value(&name)).unwrap();
    }
    producer.close().unwrap();
    for name in numbers(0..1000) {
        let stored: Vec<_> =
            broker.records(&name).unwrap().into_iter().map(|it| it.value.unwrap()).collect();
        assert_eq!(stored, [name.as_bytes(); 2]);
    }
}
