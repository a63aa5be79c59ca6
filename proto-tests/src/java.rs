//! The parts of Apache's Java client that need no broker.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Blob;
use crate::helper::call;

/// What Java's serializer for a type writes. `Values.java` lists the types and their JSON forms.
pub fn serialize(java_type: &str, values: &[Value]) -> Vec<Option<Blob>> {
    call("serialize", json!({ "type": java_type, "values": values }))
}

/// What Java's deserializer for a type reads.
pub fn deserialize(java_type: &str, values: &[Option<Blob>]) -> Vec<Value> {
    call("deserialize", json!({ "type": java_type, "values": values }))
}

/// The partition that Java's default partitioner gives each key.
pub fn partition_keys(keys: &[Blob], partitions: i32) -> Vec<i32> {
    call("partition_keys", json!({ "keys": keys, "partitions": partitions }))
}

/// The JSON schema of a message such as `ProduceRequest`, from the kafka-clients jar.
pub fn schema(message: &str) -> Value {
    call("schema", json!({ "message": message })).remove(0)
}

/// The name of each error code in Java's `Errors`.
pub fn error_names() -> BTreeMap<i16, String> {
    call("errors", json!({})).into_iter().collect()
}
