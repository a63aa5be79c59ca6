//! Time as Java's three libraries read and print it. An instant is epoch milliseconds, over the
//! whole range of `i64`: nanoseconds read as milliseconds are a date in the year 54 million.

mod calendar;
mod cursor;
mod instant;
mod iso;
mod joda;
mod pattern;
mod simple;
mod simple_parse;
mod zone;

pub(crate) use instant::parse_instant;
pub(crate) use iso::parse_iso;
pub(crate) use joda::JodaPattern;
pub(crate) use pattern::offset_text;
pub(crate) use simple::SimpleDateFormat;
pub use zone::Zone;

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// An instant for people: `2024-08-05T00:00:00.000Z`.
pub fn rfc3339(instant: i64) -> String {
    let time = calendar::Civil::gregorian(instant);
    format!(
        "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z",
        time.year, time.month, time.day, time.hour, time.minute, time.second, time.milli
    )
}

/// A length of time for people, in the largest unit that divides it.
pub(crate) fn span(millis: i64) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| millis % size == 0).unwrap_or((1, "ms"));
    format!("{} {unit}", millis / size)
}
