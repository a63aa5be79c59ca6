//! Counts outcomes, and remembers failures until the application clears them.

use crate::error::{Error, Failures, Outcome, Result};
use crate::sync::Mutex;

/// What has become of a producer's records since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Records that were acknowledged.
    pub written: u64,
    /// Accepted records that failed and are not in the log.
    pub not_written: u64,
    /// Accepted records that failed and may be in the log.
    pub unknown: u64,
    /// The part of `buffer.memory` that batches hold now.
    pub buffered_bytes: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Tally(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    progress: Progress,
    /// Sticky, so that one task's `flush` cannot swallow the news of another task's loss.
    failures: Option<Failures>,
}

impl State {
    fn failures(&mut self, cause: &Error) -> &mut Failures {
        let first =
            || Failures { not_written: 0, unknown: 0, data_losses: 0, first_cause: cause.clone() };
        self.failures.get_or_insert_with(first)
    }
}

impl Tally {
    pub fn add_written(&self, records: u32) {
        self.0.lock().progress.written += u64::from(records);
    }

    pub fn add_failed(&self, records: u32, cause: &Error) {
        let (records, mut state) = (u64::from(records), self.0.lock());
        match cause.outcome() {
            Outcome::NotWritten => {
                state.progress.not_written += records;
                state.failures(cause).not_written += records;
            }
            Outcome::Unknown => {
                state.progress.unknown += records;
                state.failures(cause).unknown += records;
            }
        }
    }

    pub fn add_data_loss(&self, cause: &Error) {
        self.0.lock().failures(cause).data_losses += 1;
    }

    pub(super) fn progress(&self) -> Progress {
        self.0.lock().progress
    }

    /// An error if anything has failed and has not been cleared.
    pub fn check(&self) -> Result<()> {
        self.0.lock().failures.clone().map_or(Ok(()), |failures| Err(failures.into()))
    }

    pub fn clear_failures(&self) -> Option<Failures> {
        self.0.lock().failures.take()
    }
}
