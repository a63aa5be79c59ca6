//! A fast Apache Kafka producer that never loses a record silently.

#[cfg(feature = "broker")]
pub mod broker;
#[cfg(feature = "reader")]
pub mod reader;
#[doc(hidden)]
pub mod wire;

mod address;
mod config;
mod error;
mod net;
mod partitioner;
mod record;
mod serializer;

pub use config::{Acks, Config};
pub use error::{BoxError, Error, ErrorKind, Failures, Outcome, Result};
pub use partitioner::Partitioner;
pub use record::{Headers, ProducerRecord, RecordMetadata, SerializedRecord};
#[cfg(feature = "json")]
pub use serializer::Json;
pub use serializer::{Null, Scratch, Serialized, Serializer};
pub use wire::ErrorCode;
pub use wire::compression::Compression;
pub use wire::record::Header;
