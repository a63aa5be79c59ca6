//! `InsertField`.

use super::{Apply, Side, edit_map, new_struct, require_struct, with_defaults};
use crate::data::{Data, Field, Logical, Schema, Type, Value};
use crate::error::{Error, Java};
use crate::origin::{Carrier, Origin};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Topic,
    Partition,
    Offset,
    Timestamp,
    Static,
}

pub struct InsertField {
    side: Side,
    fields: Vec<(Source, Field)>,
    literal: String,
    with_defaults: bool,
}

impl InsertField {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let mut fields = Vec::new();
        for (key, source, schema) in [
            ("topic.field", Source::Topic, Schema::of(Type::String)),
            ("partition.field", Source::Partition, Schema::of(Type::Int32)),
            ("offset.field", Source::Offset, Schema::of(Type::Int64)),
            ("timestamp.field", Source::Timestamp, Logical::Timestamp.schema()),
            ("static.field", Source::Static, Schema::of(Type::String)),
        ] {
            if let Some(spec) = settings.text(key)? {
                let name = spec.strip_suffix(['?', '!']).unwrap_or(&spec);
                fields.push((source, Field::new(name, schema.optional(!spec.ends_with('!')))));
            }
        }
        let literal = match (fields.last(), settings.text("static.value")?) {
            (None, _) => {
                return Err(
                    settings.invalid("timestamp.field", "or another field to insert must be set")
                );
            }
            (Some((Source::Static, _)), None) => {
                return Err(settings.invalid("static.value", "must be set"));
            }
            (_, literal) => literal.unwrap_or_default(),
        };
        Ok(Self { side, fields, literal, with_defaults: with_defaults(settings)? })
    }
}

impl Apply for InsertField {
    fn trace_back(&self, origin: &mut Origin) {
        let is_it = |(source, field): &(Source, Field)| {
            *source == Source::Timestamp && origin.is_field(&field.name)
        };
        if self.side == Side::Value && self.fields.iter().any(is_it) {
            origin.carrier = Carrier::Timestamp;
        }
    }

    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let time = if self.side.of(record).schema.is_some() { Value::Date } else { Value::Int64 };
        let value = |source| match source {
            Source::Topic => Some(Value::String(record.topic.clone())),
            Source::Partition => Some(Value::Int32(record.partition)),
            Source::Offset => Some(Value::Int64(record.offset)),
            Source::Timestamp => record.timestamp.map(time),
            Source::Static => Some(Value::String(self.literal.clone())),
        };
        let new: Vec<_> =
            self.fields.iter().map(|(source, field)| (field, value(*source))).collect();
        let data = self.side.of(record);
        if data.value.is_null() {
            return Ok(());
        }
        if data.schema.is_some() {
            *data = self.insert_in_struct(&data.value, &new)?;
            return Ok(());
        }
        edit_map(&mut data.value, |map| {
            for (field, value) in new {
                value.into_iter().for_each(|value| map.put(&field.name, value));
            }
            Ok(())
        })
    }

    fn shows_values(&self) -> bool {
        self.fields.iter().all(|(source, _)| *source != Source::Static)
    }
}

impl InsertField {
    fn insert_in_struct(&self, value: &Value, new: &[(&Field, Option<Value>)]) -> Java<Data> {
        let old = require_struct(value)?;
        let fields = old.schema().fields().iter().chain(new.iter().map(|(field, _)| *field));
        let schema = old.schema().basics(Type::structure(fields.cloned().collect())?);
        new_struct(schema, |field| match new.iter().find(|(new, _)| new.name == field.name) {
            Some((_, value)) => Ok(value.clone().unwrap_or_default()),
            None => Ok(old.get(&field.name, self.with_defaults)?.1.clone()),
        })
    }
}
