//! Decodes a datum, and prints it as plain JSON or as JsonConverter's payload.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Kind, Logical, MAX_DEPTH, Node, NodeId, Schema, connect, decimal};
use crate::framing::read_long;
use crate::time::{self, Encoding, Time, Unit, Zone};
use crate::{Result, json};

/// Items of no size could otherwise make a few bytes print without end.
const MAX_LEN: usize = 256 << 20;

struct Printer<'a> {
    schema: &'a Schema,
    input: &'a [u8],
    /// `None` for Connect, which takes times as numbers.
    zone: Option<&'a Zone>,
    out: &'a mut Vec<u8>,
}

impl Schema {
    /// Appends a datum as JSON: unions bare, bytes in base64, timestamps by their patterns.
    pub fn to_json(&self, datum: &[u8], zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        Printer { schema: self, input: datum, zone: Some(zone), out }.all()
    }

    /// The same for the first datum of `data`, which then starts with the next.
    pub fn next_to_json(&self, data: &mut &[u8], zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        let mut printer = Printer { schema: self, input: data, zone: Some(zone), out };
        printer.value(self.root, 0)?;
        *data = &data[data.len() - printer.input.len()..];
        Ok(())
    }

    /// Appends a datum as the payload that goes with [`Self::connect_schema`].
    pub fn to_connect_payload(&self, datum: &[u8], out: &mut Vec<u8>) -> Result<()> {
        Printer { schema: self, input: datum, zone: None, out }.all()
    }
}

impl<'a> Printer<'a> {
    fn all(mut self) -> Result<()> {
        self.value(self.schema.root, 0)?;
        ensure!(self.input.is_empty(), "{} bytes follow the datum", self.input.len());
        Ok(())
    }

    fn value(&mut self, id: NodeId, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_DEPTH && self.out.len() < MAX_LEN,
            "the value is too deep or too large"
        );
        let node = &self.schema.nodes[id];
        match &node.kind {
            Kind::Null => self.out.extend(b"null"),
            Kind::Boolean => {
                let word = if self.take(1)? == [0] { "false" } else { "true" };
                self.out.extend(word.bytes());
            }
            Kind::Int | Kind::Long => self.integer(&node.logical)?,
            Kind::Float => self.array().and_then(|it| self.float(f32::from_le_bytes(it)))?,
            Kind::Double => self.array().and_then(|it| self.float(f64::from_le_bytes(it)))?,
            Kind::Bytes => self.sized().and_then(|it| self.bytes(node, it))?,
            Kind::Fixed(size) => self.take(*size).and_then(|it| self.bytes(node, it))?,
            Kind::String => self.string()?,
            Kind::Enum(symbols) => json::write_string(self.choice(symbols)?, self.out),
            Kind::Array(item) => self.blocks(*b"[]", |this| this.value(*item, depth + 1))?,
            Kind::Map(value) => self.blocks(*b"{}", |this| {
                this.string()?;
                this.out.push(b':');
                this.value(*value, depth + 1)
            })?,
            Kind::Union(branches) => {
                let id = *self.choice(branches)?;
                if self.zone.is_some()
                    || self.schema.is_null(id)
                    || self.schema.sole_branch(branches).is_some()
                {
                    return self.value(id, depth + 1);
                }
                self.object(
                    [(connect::branch_name(&self.schema.nodes[id]), id)].into_iter(),
                    depth,
                )?
            }
            Kind::Record(fields) => {
                self.object(fields.iter().map(|it| (&*it.name, it.node)), depth)?
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        members: impl Iterator<Item = (&'a str, NodeId)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(b'{');
        for (at, (name, id)) in members.enumerate() {
            self.out.extend((at > 0).then_some(b','));
            json::write_string(name, self.out);
            self.out.push(b':');
            self.value(id, depth + 1).map_err(|error| error.within(name))?;
        }
        self.out.push(b'}');
        Ok(())
    }

    fn blocks(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open);
        let start = self.out.len();
        while let Some(count) = Some(read_long(&mut self.input)?).filter(|&count| count != 0) {
            if count < 0 {
                read_long(&mut self.input)?;
            }
            for _ in 0..count.unsigned_abs() {
                self.out.extend((self.out.len() > start).then_some(b','));
                item(self)?;
            }
        }
        self.out.push(close);
        Ok(())
    }

    /// A time that no calendar shows stays a number, which reads back as the same.
    fn integer(&mut self, logical: &Logical) -> Result<()> {
        let (number, start) = (read_long(&mut self.input)?, self.out.len());
        let is_text = match (logical, self.zone) {
            (Logical::Timestamp(unit, Some(pattern)), Some(zone)) => {
                let time = Time::from_epoch(number, *unit);
                self.quoted(|out| pattern.write(time, zone, out))
            }
            (Logical::Timestamp(unit, None), Some(zone)) => {
                let time = Time::from_epoch(number, *unit);
                match unit {
                    Unit::Nanos => self.quoted(|out| time::write_rfc3339(time, *unit, out)),
                    _ => Encoding::Rfc3339.write_json(time, zone, self.out).is_ok(),
                }
            }
            (Logical::Date, Some(_)) => self.quoted(|out| {
                time::date_of(number).map(|date| out.extend(date.to_string().bytes()))
            }),
            _ => false,
        };
        if !is_text {
            self.out.truncate(start);
            json::write_integer(number, self.out);
        }
        Ok(())
    }

    fn quoted(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> bool {
        let mut scratch = franker::Scratch::new();
        let text = scratch.buffer();
        write(text).map(|()| json::write_string(&String::from_utf8_lossy(text), self.out)).is_ok()
    }

    fn float<T: Into<f64> + serde::Serialize + Copy>(&mut self, number: T) -> Result<()> {
        let word = match number.into() {
            wide if wide.is_finite() => {
                return serde_json::to_writer(&mut *self.out, &number).map_err(json::explain);
            }
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        };
        ensure!(self.zone.is_some(), "JsonConverter would read {word} as 0");
        json::write_string(word, self.out);
        Ok(())
    }

    fn bytes(&mut self, node: &Node, bytes: &[u8]) -> Result<()> {
        if let (Logical::Decimal { scale, .. }, Some(_)) = (&node.logical, self.zone) {
            return decimal::print(bytes, *scale, self.out);
        }
        json::write_string(&BASE64_STANDARD.encode(bytes), self.out);
        Ok(())
    }

    fn string(&mut self) -> Result<()> {
        let text = str::from_utf8(self.sized()?).map_err(|_| error!("a string is not UTF-8"))?;
        json::write_string(text, self.out);
        Ok(())
    }

    fn choice<T>(&mut self, items: &'a [T]) -> Result<&'a T> {
        let index = usize::try_from(read_long(&mut self.input)?).ok();
        index.and_then(|index| items.get(index)).ok_or_else(|| error!("an index is out of range"))
    }

    fn sized(&mut self) -> Result<&'a [u8]> {
        let len = read_long(&mut self.input)?;
        self.take(len.try_into().unwrap_or(usize::MAX))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.input.split_off(..len).ok_or_else(|| error!("the datum is cut off"))
    }
}
