//! Times as `2024-08-05T00:00:00.000000Z`.

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::{Time, Unit, Zone};
use crate::Result;
use crate::error::Quoted;

const FRACTION_START: usize = 20;
/// `00` to `99`.
const PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut number) = ([[0; 2]; 100], 0);
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

/// Appends the time in UTC, with all the fraction digits of `unit`.
#[inline]
pub fn write(time: Time, unit: Unit, out: &mut Vec<u8>) -> Result<()> {
    let civil = time.civil(Offset::UTC)?;
    let mut text = *b"0000-00-00T00:00:00.000000000";
    fill(&mut text[..4], civil.year() as u32);
    let parts = [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()];
    for (part, start) in parts.into_iter().zip([5, 8, 11, 14, 17]) {
        fill(&mut text[start..start + 2], part as u32);
    }
    fill(&mut text[FRACTION_START..], time.nano);
    out.extend_from_slice(&text[..FRACTION_START + unit.digits()]);
    out.push(b'Z');
    Ok(())
}

/// Writes the last digits of `number`, with zeros in front.
#[inline(always)]
pub(super) fn fill(digits: &mut [u8], mut number: u32) {
    let (odd, pairs) = digits.as_rchunks_mut();
    for pair in pairs.iter_mut().rev() {
        *pair = PAIRS[(number % 100) as usize];
        number /= 100;
    }
    odd.fill(b'0' + (number % 10) as u8);
}

/// Also takes a space for the `T`, and a text that stops early. One with no offset is in `zone`.
#[inline]
pub fn read(text: &str, zone: &Zone) -> Result<Time> {
    let pieces = Pieces::parse(text).ok().filter(|it| it.time_zone_annotation().is_none());
    let Some(pieces) = pieces else {
        bail!(
            "{} is not a time like 2024-08-05T09:30:00Z; another form needs its pattern, such as dd/MM/yyyy HH:mm",
            Quoted(text)
        );
    };
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    match pieces.to_numeric_offset() {
        Some(offset) => Ok(Time::from_civil(civil, offset)),
        None => zone.resolve(civil),
    }
}
