//! Which errors are worth another attempt, and for how long.

use tokio::time::Instant;

use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::wire::ErrorCode;

const PASSING: [ErrorCode; 12] = [
    ErrorCode::LEADER_NOT_AVAILABLE,
    ErrorCode::NOT_LEADER_OR_FOLLOWER,
    ErrorCode::REQUEST_TIMED_OUT,
    ErrorCode::BROKER_NOT_AVAILABLE,
    ErrorCode::REPLICA_NOT_AVAILABLE,
    ErrorCode::NETWORK_EXCEPTION,
    ErrorCode::NOT_CONTROLLER,
    ErrorCode::KAFKA_STORAGE_ERROR,
    ErrorCode::FENCED_LEADER_EPOCH,
    ErrorCode::UNKNOWN_LEADER_EPOCH,
    ErrorCode::OFFSET_NOT_AVAILABLE,
    ErrorCode::THROTTLING_QUOTA_EXCEEDED,
];

/// An unbroken run of failures.
#[derive(Debug, Default)]
pub(super) struct Retry {
    since: Option<Instant>,
    /// Since when the failure has been that the topic or partition is unknown.
    unknown_since: Option<Instant>,
}

impl Retry {
    /// Gives `error` back if it is final, or if the run has lasted too long.
    pub fn allow(&mut self, error: Error, settings: &Settings) -> Result<()> {
        if matches!(error.kind(), ErrorKind::UnknownTopic | ErrorKind::UnknownPartition) {
            // A broker may not have heard of a new topic yet.
            let since = self.unknown_since.get_or_insert_with(Instant::now);
            if since.elapsed() >= settings.unknown_topic_timeout {
                return Err(error);
            }
        } else if error.kind() == ErrorKind::Connection
            || error.code().is_some_and(|code| PASSING.contains(&code))
        {
            self.unknown_since = None;
        } else {
            return Err(error);
        }
        let limit = settings.max_block;
        if self.since.get_or_insert_with(Instant::now).elapsed() >= limit {
            return Err(error.context(format_args!("gave up after {limit:?} (max.block.ms)")));
        }
        Ok(())
    }
}

pub(super) fn check(code: ErrorCode) -> Result<()> {
    if code == ErrorCode::NONE { Ok(()) } else { Err(Error::broker(code, None)) }
}
