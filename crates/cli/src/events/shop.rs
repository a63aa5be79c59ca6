//! What the users of a web shop do.
//!
//! The parts that repeat are written as JSON once, so an event is a few copies.

use fastrand::Rng;

use super::rfc3339;

const USERS: usize = 100_000;
/// About how many events pass before a user's session ends.
const EVENTS_PER_SESSION: u64 = 1 << 20;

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

pub struct Shop {
    rng: Rng,
    /// Where users are and what they use.
    profiles: Vec<String>,
    types: [String; TYPES.len()],
    products: Vec<String>,
    value: Vec<u8>,
}

impl Shop {
    pub fn new(mut rng: Rng) -> Self {
        let profiles = COUNTRIES.iter().flat_map(|country| {
            DEVICES.map(|device| format!(r#"","country":"{country}","device":"{device}","#))
        });
        let types = TYPES.map(|name| format!(r#""type":"{name}","#));
        let products = GOODS.iter().flat_map(|&(name, category, lowest)| {
            COLOURS.map(|colour| {
                let cents = lowest + 50 * rng.u32(..8);
                let price = format!("{}.{:02}", cents / 100, cents % 100);
                format!(
                    r#""product":"{colour} {name}","category":"{category}","price":{price},"quantity":"#
                )
            })
        });
        let products = products.collect();
        Self { rng, profiles: profiles.collect(), types, products, value: Vec::new() }
    }

    /// The next event's user, and the event as JSON.
    #[inline]
    pub fn event(&mut self, id: u64, time: &[u8; rfc3339::LEN]) -> (&[u8], &[u8]) {
        let Self { rng, profiles, types, products, value } = self;
        let user = rng.usize(..USERS);
        let session = Rng::with_seed(id / EVENTS_PER_SESSION * USERS as u64 + user as u64).u32(..);
        let quantity = rng.u8(b'1'..=b'5').min(rng.u8(b'1'..=b'5'));

        value.clear();
        value.extend_from_slice(br#"{"id":"#);
        value.extend_from_slice(itoa::Buffer::new().format(id).as_bytes());
        value.extend_from_slice(br#","createdate":""#);
        value.extend_from_slice(time);
        value.extend_from_slice(br#"","user":""#);
        let key_start = value.len();
        value.extend_from_slice(b"user-");
        value.extend_from_slice(itoa::Buffer::new().format(user).as_bytes());
        let key = key_start..value.len();
        value.extend_from_slice(br#"","session":""#);
        value.extend_from_slice(&hex(session));
        value.extend_from_slice(profiles[user % profiles.len()].as_bytes());
        value.extend_from_slice(types[rng.usize(..types.len())].as_bytes());
        value.extend_from_slice(products[rng.usize(..products.len())].as_bytes());
        value.extend_from_slice(&[quantity, b'}']);
        (&value[key], value)
    }
}

fn hex(number: u32) -> [u8; 8] {
    std::array::from_fn(|at| b"0123456789abcdef"[(number >> (28 - 4 * at)) as usize & 0xf])
}
