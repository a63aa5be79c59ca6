//! Records that own their data, as tests write them and as Java reads them.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes, which stay short in a failed assertion.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blob(pub Vec<u8>);

impl Blob {
    /// A copy of text or bytes.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().to_vec())
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 60;
        let len = self.0.len();
        write!(f, "\"{}\"", self.0[..len.min(SHOWN)].escape_ascii())?;
        if len > SHOWN {
            let mut hasher = DefaultHasher::new();
            self.hash(&mut hasher);
            write!(f, "... ({len} bytes, hash {:x})", hasher.finish())?;
        }
        Ok(())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(<&str>::deserialize(deserializer)?).map(Self).map_err(Error::custom)
    }
}

/// A record header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The header's name.
    pub key: String,
    /// The value, or `None` for null.
    pub value: Option<Blob>,
}

/// The part of a record that must arrive unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// The key, or `None` for null.
    pub key: Option<Blob>,
    /// The value, or `None` for null.
    pub value: Option<Blob>,
    /// The headers, in order.
    pub headers: Vec<Header>,
}

/// A record for any producer to send. By default everything is null.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    /// The partition, or `None` to let the partitioner choose.
    pub partition: Option<i32>,
    /// The timestamp, or `None` for the time of the send.
    pub timestamp: Option<i64>,
    /// Key, value and headers.
    pub content: Content,
}

impl Record {
    /// A record with this value and nothing else.
    pub fn new(value: impl AsRef<[u8]>) -> Self {
        let content = Content { value: Some(Blob::new(value)), ..Content::default() };
        Self { content, ..Self::default() }
    }

    /// Sets the key.
    pub fn key(mut self, key: impl AsRef<[u8]>) -> Self {
        self.content.key = Some(Blob::new(key));
        self
    }

    /// Sets the partition.
    pub fn partition(self, partition: i32) -> Self {
        Self { partition: Some(partition), ..self }
    }

    /// Sets the timestamp.
    pub fn timestamp(self, timestamp: i64) -> Self {
        Self { timestamp: Some(timestamp), ..self }
    }

    /// Adds a header.
    pub fn header(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.content.headers.push(Header { key: key.to_owned(), value: Some(Blob::new(value)) });
        self
    }

    /// Adds a header whose value is null.
    pub fn null_header(mut self, key: &str) -> Self {
        self.content.headers.push(Header { key: key.to_owned(), value: None });
        self
    }

    /// The same record, for franker to send.
    pub fn to_franker<'a>(&'a self, topic: &'a str) -> franker::SerializedRecord<'a> {
        let bytes = |blob: &'a Option<Blob>| blob.as_ref().map(|blob| &blob.0[..]);
        let Content { key, value, headers } = &self.content;
        let mut record = franker::ProducerRecord::new(topic).key(bytes(key)).value(bytes(value));
        for Header { key, value } in headers {
            record.headers.push(franker::Header { key, value: bytes(value) });
        }
        record.partition(self.partition).timestamp(self.timestamp)
    }
}

/// Where a producer says that a record was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Acknowledged {
    /// The partition.
    pub partition: i32,
    /// The offset, if the producer knows it.
    pub offset: Option<i64>,
    /// The timestamp.
    pub timestamp: i64,
}

impl From<franker::RecordMetadata> for Acknowledged {
    fn from(metadata: franker::RecordMetadata) -> Self {
        let franker::RecordMetadata { partition, offset, timestamp, .. } = metadata;
        Self { partition, offset, timestamp }
    }
}

/// A record as Apache's consumer returned it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Consumed {
    /// The partition.
    pub partition: i32,
    /// The offset.
    pub offset: i64,
    /// The timestamp.
    pub timestamp: i64,
    /// Whose timestamp it is.
    pub timestamp_type: TimestampType,
    /// Key, value and headers.
    pub content: Content,
}

/// Who set a record's timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum TimestampType {
    /// The producer.
    CreateTime,
    /// The broker.
    LogAppendTime,
}
