//! How `SimpleDateFormat` parses: leniently, and without looking at what follows the pattern.

use super::calendar::{Civil, lenient_days};
use super::cursor::Cursor;
use super::pattern::{ERAS, HALVES, MONTHS, Token, WEEKDAYS};
use super::{DAY, HOUR, MINUTE, SECOND, SimpleDateFormat, Zone};
use crate::error::{Error, unmodelled};

impl SimpleDateFormat {
    /// `None` if the text does not fit. `now` decides the century of a two-digit year.
    pub fn parse(&self, text: &str, zone: &Zone, now: i64) -> Result<Option<i64>, Error> {
        let (mut text, mut fields) = (Cursor(text), Fields::default());
        let mut tokens = self.0.tokens.iter().peekable();
        while let Some(token) = tokens.next() {
            let fits = match *token {
                Token::Literal(char) => text.0.strip_prefix(char).map(|rest| text.0 = rest),
                Token::Field(letter, count) => {
                    let abuts = matches!(tokens.peek(), Some(&&Token::Field(next, count)) if is_numeric(next, count));
                    fields.read(&mut text, letter, count, abuts)?
                }
            };
            if fits.is_none() {
                return Ok(None);
            }
        }
        if fields.last("Eu").is_some() && fields.last("dD").is_none() {
            return Err(unmodelled("parsing a weekday without a day"));
        }
        Ok(Some(fields.instant(zone, now)))
    }
}

fn is_numeric(letter: char, count: usize) -> bool {
    "yDduHkKhmsS".contains(letter) || "ML".contains(letter) && count < 3
}

#[derive(Default)]
struct Fields {
    /// In the order read: of two that contradict each other, the later counts.
    values: Vec<(char, i64)>,
    has_short_year: bool,
}

impl Fields {
    /// A number that `abuts` the next one ends after `count` characters.
    fn read(
        &mut self,
        text: &mut Cursor,
        letter: char,
        count: usize,
        abuts: bool,
    ) -> Result<Option<()>, Error> {
        let start = text.0;
        text.0 = start.trim_start_matches([' ', '\t']);
        let value = match letter {
            _ if is_numeric(letter, count) => {
                let blanks = start.len() - text.0.len();
                let window = if abuts { start.get(blanks..count) } else { Some(text.0) };
                let Some((value, len)) = window.map(number).transpose()?.flatten() else {
                    return Ok(None);
                };
                if letter == 'y' {
                    self.has_short_year = count <= 2 && len == 2 && !text.0.starts_with('-');
                }
                text.0 = &text.0[len..];
                Some(value)
            }
            'M' | 'L' => name(text, &MONTHS).map(|index| index + 1),
            'E' => name(text, &WEEKDAYS),
            'a' => name(text, &HALVES),
            'G' => name(text, &ERAS),
            'X' => iso_offset(text, count),
            _ => general_offset(text)?,
        };
        Ok(value.map(|value| self.values.push((letter, value))))
    }

    fn last(&self, letters: &str) -> Option<(char, i64)> {
        self.values.iter().rev().find(|(letter, _)| letters.contains(*letter)).copied()
    }

    fn get(&self, letters: &str, default: i64) -> i64 {
        self.last(letters).map_or(default, |(_, value)| value)
    }

    fn hour(&self) -> i64 {
        let hour = |letters| match self.last(letters) {
            Some(('k', 24) | ('h', 12)) | None => 0,
            Some((_, hour)) => hour,
        };
        let has_both_halves = self.last("hK").is_some() && self.last("a").is_some();
        let rivals = if has_both_halves { "HkhKa" } else { "Hk" };
        match self.last(rivals) {
            Some(('H' | 'k', _)) => hour("Hk"),
            _ => hour("hK") + 12 * self.get("a", 0),
        }
    }

    fn instant(&self, zone: &Zone, now: i64) -> i64 {
        let year = self.get("y", 1970);
        if !self.has_short_year {
            return self.instant_in(year, zone);
        }
        // The hundred years that began 80 years ago.
        let today = Civil::gregorian(now);
        let first_year = today.year - 80;
        let start = lenient_days(first_year, today.month, today.day).saturating_mul(DAY);
        let year = first_year + (year - first_year).rem_euclid(100);
        let instant = self.instant_in(year, zone);
        let is_early = year == first_year && instant < start.saturating_add(now.rem_euclid(DAY));
        if is_early { self.instant_in(year + 100, zone) } else { instant }
    }

    fn instant_in(&self, year: i64, zone: &Zone) -> i64 {
        let year = if self.get("G", 1) == 0 { 1 - year } else { year };
        let time = self.hour() * HOUR
            + self.get("m", 0) * MINUTE
            + self.get("s", 0) * SECOND
            + self.get("S", 0);
        let (month, day) = match self.last("dD") {
            Some(('D', day)) => (1, day),
            _ => (self.get("ML", 1), self.get("d", 1)),
        };
        let days = lenient_days(year, month, day + time.div_euclid(DAY));
        let local = days.wrapping_mul(DAY).wrapping_add(time.rem_euclid(DAY));
        local.wrapping_sub(self.get("zZX", zone.calendar_offset_of_local(local)))
    }
}

/// The number at the start, cut to Java's `int`, and its length.
fn number(window: &str) -> Result<Option<(i64, usize)>, Error> {
    let mut text = Cursor(window);
    let sign = if text.eat("-") { "-" } else { "" };
    let digits = text.digits(usize::MAX);
    if digits.is_empty() {
        return Ok(None);
    }
    let exponent = text.0.strip_prefix('E').map(|rest| rest.strip_prefix('-').unwrap_or(rest));
    if exponent.is_some_and(|rest| rest.starts_with(|char: char| char.is_ascii_digit())) {
        return Err(unmodelled("a date whose number has an exponent"));
    }
    // Java reads a longer number as a double, and that saturates.
    let saturated = if sign.is_empty() { i32::MAX } else { i32::MIN };
    let value = [sign, digits].concat().parse::<i64>().map_or(saturated, |long| long as i32);
    Ok(Some((value.into(), window.len() - text.0.len())))
}

fn name(text: &mut Cursor, names: &[&str]) -> Option<i64> {
    let mut find =
        |len: usize| names.iter().position(|name| text.eat(&name[..len.min(name.len())]));
    find(usize::MAX).or_else(|| find(3)).map(|index| index as i64)
}

fn offset(text: &mut Cursor, min_digits: usize, separator: Option<&str>) -> Option<i64> {
    let (sign, hours) = (text.sign()?, text.number(min_digits, 2)?);
    let minutes = separator.map_or(Some(0), |separator| text.expect(separator)?.number(2, 2))?;
    (hours < 24 && minutes < 60).then_some(sign * (hours * HOUR + minutes * MINUTE))
}

fn iso_offset(text: &mut Cursor, count: usize) -> Option<i64> {
    if text.0.starts_with('Z') && text.eat("Z") {
        return Some(0);
    }
    offset(text, 2, [None, Some(""), Some(":")][count - 1])
}

fn general_offset(text: &mut Cursor) -> Result<Option<i64>, Error> {
    if text.eat("GMT") {
        return Ok(if text.0.starts_with(['+', '-']) {
            offset(text, 1, Some(":"))
        } else {
            Some(0)
        });
    }
    if text.eat("UTC") {
        return Ok(Some(0));
    }
    if text.0.bytes().take_while(u8::is_ascii_alphabetic).count() > 1 {
        return Err(unmodelled("parsing the name of a zone other than UTC or GMT"));
    }
    Ok(offset(text, 2, Some("")))
}
