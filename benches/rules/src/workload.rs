//! What every contestant sends, how, and with which settings.

use clap::ValueEnum;

pub const HEADER: (&str, &str) = ("createdate", "2024-08-05T00:00:00.000000Z");
/// Records a second in [`Mode::Paced`]. The programs in `peers/` repeat it, and the next.
pub const PACE: u64 = 100_000;
pub const TRANSACTION_RECORDS: u64 = 100_000;

/// How a contestant sends the records of a heat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    /// As fast as it can.
    Flood,
    /// The same, with a commit after every [`TRANSACTION_RECORDS`].
    Transactions,
    /// The same as a flood, with each value serialized from a struct.
    Json,
    /// Likewise.
    Avro,
    /// Each after the acknowledgement of the one before.
    OneByOne,
    /// At [`PACE`], timed from when each was due.
    Paced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    None,
    /// Records with a key also have [`HEADER`].
    Varied,
    One,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// Varied JSON of this many bytes.
    Json(usize),
    /// What `franker gen` sends: about 225 bytes.
    BuiltInEvents,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub name: &'static str,
    pub values: Values,
    pub keys: Keys,
    pub codec: &'static str,
    pub batch_size: usize,
    pub linger_ms: u32,
    pub topics: usize,
    /// Of each topic.
    pub partitions: i32,
    /// Sending threads, which share one producer.
    pub threads: u64,
    pub is_tls: bool,
    pub mode: Mode,
}

impl Workload {
    pub const SMALL: Self = Self {
        name: "100 B, no key",
        values: Values::Json(100),
        keys: Keys::None,
        codec: "none",
        batch_size: 256 << 10,
        linger_ms: 5,
        topics: 1,
        partitions: 12,
        threads: 1,
        is_tls: false,
        mode: Mode::Flood,
    };
    pub const KEYED: Self = Self {
        name: "200 B, key and header",
        values: Values::Json(200),
        keys: Keys::Varied,
        ..Self::SMALL
    };
    pub const EVENTS: Self = Self { name: "gen", values: Values::BuiltInEvents, ..Self::KEYED };

    /// By their names in Java. Peers that have other names translate them.
    pub fn settings(&self) -> Vec<String> {
        let mut settings = vec![
            "enable.idempotence=true".to_owned(),
            "acks=all".to_owned(),
            format!("buffer.memory={}", 32 << 20),
            format!("linger.ms={}", self.linger_ms),
            format!("batch.size={}", self.batch_size),
            format!("compression.type={}", self.codec),
        ];
        settings.extend((self.codec == "zstd").then(|| "compression.zstd.level=3".to_owned()));
        settings.extend((self.codec == "gzip").then(|| "compression.gzip.level=6".to_owned()));
        settings
    }
}

pub fn topic_name(index: usize) -> String {
    format!("race-{index}")
}
