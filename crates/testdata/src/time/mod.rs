//! Instants, and the ways to write and read them.

mod encoding;
mod parse;
mod pattern;
mod print;
mod rfc3339;
mod stamps;

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

pub use encoding::{Encoding, TimeField};
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
pub use pattern::{HALVES, MONTHS, Pattern, WEEKDAYS};
pub use stamps::{Stamps, TIME_HEADER};

use crate::error::Quoted;
use crate::{Error, Result};

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// An instant, to the nanosecond. Unlike jiff's, it reaches 9999-12-31, which tables use for "never".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    second: i64,
    nano: u32,
}

/// What a count since 1970 counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Unit {
    Seconds,
    Millis,
    Micros,
    Nanos,
}

impl Unit {
    /// How many fraction digits it resolves.
    #[inline]
    pub(crate) fn digits(self) -> usize {
        self as usize * 3
    }

    #[inline]
    pub(crate) fn per_second(self) -> i64 {
        [1, 1_000, 1_000_000, 1_000_000_000][self as usize]
    }

    #[inline]
    fn nanos(self) -> u32 {
        [1_000_000_000, 1_000_000, 1_000, 1][self as usize]
    }
}

impl Time {
    /// The present, to the microsecond.
    #[inline]
    pub fn now() -> Self {
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { second: since.as_secs() as i64, nano: since.subsec_micros() * 1000 }
    }

    /// `count` units after the start of 1970.
    #[inline]
    pub fn from_epoch(count: i64, unit: Unit) -> Self {
        let nano = count.rem_euclid(unit.per_second()) as u32 * unit.nanos();
        Self { second: count.div_euclid(unit.per_second()), nano }
    }

    /// Whole units since the start of 1970. What is finer is cut off towards the past.
    #[inline]
    pub fn to_epoch(self, unit: Unit) -> Result<i64> {
        let whole = i128::from(self.second) * i128::from(unit.per_second());
        i64::try_from(whole + i128::from(self.nano / unit.nanos()))
            .map_err(|_| error!("{self} is too far from 1970 for 64 bits of {unit:?}"))
    }

    /// Whether [`Self::to_epoch`] cuts nothing off.
    pub fn is_whole(self, unit: Unit) -> bool {
        self.nano.is_multiple_of(unit.nanos())
    }

    pub(crate) fn nanos_since(self, earlier: Self) -> i128 {
        (i128::from(self.second) - i128::from(earlier.second)) * NANOS_PER_SECOND
            + (i128::from(self.nano) - i128::from(earlier.nano))
    }

    #[inline]
    pub(crate) fn plus_micros(self, micros: i64) -> Self {
        let step = Self::from_epoch(micros, Unit::Micros);
        let nano = self.nano + step.nano;
        let seconds = step.second + i64::from(nano / Unit::Seconds.nanos());
        Self { second: self.second.saturating_add(seconds), nano: nano % Unit::Seconds.nanos() }
    }

    /// What a clock shows at `offset`.
    #[inline]
    fn civil(self, offset: Offset) -> Result<DateTime> {
        let second = self.second.saturating_add(offset.seconds().into());
        let since = SignedDuration::new(second, 0);
        let civil = DateTime::from(EPOCH).checked_add(since).ok().filter(|it| it.year() > 0);
        civil.ok_or_else(|| error!("the time is outside the years 1 to 9999"))
    }

    #[inline]
    fn from_civil(civil: DateTime, offset: Offset) -> Self {
        let days = EPOCH.duration_until(civil.date()).as_secs() / SECONDS_PER_DAY;
        let [hour, minute, second] = [civil.hour(), civil.minute(), civil.second()].map(i64::from);
        let local = days * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
        Self { second: local - i64::from(offset.seconds()), nano: civil.subsec_nanosecond() as u32 }
    }
}

/// RFC 3339, or its start. Without an offset it is in UTC.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Encoding::Rfc3339.read(text, &Zone::UTC)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        let unit = if self.is_whole(Unit::Micros) { Unit::Micros } else { Unit::Nanos };
        match rfc3339::write(*self, unit, &mut text) {
            Ok(()) => f.write_str(&String::from_utf8_lossy(&text)),
            Err(_) => write!(f, "{} s after 1970", self.second),
        }
    }
}

/// A time zone, from rules that are compiled in. The machine's own zone is never used.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// The default.
    pub const UTC: Self = Self(TimeZone::UTC);

    fn offset_at(&self, time: Time) -> Offset {
        let second = time.second.clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
        self.0.to_offset(Timestamp::from_second(second).unwrap_or_default())
    }

    /// The instant at which clocks here show `civil`, if there is exactly one.
    #[inline]
    fn resolve(&self, civil: DateTime) -> Result<Time> {
        let how_often = match self.0.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } => return Ok(Time::from_civil(civil, offset)),
            AmbiguousOffset::Gap { .. } => "never comes",
            AmbiguousOffset::Fold { .. } => "comes twice",
        };
        let name = self.0.iana_name().unwrap_or_default();
        bail!("{civil} {how_often} in {name}, where the clocks change: give its offset")
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

/// A name such as `Asia/Seoul`, or an offset such as `+09:00`.
impl FromStr for Zone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
        zone.map(Self).map_err(|_| error!("{} is no zone like Asia/Seoul or +09:00", Quoted(text)))
    }
}

/// The number of days since 1970 of `2024-08-05`.
#[cfg(feature = "avro")]
pub(crate) fn read_date(text: &str) -> Result<i64> {
    let time = rfc3339::read(text, &Zone::UTC).ok().filter(|_| text.len() == "2024-08-05".len());
    let days = time.map(|time| time.second.div_euclid(SECONDS_PER_DAY));
    days.ok_or_else(|| error!("{} is not a date like 2024-08-05", Quoted(text)))
}

#[cfg(feature = "avro")]
pub(crate) fn date_of(days: i64) -> Result<Date> {
    let time = Time::from_epoch(days.saturating_mul(SECONDS_PER_DAY), Unit::Seconds);
    Ok(time.civil(Offset::UTC)?.date())
}

#[cfg(feature = "avro")]
pub(crate) use rfc3339::{read as read_rfc3339, write as write_rfc3339};
