//! The one error type.

use std::fmt::{self, Write};
use std::sync::Arc;

use crate::wire::{Api, DecodeError, ErrorCode};

/// Any error, for serializers to fail with.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A result whose error is franker's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what became of the records concerned. Cheap to clone.
///
/// Its text names the place, the last real cause and, where there is one, the setting to change.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    code: Option<ErrorCode>,
    outcome: Outcome,
    is_fatal: bool,
    message: String,
    failures: Option<Failures>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is unknown, malformed, or contradicts another.
    Config,
    /// A broker could not be reached, or stopped answering.
    Connection,
    /// A broker sent something that is not Kafka's protocol, or lacks a feature that is needed.
    Protocol,
    /// TLS could not be agreed on: a certificate was refused, or only one side speaks it.
    Tls,
    /// The broker did not accept the credentials, or none could be had.
    Authentication,
    /// The broker's ACLs forbid the operation.
    Authorization,
    /// The topic does not exist.
    UnknownTopic,
    /// The topic has no such partition.
    UnknownPartition,
    /// The record cannot be accepted as it is: its topic name, timestamp or key, say.
    InvalidRecord,
    /// The record is too large for a setting of the producer or of the topic.
    RecordTooLarge,
    /// A serializer failed.
    Serialization,
    /// A send that never waits would have had to, for memory or for the topic's metadata.
    WouldBlock,
    /// The buffer stayed full for `max.block.ms`.
    BufferFull,
    /// The record was not acknowledged within `delivery.timeout.ms`.
    DeliveryTimeout,
    /// A broker refused the operation; [`Error::code`] says why.
    Broker,
    /// The cluster has lost records that it had acknowledged.
    DataLoss,
    /// From `flush` and `close`: accepted records have failed; see [`Error::failures`].
    RecordsFailed,
    /// The transaction is aborted, or bound to be. The producer can begin another.
    TransactionAborted,
    /// The commit may or may not have happened; see `TransactionalProducer::retry_commit`.
    CommitUnknown,
    /// A newer producer has the same `transactional.id`, or the broker timed the transaction out.
    Fenced,
    /// The producer is closed, or the transaction has ended.
    Closed,
    /// The producer itself failed: its thread could not start, or died.
    Internal,
}

/// What became of a record that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It is not in the log and never will be. Sending it again cannot duplicate it.
    NotWritten,
    /// It may be in the log. Sending it again may duplicate it.
    Unknown,
}

/// What has failed since the producer started, or since its failures were last cleared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failures {
    /// Accepted records that are not in the log.
    pub not_written: u64,
    /// Accepted records that may or may not be in the log.
    pub unknown: u64,
    /// How often a partition was found to have lost records that it had acknowledged.
    pub data_losses: u64,
    /// The earliest of these failures.
    pub first_cause: Error,
}

impl Error {
    /// Control characters in `message` are escaped, since it may quote a user or a broker.
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = printable(&message.to_string());
        let outcome = Outcome::NotWritten;
        Self(Arc::new(Inner {
            kind,
            code: None,
            outcome,
            is_fatal: false,
            message,
            failures: None,
        }))
    }

    /// A broker's refusal, with the broker's own words if it gave any.
    pub(crate) fn broker(code: ErrorCode, detail: Option<&str>) -> Self {
        let kind = match code {
            ErrorCode::UNKNOWN_TOPIC_OR_PARTITION | ErrorCode::UNKNOWN_TOPIC_ID => {
                ErrorKind::UnknownTopic
            }
            ErrorCode::MESSAGE_TOO_LARGE | ErrorCode::RECORD_LIST_TOO_LARGE => {
                ErrorKind::RecordTooLarge
            }
            ErrorCode::INVALID_RECORD
            | ErrorCode::INVALID_TIMESTAMP
            | ErrorCode::INVALID_TOPIC_EXCEPTION => ErrorKind::InvalidRecord,
            ErrorCode::TOPIC_AUTHORIZATION_FAILED
            | ErrorCode::GROUP_AUTHORIZATION_FAILED
            | ErrorCode::CLUSTER_AUTHORIZATION_FAILED
            | ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED => ErrorKind::Authorization,
            ErrorCode::PRODUCER_FENCED => ErrorKind::Fenced,
            _ => ErrorKind::Broker,
        };
        let error = match detail.filter(|detail| !detail.is_empty()) {
            Some(detail) => Self::new(kind, format_args!("{code}: {detail}")),
            None => Self::new(kind, code),
        };
        error.edit(|inner| inner.code = Some(code))
    }

    pub(crate) fn waiting_in_callback() -> Self {
        Self::new(
            ErrorKind::WouldBlock,
            "the failure callback cannot wait for the producer, whose thread it runs on",
        )
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the producer is closed").fatal()
    }

    pub(crate) fn connection(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Connection, cause)
    }

    pub(crate) fn malformed(cause: DecodeError) -> Self {
        Self::new(ErrorKind::Protocol, format_args!("malformed answer: {cause}"))
    }

    pub(crate) fn unsupported(api: &Api) -> Self {
        let (name, oldest, newest) = (api.name, api.versions.start(), api.versions.end());
        let message = format!("the broker supports none of {name} v{oldest} to v{newest}");
        Self::new(ErrorKind::Protocol, message)
    }

    /// Puts the place, or the wider failure, in front of the text.
    pub(crate) fn context(self, context: impl fmt::Display) -> Self {
        let context = printable(&context.to_string());
        self.edit(|inner| inner.message = format!("{context}: {}", inner.message))
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        self.edit(|inner| inner.kind = kind)
    }

    pub(crate) fn with_outcome(self, outcome: Outcome) -> Self {
        self.edit(|inner| inner.outcome = outcome)
    }

    pub(crate) fn fatal(self) -> Self {
        self.edit(|inner| inner.is_fatal = true)
    }

    fn edit(mut self, change: impl FnOnce(&mut Inner)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The broker's error code, if the last cause was a broker's refusal.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// Whether the record may be in the log. From `flush` and `close`: whether any may be.
    pub fn outcome(&self) -> Outcome {
        self.0.outcome
    }

    /// Whether the producer has stopped for good, so that only a new one can go on.
    pub fn is_fatal(&self) -> bool {
        self.0.is_fatal
    }

    /// The counts and the first cause, if the kind is [`ErrorKind::RecordsFailed`].
    pub fn failures(&self) -> Option<&Failures> {
        self.0.failures.as_ref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl From<Failures> for Error {
    fn from(failures: Failures) -> Self {
        let outcome =
            if failures.unknown > 0 { Outcome::Unknown } else { failures.first_cause.outcome() };
        Self::new(ErrorKind::RecordsFailed, &failures).with_outcome(outcome).edit(|inner| {
            inner.code = failures.first_cause.code();
            inner.failures = Some(failures);
        })
    }
}

impl Failures {
    /// The number of accepted records that failed.
    pub fn records(&self) -> u64 {
        self.not_written + self.unknown
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { not_written, unknown, data_losses, first_cause } = self;
        if self.records() + data_losses == 0 {
            return write!(f, "{first_cause}");
        }
        if let records @ 1.. = self.records() {
            let noun = if records == 1 { "record" } else { "records" };
            write!(f, "{records} {noun} failed ({not_written} not written, {unknown} unknown); ")?;
        }
        if *data_losses > 0 {
            f.write_str("the cluster lost records that it had acknowledged; ")?;
        }
        write!(f, "first cause: {first_cause}")
    }
}

/// Names a topic, or one of its partitions, at the start of an error.
pub(crate) fn place(topic: &str, partition: Option<i32>) -> String {
    match partition {
        Some(partition) => format!("topic '{topic}' partition {partition}"),
        None => format!("topic '{topic}'"),
    }
}

fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for char in text.chars() {
        if char.is_control() {
            let _ = write!(out, "{}", char.escape_default());
        } else {
            out.push(char);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brokers_words_cannot_drive_the_terminal() {
        let error = Error::broker(ErrorCode::INVALID_RECORD, Some("bad\x1b[2J\nkey"));
        assert_eq!(
            error.context("topic\r").to_string(),
            r"topic\r: the broker refused the record (INVALID_RECORD): bad\u{1b}[2J\nkey"
        );
    }
}
