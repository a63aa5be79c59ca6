//! Spreads a broker's partitions over more connections, while one is not enough.
//!
//! A broker reads a connection's next request only when it has answered the one before, so one
//! connection keeps one of its threads busy. Few connections make for few and large requests,
//! though, so the others are used only while the buffer keeps filling up.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Sender;
use super::link::Peer;
use crate::accumulator::PartitionId;
use crate::config::Acks;

/// How long partitions stay spread after the buffer was last full.
const SPREAD_TIME: Duration = Duration::from_secs(10);

impl Sender {
    /// The buffer is full: opens further connections to the brokers that batches wait for.
    pub(super) fn spread(&mut self, now: Instant) {
        // Without answers, nothing tells when a partition can move and still keep its order.
        if self.settings().acks == Acks::None {
            return;
        }
        let busy = self.links.iter().filter_map(|(&peer, link)| match peer {
            Peer::Node(node, 0) if link.awaits_answer() => Some(node),
            _ => None,
        });
        for node in busy.collect::<Vec<_>>() {
            for connection in 1..self.settings().max_connections {
                self.usable_connection(Peer::Node(node, connection), now);
            }
        }
        if self.spread_until.replace(now + SPREAD_TIME).is_none() {
            self.deal_partitions();
        }
    }

    /// Needs no timer, since it matters only to the next request.
    pub(super) fn end_spread_if_due(&mut self, now: Instant) {
        if self.spread_until.take_if(|until| now >= *until).is_some() {
            self.deal_partitions();
        }
    }

    /// To be called when a connection has come up or gone.
    pub(super) fn on_link_changed(&mut self, peer: Peer) {
        if matches!(peer, Peer::Node(_, 1..)) && self.spread_until.is_some() {
            self.deal_partitions();
        }
    }

    /// Gives each broker's partitions to its connections in turn. Further ones count only while
    /// they are up, so that a broker which refuses them holds nothing back.
    ///
    /// A partition sends on its new connection once the old one has answered, as with a new leader.
    fn deal_partitions(&mut self) {
        let mut turns = BTreeMap::<i32, Vec<u32>>::new();
        for (&peer, link) in self.links.iter().filter(|_| self.spread_until.is_some()) {
            if let (Peer::Node(node, connection @ 1..), Some(_)) = (peer, link.session()) {
                turns.entry(node).or_insert_with(|| vec![0]).push(connection);
            }
        }
        for id in 0..self.partitions.len() {
            let partition = &mut self.partitions[id];
            partition.connection = 0;
            if let Some(turns) = partition.leader.and_then(|leader| turns.get_mut(&leader)) {
                partition.connection = turns[0];
                turns.rotate_left(1);
            }
            if partition.listed_on.is_some() {
                self.list(PartitionId(id));
            }
        }
    }
}
