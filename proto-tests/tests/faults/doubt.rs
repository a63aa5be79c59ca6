//! Batches that may be in the log, and acknowledged ones that are not.

use franker::{ErrorCode, ErrorKind, Outcome};
use proto_tests::proxy::{Fault, Hold, Stamp, Target};
use proto_tests::{PATIENCE, Properties, now_ms};

use crate::rig::{Rig, impatient, lingering};

/// Holds a batch's first attempt and loses all others, until it has expired.
fn expire_in_doubt() -> (Rig, Hold) {
    let mut rig = Rig::with(1, &[], impatient);
    rig.write(0);
    let second = Target::Stamp(Stamp { sequence: 1, ..rig.proxy.attempts(0)[0].stamp });
    let copy = rig.proxy.hold(second);
    let retries = rig.proxy.always(second, Fault::LoseRequest);
    let number = rig.send(0);
    let error = rig.failed(number);
    assert_eq!((error.kind(), error.outcome()), (ErrorKind::DeliveryTimeout, Outcome::Unknown));
    assert_ne!(rig.proxy.applied(retries).connection, copy.arrived().connection);
    (rig, copy)
}

#[test]
fn a_batch_in_doubt_expires_as_unknown_and_its_delayed_copy_lands() {
    let (mut rig, copy) = expire_in_doubt();
    assert_eq!(copy.release(Fault::None).attempts[0].answer, Some(ErrorCode::NONE));
    let next = rig.write(0);

    rig.check(0, 1);
    assert_eq!(rig.written(next).offset, Some(2));
}

#[test]
fn a_batch_in_doubt_expires_as_unknown_and_its_delayed_copy_is_fenced() {
    let (mut rig, copy) = expire_in_doubt();
    rig.write(0);
    let answer = copy.release(Fault::None).attempts[0].answer;

    rig.check(0, 1);
    assert_eq!(answer, Some(ErrorCode::INVALID_PRODUCER_EPOCH));
}

#[test]
fn a_delayed_copy_that_comes_after_the_retry_is_dropped() {
    let mut rig = Rig::with(1, &[], |config| impatient(config).delivery_timeout(PATIENCE));
    let copy = rig.proxy.hold(Target::Produce);
    rig.write(0);
    rig.write(0);
    assert_eq!(copy.release(Fault::None).attempts[0].answer, Some(ErrorCode::NONE));

    rig.check(0, 0);
}

/// A batch of two is written but loses its answer, and its retry is refused with `code`.
fn refuse_a_retry(code: ErrorCode) -> Rig {
    let mut rig = Rig::with(1, &[], lingering);
    rig.write(0);
    rig.proxy.once(Target::Produce, Fault::LoseAnswer);
    rig.proxy.once(Target::Produce, Fault::Refuse(code));
    rig.send(0);
    rig.send(0);
    rig.flush();
    let next = rig.write(0);

    rig.check(0, 2);
    assert_eq!(rig.answers(0)[1..3], [ErrorCode::NONE, code]);
    assert_eq!(rig.written(next).offset, Some(3));
    rig
}

#[test]
fn a_batch_in_doubt_is_never_stamped_anew() {
    let mut rig = Rig::with(1, &[], lingering);
    rig.proxy.once(Target::Produce, Fault::LoseAnswer);
    rig.proxy.once(Target::Produce, Fault::Refuse(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER));
    rig.send(0);
    rig.flush();
    rig.write(0);

    rig.check(0, 1);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 0), (1, 0)]);
}

#[test]
fn a_refused_retry_leaves_the_batch_unknown() {
    let mut rig = refuse_a_retry(ErrorCode::TOPIC_AUTHORIZATION_FAILED);
    assert_eq!(rig.failed(1).kind(), ErrorKind::Authorization);
}

/// The broker has the whole batch, so it finds the pieces out of order.
#[test]
fn the_pieces_of_a_batch_in_doubt_are_never_stamped_anew() {
    let rig = refuse_a_retry(ErrorCode::MESSAGE_TOO_LARGE);
    assert_eq!(rig.answers(0)[3], ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);
}

#[test]
fn a_partition_left_out_of_the_answer_is_sent_again_and_written_once() {
    let mut rig = Rig::new(1);
    rig.proxy.once(Target::Produce, Fault::EditProduce(|answer| answer.responses.clear()));
    rig.write(0);

    rig.check(0, 0);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 0)]);
}

#[test]
fn the_loss_of_acknowledged_records_is_reported_and_sending_goes_on() {
    let mut rig = Rig::new(1);
    rig.write(0);
    rig.proxy.once(Target::Produce, Fault::FakeAck(1));
    let lost = rig.write(0);
    rig.source.destroyed(lost);
    rig.write(0);
    let error = rig.workload.producer.flush().unwrap_err();

    assert_eq!(rig.check_log().written, 3);
    assert_eq!(rig.answers(0)[2], ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(error.failures().unwrap().first_cause.kind(), ErrorKind::DataLoss);
    assert_eq!(rig.data_losses(), 1);
}

/// The timestamps that a batch reports after a retry. The check compares them with the log's.
fn retried_timestamps(topic: Properties, timestamps: [i64; 3]) -> [i64; 3] {
    let mut rig = Rig::with(1, topic, lingering);
    rig.proxy.once(Target::Produce, Fault::LoseAnswer);
    let numbers = timestamps.map(|timestamp| rig.send_at(0, timestamp));

    rig.check(0, 0);
    assert_eq!(rig.answers(0), [ErrorCode::NONE; 2]);
    numbers.map(|number| rig.written(number).timestamp)
}

/// For a duplicate, the broker reports the batch's greatest timestamp as a log append time.
#[test]
fn a_retried_batch_reports_its_own_timestamps() {
    let timestamps = [2000, 1000, 3000].map(|age| now_ms() - age);
    assert_eq!(retried_timestamps(&[], timestamps), timestamps);
}

#[test]
fn a_retried_batch_reports_the_time_of_the_first_append() {
    let topic = [("message.timestamp.type", "LogAppendTime")];
    assert!(retried_timestamps(&topic, [1, 3, 2]).iter().all(|&timestamp| timestamp > 3));
}
