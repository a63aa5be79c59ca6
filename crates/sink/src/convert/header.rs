//! How `SimpleHeaderConverter` guesses a type from text.

use bigdecimal::{BigDecimal, ToPrimitive, Zero};

use crate::data::{Data, Logical, Schema, TIME_FORMS, Type, Value};
use crate::error::{Error, unmodelled};
use crate::worker::Jvm;

const DELIMITERS: &[u8] = b"\",:[]{}";
const MAX_DEPTH: usize = 100;
const MAX_NUMBER_LEN: usize = 1000;
/// In an array or map, a number is widened to the last of these that occurs there.
const NUMBERS: [Type; 6] =
    [Type::Int8, Type::Int16, Type::Int32, Type::Int64, Type::Float32, Type::Float64];

/// `None` for text that is not well-formed.
type Parsed = Result<Option<Data>, Error>;

pub fn infer(text: &str, jvm: Jvm) -> Result<Data, Error> {
    let parsed = Parser { rest: text, jvm }.value(0)?;
    Ok(parsed.unwrap_or_else(|| string(text)))
}

fn string(text: &str) -> Data {
    Data::primitive(Value::String(text.to_owned()))
}

/// Java's `trim`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|char| char <= ' ')
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    jvm: Jvm<'a>,
}

impl<'a> Parser<'a> {
    /// A delimiter, or the text up to the next one that no backslash escapes.
    fn token(&mut self) -> Option<&'a str> {
        let mut escaped = false;
        let end = self.rest.bytes().position(|byte| {
            let ends = !escaped && DELIMITERS.contains(&byte);
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let token;
        (token, self.rest) = self.rest.split_at(end.map_or(self.rest.len(), |end| end.max(1)));
        (!token.is_empty()).then_some(token)
    }

    /// Passes over `word` if it is next, and over blanks before it even if it is not.
    fn eat(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let Some(token) = ahead.token().map(trim) else { return false };
        if token.is_empty() && !ahead.rest.is_empty() {
            *self = ahead;
            return self.eat(word);
        }
        if token == word {
            *self = ahead;
        }
        token == word
    }

    fn value(&mut self, depth: usize) -> Parsed {
        if depth > MAX_DEPTH {
            return Err(unmodelled(format_args!("a header nested more than {MAX_DEPTH} deep")));
        }
        if depth > 0 && self.eat("\"") {
            return self.quoted();
        }
        let start = *self;
        for (word, value) in [
            ("null", Value::Null),
            ("true", Value::Boolean(true)),
            ("false", Value::Boolean(false)),
        ] {
            if self.eat(word) && (depth > 0 || self.rest.is_empty()) {
                return Ok(Some(Data::primitive(value)));
            }
            *self = start;
        }
        let is_array = self.eat("[");
        if is_array || self.eat("{") {
            if let Some(container) =
                if is_array { self.array(depth + 1)? } else { self.map(depth + 1)? }
            {
                return Ok(Some(container));
            }
            *self = start;
        }
        match self.token() {
            None => Ok(None),
            Some(token) if trim(token).is_empty() => Ok(Some(string(token))),
            Some(token) => self.scalar(trim(token)),
        }
    }

    fn scalar(&mut self, token: &str) -> Parsed {
        if token.starts_with(|char: char| char.is_numeric() && !char.is_ascii()) {
            return Err(unmodelled("a header that starts with a digit outside ASCII"));
        }
        if token.starts_with(|char: char| char.is_ascii_digit()) {
            // The colons of a time of day cut it into five tokens.
            let mut ahead = *self;
            if let Some(rest) = (0..4).map(|_| ahead.token()).collect::<Option<String>>()
                && let Some(time) = self.time(&[token, &rest].concat())?
            {
                *self = ahead;
                return Ok(Some(time));
            }
            if let Some(time) = self.time(token)? {
                return Ok(Some(time));
            }
        }
        number(token)
    }

    fn time(&self, text: &str) -> Parsed {
        let text = text.replace("\\:", ":");
        let len = text.encode_utf16().count();
        let Some((logical, _, format)) = TIME_FORMS.iter().find(|form| form.1 == len) else {
            return Ok(None);
        };
        let instant = format.parse(&text, self.jvm.zone, self.jvm.now)?;
        Ok(instant.map(|instant| Data::new(logical.schema(), Value::Date(instant))))
    }

    fn quoted(&mut self) -> Parsed {
        let mut text = String::new();
        while !self.eat("\"")
            && let Some(token) = self.token()
        {
            text += token;
        }
        Ok(Some(self.time(&text)?.unwrap_or_else(|| string(&text))))
    }

    fn array(&mut self, depth: usize) -> Parsed {
        let mut items = Vec::new();
        let mut is_closed = self.eat("]");
        while !is_closed {
            let Some(item) = self.value(depth)? else { return Ok(None) };
            items.push(item);
            let has_comma = self.eat(",");
            is_closed = self.eat("]");
            if !has_comma && !is_closed {
                return Ok(None);
            }
        }
        Ok(align(items).map(|items| Data::new(Schema::of(Type::Array(None)), Value::Array(items))))
    }

    fn map(&mut self, depth: usize) -> Parsed {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        while !self.eat("}") {
            let key = self.value(depth)?.filter(|key| !key.value.is_null() && self.eat(":"));
            let Some(key) = key else { return Ok(None) };
            let Some(value) = self.value(depth)? else { return Ok(None) };
            keys.push(key);
            values.push(value);
            self.eat(",");
        }
        let values =
            if common_schema(&keys).is_some() { align(values) } else { Some(bare(values)) };
        let entries =
            align(keys).zip(values).map(|(keys, values)| keys.into_iter().zip(values).collect());
        Ok(entries.map(|entries| Data::new(Schema::of(Type::Map(None, None)), Value::Map(entries))))
    }
}

fn bare(items: Vec<Data>) -> Vec<Value> {
    items.into_iter().map(|item| item.value).collect()
}

fn common_schema(items: &[Data]) -> Option<Schema> {
    let rank = |schema: &Schema| NUMBERS.iter().position(|kind| *kind == schema.kind);
    let mut schemas = items.iter().filter_map(|item| item.schema.as_deref());
    let first = schemas.next()?;
    let common = schemas.try_fold(first, |common, next| match common.kind == next.kind {
        true => Some(next),
        false => Some(if rank(common)? > rank(next)? { common } else { next }),
    });
    common.cloned()
}

/// Converts items to their common type, if they have one. `None` if one does not convert.
fn align(items: Vec<Data>) -> Option<Vec<Value>> {
    let Some(common) = common_schema(&items) else { return Some(bare(items)) };
    let convert = |value: Value| match (common.logical(), &value) {
        (_, Value::Null) => None,
        (Some(Logical::Decimal), _) | (Some(_), Value::Date(_)) => Some(value),
        (Some(logical), _) => logical.date(value.long()?).ok(),
        _ if NUMBERS.contains(&common.kind) => value.to_number(&common.kind),
        _ => Some(value),
    };
    bare(items).into_iter().map(convert).collect()
}

/// The narrowest type that holds a whole number. Any other loses digits as a FLOAT32, if it fits.
fn number(token: &str) -> Parsed {
    let is_decimal =
        token.bytes().all(|byte| b"0123456789+-.eE".contains(&byte)) && !token.starts_with('.');
    let (true, Ok(float), Ok(double)) = (is_decimal, token.parse::<f32>(), token.parse::<f64>())
    else {
        return Ok(None);
    };
    if token.len() > MAX_NUMBER_LEN {
        return Err(unmodelled(format_args!("a number of more than {MAX_NUMBER_LEN} characters")));
    }
    let has_int_scale =
        |decimal: &BigDecimal| decimal.fractional_digit_count().unsigned_abs() <= i32::MAX as u64;
    let Some(decimal) = token.parse().ok().filter(has_int_scale) else { return Ok(None) };
    // The size is checked first, as a huge exponent makes exact arithmetic endless.
    let is_whole = (0.5..1e19).contains(&double.abs()) && decimal.is_integer();
    let whole =
        if decimal.is_zero() { Some(0) } else { is_whole.then(|| decimal.to_i64()).flatten() };
    let scale = decimal.fractional_digit_count();
    let value = match whole {
        Some(whole) => {
            let mut narrowed =
                NUMBERS.iter().filter_map(|kind| Value::Int64(whole).to_number(kind));
            narrowed.find(|value| value.long() == Some(whole)).unwrap_or(Value::Int64(whole))
        }
        None if scale != 0 && float.is_finite() => Value::Float32(float),
        None if scale != 0 && double.is_finite() => Value::Float64(double),
        None => return Ok(Some(Data::new(Logical::Decimal.schema(), Value::Decimal(decimal)))),
    };
    Ok(Some(Data::primitive(value)))
}
