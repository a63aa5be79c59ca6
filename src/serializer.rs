//! Turns keys and values into bytes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use crate::error::BoxError;

/// The bytes of a key or value, or `None` for null.
pub type Serialized<'a> = Result<Option<&'a [u8]>, BoxError>;

/// A key or value that knows its bytes.
///
/// The built-in serializers write what Java's do:
///
/// | Rust | Java | Bytes |
/// |---|---|---|
/// | `str`, `String` | `StringSerializer` | UTF-8 |
/// | `[u8]`, `Vec<u8>`, `Bytes` | `ByteArraySerializer` | unchanged |
/// | `i16`, `i32`, `i64` | `Short`-, `Integer`-, `LongSerializer` | big-endian |
/// | `f32`, `f64` | `Float`-, `DoubleSerializer` | IEEE 754, big-endian |
/// | `bool` | `BooleanSerializer` | one byte, 0 or 1 |
/// | `uuid::Uuid` | `UUIDSerializer` | 36 characters of text |
/// | `None`, [`Null`] | `null` | null, which differs from empty |
///
/// Your own type lends bytes that it holds, or writes them to the scratch buffer:
///
/// ```
/// use std::io::Write;
/// use franker::{Scratch, Serialized, Serializer};
///
/// struct Point(i32, i32);
///
/// impl Serializer for Point {
///     fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
///         let out = scratch.buffer();
///         write!(out, "{},{}", self.0, self.1)?;
///         Ok(Some(out))
///     }
/// }
///
/// assert_eq!(Point(3, 4).serialize(&mut Scratch::new()).unwrap(), Some(&b"3,4"[..]));
/// ```
pub trait Serializer {
    /// Runs on the sending thread, once a send, under no lock. An error fails that send.
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a>;
}

/// A buffer for a serializer to write to. Each thread reuses its buffers from send to send.
#[derive(Debug, Default)]
pub struct Scratch(Option<Vec<u8>>);

thread_local! {
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

impl Scratch {
    /// A key, a value, and the same again for a serializer that wraps another.
    const MAX_SPARES: usize = 4;
    const MAX_SPARE_CAPACITY: usize = 2 << 20;

    /// Scratch that holds no buffer yet.
    #[inline]
    pub const fn new() -> Self {
        Self(None)
    }

    /// The buffer, emptied.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        let spare = || SPARE_BUFFERS.try_with(|spares| spares.borrow_mut().pop()).ok().flatten();
        let buffer = self.0.get_or_insert_with(|| spare().unwrap_or_default());
        buffer.clear();
        buffer
    }

    #[inline]
    fn hold(&mut self, bytes: &[u8]) -> Serialized<'_> {
        let buffer = self.buffer();
        buffer.extend_from_slice(bytes);
        Ok(Some(buffer))
    }

    fn give_back(buffer: Vec<u8>) {
        // Fails only while the thread ends, and then the buffer is simply freed.
        let _ = SPARE_BUFFERS.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < Self::MAX_SPARES && buffer.capacity() <= Self::MAX_SPARE_CAPACITY {
                spares.push(buffer);
            }
        });
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if let Some(buffer) = self.0.take() {
            Self::give_back(buffer);
        }
    }
}

/// A null key or value. A null value is a tombstone on a compacted topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Null;

impl Serializer for Null {
    #[inline]
    fn serialize<'a>(&'a self, _: &'a mut Scratch) -> Serialized<'a> {
        Ok(None)
    }
}

impl<T: Serializer> Serializer for Option<T> {
    #[inline]
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
        self.as_ref().map_or(Ok(None), |value| value.serialize(scratch))
    }
}

macro_rules! through_pointer {
    ($($pointer:ty $(: $bound:path)?),*) => {$(
        impl<T: Serializer + ?Sized $(+ $bound)?> Serializer for $pointer {
            #[inline]
            fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
                T::serialize(self, scratch)
            }
        }
    )*};
}

through_pointer!(&T, Box<T>, Arc<T>, Cow<'_, T>: ToOwned);

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Serializer for $type {
            #[inline]
            fn serialize<'a>(&'a self, _: &'a mut Scratch) -> Serialized<'a> {
                Ok(Some(self.as_ref()))
            }
        }
    )*};
}

as_they_are!(str, String, [u8], Vec<u8>, bytes::Bytes);

impl<const N: usize> Serializer for [u8; N] {
    #[inline]
    fn serialize<'a>(&'a self, _: &'a mut Scratch) -> Serialized<'a> {
        Ok(Some(self))
    }
}

macro_rules! big_endian {
    ($($type:ty),*) => {$(
        impl Serializer for $type {
            #[inline]
            fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
                scratch.hold(&self.to_be_bytes())
            }
        }
    )*};
}

big_endian!(i16, i32, i64, f32);

impl Serializer for f64 {
    #[inline]
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
        // Java writes every double NaN as this one, though it keeps the bits of a float NaN.
        const JAVA_NAN: u64 = 0x7ff8_0000_0000_0000;
        scratch.hold(&if self.is_nan() { JAVA_NAN } else { self.to_bits() }.to_be_bytes())
    }
}

impl Serializer for bool {
    #[inline]
    fn serialize<'a>(&'a self, _: &'a mut Scratch) -> Serialized<'a> {
        Ok(Some(if *self { &[1] } else { &[0] }))
    }
}

#[cfg(feature = "uuid")]
impl Serializer for uuid::Uuid {
    #[inline]
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
        scratch.hold(self.hyphenated().encode_lower(&mut Self::encode_buffer()).as_bytes())
    }
}

/// Serializes any serde value as JSON: `record.value(Json(&order))`.
#[cfg(feature = "json")]
#[derive(Clone, Copy, Debug)]
pub struct Json<T>(pub T);

#[cfg(feature = "json")]
impl<T: serde::Serialize> Serializer for Json<T> {
    #[inline]
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
        let out = scratch.buffer();
        serde_json::to_writer(&mut *out, &self.0)?;
        Ok(Some(out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(value: impl Serializer) -> Option<Vec<u8>> {
        value.serialize(&mut Scratch::new()).unwrap().map(<[u8]>::to_vec)
    }

    #[test]
    fn numbers_are_big_endian() {
        assert_eq!(bytes(-2i16).unwrap(), [0xff, 0xfe]);
        assert_eq!(bytes(258i32).unwrap(), [0, 0, 1, 2]);
        assert_eq!(bytes(258i64).unwrap(), [0, 0, 0, 0, 0, 0, 1, 2]);
        assert_eq!(bytes(1f32).unwrap(), [0x3f, 0x80, 0, 0]);
        assert_eq!(bytes(-f64::NAN).unwrap(), [0x7f, 0xf8, 0, 0, 0, 0, 0, 0]);
    }

    #[test]
    fn null_and_empty_differ() {
        assert_eq!([bytes(Null), bytes(None::<&str>)], [None, None]);
        assert_eq!([bytes(""), bytes(Some(b""))], [Some(vec![]), Some(vec![])]);
    }
}
