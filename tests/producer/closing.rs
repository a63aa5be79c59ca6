use franker::{ErrorKind, Outcome};

use crate::*;

#[test]
fn close_sends_what_lingers_and_refuses_later_sends_through_every_clone() {
    let broker = broker(1);
    let producer = connect(broker.config().linger(NEVER));
    let clone = producer.clone();
    producer.enqueue(record("v")).unwrap();
    producer.close().unwrap();
    assert_eq!(values(&broker), ["v"]);
    for result in [
        clone.enqueue(record("w")),
        clone.try_enqueue(record("w")),
        clone.enqueue(ProducerRecord::new("new")),
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Closed);
    }
    clone.flush().and(clone.close()).unwrap();
}

#[test]
fn a_close_that_runs_out_of_time_reports_what_remained() {
    let broker = broker(1);
    let producer = connect(broker.config().batch_size(200).linger(NEVER));
    broker.pause_produce();
    let deliveries = [0, 1, 2].map(|_| producer.send(record([0; 100])).unwrap());
    broker.wait_for_produce_requests(1).unwrap();

    let error = producer.close_timeout(Duration::ZERO).unwrap_err();
    assert_names(&error, &["3 records failed (2 not written, 1 unknown)", "closing ran out"]);
    let outcomes = deliveries.map(|delivery| delivery.wait().unwrap_err().outcome());
    assert_eq!(outcomes, [Outcome::Unknown, Outcome::NotWritten, Outcome::NotWritten]);
    assert_eq!(producer.progress().buffered_bytes, 0);
}

#[test]
fn close_ends_sends_that_are_still_waiting() {
    let broker = broker(1);
    let producer = franker::Producer::new(broker.config().unknown_topic_timeout(NEVER)).unwrap();
    let mut waiting = Box::pin(producer.enqueue(ProducerRecord::new("missing")));
    assert!(poll_once(&mut waiting).is_pending());
    pollster::block_on(producer.close()).unwrap();
    assert_eq!(pollster::block_on(waiting).unwrap_err().kind(), ErrorKind::Closed);
}

#[test]
fn dropping_the_last_handle_sends_what_is_buffered() {
    let broker = broker(1);
    let producer = connect(broker.config().linger(NEVER));
    let delivery = producer.clone().send(record("v")).unwrap();
    assert!(delivery.try_result().is_none());
    drop(producer);
    assert_eq!(values(&broker), ["v"]);
    assert_eq!(delivery.try_result().unwrap().unwrap().offset, Some(0));
}
