//! What every contestant sends, and with which settings.

use clap::ValueEnum;
use franker_testdata::Format;
use franker_testdata::events::{Clock, Fields, Generator, Plan};
use franker_testdata::time::Zone;
use serde::{Deserialize, Serialize};

pub const TOPIC: &str = "race";
pub const LINGER_MS: u64 = 5;
pub const BUFFER_BYTES: usize = 32 << 20;
pub const HEADER: (&str, &str) = ("createdate", "2024-08-05T00:00:00.000000Z");
pub const ZSTD_LEVEL: i32 = 3;

/// More than a codec's window can see again, so that nothing compresses by repeating.
const POOL_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Shape {
    /// 100 bytes, no key.
    Small,
    /// 200 bytes, a key and a header.
    Keyed,
    /// The same, with lz4.
    KeyedLz4,
    /// 1 KB, with zstd.
    Zstd,
    /// 10 KB.
    Large,
    /// What `franker gen` sends: about 225 bytes, a key and a header.
    Event,
}

impl Shape {
    pub fn value_len(self) -> usize {
        match self {
            Self::Small => 100,
            Self::Keyed | Self::KeyedLz4 => 200,
            Self::Zstd => 1000,
            Self::Large => 10_000,
            Self::Event => 225,
        }
    }

    pub fn is_keyed(self) -> bool {
        matches!(self, Self::Keyed | Self::KeyedLz4 | Self::Event)
    }

    pub fn codec(self) -> &'static str {
        match self {
            Self::KeyedLz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Small | Self::Keyed | Self::Large | Self::Event => "none",
        }
    }

    /// Enough for the fastest contestant to run for about a second.
    pub fn records(self) -> u64 {
        match self {
            Self::Small => 20_000_000,
            Self::Keyed | Self::Event => 10_000_000,
            Self::KeyedLz4 => 4_000_000,
            Self::Zstd => 500_000,
            Self::Large => 400_000,
        }
    }
}

/// One timed run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heat {
    pub bootstrap: String,
    pub shape: Shape,
    pub batch_size: usize,
    pub records: u64,
    pub threads: u64,
}

pub struct Sample {
    pub key: Option<String>,
    pub value: Vec<u8>,
}

/// Varied JSON events of the shape's length, the same on every run.
pub fn samples(shape: Shape) -> Vec<Sample> {
    let count = POOL_BYTES / shape.value_len();
    if shape == Shape::Event {
        return built_in_events(count as u64).expect("the plan is valid");
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let sample = |_| {
        let user = format!("user-{}", rng.u32(..1_000_000));
        let value = event(&user, shape.value_len(), &mut rng).into_bytes();
        Sample { key: shape.is_keyed().then_some(user), value }
    };
    (0..count).map(sample).collect()
}

fn built_in_events(count: u64) -> franker_testdata::Result<Vec<Sample>> {
    let clock = Clock::Between("2024-08-01".parse()?, "2024-09-01".parse()?);
    let mut generator = Generator::built_in(Format::Json, Fields::default(), Zone::UTC)?;
    let sample = |event| {
        let made = generator.generate(&event)?;
        let key = made.key.map(|key| String::from_utf8_lossy(key).into());
        Ok(Sample { key, value: made.value.into() })
    };
    Plan { count, clock, ..Plan::DEFAULT }.events()?.map(sample).collect()
}

fn event(user: &str, len: usize, rng: &mut fastrand::Rng) -> String {
    const ACTIONS: [&str; 6] = ["view", "click", "search", "add_to_cart", "purchase", "refund"];
    const END: &str = r#"],"trace":""}"#;
    let mut text = format!(r#"{{"id":{},"user":"{user}","items":["#, rng.u32(..));
    loop {
        let comma = if text.ends_with('[') { "" } else { "," };
        let (action, sku, cents) =
            (ACTIONS[rng.usize(..ACTIONS.len())], rng.u32(..50_000), rng.u32(..100_000));
        let item = format!(r#"{comma}{{"action":"{action}","sku":{sku},"cents":{cents}}}"#);
        if text.len() + item.len() + END.len() > len {
            break;
        }
        text += &item;
    }
    let trace: String = (text.len() + END.len()..len).map(|_| rng.digit(16)).collect();
    format!(r#"{text}],"trace":"{trace}"}}"#)
}
