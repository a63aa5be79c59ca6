//! `HeaderFrom`, `InsertHeader` and `DropHeaders`.

use super::{Apply, Side, edit_map, new_struct, require_map, require_struct, with_defaults};
use crate::convert::header;
use crate::data::{Data, Type};
use crate::error::{Class, Error, Java};
use crate::origin::{Carrier, Origin};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

pub struct HeaderFrom {
    side: Side,
    fields: Vec<String>,
    headers: Vec<String>,
    moves: bool,
    with_defaults: bool,
}

impl HeaderFrom {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let (fields, headers) =
            (settings.required_list("fields")?, settings.required_list("headers")?);
        if fields.len() != headers.len() {
            return Err(settings.invalid("headers", "must name one header for each field"));
        }
        let moves = settings.exact_choice("operation", &[("move", true), ("copy", false)])?;
        let moves = moves.ok_or_else(|| settings.invalid("operation", "must be set"))?;
        Ok(Self { side, fields, headers, moves, with_defaults: with_defaults(settings)? })
    }

    fn take_from_map(&self, data: &mut Data) -> Java<Vec<Data>> {
        let taken = self
            .fields
            .iter()
            .map(|name| Data::schemaless(data.value.entry(name).clone()))
            .collect();
        let is_moved = |key: &crate::data::Value| {
            self.moves && self.fields.iter().any(|name| key.is_text(name))
        };
        edit_map(&mut data.value, |map| {
            require_map(map).map(|it| it.retain(|(key, _)| !is_moved(key)))
        })?;
        Ok(taken)
    }

    fn take_from_struct(&self, data: &mut Data) -> Java<Vec<Data>> {
        let old = require_struct(&data.value)?;
        let take = |name: &String| match old.get(name, self.with_defaults) {
            Ok((field, value)) => Ok(Data::new(field.schema.clone(), value.clone())),
            Err(_) => {
                Err(Class::NullPointer.because(format_args!("the schema has no field {name}")))
            }
        };
        let taken = self.fields.iter().map(take).collect::<Java<_>>()?;
        if self.moves {
            let kept =
                old.schema().fields().iter().filter(|field| !self.fields.contains(&field.name));
            let schema = old.schema().basics(Type::Struct(kept.cloned().collect()));
            *data = new_struct(schema, |field| {
                Ok(old.get(&field.name, self.with_defaults)?.1.clone())
            })?;
        }
        Ok(taken)
    }
}

impl Apply for HeaderFrom {
    fn trace_back(&self, origin: &mut Origin) {
        if let (Side::Value, Carrier::Header(name)) = (self.side, &origin.carrier)
            && let Some(at) = self.headers.iter().rposition(|header| header == name)
        {
            origin.carrier = Carrier::Field(vec![self.fields[at].clone()]);
        }
    }

    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let data = self.side.of(record);
        let taken = if data.schema.is_some() {
            self.take_from_struct(data)?
        } else {
            self.take_from_map(data)?
        };
        record.headers.extend(self.headers.iter().cloned().zip(taken));
        Ok(())
    }
}

pub struct InsertHeader {
    header: String,
    literal: String,
}

impl InsertHeader {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let literal = settings.text("value.literal")?;
        let literal = literal.ok_or_else(|| settings.invalid("value.literal", "must be set"))?;
        Ok(Self { header: settings.required("header")?, literal })
    }
}

impl Apply for InsertHeader {
    fn apply(&self, record: &mut SinkRecord, jvm: Jvm) -> Java<()> {
        record.headers.push((self.header.clone(), header::infer(&self.literal, jvm)?));
        Ok(())
    }

    fn shows_values(&self) -> bool {
        false
    }
}

pub struct DropHeaders(Vec<String>);

impl DropHeaders {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        settings.required_list("headers").map(Self)
    }
}

impl Apply for DropHeaders {
    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        record.headers.retain(|(name, _)| !self.0.contains(name));
        Ok(())
    }
}
