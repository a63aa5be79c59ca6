//! Reading from the broker.

use franker::ErrorCode;
use franker::wire::batch::RecordBatch;
use franker::wire::messages::*;

use crate::raw::{Client, Draft, TIME, TOPIC, start};

fn request(fetch_offset: i64, partition_max_bytes: i32) -> FetchRequest {
    let partitions =
        vec![FetchPartition { fetch_offset, partition_max_bytes, ..Default::default() }];
    let topics = vec![FetchTopic { topic: TOPIC.into(), partitions }];
    FetchRequest { max_wait_ms: i32::MAX, min_bytes: 1, topics, ..Default::default() }
}

/// The base offsets of the whole batches, and the number of bytes after them.
fn receive(client: &mut Client) -> Result<(Vec<i64>, usize), ErrorCode> {
    let partition = client.receive::<FetchRequest>(12).responses.remove(0).partitions.remove(0);
    let mut bytes = partition.records.to_bytes();
    let batches = std::iter::from_fn(|| RecordBatch::read(&mut bytes).ok());
    let offsets = batches.map(|batch| batch.header.base_offset).collect();
    if partition.error_code == ErrorCode::NONE {
        Ok((offsets, bytes.len()))
    } else {
        Err(partition.error_code)
    }
}

fn fetch(client: &mut Client, request: &FetchRequest) -> Result<(Vec<i64>, usize), ErrorCode> {
    client.send(request, 12);
    receive(client)
}

#[test]
fn a_fetch_starts_at_the_batch_that_holds_the_offset_and_only_the_first_ignores_the_limit() {
    let (_broker, mut client) = start(1);
    let draft = Draft::of(&["a", "b"]);
    for _ in 0..3 {
        client.produce(&draft).unwrap();
    }
    let len = draft.bytes().len() as i32;
    assert_eq!(fetch(&mut client, &request(3, i32::MAX)), Ok((vec![2, 4], 0)));
    assert_eq!(fetch(&mut client, &request(0, 1)), Ok((vec![0], 0)));
    assert_eq!(fetch(&mut client, &request(0, 2 * len + 9)), Ok((vec![0, 2], 9)));
    assert_eq!(fetch(&mut client, &request(7, 1)), Err(ErrorCode::OFFSET_OUT_OF_RANGE));
}

#[test]
fn a_fetch_at_the_end_waits_for_a_record_a_new_leader_or_its_time() {
    let (broker, mut client) = start(2);
    assert_eq!(
        fetch(&mut client, &FetchRequest { max_wait_ms: 1, ..request(0, 1) }),
        Ok((vec![], 0))
    );
    client.send(&request(0, 1), 12);
    Client::of(&broker, 1).produce(&Draft::of(&["a"])).unwrap();
    assert_eq!(receive(&mut client), Ok((vec![0], 0)));
    client.send(&request(1, 1), 12);
    Client::of(&broker, 1).metadata(TOPIC, false);
    broker.move_leader(TOPIC, 0, 2).unwrap();
    assert_eq!(receive(&mut client), Err(ErrorCode::NOT_LEADER_OR_FOLLOWER));
}

#[test]
fn a_fetch_in_another_leader_epoch_is_refused() {
    let (broker, mut client) = start(1);
    broker.move_leader(TOPIC, 0, 1).unwrap();
    for (epoch, code) in [(0, ErrorCode::FENCED_LEADER_EPOCH), (2, ErrorCode::UNKNOWN_LEADER_EPOCH)]
    {
        let mut request = request(0, 1);
        request.topics[0].partitions[0].current_leader_epoch = epoch;
        assert_eq!(fetch(&mut client, &request), Err(code));
    }
}

#[test]
fn offsets_are_found_by_time() {
    let (_broker, mut client) = start(1);
    client.produce(&Draft::of(&["a"])).unwrap();
    client.produce(&Draft::of(&["b"]).push(None, None, &[], TIME + 10)).unwrap();
    let offsets = [-2, -1, TIME, TIME + 1, TIME + 11].map(|timestamp| {
        let partitions = vec![ListOffsetsPartition { timestamp, ..Default::default() }];
        let topics = vec![ListOffsetsTopic { name: TOPIC.into(), partitions }];
        let request = ListOffsetsRequest { replica_id: -1, isolation_level: 0, topics };
        client.call(&request, 6).topics[0].partitions[0].offset
    });
    assert_eq!(offsets, [0, 3, 0, 2, -1]);
}
