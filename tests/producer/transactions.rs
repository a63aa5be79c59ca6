use franker::blocking::TransactionalProducer;
use franker::{ErrorCode, ErrorKind, GroupOffsets, Outcome};
use pollster::block_on;

use crate::*;

/// Runs `test` under each transaction protocol.
fn under_both_protocols(test: impl Fn(&Broker)) {
    for version in [1, 2] {
        eprintln!("protocol V{version}");
        let broker = Broker::builder().nodes(2).transaction_version(version).start().unwrap();
        broker.create_topic(TOPIC, 1).unwrap();
        test(&broker);
    }
}

fn config(broker: &Broker) -> Config {
    broker.config().transactional_id("id").retry_backoff(Duration::from_millis(1))
}

fn start(broker: &Broker) -> TransactionalProducer {
    TransactionalProducer::connect(config(broker)).unwrap()
}

fn commit(producer: &mut TransactionalProducer, value: &str) -> franker::Result<()> {
    let transaction = producer.begin()?;
    transaction.enqueue(record(value))?;
    transaction.commit()
}

#[test]
fn only_committed_records_and_offsets_become_visible() {
    under_both_protocols(|broker| {
        let mut producer = start(broker);
        for (value, offset) in [("committed", 1), ("aborted", 2), ("dropped", 3)] {
            let transaction = producer.begin().unwrap();
            transaction.send(record(value)).unwrap().wait().unwrap();
            transaction.send_offsets(GroupOffsets::new("g").offset(TOPIC, 0, offset)).unwrap();
            assert!(!values(broker).contains(&value.to_owned()));
            match value {
                "committed" => transaction.commit().unwrap(),
                "aborted" => transaction.abort().unwrap(),
                _ => {}
            }
        }
        commit(&mut producer, "next").unwrap();
        producer.close().unwrap();
        assert_eq!(values(broker), ["committed", "next"]);
        assert_eq!(broker.committed_offset("g", TOPIC, 0), Some(1));
    });
}

#[test]
fn an_empty_transaction_ends_without_a_request() {
    under_both_protocols(|broker| {
        let mut producer = start(broker);
        producer.begin().unwrap().commit().unwrap();
        producer.begin().unwrap().abort().unwrap();
        assert_eq!(broker.end_txn_requests(), 0);
    });
}

#[test]
fn a_commit_fails_if_any_record_did_even_one_refused_locally() {
    under_both_protocols(|broker| {
        let mut producer = start(broker);
        for cause in ["max.request.size", "INVALID_RECORD"] {
            let transaction = producer.begin().unwrap();
            transaction.send(record("good")).unwrap().wait().unwrap();
            if cause == "INVALID_RECORD" {
                broker.fail_next_produce(1, ErrorCode::INVALID_RECORD);
                transaction.enqueue(record("bad")).unwrap();
            } else {
                transaction.enqueue(record(vec![0; 2 << 20])).unwrap_err();
            }
            let error = transaction.commit().unwrap_err();
            assert_eq!(
                (error.kind(), error.outcome(), error.is_fatal()),
                (ErrorKind::TransactionAborted, Outcome::NotWritten, false)
            );
            assert_names(&error, &["topic 't'", cause]);
        }
        commit(&mut producer, "next").unwrap();
        producer.close().unwrap();
        assert_eq!(values(broker), ["next"]);
    });
}

#[test]
fn a_commit_fails_if_a_send_is_still_waiting() {
    let broker = broker(1);
    let mut producer = block_on(franker::TransactionalProducer::connect(config(&broker))).unwrap();
    let transaction = block_on(producer.begin()).unwrap();
    block_on(transaction.enqueue(record("v"))).unwrap();
    let handle = transaction.handle();
    let mut waiting = Box::pin(handle.enqueue(ProducerRecord::new("missing")));
    assert!(poll_once(&mut waiting).is_pending());

    assert_names(&block_on(transaction.commit()).unwrap_err(), &["still waiting"]);
    block_on(waiting).unwrap_err();
    assert!(values(&broker).is_empty());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_tasks_send_in_one_transaction_and_their_handles_end_with_it() {
    let broker = broker(3);
    let mut producer =
        franker::TransactionalProducer::connect(config(&broker).linger(NEVER)).await.unwrap();
    let transaction = producer.begin().await.unwrap();
    let mut tasks = tokio::task::JoinSet::new();
    for task in 0..8 {
        let handle = transaction.handle();
        tasks.spawn(async move {
            for _ in 0..500 {
                handle.enqueue(record("v").key(task)).await.unwrap();
            }
            handle
        });
    }
    let stale = tasks.join_all().await.remove(0);
    transaction.commit().await.unwrap();

    let transaction = producer.begin().await.unwrap();
    transaction.enqueue(record("v").partition(0)).await.unwrap();
    for partition in [0, 1] {
        assert_names(
            &stale.enqueue(record("late").partition(partition)).await.unwrap_err(),
            &["has ended"],
        );
    }
    transaction.commit().await.unwrap();
    assert_eq!(values(&broker), ["v"; 4001]);
}

#[test]
fn a_commit_survives_a_lost_answer_and_a_coordinator_that_moves() {
    under_both_protocols(|broker| {
        let mut producer = start(broker);
        broker.lose_next_end_txn_answer();
        commit(&mut producer, "first").unwrap();
        let transaction = producer.begin().unwrap();
        transaction.send(record("second")).unwrap().wait().unwrap();
        broker.move_coordinator(2).unwrap();
        transaction.commit().unwrap();
        assert_eq!(values(broker), ["first", "second"]);
    });
}

#[test]
fn a_commit_in_doubt_is_unknown_and_only_another_commit_settles_it() {
    under_both_protocols(|broker| {
        let config = config(broker).max_block(Duration::from_millis(700));
        let mut producer = TransactionalProducer::connect(config).unwrap();
        broker.pause_end_txn();
        let error = commit(&mut producer, "v").unwrap_err();
        assert_eq!(
            (error.kind(), error.outcome(), error.is_fatal()),
            (ErrorKind::CommitUnknown, Outcome::Unknown, false)
        );
        assert_names(&producer.begin().unwrap_err(), &["retry_commit"]);

        broker.resume_end_txn();
        producer.retry_commit().unwrap();
        commit(&mut producer, "next").unwrap();
        assert_eq!(values(broker), ["v", "next"]);
    });
}

#[test]
fn closing_with_a_commit_in_doubt_says_so_and_sends_no_abort() {
    let broker = broker(1);
    let mut producer = block_on(franker::TransactionalProducer::connect(config(&broker))).unwrap();
    let transaction = block_on(producer.begin()).unwrap();
    block_on(transaction.enqueue(record("v"))).unwrap();
    broker.pause_end_txn();
    let mut commit = Box::pin(transaction.commit());
    assert!(poll_once(&mut commit).is_pending());
    drop(commit);
    broker.wait_for_end_txn_requests(1).unwrap();

    let error = block_on(producer.close_timeout(Duration::ZERO)).unwrap_err();
    assert_eq!((error.outcome(), broker.end_txn_requests()), (Outcome::Unknown, 1));
    assert_names(&error, &["may or may not"]);
}

#[test]
fn a_second_producer_fences_the_first_for_good() {
    under_both_protocols(|broker| {
        let mut first = start(broker);
        let transaction = first.begin().unwrap();
        transaction.send(record("zombie")).unwrap().wait().unwrap();
        let mut second = start(broker);

        for error in [transaction.commit().unwrap_err(), first.begin().unwrap_err()] {
            assert_eq!(
                (error.kind(), error.outcome(), error.is_fatal()),
                (ErrorKind::Fenced, Outcome::NotWritten, true)
            );
            assert_names(&error, &["another producer", "transactional.id=id"]);
        }
        commit(&mut second, "heir").unwrap();
        assert_eq!(values(broker), ["heir"]);
    });
}

#[test]
fn a_transaction_that_the_broker_timed_out_names_its_timeout() {
    under_both_protocols(|broker| {
        let config = config(broker).transaction_timeout(Duration::from_millis(1));
        let mut producer = TransactionalProducer::connect(config).unwrap();
        let transaction = producer.begin().unwrap();
        // Only a write can find out, so it writes until one does.
        while transaction.send(record("slow")).and_then(franker::Delivery::wait).is_ok() {}
        assert_names(&transaction.commit().unwrap_err(), &["transaction.timeout.ms=1"]);
        assert!(values(broker).is_empty());
    });
}

#[test]
fn dropping_everything_leaves_no_transaction_open() {
    under_both_protocols(|broker| {
        start(broker).begin().unwrap().send(record("v")).unwrap().wait().unwrap();
        assert!(!broker.has_open_transaction() && values(broker).is_empty());
    });
}

#[test]
fn each_kind_of_producer_refuses_the_others_settings() {
    let broker = broker(1);
    assert_names(
        &blocking::Producer::new(config(&broker)).unwrap_err(),
        &["use a TransactionalProducer"],
    );
    assert_names(
        &TransactionalProducer::connect(broker.config()).unwrap_err(),
        &["needs a transactional.id"],
    );
    let too_long = config(&broker).transaction_timeout(Duration::from_secs(901));
    assert_names(
        &TransactionalProducer::connect(too_long).unwrap_err(),
        &["transaction.max.timeout.ms"],
    );
}
