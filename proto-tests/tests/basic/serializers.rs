//! Each serializer writes the bytes that Java's writes, and Java's deserializer reads them.

use std::io::Write;

use franker::blocking::Producer;
use franker::{Json, ProducerRecord, Scratch, Serialized, Serializer};
use proto_tests::{Blob, java, kafka};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

/// Sends each value, and then a null, as key and as value. Returns what Apache's consumer read.
fn stored<T: Serializer>(values: &[T]) -> Vec<Option<Blob>> {
    let topic = kafka().topic(1);
    let producer = Producer::connect(kafka().config()).unwrap();
    for value in values.iter().map(Some).chain([None]) {
        producer.enqueue(ProducerRecord::new(&topic.name).key(value).value(value)).unwrap();
    }
    producer.close().unwrap();
    let (keys, values): (Vec<_>, _) =
        topic.read().into_iter().map(|read| (read.content.key, read.content.value)).unzip();
    assert_eq!(keys, values);
    values
}

fn then_null<T>(values: &[T], for_java: impl Fn(&T) -> Value) -> Vec<Value> {
    values.iter().map(for_java).chain([Value::Null]).collect()
}

/// Requires Java's bytes. Returns what Java's deserializer makes of them.
fn same_bytes<T: Serializer>(java_type: &str, values: &[T], for_java: &[Value]) -> Vec<Value> {
    let ours = stored(values);
    assert_eq!(ours, java::serialize(java_type, for_java), "{java_type}");
    java::deserialize(java_type, &ours)
}

/// Requires Java's bytes, and that Java reads the same values back.
fn like_java<T: Serializer>(java_type: &str, values: &[T], for_java: impl Fn(&T) -> Value) {
    let for_java = then_null(values, for_java);
    assert_eq!(same_bytes(java_type, values, &for_java), for_java, "{java_type}");
}

#[test]
fn strings_are_javas() {
    let texts = ["", "plain", "naïve", "한국어", "🦀", "\0\n\u{7f}\u{80}", "\u{feff}\u{10ffff}"];
    like_java("string", &texts, |text| json!(text));
}

#[test]
fn bytes_are_javas() {
    let values = [vec![], vec![0], Vec::from_iter(0..=u8::MAX)];
    like_java("bytes", &values, |bytes| json!(Blob::new(bytes)));
    like_java("bytes", &values.map(bytes::Bytes::from), |bytes| json!(Blob::new(bytes)));
}

#[test]
fn integers_are_javas() {
    like_java("short", &[i16::MIN, -1, 0, 0x0102, i16::MAX], |n| json!(n));
    like_java("integer", &[i32::MIN, -1, 0, 0x0102_0304, i32::MAX], |n| json!(n));
    like_java("long", &[i64::MIN, -1, 0, 0x0102_0304_0506_0708, i64::MAX], |n| json!(n));
}

#[test]
fn floats_are_javas_and_keep_the_bits_of_a_nan() {
    let numbers = [0.0, -0.0, 0.1, f32::MIN, f32::MAX, f32::INFINITY, f32::NEG_INFINITY];
    let odd = [1, 0x7fc0_0000, 0xffc0_0000, 0x7fc1_2345, 0x7f80_0001].map(f32::from_bits);
    like_java("float", &[&numbers[..], &odd].concat(), |x| json!(x.to_bits() as i32));
}

fn bits(double: &f64) -> Value {
    json!(double.to_bits() as i64)
}

#[test]
fn doubles_are_javas() {
    let least = f64::from_bits(1);
    let numbers = [0.0, -0.0, 0.1, least, f64::MIN, f64::MAX, f64::INFINITY, f64::NEG_INFINITY];
    like_java("double", &numbers, bits);
}

#[test]
fn every_double_nan_becomes_javas_one_nan() {
    let nans = [0x7ff8 << 48, 0xfff8 << 48, 0x7ff0 << 48 | 1, u64::MAX].map(f64::from_bits);
    let read = same_bytes("double", &nans, &then_null(&nans, bits));
    assert_eq!(read, then_null(&[nans[0]; 4], bits));
}

#[test]
fn booleans_are_javas() {
    like_java("boolean", &[false, true], |flag| json!(flag));
}

#[test]
fn uuids_are_javas() {
    let ids = [0, 1, 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210, u128::MAX].map(Uuid::from_u128);
    like_java("uuid", &ids, |id| json!([id.as_u64_pair().0 as i64, id.as_u64_pair().1 as i64]));
}

#[test]
fn json_of_a_struct_is_what_connects_serializer_writes() {
    #[derive(Serialize)]
    struct Order {
        city: &'static str,
        id: i64,
        items: Vec<f64>,
        note: Option<bool>,
    }
    let order = Order { city: "서울 \"x\"\n", id: i64::MIN, items: vec![0.5, -2.0], note: None };
    like_java("json", &[Json(order)], |order| json!(order.0));
}

/// JSON can spell these in several ways, so the bytes may differ from Java's.
#[test]
fn java_reads_any_json_as_the_same_value() {
    let documents = [
        json!({ "🦀": ["\u{1f}\0", "\\/", {}], "nested": { "empty": [] } }),
        json!([1e21, 1e-7, u64::MAX]),
        json!("text"),
        json!(false),
    ];
    let read = java::deserialize("json", &stored(&documents.each_ref().map(Json)));
    assert_eq!(read, then_null(&documents, Value::clone));
}

#[test]
fn a_users_own_serializer_is_sent_as_it_writes() {
    struct Point(i32, i32);
    impl Serializer for Point {
        fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
            let out = scratch.buffer();
            write!(out, "{},{}", self.0, self.1)?;
            Ok(Some(out))
        }
    }
    let read = stored(&[Point(-1000, 2000), Point(3, 4)]);
    assert_eq!(read, [Some(Blob::new("-1000,2000")), Some(Blob::new("3,4")), None]);
}
