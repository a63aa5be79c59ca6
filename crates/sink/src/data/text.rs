//! Values as text.

use std::fmt::{self, Display, LowerExp};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bigdecimal::BigDecimal;

use super::{Data, Logical, Value};
use crate::time::{DAY, SimpleDateFormat, Zone, rfc3339};

/// The longest excerpt of a value in an explanation, in characters.
const EXCERPT_LEN: usize = 200;

/// How Connect writes and recognizes times, with the length of each form. The `Z` is a literal.
pub(crate) static TIME_FORMS: LazyLock<[(Logical, usize, SimpleDateFormat); 3]> =
    LazyLock::new(|| {
        [
            (Logical::Time, 13, SimpleDateFormat::fixed("HH:mm:ss.SSS'Z'")),
            (Logical::Date, 10, SimpleDateFormat::fixed("yyyy-MM-dd")),
            (Logical::Timestamp, 24, SimpleDateFormat::fixed("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")),
        ]
    });

impl Value {
    /// The string that Connect makes of a single value, on a worker in `zone`.
    pub(crate) fn to_java_string(&self, zone: &Zone) -> String {
        match *self {
            Self::String(ref text) => text.clone(),
            Self::Bytes(ref bytes) => BASE64_STANDARD.encode(bytes),
            Self::Date(instant) => {
                let [time, date, timestamp] = &*TIME_FORMS;
                let (.., format) = match instant {
                    ..DAY => time,
                    _ if instant % DAY == 0 => date,
                    _ => timestamp,
                };
                format.print(instant, zone)
            }
            _ => self.to_string(),
        }
    }

    pub(crate) fn excerpt(&self) -> String {
        let text = self.to_string();
        match text.char_indices().nth(EXCERPT_LEN) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }
}

/// For people. Numbers are spelled as in Java.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::Int8(number) => write!(f, "{number}"),
            Self::Int16(number) => write!(f, "{number}"),
            Self::Int32(number) => write!(f, "{number}"),
            Self::Int64(number) => write!(f, "{number}"),
            Self::Float32(number) => f.write_str(&float(*number)),
            Self::Float64(number) => f.write_str(&float(*number)),
            Self::Decimal(number) => f.write_str(&decimal(number)),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::Date(instant) => f.write_str(&rfc3339(*instant)),
            Self::Array(items) => write!(f, "[{}]", list(&mut items.iter().map(Self::to_string))),
            Self::Map(entries) => {
                write!(
                    f,
                    "{{{}}}",
                    list(&mut entries.iter().map(|(key, value)| format!("{key}: {value}")))
                )
            }
            Self::Struct(fields) => {
                write!(
                    f,
                    "{{{}}}",
                    list(
                        &mut fields.iter().map(|(field, value)| format!("{}: {value}", field.name))
                    )
                )
            }
        }
    }
}

/// The type and the start of the value, for people.
impl Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.schema, &self.value) {
            (_, Value::Null) => f.write_str("null"),
            (None, value) => write!(f, "schemaless {} {}", self.type_name(), value.excerpt()),
            (_, value) => write!(f, "{} {}", self.type_name(), value.excerpt()),
        }
    }
}

fn float<F: Copy + Display + LowerExp + Into<f64>>(number: F) -> String {
    let with_point =
        |text: &str| if text.contains('.') { text.to_owned() } else { format!("{text}.0") };
    let size = number.into().abs();
    match format!("{number:e}").split_once('e') {
        None => number.to_string().replace("inf", "Infinity"),
        Some(_) if size == 0.0 || (1e-3..1e7).contains(&size) => with_point(&number.to_string()),
        Some((digits, exponent)) => format!("{}E{exponent}", with_point(digits)),
    }
}

fn decimal(number: &BigDecimal) -> String {
    let (unscaled, scale) = number.as_bigint_and_exponent();
    let digits = unscaled.magnitude().to_string();
    let exponent = digits.len() as i64 - 1 - scale;
    if scale >= 0 && exponent >= -6 {
        return number.to_plain_string();
    }
    let (sign, (first, rest)) = (if unscaled < 0.into() { "-" } else { "" }, digits.split_at(1));
    format!("{sign}{first}{}{rest}E{exponent:+}", if rest.is_empty() { "" } else { "." })
}
