//! What the coordinator knows of one transactional id, and the rules for changing that.

use std::collections::BTreeSet;

use crate::wire::ErrorCode;

/// The last epoch is kept back for the markers that fence a producer.
pub(super) const LAST_CLIENT_EPOCH: i16 = i16::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Producer {
    pub id: i64,
    pub epoch: i16,
}

impl Producer {
    pub const NONE: Self = Self { id: -1, epoch: -1 };

    pub fn is_exhausted(self) -> bool {
        self.epoch >= LAST_CLIENT_EPOCH
    }

    pub fn bumped(self) -> Self {
        Self { epoch: self.epoch.saturating_add(1), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    V1,
    V2,
}

impl Protocol {
    /// A request's version selects the protocol, whatever the cluster's feature level.
    pub fn of(version: i16, last_for_v1: i16) -> Self {
        if version > last_for_v1 { Self::V2 } else { Self::V1 }
    }
}

/// Something that gets a marker when the transaction ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Participant {
    Partition(String, i32),
    Group(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Marker {
    pub producer: Producer,
    pub commit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// There has been no transaction since InitProducerId.
    Empty,
    Open {
        expires_ms: i64,
    },
    /// The outcome is fixed, and the markers are yet to be written.
    Ending {
        marker: Marker,
        due_ms: i64,
    },
    Ended {
        commit: bool,
    },
}

impl State {
    /// When it changes by itself.
    pub fn deadline_ms(self) -> Option<i64> {
        match self {
            Self::Open { expires_ms: at } | Self::Ending { due_ms: at, .. } => Some(at),
            Self::Empty | Self::Ended { .. } => None,
        }
    }
}

#[derive(Debug)]
pub(super) struct Transaction {
    pub producer: Producer,
    /// The producer before the last bump, if it may be waiting for the news still.
    pub previous: Option<Producer>,
    pub timeout_ms: i32,
    pub state: State,
    pub participants: BTreeSet<Participant>,
}

/// What a request that is not refused comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Act,
    /// It repeats one that was acted on.
    Retry,
}

impl Transaction {
    pub fn new(producer: Producer, previous: Option<Producer>, timeout_ms: i32) -> Self {
        Self { producer, previous, timeout_ms, state: State::Empty, participants: BTreeSet::new() }
    }

    /// For InitProducerId, from a producer that asks for its next epoch or from a new one.
    pub fn judge_init(&self, asker: Option<Producer>) -> Result<Verdict, ErrorCode> {
        let is_retry = asker.is_some() && asker == self.previous;
        match (asker, self.state) {
            (Some(asker), _) if asker.id != self.producer.id && !is_retry => {
                Err(ErrorCode::PRODUCER_FENCED)
            }
            (_, State::Ending { .. }) => Err(ErrorCode::CONCURRENT_TRANSACTIONS),
            // Kafka aborts before it looks at the epoch, so a fenced producer can do harm here.
            (None, _) | (_, State::Open { .. }) => Ok(Verdict::Act),
            (Some(asker), _) if asker == self.producer => Ok(Verdict::Act),
            _ if is_retry => Ok(Verdict::Retry),
            _ => Err(ErrorCode::PRODUCER_FENCED),
        }
    }

    /// For anything that adds to the transaction.
    pub fn check_writer(&self, producer: Producer) -> Result<(), ErrorCode> {
        if producer.id != self.producer.id {
            Err(ErrorCode::INVALID_PRODUCER_ID_MAPPING)
        } else if producer.epoch != self.producer.epoch {
            Err(ErrorCode::PRODUCER_FENCED)
        } else if let State::Ending { .. } = self.state {
            Err(ErrorCode::CONCURRENT_TRANSACTIONS)
        } else {
            Ok(())
        }
    }

    /// For EndTxn. Under V1 nothing tells a late copy from the end of the next transaction.
    pub fn judge_end(&self, wanted: Marker, protocol: Protocol) -> Result<Verdict, ErrorCode> {
        let may_repeat = match protocol {
            Protocol::V1 => wanted.producer == self.producer,
            Protocol::V2 => self.follows(wanted.producer),
        };
        match self.state {
            State::Ending { .. } if may_repeat => Err(ErrorCode::CONCURRENT_TRANSACTIONS),
            State::Ended { commit } if may_repeat && commit == wanted.commit => Ok(Verdict::Retry),
            State::Ended { .. } if may_repeat => Err(ErrorCode::INVALID_TXN_STATE),
            state => {
                self.check_writer(wanted.producer)?;
                // The producer cannot know whether a write that failed has opened a transaction.
                let may_be_empty = protocol == Protocol::V2 && !wanted.commit;
                let may_end = may_be_empty || matches!(state, State::Open { .. });
                may_end.then_some(Verdict::Act).ok_or(ErrorCode::INVALID_TXN_STATE)
            }
        }
    }

    /// Whether the present producer is one bump on from `old`.
    fn follows(&self, old: Producer) -> bool {
        if old.id == self.producer.id {
            old.epoch == self.producer.epoch - 1
        } else {
            self.previous == Some(old)
        }
    }
}
