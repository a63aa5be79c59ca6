//! What the patterns of Joda and of `SimpleDateFormat` have in common.

pub use franker_testdata::time::{HALVES, MONTHS, WEEKDAYS};

use super::{HOUR, MINUTE};

pub const ERAS: [&str; 2] = ["BC", "AD"];

#[derive(Clone, Debug)]
pub enum Token {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub tokens: Vec<Token>,
    pub has_open_quote: bool,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let (mut tokens, mut quoted) = (Vec::new(), false);
        let mut chars = text.chars().peekable();
        while let Some(char) = chars.next() {
            if char == '\'' && chars.next_if_eq(&'\'').is_none() {
                quoted = !quoted;
            } else if char.is_ascii_alphabetic() && !quoted {
                let repeats = std::iter::from_fn(|| chars.next_if_eq(&char)).count();
                tokens.push(Token::Field(char, 1 + repeats));
            } else {
                tokens.push(Token::Literal(char));
            }
        }
        Self { tokens, has_open_quote: quoted }
    }

    /// The first field whose letter and count pass the test.
    pub fn find(&self, test: impl Fn(char, usize) -> bool) -> Option<char> {
        self.tokens.iter().find_map(|token| match *token {
            Token::Field(letter, count) if test(letter, count) => Some(letter),
            _ => None,
        })
    }

    pub fn has_any(&self, letters: &str) -> bool {
        self.find(|letter, _| letters.contains(letter)).is_some()
    }

    /// Mistakes that both dialects accept in silence.
    pub fn slips(&self) -> impl Iterator<Item = &'static str> {
        let has = |letters| self.has_any(letters);
        [
            (
                has("D") && has("M"),
                "DD is the day of the year, which is right only in January; write dd",
            ),
            (has("m") && !has("HhKk"), "mm is the minute; write MM for the month"),
            (
                has("hK") && !has("aHk"),
                "hh and KK count 12 hours, so morning and evening merge; write HH",
            ),
        ]
        .into_iter()
        .filter_map(|(applies, slip)| applies.then_some(slip))
    }

    pub fn print(&self, field: impl Fn(char, usize) -> String) -> String {
        let mut text = String::new();
        for token in &self.tokens {
            match *token {
                Token::Literal(char) => text.push(char),
                Token::Field(letter, count) => text += &field(letter, count),
            }
        }
        text
    }
}

/// At least `width` digits, after the sign.
pub fn padded(number: i64, width: usize) -> String {
    let digits = number.unsigned_abs().to_string();
    [if number < 0 { "-" } else { "" }, &"0".repeat(width.saturating_sub(digits.len())), &digits]
        .concat()
}

/// The name of a month or weekday, counted from 1.
pub fn name(names: &[&str], number: i64, in_full: bool) -> String {
    let name = names[number as usize - 1];
    if in_full { name } else { &name[..3] }.to_owned()
}

pub fn offset_text(offset: i64, separator: &str) -> String {
    let (sign, size) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    format!("{sign}{:02}{separator}{:02}", size / HOUR, size % HOUR / MINUTE)
}
