//! The workloads of each part of the race.

use clap::ValueEnum;
use rules::workload::{Keys, Mode, Values, Workload};

const SMALL: Workload = Workload::SMALL;
const KEYED: Workload = Workload::KEYED;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// The five main workloads, against a broker that only acknowledges.
    Client,
    /// The same against real Kafka.
    Kafka,
    /// Other ways to use a producer.
    Cliffs,
    Latency,
    KafkaLatency,
    /// With nothing to send.
    Idle,
}

impl Part {
    pub fn needs_kafka(self) -> bool {
        matches!(self, Self::Kafka | Self::KafkaLatency)
    }

    pub fn workloads(self) -> Vec<Workload> {
        match self {
            Self::Client | Self::Kafka => {
                [MAIN, MAIN.map(|it| Workload { batch_size: 16 << 10, ..it })].concat()
            }
            Self::Cliffs => CLIFFS.to_vec(),
            Self::Latency | Self::KafkaLatency => LATENCY.to_vec(),
            Self::Idle => Vec::new(),
        }
    }
}

const MAIN: [Workload; 5] = [
    SMALL,
    KEYED,
    Workload { name: "200 B, key and header, lz4", codec: "lz4", ..KEYED },
    Workload { name: "1 KB, zstd", values: Values::Json(1000), codec: "zstd", ..SMALL },
    Workload { name: "10 KB", values: Values::Json(10_000), ..SMALL },
];

const CLIFFS: &[Workload] = &[
    Workload { name: "2 senders, no key", threads: 2, ..SMALL },
    Workload { name: "64 senders, no key", threads: 64, ..SMALL },
    Workload { name: "2 senders", threads: 2, ..KEYED },
    Workload { name: "64 senders", threads: 64, ..KEYED },
    Workload { name: "One hot partition", keys: Keys::One, ..KEYED },
    Workload { name: "10,000 partitions", partitions: 10_000, ..KEYED },
    Workload { name: "1,000 topics", topics: 1000, partitions: 1, ..KEYED },
    Workload { name: "10 B, no key", values: Values::Json(10), ..SMALL },
    // franz-go refuses a record that is larger than a batch.
    Workload {
        name: "900 KB, no key",
        values: Values::Json(900_000),
        batch_size: 976 << 10,
        ..SMALL
    },
    Workload { name: "TLS", is_tls: true, ..KEYED },
    Workload { name: "Transactions", mode: Mode::Transactions, ..KEYED },
    Workload { name: "gzip", codec: "gzip", ..KEYED },
    Workload { name: "snappy", codec: "snappy", ..KEYED },
    Workload { name: "JSON from a struct", mode: Mode::Json, ..KEYED },
    Workload { name: "Avro from a struct", mode: Mode::Avro, ..KEYED },
];

const LATENCY: &[Workload] = &[
    Workload { name: "One at a time, linger 0", mode: Mode::OneByOne, linger_ms: 0, ..SMALL },
    Workload { name: "100,000 a second, linger 0", mode: Mode::Paced, linger_ms: 0, ..SMALL },
    Workload { name: "100,000 a second, linger 5 ms", mode: Mode::Paced, ..SMALL },
];
