//! The errors that take three brokers, and which of them leave the batch in the log.

use franker::ErrorCode;
use franker::wire::messages::{MetadataRequest, ProduceRequest};
use proto_tests::{Cluster, Node, Properties, eventually};

use crate::log::{Log, VERSION, batch};
use crate::raw::{Client, only_partition};

const BROKERS: Properties = &[
    // A paused follower stays in sync throughout, so a write waits for it.
    ("broker.session.timeout.ms", "300000"),
    ("replica.lag.time.max.ms", "300000"),
    // It may be the controller, too.
    ("controller.socket.timeout.ms", "2000"),
];

fn send(log: &Log, client: &mut Client, values: &str, sequence: i32, timeout_ms: i32) {
    let draft = batch(values).stamp(log.producer_id, 0, sequence);
    client.send(&ProduceRequest { timeout_ms, ..log.request(draft.bytes()) }, VERSION);
}

fn receive(client: &mut Client) -> ErrorCode {
    only_partition(client.receive::<ProduceRequest>(VERSION)).error_code
}

fn a_follower_refuses(log: &Log, follower: &Node) {
    let mut client = Client::connect(&follower.address());
    eventually("the follower to refuse", || {
        send(log, &mut client, "x", 1, 1000);
        receive(&mut client) == ErrorCode::NOT_LEADER_OR_FOLLOWER
    });
    assert_eq!(log.values(), "a");
}

fn a_write_that_timed_out_lands(log: &Log, leader: &mut Client, follower: &Node) {
    follower.pause();
    send(log, leader, "b", 1, 500);
    leader.send(&MetadataRequest::for_topics([], false), 9);
    // The quick request is answered only after the slow one.
    assert_eq!(receive(leader), ErrorCode::REQUEST_TIMED_OUT);
    assert_eq!(leader.receive::<MetadataRequest>(9).brokers.len(), 3);
    follower.resume();
    eventually("the batch to be read", || log.values() == "ab");
}

fn a_leader_steps_down_after_the_append(log: &mut Log, cluster: &mut Cluster, nodes: [i32; 2]) {
    let [leader, follower] = nodes;
    let mut waiting = Client::connect(&cluster.node(leader).address());
    let mut next = Client::connect(&cluster.node(leader).address());
    cluster.node(follower).pause();
    send(log, &mut waiting, "c", 2, 60_000);
    eventually("the next batch to fit, which shows the append", || {
        send(log, &mut next, "d", 3, 500);
        receive(&mut next) == ErrorCode::REQUEST_TIMED_OUT
    });
    cluster.node(leader).begin_to_stop();
    assert_eq!(receive(&mut waiting), ErrorCode::NOT_LEADER_OR_FOLLOWER);
    cluster.node(follower).resume();
    cluster.node(leader).stop();

    log.client = Client::connect(&log.topic.partitions()[0].leader.as_ref().unwrap().address);
    eventually("the retry", || log.stamped("c", 0, 2) == Ok(2));
    assert_eq!(log.stamped("d", 0, 3), Ok(3));
}

fn too_few_replicas_refuse_even_a_duplicate(log: &mut Log) {
    let refusal = Err(ErrorCode::NOT_ENOUGH_REPLICAS);
    log.topic.set_config("min.insync.replicas", "3");
    eventually("the refusal", || log.stamped("d", 0, 3) == refusal);
    assert_eq!(log.stamped("x", 0, 4), refusal);
    log.topic.set_config("min.insync.replicas", "2");
    eventually("a write", || log.stamped("e", 0, 4).is_ok());
    assert_eq!(log.values(), "abcde");
}

/// The steps share a cluster, which is slow to start.
#[test]
fn errors_of_replication_tell_whether_the_batch_may_be_in_the_log() {
    let mut cluster = Cluster::builder().default_version().nodes(3).properties(BROKERS).start();
    let mut log = Log::of(cluster.kafka().topic(1));
    eventually("a first write", || log.stamped("a", 0, 0) == Ok(0));
    // The second replica leads next, so the third is the one to pause.
    let [leader, _, last] = log.topic.partitions()[0].replicas[..] else { panic!("3 replicas") };

    a_follower_refuses(&log, cluster.node(last));
    let mut client = Client::connect(&cluster.node(leader).address());
    a_write_that_timed_out_lands(&log, &mut client, cluster.node(last));
    a_leader_steps_down_after_the_append(&mut log, &mut cluster, [leader, last]);
    too_few_replicas_refuse_even_a_duplicate(&mut log);
}
