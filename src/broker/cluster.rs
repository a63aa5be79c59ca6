//! The state of every node. No I/O and no clock, so that a simulation can drive it.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use super::Builder;
use super::coordinator::Coordinator;
use super::log::Log;
use super::refusal::{Refusal, refuse};
use super::requests;
use super::topic::Topic;
use crate::address::Address;
use crate::error::Result;
use crate::wire::{ErrorCode, Frame, Uuid};

/// What a node does about a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It sends this.
    Answer(Frame),
    /// It sends nothing, as for `acks=0`.
    Silence,
    /// It closes the connection, for this reason.
    Close(String),
    /// A fetch found too little. Handle it again after each change to the cluster.
    Wait {
        /// How long to go on with that.
        max_wait_ms: u32,
        /// What to send if the time runs out.
        answer: Frame,
    },
}

/// A cluster whose nodes are numbered from 1, and each hold a replica of every partition.
///
/// Public for simulations only; it can change in any release.
#[derive(Debug)]
pub struct Cluster {
    pub(super) options: Builder,
    pub(super) nodes: BTreeMap<i32, Node>,
    pub(super) topics: BTreeMap<String, Topic>,
    pub(super) topic_names: BTreeMap<Uuid, String>,
    /// The highest version on offer, by API key, where that is below the table's.
    pub(super) version_caps: BTreeMap<i16, i16>,
    /// The epoch of the finalized features.
    pub(super) features_epoch: i64,
    pub(super) acts_like_kafka_2_4: bool,
    /// By API key: how many of the coming requests fail, and with what.
    pub(super) injected_errors: BTreeMap<i16, VecDeque<(usize, ErrorCode)>>,
    pub(super) coordinator: Coordinator,
    /// The last time that the cluster was told.
    pub(super) now_ms: i64,
    pub(super) throttle_time_ms: i32,
    pub(super) topics_created: u64,
    pub(super) partition_count: usize,
    pub(super) next_producer_id: i64,
    pub(super) memory_used: usize,
}

#[derive(Debug)]
pub(super) struct Node {
    pub address: Address,
    pub running: bool,
}

impl Cluster {
    /// The cluster id that metadata gives.
    pub const ID: &str = "franker-in-process";

    /// Every node is running. Node `n` advertises `node-n:9092` until [`Self::set_address`].
    pub fn new(options: Builder) -> Result<Self> {
        options.check()?;
        let node = |id| Node {
            address: Address { host: format!("node-{id}"), port: 9092 },
            running: true,
        };
        Ok(Self {
            nodes: (1..=options.nodes).map(|id| (id, node(id))).collect(),
            options,
            topics: BTreeMap::new(),
            topic_names: BTreeMap::new(),
            version_caps: BTreeMap::new(),
            features_epoch: 0,
            acts_like_kafka_2_4: false,
            injected_errors: BTreeMap::new(),
            coordinator: Coordinator { node_id: Some(1), ..Coordinator::default() },
            now_ms: 0,
            throttle_time_ms: 0,
            topics_created: 0,
            partition_count: 0,
            next_producer_id: 0,
            memory_used: 0,
        })
    }

    /// Has a node handle a frame's content, `now_ms` milliseconds after 1970 began.
    pub fn handle(&mut self, node_id: i32, request: Bytes, now_ms: i64) -> Reply {
        self.advance(now_ms);
        if !self.is_running(node_id) {
            return Reply::Close(format!("node {node_id} is not running"));
        }
        requests::dispatch(self, node_id, request, now_ms)
            .unwrap_or_else(|cause| Reply::Close(format!("malformed request: {cause}")))
    }

    /// Whether there is such a node, and it is not stopped.
    pub fn is_running(&self, node_id: i32) -> bool {
        self.nodes.get(&node_id).is_some_and(|node| node.running)
    }

    pub(super) fn running_nodes(&self) -> impl Iterator<Item = (i32, &Address)> {
        self.nodes.iter().filter(|(_, node)| node.running).map(|(&id, node)| (id, &node.address))
    }

    pub(super) fn node_mut(&mut self, node_id: i32) -> Result<&mut Node, Refusal> {
        let count = self.nodes.len();
        match self.nodes.get_mut(&node_id) {
            Some(node) => Ok(node),
            None => refuse!(BROKER_NOT_AVAILABLE, "the nodes are 1 to {count}, not {node_id}"),
        }
    }

    pub(super) fn check_running(&mut self, node_id: i32) -> Result<(), Refusal> {
        if !self.node_mut(node_id)?.running {
            refuse!(BROKER_NOT_AVAILABLE, "node {node_id} is stopped");
        }
        Ok(())
    }

    pub(super) fn take_memory(&mut self, bytes: usize) -> Result<(), Refusal> {
        let limit = self.options.memory_limit;
        if bytes > limit.saturating_sub(self.memory_used) {
            refuse!(
                POLICY_VIOLATION,
                "the in-process broker is at its memory limit of {limit} bytes; start it with a \
                 higher limit, or have it discard records"
            );
        }
        self.memory_used += bytes;
        Ok(())
    }

    pub(super) fn topic(&self, name: &str) -> Result<&Topic, Refusal> {
        self.topics.get(name).ok_or_else(|| unknown_topic(name))
    }

    pub(super) fn topic_mut(&mut self, name: &str) -> Result<&mut Topic, Refusal> {
        self.topics.get_mut(name).ok_or_else(|| unknown_topic(name))
    }

    pub(super) fn log(&self, topic: &str, partition: i32) -> Result<&Log, Refusal> {
        let log = self.topic(topic)?.partitions.get(partition as usize);
        log.ok_or_else(|| unknown_partition(topic, partition))
    }

    pub(super) fn log_mut(&mut self, topic: &str, partition: i32) -> Result<&mut Log, Refusal> {
        let log = self.topic_mut(topic)?.partitions.get_mut(partition as usize);
        log.ok_or_else(|| unknown_partition(topic, partition))
    }

    pub(super) fn logs_mut(&mut self) -> impl Iterator<Item = &mut Log> {
        self.topics.values_mut().flat_map(|topic| &mut topic.partitions)
    }
}

fn unknown_topic(name: &str) -> Refusal {
    Refusal::new(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, format_args!("there is no topic '{name}'"))
}

fn unknown_partition(topic: &str, partition: i32) -> Refusal {
    let message = format!("topic '{topic}' has no partition {partition}");
    Refusal::new(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, message)
}
