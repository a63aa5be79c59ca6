//! The producer's settings.

mod properties;
mod resolve;
mod table;
#[cfg(test)]
mod tests;
mod value;

use std::fmt;
use std::sync::Arc;

pub(crate) use resolve::Settings;
pub use table::Config;
use table::SETTINGS;

use crate::error::{Error, ErrorKind};
use crate::record::SerializedRecord;

pub(crate) type FailureCallback = Arc<dyn Fn(SerializedRecord<'_>, &Error) + Send + Sync>;

/// Who must have a batch before it counts as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acks {
    /// Every in-sync replica.
    All = -1,
    /// The leader alone. Records are lost if it fails before they are replicated.
    Leader = 1,
    /// Nobody: a record is done once it is written to the socket, and has no offset.
    None = 0,
}

impl Config {
    /// The defaults, and brokers to start from: `host:port`, separated by commas.
    pub fn new(bootstrap_servers: impl Into<String>) -> Self {
        Self::default().bootstrap_servers(bootstrap_servers)
    }

    /// Hands each accepted record that fails to `callback`, in place of a log line.
    ///
    /// The record has its partition and timestamp filled in. The callback runs on the sender's
    /// thread, before the delivery or a `flush` reports the failure, so nothing is sent while it
    /// runs. It may use `try_send`, but cannot wait for the producer. If it owns a handle of this
    /// producer, that handle is never dropped: call `close`.
    pub fn on_failure(
        mut self,
        callback: impl Fn(SerializedRecord<'_>, &Error) + Send + Sync + 'static,
    ) -> Self {
        self.on_failure = Some(Arc::new(callback));
        self
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let explicit = SETTINGS.iter().filter(|setting| self.explicit.contains(setting.key));
        f.write_str("Config ")?;
        f.debug_map().entries(explicit.map(|setting| (setting.key, (setting.print)(self)))).finish()
    }
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Config, message)
}
