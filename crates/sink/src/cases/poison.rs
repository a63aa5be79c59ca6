//! Records that the sink should not store.

use std::fmt;
use std::str::FromStr;

use serde_json::Value as Json;

use crate::origin::Carrier;
use crate::{Error, Template, TestRecord};

/// Not JSON, not a long, and not framed for a registry.
const GARBAGE: &[u8] = b"{\"cut\":";

/// What is wrong with a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// `bad-value`: bytes that no converter but those for text and bytes reads.
    BadValue,
    /// `bad-key`: the same in the key.
    BadKey,
    /// `bad-header`: the same in another header than the time's.
    BadHeader,
    /// `bad-time`: the word `yesterday`.
    BadTime,
    /// `no-time`: a missing header or a null field.
    NoTime,
    /// `no-key`: a null key.
    NoKey,
    /// `tombstone`: a null value.
    Tombstone,
}

impl Poison {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::BadValue,
        Self::BadKey,
        Self::BadHeader,
        Self::BadTime,
        Self::NoTime,
        Self::NoKey,
        Self::Tombstone,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::BadValue => "bad-value",
            Self::BadKey => "bad-key",
            Self::BadHeader => "bad-header",
            Self::BadTime => "bad-time",
            Self::NoTime => "no-time",
            Self::NoKey => "no-key",
            Self::Tombstone => "tombstone",
        }
    }

    /// Spoils `good`, which has this `id`. `None` if the record has no such part.
    pub(super) fn spoil(
        self,
        template: &Template,
        id: &Json,
        mut good: TestRecord,
    ) -> Option<TestRecord> {
        let has_time = matches!(template.time.carrier, Carrier::Header(_) | Carrier::Field(_));
        match self {
            Self::BadValue => good.value = Some(GARBAGE.into()),
            Self::BadKey => good.key = Some(GARBAGE.into()),
            Self::BadHeader => good.headers.push(("franker.poison".to_owned(), GARBAGE.into())),
            Self::BadTime | Self::NoTime if !has_time => return None,
            Self::BadTime => return template.make(id, Some("yesterday".into()), false).ok(),
            Self::NoTime => return template.make(id, None, false).ok(),
            Self::NoKey => good.key = None,
            Self::Tombstone => good.value = None,
        }
        Some(good)
    }
}

impl fmt::Display for Poison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Poison {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|poison| poison.name() == name);
        let names = Self::ALL.map(Self::name).join(", ");
        found.ok_or_else(|| Error::Input(format!("a poison is one of {names}")))
    }
}
