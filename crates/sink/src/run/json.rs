//! A value as `JsonFormat` writes it: a Struct through `JsonConverter`, anything else by Jackson.

use base64::prelude::{BASE64_STANDARD, Engine};
use franker_testdata::json::write_string;

use crate::data::{Logical, Schema, Type, Value};
use crate::time::DAY;

#[derive(Clone, Copy)]
pub struct Printer {
    /// `json.decimal.format=NUMERIC`.
    pub has_numeric_decimals: bool,
}

impl Printer {
    /// Only what is inside a Struct has a `schema` here.
    pub fn write(self, value: &Value, schema: Option<&Schema>, out: &mut Vec<u8>) {
        let value = schema.filter(|_| value.is_null()).map_or(value, |schema| &schema.default);
        let logical = schema.and_then(Schema::logical);
        let (keys, items) = match schema.map(|schema| &schema.kind) {
            Some(Type::Array(items)) => (None, items.as_deref()),
            Some(Type::Map(keys, values)) => (keys.as_deref(), values.as_deref()),
            _ => (None, None),
        };
        match value {
            Value::String(text) => write_string(text, out),
            Value::Bytes(bytes) => write_string(&BASE64_STANDARD.encode(bytes), out),
            Value::Decimal(number) if logical.is_some() && !self.has_numeric_decimals => {
                let unscaled = number.as_bigint_and_exponent().0.to_signed_bytes_be();
                write_string(&BASE64_STANDARD.encode(unscaled), out);
            }
            Value::Date(instant) => {
                let unit = if logical == Some(Logical::Date) { DAY } else { 1 };
                out.extend((instant / unit).to_string().bytes());
            }
            Value::Float32(number) if !number.is_finite() => write_string(&value.to_string(), out),
            Value::Float64(number) if !number.is_finite() => write_string(&value.to_string(), out),
            Value::Array(all) => list(b"[]", all, out, |item, out| self.write(item, items, out)),
            Value::Map(entries) if keys.is_some_and(|keys| keys.kind != Type::String) => {
                list(b"[]", entries, out, |(key, value), out| {
                    let pair = [(key, keys), (value, items)];
                    list(b"[]", pair, out, |(part, schema), out| self.write(part, schema, out));
                });
            }
            Value::Map(entries) => list(b"{}", entries, out, |(key, value), out| match key {
                Value::String(name) => self.member(name, value, items, out),
                other => self.member(&other.to_string(), value, items, out),
            }),
            Value::Struct(fields) => list(b"{}", fields.iter(), out, |(field, value), out| {
                self.member(&field.name, value, Some(&field.schema), out);
            }),
            _ => out.extend(value.to_string().bytes()),
        }
    }

    fn member(self, name: &str, value: &Value, schema: Option<&Schema>, out: &mut Vec<u8>) {
        write_string(name, out);
        out.push(b':');
        self.write(value, schema, out);
    }
}

fn list<T>(
    &[open, close]: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(close);
}
