//! What the sender believes about the cluster, and how an answer changes that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Sender;
use super::link::Peer;
use super::partition::Partition;
use crate::accumulator::{PartitionId, Topic, no_such_partition};
use crate::address::Address;
use crate::config::Settings;
use crate::error::{Error, ErrorKind};
use crate::wire::messages::{MetadataResponse, MetadataTopic};
use crate::wire::{ErrorCode, Uuid};

/// Older brokers can report a leader epoch that is out of date.
const FIRST_VERSION_WITH_TRUE_EPOCHS: i16 = 9;
/// How long answers that look older than what we know are put down to a lagging broker.
///
/// Not for ever: a topic that was created anew on a broker without topic ids looks the same.
const LAG_ALLOWANCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Metadata {
    pub cluster_id: Option<String>,
    pub nodes: BTreeMap<i32, Address>,
    topics: BTreeMap<Box<str>, TopicState>,
    /// When `metadata.max.age.ms` runs out.
    pub stale_at: Option<Instant>,
}

#[derive(Debug)]
pub(super) struct TopicState {
    shared: Arc<Topic>,
    id: Uuid,
    former_id: Uuid,
    /// Never shrinks, so that sequence numbers outlive any gap in the metadata.
    partitions: Vec<PartitionId>,
    partition_count: usize,
    last_used: Instant,
    missing_since: Option<Instant>,
    lagging_since: Option<Instant>,
    /// When a lowered batch limit is lifted, in case the topic's own has been raised.
    pub batch_limit_until: Option<Instant>,
}

impl Metadata {
    /// Known brokers, starting with another each `turn`, and then the bootstrap list.
    pub fn control_addresses(&self, turn: u64, settings: &Settings) -> Vec<Address> {
        let mut addresses: Vec<_> = self.nodes.values().cloned().collect();
        addresses.extend(
            settings
                .bootstrap
                .iter()
                .filter(|it| !self.nodes.values().any(|node| node == *it))
                .cloned(),
        );
        let first = turn as usize % addresses.len();
        addresses.rotate_left(first);
        addresses
    }

    pub fn topic(&mut self, name: &str) -> &mut TopicState {
        self.topics.get_mut(name).expect("a partition's topic is never forgotten")
    }
}

impl TopicState {
    pub fn mark_used(&mut self, now: Instant) {
        self.last_used = now;
    }

    fn has_batches(&self, partitions: &[Partition]) -> bool {
        self.partitions.iter().any(|id| !partitions[id.0].is_empty())
    }

    /// Whether an answer is older than what we know already.
    fn is_behind(&self, answer: &MetadataTopic, partitions: &[Partition]) -> bool {
        if self.shared.is_idle() {
            return false;
        }
        if is_other(self.id, answer.topic_id) {
            return answer.topic_id == self.former_id;
        }
        answer.partitions.len() < self.partition_count
            || answer.partitions.iter().zip(&self.partitions).any(|(theirs, ours)| {
                (0..partitions[ours.0].leader_epoch).contains(&theirs.leader_epoch)
            })
    }
}

fn is_other(ours: Uuid, theirs: Uuid) -> bool {
    ours != theirs && ours != Uuid::NONE && theirs != Uuid::NONE
}

impl Sender {
    /// The topics to keep fresh. The others are marked, so that their next send looks them up.
    pub(super) fn topics_in_use(&mut self, now: Instant) -> Vec<Box<str>> {
        let max_idle = self.settings().metadata_max_idle;
        let mut names = Vec::new();
        for (name, topic) in &self.metadata.topics {
            if now < topic.last_used + max_idle || topic.has_batches(&self.partitions) {
                names.push(name.clone());
            } else {
                topic.shared.set_idle();
            }
        }
        names
    }

    pub(super) fn missing_topics_with_batches(&self) -> impl Iterator<Item = Box<str>> {
        let topics = self.metadata.topics.iter();
        topics
            .filter(|(_, topic)| {
                topic.missing_since.is_some() && topic.has_batches(&self.partitions)
            })
            .map(|(name, _)| name.clone())
    }

    /// Forgets the brokers, so that the next look-up starts from `bootstrap.servers`.
    pub(super) fn rebootstrap(&mut self) {
        self.metadata.nodes.clear();
        self.wants_other_control = true;
        self.want_refresh();
    }

    /// Applies the answer to a request for the `asked` topics. Returns whether that settled them.
    pub(super) fn on_metadata(
        &mut self,
        response: MetadataResponse,
        version: i16,
        asked: &[Box<str>],
        now: Instant,
    ) -> bool {
        if response.error_code == ErrorCode::REBOOTSTRAP_REQUIRED {
            self.rebootstrap();
        }
        // A broker that is still starting knows of no brokers, and of nothing else either.
        if response.brokers.is_empty() || response.error_code != ErrorCode::NONE {
            let cause = Error::connection("the broker answers, but knows of no cluster yet");
            self.started.keep(Err(cause.clone()));
            self.link(Peer::Control).trouble = Some(cause);
            return false;
        }
        self.link(Peer::Control).trouble = None;
        self.set_cluster_id(response.cluster_id);
        self.metadata.nodes.clear();
        for broker in response.brokers {
            self.set_address(broker.node_id, &broker.host, broker.port, now);
        }

        let named =
            response.topics.into_iter().filter_map(|mut topic| Some((topic.name.take()?, topic)));
        let mut answers: BTreeMap<_, _> = named.collect();
        let mut is_settled = true;
        for name in asked {
            // A topic that is left out of one answer stays as it is.
            is_settled &= answers
                .remove(&**name)
                .is_some_and(|answer| self.on_topic(name, answer, version, now));
        }
        if !asked.is_empty() {
            let max_age = self.settings().metadata_max_age;
            self.metadata.stale_at.get_or_insert(now + max_age);
        }
        self.started.keep(Ok(()));
        is_settled
    }

    /// Another cluster at the same address may have given our producer id to someone else.
    fn set_cluster_id(&mut self, id: Option<String>) {
        let former = std::mem::replace(&mut self.metadata.cluster_id, id);
        if former.is_some()
            && self.metadata.cluster_id.is_some()
            && former != self.metadata.cluster_id
        {
            tracing::warn!(?former, now = ?self.metadata.cluster_id, "the cluster was replaced");
            if self.settings().is_transactional() {
                self.fatal.get_or_insert(Error::connection("the cluster was replaced by another"));
                return;
            }
            self.producer = None;
            (0..self.partitions.len()).for_each(|id| self.start_over(PartitionId(id)));
        }
    }

    pub(super) fn set_address(&mut self, node: i32, host: &str, port: i32, now: Instant) {
        let Some(address) = Address::advertised(host, port) else { return };
        for peer in (0..self.settings().max_connections).map(|it| Peer::Node(node, it)) {
            let session = self.links.get(&peer).and_then(|link| link.session());
            if session.is_some_and(|session| session.address != address) {
                let cause = Error::connection(format_args!("the broker moved to {address}"));
                self.disconnect(peer, cause, now);
            }
        }
        self.metadata.nodes.insert(node, address);
    }

    fn on_topic(
        &mut self,
        name: &str,
        mut answer: MetadataTopic,
        version: i16,
        now: Instant,
    ) -> bool {
        answer.partitions.sort_by_key(|partition| partition.partition_index);
        let is_whole =
            answer.partitions.iter().zip(0..).all(|(it, index)| it.partition_index == index);
        match answer.error_code {
            ErrorCode::NONE if is_whole && !answer.partitions.is_empty() => {}
            ErrorCode::NONE => {
                return self.on_topic_error(name, ErrorCode::LEADER_NOT_AVAILABLE, now);
            }
            code => return self.on_topic_error(name, code, now),
        }
        if version < FIRST_VERSION_WITH_TRUE_EPOCHS {
            answer.partitions.iter_mut().for_each(|partition| partition.leader_epoch = -1);
        }

        let topic = self.metadata.topics.entry(name.into()).or_insert_with(|| TopicState {
            shared: self.accumulator.add_topic(name),
            id: answer.topic_id,
            former_id: Uuid::NONE,
            partitions: Vec::new(),
            partition_count: 0,
            last_used: now,
            missing_since: None,
            lagging_since: None,
            batch_limit_until: None,
        });
        if topic.is_behind(&answer, &self.partitions)
            && now < *topic.lagging_since.get_or_insert(now) + LAG_ALLOWANCE
        {
            // What we know is the newer, so sends that wait for the topic can use it.
            self.accumulator.publish(&topic.shared, topic.partition_count as u32, now);
            return false;
        }
        self.apply_topic(name, answer, now)
    }

    fn apply_topic(&mut self, name: &str, answer: MetadataTopic, now: Instant) -> bool {
        let topic = self.metadata.topic(name);
        let was_recreated = is_other(topic.id, answer.topic_id);
        if was_recreated {
            tracing::warn!(topic = name, "the topic was deleted and created anew");
            topic.former_id = topic.id;
        }
        if topic.batch_limit_until.take_if(|until| now >= *until).is_some() {
            topic.shared.set_batch_limit(self.accumulator.batch_limit());
        }
        if topic.shared.is_idle() {
            topic.last_used = now;
        }
        (topic.id, topic.partition_count) = (answer.topic_id, answer.partitions.len());
        (topic.missing_since, topic.lagging_since) = (None, None);
        let known = topic.partitions.len();
        for index in known..topic.partition_count {
            let id = PartitionId(self.partitions.len());
            self.partitions.push(Partition::new(topic.shared.clone(), index as u32));
            topic.partitions.push(id);
        }
        topic.shared.add_slots(&topic.partitions[known..]);

        let (shared, count) = (topic.shared.clone(), topic.partition_count as u32);
        for (index, id) in topic.partitions.clone().into_iter().enumerate() {
            if was_recreated {
                self.start_over(id);
            }
            let partition = &mut self.partitions[id.0];
            partition.topic_id = answer.topic_id;
            match answer.partitions.get(index) {
                Some(it) if it.leader_id >= 0 => {
                    partition.set_leader(Some(it.leader_id), it.leader_epoch)
                }
                Some(it) => {
                    partition.set_leader(None, it.leader_epoch);
                    partition.trouble = Some(Error::broker(ErrorCode::LEADER_NOT_AVAILABLE, None));
                }
                None => {
                    partition.set_leader(None, -1);
                    partition.trouble = Some(no_such_partition(count));
                }
            }
            self.list(id);
        }
        self.accumulator.publish(&shared, count, now);
        answer.partitions.iter().all(|partition| partition.leader_id >= 0)
    }

    /// The partition's log is a new one, which knows nothing of our sequence numbers.
    fn start_over(&mut self, id: PartitionId) {
        // Between transactions the count goes on, since a new log takes any first sequence.
        let is_broken = !self.settings().is_transactional() || self.is_in_transaction(id);
        let partition = &mut self.partitions[id.0];
        partition.sequence.broken |= is_broken;
        (partition.end_offset, partition.leader_epoch) = (None, -1);
        partition.trouble =
            Some(Error::new(ErrorKind::UnknownTopic, "the topic was deleted and created anew"));
        self.advance(id);
    }

    /// Buffered batches stay, since the broker may only be lagging. New sends stop in time.
    fn on_topic_error(&mut self, name: &str, code: ErrorCode, now: Instant) -> bool {
        let cause = Error::broker(code, None);
        self.accumulator.waits.report_missing(name, cause.clone(), now);
        // Discovery keeps asking for a topic that was never known.
        let Some(topic) = self.metadata.topics.get_mut(name) else { return true };
        for id in &topic.partitions {
            self.partitions[id.0].trouble = Some(cause.clone());
        }
        if cause.kind() != ErrorKind::UnknownTopic {
            return cause.kind() == ErrorKind::Authorization;
        }
        let since = *topic.missing_since.get_or_insert(now);
        let is_gone = now >= since + self.accumulator.settings.unknown_topic_timeout;
        if is_gone {
            topic.shared.withdraw();
        }
        self.control.discovery.want();
        is_gone
    }
}
