//! The requests that a transaction makes of its coordinators: one at a time, until each succeeds.
//!
//! Under protocol V1 partitions and groups are registered before they are used, and the epoch
//! stays. Under V2 the brokers register them, and each end of a transaction brings a new epoch.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::link::{ConnectionId, Peer, Purpose};
use super::{Sender, backoff};
use crate::accumulator::PartitionId;
use crate::error::{Error, ErrorKind};
use crate::offsets::GroupOffsets;
use crate::wire::Request;
use crate::wire::messages::*;

/// The previous transaction usually takes a few milliseconds more to end, so the first pause is short.
const FIRST_PAUSE: Duration = Duration::from_millis(2);

#[derive(Debug, Default)]
pub(super) struct Coordination {
    /// Whether InitProducerId must come before the next transaction.
    pub needs_renewal: bool,
    /// The protocol in use, which changes only with a renewal.
    pub is_v2: bool,
    pub offers_v2: bool,
    features_epoch: i64,
    /// The nodes of the transaction's coordinator (`None`), and of groups'.
    pub nodes: BTreeMap<Option<String>, i32>,
    pub in_flight: Option<Step>,
    pub retry_at: Option<Instant>,
    pub failures: u32,
    pub trouble: Option<Error>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// For a group, or for the transactional id.
    Find(Option<String>),
    Renew,
    AddPartitions(Vec<PartitionId>),
    AddGroup(String),
    CommitOffsets(GroupOffsets),
    End {
        commit: bool,
    },
}

impl Coordination {
    pub fn new(is_transactional: bool) -> Self {
        Self { needs_renewal: is_transactional, features_epoch: -1, ..Self::default() }
    }

    /// Only the finalized feature tells the protocol: brokers offer V2's request versions under V1 too.
    pub fn note_features(&mut self, versions: &ApiVersionsResponse) {
        if versions.finalized_features_epoch >= self.features_epoch {
            self.features_epoch = versions.finalized_features_epoch;
            self.offers_v2 = versions.finalized_features.iter().any(|feature| {
                feature.name == ApiVersionsResponse::TRANSACTION_VERSION
                    && feature.max_version_level >= 2
            });
        }
    }

    pub fn is_ending_in_flight(&self) -> bool {
        matches!(self.in_flight, Some(Step::End { .. }))
    }

    /// The highest version of a request that the protocol in use allows.
    pub fn cap(&self, last_for_v1: i16) -> i16 {
        if self.is_v2 { i16::MAX } else { last_for_v1 }
    }
}

impl Sender {
    pub(super) fn send_coordinator_request(&mut self, now: Instant) {
        if self.coordination.in_flight.is_some() {
            return;
        }
        let Some(step) = self.next_step() else { return };
        if self.coordination.retry_at.is_some_and(|at| now < at) {
            return;
        }
        let key = if let Step::CommitOffsets(offsets) = &step {
            Some(offsets.group_id.clone())
        } else {
            None
        };
        let node =
            self.coordination.nodes.get(&key).filter(|node| self.metadata.nodes.contains_key(node));
        let (peer, step) =
            node.map_or((Peer::Control, Step::Find(key)), |&node| (Peer::Coordinator(node), step));
        if let Some(id) = self.usable_connection(peer, now) {
            self.send_step(id, step, now);
        }
    }

    fn next_step(&mut self) -> Option<Step> {
        if self.coordination.needs_renewal {
            return Some(Step::Renew);
        }
        let transaction = self.transaction.as_mut()?;
        // An abort needs to know whether the transaction is open at all, so a first registration
        // that is in doubt is still completed.
        if transaction.doom.is_some() && (transaction.is_started || !transaction.may_be_started) {
            transaction.unregistered.clear();
            transaction.offsets.clear();
        }
        if !transaction.unregistered.is_empty() {
            return Some(Step::AddPartitions(transaction.unregistered.clone()));
        }
        match transaction.offsets.front() {
            Some((offsets, false)) => return Some(Step::AddGroup(offsets.group_id.clone())),
            Some((offsets, true)) => return Some(Step::CommitOffsets(offsets.clone())),
            None => {}
        }
        let (is_started, commit) = (transaction.is_started, transaction.commits());
        if !self.is_ready_to_end() {
            return None;
        }
        if is_started {
            return Some(Step::End { commit });
        }
        self.conclude_transaction(false);
        self.next_step()
    }

    fn send_step(&mut self, id: ConnectionId, step: Step, now: Instant) {
        let transactional_id = self.settings().transactional_id.clone();
        let (producer_id, producer_epoch) = self.producer.map_or((-1, -1), |it| (it.id, it.epoch));
        match &step {
            Step::Find(group) => {
                let request = FindCoordinatorRequest {
                    key: group.clone().unwrap_or(transactional_id),
                    key_type: group.is_none().into(),
                };
                self.send_capped(id, &request, i16::MAX, step, now);
            }
            Step::Renew if self.producer.is_some() && !self.can_bump(id) => {
                // Starting afresh would do, but it could fence a newer producer that rightly has the id.
                let cause = "going on after a transaction met a failure or a lost answer needs Kafka 2.5 or later";
                self.fatal.get_or_insert(Error::new(ErrorKind::Protocol, cause));
            }
            Step::Renew => {
                let transaction_timeout_ms = self.settings().transaction_timeout.as_millis() as i32;
                let request = InitProducerIdRequest {
                    transactional_id: Some(transactional_id),
                    transaction_timeout_ms,
                    producer_id,
                    producer_epoch,
                };
                self.send_capped(id, &request, i16::MAX, step, now);
            }
            Step::AddPartitions(ids) => {
                let partitions = ids.iter().map(|id| &self.partitions[id.0]);
                let topics = by_topic(partitions.map(|it| (&*it.topic.name, it.index as i32)));
                let request = AddPartitionsToTxnRequest {
                    v3_and_below_transactional_id: transactional_id,
                    v3_and_below_producer_id: producer_id,
                    v3_and_below_producer_epoch: producer_epoch,
                    v3_and_below_topics: topics
                        .map(|(name, partitions)| AddPartitionsToTxnTopic { name, partitions })
                        .collect(),
                };
                self.send_capped(id, &request, i16::MAX, step, now);
            }
            Step::AddGroup(group_id) => {
                let request = AddOffsetsToTxnRequest {
                    transactional_id,
                    producer_id,
                    producer_epoch,
                    group_id: group_id.clone(),
                };
                self.send_capped(id, &request, i16::MAX, step, now);
            }
            Step::CommitOffsets(offsets) if offsets.has_member() && !self.can_check_members(id) => {
                let cause = "checking a consumer's membership needs brokers of Kafka 2.5 or later";
                self.on_abortable(Error::new(ErrorKind::Protocol, cause));
            }
            Step::CommitOffsets(offsets) => {
                let request = TxnOffsetCommitRequest {
                    transactional_id,
                    producer_id,
                    producer_epoch,
                    ..offset_commit(offsets)
                };
                self.start_transaction(now);
                self.send_capped(
                    id,
                    &request,
                    self.coordination.cap(TxnOffsetCommitRequest::LAST_FOR_V1),
                    step,
                    now,
                );
            }
            Step::End { commit } => {
                let request = EndTxnRequest {
                    transactional_id,
                    producer_id,
                    producer_epoch,
                    committed: *commit,
                };
                self.send_capped(
                    id,
                    &request,
                    self.coordination.cap(EndTxnRequest::LAST_FOR_V1),
                    step,
                    now,
                );
            }
        }
    }

    fn send_capped<R: Request>(
        &mut self,
        id: ConnectionId,
        request: &R,
        cap: i16,
        step: Step,
        now: Instant,
    ) {
        if let Some(version) = self.version_for::<R>(id) {
            if let Some(transaction) = &mut self.transaction {
                transaction.started_at.get_or_insert(now);
            }
            self.coordination.in_flight = Some(step);
            self.send(id, request, version.min(cap), Purpose::Coordination, now);
        }
    }

    /// Something is sent that may open the transaction. Under V2 even a batch that fails may.
    pub(super) fn start_transaction(&mut self, now: Instant) {
        if let Some(transaction) = &mut self.transaction {
            transaction.is_started = true;
            transaction.started_at.get_or_insert(now);
        }
    }

    fn can_bump(&mut self, id: ConnectionId) -> bool {
        self.version_for::<InitProducerIdRequest>(id)
            >= Some(InitProducerIdRequest::FIRST_WITH_BUMP)
    }

    fn can_check_members(&mut self, id: ConnectionId) -> bool {
        self.version_for::<TxnOffsetCommitRequest>(id)
            >= Some(TxnOffsetCommitRequest::FIRST_WITH_MEMBER)
    }

    /// The step is tried again. If it `may_have_acted`, nothing may assume that it did not.
    pub(super) fn retry_step(
        &mut self,
        step: &Step,
        cause: Error,
        may_have_acted: bool,
        now: Instant,
    ) {
        if let Some(transaction) =
            self.transaction.as_mut().filter(|_| may_have_acted && !matches!(step, Step::Find(_)))
        {
            transaction.may_be_started = true;
            transaction.commit_in_doubt |= *step == Step::End { commit: true };
        }
        let coordination = &mut self.coordination;
        coordination.failures = coordination.failures.saturating_add(1);
        let max = self.accumulator.settings.retry_backoff_max;
        coordination.retry_at =
            Some(now + backoff::jittered(FIRST_PAUSE, max, coordination.failures, &mut self.rng));
        coordination.trouble = Some(cause);
    }

    pub(super) fn on_abortable(&mut self, cause: Error) {
        self.doom(cause);
        if let Some(transaction) = &mut self.transaction {
            transaction.unregistered.clear();
            transaction.offsets.clear();
            // Whatever the broker made of it, the next transaction starts clean.
            transaction.has_stray_request = true;
        }
    }
}

fn offset_commit(group: &GroupOffsets) -> TxnOffsetCommitRequest {
    let topics = by_topic(group.offsets.iter().map(|it| {
        let partition = TxnOffsetCommitPartition {
            partition_index: it.partition,
            committed_offset: it.offset,
            committed_leader_epoch: it.leader_epoch,
            committed_metadata: Some(String::new()),
        };
        (&*it.topic, partition)
    }));
    TxnOffsetCommitRequest {
        group_id: group.group_id.clone(),
        generation_id_or_member_epoch: group.generation,
        member_id: group.member_id.clone(),
        group_instance_id: group.instance_id.clone(),
        topics: topics
            .map(|(name, partitions)| TxnOffsetCommitTopic { name, partitions })
            .collect(),
        ..Default::default()
    }
}

fn by_topic<'a, T>(
    items: impl Iterator<Item = (&'a str, T)>,
) -> impl Iterator<Item = (String, Vec<T>)> {
    let mut topics = BTreeMap::<_, Vec<T>>::new();
    items.for_each(|(name, item)| topics.entry(name).or_default().push(item));
    topics.into_iter().map(|(name, items)| (name.to_owned(), items))
}
