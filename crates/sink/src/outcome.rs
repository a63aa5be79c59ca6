//! What becomes of a record.

use crate::{Exception, SinkRecord};

/// The model's answer for one record.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// What becomes of it.
    pub outcome: Outcome,
    /// What the sink's task received, unless a converter or a transform failed.
    pub delivered: Option<SinkRecord>,
}

/// What becomes of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It goes into an object.
    Stored(Place),
    /// It goes to the dead letter queue, and the task carries on.
    DeadLetter(Failure),
    /// It is dropped, and the task carries on.
    Skipped(Failure),
    /// The task fails, and fails on the same record after a restart.
    Stops {
        /// The cause.
        failure: Failure,
        /// Whether the record reaches the dead letter queue first.
        also_dead_letter: bool,
    },
}

impl Outcome {
    /// `stored`, `dead-letter`, `skipped` or `stops`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Stored(_) => "stored",
            Self::DeadLetter(_) => "dead-letter",
            Self::Skipped(_) => "skipped",
            Self::Stops { .. } => "stops",
        }
    }

    /// Where the record is stored, if it is.
    pub fn place(&self) -> Option<&Place> {
        if let Self::Stored(place) = self { Some(place) } else { None }
    }

    /// Why it is not.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Stored(_) => None,
            Self::DeadLetter(failure) | Self::Skipped(failure) | Self::Stops { failure, .. } => {
                Some(failure)
            }
        }
    }
}

/// Where a record is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The partitioner's part of the object's key.
    pub directory: String,
    /// The time that the extractor found, if the partitioner goes by time.
    pub time: Option<i64>,
    /// The start of that time's bucket.
    pub bucket: Option<i64>,
    /// Whether it has no value, and so is only in the objects of keys and headers.
    pub is_tombstone: bool,
}

/// An exception and where it arose, as a dead letter's headers give them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The stage.
    pub stage: Stage,
    /// The Java class of the converter or transform, or `SinkTask`.
    pub class: String,
    /// What it threw.
    pub exception: Exception,
}

/// A stage of Connect's work on a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stage {
    KeyConverter,
    ValueConverter,
    HeaderConverter,
    Transformation,
    TaskPut,
}

impl Stage {
    /// As in the header `__connect.errors.stage`.
    pub fn name(self) -> &'static str {
        match self {
            Self::KeyConverter => "KEY_CONVERTER",
            Self::ValueConverter => "VALUE_CONVERTER",
            Self::HeaderConverter => "HEADER_CONVERTER",
            Self::Transformation => "TRANSFORMATION",
            Self::TaskPut => "TASK_PUT",
        }
    }
}
