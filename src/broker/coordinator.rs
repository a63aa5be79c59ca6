//! The transaction coordinator. One node at a time plays it, for every transactional id and group.

use std::collections::{BTreeMap, BTreeSet};

use super::Cluster;
use super::group::Group;
use super::transaction::{Marker, Participant, Producer, Protocol, State, Transaction, Verdict};
use crate::wire::ErrorCode;

/// A broker's default `transaction.max.timeout.ms`.
const MAX_TIMEOUT_MS: i32 = 15 * 60 * 1000;

#[derive(Debug, Default)]
pub(super) struct Coordinator {
    pub node_id: Option<i32>,
    pub transactions: BTreeMap<String, Transaction>,
    /// Of every transaction that is open or ending.
    pub deadlines: BTreeSet<(i64, String)>,
    pub groups: BTreeMap<String, Group>,
    /// The epoch that a new producer id starts with.
    pub first_epoch: i16,
    pub marker_delay_ms: u32,
}

impl Coordinator {
    pub fn check_node(&self, node_id: i32) -> Result<(), ErrorCode> {
        (self.node_id == Some(node_id)).then_some(()).ok_or(ErrorCode::NOT_COORDINATOR)
    }

    fn get(&mut self, id: &str) -> Result<&mut Transaction, ErrorCode> {
        match self.transactions.get_mut(id) {
            _ if id.is_empty() => Err(ErrorCode::INVALID_REQUEST),
            found => found.ok_or(ErrorCode::INVALID_PRODUCER_ID_MAPPING),
        }
    }

    fn known(&mut self, id: &str) -> &mut Transaction {
        self.transactions.get_mut(id).expect("it was looked up before")
    }

    fn set_state(&mut self, id: &str, state: State) {
        let old = std::mem::replace(&mut self.known(id).state, state);
        if let Some(at) = old.deadline_ms() {
            self.deadlines.remove(&(at, id.to_owned()));
        }
        self.deadlines.extend(state.deadline_ms().map(|at| (at, id.to_owned())));
    }

    /// Opens the transaction if it is not open.
    pub fn add(
        &mut self,
        id: &str,
        producer: Producer,
        participants: impl IntoIterator<Item = Participant>,
        now_ms: i64,
    ) -> Result<(), ErrorCode> {
        let transaction = self.get(id)?;
        transaction.check_writer(producer)?;
        transaction.participants.extend(participants);
        if !matches!(transaction.state, State::Open { .. }) {
            let expires_ms = now_ms.saturating_add(transaction.timeout_ms.into());
            self.set_state(id, State::Open { expires_ms });
        }
        Ok(())
    }

    /// What a participant asks before its first write in a transaction: V1 verifies that it was
    /// added, and V2 adds it.
    pub fn admit(
        &mut self,
        id: &str,
        producer: Producer,
        participant: Participant,
        protocol: Protocol,
        now_ms: i64,
    ) -> Result<(), ErrorCode> {
        let admitted = match protocol {
            _ if self.node_id.is_none() => Err(ErrorCode::COORDINATOR_NOT_AVAILABLE),
            Protocol::V1 => self.verify(id, producer, &participant),
            Protocol::V2 => self.add(id, producer, [participant], now_ms),
        };
        admitted.map_err(|code| match code {
            ErrorCode::PRODUCER_FENCED => ErrorCode::INVALID_PRODUCER_EPOCH,
            code => code,
        })
    }

    fn verify(&mut self, id: &str, producer: Producer, it: &Participant) -> Result<(), ErrorCode> {
        let transaction = self.get(id)?;
        transaction.check_writer(producer)?;
        transaction.participants.contains(it).then_some(()).ok_or(ErrorCode::TRANSACTION_ABORTABLE)
    }
}

impl Cluster {
    pub(super) fn new_producer(&mut self, epoch: i16) -> Producer {
        self.next_producer_id += 1;
        Producer { id: self.next_producer_id - 1, epoch }
    }

    fn successor(&mut self, old: Producer) -> Producer {
        if old.is_exhausted() { self.new_producer(0) } else { old.bumped() }
    }

    /// `asker` is the id and epoch of a producer that wants its next epoch.
    pub(super) fn init_transactions(
        &mut self,
        id: &str,
        timeout_ms: i32,
        asker: Option<Producer>,
        now_ms: i64,
    ) -> Result<Producer, ErrorCode> {
        if id.is_empty() {
            return Err(ErrorCode::INVALID_REQUEST);
        }
        if !(1..=MAX_TIMEOUT_MS).contains(&timeout_ms) {
            return Err(ErrorCode::INVALID_TRANSACTION_TIMEOUT);
        }
        let Some(transaction) = self.coordinator.transactions.get(id) else {
            return self.register(id, timeout_ms);
        };
        let Transaction { mut producer, mut previous, state, .. } = *transaction;
        if transaction.judge_init(asker)? == Verdict::Act {
            if let State::Open { .. } = state {
                self.fence(id, now_ms);
                return Err(ErrorCode::CONCURRENT_TRANSACTIONS);
            }
            (producer, previous) = (self.successor(producer), asker);
        }
        *self.coordinator.known(id) = Transaction::new(producer, previous, timeout_ms);
        Ok(producer)
    }

    fn register(&mut self, id: &str, timeout_ms: i32) -> Result<Producer, ErrorCode> {
        self.take_memory(id.len() + size_of::<Transaction>()).map_err(|refusal| refusal.code)?;
        let producer = self.new_producer(self.coordinator.first_epoch);
        let transaction = Transaction::new(producer, None, timeout_ms);
        self.coordinator.transactions.insert(id.to_owned(), transaction);
        Ok(producer)
    }

    /// Returns the id and epoch for the next transaction.
    pub(super) fn end_transaction(
        &mut self,
        id: &str,
        wanted: Marker,
        protocol: Protocol,
        now_ms: i64,
    ) -> Result<Producer, ErrorCode> {
        if self.coordinator.get(id)?.judge_end(wanted, protocol)? == Verdict::Act {
            self.decide(id, wanted.commit, protocol, now_ms);
        }
        Ok(self.coordinator.known(id).producer)
    }

    /// Aborts an open transaction in a new epoch, which shuts its producer out.
    pub(super) fn fence(&mut self, id: &str, now_ms: i64) {
        let protocol = self.protocol();
        if protocol == Protocol::V1 {
            let transaction = self.coordinator.known(id);
            (transaction.producer, transaction.previous) = (transaction.producer.bumped(), None);
        }
        self.decide(id, false, protocol, now_ms);
    }

    fn decide(&mut self, id: &str, commit: bool, protocol: Protocol, now_ms: i64) {
        let mut marker = Marker { producer: self.coordinator.known(id).producer, commit };
        if protocol == Protocol::V2 {
            let next = self.successor(marker.producer);
            let transaction = self.coordinator.known(id);
            (transaction.producer, transaction.previous) = (next, Some(marker.producer));
            marker.producer = marker.producer.bumped();
        }
        match self.coordinator.marker_delay_ms {
            0 => self.write_markers(id, marker, now_ms),
            delay_ms => {
                let due_ms = now_ms.saturating_add(delay_ms.into());
                self.coordinator.set_state(id, State::Ending { marker, due_ms });
            }
        }
    }

    fn write_markers(&mut self, id: &str, marker: Marker, now_ms: i64) {
        let store = !self.options.discard_records;
        for participant in std::mem::take(&mut self.coordinator.known(id).participants) {
            match participant {
                Participant::Partition(topic, partition) => {
                    // The topic may have been deleted. Past the memory limit it still must end.
                    let log = self.log_mut(&topic, partition);
                    self.memory_used += log.map_or(0, |log| log.mark(marker, now_ms, store));
                }
                Participant::Group(group) => {
                    self.coordinator.groups.entry(group).and_modify(|group| group.mark(marker));
                }
            }
        }
        self.coordinator.set_state(id, State::Ended { commit: marker.commit });
    }

    /// Lets time pass: aborts the transactions that have timed out, and writes the markers that
    /// are due. Every request does this first.
    pub fn advance(&mut self, now_ms: i64) {
        self.now_ms = now_ms;
        while let Some((_, id)) = self.coordinator.deadlines.first().filter(|it| it.0 <= now_ms) {
            let id = id.clone();
            match self.coordinator.known(&id).state {
                State::Ending { marker, .. } => self.write_markers(&id, marker, now_ms),
                _ => self.fence(&id, now_ms),
            }
        }
    }

    /// When [`Self::advance`] next has something to do.
    pub fn next_deadline_ms(&self) -> Option<i64> {
        self.coordinator.deadlines.first().map(|&(at, _)| at)
    }

    fn protocol(&self) -> Protocol {
        if self.options.transaction_version >= 2 { Protocol::V2 } else { Protocol::V1 }
    }
}
