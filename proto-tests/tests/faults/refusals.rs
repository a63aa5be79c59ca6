//! What the broker itself refuses: only the records at fault may fail.

use franker::{ErrorCode, ErrorKind};
use proto_tests::now_ms;

use crate::rig::{Rig, VALUE_LEN, lingering};

const LIMIT: usize = 10_000;

/// Sends three batches of a megabyte to a topic that takes 10 KB. Returns the record in the middle.
fn overfill(middle_len: usize) -> (Rig, usize) {
    let topic = [("max.message.bytes", &*LIMIT.to_string())];
    let mut rig = Rig::with(1, &topic, |config| lingering(config).batch_size(1_000_000));
    for number in 0..3000 {
        rig.source.send(if number == 1500 { middle_len } else { 1000 }, |record| record);
    }
    rig.flush();
    let first = rig.proxy.attempts(0)[0];
    assert!(first.len > 990_000 && first.answer == Some(ErrorCode::MESSAGE_TOO_LARGE), "{first:?}");
    (rig, 1500)
}

#[test]
fn batches_of_a_megabyte_are_split_to_fit_a_limit_of_10_kb() {
    let (rig, _) = overfill(1000);

    rig.check(0, 0);
    assert!(rig.topic.batches(0).iter().all(|it| it.size <= LIMIT && it.producer_epoch == 0));
    let refusals = rig.answers(0).into_iter().filter(|&code| code != ErrorCode::NONE).count();
    assert!(refusals < 150, "the limit was not learnt: {refusals} refusals");
}

#[test]
fn a_record_above_the_topics_limit_fails_alone() {
    let (mut rig, large) = overfill(2 * LIMIT);

    rig.check(1, 0);
    assert_eq!(rig.failed(large).kind(), ErrorKind::RecordTooLarge);
}

/// One batch holds five records, of which the second and the fifth are bad.
fn bad_records_fail_alone(mut rig: Rig, code: ErrorCode, send: fn(&mut Rig, bool) -> usize) {
    let numbers = [false, true, false, false, true].map(|is_bad| send(&mut rig, is_bad));
    rig.flush();
    send(&mut rig, false);

    rig.check(2, 0);
    let first = rig.proxy.attempts(0)[0];
    assert_eq!((first.records, first.answer), (5, Some(code)));
    for bad in [numbers[1], numbers[4]] {
        let error = rig.failed(bad);
        assert_eq!((error.kind(), error.code()), (ErrorKind::InvalidRecord, Some(code)));
    }
}

#[test]
fn a_null_key_on_a_compacted_topic_fails_alone() {
    let rig = Rig::with(1, &[("cleanup.policy", "compact")], lingering);
    // Nothing is compacted away, since all records stay in the segment being written.
    bad_records_fail_alone(rig, ErrorCode::INVALID_RECORD, |rig, is_bad| {
        rig.source.send(VALUE_LEN, |record| record.key((!is_bad).then_some(&b"key"[..])))
    });
}

#[test]
fn a_timestamp_too_far_ahead_fails_alone() {
    const DAY_MS: i64 = 24 * 3600 * 1000;
    let rig = Rig::with(1, &[], lingering);
    bad_records_fail_alone(rig, ErrorCode::INVALID_TIMESTAMP, |rig, is_bad| {
        rig.send_at(0, now_ms() + if is_bad { DAY_MS } else { 0 })
    });
}
