//! What a test can see of transactions, and do to them.

use std::time::Duration;

use franker::ErrorCode;
use franker::broker::Broker;
use franker::wire::messages::*;

use crate::raw::{Client, Draft, TOPIC, values};
use crate::txn::Txn;

/// Two nodes, and a producer that talks to node 1, which leads [`TOPIC`] and coordinates.
fn start(version: i16) -> (Broker, Txn) {
    let broker = Broker::builder().nodes(2).transaction_version(version).start().unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    let mut txn = Txn::new(Client::of(&broker, 1), TOPIC, version);
    txn.init().unwrap();
    (broker, txn)
}

#[test]
fn records_are_those_that_a_committed_read_sees() {
    for version in [1, 2] {
        let (broker, mut txn) = start(version);
        let sequence = |under_v1| if version == 1 { under_v1 } else { 0 };
        txn.write(0, "aborted").unwrap();
        txn.client.produce(&Draft::of(&["plain"])).unwrap();
        txn.abort().unwrap();
        txn.write(sequence(1), "committed").unwrap();
        txn.commit().unwrap();
        assert!(!broker.has_open_transaction());
        txn.write(sequence(2), "open").unwrap();
        txn.client.produce(&Draft::of(&["behind"])).unwrap();

        assert!(broker.has_open_transaction());
        assert_eq!(values(&broker), ["plain", "committed"]);
        let all = broker.uncommitted_records(TOPIC).unwrap();
        assert_eq!(all.iter().map(|it| it.offset).collect::<Vec<_>>(), [0, 1, 3, 5, 6]);
        let stats = broker.stats(TOPIC).unwrap()[0];
        assert_eq!((stats.records, stats.end_offset), (5, 7));

        broker.expire_transactions();
        assert_eq!(values(&broker), ["plain", "committed", "behind"]);
    }
}

#[test]
fn a_late_commit_ends_the_next_transaction_only_under_v1() {
    for (version, sequence, visible) in [(1, 1, &["a", "b"][..]), (2, 0, &["a"])] {
        let (broker, mut txn) = start(version);
        let first = txn.stamp;
        txn.write(0, "a").and_then(|_| txn.commit()).unwrap();
        txn.write(sequence, "b").unwrap();
        let refusal = txn.stamped(first, Txn::commit).err();
        assert_eq!(refusal, (version == 2).then_some(ErrorCode::PRODUCER_FENCED));
        assert_eq!(values(&broker), visible);
    }
}

#[test]
fn a_late_batch_joins_the_next_transaction_only_under_v1() {
    for (version, visible) in [(1, &["late"][..]), (2, &[])] {
        let (broker, mut txn) = start(version);
        let first = txn.stamp;
        txn.write(0, "aborted").and_then(|_| txn.abort()).unwrap();
        txn.add_partitions(&[0]);
        let refusal = txn.stamped(first, |txn| txn.produce(1, "late")).err();
        assert_eq!(refusal, (version == 2).then_some(ErrorCode::INVALID_PRODUCER_EPOCH));
        txn.commit().unwrap();
        assert_eq!(values(&broker), visible);
    }
}

#[test]
fn a_new_producer_aborts_what_the_old_one_left_open_and_fences_it() {
    for version in [1, 2] {
        let (broker, mut old) = start(version);
        old.write(0, "old").unwrap();
        let mut new = Txn::new(Client::of(&broker, 1), TOPIC, version);
        assert_eq!(new.init(), Err(ErrorCode::CONCURRENT_TRANSACTIONS));
        assert_eq!(new.init(), Ok((0, 2)));
        assert_eq!(old.produce(1, "old"), Err(ErrorCode::INVALID_PRODUCER_EPOCH));
        assert_eq!([old.commit(), old.init()], [Err(ErrorCode::PRODUCER_FENCED); 2]);
        new.write(0, "new").and_then(|_| new.commit()).unwrap();
        assert_eq!(values(&broker), ["new"]);
    }
}

#[test]
fn after_the_last_epoch_comes_a_new_id_and_a_retry_is_told_the_same() {
    let (broker, _) = start(2);
    broker.with_cluster(|cluster| cluster.set_epochs_left(0));
    for (name, next, id) in [("bump", Txn::init as fn(&mut _) -> _, 2), ("abort", Txn::abort, 4)] {
        let mut txn = Txn::new(Client::of(&broker, 1), name, 2);
        let last = txn.init().unwrap();
        assert_eq!(last.1, i16::MAX - 1);
        assert_eq!([next(&mut txn), txn.stamped(last, next)], [Ok((id, 0)); 2]);
    }
}

#[test]
fn a_transaction_times_out_with_no_request_and_wakes_a_waiting_fetch() {
    let (broker, mut txn) = start(2);
    txn.timeout_ms = 15 * 60 * 1000 + 1;
    assert_eq!(txn.init(), Err(ErrorCode::INVALID_TRANSACTION_TIMEOUT));
    txn.timeout_ms = 50;
    txn.init().and_then(|_| txn.write(0, "a")).unwrap();
    let wanted = FetchPartition { partition_max_bytes: 1000, ..Default::default() };
    let request = FetchRequest {
        isolation_level: 1,
        min_bytes: 1,
        max_wait_ms: 60_000,
        topics: vec![FetchTopic { topic: TOPIC.into(), partitions: vec![wanted] }],
        ..Default::default()
    };
    let fetched = txn.client.call(&request, 12).responses.remove(0).partitions.remove(0);
    let aborted = AbortedTransaction { producer_id: 0, first_offset: 0 };
    assert_eq!(fetched.aborted_transactions, Some(vec![aborted]));
    assert!(!broker.has_open_transaction());
}

#[test]
fn until_its_markers_are_written_a_commit_is_invisible_and_holds_up_the_next() {
    let (broker, mut txn) = start(2);
    broker.with_cluster(|cluster| cluster.set_marker_delay(600_000));
    txn.write(0, "a").and_then(|_| txn.commit()).unwrap();
    assert_eq!(txn.write(0, "b"), Err(ErrorCode::CONCURRENT_TRANSACTIONS));
    assert!(values(&broker).is_empty());
    broker.with_cluster(|cluster| cluster.advance(cluster.next_deadline_ms().unwrap()));
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn offsets_count_only_once_committed_and_go_with_their_topic() {
    let (broker, mut txn) = start(2);
    txn.commit_offset(7, (-1, "")).unwrap();
    assert_eq!(txn.fetch_offset(true), Err(ErrorCode::UNSTABLE_OFFSET_COMMIT));
    txn.commit().unwrap();
    txn.commit_offset(8, (-1, "")).and_then(|()| txn.abort()).unwrap();
    assert_eq!(broker.committed_offset(TOPIC, TOPIC, 0), Some(7));
    broker.delete_topic(TOPIC).unwrap();
    assert_eq!(broker.committed_offset(TOPIC, TOPIC, 0), None);
}

#[test]
fn an_open_transaction_follows_the_coordinator() {
    let (broker, mut txn) = start(2);
    txn.write(0, "a").unwrap();
    broker.move_coordinator(2).unwrap();
    assert_eq!(txn.commit(), Err(ErrorCode::NOT_COORDINATOR));
    let find = FindCoordinatorRequest { key: TOPIC.into(), key_type: 1 };
    assert_eq!(txn.client.call(&find, 3).node_id, 2);

    broker.with_cluster(|cluster| cluster.stop_node(2)).unwrap();
    assert_eq!(txn.client.call(&find, 3).error_code, ErrorCode::COORDINATOR_NOT_AVAILABLE);
    broker.with_cluster(|cluster| cluster.elect_leaders());
    txn.commit().unwrap();
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn end_txn_can_be_refused_held_and_left_unanswered() {
    let (broker, mut txn) = start(2);
    txn.write(0, "a").unwrap();
    broker.fail_next_end_txn(1, ErrorCode::COORDINATOR_LOAD_IN_PROGRESS);
    assert_eq!(txn.commit(), Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS));

    broker.pause_end_txn();
    broker.lose_next_end_txn_answer();
    txn.send_end(true);
    broker.wait_for_end_txn_requests(2).unwrap();
    assert!(broker.has_open_transaction());
    broker.resume_end_txn();
    assert_eq!(txn.client.read(), None);
    assert_eq!(values(&broker), ["a"]);

    txn.client = Client::of(&broker, 1);
    assert_eq!(txn.commit(), Ok((0, 1)));
    txn.write(0, "b").unwrap();
    broker.delay_next_end_txn(Duration::from_secs(600));
    txn.send_end(true);
    broker.wait_for_end_txn_requests(4).unwrap();
    assert!(broker.has_open_transaction());
}

#[test]
fn the_feature_follows_the_option_and_kafka_2_4_has_none() {
    let (broker, mut txn) = start(1);
    let (client_software_name, client_software_version) = ("a".to_owned(), "1".to_owned());
    let request =
        ApiVersionsRequest { client_software_name, client_software_version, ..Default::default() };
    let mut levels = || {
        let features = txn.client.call(&request, 3).finalized_features;
        Vec::from_iter(features.iter().map(|feature| feature.max_version_level))
    };
    assert_eq!(levels(), [1]);
    broker.with_cluster(|cluster| cluster.set_transaction_version(2)).unwrap();
    assert_eq!(levels(), [2]);
    broker.with_cluster(|cluster| cluster.act_like_kafka_2_4());
    assert!(levels().is_empty());
    assert!(Broker::builder().transaction_version(3).start().is_err());
}

#[test]
fn a_log_that_is_cut_back_remembers_its_aborts() {
    let (broker, mut txn) = start(2);
    txn.write(0, "aborted").and_then(|_| txn.abort()).unwrap();
    for value in ["kept", "lost"] {
        txn.write(0, value).and_then(|_| txn.commit()).unwrap();
    }
    broker.with_cluster(|cluster| cluster.truncate(TOPIC, 0, 4)).unwrap();
    assert_eq!(values(&broker), ["kept"]);
}
