//! A record before and after Connect's converters and transforms.

use crate::data::Data;

/// A record in Kafka.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Record<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    /// Epoch milliseconds, or -1 for none.
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Vec<(&'a str, Option<&'a [u8]>)>,
}

impl<'a> Record<'a> {
    /// The first record of partition 0, with no timestamp, key, value or headers.
    pub fn new(topic: &'a str) -> Self {
        Self { topic, timestamp: -1, ..Self::default() }
    }
}

/// A record as the sink's task receives it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct SinkRecord {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Data,
    pub value: Data,
    pub headers: Vec<(String, Data)>,
}
