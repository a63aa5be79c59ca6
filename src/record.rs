//! What goes into a send, and what comes back.

use std::ops::Deref;

use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::serializer::{Null, Scratch, Serializer};
use crate::wire::record::{Header, Payload};

const INLINE_HEADERS: usize = 4;

/// A record to send. It borrows its data, which the producer copies once, into a batch.
///
/// ```
/// use franker::ProducerRecord;
///
/// let record = ProducerRecord::new("orders")
///     .key("user-7")
///     .value(b"paid")
///     .header("createdate", "946688400000");
/// assert_eq!(record.headers[0].key, "createdate");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a record does nothing until it is sent"]
pub struct ProducerRecord<'a, K = Null, V = Null> {
    /// The topic's name.
    pub topic: &'a str,
    /// The partition, or `None` to let the partitioner choose.
    pub partition: Option<i32>,
    /// Milliseconds since 1970, or `None` for the time of the send.
    pub timestamp: Option<i64>,
    /// The key.
    pub key: K,
    /// The value.
    pub value: V,
    /// The headers, in order.
    pub headers: Headers<'a>,
}

/// A record whose key and value are bytes, as partitioners and the failure callback see it.
pub type SerializedRecord<'a> = ProducerRecord<'a, Option<&'a [u8]>, Option<&'a [u8]>>;

impl<'a> ProducerRecord<'a> {
    /// A record for `topic` with a null key, a null value and no headers.
    #[inline]
    pub fn new(topic: &'a str) -> Self {
        let headers = Headers(HeaderList::Borrowed(&[]));
        Self { topic, partition: None, timestamp: None, key: Null, value: Null, headers }
    }
}

impl<'a, K, V> ProducerRecord<'a, K, V> {
    /// Sets the key: any [`Serializer`].
    #[inline]
    pub fn key<T: Serializer>(self, key: T) -> ProducerRecord<'a, T, V> {
        let Self { topic, partition, timestamp, value, headers, .. } = self;
        ProducerRecord { topic, partition, timestamp, key, value, headers }
    }

    /// Sets the value: any [`Serializer`].
    #[inline]
    pub fn value<T: Serializer>(self, value: T) -> ProducerRecord<'a, K, T> {
        let Self { topic, partition, timestamp, key, headers, .. } = self;
        ProducerRecord { topic, partition, timestamp, key, value, headers }
    }

    /// Sends the record to this partition, whatever its key.
    #[inline]
    pub fn partition(mut self, partition: impl Into<Option<i32>>) -> Self {
        self.partition = partition.into();
        self
    }

    /// Sets the timestamp, in milliseconds since 1970. It must not be negative.
    #[inline]
    pub fn timestamp(mut self, timestamp_ms: impl Into<Option<i64>>) -> Self {
        self.timestamp = timestamp_ms.into();
        self
    }

    /// Adds a header. A record holds four without allocating; for more, see [`Self::headers`].
    #[inline(always)]
    pub fn header(mut self, key: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.headers.push(Header::new(key, value));
        self
    }

    /// Adds a header whose value is null.
    #[inline(always)]
    pub fn null_header(mut self, key: &'a str) -> Self {
        self.headers.push(Header::null(key));
        self
    }

    /// Adds several headers. If they are the only ones they are borrowed, however many they are.
    #[inline]
    pub fn headers(mut self, headers: &'a [Header<'a>]) -> Self {
        if self.headers.is_empty() {
            self.headers = Headers(HeaderList::Borrowed(headers));
        } else {
            headers.iter().for_each(|&header| self.headers.push(header));
        }
        self
    }
}

impl<K: Serializer, V: Serializer> ProducerRecord<'_, K, V> {
    #[inline(always)]
    pub(crate) fn serialize<'s>(&'s self, scratch: &'s mut [Scratch; 2]) -> Result<Payload<'s>> {
        let [key, value] = scratch;
        let key = self.key.serialize(key).map_err(|e| unserializable(self.topic, "key", e))?;
        let value =
            self.value.serialize(value).map_err(|e| unserializable(self.topic, "value", e))?;
        Ok(Payload::new(key, value, &self.headers))
    }
}

#[cold]
fn unserializable(topic: &str, part: &str, cause: BoxError) -> Error {
    let message = format!("topic '{topic}': cannot serialize the {part}: {cause}");
    Error::new(ErrorKind::Serialization, message)
}

/// The headers of a [`ProducerRecord`]. Dereferences to a slice.
#[derive(Clone, Debug)]
pub struct Headers<'a>(HeaderList<'a>);

/// Not a `SmallVec`, which would stop a record's lifetime from shortening to fit its uses.
#[derive(Clone, Debug)]
enum HeaderList<'a> {
    Borrowed(&'a [Header<'a>]),
    Inline([Header<'a>; INLINE_HEADERS], usize),
    Heap(Vec<Header<'a>>),
}

impl<'a> Headers<'a> {
    /// Adds a header at the end.
    #[inline(always)]
    pub fn push(&mut self, header: Header<'a>) {
        match &mut self.0 {
            HeaderList::Borrowed([]) => self.0 = HeaderList::Inline([header; INLINE_HEADERS], 1),
            HeaderList::Inline(headers, len) if *len < INLINE_HEADERS => {
                headers[*len] = header;
                *len += 1;
            }
            _ => self.push_on_heap(header),
        }
    }

    #[cold]
    fn push_on_heap(&mut self, header: Header<'a>) {
        match &mut self.0 {
            HeaderList::Heap(headers) => headers.push(header),
            _ => self.0 = HeaderList::Heap([self, &[header][..]].concat()),
        }
    }
}

impl<'a> Deref for Headers<'a> {
    type Target = [Header<'a>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        match &self.0 {
            HeaderList::Borrowed(headers) => headers,
            HeaderList::Inline(headers, len) => &headers[..*len],
            HeaderList::Heap(headers) => headers,
        }
    }
}

/// Where a record was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordMetadata {
    /// The partition.
    pub partition: i32,
    /// The offset. `None` with `acks=0`, or if the broker only said that it had the record already.
    pub offset: Option<i64>,
    /// The record's timestamp, or the broker's on a topic that uses `LogAppendTime`.
    pub timestamp: i64,
}

/// Refuses a name that no broker would accept.
pub(crate) fn check_topic_name(name: &str) -> Result<()> {
    const MAX_LEN: usize = 249;
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.len() <= MAX_LEN && name.bytes().all(legal) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    let message = format!(
        "'{name:.MAX_LEN$}' is not a legal topic name: use 1 to {MAX_LEN} of a-z, A-Z, 0-9, '.', '_' and '-'"
    );
    Err(Error::new(ErrorKind::InvalidRecord, message))
}
