//! Closing with records still on their way.

use std::time::Duration;

use franker::{Acks, Compression, ErrorCode, ErrorKind, Outcome};
use proto_tests::proxy::{Fault, Target};

use crate::rig::{Rig, VALUE_LEN, lingering};

#[test]
fn with_acks_0_a_close_right_after_the_last_send_loses_nothing() {
    let mut rig = Rig::with(3, &[], |config| config.acks(Acks::None).batch_size(4096));
    (0..20_000).for_each(|number| _ = rig.send(number % 3));
    rig.workload.producer.close().unwrap();

    rig.check(0, 0);
    assert!(rig.source.outcomes().all(|ack| ack.unwrap().offset.is_none()));
}

#[test]
fn with_acks_0_a_close_loses_nothing_that_the_broker_has_yet_to_read() {
    let mut rig = Rig::with(1, &[], |config| config.acks(Acks::None).batch_size(4096));
    let hold = rig.proxy.hold(Target::Produce);
    (0..1000).for_each(|_| _ = rig.send(0));
    rig.workload.producer.close().unwrap();
    hold.release(Fault::None);

    rig.check(0, 0);
}

#[test]
fn close_waits_for_retries_and_ends_the_compression_threads() {
    let mut rig = Rig::with(3, &[], |config| lingering(config).compression(Compression::Lz4));
    let faults =
        [Fault::LoseRequest, Fault::LoseAnswer, Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)];
    let rules = faults.map(|fault| rig.proxy.once(Target::Produce, fault));
    (0..3000).for_each(|_| _ = rig.source.send(VALUE_LEN, |record| record));
    rig.workload.producer.close().unwrap();

    rig.check(0, 0);
    rules.into_iter().for_each(|rule| _ = rig.proxy.applied(rule));
}

#[test]
fn close_timeout_leaves_a_batch_in_flight_unknown_and_a_waiting_one_not_written() {
    let mut rig = Rig::new(1);
    let hold = rig.proxy.hold(Target::Produce);
    let in_flight = rig.send(0);
    hold.arrived();
    let waiting = rig.send(0);
    let closed = rig.workload.producer.close_timeout(Duration::from_millis(200));
    assert_eq!(closed.unwrap_err().outcome(), Outcome::Unknown);
    assert_eq!(hold.release(Fault::None).attempts[0].answer, Some(ErrorCode::NONE));

    rig.check(1, 1);
    for (number, outcome) in [(in_flight, Outcome::Unknown), (waiting, Outcome::NotWritten)] {
        let error = rig.failed(number);
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::Closed, outcome));
    }
}
