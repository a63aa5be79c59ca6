//! How a broker treats stamps.

use franker::ErrorCode;
use proto_tests::{Topic, eventually, now_ms};

use crate::log::{Log, batch, batch_at, kafka};

const OUT_OF_ORDER: Result<i64, ErrorCode> = Err(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);
const DAY_MS: i64 = 24 * 3600 * 1000;

#[test]
fn a_broker_with_no_state_accepts_any_first_sequence_and_then_refuses_the_earlier_batch() {
    let mut log = Log::new(&[]);
    assert_eq!(log.stamped("b", 0, 1), Ok(0));
    assert_eq!(log.stamped("a", 0, 0), OUT_OF_ORDER);
    assert_eq!(log.values(), "b");
}

#[test]
fn a_batch_after_a_gap_is_refused_and_fits_once_the_gap_is_filled() {
    let mut log = Log::new(&[]);
    assert_eq!(log.stamped("a", 0, 0), Ok(0));
    assert_eq!(log.stamped("c", 0, 2), OUT_OF_ORDER);
    assert_eq!([log.stamped("b", 0, 1), log.stamped("c", 0, 2)], [Ok(1), Ok(2)]);
    assert_eq!(log.values(), "abc");
}

#[test]
fn the_fifth_oldest_batch_is_recognised_and_the_sixth_is_not() {
    let mut log = Log::new(&[]);
    (0..6).for_each(|sequence| assert_eq!(log.stamped("a", 0, sequence), Ok(sequence.into())));
    assert_eq!(log.stamped("a", 0, 1), Ok(1));
    assert_eq!(log.stamped("a", 0, 0), OUT_OF_ORDER);
    assert_eq!(log.values(), "aaaaaa");
}

#[test]
fn other_records_under_a_used_stamp_are_acknowledged_and_dropped() {
    let mut log = Log::new(&[]);
    assert_eq!([log.stamped("a", 0, 0), log.stamped("b", 0, 0)], [Ok(0), Ok(0)]);
    assert_eq!(log.values(), "a");
}

#[test]
fn an_epoch_bumped_locally_must_start_at_0_and_fences_the_one_before() {
    let mut log = Log::new(&[]);
    assert_eq!(log.stamped("a", 0, 0), Ok(0));
    assert_eq!(log.stamped("x", 1, 1), OUT_OF_ORDER);
    assert_eq!(log.stamped("b", 1, 0), Ok(1));
    assert_eq!(log.stamped("a", 0, 0), Err(ErrorCode::INVALID_PRODUCER_EPOCH));
    assert_eq!(log.stamped("x", 0, 1), Err(ErrorCode::INVALID_PRODUCER_EPOCH));
    assert_eq!(log.stamped("c", i16::MAX, 0), Ok(2));
    assert_eq!(log.values(), "abc");
}

#[test]
fn a_batch_stamped_anew_is_written_again_if_its_delayed_copy_lands_first() {
    let mut log = Log::new(&[]);
    assert_eq!([log.stamped("a", 0, 0), log.stamped("a", 1, 0)], [Ok(0), Ok(1)]);
    assert_eq!(log.values(), "aa");
}

#[test]
fn sequences_wrap_to_0_between_batches_and_within_one() {
    let mut log = Log::new(&[]);
    assert_eq!([log.stamped("a", 0, i32::MAX), log.stamped("b", 0, 0)], [Ok(0), Ok(1)]);
    assert_eq!(log.stamped("x", 0, i32::MIN), Err(ErrorCode::INVALID_RECORD));
    assert_eq!(log.values(), "ab");

    let mut log = Log::new(&[]);
    assert_eq!([(); 2].map(|()| log.stamped("abc", 0, i32::MAX - 1)), [Ok(0), Ok(0)]);
    assert_eq!([log.stamped("x", 0, 0), log.stamped("d", 0, 1)], [OUT_OF_ORDER, Ok(3)]);
    assert_eq!(log.values(), "abcd");
}

#[test]
fn pieces_share_the_range_of_a_refused_batch_but_not_of_a_written_one() {
    let mut log = Log::new(&[("max.message.bytes", "100")]);
    assert_eq!(log.stamped("ab", 0, 0), Ok(0));
    assert_eq!([log.stamped("a", 0, 0), log.stamped("b", 0, 1)], [OUT_OF_ORDER; 2]);
    assert_eq!(log.stamped("cdefgh", 0, 2), Err(ErrorCode::MESSAGE_TOO_LARGE));
    assert_eq!([log.stamped("cde", 0, 2), log.stamped("fgh", 0, 5)], [Ok(2), Ok(5)]);
    assert_eq!(log.values(), "abcdefgh");
}

#[test]
fn the_good_records_of_a_refused_batch_are_accepted_under_a_new_stamp() {
    let mut log = Log::new(&[]);
    assert_eq!(log.stamped("a", 0, 0), Ok(0));
    let mixed = batch("b").push(None, Some("x"), &[], now_ms() + DAY_MS);
    let answer = log.call(&log.request(mixed.stamp(log.producer_id, 0, 1).bytes()));
    assert_eq!(answer.error_code, ErrorCode::INVALID_TIMESTAMP);
    assert_eq!(Vec::from_iter(answer.record_errors.iter().map(|it| it.batch_index)), [1]);
    assert_eq!(log.stamped("b", 1, 0), Ok(1));
    assert_eq!(log.values(), "ab");
}

#[test]
fn refusals_come_before_the_search_for_duplicates() {
    let refuses_a_duplicate = |code, restrict: fn(&Topic)| {
        let mut log = Log::new(&[]);
        let draft = batch_at("abcdef", now_ms() - 60_000).stamp(log.producer_id, 0, 0);
        assert_eq!(log.produce(&draft), Ok(0));
        restrict(&log.topic);
        eventually("the refusal", || log.produce(&draft) != Ok(0));
        assert_eq!(log.produce(&draft), Err(code));
        assert_eq!(log.values(), "abcdef");
    };
    refuses_a_duplicate(ErrorCode::TOPIC_AUTHORIZATION_FAILED, Topic::deny_writes);
    refuses_a_duplicate(ErrorCode::MESSAGE_TOO_LARGE, |it| {
        it.set_config("max.message.bytes", "100")
    });
    refuses_a_duplicate(ErrorCode::INVALID_TIMESTAMP, |topic| {
        topic.set_config("message.timestamp.before.max.ms", "1000")
    });
}

/// It never says UNKNOWN_PRODUCER_ID. Old timestamps count as idleness, however busy the producer.
#[test]
fn a_broker_forgets_a_producer_whose_last_timestamp_is_a_day_old_and_writes_its_retry_again() {
    let mut log = Log::new(&[]);
    let old = batch_at("a", now_ms() - 2 * DAY_MS).stamp(log.producer_id, 0, 0);
    assert_eq!(log.produce(&old), Ok(0));
    eventually("the producer to be forgotten", || log.produce(&old) != Ok(0));
    assert!(log.values().starts_with("aa"));
    eventually("a gap to be accepted", || log.stamped("b", 0, 9).is_ok());
}

#[test]
fn a_topic_created_anew_accepts_a_bumped_epoch_and_the_old_count_alike() {
    for (epoch, sequence) in [(1, 0), (0, 1)] {
        let mut log = Log::new(&[]);
        assert_eq!(log.stamped("a", 0, 0), Ok(0));
        log.topic.delete();
        eventually("the topic to go", || log.stamped("a", 0, 0).is_err());
        log.topic = kafka().named_topic(&log.topic.name).create(1, &[]);
        assert_eq!(log.stamped("b", epoch, sequence), Ok(0));
        assert_eq!(log.values(), "b");
    }
}
