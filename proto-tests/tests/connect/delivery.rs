//! Describes what the model delivers, as `Delivery.java` describes what Connect does.

use franker_sink::Prediction;
use franker_sink::data::{Data, Schema, Value};
use serde_json::{Value as Json, json};

/// The record that reaches the task with the time in its header, or else the exception.
pub fn describe(prediction: &Prediction) -> Json {
    let Some(record) = &prediction.delivered else {
        return json!(prediction.outcome.failure().unwrap().exception.class.name());
    };
    json!({
        "topic": record.topic,
        "key": data(&record.key),
        "value": data(&record.value),
        "headers": record.headers.iter().map(|(name, header)| json!([name, data(header)])).collect::<Json>(),
        "time": prediction.outcome.place().map_or(json!("none"), |place| json!(place.time)),
    })
}

fn data(data: &Data) -> Json {
    json!([data.schema.as_deref().map(schema), value(&data.value)])
}

fn schema(own: &Schema) -> Json {
    let fields: Json =
        own.fields().iter().map(|field| json!([field.name, schema(&field.schema)])).collect();
    json!([own.kind.name(), own.name, own.optional, value(&own.default), fields])
}

fn value(own: &Value) -> Json {
    match own {
        Value::Struct(fields) => {
            fields.iter().map(|(field, member)| (&field.name, value(member))).collect()
        }
        Value::Map(entries) => {
            entries.iter().map(|(key, member)| (single(key), value(member))).collect()
        }
        Value::Array(items) => items.iter().map(value).collect(),
        _ => single(own).into(),
    }
}

fn single(value: &Value) -> String {
    let bits = |number: f64| (number + 0.0).to_bits() as i64;
    match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(flag) => format!("Boolean {flag}"),
        Value::Int8(number) => format!("Byte {number}"),
        Value::Int16(number) => format!("Short {number}"),
        Value::Int32(number) => format!("Integer {number}"),
        Value::Int64(number) => format!("Long {number}"),
        Value::Float32(number) => format!("Float {}", bits((*number).into())),
        Value::Float64(number) => format!("Double {}", bits(*number)),
        Value::String(text) => format!("String {text}"),
        Value::Bytes(bytes) => {
            format!("byte[] {:?}", bytes.iter().map(|&byte| byte as i8).collect::<Vec<_>>())
        }
        Value::Date(instant) => format!("Date {instant}"),
        Value::Decimal(number) => {
            let (unscaled, scale) = number.as_bigint_and_exponent();
            format!("BigDecimal {unscaled} {scale}")
        }
        Value::Array(_) | Value::Map(_) | Value::Struct(_) => "container".to_owned(),
    }
}
