//! What the broker checks in a batch, and what it stores.

use std::time::SystemTime;

use franker::broker::Broker;
use franker::reader::TimestampType;
use franker::wire::batch::BatchHeader;
use franker::wire::messages::ProduceRequest;
use franker::{Compression, ErrorCode, Header};

use crate::raw::{Client, Draft, TIME, TOPIC, only_partition, produce_request, start, values};

fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

pub fn unsound_batches() -> Vec<(&'static str, Vec<u8>, ErrorCode)> {
    let sound = Draft::of(&["a", "b"]);
    let edited = |change: fn(&mut BatchHeader)| sound.clone().edit(change).bytes();
    let flipped = |at: usize, bits: u8| {
        let mut bytes = sound.bytes();
        bytes[at] ^= bits;
        bytes
    };
    let count = |count| {
        sound.clone().edit(|it| (it.record_count, it.last_offset_delta) = (count, count - 1))
    };
    let skipping =
        Draft::of(&["a"]).edit(|it| it.last_offset_delta = 1).push(None, None, &[], TIME);
    let invalid = ErrorCode::INVALID_RECORD;
    vec![
        ("no batch", Vec::new(), invalid),
        ("half a batch", sound.bytes()[..65].to_vec(), invalid),
        ("two batches", sound.bytes().repeat(2), invalid),
        ("magic 1", flipped(16, 3), invalid),
        ("a damaged value", flipped(67, 1), ErrorCode::CORRUPT_MESSAGE),
        ("a base offset", edited(|it| it.base_offset = 1), invalid),
        ("no records", Draft::empty().bytes(), invalid),
        ("a wrong last offset delta", edited(|it| it.last_offset_delta = 5), invalid),
        ("fewer records than claimed", count(3).bytes(), invalid),
        ("more records than claimed", count(1).bytes(), invalid),
        ("a skipped offset", skipping.edit(|it| it.last_offset_delta = 1).bytes(), invalid),
        ("a wrong max timestamp", edited(|it| it.max_timestamp += 1), invalid),
        ("a negative sequence", sound.clone().stamp(1, 0, -1).bytes(), invalid),
        ("the control bit", edited(|it| it.attributes = BatchHeader::CONTROL), invalid),
        ("an unknown codec", edited(|it| it.attributes = 5), ErrorCode::UNKNOWN_SERVER_ERROR),
        (
            "a body that is not gzip",
            edited(|it| it.attributes = 1),
            ErrorCode::UNKNOWN_SERVER_ERROR,
        ),
        (
            "the log append time bit",
            edited(|it| it.attributes = BatchHeader::LOG_APPEND_TIME),
            ErrorCode::INVALID_TIMESTAMP,
        ),
        (
            "the transactional bit",
            edited(|it| it.attributes = BatchHeader::TRANSACTIONAL),
            ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
        ),
        (
            "too many bytes",
            Draft::of(&[&"x".repeat(1_048_588)]).bytes(),
            ErrorCode::MESSAGE_TOO_LARGE,
        ),
    ]
}

#[test]
fn an_unsound_batch_is_refused_and_nothing_of_it_is_stored() {
    let (broker, mut client) = start(1);
    for (fault, bytes, code) in unsound_batches() {
        let outcome = only_partition(client.call(&produce_request(0, bytes), 12));
        assert_eq!((outcome.error_code, outcome.base_offset), (code, -1), "{fault}");
    }
    assert_eq!(broker.records(TOPIC).unwrap(), []);
}

#[test]
fn every_shape_of_record_is_stored_under_every_codec() {
    let (broker, mut client) = start(1);
    let (long, headers) = ("x".repeat(500), [Header::new("h", "1"), Header::null("h")]);
    let draft = Draft::empty().push(None, Some(&long), &headers, TIME).push(Some(""), None, &[], 5);
    for (at, codec) in (0..).zip(Compression::ALL) {
        assert_eq!(client.produce(&draft.clone().compress(codec)), Ok(2 * at));
    }
    let records = broker.records(TOPIC).unwrap();
    assert!(records.iter().map(|record| record.offset).eq(0..10));
    for pair in records.chunks(2) {
        let seen = |at: usize| (pair[at].key_str(), pair[at].value_str(), pair[at].timestamp);
        assert_eq!([seen(0), seen(1)], [(None, Some(&*long), TIME), (Some(""), None, 5)]);
        assert_eq!(pair[0].headers, [("h".into(), Some(b"1".to_vec())), ("h".into(), None)]);
    }
}

#[test]
fn a_missing_max_timestamp_is_filled_in() {
    let (broker, mut client) = start(1);
    client.produce(&Draft::of(&["a"]).edit(|it| it.max_timestamp = -1)).unwrap();
    let stored = broker.with_cluster(|cluster| cluster.batches(TOPIC, 0).unwrap()[0].clone());
    assert_eq!((stored.header.max_timestamp, stored.verify_checksum()), (TIME, Ok(())));
}

#[test]
fn a_refusal_lists_the_records_at_fault() {
    let (broker, mut client) = start(1);
    broker.set_topic_config(TOPIC, "cleanup.policy", "compact,delete").unwrap();
    let mut refuse = |draft: &Draft| {
        let outcome = client.produce_to(0, draft);
        (outcome.error_code, outcome.record_errors.iter().map(|it| it.batch_index).collect())
    };
    let draft = Draft::empty().push(Some(""), None, &[], TIME).push(None, Some("v"), &[], TIME);
    assert_eq!(refuse(&draft), (ErrorCode::INVALID_RECORD, vec![1]));
    let draft = draft.push(Some("k"), None, &[], now_ms() + 2 * 3_600_000);
    assert_eq!(refuse(&draft), (ErrorCode::INVALID_TIMESTAMP, vec![1, 2]));
    broker.set_topic_config(TOPIC, "message.timestamp.before.max.ms", 1000).unwrap();
    assert_eq!(refuse(&draft), (ErrorCode::INVALID_TIMESTAMP, vec![0, 1, 2]));
}

#[test]
fn log_append_time_replaces_any_timestamp() {
    let (broker, mut client) = start(1);
    broker.set_topic_config(TOPIC, "message.timestamp.type", "LogAppendTime").unwrap();
    let before = now_ms();
    let time =
        client.produce_to(0, &Draft::empty().push(None, None, &[], 2 * before)).log_append_time_ms;
    assert!((before..=now_ms()).contains(&time));
    let record = &broker.records(TOPIC).unwrap()[0];
    assert_eq!((record.timestamp, record.timestamp_type), (time, TimestampType::LogAppendTime));
}

#[test]
fn the_size_limit_is_exact_and_counts_compressed_bytes() {
    let (broker, mut client) = start(1);
    let draft = Draft::of(&[&"x".repeat(10_000)]).compress(Compression::Zstd);
    broker.set_topic_config(TOPIC, "max.message.bytes", draft.bytes().len() - 1).unwrap();
    assert_eq!(client.produce(&draft), Err(ErrorCode::MESSAGE_TOO_LARGE));
    broker.set_topic_config(TOPIC, "max.message.bytes", draft.bytes().len()).unwrap();
    assert_eq!(client.produce(&draft), Ok(0));
    let old = only_partition(client.call(&produce_request(0, draft.bytes()), 6));
    assert_eq!(old.error_code, ErrorCode::UNSUPPORTED_COMPRESSION_TYPE);
}

#[test]
fn acks_0_gets_no_answer_and_an_error_closes_the_connection() {
    let (broker, mut client) = start(1);
    let request = |partition, acks| ProduceRequest {
        acks,
        ..produce_request(partition, Draft::of(&["a"]).bytes())
    };
    client.send(&request(0, 0), 8);
    let outcome = only_partition(client.call(&request(0, 2), 8));
    assert_eq!(outcome.error_code, ErrorCode::INVALID_REQUIRED_ACKS);
    client.send(&request(9, 0), 8);
    assert_eq!(client.read(), None);
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn the_memory_limit_refuses_writes_until_a_topic_is_deleted() {
    let broker = Broker::builder().memory_limit(2500).start().unwrap();
    let (mut client, draft) = (Client::of(&broker, 1), Draft::of(&[&"x".repeat(900)]));
    for _ in 0..2 {
        broker.create_topic(TOPIC, 1).unwrap();
        assert_eq!([client.produce(&draft), client.produce(&draft)], [Ok(0), Ok(1)]);
        let outcome = client.produce_to(0, &draft);
        assert_eq!(outcome.error_code, ErrorCode::POLICY_VIOLATION);
        let message = outcome.error_message.unwrap();
        assert!(message.contains("2500 bytes") && message.contains("higher limit"), "{message}");
        assert_eq!(values(&broker).len(), 2);
        broker.delete_topic(TOPIC).unwrap();
    }
}

#[test]
fn discarded_records_are_checked_and_counted_but_take_no_memory() {
    let broker = Broker::builder().memory_limit(0).discard_records().start().unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    let (mut client, draft) = (Client::of(&broker, 1), Draft::of(&["a", "b"]).stamp(1, 0, 0));
    assert_eq!([client.produce(&draft), client.produce(&draft)], [Ok(0), Ok(0)]);
    assert_eq!(client.produce(&Draft::empty()), Err(ErrorCode::INVALID_RECORD));
    let stats = broker.stats(TOPIC).unwrap()[0];
    assert_eq!((stats.end_offset, stats.batches, stats.bytes), (2, 1, draft.bytes().len() as u64));
    assert!(broker.records(TOPIC).unwrap_err().to_string().contains("discard_records"));
}
