use std::sync::{Arc, OnceLock, mpsc};

use franker::{Compression, ErrorCode, ErrorKind, Outcome};

use crate::*;

#[test]
fn a_failure_fails_every_flush_until_it_is_cleared_and_later_records_are_still_sent() {
    let broker = broker(1);
    let producer = connect(broker.config().linger(NEVER));
    broker.fail_next_produce(1, ErrorCode::TOPIC_AUTHORIZATION_FAILED);
    ["lost", "lost too"].iter().for_each(|value| producer.enqueue(record(value)).unwrap());
    for _ in 0..2 {
        let error = producer.flush().unwrap_err();
        let failures = error.failures().unwrap();
        assert_eq!(
            (error.kind(), failures.not_written, failures.unknown),
            (ErrorKind::RecordsFailed, 2, 0)
        );
        assert_eq!(failures.first_cause.kind(), ErrorKind::Authorization);
        assert_names(&error, &["2 records failed", "topic 't' partition 0", "ACL"]);
        producer.enqueue(record("kept")).unwrap();
    }
    assert_eq!(producer.clear_failures().unwrap().records(), 2);
    producer.close().unwrap();
    assert_eq!(values(&broker), ["kept", "kept"]);
    assert_eq!((producer.progress().written, producer.progress().not_written), (2, 2));
}

#[test]
fn only_the_records_that_the_broker_names_fail_and_the_callback_gets_them_back() {
    for codec in [Compression::None, Compression::Zstd] {
        let broker = broker(1);
        broker.set_topic_config(TOPIC, "cleanup.policy", "compact").unwrap();
        let (failed, returned) = mpsc::channel();
        let config =
            broker.config().compression(codec).linger(NEVER).on_failure(move |record, error| {
                assert_eq!((record.topic, record.partition, record.key), (TOPIC, Some(0), None));
                assert_eq!((record.headers[0].key, error.outcome()), ("h", Outcome::NotWritten));
                failed.send((record.timestamp.unwrap(), record.value.unwrap().to_vec())).unwrap();
            });
        let producer = connect(config);
        let has_key = |number: &i64| number % 10 > 1;
        let send = |number: i64| {
            record(number.to_string())
                .key(has_key(&number).then_some("k"))
                .header("h", "")
                .timestamp(number)
        };
        let deliveries: Vec<_> =
            (0..1000).map(|number| producer.send(send(number)).unwrap()).collect();
        assert_eq!(producer.flush().unwrap_err().failures().unwrap().not_written, 200);

        let refused = (0..1000).filter(|number| !has_key(number));
        assert!(
            returned.try_iter().eq(refused.map(|number| (number, number.to_string().into_bytes())))
        );
        assert_eq!(
            values(&broker),
            (0..1000).filter(has_key).map(|it| it.to_string()).collect::<Vec<_>>()
        );
        assert!(deliveries.into_iter().filter_map(|it| it.wait().ok()?.offset).eq(0..800));
    }
}

#[test]
fn a_callback_that_waits_or_panics_does_not_stop_the_producer() {
    let broker = broker(1);
    let handle = Arc::new(OnceLock::<blocking::Producer>::new());
    let (in_callback, (results, result)) = (handle.clone(), mpsc::channel());
    let producer = connect(broker.config().on_failure(move |_, _| {
        let producer = in_callback.get().unwrap();
        let waited = producer.send(record("again")).unwrap().wait().map(drop);
        results.send([producer.flush(), waited]).unwrap();
        panic!("the application's own bug");
    }));
    handle.set(producer.clone()).unwrap();
    broker.fail_next_produce(1, ErrorCode::INVALID_RECORD);
    producer.send(record("first")).unwrap().wait().unwrap_err();

    for waited in result.recv().unwrap() {
        assert_names(&waited.unwrap_err(), &["callback cannot wait"]);
    }
    producer.close().unwrap_err();
    assert_eq!(values(&broker), ["again"]);
}

#[test]
fn a_fatal_error_fails_what_is_pending_and_every_later_send() {
    let broker = broker(2);
    let producer = connect(broker.config().batch_size(200).linger(NEVER));
    let lingering = producer.send(record("v").partition(1)).unwrap();
    broker.fail_next_produce(1, ErrorCode::CLUSTER_AUTHORIZATION_FAILED);
    let _ = [0, 1].map(|_| producer.enqueue(record([0; 100]).partition(0)));

    assert_names(&lingering.wait().unwrap_err(), &["has stopped", "CLUSTER_AUTHORIZATION_FAILED"]);
    assert_eq!(producer.enqueue(record("v")).unwrap_err().kind(), ErrorKind::Authorization);
    assert_eq!(producer.close().unwrap_err().failures().unwrap().not_written, 3);
}

#[test]
fn the_application_hears_when_the_broker_has_lost_acknowledged_records() {
    let broker = broker(1);
    let producer = connect(broker.config());
    for value in ["kept", "lost"] {
        producer.send(record(value)).unwrap().wait().unwrap();
    }
    broker.with_cluster(|cluster| cluster.truncate(TOPIC, 0, 1)).unwrap();
    producer.send(record("goes on")).unwrap().wait().unwrap();

    let error = producer.flush().unwrap_err();
    let failures = error.failures().unwrap();
    assert_eq!(
        (failures.records(), failures.data_losses, failures.first_cause.kind()),
        (0, 1, ErrorKind::DataLoss)
    );
    assert_eq!(values(&broker), ["kept", "goes on"]);
}

#[test]
fn if_the_senders_thread_dies_every_pending_record_fails_and_nothing_hangs() {
    /// Runs on the sender's thread, when a delivery has its outcome.
    struct Bomb;
    impl std::task::Wake for Bomb {
        fn wake(self: Arc<Self>) {
            panic!("a broken executor");
        }
    }
    let broker = broker(2);
    let producer =
        connect(broker.config().batch_size(200).linger(NEVER).unknown_topic_timeout(NEVER));
    let shared = franker::Producer::from(producer.clone());
    let mut waiting = Box::pin(shared.enqueue(ProducerRecord::new("missing")));
    assert!(poll_once(&mut waiting).is_pending());
    let lingering = producer.send(record("v").partition(1)).unwrap();

    let mut first = producer.send(record([0; 100]).partition(0)).unwrap();
    let bomb = Waker::from(Arc::new(Bomb));
    assert!(Pin::new(&mut first).poll(&mut Context::from_waker(&bomb)).is_pending());
    let second = producer.send(record([0; 100]).partition(0)).unwrap();

    for error in [
        lingering.wait().unwrap_err(),
        second.wait().unwrap_err(),
        pollster::block_on(waiting).unwrap_err(),
        producer.enqueue(record("v")).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Internal, "{error}");
    }
    assert!(first.wait().is_ok());
    assert_eq!(producer.flush().unwrap_err().failures().unwrap().records(), 2);
    assert_eq!(producer.close().unwrap_err().failures().unwrap().records(), 2);
}
