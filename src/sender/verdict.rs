//! What each answer to a batch means.

use crate::wire::ErrorCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reaction {
    /// Same stamp, same records, after a pause.
    Retry,
    /// The same, and the metadata is suspect.
    RefreshAndRetry,
    /// The bytes were probably damaged on the way; if it keeps happening, they were not.
    RetryBriefly,
    Split,
    /// The broker expected another sequence number, or knows none.
    Resequence,
    Fail,
    /// The producer cannot go on.
    Fatal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub reaction: Reaction,
    /// Whether this attempt may have reached the log all the same.
    pub maybe_written: bool,
}

impl Verdict {
    pub fn of(code: ErrorCode) -> Self {
        use {ErrorCode as E, Reaction::*};
        let (reaction, maybe_written) = match code {
            // Leadership can move after the append, while the batch is being replicated.
            E::NOT_LEADER_OR_FOLLOWER | E::NETWORK_EXCEPTION | E::KAFKA_STORAGE_ERROR => {
                (RefreshAndRetry, true)
            }
            E::REQUEST_TIMED_OUT | E::NOT_ENOUGH_REPLICAS_AFTER_APPEND => (Retry, true),
            E::UNKNOWN_TOPIC_OR_PARTITION
            | E::LEADER_NOT_AVAILABLE
            | E::BROKER_NOT_AVAILABLE
            | E::REPLICA_NOT_AVAILABLE
            | E::FENCED_LEADER_EPOCH
            | E::UNKNOWN_TOPIC_ID
            | E::INCONSISTENT_TOPIC_ID => (RefreshAndRetry, false),
            E::COORDINATOR_LOAD_IN_PROGRESS
            | E::COORDINATOR_NOT_AVAILABLE
            | E::NOT_COORDINATOR
            | E::NOT_ENOUGH_REPLICAS
            | E::CONCURRENT_TRANSACTIONS
            | E::UNKNOWN_LEADER_EPOCH
            | E::THROTTLING_QUOTA_EXCEEDED => (Retry, false),
            E::CORRUPT_MESSAGE => (RetryBriefly, false),
            E::MESSAGE_TOO_LARGE | E::RECORD_LIST_TOO_LARGE => (Split, false),
            E::OUT_OF_ORDER_SEQUENCE_NUMBER | E::UNKNOWN_PRODUCER_ID => (Resequence, false),
            E::INVALID_TOPIC_EXCEPTION
            | E::INVALID_REQUIRED_ACKS
            | E::TOPIC_AUTHORIZATION_FAILED
            | E::INVALID_TIMESTAMP
            | E::UNSUPPORTED_FOR_MESSAGE_FORMAT
            | E::POLICY_VIOLATION
            | E::INVALID_PRODUCER_EPOCH
            | E::INVALID_TXN_STATE
            | E::UNSUPPORTED_COMPRESSION_TYPE
            | E::INVALID_RECORD
            | E::TRANSACTION_ABORTABLE => (Fail, false),
            E::CLUSTER_AUTHORIZATION_FAILED
            | E::UNSUPPORTED_VERSION
            | E::INVALID_PRODUCER_ID_MAPPING
            | E::TRANSACTIONAL_ID_AUTHORIZATION_FAILED
            | E::PRODUCER_FENCED => (Fatal, false),
            // UNKNOWN_SERVER_ERROR, and codes from the future.
            _ => (Fail, true),
        };
        Self { reaction, maybe_written }
    }
}
