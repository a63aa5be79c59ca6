//! ISO 8601 as Joda's `dateTimeParser` reads it, for the `RecordField` extractor.

use super::cursor::Cursor;
use super::{DAY, HOUR, MINUTE, SECOND, Zone, calendar};
use crate::error::{Class, Java};

/// Text without an offset is local time in `zone`.
pub fn parse_iso(text: &str, zone: &Zone) -> Java<i64> {
    let Some(Parts { days, time, offset }) = parts(Cursor(text)) else {
        let cause = "is neither epoch milliseconds nor ISO 8601 such as 2024-08-05T00:00:00Z";
        return Err(Class::IllegalArgument.because(cause));
    };
    let no_such_time =
        || Class::IllegalFieldValue.because("names a date or time that does not exist");
    let local =
        days.and_then(|days| days.checked_mul(DAY)?.checked_add(time?)).ok_or_else(no_such_time)?;
    let offset = offset.or_else(|| zone.joda_offset_of_local(local)).ok_or_else(|| {
        Class::IllegalInstant.because(format_args!(
            "names a time that the clocks skipped in {zone}, the worker's zone; add an offset"
        ))
    })?;
    local.checked_sub(offset).ok_or_else(no_such_time)
}

/// Well-formed text. The date and the time are `None` if they are out of range.
struct Parts {
    days: Option<i64>,
    time: Option<i64>,
    offset: Option<i64>,
}

fn parts(mut text: Cursor) -> Option<Parts> {
    let is_time_alone = text.0.starts_with(['T', 't']);
    let days = if is_time_alone { Some(0) } else { date(&mut text)? };
    let (mut time_of_day, mut offset) = (None, None);
    if text.eat("T") {
        time_of_day = text.attempt(time);
        offset = if text.eat("Z") { Some(0) } else { text.attempt(parse_offset) };
    }
    let is_whole = text.is_empty() && (time_of_day.is_some() || !is_time_alone);
    is_whole.then_some(Parts { days, time: time_of_day.unwrap_or(Some(0)), offset })
}

fn date(text: &mut Cursor) -> Option<Option<i64>> {
    let year = text.sign().unwrap_or(1) * text.number(1, 9)?;
    let next = |text: &mut Cursor, max| text.attempt(|text| text.expect("-")?.number(1, max));
    if let Some(week) = text.attempt(|text| text.expect("-W")?.number(1, 2)) {
        return Some(calendar::week_days(year, week, next(text, 1).unwrap_or(1)));
    }
    if let Some(day) = text.attempt(|text| text.expect("-")?.number(3, 3)) {
        return Some(calendar::ordinal_days(year, day));
    }
    let month = next(text, 2).unwrap_or(1);
    Some(calendar::days(year, month, next(text, 2).unwrap_or(1)))
}

fn time(text: &mut Cursor) -> Option<Option<i64>> {
    let hour = text.number(1, 2)?;
    let (mut millis, mut unit, mut exists) = (hour * HOUR, HOUR, hour < 24);
    while unit > SECOND
        && let Some(number) = text.attempt(|text| text.expect(":")?.number(1, 2))
    {
        unit /= 60;
        millis += number * unit;
        exists &= number < 60;
    }
    millis += text.attempt(|text| fraction(text, unit, 9)).unwrap_or(0);
    Some(exists.then_some(millis))
}

/// A fraction of `unit`. Each digit's share is cut to a tenth of a millisecond.
fn fraction(text: &mut Cursor, unit: i64, max_digits: usize) -> Option<i64> {
    let digits = (text.eat(".") || text.eat(",")).then(|| text.digits(max_digits))?;
    let shares = std::iter::successors(Some(unit), |share| Some(share / 10));
    let tenths: i64 =
        digits.bytes().zip(shares).map(|(digit, share)| i64::from(digit - b'0') * share).sum();
    (!digits.is_empty()).then_some(tenths / 10)
}

/// `+09`, `+0900` or `+09:00`, and on to seconds and their fraction.
pub fn parse_offset(text: &mut Cursor) -> Option<i64> {
    let sign = text.sign()?;
    let mut millis = text.number(2, 2).filter(|&hours| hours < 24)? * HOUR;
    let separator = if text.0.starts_with(':') { ":" } else { "" };
    for unit in [MINUTE, SECOND] {
        match text.attempt(|text| text.expect(separator)?.number(2, 2).filter(|&n| n < 60)) {
            Some(number) => millis += number * unit,
            None => return Some(sign * millis),
        }
    }
    Some(sign * (millis + text.attempt(|text| fraction(text, SECOND, 3)).unwrap_or(0)))
}
