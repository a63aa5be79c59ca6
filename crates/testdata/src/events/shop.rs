//! The built-in event, of a web shop. Its JSON is put together from ready-made pieces.

use super::Event;
use crate::random::Random;
use crate::time::{Encoding, Zone};
use crate::{Result, json};

pub const KEY_PREFIX: &str = "user-";
/// About how many events pass before a user's session ends.
const EVENTS_PER_SESSION: u64 = 1 << 20;

/// What follows the id and the time: each name, with its Avro and its Protobuf type.
const FIELDS: [(&str, &str, &str); 9] = [
    ("user", "string", "string"),
    ("session", "string", "string"),
    ("country", "string", "string"),
    ("device", "string", "string"),
    ("type", "string", "string"),
    ("product", "string", "string"),
    ("category", "string", "string"),
    ("price", "double", "double"),
    ("quantity", "int", "int32"),
];

/// Each as often as it is listed.
const TYPES: [&str; 8] =
    ["view", "view", "view", "view", "add_to_cart", "add_to_cart", "add_to_list", "purchase"];
const COUNTRIES: [&str; 12] =
    ["US", "US", "US", "DE", "GB", "FR", "IN", "BR", "JP", "CA", "AU", "MX"];
const DEVICES: [&str; 4] = ["android", "ios", "desktop", "tablet"];
const COLOURS: [&str; 8] = ["black", "white", "grey", "navy", "red", "olive", "sand", "teal"];
/// Name, category and lowest price in cents.
const GOODS: [(&str, &str, u32); 12] = [
    ("backpack", "outdoor", 4900),
    ("tent", "outdoor", 17900),
    ("water bottle", "outdoor", 1450),
    ("rain jacket", "clothing", 8900),
    ("wool socks", "clothing", 990),
    ("running shoes", "clothing", 7450),
    ("headphones", "electronics", 12900),
    ("keyboard", "electronics", 5900),
    ("phone case", "electronics", 1290),
    ("desk lamp", "home", 3400),
    ("kettle", "home", 2750),
    ("coffee mug", "home", 690),
];

#[derive(Debug)]
pub struct Shop {
    time_label: Vec<u8>,
    encoding: Encoding,
    /// Where users are and what they use.
    profiles: Vec<String>,
    types: [String; TYPES.len()],
    products: Vec<String>,
}

impl Shop {
    pub fn new(time_name: &str, encoding: Encoding) -> Result<Self> {
        let is_taken = time_name == "id" || FIELDS.iter().any(|field| field.0 == time_name);
        ensure!(!is_taken, "the built-in event has another use for the field '{time_name}'");
        let mut time_label = b",".to_vec();
        json::write_string(time_name, &mut time_label);
        time_label.push(b':');

        let profiles = COUNTRIES.iter().flat_map(|country| {
            DEVICES.map(|device| format!(r#"","country":"{country}","device":"{device}","#))
        });
        let types = TYPES.map(|name| format!(r#""type":"{name}","#));
        let mut random = Random::new(0, 0);
        let products = GOODS.iter().flat_map(|&(name, category, lowest)| {
            COLOURS.map(|colour| {
                let cents = lowest + 50 * random.below(8) as u32;
                let price = format!("{}.{:02}", cents / 100, cents % 100);
                format!(
                    r#""product":"{colour} {name}","category":"{category}","price":{price},"quantity":"#
                )
            })
        });
        let (profiles, products) = (profiles.collect(), products.collect());
        Ok(Self { time_label, encoding, profiles, types, products })
    }

    #[inline]
    pub fn write(&self, event: &Event, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        let mut random = event.random.clone();
        let session = Random::new(event.id / EVENTS_PER_SESSION, event.key).bits();
        let quantity = b'1' + random.below(5).min(random.below(5)) as u8;
        let profile = &self.profiles[(event.key % self.profiles.len() as u64) as usize];

        out.extend_from_slice(br#"{"id":"#);
        json::write_integer(event.id, out);
        out.extend_from_slice(&self.time_label);
        self.encoding.write_json(event.time, zone, out)?;
        out.extend_from_slice(br#","user":""#);
        out.extend_from_slice(KEY_PREFIX.as_bytes());
        json::write_integer(event.key, out);
        out.extend_from_slice(br#"","session":""#);
        out.extend_from_slice(&hex(session as u32));
        out.extend_from_slice(profile.as_bytes());
        out.extend_from_slice(random.pick(&self.types).as_bytes());
        out.extend_from_slice(random.pick(&self.products).as_bytes());
        out.extend_from_slice(&[quantity, b'}']);
        Ok(())
    }
}

/// The event's Avro schema. With no encoding the time is one that Connect knows as a timestamp.
#[cfg(feature = "avro")]
pub fn avro_schema(time_name: &str, encoding: Option<&Encoding>) -> String {
    use serde_json::json;
    let time_type = match encoding.map(Encoding::unit) {
        None => json!({ "type": "long", "logicalType": "timestamp-millis" }),
        Some(Some(_)) => json!("long"),
        Some(None) => json!("string"),
    };
    let fields = [("id", json!("long")), (time_name, time_type)].into_iter();
    let fields = fields.chain(FIELDS.map(|(name, kind, _)| (name, json!(kind))));
    let fields: Vec<_> = fields.map(|(name, kind)| json!({ "name": name, "type": kind })).collect();
    json!({ "type": "record", "name": "Event", "namespace": "franker", "fields": fields })
        .to_string()
}

/// The event's `.proto` file.
#[cfg(feature = "protobuf")]
pub fn proto_file(time_name: &str, encoding: Option<&Encoding>) -> String {
    let (import, time_type) = match encoding.map(Encoding::unit) {
        None => ("import \"google/protobuf/timestamp.proto\";\n", "google.protobuf.Timestamp"),
        Some(Some(_)) => ("", "int64"),
        Some(None) => ("", "string"),
    };
    let fields = [("id", "int64"), (time_name, time_type)].into_iter();
    let fields = fields.chain(FIELDS.map(|(name, _, kind)| (name, kind))).zip(1..);
    let fields: String =
        fields.map(|((name, kind), tag)| format!("  {kind} {name} = {tag};\n")).collect();
    format!("syntax = \"proto3\";\npackage franker;\n{import}message Event {{\n{fields}}}\n")
}

fn hex(number: u32) -> [u8; 8] {
    std::array::from_fn(|at| b"0123456789abcdef"[(number >> (28 - 4 * at)) as usize & 0xf])
}
