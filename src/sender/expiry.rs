//! The ends that come without an answer: the delivery deadline, a close that runs out of time, and
//! a fatal error. Each names the last real cause.

use std::time::{Duration, Instant};

use super::Sender;
use super::link::Peer;
use crate::accumulator::PartitionId;
use crate::error::{Error, ErrorKind};

impl Sender {
    pub(super) fn expire_batches(&mut self, now: Instant) {
        while let Some((origin, id, deadline)) = self.ledger.oldest()
            && deadline <= now
        {
            if self.partitions[id.0].is_open(origin) {
                self.seal_open(id);
            }
            if self.partitions[id.0].batches.is_empty() {
                // A sending thread has just sealed it, and the notice comes next.
                return;
            }
            let limit = self.settings().delivery_timeout.as_millis();
            let what = format!("not acknowledged within delivery.timeout.ms={limit}");
            let cause = self.hold_up(id, now).context(what).with_kind(ErrorKind::DeliveryTimeout);
            let partition = &mut self.partitions[id.0];
            let batch = partition.remove(0);
            partition.stop_overlapping();
            self.ledger.fail(partition, batch, cause);
            self.advance(id);
        }
    }

    /// Why a partition's batches are not getting through.
    fn hold_up(&self, id: PartitionId, now: Instant) -> Error {
        let slow = |cause| Error::new(ErrorKind::DeliveryTimeout, cause);
        self.trouble(id, now).unwrap_or_else(|| match self.partitions[id.0].in_flight {
            0 => slow("records are sent faster than the cluster takes them"),
            _ => slow("the broker has not answered yet"),
        })
    }

    fn trouble(&self, id: PartitionId, now: Instant) -> Option<Error> {
        let partition = &self.partitions[id.0];
        let leader = partition.peer();
        let of_link = |peer| self.links.get(&peer)?.trouble.clone();
        let throttled = || {
            let broker = self.throttled_by(leader?, now)?;
            Some(Error::new(
                ErrorKind::Broker,
                format_args!("a quota has {broker} throttle this client"),
            ))
        };
        (leader.and_then(of_link))
            .or_else(|| self.control.producer_id_trouble.clone())
            .or_else(|| self.coordination.trouble.clone().filter(|_| !partition.is_registered))
            .or_else(throttled)
            .or_else(|| partition.trouble.clone())
            .or_else(|| of_link(Peer::Control))
    }

    /// Why waiting sends get no memory or no metadata.
    pub(super) fn trouble_of_waits(&self, for_memory: bool, now: Instant) -> Option<Error> {
        match self.ledger.oldest().filter(|_| for_memory) {
            Some((_, id, _)) => self.trouble(id, now),
            None => self.links.get(&Peer::Control)?.trouble.clone(),
        }
    }

    /// Whether closing has nothing more to wait for, or no more time.
    pub(super) fn is_closed(&mut self, now: Instant) -> bool {
        if self.is_closing && self.ledger.oldest().is_none() {
            // Only the end of a transaction is left, which has no deadline of its own.
            let wait =
                if self.transaction.is_some() { self.settings().max_block } else { Duration::ZERO };
            self.close_at = self.close_at.into_iter().chain([now + wait]).min();
        }
        self.close_at.is_some_and(|at| now >= at)
    }

    pub(super) fn end_for_close(&mut self, now: Instant) {
        self.fail_all(now, |sender, id| {
            sender
                .hold_up(id, now)
                .context("the time for closing ran out")
                .with_kind(ErrorKind::Closed)
        });
        self.finish(&Error::closed());
    }

    /// Ends the sender: every pending record fails with `cause`, and so does every later send.
    pub fn abort(&mut self, cause: Error, now: Instant) {
        let cause = cause.context("the producer has stopped").fatal();
        tracing::error!("{cause}");
        self.accumulator.refuse_sends(&cause);
        self.fail_all(now, |_, _| cause.clone());
        self.finish(&cause);
    }

    /// Sends must be refused by now, so that no batch is opened meanwhile.
    fn fail_all(&mut self, now: Instant, cause: impl Fn(&Self, PartitionId) -> Error) {
        let ids = (0..self.partitions.len()).map(PartitionId);
        self.read_notices(now);
        ids.clone().for_each(|id| self.seal_open(id));
        // A batch that a sending thread sealed first is among these last notices.
        self.accumulator.inbox.abandon();
        self.read_notices(now);
        for id in ids {
            while !self.partitions[id.0].batches.is_empty() {
                let cause = cause(self, id);
                let partition = &mut self.partitions[id.0];
                let batch = partition.remove(0);
                self.ledger.fail(partition, batch, cause);
            }
        }
    }

    fn finish(&mut self, cause: &Error) {
        self.ledger.write_off(cause);
        self.abandon_transaction(cause);
        self.started.keep(Err(cause.clone()));
        self.actions.clear();
        self.is_done = true;
    }
}
