//! The two brokers of the race, and what each has received.

use anyhow::{Context, Result};
use proto_tests::{Cluster, Topic};
use tempfile::TempDir;

use crate::ack_broker::AckBroker;
use rules::workload::{Workload, topic_name};

/// Kafka's own choices, in place of those for a quick start.
const JVM_FLAGS: &[&str] = &[
    "-XX:TieredStopAtLevel=4",
    "-XX:-UseSerialGC",
    "-XX:+UseG1GC",
    "-Xms1g",
    "-Xmx1g",
    "-XX:+AlwaysPreTouch",
];

/// Since the broker started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Received {
    pub records: u64,
    pub bytes: u64,
    /// Kafka does not tell.
    pub batches: u64,
}

pub enum Broker<'a> {
    Acknowledging(AckBroker),
    Kafka(&'a Kafka),
}

impl Broker<'_> {
    pub fn address(&self) -> &str {
        match self {
            Self::Acknowledging(broker) => &broker.address,
            Self::Kafka(kafka) => &kafka.topic.kafka.bootstrap_servers,
        }
    }

    pub fn certificate(&self) -> Option<&str> {
        let Self::Acknowledging(broker) = self else { return None };
        broker.certificate.as_deref()
    }

    pub fn received(&self) -> Result<Received> {
        Ok(match self {
            Self::Acknowledging(broker) => broker.received(),
            Self::Kafka(kafka) => {
                let bytes = std::fs::read_to_string("/sys/class/net/lo/statistics/rx_bytes")?;
                let records = kafka.topic.offsets_used();
                Received { records, bytes: bytes.trim().parse()?, batches: 0 }
            }
        })
    }
}

/// One real node with one topic. Its log is in memory and short, so that no disk is measured.
pub struct Kafka {
    pub topic: Topic,
    _cluster: Cluster,
    _log: TempDir,
}

impl Kafka {
    pub fn start() -> Result<Self> {
        let log = tempfile::tempdir_in("/dev/shm")?;
        let properties = [
            ("log.dirs", log.path().to_str().context("a path is not text")?),
            ("log.segment.bytes", "67108864"),
            ("log.retention.bytes", "67108864"),
            ("log.retention.check.interval.ms", "1000"),
            ("log.initial.task.delay.ms", "0"),
            ("log.segment.delete.delay.ms", "0"),
        ];
        let cluster = Cluster::builder().properties(&properties).jvm_flags(JVM_FLAGS).start();
        let topic = cluster.kafka().named_topic(&topic_name(0));
        let topic = topic.create(Workload::SMALL.partitions, &[]);
        Ok(Self { topic, _cluster: cluster, _log: log })
    }
}
