//! Reads JSON in place, and builds no tree. Numbers stay text, so none loses a digit.

use std::borrow::Cow;
use std::fmt;

use jiter::{Jiter, Peek};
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
    let mut take = |name: &str, value: &'a str| {
        for (at, path) in paths.iter().enumerate() {
            match path.filter(|path| starts_with_member(path, name.as_bytes())) {
                Some(path) if path.len() == name.len() => found[at] = Some(value),
                Some(path) if value.starts_with('{') => {
                    parents[at] = Some((value, &path[name.len() + 1..]));
                }
                _ => {}
            }
        }
    };
    if skim(text, paths, &mut take).is_none() {
        members(text, |name, value| take(&name, value))?;
    }
    for (found, parent) in found.iter_mut().zip(parents) {
        if let (None, Some((object, rest))) = (*found, parent) {
            [*found] = find(object, [Some(rest)])?;
        }
    }
    Ok(found)
}

/// The length rules out most names, and the rest are too short to be worth a call to `memcmp`.
#[inline(always)]
fn starts_with_member(path: &str, name: &[u8]) -> bool {
    (path.len() == name.len() || path.as_bytes().get(name.len()) == Some(&b'.'))
        && path.bytes().zip(name).all(|(ours, &theirs)| ours == theirs)
}

/// Hands over the members that the paths start with, faster than [`members`]. That has the last
/// word where this gives up: on bad text, an escaped name, half a surrogate pair or deep nesting.
#[inline(always)]
fn skim<'a, const N: usize>(
    text: &'a str,
    paths: [Option<&str>; N],
    mut take: impl FnMut(&str, &'a str),
) -> Option<()> {
    let has_escapes = memchr::memchr(b'\\', text.as_bytes()).is_some();
    let mut parser = Jiter::new(text.as_bytes());
    let mut next = parser.next_object_bytes().ok()?;
    while let Some(name) = next {
        if has_escapes && name.contains(&b'\\') {
            return None;
        }
        let wanted = paths.iter().flatten().find(|path| starts_with_member(path, name));
        let wanted = wanted.map(|path| &path[..name.len()]);
        let (kind, start) = (parser.peek().ok()?, parser.current_index());
        match kind {
            Peek::String => _ = parser.known_bytes().ok()?,
            _ => parser.known_skip(kind).ok()?,
        }
        if let Some(name) = wanted {
            take(name, text.get(start..parser.current_index())?);
        }
        next = parser.next_key_bytes().ok()?;
    }
    parser.finish().ok()
}

/// A string's content, or the JSON text of any other value. `value` must be valid JSON.
#[inline]
pub fn unquote(value: &str) -> Result<Cow<'_, str>> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok(value.into()),
        Some(content) if memchr::memchr(b'\\', content.as_bytes()).is_none() => Ok(content.into()),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skimming_takes_nothing_that_the_full_parser_refuses_or_reads_otherwise() {
        const VALID: &str =
            r#" {"a" : [1,-0.5e+3,{"b":null}],"u0061":"é\"\\\u0061","":true,"c":10 }"#;
        let (mut rng, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut text: Vec<_> = VALID.chars().collect();
            for _ in 0..rng.u8(1..3) {
                let at = rng.usize(..text.len());
                let new =
                    rng.choice("{}[]\",:\\ \t\u{c}\0-+.019eEuNIé".chars().collect::<Vec<_>>());
                text.splice(at..at + rng.usize(..2), new.filter(|_| rng.u8(..4) > 0));
            }
            let (text, mut skimmed, mut read) = (String::from_iter(text), vec![], vec![]);
            let paths = [Some("a"), Some("c")];
            if skim(&text, paths, |name, value| skimmed.push((name.to_owned(), value))).is_some() {
                members(&text, |name, value| read.push((name.into_owned(), value))).expect(&text);
                read.retain(|(name, _)| paths.contains(&Some(name)));
                assert_eq!(skimmed, read, "{text}");
                taken += 1;
            }
        }
        assert!(taken > 1000);
    }

    #[test]
    fn a_member_is_found_behind_half_a_surrogate_pair_or_deep_nesting() {
        for odd in [r#""\ud83d""#.to_owned(), "[".repeat(1000) + &"]".repeat(1000)] {
            let text = format!(r#"{{"a":1,"odd":{odd},"b":{{"c":2}}}}"#);
            assert_eq!(find(&text, [Some("a"), Some("b.c")]).unwrap(), [Some("1"), Some("2")]);
        }
    }
}
