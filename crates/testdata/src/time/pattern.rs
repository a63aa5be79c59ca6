//! Compiles the patterns of `java.time`.

use std::iter::Peekable;
use std::str::{Chars, FromStr};

use crate::error::Quoted;
use crate::{Error, Result};

const MAX_LEN: usize = 200;

/// The months in English.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// The weekdays in English, from Monday.
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// The halves of the day in English.
pub const HALVES: [&str; 2] = ["AM", "PM"];

/// A pattern of `java.time.format.DateTimeFormatter`, with the names and weeks of `Locale.US`.
///
/// ```
/// use franker_testdata::time::{Pattern, Zone};
///
/// let pattern: Pattern = "dd MMM yyyy HH:mm:ss.SSSSSS".parse()?;
/// let time = pattern.read("31 Dec 1969 23:59:59.999999", &Zone::UTC)?;
/// assert_eq!(time.to_string(), "1969-12-31T23:59:59.999999Z");
/// assert!("YYYY-MM-dd".parse::<Pattern>().is_err());
/// # Ok::<(), franker_testdata::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(super) text: String,
    pub(super) items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    Literal(String),
    /// With the number of letters, which is the least number of digits.
    Number(Part, usize),
    /// A name from a list, cut to so many letters.
    Name(Part, usize),
    Fraction(usize),
    Offset(OffsetStyle),
    Optional(Vec<Item>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Year,
    WeekYear,
    Week,
    Month,
    Day,
    DayOfYear,
    Weekday,
    Half,
    Hour,
    HourFrom1,
    HalfHour,
    HalfHourFrom1,
    Minute,
    Second,
}

impl Part {
    pub const COUNT: usize = Self::Second as usize + 1;

    /// The names of its values, from 1.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Month => &MONTHS,
            Self::Weekday => &WEEKDAYS,
            _ => &HALVES,
        }
    }

    pub fn is_year(self) -> bool {
        matches!(self, Self::Year | Self::WeekYear)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OffsetStyle {
    /// Whether UTC is `Z`.
    pub has_z: bool,
    pub has_colon: bool,
    pub needs_minutes: bool,
    pub has_seconds: bool,
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let items =
            compile(text).map_err(|cause| error!("the pattern {} {cause}", Quoted(text)))?;
        Ok(Self { text: text.to_owned(), items })
    }
}

fn compile(text: &str) -> Result<Vec<Item>> {
    ensure!(!text.is_empty(), "is empty");
    ensure!(text.len() <= MAX_LEN, "is longer than {MAX_LEN} bytes");
    let mut chars = text.chars().peekable();
    let items = section(&mut chars)?;
    ensure!(chars.next().is_none(), "has a ] with no [");
    let has = |part| contains(&items, part);
    ensure!(
        !has(Part::WeekYear) || has(Part::Week),
        "has Y, the year of the week, which is wrong around New Year: use y"
    );
    ensure!(!(has(Part::DayOfYear) && has(Part::Month)), "has D, the day of the year: use d");
    Ok(items)
}

fn contains(items: &[Item], wanted: Part) -> bool {
    items.iter().any(|item| match item {
        Item::Number(part, _) | Item::Name(part, _) => *part == wanted,
        Item::Optional(items) => contains(items, wanted),
        _ => false,
    })
}

/// Stops before a `]`.
fn section(chars: &mut Peekable<Chars<'_>>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    while let Some(char) = chars.next_if(|&char| char != ']') {
        items.push(match char {
            '\'' => Item::Literal(quoted(chars)?),
            '[' => {
                let inner = section(chars)?;
                chars.next();
                Item::Optional(inner)
            }
            '#' | '{' | '}' => bail!("has {char}, which is reserved: put it in single quotes"),
            'a'..='z' | 'A'..='Z' => {
                field(char, 1 + std::iter::from_fn(|| chars.next_if_eq(&char)).count())?
            }
            _ => Item::Literal(char.into()),
        });
    }
    Ok(items)
}

/// Two quotes stand for one, inside a quotation or alone.
fn quoted(chars: &mut Peekable<Chars<'_>>) -> Result<String> {
    let mut text = String::new();
    loop {
        match chars.next() {
            None => bail!("has a quote that is not closed"),
            Some('\'') if chars.next_if_eq(&'\'').is_none() => break,
            Some(char) => text.push(char),
        }
    }
    Ok(if text.is_empty() { "'".into() } else { text })
}

fn field(letter: char, count: usize) -> Result<Item> {
    let number = |part| Item::Number(part, count);
    let name = |part| Item::Name(part, if count == 4 { usize::MAX } else { 3 });
    let offset = |has_z, count| {
        let (has_colon, has_seconds) = (matches!(count, 3 | 5), count > 3);
        Item::Offset(OffsetStyle { has_z, has_colon, needs_minutes: count > 1, has_seconds })
    };
    Ok(match (letter, count) {
        ('y' | 'u', 1..=4) => number(Part::Year),
        ('Y', 1..=4) => number(Part::WeekYear),
        ('w', 1..=2) => number(Part::Week),
        ('M' | 'L', 1..=2) => number(Part::Month),
        ('M' | 'L', 3..=4) => name(Part::Month),
        ('d', 1..=2) => number(Part::Day),
        ('D', 1..=3) => number(Part::DayOfYear),
        ('E', 1..=4) => name(Part::Weekday),
        ('a', 1) => name(Part::Half),
        ('H', 1..=2) => number(Part::Hour),
        ('k', 1..=2) => number(Part::HourFrom1),
        ('K', 1..=2) => number(Part::HalfHour),
        ('h', 1..=2) => number(Part::HalfHourFrom1),
        ('m', 1..=2) => number(Part::Minute),
        ('s', 1..=2) => number(Part::Second),
        ('S', 1..=9) => Item::Fraction(count),
        ('X' | 'x', 1..=5) => offset(letter == 'X', count),
        ('Z', 1..=3) => offset(false, 2),
        ('Z', 5) => offset(true, 5),
        _ => bail!(
            "has {}, which is not supported; text goes in single quotes, as in 'T'",
            letter.to_string().repeat(count)
        ),
    })
}
