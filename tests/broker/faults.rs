//! The faults that users can ask for.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use franker::ErrorCode;
use franker::wire::messages::ProduceRequest;

use crate::raw::{Client, Draft, TOPIC, address, only_partition, produce_request, start, values};

#[test]
fn failures_come_in_the_order_asked_and_write_nothing() {
    let (broker, mut client) = start(1);
    let (first, second) = (ErrorCode::NOT_ENOUGH_REPLICAS, ErrorCode::CORRUPT_MESSAGE);
    broker.fail_next_produce(2, first);
    broker.fail_next_produce(0, first);
    broker.fail_next_produce(1, second);
    let outcomes = [(); 4].map(|()| client.produce(&Draft::of(&["a"])));
    assert_eq!(outcomes, [Err(first), Err(first), Err(second), Ok(0)]);
    assert_eq!(broker.produce_requests(), 4);
}

#[test]
fn a_lost_answer_leaves_the_batch_written() {
    let (broker, mut client) = start(1);
    broker.lose_next_produce_answer();
    client.send_batch(0, &Draft::of(&["a"]));
    assert_eq!(client.read(), None);
    assert_eq!(Client::of(&broker, 1).produce(&Draft::of(&["b"])), Ok(1));
}

#[test]
fn a_delayed_request_is_overtaken_and_does_not_hold_up_drop() {
    let (broker, mut client) = start(1);
    broker.delay_next_produce(Duration::MAX);
    client.send_batch(0, &Draft::of(&["late"]));
    broker.wait_for_produce_requests(1).unwrap();
    assert_eq!(Client::of(&broker, 1).produce(&Draft::of(&["early"])), Ok(0));
    let address = address(&broker, 1);
    drop(broker);
    assert_eq!(client.read(), None);
    assert!(TcpStream::connect(address).is_err());
}

#[test]
fn a_delay_ends() {
    let (broker, mut client) = start(1);
    let (delay, sent) = (Duration::from_millis(20), Instant::now());
    broker.delay_next_produce(delay);
    assert_eq!(client.produce(&Draft::of(&["a"])), Ok(0));
    assert!(sent.elapsed() >= delay);
}

#[test]
fn a_pause_holds_produce_requests_only_and_keeps_their_order() {
    let (broker, mut client) = start(1);
    broker.pause_produce();
    client.send_batch(0, &Draft::of(&["a"]));
    client.send_batch(0, &Draft::of(&["b"]));
    broker.wait_for_produce_requests(1).unwrap();
    assert_eq!(Client::of(&broker, 1).metadata(TOPIC, false).brokers.len(), 1);
    assert_eq!(values(&broker).len(), 0);
    broker.resume_produce();
    broker.wait_for_produce_requests(2).unwrap();
    assert_eq!(values(&broker), ["a", "b"]);
}

#[test]
fn a_throttled_connection_is_answered_and_then_not_read() {
    let (broker, mut client) = start(1);
    broker.throttle_produce(Duration::from_secs(3600));
    let request = produce_request(0, Draft::of(&["a"]).bytes());
    assert_eq!(client.call(&request, 8).throttle_time_ms, 3_600_000);
    client.send_batch(0, &Draft::of(&["unread"]));
    broker.throttle_produce(Duration::ZERO);
    assert_eq!(Client::of(&broker, 1).call(&request, 8).throttle_time_ms, 0);
    assert_eq!(values(&broker), ["a", "a"]);
}

#[test]
fn the_old_leader_points_to_the_new_one_which_knows_the_producer() {
    let (broker, mut client) = start(2);
    let draft = Draft::of(&["a"]).stamp(1, 0, 0);
    client.produce(&draft).unwrap();
    broker.move_leader(TOPIC, 0, 2).unwrap();
    client.send(&produce_request(0, draft.bytes()), 10);
    let response = client.receive::<ProduceRequest>(10);
    let endpoint = &response.node_endpoints[0];
    assert_eq!(format!("{}:{}", endpoint.host, endpoint.port), address(&broker, 2));
    let outcome = only_partition(response);
    assert_eq!(outcome.error_code, ErrorCode::NOT_LEADER_OR_FOLLOWER);
    assert_eq!((outcome.current_leader.leader_id, outcome.current_leader.leader_epoch), (2, 1));
    assert_eq!(Client::of(&broker, 2).produce(&draft), Ok(0));
    assert_eq!(values(&broker), ["a"]);
}

#[test]
fn a_stopped_node_hands_over_its_partitions_and_returns_on_its_port() {
    let (broker, mut client) = start(2);
    client.produce(&Draft::of(&["a"])).unwrap();
    broker.stop_node(1).unwrap();
    assert_eq!(client.read(), None);
    assert!(TcpStream::connect(address(&broker, 1)).is_err());
    assert!(broker.move_leader(TOPIC, 0, 1).is_err());
    let metadata = Client::of(&broker, 2).metadata(TOPIC, false);
    let partition = &metadata.topics[0].partitions[0];
    assert_eq!((metadata.brokers.len(), partition.leader_id), (1, 2));
    assert_eq!((&partition.isr_nodes, &partition.offline_replicas), (&vec![2], &vec![1]));

    broker.stop_node(2).unwrap();
    assert_eq!(broker.leader(TOPIC, 0).unwrap(), None);
    broker.start_node(1).unwrap();
    assert_eq!(Client::of(&broker, 1).produce(&Draft::of(&["b"])), Ok(1));
}

/// Until it runs its program, a child holds a copy of every socket.
#[test]
fn a_node_stops_while_another_thread_starts_children() {
    let (broker, _client) = start(1);
    std::thread::scope(|scope| {
        let children = scope.spawn(|| {
            for _ in 0..100 {
                let mut child = std::process::Command::new(std::env::current_exe().unwrap());
                assert!(child.arg("--list").output().unwrap().status.success());
            }
        });
        while !children.is_finished() {
            broker.stop_node(1).unwrap();
            broker.start_node(1).unwrap();
        }
    });
}
