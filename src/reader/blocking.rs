//! The one-line functions, for code without a runtime. Inside one they work too, and block it.

use std::thread;

use tokio::runtime;

use super::{Creation, OwnedRecord};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};

/// See [`reader::read_all`](super::read_all).
pub fn read_all(config: &Config, topic: &str) -> Result<Vec<OwnedRecord>> {
    block_on(super::read_all(config, topic))
}

/// See [`reader::create_topic`](super::create_topic).
pub fn create_topic(config: &Config, name: &str, partitions: i32) -> Result<Creation> {
    block_on(super::create_topic(config, name, partitions))
}

/// Uses a thread of its own, because the caller's may belong to a runtime.
fn block_on<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let internal =
        |cause| Error::new(ErrorKind::Internal, cause).context("cannot start the reader");
    let run = || {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(internal)?;
        let result = runtime.block_on(work);
        // Does not wait for a name look-up that has timed out.
        runtime.shutdown_background();
        result
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, run).map_err(internal)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
