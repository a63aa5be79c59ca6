//! The two ways in which a load's records reach the cluster: one by one, or in one transaction.

use franker::{Delivery, Progress, SerializedRecord, TransactionHandle, blocking};

#[derive(Clone)]
pub enum Gate {
    Plain(blocking::Producer),
    Transaction(blocking::TransactionHandle),
}

impl Gate {
    #[inline]
    pub fn enqueue(&self, record: SerializedRecord<'_>) -> franker::Result<()> {
        match self {
            Self::Plain(producer) => producer.enqueue(record),
            Self::Transaction(transaction) => transaction.enqueue(record),
        }
    }

    pub fn send(&self, record: SerializedRecord<'_>) -> franker::Result<Delivery> {
        match self {
            Self::Plain(producer) => producer.send(record),
            Self::Transaction(transaction) => transaction.send(record),
        }
    }

    pub fn progress(&self) -> Progress {
        match self {
            Self::Plain(producer) => producer.progress(),
            Self::Transaction(transaction) => transaction.progress(),
        }
    }
}

impl From<franker::Producer> for Gate {
    fn from(producer: franker::Producer) -> Self {
        Self::Plain(producer.into())
    }
}

impl From<TransactionHandle> for Gate {
    fn from(transaction: TransactionHandle) -> Self {
        Self::Transaction(transaction.into())
    }
}
