//! `path.format`: a Joda-Time pattern.

use super::calendar::Civil;
use super::pattern::{ERAS, HALVES, MONTHS, Pattern, Token, WEEKDAYS, name, offset_text, padded};
use super::{DAY, HOUR, MINUTE, SECOND, Zone};
use crate::{Error, Settings};

const LETTERS: &str = "GCYxweEyDMdaKhHkmsSzZ";
const ROOT_ERAS: [&str; 2] = ["BCE", "CE"];

#[derive(Clone, Debug)]
pub struct JodaPattern {
    pattern: Pattern,
    /// Otherwise the names are those of Java's root locale.
    is_english: bool,
}

impl JodaPattern {
    pub fn new(text: &str, locale: &str, zone: &Zone, settings: &Settings) -> Result<Self, Error> {
        let pattern = Pattern::new(text);
        if let Some(letter) = pattern.find(|letter, _| !LETTERS.contains(letter)) {
            let problem = format!(
                "has the letter {letter}, which Joda-Time does not know; put words in quotes: 'year'=YYYY"
            );
            return Err(settings.invalid("path.format", problem));
        }
        let names_zone = |letter, count| letter == 'z' || letter == 'Z' && count > 2;
        let is_known = |letter, count| zone.is_offset() && (letter == 'Z' || count < 4);
        if pattern
            .find(|letter, count| names_zone(letter, count) && !is_known(letter, count))
            .is_some()
        {
            return Err(settings.unmodelled("path.format", "prints the zone's name with z or ZZZ"));
        }
        // The sink takes all of `locale` for a language, so `fr-FR` is one that Java does not know.
        let is_english = locale.eq_ignore_ascii_case("en");
        let is_root = locale.contains(['-', '_']) || locale.eq_ignore_ascii_case("us");
        let is_name = |letter, count| "GEa".contains(letter) || letter == 'M' && count > 2;
        if !is_english && !is_root && pattern.find(is_name).is_some() {
            return Err(
                settings.unmodelled("locale", "selects names in a language other than English")
            );
        }
        Ok(Self { pattern, is_english })
    }

    /// `None` if the local time is beyond `i64`.
    pub fn print(&self, instant: i64, zone: &Zone) -> Option<String> {
        let offset = zone.offset(instant);
        let time = Civil::gregorian(instant.checked_add(offset)?);
        let eras = if self.is_english { ERAS } else { ROOT_ERAS };
        Some(self.pattern.print(|letter, count| match (letter, count) {
            ('y' | 'Y', 2) => padded(time.year.abs() % 100, 2),
            ('x', 2) => padded(time.week_year.abs() % 100, 2),
            ('y', _) => padded(time.year, count),
            ('Y', _) => padded(time.year_of_era(), count),
            ('x', _) => padded(time.week_year, count),
            ('C', _) => padded(time.year.abs() / 100, count),
            ('G', _) => eras[usize::from(time.year > 0)].to_owned(),
            ('M', 3..) => name(&MONTHS, time.month, count > 3 && self.is_english),
            ('E', _) => name(&WEEKDAYS, time.weekday, count > 3 && self.is_english),
            ('a', _) => HALVES[usize::from(time.hour >= 12)].to_owned(),
            ('S', _) => {
                padded(time.milli, 3).chars().chain(std::iter::repeat('0')).take(count).collect()
            }
            ('Z', 1) => offset_text(offset, ""),
            ('Z', 2) => offset_text(offset, ":"),
            ('Z' | 'z', _) => zone.to_string(),
            _ => padded(time.number(letter), count),
        }))
    }

    /// The unit of the finest field, if that is a day or less.
    pub fn finest_unit(&self) -> Option<i64> {
        let units = [("S", 1), ("s", SECOND), ("m", MINUTE), ("HhKk", HOUR), ("dDeE", DAY)];
        units.into_iter().find(|(letters, _)| self.pattern.has_any(letters)).map(|(_, unit)| unit)
    }

    pub fn slips(&self) -> impl Iterator<Item = &'static str> {
        let has = |letters| self.pattern.has_any(letters);
        let has_long_name = self.pattern.find(|letter, count| "ME".contains(letter) && count > 3);
        let own = [
            (
                matches!(self.pattern.tokens.first(), Some(Token::Literal('/'))),
                "the leading / puts // into every key; remove it",
            ),
            (
                has("x") && !has("w"),
                "xxxx is the week's year, which differs around New Year; write yyyy",
            ),
            (
                has("w") && has("yY") && !has("x"),
                "the week ww belongs to the year xxxx; with yyyy it is wrong around New Year",
            ),
            (
                has_long_name.is_some() && !self.is_english,
                "MMMM and EEEE print short names under this locale; set locale=en",
            ),
        ];
        self.pattern
            .slips()
            .chain(own.into_iter().filter_map(|(applies, slip)| applies.then_some(slip)))
    }
}
