//! Writes a time by a pattern.

use jiff::ToSpan;
use jiff::civil::DateTime;

use super::pattern::{Item, OffsetStyle, Part, Pattern};
use super::rfc3339::fill;
use super::{Time, Zone};
use crate::Result;

impl Pattern {
    /// Appends `time` as clocks in `zone` show it. Digits that do not fit are cut, never rounded.
    pub fn write(&self, time: Time, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        let offset = zone.offset_at(time);
        let shown = Shown { civil: time.civil(offset)?, nano: time.nano, offset: offset.seconds() };
        shown.write(&self.items, out)
    }
}

struct Shown {
    civil: DateTime,
    nano: u32,
    offset: i32,
}

impl Shown {
    fn write(&self, items: &[Item], out: &mut Vec<u8>) -> Result<()> {
        for item in items {
            match *item {
                Item::Literal(ref text) => out.extend_from_slice(text.as_bytes()),
                Item::Number(part, 2) if part.is_year() => {
                    pad(value(part, self.civil)? % 100, 2, out)
                }
                Item::Number(part, width) => pad(value(part, self.civil)?, width, out),
                Item::Name(part, len) => out
                    .extend(part.names()[value(part, self.civil)? as usize - 1].bytes().take(len)),
                Item::Fraction(digits) => {
                    pad(self.nano / 10u32.pow(9 - digits as u32), digits, out)
                }
                Item::Offset(style) => write_offset(self.offset, style, out),
                Item::Optional(ref items) => self.write(items, out)?,
            }
        }
        Ok(())
    }
}

pub(super) fn value(part: Part, civil: DateTime) -> Result<u32> {
    // A week starts on Sunday, and belongs to the year of its Saturday.
    let saturday = || {
        let days = 6 - civil.weekday().to_sunday_zero_offset();
        civil.date().checked_add(days.days()).map_err(|_| error!("the week ends after 9999"))
    };
    let hour = i16::from(civil.hour());
    let value = match part {
        Part::Year => civil.year(),
        Part::WeekYear => saturday()?.year(),
        Part::Week => (saturday()?.day_of_year() - 1) / 7 + 1,
        Part::Month => civil.month().into(),
        Part::Day => civil.day().into(),
        Part::DayOfYear => civil.day_of_year(),
        Part::Weekday => civil.weekday().to_monday_one_offset().into(),
        Part::Half => hour / 12 + 1,
        Part::Hour => hour,
        Part::HourFrom1 => (hour + 23) % 24 + 1,
        Part::HalfHour => hour % 12,
        Part::HalfHourFrom1 => (hour + 11) % 12 + 1,
        Part::Minute => civil.minute().into(),
        Part::Second => civil.second().into(),
    };
    Ok(value as u32)
}

fn pad(number: u32, width: usize, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + width.max(number.max(1).ilog10() as usize + 1), 0);
    fill(&mut out[start..], number);
}

fn write_offset(offset: i32, style: OffsetStyle, out: &mut Vec<u8>) {
    let size = offset.unsigned_abs();
    let size = if style.has_seconds { size } else { size - size % 60 };
    if size == 0 && style.has_z {
        return out.push(b'Z');
    }
    out.push(if offset < 0 && size > 0 { b'-' } else { b'+' });
    pad(size / 3600, 2, out);
    let (minutes, seconds) = (size / 60 % 60, size % 60);
    for (number, is_shown) in
        [(minutes, style.needs_minutes || minutes > 0), (seconds, seconds > 0)]
    {
        if is_shown {
            out.extend(style.has_colon.then_some(b':'));
            pad(number, 2, out);
        }
    }
}
