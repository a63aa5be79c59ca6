//! Time zones, from the bundled database and never from the machine.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use super::calendar::CYCLE_DAYS;
use super::iso::parse_offset;
use super::pattern::offset_text;
use super::{DAY, SECOND, cursor::Cursor};
use crate::Error;

const CYCLE: i64 = CYCLE_DAYS * DAY;
/// `java.util.TimeZone` knows no rules before this instant.
const YEAR_1900: i64 = -2_208_988_800_000;
/// A January and a July under the rules that hold for good.
const SEASONS: [i64; 2] = [2_115_590_400_000, 2_131_228_800_000];

/// A time zone: `Asia/Seoul`, `UTC` or `+09:00`.
#[derive(Clone, Debug)]
pub struct Zone {
    id: String,
    rules: TimeZone,
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self, Error> {
        if ["UTC", "UT", "Z"].contains(&id) {
            return Ok(Self::utc());
        }
        let named = TimeZoneDatabase::bundled().get(id).ok();
        // jiff ignores case, and Java does not.
        if let Some(rules) = named.filter(|rules| rules.iana_name() == Some(id)) {
            return Ok(Self { id: id.to_owned(), rules });
        }
        let bare = ["UTC", "GMT", "UT"].iter().find_map(|prefix| id.strip_prefix(prefix));
        let mut text = Cursor(bare.unwrap_or(id));
        let offset =
            parse_offset(&mut text).filter(|offset| text.is_empty() && offset % SECOND == 0);
        offset.and_then(Self::fixed).ok_or_else(|| {
            Error::Input("must be a zone such as UTC, Asia/Seoul or +09:00, in that case".into())
        })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

impl Zone {
    /// Coordinated Universal Time.
    pub fn utc() -> Self {
        Self { id: "UTC".to_owned(), rules: TimeZone::UTC }
    }

    pub(crate) fn fixed(offset: i64) -> Option<Self> {
        let rules = TimeZone::fixed(Offset::from_seconds((offset / SECOND).try_into().ok()?).ok()?);
        Some(if offset == 0 { Self::utc() } else { Self { id: offset_text(offset, ":"), rules } })
    }

    /// Whether it was given as an offset or as UTC, and not by a region's name.
    pub(crate) fn is_offset(&self) -> bool {
        self.id == "UTC" || self.id.starts_with(['+', '-'])
    }

    pub(crate) fn has_daylight_saving(&self) -> bool {
        self.offset(SEASONS[0]) != self.offset(SEASONS[1])
    }

    pub(crate) fn is_like_utc(&self) -> bool {
        SEASONS.iter().all(|&instant| self.offset(instant) == 0)
    }

    /// Milliseconds ahead of UTC at an instant.
    pub fn offset(&self, instant: i64) -> i64 {
        millis(self.rules.to_offset(in_range(instant)))
    }

    pub(crate) fn year(&self, instant: i64) -> i16 {
        self.rules.to_datetime(in_range(instant)).year()
    }

    /// When a local hour begins, or the time after it if it is skipped. `None` if it is no date.
    pub(crate) fn local_hour(&self, year: i16, month: i8, day: i8, hour: i8) -> Option<i64> {
        let local = DateTime::new(year, month, day, hour, 0, 0, 0).ok()?;
        Some(self.rules.to_timestamp(local).ok()?.as_millisecond())
    }

    /// The instants at which the offset changed, the latest first.
    pub(crate) fn changes_before(&self, instant: i64) -> impl Iterator<Item = i64> {
        let all = self.rules.preceding(in_range(instant)).map(|it| it.timestamp().as_millisecond());
        all.filter(|&change| self.offset(change - 1) != self.offset(change))
    }

    /// The offset of a local time: one, or those before and after a change.
    fn offsets(&self, local: i64) -> AmbiguousOffset {
        self.rules.to_ambiguous_timestamp(Offset::UTC.to_datetime(in_range(local))).offset()
    }

    /// The start of the bucket that holds `instant`. `None` if Java's arithmetic would throw.
    pub(crate) fn bucket_start(&self, instant: i64, duration: i64) -> Option<i64> {
        // The division truncates, so times before 1970 round up.
        let local = instant.checked_add(self.offset(instant))?.checked_div(duration)? * duration;
        let guess = self.offset(local);
        let offset = self.offset(local.checked_sub(guess)?);
        let is_skipped = self.offset(local.checked_sub(offset)?) != offset;
        local.checked_sub(if guess < 0 && is_skipped { guess } else { offset })
    }

    /// As Joda's parser reads a local time: the first of two, and none that was skipped.
    pub(super) fn joda_offset_of_local(&self, local: i64) -> Option<i64> {
        match self.offsets(local) {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Fold { before: offset, .. } => Some(millis(offset)),
            AmbiguousOffset::Gap { .. } => None,
        }
    }

    /// As `java.util.Calendar` reads a local time: the second of two, and a skipped one as if
    /// the clocks had not changed yet.
    pub(super) fn calendar_offset_of_local(&self, local: i64) -> i64 {
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Fold { after: offset, .. }
        | AmbiguousOffset::Gap { before: offset, .. }) = self.offsets(local);
        let offset = millis(offset);
        if local.saturating_sub(offset) < YEAR_1900 { self.standard_offset() } else { offset }
    }

    pub(super) fn calendar_offset(&self, instant: i64) -> i64 {
        if instant < YEAR_1900 { self.standard_offset() } else { self.offset(instant) }
    }

    fn standard_offset(&self) -> i64 {
        self.offset(SEASONS[0]).min(self.offset(SEASONS[1]))
    }
}

fn millis(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

/// A whole second within jiff's range, at which every zone has the same offset as at `instant`.
fn in_range(instant: i64) -> Timestamp {
    let near = if instant > 2 * CYCLE { CYCLE + instant % CYCLE } else { instant.max(-CYCLE) };
    Timestamp::from_second(near.div_euclid(SECOND)).expect("it is between the years 1570 and 2770")
}
