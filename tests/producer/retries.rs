use franker::{Acks, ErrorCode, ErrorKind, Outcome};

use crate::*;

/// Sends numbers in batches of a few, so that several are in flight together.
fn send_numbers(producer: &blocking::Producer, range: std::ops::Range<usize>) {
    numbers(range).iter().for_each(|value| producer.enqueue(record(value).partition(0)).unwrap());
    producer.flush().unwrap();
}

fn small_batches(broker: &Broker) -> blocking::Producer {
    connect(broker.config().batch_size(128))
}

#[test]
fn a_refused_first_batch_is_not_overtaken_by_the_second() {
    let broker = broker(1);
    broker.fail_next_produce(1, ErrorCode::NOT_ENOUGH_REPLICAS);
    let producer = connect(broker.config().batch_size(128).linger(NEVER));
    broker.pause_produce();
    numbers(0..100).iter().for_each(|value| producer.enqueue(record(value)).unwrap());
    broker.wait_for_produce_requests(1).unwrap();
    broker.resume_produce();
    producer.close().unwrap();
    assert_eq!(values(&broker), numbers(0..100));
}

#[test]
fn retriable_errors_and_lost_answers_neither_duplicate_nor_reorder() {
    let broker = broker(1);
    let producer = small_batches(&broker);
    let codes = [
        ErrorCode::NOT_LEADER_OR_FOLLOWER,
        ErrorCode::REQUEST_TIMED_OUT,
        ErrorCode::CORRUPT_MESSAGE,
    ];
    for (round, code) in codes.into_iter().enumerate() {
        broker.fail_next_produce(2, code);
        send_numbers(&producer, round * 200..round * 200 + 100);
        broker.lose_next_produce_answer();
        send_numbers(&producer, round * 200 + 100..round * 200 + 200);
    }
    assert_eq!(values(&broker), numbers(0..600));
}

#[test]
fn a_request_that_times_out_is_sent_again_and_written_once() {
    let broker = broker(1);
    let producer = connect(broker.config().request_timeout(Duration::from_millis(300)));
    broker.delay_next_produce(Duration::from_millis(600));
    assert_eq!(producer.send(record("once")).unwrap().wait().unwrap().offset, Some(0));
    assert_eq!(values(&broker), ["once"]);
}

#[test]
fn records_follow_their_leader_when_it_moves_and_when_it_stops() {
    let broker = cluster(3, 1);
    let producer = small_batches(&broker);
    send_numbers(&producer, 0..100);
    broker.move_leader(TOPIC, 0, 2).unwrap();
    send_numbers(&producer, 100..200);
    broker.stop_node(2).unwrap();
    broker.stop_node(1).unwrap();
    send_numbers(&producer, 200..300);
    assert_eq!(values(&broker), numbers(0..300));
}

#[test]
fn without_idempotence_a_retry_still_keeps_order() {
    let broker = broker(1);
    let producer = connect(broker.config().batch_size(128).acks(Acks::Leader));
    send_numbers(&producer, 0..50);
    broker.fail_next_produce(1, ErrorCode::NOT_ENOUGH_REPLICAS);
    send_numbers(&producer, 50..200);
    assert_eq!(values(&broker), numbers(0..200));
}

#[test]
fn retries_end_at_their_limit_with_the_last_cause() {
    let broker = broker(1);
    broker.fail_next_produce(9, ErrorCode::NOT_ENOUGH_REPLICAS);
    let error = connect(broker.config().retries(2)).send(record("v")).unwrap().wait().unwrap_err();
    assert_names(&error, &["2 retries", "min.insync.replicas"]);
    assert_eq!((error.outcome(), broker.produce_requests()), (Outcome::NotWritten, 3));
}

#[test]
fn a_deadline_names_the_last_cause_and_says_whether_the_record_may_be_written() {
    for (code, outcome) in [
        (ErrorCode::NOT_ENOUGH_REPLICAS, Outcome::NotWritten),
        (ErrorCode::REQUEST_TIMED_OUT, Outcome::Unknown),
    ] {
        let broker = broker(1);
        broker.fail_next_produce(usize::MAX, code);
        // One attempt, then a pause that outlasts the deadline, so that none is in flight at the end.
        let config = broker.config().retry_backoff(NEVER).delivery_timeout(Duration::from_secs(1));
        let error = blocking::Producer::connect(config)
            .unwrap()
            .send(record("v"))
            .unwrap()
            .wait()
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.code(), error.outcome()),
            (ErrorKind::DeliveryTimeout, Some(code), outcome)
        );
        assert_names(&error, &["topic 't' partition 0", "delivery.timeout.ms=1000"]);
    }
}

#[test]
fn a_batch_too_large_for_the_topic_is_split_until_it_fits() {
    let broker = broker(1);
    broker.set_topic_config(TOPIC, "max.message.bytes", 1000).unwrap();
    let producer = connect(broker.config().linger(NEVER));
    let deliveries: Vec<_> =
        numbers(0..5000).iter().map(|value| producer.send(record(value)).unwrap()).collect();
    producer.flush().unwrap();
    assert_eq!(values(&broker), numbers(0..5000));
    assert!(
        deliveries.iter().map(|it| it.try_result().unwrap().unwrap().offset.unwrap()).eq(0..5000)
    );
}

#[test]
fn a_recreated_topic_gets_the_records_that_follow() {
    let broker = broker(3);
    let producer = small_batches(&broker);
    send_numbers(&producer, 0..100);
    broker.delete_topic(TOPIC).unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    send_numbers(&producer, 100..200);
    assert_eq!((values(&broker), producer.partition_count(TOPIC).unwrap()), (numbers(100..200), 1));
}

#[test]
fn records_that_were_sent_twice_keep_their_own_timestamps() {
    let broker = broker(1);
    let producer = connect(broker.config().linger(NEVER));
    broker.lose_next_produce_answer();
    let deliveries =
        [10, 20].map(|timestamp| producer.send(record("v").timestamp(timestamp)).unwrap());
    producer.close().unwrap();
    assert_eq!(deliveries.map(|delivery| delivery.wait().unwrap().timestamp), [10, 20]);
}
