//! Sends with franker, reads back with Apache's consumer, and compares exactly.

use std::collections::HashMap;
use std::time::Duration;

use franker::blocking::Producer;
use franker::{Compression, Config};
use proto_tests::{Acknowledged, Consumed, Record, TimestampType, Topic};

/// Settings under which a batch leaves only when it is full or flushed, however slow the machine.
pub fn whole_batches(topic: &Topic) -> Config {
    topic.kafka.config().linger(Duration::from_secs(60))
}

/// Sends the records and closes the producer.
pub fn send(topic: &Topic, config: Config, records: &[Record]) -> Vec<Acknowledged> {
    let producer = Producer::connect(config).unwrap();
    let send = |record: &Record| producer.send(record.to_franker(&topic.name)).unwrap();
    let deliveries: Vec<_> = records.iter().map(send).collect();
    producer.close().unwrap();
    deliveries.into_iter().map(|delivery| delivery.wait().unwrap().into()).collect()
}

/// [`send`] to an empty topic, then [`verify`].
pub fn round_trip(topic: &Topic, config: Config, records: &[Record]) -> Vec<Consumed> {
    verify(topic, records, &send(topic, config, records))
}

/// Requires that the topic holds these records and no others: unchanged, in order within each
/// partition, and where they were acknowledged. Returns them in the order of sending.
pub fn verify(topic: &Topic, records: &[Record], acks: &[Acknowledged]) -> Vec<Consumed> {
    let log = topic.read_at_least(records.len());
    assert_eq!([log.len(), acks.len()], [records.len(); 2], "records read and acknowledged");
    let mut log: HashMap<_, _> =
        log.into_iter().map(|read| ((read.partition, read.offset), read)).collect();
    let mut last_offsets = HashMap::new();
    let check = |(index, (sent, ack)): (usize, (&Record, &Acknowledged))| {
        let offset = ack.offset.unwrap_or_else(|| panic!("record {index} has no offset"));
        let previous = last_offsets.insert(ack.partition, offset);
        assert!(previous < Some(offset), "record {index} is out of order: {ack:?}");
        let read = log.remove(&(ack.partition, offset));
        let read = read.unwrap_or_else(|| panic!("record {index} is not at {ack:?}"));
        assert_eq!(read.content, sent.content, "record {index}");
        assert_eq!(read.timestamp, ack.timestamp, "timestamp reported for record {index}");
        assert!(sent.partition.is_none_or(|p| p == read.partition), "partition of record {index}");
        if read.timestamp_type == TimestampType::CreateTime {
            assert!(sent.timestamp.is_none_or(|t| t == read.timestamp), "time of record {index}");
        }
        read
    };
    records.iter().zip(acks).enumerate().map(check).collect()
}

/// As [`verify`], for a topic of one partition and a sender who learns no offsets.
pub fn verify_in_order(topic: &Topic, records: &[Record]) {
    let log = topic.read_at_least(records.len());
    assert_eq!(log.len(), records.len(), "records read");
    for (index, (read, sent)) in log.iter().zip(records).enumerate() {
        assert_eq!(read.content, sent.content, "record {index}");
    }
}

/// Requires that the partition has batches, all of this codec. Returns their sizes.
pub fn verify_codec(topic: &Topic, codec: Compression) -> Vec<usize> {
    let batches = topic.batches(0);
    assert!(!batches.is_empty() && batches.iter().all(|b| b.codec == codec.name()), "{batches:?}");
    batches.iter().map(|batch| batch.size).collect()
}
