//! A value a line, which may give the record its key and its time.

use anyhow::{Context, Result, anyhow};
use franker_testdata::time::{Encoding, Time, TimeField, Zone};
use franker_testdata::{Encoder, Schema, json};

use super::{Format, Taken};
use crate::args::EventTime;
use crate::load::{Draft, Outlet};

pub struct Values {
    encoder: Encoder,
    key_field: Option<String>,
    clock: Option<Clock>,
    encoded: Vec<u8>,
}

/// Reads `--time-from`.
pub struct Clock {
    field: String,
    /// For a number, and for other text.
    encodings: [Encoding; 2],
    /// Whether a cell of digits is text all the same, as with `yyyyMMdd`.
    has_pattern: bool,
    zone: Zone,
    time: EventTime,
}

/// A field's text.
#[derive(Clone, Copy)]
pub(super) enum Found<'a> {
    Missing,
    Null,
    Number(&'a str),
    Text(&'a str),
    Cell(&'a str),
}

impl Clock {
    pub fn new(field: TimeField, encoder: &Encoder, zone: Zone, time: EventTime) -> Self {
        let column = encoder
            .schema()
            .and_then(|schema| schema.time_encodings(respell(&field.name, &schema.field_names())));
        let encodings = match (field.encoding, column) {
            (Some(given), _) => [given.clone(), given],
            (None, Some((number, pattern))) => [number, pattern.unwrap_or_default()],
            (None, None) => Default::default(),
        };
        let has_pattern = matches!(encodings[1], Encoding::Pattern(_));
        Self { field: field.name, encodings, has_pattern, zone, time }
    }

    #[inline]
    fn read(&self, found: Found<'_>) -> Result<Time> {
        let ([number, other], field) = (&self.encodings, &self.field);
        let (encoding, text) = match found {
            Found::Number(text) => (number, text),
            Found::Cell(text) if !self.has_pattern && text.trim_ascii().parse::<i64>().is_ok() => {
                (number, text)
            }
            Found::Cell(text) | Found::Text(text) => (other, text),
            Found::Missing | Found::Null => {
                return Err(anyhow!("field '{field}' is missing or null, so there is no time"));
            }
        };
        Ok(encoding.read(text, &self.zone).map_err(|error| error.within(field))?)
    }
}

impl Values {
    pub fn new(encoder: Encoder, key_field: Option<String>, clock: Option<Clock>) -> Self {
        Self { encoder, key_field, clock, encoded: Vec::new() }
    }

    /// The key's, and the time's.
    pub(super) fn fields(&self) -> [Option<&str>; 2] {
        [self.key_field.as_deref(), self.clock.as_ref().map(|clock| &*clock.field)]
    }

    /// Empty if there is no schema.
    pub(super) fn schema_fields(&self) -> Vec<String> {
        self.encoder.schema().map(Schema::field_names).unwrap_or_default()
    }

    /// `json` is valid. It is an object of cells if `is_row`.
    #[inline]
    pub(super) fn send(
        &mut self,
        json: &[u8],
        is_row: bool,
        [key, time]: [Found<'_>; 2],
        outlet: &mut Outlet<'_>,
    ) -> Result<()> {
        let key = match (key, &self.key_field) {
            (Found::Missing, Some(field)) => {
                return Err(anyhow!("field '{field}' is missing, so there is no key"));
            }
            (Found::Missing | Found::Null | Found::Cell(""), _) => outlet.fixed_key(),
            (Found::Number(text) | Found::Text(text) | Found::Cell(text), _) => {
                Some(text.as_bytes())
            }
        };
        let value = if self.encoder.keeps_json() {
            json
        } else {
            let encode = if is_row { Encoder::encode_row } else { Encoder::encode };
            self.encoded.clear();
            encode(&self.encoder, text(json)?, &mut self.encoded)?;
            &self.encoded
        };
        let Some(clock) = &mut self.clock else { return outlet.send(key, Some(value)) };
        let time = clock.read(time)?;
        let draft = Draft {
            key,
            value: Some(value),
            timestamp: clock.time.timestamp(time)?,
            time: Some(time),
            ..Draft::default()
        };
        outlet.send_with(draft, clock.time.stamps.at(time)?)
    }
}

impl Format for Values {
    #[inline]
    fn take(&mut self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<Taken> {
        let line = text(line)?.trim_ascii();
        let raw = match self.fields() {
            _ if line.is_empty() => return Ok(Taken::Whole),
            [None, None] => json::check(line).map(|()| [None; 2]),
            fields => json::find(line, fields),
        };
        let raw = raw.map_err(|error| advise(error, line))?;
        let texts = [
            json::unquote(raw[0].unwrap_or_default())?,
            json::unquote(raw[1].unwrap_or_default())?,
        ];
        let found = |at: usize| match raw[at] {
            None => Found::Missing,
            Some("null") => Found::Null,
            Some(raw) if raw.starts_with('"') => Found::Text(&texts[at]),
            Some(raw) => Found::Number(raw),
        };
        self.send(line.as_bytes(), false, [found(0), found(1)], outlet).map(|()| Taken::Whole)
    }
}

/// Many a JSON file is one array, or is indented.
#[cold]
fn advise(error: franker_testdata::Error, line: &str) -> anyhow::Error {
    let filter = match line {
        "{" => ".",
        _ if line.starts_with('[') => "'.[]'",
        _ => return error.into(),
    };
    anyhow!("{error}; each record needs a line of its own, as jq -c {filter} writes them")
}

/// The one of `known` that differs from `name` only in letter case, if there is just one.
pub(super) fn respell<'a>(name: &'a str, known: &'a [String]) -> &'a str {
    let lower = |text: &'a str| text.chars().flat_map(char::to_lowercase);
    let mut alike = known.iter().filter(|it| lower(it).eq(lower(name)));
    match (alike.next(), alike.next()) {
        (Some(only), None) => only,
        _ => name,
    }
}

#[inline]
pub(super) fn text(line: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(line)
        .ok()
        .context("it is not UTF-8: name the file's encoding, as in --encoding windows-1252")
}
