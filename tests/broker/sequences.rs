//! Idempotence, as the broker enforces it.

use franker::ErrorCode;

use crate::raw::{Client, Draft, TIME, TOPIC, start, values};

const OUT_OF_ORDER: Result<i64, ErrorCode> = Err(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);

/// Sends two records.
fn send(client: &mut Client, epoch: i16, sequence: i32) -> Result<i64, ErrorCode> {
    client.produce(&Draft::of(&["a", "b"]).stamp(1, epoch, sequence))
}

#[test]
fn sequences_count_records_and_may_leave_no_gap() {
    let (_broker, mut client) = start(1);
    let outcomes = [0, 1, 3, 2].map(|sequence| send(&mut client, 0, sequence));
    assert_eq!(outcomes, [Ok(0), OUT_OF_ORDER, OUT_OF_ORDER, Ok(2)]);
    assert_eq!(client.produce(&Draft::of(&["other"]).stamp(2, 0, 0)), Ok(4));
}

#[test]
fn a_new_epoch_starts_at_0_and_fences_the_old_one() {
    let (_broker, mut client) = start(1);
    let outcomes = [(0, 0), (1, 2), (1, 0), (0, 0)].map(|(epoch, at)| send(&mut client, epoch, at));
    assert_eq!(outcomes, [Ok(0), OUT_OF_ORDER, Ok(2), Err(ErrorCode::INVALID_PRODUCER_EPOCH)]);
}

#[test]
fn only_the_last_five_batches_are_known_as_duplicates() {
    let (broker, mut client) = start(1);
    for sequence in [0, 2, 4, 6, 8, 10] {
        send(&mut client, 0, sequence).unwrap();
    }
    assert_eq!([2, 10, 0].map(|at| send(&mut client, 0, at)), [Ok(2), Ok(10), OUT_OF_ORDER]);
    assert_eq!(values(&broker).len(), 12);
}

#[test]
fn a_duplicate_is_known_by_its_stamp_alone_and_answered_with_the_originals_time() {
    let (broker, mut client) = start(1);
    assert_eq!(client.produce_to(0, &Draft::of(&["a"]).stamp(1, 0, 0)).log_append_time_ms, -1);
    let other = Draft::empty().push(None, Some("new"), &[], TIME + 5).stamp(1, 0, 0);
    let outcome = client.produce_to(0, &other);
    assert_eq!((outcome.base_offset, outcome.log_append_time_ms), (0, TIME));
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn a_duplicate_is_validated_before_it_is_recognised() {
    let (broker, mut client) = start(1);
    send(&mut client, 0, 0).unwrap();
    broker.set_topic_config(TOPIC, "cleanup.policy", "compact").unwrap();
    assert_eq!(send(&mut client, 0, 0), Err(ErrorCode::INVALID_RECORD));
    broker.set_topic_config(TOPIC, "max.message.bytes", 10).unwrap();
    assert_eq!(send(&mut client, 0, 0), Err(ErrorCode::MESSAGE_TOO_LARGE));
}

#[test]
fn an_unknown_producer_may_start_anywhere_and_sequences_wrap_to_0() {
    let (broker, mut client) = start(1);
    assert_eq!([i32::MAX, 0, 1].map(|at| send(&mut client, 0, at)), [Ok(0), OUT_OF_ORDER, Ok(2)]);
    broker.with_cluster(|cluster| cluster.forget_producers(TOPIC, 0)).unwrap();
    assert_eq!(send(&mut client, 0, 1), Ok(4));
}

#[test]
fn kafka_2_4_refuses_an_unknown_producer_that_does_not_start_at_0() {
    let (broker, mut client) = start(1);
    broker.with_cluster(|cluster| cluster.act_like_kafka_2_4());
    assert_eq!(
        [2, 0].map(|at| send(&mut client, 0, at)),
        [Err(ErrorCode::UNKNOWN_PRODUCER_ID), Ok(0)]
    );
}

#[test]
fn truncation_loses_records_and_their_sequences() {
    let (broker, mut client) = start(1);
    assert_eq!([0, 2, 4].map(|at| send(&mut client, 0, at)), [Ok(0), Ok(2), Ok(4)]);
    broker.with_cluster(|cluster| cluster.truncate(TOPIC, 0, 3)).unwrap();
    assert_eq!(values(&broker).len(), 2);
    assert_eq!([6, 2].map(|at| send(&mut client, 0, at)), [OUT_OF_ORDER, Ok(2)]);
    assert_eq!(values(&broker).len(), 4);
}
