//! Where the reader starts and stops, and how it copes with a changing cluster.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use franker::broker::{Broker, Cluster};
use franker::reader::{self, Reader, Start};
use franker::wire::Request;
use franker::wire::messages::FetchRequest;
use franker::{Compression, Config, ErrorKind, Header};

use crate::raw::{Client, Draft, TIME, TOPIC, start};
use crate::{assert_fails, offsets};

fn quick(broker: &Broker) -> Config {
    broker.config().retry_backoff(Duration::from_millis(1))
}

async fn follow(config: &Config) -> Reader {
    Reader::builder(config, TOPIC).follow(true).open().await.unwrap()
}

/// Writes a record through the partition's leader, and expects it next from `reader`.
async fn assert_arrives(broker: &Broker, reader: &mut Reader, partition: i32) {
    let leader_id = broker.leader(TOPIC, partition).unwrap().unwrap();
    let offset =
        Client::of(broker, leader_id).produce_to(partition, &Draft::of(&["a"])).base_offset;
    let batch = reader.next_batch().await.unwrap().unwrap();
    let seen: Vec<_> = batch.records().map(|it| (it.partition, it.offset, it.leader_id)).collect();
    assert_eq!(seen, [(partition, offset, leader_id)]);
}

#[tokio::test]
async fn every_node_and_codec_is_read_back_at_every_version() {
    let (broker, _client) = start(3);
    let long = "x".repeat(500);
    let draft = Draft::of(&[&long]).push(Some("k"), None, &[Header::new("h", "1")], TIME - 1);
    for (partition, codec) in (0..3).cycle().zip(Compression::ALL) {
        Client::of(&broker, partition + 1).produce_to(partition, &draft.clone().compress(codec));
    }
    let stored = broker.records(TOPIC).unwrap();
    assert_eq!((stored.len(), stored[1].header("h")), (10, Some(&b"1"[..])));
    assert_eq!(reader::blocking::read_all(&broker.config(), TOPIC).unwrap(), stored);
    broker.with_cluster(Cluster::act_like_kafka_2_4);
    for version in FetchRequest::API.versions {
        broker.with_cluster(|cluster| cluster.cap_version(&FetchRequest::API, version));
        assert_eq!(reader::read_all(&broker.config(), TOPIC).await.unwrap(), stored);
    }
}

#[tokio::test]
async fn reading_starts_where_asked_even_inside_a_batch() {
    let (broker, mut client) = start(2);
    client.produce(&Draft::of(&["a", "b", "c"])).unwrap();
    Client::of(&broker, 2).produce_to(1, &Draft::of(&["elsewhere"]));
    let from = |start| Reader::builder(&broker.config(), TOPIC).partition(0).start(start).open();
    for (start, expected) in [
        (Start::Beginning, 0..3),
        (Start::End, 3..3),
        (Start::Offset(1), 1..3),
        (Start::Offset(3), 3..3),
        (Start::BeforeEnd(1), 2..3),
        (Start::BeforeEnd(u64::MAX), 0..3),
    ] {
        let read = offsets(from(start).await.unwrap()).await.unwrap();
        assert_eq!(read, Vec::from_iter(expected), "{start:?}");
    }
    assert_fails(from(Start::Offset(4)).await, ErrorKind::Broker, "4 is not from 0 to 3");
}

#[tokio::test]
async fn reading_stops_at_the_end_as_of_opening() {
    let (broker, mut client) = start(1);
    client.produce(&Draft::of(&["a"])).unwrap();
    let reader = Reader::builder(&broker.config(), TOPIC).open().await.unwrap();
    client.produce(&Draft::of(&["later"])).unwrap();
    assert_eq!(offsets(reader).await.unwrap(), [0]);
}

#[tokio::test]
async fn a_topic_larger_than_one_fetch_is_read_whole() {
    let (broker, mut client) = start(1);
    broker.add_partitions(TOPIC, 4).unwrap();
    let draft = Draft::of(&[&"x".repeat(900_000)]);
    for partition in (0..5).cycle().take(30) {
        client.produce_to(partition, &draft);
    }
    let records = reader::read_all(&broker.config(), TOPIC).await.unwrap();
    assert!(records.iter().map(|it| i64::from(it.partition) * 6 + it.offset).eq(0..30));
}

#[tokio::test]
async fn a_follower_survives_leader_changes_restarts_and_cancellation() {
    let (broker, _client) = start(2);
    let mut reader = follow(&quick(&broker)).await;
    assert_arrives(&broker, &mut reader, 0).await;
    assert!(pin!(reader.next_batch()).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    broker.move_leader(TOPIC, 0, 2).unwrap();
    assert_arrives(&broker, &mut reader, 0).await;
    broker.stop_node(2).unwrap();
    assert_arrives(&broker, &mut reader, 1).await;
    broker.stop_node(1).unwrap();
    broker.start_node(2).unwrap();
    assert_arrives(&broker, &mut reader, 0).await;
}

#[tokio::test]
async fn a_silent_leader_does_not_hold_up_another() {
    let (broker, _client) = start(2);
    let mut reader = follow(&quick(&broker).request_timeout(Duration::from_secs(3600))).await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    broker.with_cluster(|cluster| cluster.set_address(1, "127.0.0.1", port)).unwrap();
    broker.move_leader(TOPIC, 0, 1).unwrap();
    broker.move_leader(TOPIC, 1, 2).unwrap();
    for _ in 0..3 {
        assert_arrives(&broker, &mut reader, 1).await;
    }
}

#[tokio::test]
async fn a_follower_finds_new_partitions_and_keeps_the_old() {
    let (broker, _client) = start(1);
    let mut reader = follow(&quick(&broker).metadata_max_age(Duration::ZERO)).await;
    broker.add_partitions(TOPIC, 1).unwrap();
    assert_arrives(&broker, &mut reader, 1).await;
    assert_arrives(&broker, &mut reader, 0).await;
}

#[tokio::test]
async fn a_missing_topic_or_partition_is_named_and_not_created() {
    let (broker, _client) = start(2);
    let config = quick(&broker).unknown_topic_timeout(Duration::from_millis(5));
    let typo = reader::read_all(&config, "typo").await;
    assert_fails(typo, ErrorKind::UnknownTopic, "topic 'typo': the cluster has no such topic");
    assert_eq!(broker.topics(), [TOPIC]);
    for partition in [2, -1] {
        let opened = Reader::builder(&config, TOPIC).partition(partition).open().await;
        assert_fails(opened, ErrorKind::UnknownPartition, "has partitions 0 to 1");
    }
}

#[tokio::test]
async fn a_cluster_that_stays_away_ends_the_reader_for_good() {
    let (broker, _client) = start(1);
    let config = quick(&broker).max_block(Duration::from_millis(10));
    let mut reader = follow(&config).await;
    broker.stop_node(1).unwrap();
    assert_fails(reader.next_batch().await, ErrorKind::Connection, "max.block.ms");
    assert_fails(reader::read_all(&config, TOPIC).await, ErrorKind::Connection, "cannot connect");
    broker.start_node(1).unwrap();
    assert_fails(reader.next_batch().await, ErrorKind::Connection, "max.block.ms");
}

#[tokio::test]
async fn records_that_vanish_are_an_error() {
    let (broker, mut client) = start(1);
    client.produce(&Draft::of(&["a"])).unwrap();
    let config = quick(&broker).max_block(Duration::ZERO);
    let open = |start, follow| Reader::builder(&config, TOPIC).start(start).follow(follow).open();
    let (behind, ahead) = (open(Start::Beginning, false).await, open(Start::End, true).await);
    broker.with_cluster(|cluster| cluster.truncate(TOPIC, 0, 0)).unwrap();
    assert_fails(offsets(ahead.unwrap()).await, ErrorKind::Broker, "offset 1 is gone");
    assert_fails(offsets(behind.unwrap()).await, ErrorKind::Connection, "nothing from offset 0");
}

#[tokio::test]
async fn a_recreated_topic_is_an_error() {
    let (broker, _client) = start(1);
    broker.move_leader(TOPIC, 0, 1).unwrap();
    let reader = follow(&quick(&broker)).await;
    broker.delete_topic(TOPIC).unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    assert_fails(offsets(reader).await, ErrorKind::UnknownTopic, "created again");
}
