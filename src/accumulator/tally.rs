//! Remembers failures until the application clears them.

use crate::error::{Error, Failures, Outcome, Result};
use crate::sync::Mutex;

/// Sticky, so that one task's `flush` cannot swallow the news of another task's loss.
#[derive(Debug, Default)]
pub(crate) struct Tally(Mutex<Option<Failures>>);

impl Tally {
    fn add(&self, cause: &Error, count: impl FnOnce(&mut Failures)) {
        let first =
            || Failures { not_written: 0, unknown: 0, data_losses: 0, first_cause: cause.clone() };
        count(self.0.lock().get_or_insert_with(first));
    }

    pub fn add_failed(&self, records: u32, cause: &Error) {
        self.add(cause, |failures| match cause.outcome() {
            Outcome::NotWritten => failures.not_written += u64::from(records),
            Outcome::Unknown => failures.unknown += u64::from(records),
        });
    }

    pub fn add_data_loss(&self, cause: &Error) {
        self.add(cause, |failures| failures.data_losses += 1);
    }

    /// A failure that is no single record's, such as a commit's.
    pub fn add_cause(&self, cause: &Error) {
        self.add(cause, |_| {});
    }

    pub fn failures(&self) -> Option<Failures> {
        self.0.lock().clone()
    }

    /// An error if anything has failed and has not been cleared.
    pub fn check(&self) -> Result<()> {
        self.failures().map_or(Ok(()), |failures| Err(failures.into()))
    }

    pub fn clear_failures(&self) -> Option<Failures> {
        self.0.lock().take()
    }
}
