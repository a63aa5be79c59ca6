use std::ops::Deref;
use std::time::Duration;

use pollster::block_on;

use crate::{
    Config, Delivery, GroupOffsets, Metrics, ProducerRecord, Progress, Result, Serializer,
};

/// [`crate::TransactionalProducer`], with methods that block the calling thread.
#[derive(Debug)]
pub struct TransactionalProducer(crate::TransactionalProducer);

impl TransactionalProducer {
    /// See [`crate::TransactionalProducer::connect`].
    pub fn connect(config: Config) -> Result<Self> {
        block_on(crate::TransactionalProducer::connect(config)).map(Self)
    }

    /// See [`crate::TransactionalProducer::begin`].
    pub fn begin(&mut self) -> Result<Transaction<'_>> {
        let inner = block_on(self.0.begin())?;
        Ok(Transaction { handle: inner.handle().into(), inner })
    }

    /// See [`crate::TransactionalProducer::retry_commit`].
    pub fn retry_commit(&mut self) -> Result<()> {
        block_on(self.0.retry_commit())
    }

    /// See [`crate::TransactionalProducer::partition_count`].
    pub fn partition_count(&self, topic: &str) -> Result<i32> {
        block_on(self.0.partition_count(topic))
    }

    /// See [`crate::TransactionalProducer::close`].
    pub fn close(&self) -> Result<()> {
        block_on(self.0.close())
    }

    /// See [`crate::TransactionalProducer::close_timeout`].
    pub fn close_timeout(&self, timeout: Duration) -> Result<()> {
        block_on(self.0.close_timeout(timeout))
    }

    /// See [`crate::TransactionalProducer::metrics`].
    pub fn metrics(&self) -> Metrics {
        self.0.metrics()
    }

    /// See [`crate::TransactionalProducer::progress`].
    pub fn progress(&self) -> Progress {
        self.0.progress()
    }
}

/// [`crate::Transaction`], blocking. Dropping it aborts it.
#[derive(Debug)]
#[must_use = "dropping a transaction aborts it"]
pub struct Transaction<'p> {
    inner: crate::Transaction<'p>,
    handle: TransactionHandle,
}

impl Transaction<'_> {
    /// A handle for other threads to send with. Join them before you commit.
    pub fn handle(&self) -> TransactionHandle {
        self.handle.clone()
    }

    /// See [`crate::Transaction::commit`].
    pub fn commit(self) -> Result<()> {
        block_on(self.inner.commit())
    }

    /// See [`crate::Transaction::abort`].
    pub fn abort(self) -> Result<()> {
        block_on(self.inner.abort())
    }
}

impl Deref for Transaction<'_> {
    type Target = TransactionHandle;

    fn deref(&self) -> &TransactionHandle {
        &self.handle
    }
}

/// [`crate::TransactionHandle`], blocking.
#[derive(Clone, Debug)]
pub struct TransactionHandle(crate::TransactionHandle);

impl TransactionHandle {
    /// See [`crate::TransactionHandle::send`].
    #[inline]
    pub fn send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<Delivery> {
        self.0.append_blocking(&record)
    }

    /// See [`crate::TransactionHandle::enqueue`].
    #[inline]
    pub fn enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<()> {
        self.0.append_blocking(&record)
    }

    /// See [`crate::TransactionHandle::flush`].
    pub fn flush(&self) -> Result<()> {
        block_on(self.0.flush())
    }

    /// See [`crate::TransactionHandle::send_offsets`].
    pub fn send_offsets(&self, offsets: GroupOffsets) -> Result<()> {
        block_on(self.0.send_offsets(offsets))
    }

    /// See [`crate::TransactionHandle::progress`].
    pub fn progress(&self) -> Progress {
        self.0.progress()
    }
}

impl From<crate::TransactionHandle> for TransactionHandle {
    fn from(handle: crate::TransactionHandle) -> Self {
        Self(handle)
    }
}
