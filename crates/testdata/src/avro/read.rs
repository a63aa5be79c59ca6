//! Turns JSON into a datum. What does not fit the schema is an error, and nothing is dropped.

use std::collections::BTreeMap;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;

use super::{Field, Kind, Logical, MAX_DEPTH, Node, NodeId, Schema, decimal, write_sized};
use crate::error::Quoted;
use crate::framing::write_long;
use crate::schema::Reading;
use crate::time::{self, Pattern, Unit, Zone};
use crate::{Result, json};

/// How a value is spelt.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Json,
    /// An object of cells.
    Row,
    /// A string that holds the text of any type.
    Cell,
    /// As in a schema, where bytes are characters.
    Default,
}

struct Reader<'a> {
    schema: &'a Schema,
    reading: Reading<'a>,
    /// Bytes that may still be looked at. Nested unions could otherwise be tried for ever.
    budget: usize,
    depth: usize,
    out: &'a mut Vec<u8>,
}

impl Schema {
    /// `json` is valid, and has no space around it.
    pub(crate) fn read(&self, json: &str, reading: Reading<'_>, out: &mut Vec<u8>) -> Result<()> {
        let spelling = if reading.has_cells { Spelling::Row } else { Spelling::Json };
        Reader::new(self, json, reading, out).value(self.root, json, spelling)
    }

    /// The same for a part of a value, which is `depth` levels down.
    pub(super) fn read_part(
        &self,
        id: NodeId,
        depth: usize,
        json: &str,
        reading: Reading<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        Reader { depth, ..Reader::new(self, json, reading, out) }.value(id, json, Spelling::Json)
    }

    /// The datum of a value that the schema itself holds.
    pub(super) fn literal(&self, id: NodeId, json: &str) -> Result<Vec<u8>> {
        let reading = Reading { zone: &Zone::UTC, truncates: false, has_cells: false };
        let mut datum = Vec::new();
        Reader::new(self, json, reading, &mut datum).value(id, json, Spelling::Default)?;
        Ok(datum)
    }
}

impl<'a> Reader<'a> {
    fn new(schema: &'a Schema, json: &str, reading: Reading<'a>, out: &'a mut Vec<u8>) -> Self {
        Self { schema, reading, budget: (1 << 20) + json.len() * 2 * MAX_DEPTH, depth: 0, out }
    }

    fn value(&mut self, id: NodeId, json: &str, spelling: Spelling) -> Result<()> {
        self.budget = self.budget.saturating_sub(json.len());
        ensure!(self.budget > 0 && self.depth < MAX_DEPTH, "the value nests too deeply");
        self.depth += 1;
        let result = self.any(&self.schema.nodes[id], json, spelling);
        self.depth -= 1;
        result
    }

    fn any(&mut self, node: &Node, json: &str, spelling: Spelling) -> Result<()> {
        match &node.kind {
            Kind::Union(branches) => self.union(branches, json, spelling),
            Kind::Record(_) | Kind::Array(_) | Kind::Map(_) if spelling == Spelling::Cell => {
                self.any(node, json::unquote(json)?.trim_ascii(), Spelling::Json)
            }
            Kind::Record(fields) => self.record(fields, json, spelling),
            Kind::Array(item) => {
                let items: Vec<&RawValue> =
                    serde_json::from_str(json).map_err(|_| misfit(node, json))?;
                self.block(items, |this, it| this.value(*item, it.get(), spelling))
            }
            Kind::Map(value) => {
                let mut entries = Vec::new();
                json::members(json, |key, value| entries.push((key, value)))?;
                self.block(entries, |this, (key, json)| {
                    write_sized(key.as_bytes(), this.out);
                    this.value(*value, json, spelling.inner()).map_err(|error| error.within(&key))
                })
            }
            _ => self.scalar(node, json, spelling),
        }
    }

    fn block<T>(
        &mut self,
        items: Vec<T>,
        mut each: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        if !items.is_empty() {
            write_long(items.len() as i64, self.out);
        }
        items.into_iter().try_for_each(|item| each(self, item))?;
        self.out.push(0);
        Ok(())
    }

    fn record(&mut self, fields: &[Field], json: &str, spelling: Spelling) -> Result<()> {
        let mut members = BTreeMap::new();
        json::members(json, |name, value| _ = members.insert(name, value))?;
        let is_empty = |json| spelling == Spelling::Row && json == "\"\"";
        for field in fields {
            let result = match (members.remove(&*field.name), &field.default) {
                (Some(json), None) => self.value(field.node, json, spelling.inner()),
                (Some(json), _) if !is_empty(json) => {
                    self.value(field.node, json, spelling.inner())
                }
                (_, Some(default)) => self.value(field.node, default, Spelling::Default),
                (None, None) => self
                    .value(field.node, "null", Spelling::Json)
                    .map_err(|_| error!("it is missing, and has no default")),
            };
            result.map_err(|error| error.within(&field.name))?;
        }
        members
            .keys()
            .next()
            .map_or(Ok(()), |name| Err(error!("the schema has no such field").within(name)))
    }

    /// Takes the first branch that fits, or the one named as in Avro's JSON: `{"string":"a"}`.
    fn union(&mut self, branches: &[NodeId], json: &str, spelling: Spelling) -> Result<()> {
        let (schema, start, mut first_error) = (self.schema, self.out.len(), None);
        let is_null = json == "null" || (spelling == Spelling::Cell && json == "\"\"");
        let mut members = Vec::new();
        if json.starts_with('{') {
            json::members(json, |name, value| members.push((name, value)))?;
        }
        let wants_null = is_null && branches.iter().any(|&id| schema.is_null(id));
        let all = || branches.iter().copied().enumerate();
        let plain = all().filter(|it| schema.is_null(it.1) == wants_null).map(|it| (it, json));
        let named = all().filter_map(|it| match &members[..] {
            [(name, inner)] if *name == schema.nodes[it.1].name => Some((it, *inner)),
            _ => None,
        });
        for ((index, id), json) in plain.chain(named) {
            write_long(index as i64, self.out);
            let Err(error) = self.value(id, json, spelling) else { return Ok(()) };
            first_error.get_or_insert(error);
            self.out.truncate(start);
        }
        Err(first_error.unwrap_or_else(|| error!("{} is not null", Quoted(json))))
    }

    fn scalar(&mut self, node: &Node, json: &str, spelling: Spelling) -> Result<()> {
        let (text, is_cell) = (json::unquote(json)?, spelling == Spelling::Cell);
        let (is_string, word, misfit) =
            (json.starts_with('"'), text.trim_ascii(), || misfit(node, &text));
        let is_bare = is_cell || !is_string;
        let long = word.parse::<i64>().ok().filter(|_| is_bare);
        match (&node.kind, &node.logical) {
            (_, Logical::Timestamp(unit, pattern))
                if is_string && (pattern.is_some() || long.is_none()) =>
            {
                write_long(self.timestamp(word, *unit, pattern.as_ref())?, self.out)
            }
            (_, Logical::Date) if is_string => write_long(time::read_date(word)?, self.out),
            (_, Logical::TimeOfDay(unit)) if is_string && long.is_none() => {
                let count = self.timestamp(&format!("1970-01-01T{word}Z"), *unit, None);
                write_long(count.map_err(|_| misfit())?, self.out)
            }
            (kind, &Logical::Decimal { precision, scale })
                if !is_string || spelling != Spelling::Default =>
            {
                decimal::write(decimal::read(word, precision, scale)?, kind, self.out)?
            }
            (Kind::Null, _) if json == "null" || (is_cell && word.is_empty()) => {}
            (Kind::Boolean, _) if is_bare => {
                let truth = ["false", "true"].iter().position(|it| it.eq_ignore_ascii_case(word));
                self.out.push(truth.ok_or_else(misfit)? as u8)
            }
            (Kind::Int, _) => write_long(
                long.filter(|&it| i32::try_from(it).is_ok()).ok_or_else(misfit)?,
                self.out,
            ),
            (Kind::Long, _) => write_long(long.ok_or_else(misfit)?, self.out),
            (Kind::Float, _) => {
                self.out.extend(float::<f32>(word, is_bare).ok_or_else(misfit)?.to_le_bytes())
            }
            (Kind::Double, _) => {
                self.out.extend(float::<f64>(word, is_bare).ok_or_else(misfit)?.to_le_bytes())
            }
            (Kind::String, _) if is_string => write_sized(text.as_bytes(), self.out),
            (Kind::Enum(symbols), _) if is_string => write_long(
                symbols.iter().position(|it| it == word).ok_or_else(misfit)? as i64,
                self.out,
            ),
            (Kind::Bytes, _) if is_string => write_sized(&bytes(&text, spelling)?, self.out),
            (Kind::Fixed(size), _) if is_string => self.out.extend(
                Some(bytes(&text, spelling)?).filter(|it| it.len() == *size).ok_or_else(misfit)?,
            ),
            _ => return Err(misfit()),
        }
        Ok(())
    }

    fn timestamp(&self, text: &str, unit: Unit, pattern: Option<&Pattern>) -> Result<i64> {
        let zone = self.reading.zone;
        let time =
            pattern.map_or_else(|| time::read_rfc3339(text, zone), |it| it.read(text, zone))?;
        ensure!(
            self.reading.truncates || time.is_whole(unit),
            "{} is finer than its column: make that timestamp-micros or timestamp-nanos, or ask to truncate times",
            Quoted(text)
        );
        time.to_epoch(unit)
    }
}

impl Spelling {
    fn inner(self) -> Self {
        if self == Self::Row { Self::Cell } else { self }
    }
}

/// A number that is too large does not become infinity.
fn float<T: FromStr + Into<f64> + Copy>(word: &str, is_bare: bool) -> Option<T> {
    let is_special = matches!(word, "NaN" | "Infinity" | "-Infinity");
    word.parse().ok().filter(|&number: &T| is_special || (is_bare && number.into().is_finite()))
}

fn bytes(text: &str, spelling: Spelling) -> Result<Vec<u8>> {
    let bytes = match spelling {
        Spelling::Default => text.chars().map(|char| u8::try_from(char).ok()).collect(),
        _ => BASE64_STANDARD.decode(text).ok(),
    };
    bytes.ok_or_else(|| error!("{} is not bytes in base64", Quoted(text)))
}

fn misfit(node: &Node, text: &str) -> crate::Error {
    error!("{} does not fit the type {}", Quoted(text), node.name)
}
