//! Transactions: records and consumer offsets that become visible together or not at all.

use std::ops::Deref;
use std::time::Duration;

use crate::accumulator::{
    Command, Delivery, Manner, Milestone, Receipt, RecordAccumulator, Reply, Ticket, TransactionId,
    transaction_has_ended,
};
use crate::config::{Config, Settings};
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::metrics::{Metrics, Progress};
use crate::offsets::GroupOffsets;
use crate::producer::Producer;
use crate::record::ProducerRecord;
use crate::serializer::Serializer;

/// A producer that can send only inside a [`Transaction`], one at a time.
///
/// ```
/// use franker::{ProducerRecord, TransactionalProducer};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), franker::Error> {
/// # let broker = franker::broker::Broker::start()?;
/// # let config = broker.config();
/// let mut producer = TransactionalProducer::connect(config.transactional_id("ledger-1")).await?;
///
/// let transaction = producer.begin().await?;
/// transaction.enqueue(ProducerRecord::new("debits").value("-5")).await?;
/// transaction.enqueue(ProducerRecord::new("credits").value("+5")).await?;
/// transaction.commit().await?;
/// # Ok(())
/// # }
/// ```
///
/// An error tells what to do next:
///
/// | The error | The transaction | Next |
/// |---|---|---|
/// | [`is_fatal`](Error::is_fatal) | See [`Error::outcome`] | Only a new producer can go on |
/// | [`ErrorKind::CommitUnknown`] | May be committed | [`retry_commit`](Self::retry_commit), or close |
/// | Any other | Is not committed, and never will be | Begin another |
#[derive(Debug)]
pub struct TransactionalProducer {
    producer: Producer,
    last_id: TransactionId,
    /// The outcome of a commit that the application has not been told.
    commit_in_doubt: Option<Reply>,
}

impl TransactionalProducer {
    /// Starts a producer and takes over its `transactional.id`, which must be set.
    ///
    /// That fences any earlier producer of that id, and aborts what it left open.
    pub async fn connect(config: Config) -> Result<Self> {
        let settings = Settings::new(config)?;
        if !settings.is_transactional() {
            return Err(Error::new(
                ErrorKind::Config,
                "a TransactionalProducer needs a transactional.id",
            ));
        }
        let this = Self::new(Producer::start(settings)?.started().await?);
        this.reach(Milestone::Ready).await?;
        Ok(this)
    }

    pub(crate) fn new(producer: Producer) -> Self {
        Self { producer, last_id: TransactionId::default(), commit_in_doubt: None }
    }

    fn accumulator(&self) -> &RecordAccumulator {
        self.producer.accumulator()
    }

    async fn reach(&self, milestone: Milestone) -> Result<()> {
        self.producer.check_may_wait()?;
        self.accumulator().ask(|reply| Command::Await { milestone, reply }).await
    }

    /// Begins a transaction, once the one before has ended. It waits for that one's batches in
    /// flight, and then for up to `max.block.ms`.
    pub async fn begin(&mut self) -> Result<Transaction<'_>> {
        if self.commit_in_doubt.is_some() {
            let error = Error::new(
                ErrorKind::CommitUnknown,
                "the last commit has no outcome yet: call retry_commit",
            );
            return Err(error.with_outcome(Outcome::Unknown));
        }
        self.reach(Milestone::Ready).await?;
        self.last_id.0 += 1;
        let (id, outcome) = (self.last_id, Reply::default());
        self.accumulator().inbox.admit(id);
        self.accumulator().command(Command::Begin { id, outcome: outcome.clone() })?;
        let handle = TransactionHandle { producer: self.producer.clone(), id };
        Ok(Transaction {
            first_ticket: self.accumulator().waits.next_ticket(),
            owner: self,
            handle,
            outcome,
        })
    }

    /// Waits again for a commit that ended in [`ErrorKind::CommitUnknown`], or whose future was
    /// dropped, and answers as [`Transaction::commit`] does.
    ///
    /// The producer keeps trying to commit meanwhile. It never aborts a commit that is in doubt.
    pub async fn retry_commit(&mut self) -> Result<()> {
        let nothing = || Error::new(ErrorKind::Closed, "no commit is in doubt");
        let outcome = self.commit_in_doubt.clone().ok_or_else(nothing)?;
        self.producer.check_may_wait().map_err(|error| error.with_outcome(Outcome::Unknown))?;
        let result = match self.reach(Milestone::Ended).await {
            Err(timeout) if !timeout.is_fatal() => Err(timeout),
            _ => outcome.wait().await.clone(),
        };
        if result.as_ref().err().is_none_or(|error| error.outcome() == Outcome::NotWritten) {
            self.commit_in_doubt = None;
            self.producer.clear_failures();
        }
        result
    }

    /// See [`Producer::partition_count`].
    pub async fn partition_count(&self, topic: &str) -> Result<i32> {
        self.producer.partition_count(topic).await
    }

    /// Waits until the last transaction has ended, for up to `max.block.ms`, and ends the
    /// producer's threads. Fails if a commit was in doubt and did not succeed.
    pub async fn close(&self) -> Result<()> {
        self.producer.close().await
    }

    /// Like [`close`](Self::close), but waits no longer than `timeout`.
    pub async fn close_timeout(&self, timeout: Duration) -> Result<()> {
        self.producer.close_timeout(timeout).await
    }

    /// See [`Producer::metrics`].
    pub fn metrics(&self) -> Metrics {
        self.producer.metrics()
    }

    /// See [`Producer::progress`]. Records count as written even if their transaction aborts.
    pub fn progress(&self) -> Progress {
        self.producer.progress()
    }
}

/// An open transaction. It sends as its [`TransactionHandle`] does. Dropping it aborts it.
#[derive(Debug)]
#[must_use = "dropping a transaction aborts it"]
pub struct Transaction<'p> {
    owner: &'p mut TransactionalProducer,
    handle: TransactionHandle,
    outcome: Reply,
    /// Waits from before it are those of earlier transactions.
    first_ticket: Ticket,
}

impl Transaction<'_> {
    /// A handle for other tasks to send with. Join them before you commit.
    pub fn handle(&self) -> TransactionHandle {
        self.handle.clone()
    }

    /// Waits for every record, then makes them all visible to `read_committed` consumers.
    ///
    /// If any record has failed, even one that `send` refused, or a send is still waiting, it
    /// aborts instead and fails with [`ErrorKind::TransactionAborted`]. If the coordinator gives no
    /// answer within `max.block.ms` it fails with [`ErrorKind::CommitUnknown`]. Once polled, the
    /// commit goes on even if this future is dropped.
    pub async fn commit(self) -> Result<()> {
        // If the sender has ended, it has given the outcome.
        let _ = self.end(true);
        self.owner.commit_in_doubt = Some(self.outcome.clone());
        self.owner.retry_commit().await
    }

    /// Discards the transaction, waits for its batches in flight, and then for the coordinator
    /// for up to `max.block.ms`.
    ///
    /// Even if this fails, the transaction is never committed.
    pub async fn abort(self) -> Result<()> {
        self.end(false)?;
        self.owner.reach(Milestone::Ended).await
    }

    fn end(&self, commit: bool) -> Result<()> {
        let accumulator = self.owner.accumulator();
        if accumulator.waits.fail_all(&transaction_has_ended()) >= Some(self.first_ticket) && commit
        {
            let cause =
                Error::new(ErrorKind::Closed, "a send was still waiting when the commit came");
            accumulator.command(Command::Fail { id: self.handle.id, cause })?;
        }
        accumulator.inbox.stop_admitting(self.handle.id, None);
        accumulator.command(Command::End { id: self.handle.id, commit })
    }
}

impl Deref for Transaction<'_> {
    type Target = TransactionHandle;

    fn deref(&self) -> &TransactionHandle {
        &self.handle
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let _ = self.end(false);
    }
}

/// Sends within one transaction, from any task. Once that has ended, its sends fail.
///
/// A send that fails for any reason dooms the transaction. That is why there is no `try_send`.
#[derive(Clone, Debug)]
pub struct TransactionHandle {
    producer: Producer,
    id: TransactionId,
}

impl TransactionHandle {
    /// See [`Producer::send`]. An acknowledged record is visible only after the commit.
    #[inline]
    pub fn send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> impl Future<Output = Result<Delivery>> {
        self.producer.append(record, self.id)
    }

    /// See [`Producer::enqueue`]. The commit reports any failure.
    #[inline]
    pub fn enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> impl Future<Output = Result<()>> {
        self.producer.append(record, self.id)
    }

    #[inline]
    pub(crate) fn append_blocking<R: Receipt, K: Serializer, V: Serializer>(
        &self,
        record: &ProducerRecord<'_, K, V>,
    ) -> Result<R> {
        self.producer.append_now(record, self.id, Manner::Block)
    }

    /// Waits until every record so far has its outcome, and fails if the transaction is doomed.
    ///
    /// The commit does this too. Flushing first keeps the choice to abort open meanwhile.
    pub async fn flush(&self) -> Result<()> {
        self.producer.flush().await?;
        self.producer.accumulator().inbox.check_admits(self.id)
    }

    /// Makes a consumer group's offsets part of the transaction: they are committed if and only
    /// if its records are. Waits until the group's coordinator has them, for up to `max.block.ms`.
    pub async fn send_offsets(&self, offsets: GroupOffsets) -> Result<()> {
        let checked = self.producer.check_may_wait().and_then(|()| offsets.check());
        checked.map_err(|error| self.producer.refuse(self.id, error))?;
        self.producer
            .accumulator()
            .ask(|reply| Command::AddOffsets { id: self.id, offsets, reply })
            .await
    }

    /// See [`TransactionalProducer::progress`].
    pub fn progress(&self) -> Progress {
        self.producer.progress()
    }
}
