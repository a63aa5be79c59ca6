//! Spreads a broker's partitions over more connections, while one is not enough.
//!
//! A broker reads a connection's next request only when it has answered the one before, so one
//! connection keeps one of its threads busy. Few connections make for few and large requests,
//! though, so the others are used only while the buffer keeps filling up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::Sender;
use super::link::Peer;
use crate::accumulator::PartitionId;
use crate::config::Acks;

/// How long partitions stay spread after the buffer was last full.
const SPREAD_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Spread {
    until: Option<Instant>,
    /// Whether connections or leaders may have changed since the partitions were dealt.
    pub is_stale: bool,
}

impl Sender {
    /// The buffer is full: opens further connections to the brokers that batches wait for.
    pub(super) fn start_spread(&mut self, now: Instant) {
        // Without answers, nothing tells when a partition can move and still keep its order.
        if self.settings().acks == Acks::None {
            return;
        }
        let busy = self.links.iter().filter_map(|(&peer, link)| match peer {
            Peer::Node(node, 0) if link.awaits_answer() && !link.was_throttled() => Some(node),
            _ => None,
        });
        for node in busy.collect::<Vec<_>>() {
            for connection in 1..self.settings().max_connections {
                self.usable_connection(Peer::Node(node, connection), now);
            }
        }
        self.spread.is_stale |= self.spread.until.replace(now + SPREAD_TIME).is_none();
    }

    /// Needs no timer, since it matters only to the next request.
    pub(super) fn update_spread(&mut self, now: Instant) {
        let Some(until) = self.spread.until else { return };
        self.spread.until = Some(until).filter(|_| now < until);
        if std::mem::take(&mut self.spread.is_stale) || now >= until {
            self.deal_partitions();
        }
    }

    /// Gives each broker's partitions to its connections in turn. Further ones count only while
    /// they are up, so that a broker which refuses them holds nothing back.
    ///
    /// A partition sends on its new connection once the old one has answered, as with a new leader.
    fn deal_partitions(&mut self) {
        let (mut turns, mut throttling) = (BTreeMap::<i32, Vec<u32>>::new(), BTreeSet::new());
        for (&peer, link) in self.links.iter().filter(|_| self.spread.until.is_some()) {
            let (Peer::Node(node, connection), Some(_)) = (peer, link.session()) else { continue };
            throttling.extend(link.was_throttled().then_some(node));
            turns
                .entry(node)
                .or_insert_with(|| vec![0])
                .extend((connection > 0).then_some(connection));
        }
        // A quota is for the client, and each connection would wait out its own pauses.
        turns.retain(|node, _| !throttling.contains(node));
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
