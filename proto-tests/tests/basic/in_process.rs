//! Other people's clients write to the in-process broker and read from it.

use franker::Compression;
use franker::broker::Broker;
use franker::reader::{IsolationLevel, Reader};
use proto_tests::Ending::{Abandon, Abort, Commit};
use proto_tests::{
    Blob, Content, Kafka, Properties, Record, Topic, Transaction, eventually, kafka, kcat,
};
use serde_json::{Value, json};

use crate::round_trip::{round_trip, send, verify, verify_codec, verify_in_order};
use crate::samples::{events, header_shapes, nulls_and_empties};

const READ_COMMITTED: Properties = &[("isolation.level", "read_committed")];

fn start(partitions: i32) -> (Broker, Topic) {
    let broker = Broker::builder().nodes(3).start().unwrap();
    broker.create_topic("events", partitions).unwrap();
    let topic = Kafka::at(broker.bootstrap_servers()).named_topic("events");
    (broker, topic)
}

fn every_shape() -> Vec<Record> {
    [events(1000, 300), header_shapes(), nulls_and_empties()].concat()
}

/// The shapes that kcat's JSON can show.
fn text_shapes() -> Vec<Record> {
    let headers =
        Record::new("né").header("a", "1").null_header("b").header("a", "").header("é", "🦀");
    [events(1000, 300), vec![headers], nulls_and_empties()].concat()
}

/// Requires that kcat reads what Apache's consumer does.
fn verify_kcat_agrees(topic: &Topic) {
    let text = |blob: &Option<Blob>| json!(blob.as_ref().map(|b| str::from_utf8(&b.0).unwrap()));
    let (by_kcat, by_java) = (kcat::read(topic), topic.read());
    assert_eq!(by_kcat.len(), by_java.len());
    for (line, read) in by_kcat.iter().zip(by_java) {
        let Content { key, value, headers } = &read.content;
        let headers = Vec::from_iter(headers.iter().flat_map(|h| [json!(h.key), text(&h.value)]));
        let headers = if headers.is_empty() { Value::Null } else { json!(headers) };
        let fields = ["partition", "offset", "ts", "key", "payload", "headers"].map(|f| &line[f]);
        let expected =
            json!([read.partition, read.offset, read.timestamp, text(key), text(value), headers]);
        assert_eq!(json!(fields), expected);
    }
}

#[test]
fn java_reads_what_java_wrote_with_every_codec() {
    let records = every_shape();
    for codec in Compression::ALL {
        let (broker, topic) = start(3);
        let acks = topic.produce(&records, &[("compression.type", codec.name())]);
        let mut read = verify(&topic, &records, &acks);
        verify_codec(&topic, codec);

        // The broker's own view, which decompresses what Java compressed.
        read.sort_by_key(|read| read.partition);
        let values = broker.records(&topic.name).unwrap().into_iter().map(|r| r.value.map(Blob));
        assert!(values.eq(read.into_iter().map(|read| read.content.value)), "{codec}");
    }
}

#[test]
fn java_reads_what_franker_wrote_with_every_codec() {
    for codec in Compression::ALL {
        let (broker, topic) = start(3);
        round_trip(&topic, broker.config().compression(codec), &every_shape());
    }
}

#[test]
fn kcat_reads_what_java_and_franker_wrote_with_every_codec() {
    let records = text_shapes();
    for codec in Compression::ALL {
        let (broker, topic) = start(3);
        let mut acks = topic.produce(&records, &[("compression.type", codec.name())]);
        acks.extend(send(&topic, broker.config().compression(codec), &records));
        verify(&topic, &[&records[..], &records].concat(), &acks);
        verify_kcat_agrees(&topic);
    }
}

#[test]
fn java_and_kcat_read_what_kcat_wrote_with_every_codec() {
    // librdkafka too sends a batch uncompressed if it would not shrink, so each record must.
    let lines = Vec::from_iter((0..1000).map(|n| (format!("key-{n}"), format!("{n:0300}"))));
    let input = String::from_iter(lines.iter().map(|(key, value)| format!("{key}:{value}\n")));
    let records = Vec::from_iter(lines.iter().map(|(key, value)| {
        Record::new(value).key(key).header("a", "1").null_header("b").header("a", "")
    }));
    for codec in Compression::ALL {
        let (_broker, topic) = start(1);
        let setting = format!("-Xcompression.codec={codec}");
        let arguments = ["-K:", "-Ha=1", "-Hb", "-Ha=", "-Xenable.idempotence=true", &setting];
        kcat::produce(&topic, &arguments, &input);
        verify_in_order(&topic, &records);
        verify_codec(&topic, codec);
        verify_kcat_agrees(&topic);
    }
}

/// The values, by partition and then by offset, on which Java's consumer and our reader agree.
fn values_at(topic: &Topic, level: IsolationLevel) -> String {
    let is_committed = level == IsolationLevel::ReadCommitted;
    let name = if is_committed { "read_committed" } else { "read_uncommitted" };
    let by_java = topic.stream(0, &[("isolation.level", name)]);
    let mut by_java = Vec::from_iter(by_java.map(|it| (it.partition, it.offset, it.content.value)));
    let mut by_reader = Vec::new();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let options = Reader::builder(&topic.kafka.config(), &topic.name).isolation_level(level);
        let mut reader = options.open().await.unwrap();
        while let Some(batch) = reader.next_batch().await.unwrap() {
            let blob = |value: &[u8]| Blob(value.to_vec());
            by_reader
                .extend(batch.records().map(|it| (it.partition, it.offset, it.value.map(blob))));
        }
    });
    by_java.sort_by_key(|it| it.0);
    by_reader.sort_by_key(|it| it.0);
    assert_eq!(by_reader, by_java);
    String::from_utf8(by_java.into_iter().flat_map(|it| it.2.unwrap().0).collect()).unwrap()
}

fn verify_committed(topic: &Topic, expected: &str) {
    // Kafka writes markers after it has answered.
    eventually("the markers", || topic.stream(0, READ_COMMITTED).count() >= expected.len());
    assert_eq!(values_at(topic, IsolationLevel::ReadCommitted), expected);
    let by_kcat = kcat::read(topic);
    assert_eq!(
        String::from_iter(by_kcat.iter().map(|it| it["payload"].as_str().unwrap())),
        expected
    );
}

/// Lower case goes to partition 0, and upper case to partition 1.
fn letters(values: &str) -> Vec<Record> {
    values
        .chars()
        .map(|it| Record::new(it.to_string()).partition(it.is_uppercase().into()))
        .collect()
}

/// Java commits, aborts, leaves a transaction open and takes over from itself.
fn verify_java_transactions(topic: &Topic) {
    topic.transact(&[
        Transaction { records: &letters("abA"), offset: Some(3), ending: Commit },
        Transaction { records: &letters("xX"), offset: Some(4), ending: Abort },
        Transaction { records: &[], offset: None, ending: Commit },
        Transaction { records: &letters("cB"), offset: None, ending: Commit },
    ]);
    assert_eq!(topic.committed_offset(), Some(3));
    topic.transact(&[Transaction { records: &letters("y"), offset: Some(5), ending: Abandon }]);
    topic.produce(&letters("dC"), &[]);
    verify_committed(topic, "abcABC");
    assert_eq!(values_at(topic, IsolationLevel::ReadUncommitted), "abxcydAXBC");

    topic.transact(&[Transaction { records: &letters("e"), offset: None, ending: Commit }]);
    verify_committed(topic, "abcdeABC");
    assert_eq!(topic.committed_offset(), Some(3));
}

#[test]
fn the_reader_sees_of_transactions_on_real_kafka_what_java_and_kcat_do() {
    verify_java_transactions(&kafka().topic(2));
}

#[test]
fn javas_transactions_work_under_both_protocols() {
    for version in [1, 2] {
        let (broker, topic) = start(2);
        broker.move_coordinator(3).unwrap();
        broker.with_cluster(|cluster| cluster.set_transaction_version(version)).unwrap();
        verify_java_transactions(&topic);
        assert_eq!(broker.committed_offset(&topic.name, &topic.name, 0), Some(3));
        assert_eq!(broker.records(&topic.name).unwrap().len(), 8);

        // Only V2 has a marker in the epoch after that of its records.
        let epochs = Vec::from_iter(topic.batches(1).iter().map(|batch| batch.producer_epoch));
        assert_eq!(epochs[..2], [0, version - 1]);
    }
}

#[test]
fn javas_transactions_outlast_slow_markers_lost_answers_and_the_last_epoch() {
    for version in [1, 2] {
        let (broker, topic) = start(2);
        broker.lose_next_end_txn_answer();
        broker.with_cluster(|cluster| {
            cluster.set_transaction_version(version).unwrap();
            cluster.set_marker_delay(50);
            cluster.set_epochs_left(1);
        });
        verify_java_transactions(&topic);
    }
}

#[test]
fn kcat_writes_a_transaction() {
    let (broker, topic) = start(1);
    kcat::produce(&topic, &["-Xtransactional.id=kcat"], "a\nb\n");
    verify_committed(&topic, "ab");
    assert_eq!(broker.end_txn_requests(), 1);
}

#[test]
fn a_consumer_that_subscribes_is_told_what_is_missing() {
    let (_broker, topic) = start(1);
    for (protocol, missing) in [("classic", "JOIN_GROUP"), ("consumer", "group protocol")] {
        let failure = topic.join_group(&[("group.protocol", protocol)]).unwrap_err();
        assert!(failure.contains(missing), "{failure}");
    }
    let failure = kcat::fail_to_join_group(&topic);
    assert!(failure.contains("JoinGroup") && failure.contains("not supported"), "{failure}");
}
