//! What a transactional handle asks of the sender. Commands keep their order with batches.

use std::sync::Arc;

use super::{Notice, RecordAccumulator};
use crate::error::{Error, ErrorKind, Result};
use crate::offsets::GroupOffsets;
use crate::sync::Promise;

/// Counts a producer's transactions from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TransactionId(pub u64);

impl TransactionId {
    /// For the records of a producer without transactions.
    pub const NONE: Self = Self(0);
}

pub(crate) type Reply = Arc<Promise<Result<()>>>;

#[derive(Debug)]
pub(crate) enum Command {
    /// `outcome` is kept once, when the transaction has ended or the sender has.
    Begin {
        id: TransactionId,
        outcome: Reply,
    },
    /// A send was refused, so the transaction must not commit.
    Fail {
        id: TransactionId,
        cause: Error,
    },
    AddOffsets {
        id: TransactionId,
        offsets: GroupOffsets,
        reply: Reply,
    },
    /// Only a transaction's first one counts.
    End {
        id: TransactionId,
        commit: bool,
    },
    Await {
        milestone: Milestone,
        reply: Reply,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Milestone {
    /// A transaction can begin.
    Ready,
    OffsetsSent,
    Ended,
}

impl RecordAccumulator {
    /// Fails only if the sender has ended.
    pub fn command(&self, command: Command) -> Result<()> {
        self.inbox.post(Notice::Command(command))?;
        self.inbox.wake();
        Ok(())
    }

    pub async fn ask(&self, command: impl FnOnce(Reply) -> Command) -> Result<()> {
        let reply = Reply::default();
        self.command(command(reply.clone()))?;
        reply.wait().await.clone()
    }
}

pub(crate) fn transaction_has_ended() -> Error {
    Error::new(ErrorKind::Closed, "the transaction has ended")
}
