//! Topics, versions, start-up, and requests that make no sense.

use franker::broker::{Broker, Cluster, Reply};
use franker::wire::messages::*;
use franker::wire::{Request, encode_request};
use franker::{ErrorCode, ErrorKind};

use crate::raw::{Client, Draft, TIME, TOPIC, address, only_partition, produce_request, start};

fn hello(name: &str) -> ApiVersionsRequest {
    let (client_software_name, client_software_version) = (name.into(), "1.0".into());
    ApiVersionsRequest { client_software_name, client_software_version, ..Default::default() }
}

#[test]
fn a_topic_is_created_on_demand_only_if_both_sides_allow_it() {
    for (broker_allows, client_allows) in [(true, true), (true, false), (false, true)] {
        let builder = Broker::builder().partitions(4).auto_create_topics(broker_allows);
        let broker = builder.start().unwrap();
        let mut client = Client::of(&broker, 1);
        let topic = client.metadata("new", client_allows).topics.remove(0);
        let expected = match broker_allows && client_allows {
            true => (ErrorCode::NONE, 4, 1),
            false => (ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, 0, 0),
        };
        assert_eq!((topic.error_code, topic.partitions.len(), broker.topics().len()), expected);
        let illegal = client.metadata("a b", client_allows).topics.remove(0);
        assert_eq!(illegal.error_code, ErrorCode::INVALID_TOPIC_EXCEPTION);
    }
}

#[test]
fn a_recreated_topic_does_not_answer_to_its_old_id() {
    let (broker, mut client) = start(1);
    let mut request = produce_request(0, Draft::of(&["a"]).bytes());
    let metadata = client.call(&MetadataRequest::for_topics([TOPIC], false), 13);
    request.topic_data[0].topic_id = metadata.topics[0].topic_id;
    assert_eq!(only_partition(client.call(&request, 13)).error_code, ErrorCode::NONE);
    broker.delete_topic(TOPIC).unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    assert_eq!(only_partition(client.call(&request, 13)).error_code, ErrorCode::UNKNOWN_TOPIC_ID);
    assert_eq!(only_partition(client.call(&request, 12)).base_offset, 0);
}

#[test]
fn partitions_are_dealt_to_the_nodes_in_turn() {
    let (broker, mut client) = start(3);
    broker.add_partitions(TOPIC, 2).unwrap();
    let topic = client.metadata(TOPIC, false).topics.remove(0);
    assert!(topic.partitions.iter().map(|it| it.leader_id).eq([1, 2, 3, 1, 2]));
}

#[test]
fn a_client_can_create_a_topic_with_settings() {
    let broker = Broker::start().unwrap();
    let mut client = Client::of(&broker, 1);
    let mut create = |replication_factor, key: &str, validate_only| {
        let configs = vec![CreatableTopicConfig { name: key.into(), value: Some("10".into()) }];
        let (name, assignments) = (TOPIC.into(), Vec::new());
        let topic =
            CreatableTopic { name, num_partitions: -1, replication_factor, assignments, configs };
        let request = CreateTopicsRequest { topics: vec![topic], timeout_ms: 1, validate_only };
        client.call(&request, 7).topics[0].error_code
    };
    assert_eq!(create(2, "max.message.bytes", false), ErrorCode::INVALID_REPLICATION_FACTOR);
    assert_eq!(create(1, "retention.ms", false), ErrorCode::INVALID_CONFIG);
    assert_eq!(create(1, "max.message.bytes", true), ErrorCode::NONE);
    assert_eq!(create(-1, "max.message.bytes", false), ErrorCode::NONE);
    assert_eq!(create(-1, "max.message.bytes", false), ErrorCode::TOPIC_ALREADY_EXISTS);
    assert_eq!(client.produce(&Draft::of(&["a"])), Err(ErrorCode::MESSAGE_TOO_LARGE));
}

#[test]
fn an_old_broker_refuses_a_new_api_versions_in_the_v0_layout() {
    let (broker, mut client) = start(1);
    broker.with_cluster(Cluster::act_like_kafka_2_4);
    client.send(&hello("test"), 5);
    let refusal = client.receive::<ApiVersionsRequest>(0);
    assert_eq!(refusal.error_code, ErrorCode::UNSUPPORTED_VERSION);
    assert_eq!(refusal.highest_common(&ApiVersionsRequest::API), Some(3));
    assert_eq!(client.call(&hello("test"), 3).highest_common(&ProduceRequest::API), Some(8));
    client.send(&produce_request(0, Draft::of(&["a"]).bytes()), 9);
    assert_eq!(client.read(), None);
}

#[test]
fn the_first_exchange_checks_the_software_name_and_the_identity() {
    let (_broker, mut client) = start(1);
    let naming = |node_id| ApiVersionsRequest {
        cluster_id: Some(Cluster::ID.into()),
        node_id,
        ..hello("a")
    };
    let codes =
        [hello("a_b"), naming(-1), naming(2), naming(1)].map(|it| client.call(&it, 5).error_code);
    let invalid = ErrorCode::INVALID_REQUEST;
    assert_eq!(codes, [invalid, invalid, ErrorCode::REBOOTSTRAP_REQUIRED, ErrorCode::NONE]);
}

#[test]
fn producers_get_distinct_ids() {
    let (_broker, mut client) = start(1);
    let ids = [(); 2].map(|()| client.call(&InitProducerIdRequest::default(), 5).producer_id);
    assert_eq!(ids, [0, 1]);
}

#[test]
fn impossible_options_and_orders_are_errors_that_say_why() {
    let (broker, _client) = start(1);
    let builder = Broker::builder;
    for options in [builder().nodes(0), builder().partitions(-1), builder().nodes(2).port(65535)] {
        assert_eq!(options.start().unwrap_err().kind(), ErrorKind::Config);
    }
    let taken = address(&broker, 1);
    let port = taken.rsplit_once(':').unwrap().1.parse().unwrap();
    for (result, reason) in [
        (builder().port(port).start().map(drop), &*format!("cannot listen on {taken}")),
        (broker.create_topic(TOPIC, 1), "exists already"),
        (broker.create_topic("u", 0), "at least 1"),
        (broker.create_topic("u", i32::MAX), "at most 200000"),
        (broker.records("u").map(drop), "no topic 'u'"),
        (broker.move_leader(TOPIC, -1, 1), "no partition -1"),
        (broker.stop_node(0), "nodes are 1 to 1"),
        (broker.set_topic_config(TOPIC, "max.message.bytes", -1), "not '-1'"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[tokio::test]
async fn a_broker_starts_and_stops_inside_a_runtime() {
    let (broker, mut client) = start(1);
    broker.stop_node(1).unwrap();
    assert_eq!(client.read(), None);
}

#[test]
fn damaged_requests_never_panic_and_replay_exactly() {
    let fetch = FetchTopic { topic: TOPIC.into(), partitions: vec![FetchPartition::default()] };
    let list = ListOffsetsTopic { name: TOPIC.into(), partitions: vec![Default::default()] };
    let create = CreatableTopic {
        name: "u".into(),
        num_partitions: 1,
        replication_factor: 1,
        ..Default::default()
    };
    let frames = [
        encode_request(&hello("a"), 5, 1, ""),
        encode_request(&MetadataRequest::for_topics([TOPIC], true), 13, 1, ""),
        encode_request(&FetchRequest { topics: vec![fetch], ..Default::default() }, 12, 1, ""),
        encode_request(&ListOffsetsRequest { topics: vec![list], ..Default::default() }, 6, 1, ""),
        encode_request(
            &CreateTopicsRequest { topics: vec![create], ..Default::default() },
            7,
            1,
            "",
        ),
    ];
    let run = || {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut cluster = Cluster::new(Broker::builder()).unwrap();
        cluster.create_topic(TOPIC, 1).unwrap();
        let step = |sequence| {
            let mut draft = Draft::of(&["a", "b"]).stamp(rng.i64(0..3), 0, sequence % 3 * 2);
            *rng.choice(&mut draft.body).unwrap() ^= rng.u8(..) * u8::from(rng.bool());
            let produce = encode_request(&produce_request(0, draft.bytes()), 12, 1, "");
            let mut request = frames.get(rng.usize(..8)).unwrap_or(&produce).content().to_vec();
            *rng.choice(&mut request).unwrap() ^= rng.u8(..) * u8::from(rng.bool());
            cluster.handle(1, request.into(), TIME)
        };
        (0..10_000).map(step).collect::<Vec<_>>()
    };
    let replies = run();
    assert!(replies.iter().any(|reply| matches!(reply, Reply::Close(_))));
    assert!(replies == run());
}
