//! Why the model has no answer, and what Java throws when it has one.

use std::fmt::{self, Display};

/// Why there is no prediction. It names settings but never quotes them: they may be secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a schema or a zone cannot be read.
    #[error("{0}")]
    Input(String),
    /// The real connector would refuse this setting.
    #[error("the connector would not start: {key} {problem}")]
    Invalid {
        /// The setting.
        key: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A setting or a record is outside the model, and could change the answer.
    #[error("cannot predict: {0}")]
    Unmodelled(String),
    /// A record has a schema id that [`Sink::add_schema`](crate::Sink::add_schema) was not given.
    #[error("cannot predict: the schema with the id {0} is not known")]
    UnknownSchema(u32),
}

/// The class of a Java exception, as Java names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Class {
    Arithmetic,
    ClassCast,
    Connect,
    Data,
    IllegalArgument,
    IllegalFieldValue,
    IllegalInstant,
    IndexOutOfBounds,
    InvalidRecord,
    NullPointer,
    Partition,
    SchemaBuilder,
}

impl Class {
    /// The name with its package, as in a dead letter's headers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Arithmetic => "java.lang.ArithmeticException",
            Self::ClassCast => "java.lang.ClassCastException",
            Self::Connect => "org.apache.kafka.connect.errors.ConnectException",
            Self::Data => "org.apache.kafka.connect.errors.DataException",
            Self::IllegalArgument => "java.lang.IllegalArgumentException",
            Self::IllegalFieldValue => "org.joda.time.IllegalFieldValueException",
            Self::IllegalInstant => "org.joda.time.IllegalInstantException",
            Self::IndexOutOfBounds => "java.lang.IndexOutOfBoundsException",
            Self::InvalidRecord => "org.apache.kafka.common.InvalidRecordException",
            Self::NullPointer => "java.lang.NullPointerException",
            Self::Partition => "io.confluent.connect.storage.errors.PartitionException",
            Self::SchemaBuilder => "org.apache.kafka.connect.errors.SchemaBuilderException",
        }
    }

    pub(crate) fn because(self, cause: impl Display) -> Halt {
        Halt::Threw(Exception { class: self, cause: cause.to_string() })
    }
}

impl Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(simple_name(self.name()))
    }
}

/// A Java class's name without its package.
pub(crate) fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// What the worker or the sink would throw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    /// Java's class.
    pub class: Class,
    /// The cause and what to change, in our words and not in Java's.
    pub cause: String,
}

/// Why a step gave no result.
#[derive(Debug)]
pub(crate) enum Halt {
    Threw(Exception),
    Refused(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// The result of a step that follows Java code.
pub(crate) type Java<T> = Result<T, Halt>;

pub(crate) fn unmodelled(what: impl Display) -> Error {
    Error::Unmodelled(format!("{what} is not modelled"))
}
