//! The producer for code that does not await.
//!
//! ```
//! use franker::{ProducerRecord, blocking::Producer};
//! # let broker = franker::broker::Broker::start()?;
//! # let config = broker.config();
//!
//! let producer = Producer::connect(config)?;
//! let ack = producer.send(ProducerRecord::new("orders").value("paid"))?.wait()?;
//! assert_eq!(ack.offset, Some(0));
//! producer.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod transaction;

use std::time::Duration;

use pollster::block_on;

pub use self::transaction::{Transaction, TransactionHandle, TransactionalProducer};
use crate::accumulator::{Manner, TransactionId};
use crate::{Config, Delivery, Failures, Metrics, ProducerRecord, Progress, Result, Serializer};

/// [`crate::Producer`], with methods that block the calling thread. It needs no runtime.
///
/// The two convert into each other with `From`, and then share one buffer and one sender.
#[derive(Clone, Debug)]
pub struct Producer(crate::Producer);

impl Producer {
    /// See [`crate::Producer::connect`].
    pub fn connect(config: Config) -> Result<Self> {
        block_on(crate::Producer::connect(config)).map(Self)
    }

    /// See [`crate::Producer::new`].
    pub fn new(config: Config) -> Result<Self> {
        crate::Producer::new(config).map(Self)
    }

    /// See [`crate::Producer::send`], and [`Delivery::wait`] for the outcome.
    #[inline]
    pub fn send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<Delivery> {
        self.0.append_now(&record, TransactionId::NONE, Manner::Block)
    }

    /// See [`crate::Producer::enqueue`].
    #[inline]
    pub fn enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<()> {
        self.0.append_now(&record, TransactionId::NONE, Manner::Block)
    }

    /// See [`crate::Producer::try_send`].
    #[inline]
    pub fn try_send<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<Delivery> {
        self.0.try_send(record)
    }

    /// See [`crate::Producer::try_enqueue`].
    #[inline]
    pub fn try_enqueue<K: Serializer, V: Serializer>(
        &self,
        record: ProducerRecord<'_, K, V>,
    ) -> Result<()> {
        self.0.try_enqueue(record)
    }

    /// See [`crate::Producer::partition_count`].
    pub fn partition_count(&self, topic: &str) -> Result<i32> {
        block_on(self.0.partition_count(topic))
    }

    /// See [`crate::Producer::flush`].
    pub fn flush(&self) -> Result<()> {
        block_on(self.0.flush())
    }

    /// See [`crate::Producer::close`].
    pub fn close(&self) -> Result<()> {
        block_on(self.0.close())
    }

    /// See [`crate::Producer::close_timeout`].
    pub fn close_timeout(&self, timeout: Duration) -> Result<()> {
        block_on(self.0.close_timeout(timeout))
    }

    /// See [`crate::Producer::clear_failures`].
    pub fn clear_failures(&self) -> Option<Failures> {
        self.0.clear_failures()
    }

    /// See [`crate::Producer::metrics`].
    pub fn metrics(&self) -> Metrics {
        self.0.metrics()
    }

    /// See [`crate::Producer::progress`].
    pub fn progress(&self) -> Progress {
        self.0.progress()
    }
}

impl From<crate::Producer> for Producer {
    fn from(producer: crate::Producer) -> Self {
        Self(producer)
    }
}

impl From<Producer> for crate::Producer {
    fn from(producer: Producer) -> Self {
        producer.0
    }
}
