//! Which requests a rule picks, and what it does to them.

use franker::ErrorCode;
use franker::wire::messages::{MetadataResponse, ProduceResponse};

use super::{Attempt, Exchange, Stamp};

/// The requests that a rule applies to.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// Every request, from the first of a connection.
    Any,
    /// Metadata requests.
    Metadata,
    /// EndTxn requests.
    EndTxn,
    /// Produce requests.
    Produce,
    /// Produce requests with a batch for this partition.
    Partition(i32),
    /// Produce requests with a batch that bears this stamp.
    Stamp(Stamp),
}

/// What becomes of a request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Nothing: the broker gets it, and the client gets the answer.
    None,
    /// The target's batches are answered with this error, and only the others reach the broker.
    Refuse(ErrorCode),
    /// The target's batches are acknowledged at this offset, and only the others reach the broker.
    FakeAck(i64),
    /// The connection closes, and the broker never gets the request.
    LoseRequest,
    /// The broker carries the request out, and the connection closes in place of the answer.
    LoseAnswer,
    /// The connection stays open, and nothing passes any more.
    Silence,
    /// The answer to a Metadata request is changed.
    EditMetadata(fn(&mut MetadataResponse)),
    /// The answer to a Produce request is changed.
    EditProduce(fn(&mut ProduceResponse)),
}

impl Target {
    pub(super) fn matches(self, exchange: &Exchange) -> bool {
        match self {
            Self::Any => true,
            Self::Metadata => exchange.topics.is_some(),
            Self::EndTxn => exchange.commits.is_some(),
            _ => exchange.attempts.iter().any(|attempt| self.covers(attempt)),
        }
    }

    pub(super) fn covers(self, attempt: &Attempt) -> bool {
        match self {
            Self::Any | Self::Produce => true,
            Self::Metadata | Self::EndTxn => false,
            Self::Partition(partition) => attempt.partition == partition,
            Self::Stamp(stamp) => attempt.stamp == stamp,
        }
    }
}
