//! `java.time.Instant.parse` of Java 17, for the header extractor.

use super::cursor::Cursor;
use super::{DAY, HOUR, MINUTE, SECOND, calendar};

const MAX_YEAR: i64 = 1_000_000_000;

/// Epoch milliseconds, which may be beyond `i64`.
pub fn parse_instant(text: &str) -> Option<i128> {
    let text = &mut Cursor(text);
    let year = year(text)?;
    let mut next = |before| text.expect(before)?.number(2, 2);
    let days = calendar::days(year, next("-")?, next("-")?)?;
    let clock = (next("T")?, next(":")?, next(":")?);
    let fraction = if text.eat(".") { text.digits(9) } else { "" };
    let time = match clock {
        (24, 0, 0) if fraction.bytes().all(|digit| digit == b'0') => DAY,
        (23, 59, 60) => DAY - SECOND,
        (hour @ ..24, minute @ ..60, second @ ..60) => {
            hour * HOUR + minute * MINUTE + second * SECOND
        }
        _ => return None,
    };
    let millis: i64 = format!("{fraction:0<3.3}").parse().ok()?;
    let offset = if text.eat("Z") { 0 } else { offset(text)? };
    text.is_empty().then(|| i128::from(days) * i128::from(DAY) + i128::from(time + millis - offset))
}

fn year(text: &mut Cursor) -> Option<i64> {
    let year = match text.sign() {
        None => text.number(4, 4)?,
        Some(1) => text.number(5, 10)?,
        Some(_) => -text.number(4, 10).filter(|&year| year != 0)?,
    };
    (year.abs() <= MAX_YEAR).then_some(year)
}

fn offset(text: &mut Cursor) -> Option<i64> {
    let sixtieths =
        |text: &mut Cursor| text.expect(":")?.number(2, 2).filter(|&number| number < 60);
    let (sign, hours, minutes) = (text.sign()?, text.number(2, 2)?, sixtieths(text)?);
    let size = hours * HOUR + minutes * MINUTE + text.attempt(sixtieths).unwrap_or(0) * SECOND;
    (size <= 18 * HOUR).then_some(sign * size)
}
