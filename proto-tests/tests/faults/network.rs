//! Brokers that move, fall silent, or tell the producer to slow down.

use std::time::Duration;

use franker::{ErrorCode, ErrorKind, Outcome};
use proto_tests::proxy::{Fault, Target};
use proto_tests::{PATIENCE, eventually};

use crate::rig::{Rig, impatient};

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_broker_that_comes_back_on_a_new_port_is_found() {
    let mut rig = Rig::new(1);
    rig.write(0);
    let loss = rig.proxy.always(Target::Produce, Fault::LoseAnswer);
    rig.send(0);
    assert_eq!(rig.proxy.applied(loss).attempts[0].answer, Some(ErrorCode::NONE));

    rig.bench.cluster.node(1).kill();
    rig.proxy.lift(loss);
    rig.bench.move_advertised_port();
    rig.send(0);
    rig.bench.cluster.node(1).restart();

    rig.check(0, 0);
    assert_eq!(rig.distinct_stamps(0), [(0, 0), (0, 1), (0, 2)]);
}

#[test]
fn a_silent_connection_is_given_up_and_its_batches_are_sent_on_another() {
    let mut rig = Rig::with(1, &[], |config| impatient(config).delivery_timeout(PATIENCE));
    rig.write(0);
    let silence = rig.proxy.once(Target::Produce, Fault::Silence);
    rig.send(0);
    let silent = rig.proxy.applied(silence);
    rig.send(0);

    rig.check(0, 0);
    rig.proxy.wait_for(|it| it.writes_to(0) && it.connection > silent.connection);
}

#[test]
fn records_for_a_silent_broker_end_at_their_deadline_and_later_ones_get_through() {
    let mut rig = Rig::with(2, &[], |config| {
        // A connection that began during the silence must end well before the next deadline.
        impatient(config).connection_setup_timeout(SECOND).connection_setup_timeout_max(SECOND)
    });
    rig.write(0);
    let silence = rig.proxy.always(Target::Any, Fault::Silence);
    let sent = rig.send(0);
    rig.proxy.wait_for(|it| it.rule == Some(silence) && it.writes_to(0));
    // A new connection shows that the first has been given up, so this record cannot leave.
    rig.proxy.wait_for(|it| it.rule == Some(silence) && it.attempts.is_empty());
    let unsent = rig.send(1);
    for (number, outcome) in [(sent, Outcome::Unknown), (unsent, Outcome::NotWritten)] {
        let error = rig.failed(number);
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::DeliveryTimeout, outcome));
        assert!(error.to_string().contains("no answer within"), "{error}");
    }
    rig.proxy.lift(silence);
    rig.write(0);

    rig.check(1, 1);
}

#[test]
fn a_quota_slows_the_producer_down_and_fails_nothing() {
    const RATE: usize = 100_000;
    const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
    let mut rig =
        Rig::with(2, &[], |config| config.client_id("slow").request_timeout(REQUEST_TIMEOUT));
    rig.topic.kafka.set_produce_quota("slow", RATE as u32);
    eventually("the quota to bite", || {
        rig.source.send(RATE / 4, |record| record.partition(0));
        rig.flush();
        rig.proxy.log().iter().any(|exchange| !exchange.throttle.is_zero())
    });

    // The broker leaves the second request unread for longer than its timeout.
    let hold = rig.proxy.hold(Target::Produce);
    let large = rig.source.send(5 * RATE, |record| record.partition(0));
    hold.arrived();
    rig.catch_up(1);
    let throttled = hold.release(Fault::None);
    rig.written(large);
    rig.send(0);

    rig.check(0, 0);
    assert!(throttled.throttle > REQUEST_TIMEOUT, "{throttled:?}");
    let last = rig.proxy.log().into_iter().rfind(|it| it.writes_to(0)).unwrap();
    assert!(last.arrived >= throttled.ended.unwrap() + throttled.throttle, "it did not wait");
    assert_eq!(last.connection, throttled.connection);
    assert!(rig.answers(0).iter().all(|&code| code == ErrorCode::NONE));
}

#[test]
fn a_full_buffer_gets_a_second_connection_whose_batches_go_back_to_the_first_if_it_fails() {
    let mut rig = Rig::with(2, &[], |config| config.buffer_memory(16 << 10).max_in_flight(1));
    rig.write(1);
    let hold = rig.proxy.hold(Target::Partition(0));
    rig.send(0);
    let first = hold.arrived().connection;
    // Several times the buffer, while the first connection carries nothing.
    let sent: Vec<_> = (0..500).map(|_| rig.send(1)).collect();
    rig.written(sent[499]);

    let loss = rig.proxy.once(Target::Partition(1), Fault::LoseAnswer);
    rig.send(1);
    assert_ne!(rig.proxy.applied(loss).connection, first);
    hold.release(Fault::None);

    rig.check(0, 0);
    assert_eq!(rig.proxy.log().iter().rfind(|it| it.writes_to(1)).unwrap().connection, first);
}
