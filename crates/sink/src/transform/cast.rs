//! `Cast`.

use std::collections::BTreeMap;

use super::{Apply, Side, edit_map, new_struct, require_struct, with_defaults};
use crate::convert::header::trim;
use crate::data::{Data, Field, Logical, Schema, Type, Value};
use crate::error::{Class, Error, Java, unmodelled};
use crate::time::DAY;
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

const TARGETS: [Type; 8] = [
    Type::Int8,
    Type::Int16,
    Type::Int32,
    Type::Int64,
    Type::Float32,
    Type::Float64,
    Type::Boolean,
    Type::String,
];

pub struct Cast {
    side: Side,
    whole: Option<Type>,
    fields: BTreeMap<String, Type>,
    with_defaults: bool,
}

impl Cast {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let mut cast = Self {
            side,
            whole: None,
            fields: BTreeMap::new(),
            with_defaults: with_defaults(settings)?,
        };
        let spec = settings.required_list("spec")?;
        for item in &spec {
            let (field, name) =
                item.split_once(':').map_or((None, &**item), |(field, name)| (Some(field), name));
            match (
                field,
                TARGETS.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name.trim())),
            ) {
                (Some(field), Some(kind)) => {
                    drop(cast.fields.insert(field.trim().to_owned(), kind))
                }
                (None, Some(kind)) if spec.len() == 1 => cast.whole = Some(kind),
                _ => {
                    return Err(settings
                        .invalid("spec", "must be one type, or pairs such as at:int64,id:string"));
                }
            }
        }
        Ok(cast)
    }

    fn cast_struct(&self, schema: &Schema, value: &Value, jvm: Jvm) -> Java<Data> {
        let field = |field: &Field| match self.fields.get(&field.name) {
            Some(kind) => {
                Ok(Field::new(&field.name, retyped(&field.schema, Schema::of(kind.clone()), jvm)?))
            }
            None => Ok(field.clone()),
        };
        let old = require_struct(value)?;
        let kind = Type::Struct(schema.fields().iter().map(field).collect::<Java<_>>()?);
        new_struct(retyped(schema, schema.basics(kind), jvm)?, |field| {
            let (old_field, value) = old.get(&field.name, self.with_defaults)?;
            let kind = self.fields.get(&field.name);
            kind.map_or_else(
                || Ok(value.clone()),
                |kind| cast(Some(&old_field.schema), value, kind, jvm),
            )
        })
    }
}

impl Apply for Cast {
    fn apply(&self, record: &mut SinkRecord, jvm: Jvm) -> Java<()> {
        let data = self.side.of(record);
        match (data.schema.as_deref(), &self.whole) {
            _ if data.value.is_null() => {}
            (None, Some(kind)) => data.value = cast(None, &data.value, kind, jvm)?,
            (Some(schema), Some(kind)) => {
                let value = cast(Some(schema), &data.value, kind, jvm)?;
                *data = Data::new(retyped(schema, schema.basics(kind.clone()), jvm)?, value);
            }
            (Some(schema), None) => *data = self.cast_struct(schema, &data.value, jvm)?,
            (None, None) => edit_map(&mut data.value, |map| {
                for (name, kind) in &self.fields {
                    map.put(name, cast(None, map.entry(name), kind, jvm)?);
                }
                Ok(())
            })?,
        }
        Ok(())
    }
}

fn retyped(old: &Schema, new: Schema, jvm: Jvm) -> Java<Schema> {
    Ok(Schema {
        default: cast(Some(old), &old.default, &new.kind, jvm)?,
        optional: old.optional,
        ..new
    })
}

fn cast(schema: Option<&Schema>, value: &Value, kind: &Type, jvm: Jvm) -> Java<Value> {
    let cannot = || {
        Class::Data.because(format_args!(
            "cannot cast this {} to {}; check spec",
            value.type_name(),
            kind.name()
        ))
    };
    let number = match (value, kind) {
        (Value::Null, _) => return Ok(Value::Null),
        (Value::Array(_) | Value::Map(_) | Value::Struct(_), _) => return Err(cannot()),
        (Value::Date(_) | Value::Decimal(_), _) if schema.is_none() => return Err(cannot()),
        (_, Type::String) => return Ok(Value::String(value.to_java_string(jvm.zone))),
        (Value::String(text), _) => return parse(text, kind)?.ok_or_else(cannot),
        (&Value::Boolean(flag), _) => Value::Int8(flag.into()),
        (&Value::Date(instant), _) => match schema.and_then(Schema::logical) {
            Some(Logical::Date) => Value::Int32((instant / DAY) as i32),
            Some(Logical::Time) => Value::Int32((instant % DAY) as i32),
            _ => Value::Int64(instant),
        },
        _ => value.clone(),
    };
    match kind {
        Type::Boolean => number.long().map(|long| Value::Boolean(long != 0)),
        _ => number.to_number(kind),
    }
    .ok_or_else(cannot)
}

fn parse(text: &str, kind: &Type) -> Result<Option<Value>, Error> {
    Ok(match kind {
        Type::Boolean => Some(Value::Boolean(text.eq_ignore_ascii_case("true"))),
        Type::Float32 => float_text(text)?.parse().ok().map(Value::Float32),
        Type::Float64 => float_text(text)?.parse().ok().map(Value::Float64),
        _ if text.contains(|char: char| char.is_numeric() && !char.is_ascii()) => {
            return Err(unmodelled("casting digits outside ASCII"));
        }
        _ => text.parse().ok().and_then(|long| {
            Value::Int64(long).to_number(kind).filter(|number| number.long() == Some(long))
        }),
    })
}

/// What Rust must parse to agree with Java's `parseDouble`.
fn float_text(text: &str) -> Result<&str, Error> {
    let text = trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.starts_with('0') && unsigned.contains(['x', 'X']) && unsigned.contains(['p', 'P']) {
        return Err(unmodelled("casting a hexadecimal float"));
    }
    Ok(match unsigned {
        "NaN" | "Infinity" => text,
        _ if unsigned.starts_with(char::is_alphabetic) => "",
        _ => text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text),
    })
}
