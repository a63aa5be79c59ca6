//! A record that was read from a topic.

use std::fmt;

use crate::wire::record::Record;

/// Whose clock a timestamp comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampType {
    /// The producer's.
    CreateTime,
    /// The broker's.
    LogAppendTime,
}

/// A record that borrows its data from a [`Batch`](super::Batch).
#[derive(Clone, Copy, Debug)]
pub struct BorrowedRecord<'a> {
    /// The partition.
    pub partition: i32,
    /// The offset.
    pub offset: i64,
    /// Milliseconds since 1970, or -1 if the producer gave none.
    pub timestamp: i64,
    /// Whose clock the timestamp comes from.
    pub timestamp_type: TimestampType,
    /// The key, or `None` for null.
    pub key: Option<&'a [u8]>,
    /// The value, or `None` for null.
    pub value: Option<&'a [u8]>,
    /// The node that served the record.
    pub leader_id: i32,
    pub(super) raw: Record<'a>,
}

impl<'a> BorrowedRecord<'a> {
    /// The headers' keys and values, in order. Keys are bytes, as not every client writes UTF-8.
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a> {
        self.raw.headers()
    }
}

/// A record that owns its data.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OwnedRecord {
    /// The partition.
    pub partition: i32,
    /// The offset.
    pub offset: i64,
    /// Milliseconds since 1970, or -1 if the producer gave none.
    pub timestamp: i64,
    /// Whose clock the timestamp comes from.
    pub timestamp_type: TimestampType,
    /// The key, or `None` for null.
    pub key: Option<Vec<u8>>,
    /// The value, or `None` for null.
    pub value: Option<Vec<u8>>,
    /// The headers' keys and values, in order. As in Java, bad UTF-8 in a key becomes U+FFFD.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl OwnedRecord {
    /// The key, unless it is null or not UTF-8.
    pub fn key_str(&self) -> Option<&str> {
        str::from_utf8(self.key.as_ref()?).ok()
    }

    /// The value, unless it is null or not UTF-8.
    pub fn value_str(&self) -> Option<&str> {
        str::from_utf8(self.value.as_ref()?).ok()
    }

    /// The value of the last header with this key, unless that is null.
    pub fn header(&self, key: &str) -> Option<&[u8]> {
        self.headers.iter().rfind(|(name, _)| name == key)?.1.as_deref()
    }
}

impl From<BorrowedRecord<'_>> for OwnedRecord {
    fn from(record: BorrowedRecord<'_>) -> Self {
        let own = |field: Option<&[u8]>| field.map(<[u8]>::to_vec);
        let headers = record.headers();
        Self {
            partition: record.partition,
            offset: record.offset,
            timestamp: record.timestamp,
            timestamp_type: record.timestamp_type,
            key: own(record.key),
            value: own(record.value),
            headers: headers
                .map(|(key, value)| (String::from_utf8_lossy(key).into(), own(value)))
                .collect(),
        }
    }
}

/// Shows bytes as text, so that a failed assertion can be read.
impl fmt::Debug for OwnedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |field: &Option<Vec<u8>>| field.as_deref().map(bytes::Bytes::copy_from_slice);
        let headers: Vec<_> = self.headers.iter().map(|(key, value)| (key, text(value))).collect();
        f.debug_struct("OwnedRecord")
            .field("partition", &self.partition)
            .field("offset", &self.offset)
            .field("timestamp", &self.timestamp)
            .field("timestamp_type", &self.timestamp_type)
            .field("key", &text(&self.key))
            .field("value", &text(&self.value))
            .field("headers", &headers)
            .finish()
    }
}
