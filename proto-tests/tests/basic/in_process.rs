//! Other people's clients write to the in-process broker and read from it.

use franker::Compression;
use franker::broker::Broker;
use proto_tests::{Blob, Content, Kafka, Record, Topic, kcat};
use serde_json::{Value, json};

use crate::round_trip::{round_trip, send, verify, verify_codec, verify_in_order};
use crate::samples::{events, header_shapes, nulls_and_empties};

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
