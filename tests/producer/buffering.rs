use franker::{ErrorKind, Producer};
use pollster::block_on;

use crate::*;

const BUFFER: usize = 16 << 10;

/// A producer whose buffer is full of `filler`, because the broker holds every request.
fn full_producer(broker: &Broker, config: Config) -> (Producer, usize) {
    let producer = connect(config.buffer_memory(BUFFER));
    broker.pause_produce();
    let filler = "x".repeat(3000);
    let accepted = std::iter::repeat_with(|| producer.try_enqueue(record(&filler)))
        .take_while(Result::is_ok)
        .count();
    (producer.into(), accepted)
}

#[test]
fn a_send_that_never_waits_says_that_the_buffer_is_full() {
    let broker = broker(1);
    let (producer, accepted) = full_producer(&broker, broker.config());
    let error = producer.try_send(record([0; 3000])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    assert_names(&error, &["buffer.memory"]);
    assert!((BUFFER / 2..=BUFFER).contains(&producer.progress().buffered_bytes));

    broker.resume_produce();
    block_on(producer.close()).unwrap();
    assert_eq!((values(&broker).len(), producer.progress().buffered_bytes), (accepted, 0));
}

#[test]
fn waiting_sends_go_on_in_order_and_a_cancelled_one_sends_nothing() {
    let broker = broker(1);
    let (producer, accepted) = full_producer(&broker, broker.config());
    let large = "y".repeat(3000);
    let mut sends: Vec<_> = [&large, "cancelled", "2", "3"]
        .map(|value| Box::pin(producer.enqueue(record(value))))
        .into();
    assert!(sends.iter_mut().all(|send| poll_once(send).is_pending()));
    drop(sends.remove(1));

    broker.resume_produce();
    block_on(producer.flush()).unwrap();
    assert!(poll_once(&mut sends[2]).is_pending(), "memory is free, but it is not this one's turn");
    sends.into_iter().for_each(|send| block_on(send).unwrap());
    block_on(producer.close()).unwrap();
    assert_eq!(values(&broker)[accepted..], [&large, "2", "3"]);
}

#[test]
fn a_wait_for_memory_ends_at_max_block_and_loses_nothing() {
    let broker = broker(1);
    let (producer, accepted) =
        full_producer(&broker, broker.config().max_block(Duration::from_millis(500)));
    let error = block_on(producer.enqueue(record([0; 3000]))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BufferFull);
    assert_names(&error, &["topic 't'", "buffer.memory", "max.block.ms=500"]);

    broker.resume_produce();
    block_on(producer.close()).unwrap();
    assert_eq!(values(&broker).len(), accepted);
}

#[test]
fn records_that_wait_for_metadata_are_not_overtaken() {
    let broker = broker(1);
    let producer = Producer::new(broker.config()).unwrap();
    let mut first = Box::pin(producer.enqueue(record("first")));
    assert!(poll_once(&mut first).is_pending());
    while producer.try_enqueue(record("never")).unwrap_err().to_string().contains("metadata") {
        std::thread::yield_now();
    }

    let mut second = Box::pin(producer.enqueue(record("second").partition(0)));
    assert!(poll_once(&mut second).is_pending());
    block_on(first).and(block_on(second)).and(block_on(producer.close())).unwrap();
    assert_eq!(values(&broker), ["first", "second"]);
}

#[test]
fn one_budget_serves_ten_thousand_partitions_and_waiting_ends_lingering() {
    let broker = broker(10_000);
    let producer = connect(broker.config().buffer_memory(1 << 20).linger(NEVER));
    for number in 0..30_000 {
        producer.enqueue(record("v").partition(number % 10_000)).unwrap();
        assert!(producer.progress().buffered_bytes <= 1 << 20);
    }
    producer.close().unwrap();
    assert!(broker.stats(TOPIC).unwrap().iter().all(|partition| partition.end_offset == 3));
}

#[test]
fn a_full_batch_goes_at_once_and_the_rest_lingers() {
    let broker = broker(1);
    let producer = connect(broker.config().batch_size(1000).linger(NEVER));
    let [first, second] = [0, 1].map(|_| producer.send(record([0; 600])).unwrap());
    first.wait().unwrap();
    assert!(second.try_result().is_none());
    producer.flush().unwrap();
    assert!(second.try_result().unwrap().is_ok());
}

#[test]
fn no_request_is_larger_than_max_request_size() {
    let broker = broker(20);
    let producer = connect(broker.config().max_request_size(2500).linger(NEVER));
    (0..20).for_each(|partition| producer.enqueue(record([0; 1000]).partition(partition)).unwrap());
    producer.close().unwrap();
    assert_eq!(broker.produce_requests(), 10);
}

#[test]
fn a_send_that_is_set_aside_while_it_waits_for_metadata_holds_up_no_other_topic() {
    let broker = broker(1);
    broker.create_topic("other", 1).unwrap();
    let producer = Producer::from(connect(broker.config().max_block(NEVER)));
    let mut set_aside = Box::pin(producer.enqueue(ProducerRecord::new("other")));
    assert!(poll_once(&mut set_aside).is_pending());
    block_on(producer.partition_count("other")).unwrap();

    producer.try_send(record("v")).unwrap().wait().unwrap();
    block_on(set_aside).unwrap();
}

#[test]
fn a_send_that_is_set_aside_holds_nobody_up_once_the_buffer_has_drained() {
    let broker = broker(1);
    let config = broker.config().buffer_memory(64 << 10).batch_size(4000).max_request_size(8000);
    let producer = connect(config.max_block(Duration::from_secs(5)));
    let (awaiting, value) = (franker::Producer::from(producer.clone()), [0; 3000]);
    broker.pause_produce();
    let _set_aside = loop {
        let mut send = Box::pin(awaiting.enqueue(record(&value)));
        if poll_once(&mut send).is_pending() {
            break send;
        }
    };
    broker.resume_produce();
    producer.flush().unwrap();

    producer.send(record(&value)).unwrap().wait().unwrap();
    assert_eq!(producer.metrics().waiting_sends, 1);
}

#[test]
fn a_full_batch_does_not_wait_for_another_brokers_answer() {
    let broker = cluster(2, 2);
    assert_ne!(broker.leader(TOPIC, 0).unwrap(), broker.leader(TOPIC, 1).unwrap());
    let producer = connect(broker.config().batch_size(200));
    broker.delay_next_produce(NEVER);
    let stuck = producer.send(record("stuck").partition(0)).unwrap();
    broker.wait_for_produce_requests(1).unwrap();

    let [full, _next] = [0; 2].map(|_| producer.send(record([0; 100]).partition(1)).unwrap());
    full.wait().unwrap();
    assert!(stuck.try_result().is_none());
    producer.close_timeout(Duration::ZERO).unwrap_err();
}

#[test]
fn a_full_buffer_opens_a_second_connection_and_each_partition_keeps_its_order() {
    let broker = broker(2);
    let producer = connect(broker.config().buffer_memory(BUFFER).max_in_flight(1));
    broker.pause_produce();
    producer.enqueue(record("0").partition(0)).unwrap();
    broker.wait_for_produce_requests(1).unwrap();
    let accepted = (1..)
        .take_while(|number| producer.try_enqueue(record(number.to_string()).partition(1)).is_ok())
        .count();

    // The first connection is held, so only another can bring this.
    broker.wait_for_produce_requests(2).unwrap();
    broker.resume_produce();
    producer.close().unwrap();
    assert_eq!(values(&broker), numbers(0..accepted + 1));
}
