//! Seeded data for the tests.

use std::iter;

use fastrand::Rng;
use proto_tests::{Blob, Content, Properties, Record};

/// For a topic that gets old timestamps, since retention goes by them.
pub const KEEP_OLD_RECORDS: Properties = &[("retention.ms", "-1")];

/// Text that compresses, and better with more effort.
pub fn prose(rng: &mut Rng, len: usize) -> String {
    const WORDS: [&str; 12] = [
        "record ",
        "batch ",
        "topic ",
        "partition ",
        "leader ",
        "offset ",
        "epoch ",
        "broker ",
        "linger ",
        "sequence ",
        "replica ",
        "header ",
    ];
    iter::repeat_with(|| rng.choice(WORDS).unwrap()).flat_map(str::chars).take(len).collect()
}

/// Bytes that do not compress.
pub fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// Records that all differ, each with a key, a header and a value of `len` bytes.
pub fn events(count: usize, len: usize) -> Vec<Record> {
    let mut rng = Rng::with_seed(1);
    let event =
        |n| Record::new(prose(&mut rng, len)).key(format!("key-{n}")).header("from", "test");
    (0..count).map(event).collect()
}

/// A key and a value that are each null, empty or neither.
pub fn nulls_and_empties() -> Vec<Record> {
    let forms = [None, Some(Blob::new("")), Some(Blob::new("x"))];
    let pairs = forms.iter().flat_map(|key| forms.iter().map(|value| (key.clone(), value.clone())));
    let content = pairs.map(|(key, value)| Content { key, value, headers: Vec::new() });
    content.map(|content| Record { content, ..Record::default() }).collect()
}

/// A record for each shape that headers can take.
pub fn header_shapes() -> Vec<Record> {
    let many = |count: usize| {
        (0..count).fold(Record::new("many"), |r, n| r.header(&format!("h{n}"), n.to_be_bytes()))
    };
    vec![
        Record::new("none"),
        Record::new("order").header("z", "1").header("a", "2").header("m", "3"),
        Record::new("repeats").header("a", "1").header("b", "2").header("a", "3").header("a", "1"),
        Record::new("null and empty").null_header("a").header("a", "").null_header("b"),
        Record::new("empty name").header("", "v").header("", "").null_header(""),
        Record::new("binary").header("nul\0", Vec::from_iter(0..=u8::MAX)),
        Record::new("non-ASCII").header("clé", "naïve").header("키", "값").header("🦀", "🦀"),
        Record::new("long").header(&"n".repeat(40_000), vec![7; 100_000]),
        Record::default().header("no key or value", "v"),
        // Four fit in a record without allocating, and the count takes a second byte at 64.
        many(4),
        many(5),
        many(63),
        many(64),
        many(10_000),
    ]
}
