//! `timestamp.extractor`: which time decides a record's directory.

use std::fmt;

use crate::data::{Data, Logical, Schema, Value};
use crate::error::{Class, Error, Halt, Java};
use crate::time::{parse_instant, parse_iso};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

const BUILT_IN: &str = "io.confluent.connect.storage.partitioner.TimeBasedPartitioner$";
const OUR_CLASS: &str = "franker.connect.HeaderTimestampExtractor";

#[derive(Debug)]
pub enum Extractor {
    Wallclock,
    Record,
    RecordField(String),
    Header { name: String, is_ours: bool },
}

impl fmt::Display for Extractor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wallclock => f.write_str("the worker's clock"),
            Self::Record => f.write_str("the record's timestamp"),
            Self::RecordField(path) => write!(f, "the field {path}"),
            Self::Header { name, .. } => write!(f, "the header {name}"),
        }
    }
}

impl Extractor {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        const KEY: &str = "timestamp.extractor";
        let class = settings.text_or(KEY, "Wallclock")?;
        let built_in =
            class.strip_prefix(BUILT_IN).and_then(|name| name.strip_suffix("TimestampExtractor"));
        match built_in.unwrap_or(&class) {
            "Wallclock" => Ok(Self::Wallclock),
            "Record" => Ok(Self::Record),
            "RecordField" => {
                settings.text_or("timestamp.field", "timestamp").map(Self::RecordField)
            }
            _ if !class.contains('.') => Err(settings
                .invalid(KEY, "must be Wallclock, Record, RecordField or a class's full name")),
            _ if class == OUR_CLASS || settings.has("timestamp.header") => Ok(Self::Header {
                name: settings.required("timestamp.header")?,
                is_ours: class == OUR_CLASS,
            }),
            _ => Err(settings.unmodelled(KEY, "names a custom class without timestamp.header")),
        }
    }

    /// `None` is Java's null.
    pub fn extract(&self, record: &SinkRecord, jvm: Jvm) -> Java<Option<i64>> {
        let time = match self {
            Self::Wallclock => return Ok(Some(jvm.now)),
            Self::Record => return Ok(record.timestamp),
            Self::RecordField(path) => field_time(&record.value.value, path, jvm),
            Self::Header { name, .. } => {
                let last = record.headers.iter().rfind(|(key, _)| key == name);
                last.map_or_else(
                    || Err(Class::Partition.because("is missing; names are case-sensitive")),
                    |(_, data)| header_time(data),
                )
            }
        };
        time.map(Some).map_err(|mut halt| {
            if let Halt::Threw(exception) = &mut halt {
                exception.cause = format!("{self} {}", exception.cause);
                if let Self::Header { is_ours: true, .. } = self {
                    exception.class = Class::Partition;
                }
            }
            halt
        })
    }
}

fn header_time(header: &Data) -> Java<i64> {
    let unfit = |class: Class, what: &str| {
        class.because(format_args!(
            "{what}; send epoch milliseconds from 32768 up, or 2024-08-05T00:00:00Z"
        ))
    };
    let wrong_type = |class| unfit(class, &format!("is read as {}", header.type_name()));
    match (header.schema.as_deref().map(Schema::logical), &header.value) {
        (_, Value::Null) => Err(unfit(Class::NullPointer, "is null")),
        (None, _) => Err(Class::NullPointer
            .because("has no schema, as it comes from schemaless data; use RecordField")),
        (Some(Some(Logical::Timestamp)), &Value::Date(instant)) => Ok(instant),
        (Some(Some(Logical::Timestamp | Logical::Date | Logical::Time)), _) => {
            Err(wrong_type(Class::ClassCast))
        }
        (_, &Value::Int32(millis)) => Ok(millis.into()),
        (_, &Value::Int64(millis)) => Ok(millis),
        (_, Value::String(text)) => {
            let instant = parse_instant(text)
                .ok_or_else(|| unfit(Class::Partition, "is text that Instant.parse refuses"))?;
            instant.try_into().map_err(|_| unfit(Class::Arithmetic, "is out of range"))
        }
        _ => Err(wrong_type(Class::Partition)),
    }
}

/// The value at a dotted path, and its schema if Structs lead to it. `None` if there is no path.
pub fn nested<'a>(root: &'a Value, path: &str) -> Option<(Option<&'a Schema>, &'a Value)> {
    path.split('.').try_fold((None, root), |(_, value), name| match value {
        Value::Struct(fields) => {
            fields.get(name, true).ok().map(|(field, value)| (Some(&*field.schema), value))
        }
        Value::Map(_) => Some((None, value.entry(name))),
        _ => None,
    })
}

fn field_time(root: &Value, path: &str, jvm: Jvm) -> Java<i64> {
    let is_struct = matches!(root, Value::Struct(_));
    if !is_struct && !matches!(root, Value::Map(_)) {
        let found = root.type_name();
        return Err(Class::Partition.because(format_args!(
            "cannot be found in a value of type {found}; use a converter that gives fields"
        )));
    }
    let found = nested(root, path)
        .filter(|(schema, value)| !value.is_null() && schema.is_some() == is_struct);
    let (schema, value) = found.ok_or_else(|| Class::Data.because("is missing or null"))?;
    let wrong_type = |class: Class| {
        let found = schema.map_or(value.type_name(), Schema::type_name);
        class.because(format_args!(
            "has the type {found}; it must be epoch milliseconds, ISO 8601 text or a Timestamp"
        ))
    };
    match (schema.and_then(Schema::logical), value) {
        (Some(Logical::Date | Logical::Time), _) => Err(wrong_type(Class::ClassCast)),
        (_, &Value::Date(instant)) => Ok(instant),
        (_, Value::String(text)) => {
            epoch_millis(text).map_or_else(|| parse_iso(text, jvm.zone), Ok)
        }
        (_, &Value::Int32(millis)) => Ok(millis.into()),
        (_, &Value::Int64(millis)) => Ok(millis),
        _ => value.long().filter(|_| !is_struct).ok_or_else(|| wrong_type(Class::Partition)),
    }
}

fn epoch_millis(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text.parse().ok().filter(|_| digits.len() <= 19 && !digits.starts_with('+'))
}
