//! `java.text.SimpleDateFormat` in an English locale: its patterns, and printing.

use super::Zone;
use super::calendar::Civil;
use super::pattern::{ERAS, HALVES, MONTHS, Pattern, WEEKDAYS, name, offset_text, padded};
use crate::{Error, Settings};

const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";

#[derive(Clone, Debug)]
pub struct SimpleDateFormat(pub(super) Pattern);

impl SimpleDateFormat {
    /// For a pattern in Connect's own code.
    pub fn fixed(text: &str) -> Self {
        Self(Pattern::new(text))
    }

    /// For the pattern in the setting `key`.
    pub fn from_settings(settings: &mut Settings, key: &str) -> Result<Option<Self>, Error> {
        let Some(text) = settings.filled(key)? else { return Ok(None) };
        let pattern = Pattern::new(&text);
        let unknown =
            pattern.find(|letter, count| !LETTERS.contains(letter) || letter == 'X' && count > 3);
        if let Some(letter) = unknown {
            let problem = format!(
                "has a run of {letter} that SimpleDateFormat does not know; put words in quotes"
            );
            return Err(settings.invalid(key, problem));
        }
        if pattern.has_open_quote {
            return Err(settings.invalid(key, "has a quote that is never closed"));
        }
        if pattern.has_any("YwWF") {
            let what = "has Y, w, W or F (the year is yyyy here) and so counts weeks by the worker's locale";
            return Err(settings.unmodelled(key, what));
        }
        Ok(Some(Self(pattern)))
    }

    pub fn slips(&self) -> impl Iterator<Item = &'static str> {
        let is_too_fine = self.0.find(|letter, count| letter == 'S' && count > 3).is_some();
        let slip =
            "S counts milliseconds, so a fraction of .123456 adds two minutes; send three digits";
        self.0.slips().chain(is_too_fine.then_some(slip))
    }

    /// Only UTC is ever printed with a pattern that names the zone.
    pub fn print(&self, instant: i64, zone: &Zone) -> String {
        let offset = zone.calendar_offset(instant);
        let time = Civil::hybrid(instant.saturating_add(offset));
        self.0.print(|letter, count| match (letter, count) {
            ('y', 2) => padded(time.year_of_era() % 100, 2),
            ('y', _) => padded(time.year_of_era(), count),
            ('G', _) => ERAS[usize::from(time.year > 0)].to_owned(),
            ('M' | 'L', 3..) => name(&MONTHS, time.month, count > 3),
            ('E', _) => name(&WEEKDAYS, time.weekday, count > 3),
            ('a', _) => HALVES[usize::from(time.hour >= 12)].to_owned(),
            ('z', ..4) => "UTC".to_owned(),
            ('z', _) => "Coordinated Universal Time".to_owned(),
            ('Z', _) => offset_text(offset, ""),
            ('X', _) => "Z".to_owned(),
            _ => padded(time.number(letter), count),
        })
    }
}
