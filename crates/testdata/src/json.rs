//! Reads JSON in place, and builds no tree. Numbers stay text, so none loses a digit.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserializer, MapAccess};
use serde_json::value::RawValue;

use crate::error::Quoted;
use crate::{Error, Result};

/// Fails unless `text` is one JSON value.
#[inline]
pub fn check(text: &str) -> Result<()> {
    serde_json::from_str::<de::IgnoredAny>(text).map(drop).map_err(explain)
}

/// Checks that `text` is an object, and finds the JSON text at each path.
///
/// A path is a member's name or, if there is no such member, names joined by dots.
///
/// ```
/// let text = r#"{"user":{"id":7},"at":"noon"}"#;
/// let found = franker_testdata::json::find(text, [Some("user.id"), Some("at"), None])?;
/// assert_eq!(found, [Some("7"), Some(r#""noon""#), None]);
/// # Ok::<(), franker_testdata::Error>(())
/// ```
#[inline]
pub fn find<'a, const N: usize>(
    text: &'a str,
    paths: [Option<&str>; N],
) -> Result<[Option<&'a str>; N]> {
    let (mut found, mut parents) = ([None; N], [None; N]);
    members(text, |name, value| {
        for (at, path) in paths.iter().enumerate() {
            match path.and_then(|path| path.strip_prefix(&*name)) {
                Some("") => found[at] = Some(value),
                Some(rest) if rest.starts_with('.') && value.starts_with('{') => {
                    parents[at] = Some((value, &rest[1..]));
                }
                _ => {}
            }
        }
    })?;
    for (found, parent) in found.iter_mut().zip(parents) {
        if let (None, Some((object, rest))) = (*found, parent) {
            [*found] = find(object, [Some(rest)])?;
        }
    }
    Ok(found)
}

/// A string's content, or the JSON text of any other value. `value` must be valid JSON.
#[inline]
pub fn unquote(value: &str) -> Result<Cow<'_, str>> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok(value.into()),
        Some(content) if !content.contains('\\') => Ok(content.into()),
        Some(_) => serde_json::from_str(value).map(Cow::Owned).map_err(explain),
    }
}

/// Appends `text` as a JSON string.
#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a Vec takes any string");
}

#[inline]
pub(crate) fn write_integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Hands over the name and the JSON text of each member of an object.
#[inline]
pub(crate) fn members<'a>(text: &'a str, take: impl FnMut(Cow<'a, str>, &'a str)) -> Result<()> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(Members(take)).and_then(|()| parser.end()).map_err(|error| {
        if error.is_data() { error!("{} is not an object", Quoted(text)) } else { explain(error) }
    })
}

/// Words a parser's error for one line, whose number the caller knows better.
#[cold]
pub fn explain(error: serde_json::Error) -> Error {
    let text = error.to_string().replace(" at line 1 column ", " at column ");
    match error.classify() {
        serde_json::error::Category::Data => Error::new(text),
        serde_json::error::Category::Eof => error!("the JSON value is not complete: {text}"),
        _ => error!("it is not JSON: {text}"),
    }
}

struct Members<F>(F);

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, F: FnMut(Cow<'a, str>, &'a str)> de::Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((Name(name), value)) = map.next_entry::<_, &RawValue>()? {
            self.0(name, value.get());
        }
        Ok(())
    }
}
