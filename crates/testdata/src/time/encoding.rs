//! The forms that a time takes in a header or a field.

use std::ops::Range;
use std::str::FromStr;

use super::{Pattern, Time, Unit, Zone, rfc3339};
use crate::error::Quoted;
use crate::{Error, Result, json};

/// 1979 to 2286. In any other unit, or as `yyyyMMddHHmm`, these are no plausible time.
const PLAINLY_MILLIS: Range<i64> = 300_000_000_000..10_000_000_000_000;

/// How a time is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Encoding {
    /// `rfc3339`: in UTC, always with six fraction digits.
    #[default]
    Rfc3339,
    /// `rfc3339-millis`: with three, which a Connect worker outside UTC misreads in a header.
    Rfc3339Millis,
    /// `epoch-s`, `epoch-ms`, `epoch-us` or `epoch-ns`: a decimal count since 1970.
    Epoch(Unit),
    /// `int64`: milliseconds since 1970 in eight bytes, big-endian.
    Int64,
    /// Anything else is a `java.time` pattern.
    Pattern(Pattern),
}

impl Encoding {
    /// Appends `time`. Only a pattern uses `zone`. Digits that do not fit are cut, never rounded.
    #[inline]
    pub fn write(&self, time: Time, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Rfc3339 => rfc3339::write(time, Unit::Micros, out)?,
            Self::Rfc3339Millis => rfc3339::write(time, Unit::Millis, out)?,
            Self::Epoch(unit) => json::write_integer(time.to_epoch(*unit)?, out),
            Self::Int64 => out.extend(time.to_epoch(Unit::Millis)?.to_be_bytes()),
            Self::Pattern(pattern) => pattern.write(time, zone, out)?,
        }
        Ok(())
    }

    /// Appends `time` as a JSON number or string.
    #[inline]
    pub fn write_json(&self, time: Time, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        if let Some(unit) = self.unit() {
            json::write_integer(time.to_epoch(unit)?, out);
            return Ok(());
        }
        out.push(b'"');
        let start = out.len();
        self.write(time, zone, out)?;
        let is_special = |byte: &u8| matches!(byte, ..0x20 | b'"' | b'\\');
        if matches!(self, Self::Pattern(_)) && out[start..].iter().any(is_special) {
            let text = out.split_off(start);
            out.pop();
            json::write_string(&String::from_utf8_lossy(&text), out);
        } else {
            out.push(b'"');
        }
        Ok(())
    }

    /// Reads a time. One with no offset is in `zone`.
    ///
    /// The RFC 3339 encodings also read a number that can only be milliseconds since 1970.
    #[inline]
    pub fn read(&self, text: &str, zone: &Zone) -> Result<Time> {
        let text = text.trim_ascii();
        match (self, self.unit()) {
            (Self::Pattern(pattern), _) => pattern.read(text, zone),
            (_, Some(unit)) => read_count(text, unit),
            _ if text.is_empty() => bail!("there is no time"),
            _ if text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) => {
                match text.parse() {
                    Ok(count) if PLAINLY_MILLIS.contains(&count) => {
                        Ok(Time::from_epoch(count, Unit::Millis))
                    }
                    _ => bail!(
                        "{} could be several times: name its encoding, such as epoch-s, epoch-ms or a pattern",
                        Quoted(text)
                    ),
                }
            }
            _ => rfc3339::read(text, zone),
        }
    }

    /// What it counts, if it is a number.
    #[inline]
    pub(crate) fn unit(&self) -> Option<Unit> {
        match self {
            Self::Epoch(unit) => Some(*unit),
            Self::Int64 => Some(Unit::Millis),
            _ => None,
        }
    }
}

/// A count may have a fraction, as in `1722816000.123`.
fn read_count(text: &str, unit: Unit) -> Result<Time> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let room = Unit::Nanos.digits() - unit.digits();
    let fraction = fraction.trim_end_matches('0');
    let is_digits = fraction.len() <= room && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let (Ok(count), true) = (whole.parse(), is_digits) else {
        bail!("{} is not a number of {unit:?} since 1970", Quoted(text));
    };
    let nanos = fraction.parse().unwrap_or(0u32) * 10u32.pow((room - fraction.len()) as u32);
    let (count, nanos) = match whole.starts_with('-') && nanos > 0 {
        true => (i64::saturating_sub(count, 1), unit.nanos() - nanos),
        false => (count, nanos),
    };
    let time = Time::from_epoch(count, unit);
    Ok(Time { nano: time.nano + nanos, ..time })
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "rfc3339" => Self::Rfc3339,
            "rfc3339-millis" => Self::Rfc3339Millis,
            "epoch-s" => Self::Epoch(Unit::Seconds),
            "epoch-ms" => Self::Epoch(Unit::Millis),
            "epoch-us" => Self::Epoch(Unit::Micros),
            "epoch-ns" => Self::Epoch(Unit::Nanos),
            "int64" => Self::Int64,
            _ => Self::Pattern(text.parse().map_err(|cause| {
                error!(
                    "it is none of rfc3339, rfc3339-millis, epoch-s, epoch-ms, epoch-us, epoch-ns and int64, and {cause}"
                )
            })?),
        })
    }
}

/// A header or a field that holds a time: `NAME` or `NAME:ENCODING`.
#[derive(Clone, Debug)]
pub struct TimeField {
    /// The header's name, or the field's path.
    pub name: String,
    /// `None` leaves it to the schema, or else to RFC 3339.
    pub encoding: Option<Encoding>,
}

impl FromStr for TimeField {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, encoding) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        ensure!(!name.is_empty(), "the name is missing");
        Ok(Self { name: name.to_owned(), encoding: encoding.map(str::parse).transpose()? })
    }
}
