//! What sending threads tell the sender: a few notices a batch, and none a record.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::Clock;
use super::batch::{BatchId, SealedBatch};
use super::command::{Command, TransactionId, transaction_has_ended};
use super::delivery::Completion;
use super::topic::PartitionId;
use crate::error::{Error, Result};
use crate::sync::{Mutex, Promise};

/// How many bytes of full batches a patient sender is woken for.
const WAKE_LEN: usize = 128 << 10;

#[derive(Debug)]
pub(crate) enum Notice {
    Opened { id: BatchId, partition: PartitionId, at: Instant, completion: Arc<Completion> },
    Filled { id: BatchId, partition: PartitionId, batch: SealedBatch },
    Flush(Arc<Promise<()>>),
    Close { timeout: Option<Duration> },
    Command(Command),
    Signal(Signal),
}

/// A notice that means no more when it is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// A send found the buffer full.
    Starved,
    /// A send needs a topic that nobody has asked for yet.
    TopicWanted,
    /// A send that cannot wait named a partition that its topic does not have.
    PartitionWanted,
    /// A send began to wait, and must be timed.
    Waiting,
}

#[derive(Debug, Default)]
pub(crate) struct Inbox(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    notices: VecDeque<Notice>,
    /// One bit for each signal that is among the notices.
    signals: u8,
    next_batch: BatchId,
    /// Why no more batches can be opened.
    closed: Option<Error>,
    /// The transaction that batches can be opened for, unless there is a reason against it.
    transaction: (TransactionId, Option<Error>),
    /// Set once the sender reads no more notices.
    abandoned: bool,
    /// Whether a notice cannot wait for the sender's next deadline.
    urgent: bool,
    waker: Option<Waker>,
    asleep_until: Option<Instant>,
    /// The bytes of full batches that may still come before the sender is woken for them.
    patience: usize,
}

impl State {
    fn check_admits(&self, transaction: TransactionId) -> Result<()> {
        match (&self.closed, &self.transaction) {
            (Some(reason), _) => Err(reason.clone()),
            (None, (open, _)) if *open != transaction => Err(transaction_has_ended()),
            (None, (_, reason)) => reason.clone().map_or(Ok(()), Err),
        }
    }
}

impl Inbox {
    /// Registers a batch. Numbering and timing it under one lock keeps the two orders the same.
    ///
    /// Call [`Self::wake`] afterwards, once the partition is unlocked.
    pub(super) fn open_batch(
        &self,
        partition: PartitionId,
        transaction: TransactionId,
        clock: &Clock,
        linger: Duration,
    ) -> Result<(BatchId, Arc<Completion>)> {
        let completion = Arc::<Completion>::default();
        let mut state = self.0.lock();
        state.check_admits(transaction)?;
        let (id, at) = (state.next_batch, clock());
        state.next_batch.0 += 1;
        state.urgent |=
            linger.is_zero() || state.asleep_until.is_none_or(|until| until > at + linger);
        state.notices.push_back(Notice::Opened {
            id,
            partition,
            at,
            completion: completion.clone(),
        });
        Ok((id, completion))
    }

    /// Adds a notice, unless the sender has ended. Call [`Self::wake`] afterwards.
    pub(super) fn post(&self, notice: Notice) -> Result<()> {
        let mut state = self.0.lock();
        if state.abandoned {
            return Err(state.closed.clone().unwrap_or_else(Error::closed));
        }
        let bit = if let Notice::Signal(signal) = notice { 1 << signal as u8 } else { 0 };
        state.patience = match &notice {
            Notice::Filled { batch, .. } => state.patience.saturating_sub(batch.extent.len),
            _ => 0,
        };
        if state.signals & bit == 0 {
            state.notices.push_back(notice);
        }
        state.signals |= bit;
        state.urgent |= state.patience == 0;
        Ok(())
    }

    pub(super) fn signal(&self, signal: Signal) {
        // If the sender has ended, so has every wait.
        let _ = self.post(Notice::Signal(signal));
        self.wake();
    }

    pub(super) fn wake(&self) {
        let mut state = self.0.lock();
        let waker = if state.urgent { state.waker.take() } else { None };
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    pub(super) fn close(&self, reason: &Error) {
        self.0.lock().closed.get_or_insert_with(|| reason.clone());
    }

    pub fn check_admits(&self, transaction: TransactionId) -> Result<()> {
        self.0.lock().check_admits(transaction)
    }

    pub fn admit(&self, transaction: TransactionId) {
        self.0.lock().transaction = (transaction, None);
    }

    /// No more batches are opened for `transaction`: because of `doom`, or because it is ending.
    pub fn stop_admitting(&self, transaction: TransactionId, doom: Option<&Error>) {
        if let (open, reason @ None) = &mut self.0.lock().transaction
            && *open == transaction
        {
            *reason = Some(doom.cloned().unwrap_or_else(transaction_has_ended));
        }
    }

    /// Moves the notices to the end of `into`.
    pub fn take(&self, into: &mut VecDeque<Notice>) {
        let mut state = self.0.lock();
        into.append(&mut state.notices);
        (state.signals, state.urgent, state.waker, state.asleep_until) = (0, false, None, None);
        state.patience = 0;
    }

    /// Refuses notices from now on. Those already posted can still be taken.
    pub fn abandon(&self) {
        self.0.lock().abandoned = true;
    }

    /// Ready when a notice cannot wait until the sender wakes at `deadline` anyway.
    ///
    /// A sender that `is_patient` lets a few small full batches wait too.
    pub fn poll_urgent(
        &self,
        cx: &mut Context<'_>,
        deadline: Option<Instant>,
        is_patient: bool,
    ) -> Poll<()> {
        let mut state = self.0.lock();
        if state.urgent {
            return Poll::Ready(());
        }
        if state.waker.is_none() && is_patient {
            state.patience = WAKE_LEN;
        }
        (state.waker, state.asleep_until) = (Some(cx.waker().clone()), deadline);
        Poll::Pending
    }
}
