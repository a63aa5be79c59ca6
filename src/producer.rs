//! The handle that async code holds.

use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::accumulator::{
    Append, Command, Delivery, Manner, Obstacle, Receipt, RecordAccumulator, TransactionId,
};
use crate::config::{Config, Settings};
use crate::error::{Error, ErrorKind, Failures, Result};
use crate::metrics::{Metrics, Progress};
use crate::net::thread::SenderThread;
use crate::record::ProducerRecord;
use crate::serializer::Serializer;

/// How long dropping the last handle waits for buffered records.
const DROP_TIMEOUT: Duration = Duration::from_secs(5);

/// Sends records to a Kafka cluster. Clone it to share it; it works on any executor.
///
/// A send has two steps. First the record is *accepted*: copied into a batch, which fixes its
/// order. Then it gets its *outcome*, within `delivery.timeout.ms`. A send that returns an error
/// has accepted nothing.
///
/// |  | With a [`Delivery`] | Without |
/// |---|---|---|
/// | Waits for metadata and memory | [`send`](Self::send) | [`enqueue`](Self::enqueue) |
/// | Never waits | [`try_send`](Self::try_send) | [`try_enqueue`](Self::try_enqueue) |
///
/// Dropping the last handle sends what is buffered, blocks for up to 5 seconds, and says on
/// standard error if any record failed or remained. Prefer [`close`](Self::close), which returns
/// that as an error. A handle in a `static`, or alive at `process::exit`, is never dropped.
#[derive(Clone)]
pub struct Producer(Arc<Shared>);

struct Shared {
    accumulator: Arc<RecordAccumulator>,
    thread: SenderThread,
    /// Whether `close` has told the application how everything ended.
    is_reported: AtomicBool,
}

impl Producer {
    /// Starts a producer, and waits until a broker has answered.
    ///
    /// Fails as soon as every address in `bootstrap.servers` has refused, or has been silent for
    /// `socket.connection.setup.timeout.ms`.
    pub async fn connect(config: Config) -> Result<Self> {
        Self::new(config)?.started().await
    }

    pub(crate) async fn started(self) -> Result<Self> {
        self.0.thread.started.wait().await.clone()?;
        Ok(self)
    }

    /// Starts a producer without waiting. No broker need be up yet: it keeps trying.
    pub fn new(config: Config) -> Result<Self> {
        let settings = Settings::new(config)?;
        if settings.is_transactional() {
            return Err(Error::new(
                ErrorKind::Config,
                "transactional.id is set, so use a TransactionalProducer",
            ));
        }
        Self::start(settings)
    }

    pub(crate) fn start(settings: Settings) -> Result<Self> {
        let accumulator =
            RecordAccumulator::new(settings, Box::new(Instant::now), fastrand::Rng::new());
        let accumulator = Arc::new(accumulator);
        let thread = SenderThread::spawn(&accumulator)?;
        Ok(Self::from_parts(accumulator, thread))
    }

    pub(crate) fn from_parts(accumulator: Arc<RecordAccumulator>, thread: SenderThread) -> Self {
        Self(Arc::new(Shared { accumulator, thread, is_reported: AtomicBool::new(false) }))
    }

    /// Buffers a record, and returns the handle of its outcome.
    ///
    /// Waits, for up to `max.block.ms`, if the topic's metadata is missing or the buffer is full.
    /// Waiting sends go on in the order in which they were first polled. Dropping this future
    /// before it is ready sends nothing.
    #[inline]
    pub fn send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> impl Future<Output = Result<Delivery>> {
        self.append(record, TransactionId::NONE)
    }

    /// Like [`send`](Self::send), without a handle. [`flush`](Self::flush) reports any failure.
    #[inline]
    pub fn enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> impl Future<Output = Result<()>> {
        self.append(record, TransactionId::NONE)
    }

    /// Like [`send`](Self::send), but fails with [`ErrorKind::WouldBlock`] in place of waiting.
    ///
    /// That includes the first use of a topic, whose metadata is then fetched. Call
    /// [`partition_count`](Self::partition_count) beforehand to have it ready.
    #[inline]
    pub fn try_send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<Delivery> {
        self.append_now(&record, TransactionId::NONE, Manner::NeverWait)
    }

    /// Like [`try_send`](Self::try_send), without a handle.
    #[inline]
    pub fn try_enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<()> {
        self.append_now(&record, TransactionId::NONE, Manner::NeverWait)
    }

    #[inline(always)]
    #[expect(
        clippy::manual_async_fn,
        reason = "an async fn would keep the record twice in its future"
    )]
    pub(crate) fn append<R: Receipt, K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
        transaction: TransactionId,
    ) -> impl Future<Output = Result<R>> {
        // Otherwise a second call site puts it out of line, and a delivery is copied through memory.
        #[inline(always)]
        async move {
            let mut scratch = Default::default();
            // In a block and a box, so that the common path keeps all this out of the future.
            let waiting = {
                let mut append =
                    match Append::new(&record, &mut scratch, transaction, Manner::Await) {
                        Ok(append) => append,
                        Err(error) => return Err(self.refuse(transaction, error)),
                    };
                match self.0.accumulator.try_append(&mut append) {
                    Ok(receipt) => return Ok(receipt),
                    Err(obstacle) => Box::pin(self.overcome(obstacle, append, transaction)),
                }
            };
            waiting.await
        }
    }

    #[inline]
    pub(crate) fn append_now<R: Receipt, K: Serializer, V: Serializer>(
        &self,
        record: &ProducerRecord<'_, K, V>,
        transaction: TransactionId,
        manner: Manner,
    ) -> Result<R> {
        let mut scratch = Default::default();
        let mut append = Append::new(record, &mut scratch, transaction, manner)
            .map_err(|error| self.refuse(transaction, error))?;
        self.0.accumulator.try_append(&mut append).or_else(|obstacle| match manner {
            Manner::NeverWait => Err(self.0.accumulator.give_up(&append, obstacle)),
            _ => pollster::block_on(self.overcome(obstacle, append, transaction)),
        })
    }

    async fn overcome<R: Receipt>(
        &self,
        obstacle: Obstacle,
        mut append: Append<'_>,
        transaction: TransactionId,
    ) -> Result<R> {
        let result = match self.check_may_wait() {
            Ok(()) => self.0.accumulator.wait_and_append(&mut append, obstacle).await,
            Err(_) => Err(self.0.accumulator.give_up(&append, obstacle)),
        };
        result.map_err(|error| self.refuse(transaction, error))
    }

    /// A transaction must not commit without a record that it was meant to have.
    #[cold]
    pub(crate) fn refuse(&self, transaction: TransactionId, error: Error) -> Error {
        if transaction != TransactionId::NONE {
            // If the sender has ended, nothing commits.
            let _ =
                self.0.accumulator.command(Command::Fail { id: transaction, cause: error.clone() });
        }
        error
    }

    pub(crate) fn accumulator(&self) -> &RecordAccumulator {
        &self.0.accumulator
    }

    /// The number of partitions of a topic. Waits for its metadata, as a send would.
    pub async fn partition_count(&self, topic: &str) -> Result<i32> {
        self.check_may_wait()?;
        let count = self.0.accumulator.partition_count(topic).await?;
        Ok(count as i32)
    }

    /// Sends what is buffered at once, and waits until every record accepted so far has its outcome.
    ///
    /// Then fails with [`ErrorKind::RecordsFailed`] if any record of this producer has ever failed,
    /// whoever sent it, until [`clear_failures`](Self::clear_failures) is called.
    pub async fn flush(&self) -> Result<()> {
        self.check_may_wait()?;
        self.0.accumulator.flush().await
    }

    /// Refuses further sends, through every clone; flushes; and ends the producer's threads.
    ///
    /// Fails as [`flush`](Self::flush) does. Once polled, closing goes on even if this is dropped.
    pub async fn close(&self) -> Result<()> {
        self.close_within(None).await
    }

    /// Like [`close`](Self::close), but records that remain after `timeout` fail, and are counted
    /// in the error: as unknown if they were in flight, and as not written otherwise.
    pub async fn close_timeout(&self, timeout: Duration) -> Result<()> {
        self.close_within(Some(timeout)).await
    }

    async fn close_within(&self, timeout: Option<Duration>) -> Result<()> {
        self.check_may_wait()?;
        self.0.accumulator.close(timeout);
        self.0.thread.ended.wait().await;
        self.0.is_reported.store(true, Ordering::Relaxed);
        self.0.accumulator.tally.check()
    }

    /// Returns the failures so far and forgets them, so that `flush` can succeed again.
    pub fn clear_failures(&self) -> Option<Failures> {
        self.0.accumulator.tally.clear_failures()
    }

    /// What has become of the records so far.
    pub fn progress(&self) -> Progress {
        self.0.accumulator.progress()
    }

    /// A snapshot of the producer's counters. Keeping them costs nothing for each record.
    pub fn metrics(&self) -> Metrics {
        self.0.accumulator.metrics()
    }

    pub(crate) fn check_may_wait(&self) -> Result<()> {
        if self.0.thread.is_current() {
            return Err(Error::waiting_in_callback());
        }
        Ok(())
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.progress()).finish()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.accumulator.close(Some(DROP_TIMEOUT));
        if !self.thread.is_current() {
            self.thread.join();
        }
        if let Err(error) = self.accumulator.tally.check()
            && !*self.is_reported.get_mut()
        {
            // Not through `tracing`: a program that never calls `close` may have no subscriber.
            let _ = writeln!(std::io::stderr(), "franker: the producer was dropped, and {error}");
        }
    }
}
