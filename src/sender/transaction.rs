//! A transaction's life: what the application asks for, what dooms it, and how it ends.

use std::collections::VecDeque;
use std::time::Instant;

use super::Sender;
use super::link::Peer;
use crate::accumulator::{
    Command, Milestone, PartitionId, Reply, TransactionId, transaction_has_ended,
};
use crate::error::{Error, ErrorKind, Outcome};
use crate::offsets::GroupOffsets;
use crate::wire::ErrorCode;

#[derive(Debug)]
pub(super) struct Transaction {
    pub id: TransactionId,
    outcome: Reply,
    /// When its first request left, which is no later than the broker's clock for it starts.
    pub started_at: Option<Instant>,
    /// Whether the coordinator may have it open, so that it must be ended there.
    pub is_started: bool,
    /// Whether a registration that has not succeeded yet may have opened it all the same.
    pub may_be_started: bool,
    /// Every partition that it has a batch for.
    partitions: Vec<PartitionId>,
    /// Those that the coordinator has yet to hear of, which V1 demands before their first batch.
    pub unregistered: Vec<PartitionId>,
    /// Each with whether its group is registered.
    pub offsets: VecDeque<(GroupOffsets, bool)>,
    /// Why it cannot commit.
    pub doom: Option<Error>,
    /// `Some(true)` once the application has asked for a commit.
    ending: Option<bool>,
    /// Whether a request to commit may have taken effect.
    pub commit_in_doubt: bool,
    /// Whether a request went unanswered, so that a copy of it may still arrive.
    pub has_stray_request: bool,
}

/// A handle that waits for a milestone.
#[derive(Debug)]
pub(super) struct Waiter {
    milestone: Milestone,
    reply: Reply,
    /// Unset while records are outstanding, which have deadlines of their own.
    pub deadline: Option<Instant>,
}

impl Transaction {
    pub fn commits(&self) -> bool {
        self.ending == Some(true) && self.doom.is_none()
    }
}

impl Sender {
    fn open_transaction(&mut self, id: TransactionId) -> Option<&mut Transaction> {
        self.transaction.as_mut().filter(|it| it.id == id && it.ending.is_none())
    }

    pub(super) fn on_command(&mut self, command: Command) {
        match command {
            Command::Begin { id, outcome } => {
                debug_assert!(self.transaction.is_none());
                self.accumulator.tally.clear_failures();
                self.transaction = Some(Transaction {
                    id,
                    outcome,
                    started_at: None,
                    is_started: false,
                    may_be_started: false,
                    partitions: Vec::new(),
                    unregistered: Vec::new(),
                    offsets: VecDeque::new(),
                    doom: None,
                    ending: None,
                    commit_in_doubt: false,
                    has_stray_request: false,
                });
            }
            Command::Fail { id, cause } if self.open_transaction(id).is_some() => self.doom(cause),
            Command::AddOffsets { id, offsets, reply } => {
                let is_registered = self.coordination.is_v2;
                let Some(transaction) = self.open_transaction(id) else {
                    return reply.keep(Err(transaction_has_ended()));
                };
                transaction
                    .offsets
                    .extend((!offsets.offsets.is_empty()).then_some((offsets, is_registered)));
                self.waiters.push(Waiter {
                    milestone: Milestone::OffsetsSent,
                    reply,
                    deadline: None,
                });
            }
            Command::End { id, commit } if self.open_transaction(id).is_some() => {
                self.end_transaction(commit)
            }
            Command::Await { milestone, reply } => {
                self.waiters.push(Waiter { milestone, reply, deadline: None })
            }
            Command::Fail { .. } | Command::End { .. } => {}
        }
    }

    /// Does nothing to a transaction that is ending already: a commit never turns into an abort.
    pub(super) fn end_transaction(&mut self, commit: bool) {
        let Some(transaction) = self.transaction.as_mut().filter(|it| it.ending.is_none()) else {
            return;
        };
        transaction.ending = Some(commit);
        if !commit {
            self.doom(Error::new(ErrorKind::Closed, "the application did not commit it"));
        }
        self.end_lingering();
    }

    /// A batch was opened for a partition.
    pub(super) fn join_transaction(&mut self, id: PartitionId) {
        let partition = &mut self.partitions[id.0];
        if let Some(transaction) = &mut self.transaction
            && partition.transaction != transaction.id
        {
            partition.transaction = transaction.id;
            partition.is_registered = self.coordination.is_v2;
            transaction.partitions.push(id);
            transaction.unregistered.extend((!partition.is_registered).then_some(id));
        }
    }

    pub(super) fn is_in_transaction(&self, id: PartitionId) -> bool {
        self.transaction.as_ref().is_some_and(|it| it.id == self.partitions[id.0].transaction)
    }

    /// Makes sure that the transaction never commits. Only the first cause is kept.
    ///
    /// Too late once the commit has been sent: only its answer can say what happened.
    pub(super) fn doom(&mut self, cause: Error) {
        if self.coordination.is_ending_in_flight()
            || self.transaction.as_ref().is_some_and(|it| it.commit_in_doubt)
        {
            return;
        }
        let cause = cause.context("the transaction is aborted");
        let cause =
            cause.with_kind(ErrorKind::TransactionAborted).with_outcome(Outcome::NotWritten);
        if let Some(transaction) = self.transaction.as_mut().filter(|it| it.doom.is_none()) {
            self.accumulator.inbox.stop_admitting(transaction.id, Some(&cause));
            self.accumulator.waits.fail_all(&cause);
            transaction.doom = Some(cause);
        }
    }

    /// Brokers use the same codes for a producer that was replaced and one that was too slow.
    pub(super) fn explain_fencing(&self, cause: Error, now: Instant) -> Error {
        use ErrorCode as E;
        let timeout = self.settings().transaction_timeout;
        let started_at = self.transaction.as_ref().and_then(|it| it.started_at);
        match cause.code().filter(|_| self.settings().is_transactional()) {
            Some(E::PRODUCER_FENCED | E::INVALID_PRODUCER_EPOCH | E::INVALID_TXN_STATE)
                if started_at.is_some_and(|at| now >= at + timeout) =>
            {
                let what = format!(
                    "it ran past transaction.timeout.ms={}, so the broker ended it",
                    timeout.as_millis()
                );
                cause.context(what).with_kind(ErrorKind::Fenced)
            }
            Some(E::PRODUCER_FENCED | E::INVALID_PRODUCER_EPOCH) => {
                let what = format!(
                    "another producer has taken over transactional.id={}",
                    self.settings().transactional_id
                );
                cause.context(what).with_kind(ErrorKind::Fenced)
            }
            _ => cause,
        }
    }

    /// Runs before any batch is sent, so that none of a doomed transaction is.
    pub(super) fn discard_if_doomed(&mut self) {
        if self.transaction.as_ref().is_some_and(|it| it.doom.is_none())
            && let Some(failures) = self.accumulator.tally.failures()
        {
            self.doom(failures.first_cause);
        }
        let Some(Transaction { doom: Some(doom), partitions, .. }) = &self.transaction else {
            return;
        };
        let doom = doom.clone();
        for id in partitions.clone() {
            self.seal_open(id);
            let partition = &mut self.partitions[id.0];
            // Those in flight are waited for: they must not arrive after the abort.
            while let Some(position) = partition.batches.iter().position(|batch| !batch.in_flight) {
                let batch = partition.remove(position);
                self.ledger.fail(partition, batch, doom.clone());
            }
        }
    }

    /// Whether the application has asked for the end, and nothing is outstanding any more.
    pub(super) fn is_ready_to_end(&self) -> bool {
        self.transaction.as_ref().is_some_and(|it| {
            it.ending.is_some()
                && self.ledger.oldest().is_none()
                && it.partitions.iter().all(|id| self.partitions[id.0].in_flight == 0)
        })
    }

    /// The transaction has ended. `has_new_epoch` says whether that fenced all its requests.
    pub(super) fn conclude_transaction(&mut self, has_new_epoch: bool) {
        let Some(transaction) = self.transaction.take() else { return };
        let has_gap = |id: &PartitionId| self.partitions[id.0].sequence.has_gap_in(self.producer);
        // In the same epoch, a late copy of a request would count for the next transaction.
        self.coordination.needs_renewal = (transaction.has_stray_request && !has_new_epoch)
            || transaction.partitions.iter().any(has_gap)
            || self.coordination.is_v2 != self.coordination.offers_v2;
        self.report(transaction, None);
    }

    /// Gives the outcome. A commit that failed stays in the tally until its caller has seen it.
    fn report(&mut self, transaction: Transaction, stopped_by: Option<&Error>) {
        let failure = match stopped_by {
            Some(cause) if transaction.commits() && transaction.commit_in_doubt => Some(
                cause
                    .clone()
                    .context("the commit may or may not have happened")
                    .with_outcome(Outcome::Unknown),
            ),
            Some(cause) => Some(cause.clone()),
            None => transaction.doom,
        };
        for waiter in self.waiters.iter().filter(|it| it.milestone == Milestone::OffsetsSent) {
            waiter.reply.keep(failure.clone().map_or(Ok(()), Err));
        }
        let tally = &self.accumulator.tally;
        match &failure {
            _ if transaction.ending == Some(false) => drop(tally.clear_failures()),
            Some(cause) => tally.add_cause(cause),
            None => {}
        }
        transaction.outcome.keep(failure.map_or(Ok(()), Err));
    }

    /// The sender is ending.
    pub(super) fn abandon_transaction(&mut self, cause: &Error) {
        let is_end_in_flight = self.coordination.is_ending_in_flight();
        if let Some(mut transaction) = self.transaction.take() {
            transaction.commit_in_doubt |= is_end_in_flight;
            self.report(transaction, Some(cause));
        }
        self.waiters.drain(..).for_each(|waiter| waiter.reply.keep(Err(cause.clone())));
    }

    pub(super) fn answer_waiters(&mut self, now: Instant) {
        for mut waiter in std::mem::take(&mut self.waiters) {
            let transaction = self.transaction.as_ref();
            let doom = transaction.and_then(|it| it.doom.clone());
            let is_reached = match waiter.milestone {
                Milestone::Ready => transaction.is_none() && !self.coordination.needs_renewal,
                Milestone::OffsetsSent => {
                    transaction.is_none_or(|it| it.offsets.is_empty() || doom.is_some())
                }
                Milestone::Ended => transaction.is_none(),
            };
            if waiter.milestone == Milestone::OffsetsSent || self.ledger.oldest().is_none() {
                waiter.deadline.get_or_insert(now + self.settings().max_block);
            }
            if is_reached {
                waiter.reply.keep(doom.map_or(Ok(()), Err));
            } else if waiter.deadline.is_some_and(|deadline| now >= deadline) {
                waiter.reply.keep(Err(self.waited_too_long(waiter.milestone)));
            } else {
                self.waiters.push(waiter);
            }
        }
    }

    fn waited_too_long(&mut self, milestone: Milestone) -> Error {
        let cause =
            self.coordination.trouble.clone().or_else(|| self.link(Peer::Control).trouble.clone());
        let cause = cause.unwrap_or_else(|| Error::connection("no answer has come"));
        let limit = self.settings().max_block.as_millis();
        let cause = cause
            .context(format_args!("the coordinator did not finish within max.block.ms={limit}"));
        if milestone == Milestone::OffsetsSent {
            self.doom(cause.clone());
        }
        match &self.transaction {
            _ if milestone == Milestone::Ready => cause,
            Some(transaction) if transaction.commits() => cause
                .context("the commit may or may not happen")
                .with_kind(ErrorKind::CommitUnknown)
                .with_outcome(Outcome::Unknown),
            Some(Transaction { doom: Some(doom), ending, .. }) if *ending != Some(false) => {
                doom.clone()
            }
            _ => cause,
        }
    }
}
