//! Reads a time by a pattern. It is strict: there is no 30 February.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::pattern::{Item, OffsetStyle, Part, Pattern};
use super::{Time, Zone, print};
use crate::Result;
use crate::error::Quoted;

impl Pattern {
    /// Reads all of `text`. A time with no offset is in `zone`, and a date alone is its midnight.
    pub fn read(&self, text: &str, zone: &Zone) -> Result<Time> {
        let mut found = Found { rest: text.as_bytes(), ..Found::default() };
        let time = match found.take(&self.items) {
            Some(()) if found.rest.is_empty() => found.resolve(zone),
            _ => Err(error!("they differ at byte {}", text.len() - found.rest.len() + 1)),
        };
        time.map_err(|cause| {
            error!("{} does not fit the pattern {}: {cause}", Quoted(text), Quoted(&self.text))
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Found<'a> {
    rest: &'a [u8],
    parts: [Option<(Part, u32)>; Part::COUNT],
    nano: u32,
    offset: Option<i32>,
}

impl Found<'_> {
    fn take(&mut self, items: &[Item]) -> Option<()> {
        for (at, item) in items.iter().enumerate() {
            match *item {
                Item::Literal(ref text) => self.rest = self.rest.strip_prefix(text.as_bytes())?,
                Item::Number(part, width) => self.take_number(part, width, &items[at + 1..])?,
                Item::Name(part, len) => self.take_name(part, len)?,
                Item::Fraction(digits) => {
                    self.nano = self.digits(digits)? * 10u32.pow(9 - digits as u32)
                }
                Item::Offset(style) => self.offset = Some(self.take_offset(style)?),
                Item::Optional(ref items) => {
                    let mut attempt = *self;
                    if attempt.take(items).is_some() {
                        *self = attempt;
                    }
                }
            }
        }
        Some(())
    }

    /// A number of free width leaves the digits that its neighbours need, as in `Hmm`.
    fn take_number(&mut self, part: Part, width: usize, next: &[Item]) -> Option<()> {
        let needed = next.iter().map_while(|item| match item {
            Item::Number(_, width) | Item::Fraction(width) => Some(width),
            _ => None,
        });
        let is_short_year = part.is_year() && width == 2;
        let most = match part {
            Part::Year | Part::WeekYear if !is_short_year => 4,
            Part::DayOfYear => 3,
            _ => 2,
        };
        let digits = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = self.digits(digits.saturating_sub(needed.sum()).clamp(width, most))?;
        self.set(part, if is_short_year { 2000 + number } else { number })
    }

    fn take_name(&mut self, part: Part, len: usize) -> Option<()> {
        let (number, rest) = (1..).zip(part.names()).find_map(|(number, name)| {
            let (start, rest) = self.rest.split_at_checked(len.min(name.len()))?;
            start.eq_ignore_ascii_case(&name.as_bytes()[..start.len()]).then_some((number, rest))
        })?;
        self.rest = rest;
        self.set(part, number)
    }

    fn take_offset(&mut self, style: OffsetStyle) -> Option<i32> {
        let (first, rest) = self.rest.split_first()?;
        self.rest = rest;
        let sign = match first {
            b'Z' if style.has_z => return Some(0),
            b'+' => 1,
            b'-' => -1,
            _ => return None,
        };
        let hours = self.digits(2)?;
        let minutes = self.sixtieths(style).or((!style.needs_minutes).then_some(0))?;
        let seconds = if style.has_seconds { self.sixtieths(style).unwrap_or(0) } else { 0 };
        Some(sign * (hours * 3600 + minutes * 60 + seconds) as i32)
    }

    /// Takes nothing unless it succeeds.
    fn sixtieths(&mut self, style: OffsetStyle) -> Option<u32> {
        let mut attempt = *self;
        if style.has_colon {
            attempt.rest = attempt.rest.strip_prefix(b":")?;
        }
        attempt.digits(2).filter(|&number| number < 60).inspect(|_| *self = attempt)
    }

    fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        let push = |number, &digit| Some(number * 10 + char::from(digit).to_digit(10)?);
        digits.iter().try_fold(0, push).inspect(|_| self.rest = rest)
    }

    /// A part that comes twice must not change.
    fn set(&mut self, part: Part, number: u32) -> Option<()> {
        (self.parts[part as usize].get_or_insert((part, number)).1 == number).then_some(())
    }

    fn get(&self, part: Part) -> Option<u32> {
        self.parts[part as usize].map(|(_, number)| number)
    }

    fn resolve(&self, zone: &Zone) -> Result<Time> {
        let [minute, second] =
            [Part::Minute, Part::Second].map(|it| self.get(it).unwrap_or(0) as i8);
        let time = jiff::civil::Time::new(self.hour()? as i8, minute, second, self.nano as i32);
        let time = time.map_err(|_| error!("there is no such time of day"))?;
        let civil = DateTime::from_parts(self.date()?, time);
        for &(part, number) in self.parts.iter().flatten() {
            ensure!(print::value(part, civil)? == number, "its parts contradict each other");
        }
        match self.offset.map(Offset::from_seconds) {
            Some(Ok(offset)) => Ok(Time::from_civil(civil, offset)),
            Some(Err(_)) => bail!("there is no such offset"),
            None => zone.resolve(civil),
        }
    }

    fn date(&self) -> Result<Date> {
        let date =
            match [Part::Year, Part::Month, Part::Day, Part::DayOfYear].map(|it| self.get(it)) {
                [Some(year), Some(month), Some(day), _] => {
                    Date::new(year as i16, month as i8, day as i8)
                }
                [Some(year), _, _, Some(day)] => Date::new(year as i16, 1, 1)
                    .and_then(|start| start.with().day_of_year(day as i16).build()),
                _ => bail!("a year, a month and a day are needed"),
            };
        date.map_err(|_| error!("there is no such date"))
    }

    fn hour(&self) -> Result<u32> {
        let of_day = self.get(Part::Hour).or(self.get(Part::HourFrom1).map(|hour| hour % 24));
        let of_half = self.get(Part::HalfHour).or(self.get(Part::HalfHourFrom1));
        Ok(match (of_day, of_half, self.get(Part::Half)) {
            (Some(hour), ..) => hour,
            (None, Some(hour), Some(half)) => hour % 12 + 12 * (half - 1),
            (None, Some(_), None) => bail!("h and K count to 12, so they need a; H counts to 24"),
            (None, None, _) => 0,
        })
    }
}
