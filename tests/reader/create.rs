//! Creating topics.

use franker::ErrorKind;
use franker::broker::{Broker, Cluster};
use franker::reader::Creation;
use franker::reader::blocking::create_topic;

use crate::assert_fails;
use crate::raw::address;

#[test]
fn a_topic_is_created_once_and_then_left_alone() {
    let broker = Broker::start().unwrap();
    assert_eq!(create_topic(&broker.config(), "t", 3).unwrap(), Creation::Created);
    let again = create_topic(&broker.config(), "t", 5).unwrap();
    assert_eq!(again, Creation::AlreadyExists { partitions: 3 });
}

#[test]
fn an_old_cluster_is_asked_at_its_controller() {
    let broker = Broker::builder().nodes(3).start().unwrap();
    broker.with_cluster(Cluster::act_like_kafka_2_4);
    let config = franker::Config::new(address(&broker, 3));
    assert_eq!(create_topic(&config, "t", 2).unwrap(), Creation::Created);
    assert_eq!(broker.stats("t").unwrap().len(), 2);
}

#[test]
fn a_refusal_or_a_missing_leader_is_an_error() {
    let broker = Broker::builder().nodes(2).start().unwrap();
    let config = broker.config().max_block(Default::default());
    assert_fails(create_topic(&config, "t", 0), ErrorKind::Config, "at least 1");
    assert_fails(create_topic(&config, "t", i32::MAX), ErrorKind::Broker, "at most 200000");
    broker.create_topic("t", 2).unwrap();
    broker.with_cluster(|cluster| cluster.stop_node(2)).unwrap();
    assert_fails(create_topic(&config, "t", 2), ErrorKind::Broker, "has no leader");
}
