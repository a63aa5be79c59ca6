//! `TimestampConverter`, which works in UTC on any worker.

use super::{Apply, Side, edit_map, new_struct, require_struct, with_defaults};
use crate::data::{Data, Field, Logical, Schema, Type, Value};
use crate::error::{Class, Error, Java, unmodelled};
use crate::origin::{Conversion, Origin};
use crate::time::{DAY, SimpleDateFormat};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord, Zone};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Text,
    Unix,
    Logical(Logical),
}

const TARGETS: [(&str, Target); 5] = [
    ("string", Target::Text),
    ("unix", Target::Unix),
    ("Date", Target::Logical(Logical::Date)),
    ("Time", Target::Logical(Logical::Time)),
    ("Timestamp", Target::Logical(Logical::Timestamp)),
];
const MILLI: i128 = 1_000_000;
/// In nanoseconds.
const UNITS: [(&str, i128); 4] = [
    ("seconds", 1000 * MILLI),
    ("milliseconds", MILLI),
    ("microseconds", 1000),
    ("nanoseconds", 1),
];

pub struct TimestampConverter {
    side: Side,
    field: Option<String>,
    target: Target,
    format: Option<SimpleDateFormat>,
    unit: i128,
    utc: Zone,
    with_defaults: bool,
}

impl TimestampConverter {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let target = settings.exact_choice("target.type", &TARGETS)?;
        let target = target.ok_or_else(|| settings.invalid("target.type", "must be set"))?;
        let format = SimpleDateFormat::from_settings(settings, "format")?;
        if target == Target::Text && format.is_none() {
            return Err(settings.invalid("format", "must be set"));
        }
        let (field, with_defaults) = (settings.filled("field")?, with_defaults(settings)?);
        let unit = settings.exact_choice("unix.precision", &UNITS)?.unwrap_or(MILLI);
        Ok(Self { side, field, target, format, unit, utc: Zone::utc(), with_defaults })
    }

    fn format(&self) -> Java<&SimpleDateFormat> {
        self.format.as_ref().ok_or_else(|| {
            Class::NullPointer.because("the time is text, so the transform needs a format")
        })
    }

    fn schema(&self, old: &Schema) -> Schema {
        match self.target {
            Target::Text => Schema::of(Type::String),
            Target::Unix => Schema::of(Type::Int64),
            Target::Logical(logical) => logical.schema(),
        }
        .optional(old.optional)
    }

    fn convert(&self, schema: Option<&Schema>, value: &Value, jvm: Jvm) -> Java<Value> {
        let not_a_time = |class: Class, found| {
            class.because(format_args!("{found} is not a time; Cast it to int64 or string first"))
        };
        if let Some(schema) = schema
            && !matches!(schema.kind, Type::String | Type::Int64)
            && schema.logical().is_none_or(|logical| logical == Logical::Decimal)
        {
            return Err(not_a_time(Class::Connect, schema.type_name()));
        }
        let is_logical = schema.and_then(Schema::logical).is_some();
        let instant = match *value {
            Value::Null => return Ok(Value::Null),
            Value::Date(instant) => instant,
            Value::Int64(number) if !is_logical => rescale(number, self.unit, MILLI),
            Value::String(ref text) if !is_logical => {
                self.format()?.parse(text, &self.utc, jvm.now)?.ok_or_else(|| {
                    Class::Data.because("the text does not fit the transform's format")
                })?
            }
            _ => return Err(not_a_time(Class::Data, value.type_name())),
        };
        Ok(match self.target {
            Target::Text => Value::String(self.format()?.print(instant, &self.utc)),
            Target::Unix => Value::Int64(rescale(instant, MILLI, self.unit)),
            Target::Logical(Logical::Date) => {
                Value::Date(instant.wrapping_sub(instant.rem_euclid(DAY)))
            }
            Target::Logical(Logical::Time) => Value::Date(instant.rem_euclid(DAY)),
            Target::Logical(_) => Value::Date(instant),
        })
    }

    fn convert_field(&self, name: &str, schema: &Schema, value: &Value, jvm: Jvm) -> Java<Data> {
        let old = if value.is_null() { None } else { Some(require_struct(value)?) };
        if !matches!(schema.kind, Type::Struct(_)) {
            return Err(super::lacks_fields(value));
        }
        if !schema.default.is_null() {
            return Err(unmodelled("TimestampConverter on a struct that has a default").into());
        }
        let retyped = |field: &Field| {
            if field.name == name {
                Field::new(name, self.schema(&field.schema))
            } else {
                field.clone()
            }
        };
        let schema = schema
            .basics(Type::Struct(schema.fields().iter().map(retyped).collect()))
            .optional(schema.optional);
        let Some(old) = old else { return Ok(Data::new(schema, Value::Null)) };
        new_struct(schema, |field| {
            let (field, value) = old.get(&field.name, self.with_defaults)?;
            if field.name == name {
                self.convert(Some(&field.schema), value, jvm)
            } else {
                Ok(value.clone())
            }
        })
    }
}

/// As `TimeUnit` does: toward zero, and saturating.
fn rescale(number: i64, from: i128, to: i128) -> i64 {
    (i128::from(number) * from / to).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl Apply for TimestampConverter {
    fn trace_back(&self, origin: &mut Origin) {
        if self.side == Side::Value && self.field.as_ref().is_some_and(|name| origin.is_field(name))
        {
            origin.conversion = Some(Conversion { format: self.format.clone(), unit: self.unit });
        }
    }

    fn apply(&self, record: &mut SinkRecord, jvm: Jvm) -> Java<()> {
        let data = self.side.of(record);
        match (data.schema.as_deref(), &self.field) {
            (schema, None) => {
                let value = self.convert(schema, &data.value, jvm)?;
                *data = Data { schema: schema.map(|old| self.schema(old).into()), value };
            }
            (Some(schema), Some(name)) => {
                *data = self.convert_field(name, schema, &data.value, jvm)?
            }
            (None, Some(_)) if data.value.is_null() => {}
            (None, Some(name)) => {
                edit_map(&mut data.value, |map| {
                    map.put(name, self.convert(None, map.entry(name), jvm)?);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn traps(&self) -> Vec<&'static str> {
        self.format.iter().flat_map(SimpleDateFormat::slips).collect()
    }
}
