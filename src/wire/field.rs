//! The types that a message field can have.

use std::fmt;
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::{DecodeError, Decoder, Encoder, ErrorCode};

pub trait Field: Sized {
    fn encode(&self, out: &mut Encoder);
    fn decode(input: &mut Decoder) -> Result<Self, DecodeError>;
    /// The type in the terms of Apache's JSON schemas, against which the tables are checked.
    fn describe() -> Type;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Named as Apache names it: `int32`, `string`, `records`.
    Primitive(&'static str),
    Nullable(Box<Type>),
    Array(Box<Type>),
    Struct(Vec<FieldSchema>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldSchema {
    pub name: &'static str,
    pub ty: Type,
    pub versions: RangeInclusive<i16>,
    pub tag: Option<u64>,
    /// The value when the field is absent, as `Debug` prints it.
    pub default: String,
}

/// A topic id. All zeros means "none".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub u128);

impl Uuid {
    pub const NONE: Self = Self(0);
}

/// Record batches, end to end, in any number of chunks. Decoding gives one chunk, or none for null.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records(pub Vec<Bytes>);

impl Records {
    /// The batches as one buffer. Copies only if there are several chunks.
    pub fn to_bytes(&self) -> Bytes {
        match &self.0[..] {
            [only] => only.clone(),
            chunks => chunks.concat().into(),
        }
    }
}

/// A message of SASL. It may hold a password, so `Debug` shows only its length.
#[derive(Clone, Default, PartialEq)]
pub struct AuthBytes(pub Bytes);

impl fmt::Debug for AuthBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

/// Implements `Field` for a type that is stored as a big-endian integer.
macro_rules! fixed_width {
    ($($type:ty = $name:literal as $int:ty, $to_int:expr, $from_int:expr;)*) => {$(
        impl Field for $type {
            fn encode(&self, out: &mut Encoder) {
                out.put(&<$int>::to_be_bytes($to_int(*self)));
            }

            fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
                input.take_array().map(<$int>::from_be_bytes).map($from_int)
            }

            fn describe() -> Type {
                Type::Primitive($name)
            }
        }
    )*};
}

fixed_width! {
    i8 = "int8" as i8, i8::from, i8::from;
    i16 = "int16" as i16, i16::from, i16::from;
    i32 = "int32" as i32, i32::from, i32::from;
    i64 = "int64" as i64, i64::from, i64::from;
    bool = "bool" as u8, u8::from, |byte| byte != 0;
    Uuid = "uuid" as u128, |id: Uuid| id.0, Uuid;
    ErrorCode = "int16" as i16, |code: ErrorCode| code.0, ErrorCode;
}

impl Field for Option<String> {
    fn encode(&self, out: &mut Encoder) {
        out.put_string(self.as_deref());
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        input.take_string()
    }

    fn describe() -> Type {
        Type::Nullable(Box::new(String::describe()))
    }
}

impl Field for String {
    fn encode(&self, out: &mut Encoder) {
        out.put_string(Some(self));
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        input.take_string()?.ok_or(DecodeError::Invalid("null string"))
    }

    fn describe() -> Type {
        Type::Primitive("string")
    }
}

impl<T: Field> Field for Option<Vec<T>> {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Some(items) => items.encode(out),
            None => out.put_len(None),
        }
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        let len = input.take_len()?;
        len.map(|len| (0..len).map(|_| T::decode(input)).collect()).transpose()
    }

    fn describe() -> Type {
        Type::Nullable(Box::new(Vec::<T>::describe()))
    }
}

impl<T: Field> Field for Vec<T> {
    fn encode(&self, out: &mut Encoder) {
        out.put_len(Some(self.len()));
        self.iter().for_each(|item| item.encode(out));
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        Option::<Self>::decode(input)?.ok_or(DecodeError::Invalid("null array"))
    }

    fn describe() -> Type {
        Type::Array(Box::new(T::describe()))
    }
}

impl Field for AuthBytes {
    fn encode(&self, out: &mut Encoder) {
        out.put_len(Some(self.0.len()));
        out.put(&self.0);
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        // Some brokers send null for nothing.
        let len = input.take_len()?.unwrap_or(0);
        input.take_bytes(len).map(Self)
    }

    fn describe() -> Type {
        Type::Primitive("bytes")
    }
}

impl Field for Records {
    fn encode(&self, out: &mut Encoder) {
        out.put_len(Some(self.0.iter().map(Bytes::len).sum()));
        self.0.iter().for_each(|chunk| out.put_shared(chunk));
    }

    fn decode(input: &mut Decoder) -> Result<Self, DecodeError> {
        let bytes = input.take_len()?.map(|len| input.take_bytes(len)).transpose()?;
        Ok(Self(bytes.into_iter().collect()))
    }

    fn describe() -> Type {
        Type::Nullable(Box::new(Type::Primitive("records")))
    }
}
