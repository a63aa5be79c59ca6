//! The converters backwards: the bytes from which each would read a value.

use serde_json::{Value as Json, json};

use crate::convert::{Converter, Kind};

const TIMESTAMP: &str = "org.apache.kafka.connect.data.Timestamp";

/// `None` if the converter needs a registry, or cannot read such a value. In an envelope, the field
/// at `timestamp` gets Connect's logical type.
pub fn bytes(converter: &Converter, value: &Json, timestamp: Option<&[String]>) -> Option<Vec<u8>> {
    let text = match (&converter.kind, value) {
        (Kind::Avro | Kind::Protobuf, _) => return None,
        (Kind::Long, _) => return Some(value.as_i64()?.to_be_bytes().into()),
        (Kind::Json(json), _) if json.reads_envelopes() => {
            json!({ "schema": schema(value, timestamp), "payload": value }).to_string()
        }
        (Kind::String | Kind::Bytes | Kind::SimpleHeader, Json::String(text)) => text.clone(),
        _ => value.to_string(),
    };
    Some(text.into())
}

fn schema(value: &Json, timestamp: Option<&[String]>) -> Json {
    let field = |(name, value): (&String, &Json)| {
        let rest = timestamp.and_then(|path| path.strip_prefix(std::slice::from_ref(name)));
        let mut field = schema(value, rest);
        field["field"] = name.as_str().into();
        field
    };
    match value {
        _ if timestamp == Some(&[]) => json!({ "type": "int64", "name": TIMESTAMP, "version": 1 }),
        Json::Null => json!({ "type": "string", "optional": true }),
        Json::Bool(_) => json!({ "type": "boolean" }),
        Json::Number(number) => json!({ "type": if number.is_i64() { "int64" } else { "double" } }),
        Json::String(_) => json!({ "type": "string" }),
        Json::Array(items) => {
            json!({ "type": "array", "items": schema(items.first().unwrap_or(&Json::Null), None) })
        }
        Json::Object(members) => {
            json!({ "type": "struct", "fields": members.iter().map(field).collect::<Json>() })
        }
    }
}
