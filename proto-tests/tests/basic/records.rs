//! Every shape of record arrives unchanged.

use std::time::{SystemTime, UNIX_EPOCH};

use franker::blocking::Producer;
use franker::{Compression, ProducerRecord};
use proto_tests::{Consumed, Record, TimestampType, kafka};

use crate::round_trip::{round_trip, verify_codec, whole_batches};
use crate::samples::{KEEP_OLD_RECORDS, events, header_shapes, nulls_and_empties};

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

fn timestamped(timestamps: &[i64]) -> Vec<Record> {
    let records = events(timestamps.len(), 200).into_iter().zip(timestamps);
    records.map(|(record, &timestamp)| record.timestamp(timestamp)).collect()
}

#[test]
fn headers_of_every_shape_arrive_unchanged() {
    for codec in [Compression::None, Compression::Zstd] {
        round_trip(&kafka().topic(1), kafka().config().compression(codec), &header_shapes());
    }
}

#[test]
fn null_and_empty_keys_and_values_stay_apart() {
    round_trip(&kafka().topic(1), kafka().config(), &nulls_and_empties());
}

#[test]
fn lengths_on_both_sides_of_a_varints_limits_arrive_unchanged() {
    let lens = (50..=65).chain(8175..=8193);
    let shapes = lens.flat_map(|len| {
        let bytes = vec![len as u8; len];
        [Record::new(&bytes), Record::default().key(&bytes), Record::default().header("", &bytes)]
    });
    round_trip(&kafka().topic(1), kafka().config(), &Vec::from_iter(shapes));
}

#[test]
fn timestamps_in_any_order_arrive_unchanged() {
    let now = now();
    let timestamps = [now - 5, now - 6, 0, now + 60_000, 1, 946_684_800_000, now - 5, now - 70];
    // A broker checks a compressed batch by another path.
    for codec in [Compression::None, Compression::Lz4] {
        let topic = kafka().topic_with(1, KEEP_OLD_RECORDS);
        let read =
            round_trip(&topic, whole_batches(&topic).compression(codec), &timestamped(&timestamps));
        assert!(read.iter().all(|read| read.timestamp_type == TimestampType::CreateTime));
        assert_eq!(verify_codec(&topic, codec).len(), 1);
    }
}

#[test]
fn a_record_without_a_timestamp_gets_the_time_of_its_send() {
    let topic = kafka().topic(1);
    let producer = Producer::connect(kafka().config()).unwrap();
    let timed_send = |_| {
        let before = now();
        producer.enqueue(ProducerRecord::new(&topic.name).value("v")).unwrap();
        before..=now()
    };
    let spans = Vec::from_iter((0..20_000).map(timed_send));
    producer.close().unwrap();
    let log = topic.read();
    assert_eq!(log.len(), spans.len());
    for (read, span) in log.iter().zip(spans) {
        assert!(span.contains(&read.timestamp), "{read:?} was sent in {span:?}");
    }
}

#[test]
fn log_append_time_replaces_the_timestamp_and_is_reported() {
    let topic = kafka().topic_with(1, &[("message.timestamp.type", "LogAppendTime")]);
    for read in round_trip(&topic, kafka().config(), &timestamped(&[3000, 1000, 2000])) {
        assert_eq!(read.timestamp_type, TimestampType::LogAppendTime);
        assert!(read.timestamp > 3000);
    }
}

/// Records on either side of a midnight, whose `createdate` lies in another century.
#[test]
fn the_oops_topic_reads_back_exactly() {
    let cases = [
        (1722815999999, "1999-12-31T23:59:59.999Z"),
        (1722816000000, "2000-01-01T00:00:00.000Z"),
        (1722816000001, "946688400000"),
    ];
    let topic = kafka().named_topic("oops").create(1, KEEP_OLD_RECORDS);
    let producer = Producer::connect(kafka().config()).unwrap();
    for (timestamp, createdate) in cases {
        let record = ProducerRecord::new("oops").value("{}").timestamp(timestamp);
        producer.enqueue(record.header("createdate", createdate)).unwrap();
    }
    producer.close().unwrap();

    let expected = (0..).zip(cases).map(|(offset, (timestamp, createdate))| Consumed {
        partition: 0,
        offset,
        timestamp,
        timestamp_type: TimestampType::CreateTime,
        content: Record::new("{}").header("createdate", createdate).content,
    });
    assert_eq!(topic.read(), Vec::from_iter(expected));
}
