//! The values of a workload, as a struct for the serializers.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Event {
    id: i64,
    user: String,
    items: Vec<Item>,
    trace: String,
}

#[derive(Serialize, Deserialize)]
struct Item {
    action: String,
    sku: i32,
    cents: i32,
}

pub const EVENT_SCHEMA: &str = r#"{"type": "record", "name": "Event", "fields": [
    {"name": "id", "type": "long"},
    {"name": "user", "type": "string"},
    {"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "Item", "fields": [
        {"name": "action", "type": "string"},
        {"name": "sku", "type": "int"},
        {"name": "cents", "type": "int"}]}}},
    {"name": "trace", "type": "string"}]}"#;
