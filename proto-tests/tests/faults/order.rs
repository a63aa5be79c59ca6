//! Refusals and epoch bumps must not let one batch overtake another.

use std::time::Duration;

use franker::{Config, ErrorCode};
use proto_tests::proxy::{Fault, Target};

use crate::rig::{Rig, lingering};

const TRY_AGAIN: Fault = Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS);
const FOR_GOOD: Fault = Fault::Refuse(ErrorCode::POLICY_VIOLATION);

/// Each record fills the batch of the one before. Only full batches are sure to go beyond two in flight.
fn a_batch_a_record(config: Config) -> Config {
    config.batch_size(0).linger(Duration::ZERO)
}

/// Puts two batches in flight on partition 0, and lets the first meet `fault`.
fn overlap_two(rig: &mut Rig, fault: Fault) -> [usize; 2] {
    rig.write(0);
    let hold = rig.proxy.hold(Target::Produce);
    let first = rig.send(0);
    hold.arrived();
    let second = rig.send(0);
    rig.proxy.wait_for(|exchange| exchange.writes_to(0) && exchange.in_flight == 2);
    hold.release(fault);
    [first, second]
}

/// A broker that does not know the producer would take the second batch, whatever its sequence.
#[test]
fn the_very_first_batch_is_refused_and_the_second_has_waited() {
    let mut rig = Rig::new(2);
    let hold = rig.proxy.hold(Target::Partition(0));
    rig.send(0);
    hold.arrived();
    rig.send(0);
    rig.catch_up(1);
    hold.release(TRY_AGAIN);

    rig.check(0, 0);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 0), (0, 1)]);
}

#[test]
fn a_batch_is_refused_while_the_next_is_in_flight_and_both_keep_their_stamps() {
    let mut rig = Rig::new(1);
    overlap_two(&mut rig, TRY_AGAIN);

    rig.check(0, 0);
    assert_eq!(rig.answers(0)[2], ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 1), (0, 2), (0, 1), (0, 2)]);
}

#[test]
fn records_behind_a_failed_batch_are_still_sent() {
    let mut rig = Rig::new(1);
    let [first, _] = overlap_two(&mut rig, FOR_GOOD);
    rig.send(0);

    rig.check(1, 0);
    assert_eq!(rig.failed(first).code(), Some(ErrorCode::POLICY_VIOLATION));
    assert_eq!(rig.answers(0)[2], ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(rig.stamps(0).last(), Some(&(1, 1)));
}

#[test]
fn five_batches_in_flight_lose_their_answers_and_are_all_recognised() {
    let mut rig = Rig::with(1, &[], a_batch_a_record);
    rig.write(0);
    let hold = rig.proxy.hold(Target::Produce);
    for _ in 0..6 {
        rig.send(0);
    }
    rig.proxy.wait_for(|it| it.writes_to(0) && it.in_flight == 5 && it.ended.is_none());
    hold.release(Fault::LoseAnswer);

    rig.check(0, 0);
    let sequences = Vec::from_iter(rig.stamps(0).iter().map(|&(_, sequence)| sequence));
    assert_eq!(sequences, [0, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn one_partition_of_a_request_is_refused_and_only_that_one_is_sent_again() {
    let mut rig = Rig::with(2, &[], lingering);
    let refusal = rig.proxy.once(Target::Partition(0), TRY_AGAIN);
    rig.send(0);
    rig.send(1);

    rig.check(0, 0);
    assert_eq!(rig.proxy.applied(refusal).attempts.len(), 2);
    assert_eq!(rig.answers(0), [ErrorCode::NOT_ENOUGH_REPLICAS, ErrorCode::NONE]);
    assert_eq!(rig.answers(1), [ErrorCode::NONE]);
}

#[test]
fn a_batch_whose_answer_was_lost_keeps_its_stamp_through_a_bump_on_another_partition() {
    let mut rig = Rig::new(2);
    rig.write(0);
    rig.write(1);
    let loss = rig.proxy.once(Target::Partition(0), Fault::LoseAnswer);
    let stall = rig.proxy.always(Target::Partition(0), TRY_AGAIN);
    rig.send(0);
    assert_eq!(rig.proxy.applied(loss).attempts[0].answer, Some(ErrorCode::NONE));
    rig.proxy.applied(stall);

    rig.proxy.once(Target::Partition(1), FOR_GOOD);
    let refused = rig.send(1);
    rig.failed(refused);
    let bumped = rig.send(1);
    rig.written(bumped);
    rig.send(0);
    rig.proxy.lift(stall);

    rig.check(1, 0);
    assert_eq!(rig.stamps(1), [(0, 0), (0, 1), (1, 0)]);
    assert_eq!(rig.distinct_stamps(0), [(0, 0), (0, 1), (1, 0)]);
}

/// A batch of the new epoch would fence the one in flight, which could then not be retried.
#[test]
fn a_partition_enters_the_new_epoch_only_when_its_batch_in_flight_has_settled() {
    let mut rig = Rig::with(3, &[], a_batch_a_record);
    rig.write(0);
    let [failing, in_flight] = [1, 0].map(|partition| rig.proxy.hold(Target::Partition(partition)));
    let refused = rig.send(1);
    failing.arrived();
    rig.send(0);
    in_flight.arrived();
    failing.release(FOR_GOOD);
    rig.failed(refused);

    rig.send(1);
    rig.proxy.wait_for(|exchange| exchange.attempts.iter().any(|it| it.stamp.epoch == 1));
    rig.send(0);
    rig.send(2);
    rig.catch_up(2);
    in_flight.release(Fault::LoseAnswer);

    rig.check(1, 0);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 1), (0, 1), (1, 0)]);
}
