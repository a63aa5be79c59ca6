//! What a record adds to its objects: that of the values, and those of keys and headers.

use super::json::Printer;
use crate::data::Value;
use crate::layout::Part;
use crate::{Format, Layout, Sink, SinkRecord};

pub struct Row<'a> {
    part: &'a Part,
    pub bytes: Vec<u8>,
}

/// An object that the stand-in writes.
#[derive(Clone)]
pub struct Target {
    pub key: String,
    pub is_gzip: bool,
}

/// In the order of [`Layout::keys`](crate::Layout::keys), and never empty.
pub fn of<'a>(sink: &'a Sink, record: &SinkRecord) -> Vec<Row<'a>> {
    let layout = &sink.layout;
    let row = |part: &'a Part, value: &Value| {
        let mut bytes = Vec::new();
        let separator = print(layout, part.format, value, &mut bytes);
        bytes.extend(separator.bytes());
        Row { part, bytes }
    };
    let value = Some(&record.value.value).filter(|value| !value.is_null());
    let rows = [
        value.map(|value| row(&layout.values, value)),
        layout.keys.as_ref().map(|part| row(part, &record.key.value)),
        layout.headers.as_ref().map(|part| row(part, &headers(sink, record))),
    ];
    rows.into_iter().flatten().collect()
}

/// Appends a row, and returns what follows it in an object.
pub fn print<'a>(layout: &'a Layout, format: Format, value: &Value, out: &mut Vec<u8>) -> &'a str {
    if let (Format::ByteArray, Value::Bytes(own)) = (format, value) {
        out.extend(own);
        return &layout.separator;
    }
    Printer { has_numeric_decimals: layout.has_numeric_decimals }.write(value, None, out);
    "\n"
}

/// The objects that begin with `record`. JSON stands in for Avro and Parquet, under its own name.
pub fn targets(sink: &Sink, record: &SinkRecord, directory: &str, rows: &[Row]) -> Vec<Target> {
    let target = |(mut key, Row { part, .. }): (String, &Row)| {
        if is_replaced(part) {
            key.truncate(key.len() - part.extension.len());
            key.extend([part.infix, ".json"]);
        }
        Target { key, is_gzip: sink.layout.is_gzip && !is_replaced(part) }
    };
    sink.layout.keys(record, directory).into_iter().zip(rows).map(target).collect()
}

pub fn is_replaced(part: &Part) -> bool {
    matches!(part.format, Format::Avro | Format::Parquet)
}

fn headers(sink: &Sink, record: &SinkRecord) -> Value {
    let entry = |name: &str, text| (Value::String(name.to_owned()), Value::String(text));
    let pairs = record.headers.iter().map(|(name, data)| {
        let text = data.value.to_java_string(&sink.zone);
        Value::Map(vec![entry("key", name.clone()), entry("value", text)])
    });
    Value::Array(pairs.collect())
}
