//! Whole records, as `consume -J` and `kcat -J` print them.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use franker::Header;
use franker_testdata::json;
use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess};

use super::{Format, Taken};
use crate::load::{Draft, Outlet};

pub struct Dump {
    pub keeps_partitions: bool,
    pub keeps_timestamps: bool,
}

/// A misspelt member must not make a tombstone, so none may be unknown, and `payload` is needed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a record as `consume -J` prints it")]
struct Record<'a, const RAW: bool> {
    #[serde(borrow)]
    topic: Option<Bytes<'a, RAW>>,
    partition: Option<i32>,
    ts: Option<i64>,
    #[serde(borrow)]
    headers: Option<Headers<'a, RAW>>,
    #[serde(borrow)]
    key: Option<Bytes<'a, RAW>>,
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    payload: Option<Bytes<'a, RAW>>,
    #[serde(rename = "offset")]
    _offset: Option<IgnoredAny>,
    #[serde(rename = "tstype")]
    _tstype: Option<IgnoredAny>,
    #[serde(rename = "broker")]
    _broker: Option<IgnoredAny>,
}

impl Format for Dump {
    fn take(&mut self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<Taken> {
        // kcat prints binary data as it is, inside a string.
        match (line.trim_ascii(), simdutf8::basic::from_utf8(line)) {
            ([], _) => {}
            ([b'{', ..], Ok(text)) => {
                self.send::<false>(serde_json::from_str(text).map_err(json::explain)?, outlet)?
            }
            ([b'{', ..], Err(_)) => {
                self.send::<true>(serde_json::from_slice(line).map_err(json::explain)?, outlet)?
            }
            _ => anyhow::bail!("it is not a JSON object"),
        }
        Ok(Taken::Whole)
    }
}

impl Dump {
    fn send<const RAW: bool>(
        &self,
        record: Record<'_, RAW>,
        outlet: &mut Outlet<'_>,
    ) -> Result<()> {
        let topic = bytes(&record.topic).map(str::from_utf8).transpose()?;
        ensure!(
            topic.is_some() || outlet.has_topic(),
            "the record has no topic, and there is no -t"
        );
        let headers = record.headers.iter().flat_map(|headers| &headers.0).map(|(name, value)| {
            let key = str::from_utf8(&name.0)
                .ok()
                .context("a header's name is not UTF-8, and franker writes names only as text")?;
            Ok(Header { key, value: bytes(value) })
        });
        let timestamp = record.ts.filter(|_| self.keeps_timestamps);
        ensure!(
            timestamp != Some(-1),
            r#"the record has no timestamp, and franker writes none without one: for the present, remove its "ts" or give --timestamp now"#
        );
        let draft = Draft {
            topic,
            partition: record.partition.filter(|&it| self.keeps_partitions && it != -1),
            timestamp,
            key: bytes(&record.key).or(outlet.fixed_key()),
            value: bytes(&record.payload),
            time: None,
        };
        outlet.send_with(draft, headers.collect::<Result<Vec<_>>>()?)
    }
}

fn bytes<'a, const RAW: bool>(field: &'a Option<Bytes<'_, RAW>>) -> Option<&'a [u8]> {
    field.as_ref().map(|it| &*it.0)
}

/// A string or `{"base64":"..."}`. If `RAW`, only a string, which need not be UTF-8.
struct Bytes<'a, const RAW: bool>(Cow<'a, [u8]>);

impl<'de: 'a, 'a, const RAW: bool> Deserialize<'de> for Bytes<'a, RAW> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        if RAW {
            parser.deserialize_bytes(BytesVisitor)
        } else {
            parser.deserialize_any(BytesVisitor)
        }
        .map(Self)
    }
}

struct BytesVisitor;

impl<'de> de::Visitor<'de> for BytesVisitor {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a string, null or {"base64":"..."}"#)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.as_bytes().into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        self.visit_bytes(text.as_bytes())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(bytes.to_vec().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        if map.next_key::<String>()?.is_none_or(|name| name != "base64") {
            return Err(de::Error::invalid_type(de::Unexpected::Other("an object"), &self));
        }
        let bytes = BASE64_STANDARD.decode(map.next_value::<String>()?);
        bytes
            .map(Cow::Owned)
            .map_err(|error| de::Error::custom(format_args!("bad base64: {error}")))
    }
}

/// Names and values in turn, or an object, as some versions of kcat print.
#[derive(Default)]
struct Headers<'a, const RAW: bool>(Vec<(Bytes<'a, RAW>, Option<Bytes<'a, RAW>>)>);

impl<'de: 'a, 'a, const RAW: bool> Deserialize<'de> for Headers<'a, RAW> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(Self::default())
    }
}

impl<'de: 'a, 'a, const RAW: bool> de::Visitor<'de> for Headers<'a, RAW> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of names and values in turn")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(name) = list.next_element()? {
            let value = list
                .next_element()?
                .ok_or_else(|| de::Error::custom("the last header has no value"))?;
            self.0.push((name, value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(header) = map.next_entry()? {
            self.0.push(header);
        }
        Ok(self)
    }
}
