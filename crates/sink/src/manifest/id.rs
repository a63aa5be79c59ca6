//! A record's id, as the sink's task holds it and as an object has it. The two must agree.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use franker_testdata::json;
use memchr::memmem::Finder;
use serde::de::{self, Deserializer};

use crate::Format;
use crate::data::{Data, Value};
use crate::extractor::nested;

/// What a record is known by in an object.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Id<'a> {
    /// A whole number, or the CRC-32 of text or bytes that have no id field.
    Number(i64),
    /// A string.
    Text(Cow<'a, str>),
}

impl Id<'_> {
    /// The same id, with its own memory.
    pub fn into_owned(self) -> Id<'static> {
        match self {
            Self::Number(number) => Id::Number(number),
            Self::Text(text) => Id::Text(text.into_owned().into()),
        }
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

// Derived, it would buffer each id and try one variant after the other.
impl<'de: 'a, 'a> serde::Deserialize<'de> for Id<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IdVisitor)
    }
}

struct IdVisitor;

impl<'de> de::Visitor<'de> for IdVisitor {
    type Value = Id<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id")
    }

    fn visit_i64<E>(self, number: i64) -> Result<Id<'de>, E> {
        Ok(Id::Number(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Id<'de>, E> {
        number.try_into().map(Id::Number).map_err(E::custom)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Id<'de>, E> {
        Ok(Id::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Id<'de>, E> {
        Ok(Id::Text(text.to_owned().into()))
    }
}

/// The field that has the id: a name or, if there is no such member, names joined by dots.
#[derive(Clone, Debug)]
pub(crate) struct IdField {
    pub path: String,
    /// The name as the sink prints it, with its quotes and colon.
    label: Finder<'static>,
}

impl IdField {
    pub fn new(path: &str) -> Self {
        let mut label = Vec::new();
        json::write_string(path, &mut label);
        label.push(b':');
        Self { path: path.to_owned(), label: Finder::new(&label).into_owned() }
    }

    /// The id that an object in `format` will show for a value.
    pub fn of_value<'a>(&self, data: &'a Data, format: Format) -> Option<Id<'a>> {
        match &data.value {
            Value::String(text) => Some(self.in_bytes(text.as_bytes())),
            Value::Bytes(bytes) if format == Format::ByteArray => Some(self.in_bytes(bytes)),
            Value::Bytes(bytes) => Some(checksum(BASE64_STANDARD.encode(bytes).as_bytes())),
            _ => self.field_of(data, format),
        }
    }

    /// The same, if the field gives it.
    pub fn field_of<'a>(&self, data: &'a Data, format: Format) -> Option<Id<'a>> {
        let field = match &data.value {
            Value::String(text) => return self.in_object(text.as_bytes()),
            Value::Bytes(bytes) if format == Format::ByteArray => return self.in_object(bytes),
            // In Avro such a value is wrapped beyond recognition.
            _ if data.schema.is_none() && format != Format::Json => return None,
            root => Some(root.entry(&self.path))
                .filter(|member| !member.is_null())
                .or_else(|| Some(nested(root, &self.path)?.1))?,
        };
        match *field {
            Value::String(ref text) => Some(Id::Text(text.into())),
            Value::Int8(_) | Value::Int16(_) | Value::Int32(_) | Value::Int64(_) => {
                field.long().map(Id::Number)
            }
            _ => None,
        }
    }

    /// In a value that the sink printed as JSON.
    #[inline]
    pub fn in_json<'a>(&self, row: &'a [u8]) -> Option<Id<'a>> {
        if row.first() != Some(&b'"') {
            return self.in_object(row);
        }
        let text = json::unquote(str::from_utf8(row).ok()?).ok()?;
        Some(self.in_bytes(text.as_bytes()).into_owned())
    }

    /// In text or bytes that the sink did not look into.
    #[inline]
    pub fn in_bytes<'a>(&self, row: &'a [u8]) -> Id<'a> {
        self.in_object(row).unwrap_or_else(|| checksum(row))
    }

    #[inline]
    fn in_object<'a>(&self, row: &'a [u8]) -> Option<Id<'a>> {
        self.scan(row).or_else(|| {
            let text = str::from_utf8(row).ok().filter(|it| it.trim_start().starts_with('{'))?;
            let [found] = json::find(text, [Some(&self.path)]).ok()?;
            match found? {
                quoted if quoted.starts_with('"') => json::unquote(quoted).ok().map(Id::Text),
                number => number.parse().ok().map(Id::Number),
            }
        })
    }

    /// Finds a plain member that no nested object precedes, without parsing.
    #[inline]
    fn scan<'a>(&self, row: &'a [u8]) -> Option<Id<'a>> {
        let members = row.strip_prefix(b"{")?;
        let (before, rest) = members.split_at(self.label.find(members)?);
        if !matches!(before, [] | [.., b',']) || memchr::memchr(b'{', before).is_some() {
            return None;
        }
        match &rest[self.label.needle().len()..] {
            [b'"', text @ ..] => {
                let end = memchr::memchr2(b'"', b'\\', text).filter(|&end| text[end] == b'"')?;
                Some(Id::Text(str::from_utf8(&text[..end]).ok()?.into()))
            }
            digits => {
                let end = digits.iter().position(|byte| matches!(byte, b',' | b'}'))?;
                str::from_utf8(&digits[..end]).ok()?.parse().ok().map(Id::Number)
            }
        }
    }
}

fn checksum(bytes: &[u8]) -> Id<'static> {
    Id::Number(crc32fast::hash(bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_member_at_the_path_gives_the_id() {
        let text = |text: &'static str| Some(Id::Text(text.into()));
        let cases = [
            ("id", r#"{"a":"b","id":7}"#, Some(Id::Number(7))),
            ("id", r#"{"user":{"n":0,"id":1},"id":-2}"#, Some(Id::Number(-2))),
            ("id", r#"{"note":",\"id\":3,","x\"id":4,"id":"a\"b"}"#, text("a\"b")),
            ("id", r#"{ "id" : "é" }"#, text("é")),
            ("id", r#""{\"id\":5}""#, Some(Id::Number(5))),
            ("user.id", r#"{"id":1,"user":{"id":"u"}}"#, text("u")),
            ("id", r#"{"user":{"id":1}}"#, None),
            ("id", r#"{"id":1.5}"#, None),
            ("id", r#"{"id":"#, None),
        ];
        for (path, row, id) in cases {
            assert_eq!(IdField::new(path).in_json(row.as_bytes()), id, "{row}");
        }
    }
}
