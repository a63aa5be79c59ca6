//! rust-rdkafka's `ThreadedProducer`, on the librdkafka that it bundles.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext};

use rules::racer::{Job, Racer, Sample, Value, acknowledged};
use rules::workload::{HEADER, Mode};

const WHEN_FULL: Duration = Duration::from_millis(1);
const TIMEOUT: Duration = Duration::from_secs(120);
/// A record carries a number for free: when it was due, in nanoseconds since [`EPOCH`], or this.
const AWAITED: usize = 0;
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct Rdkafka {
    producer: ThreadedProducer<Reports>,
    awaited: Mutex<mpsc::Receiver<()>>,
}

struct Reports(SyncSender<()>);

impl ClientContext for Reports {}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, due: usize) {
        assert!(result.is_ok(), "{result:?}");
        match due {
            AWAITED => drop(self.0.try_send(())),
            nanos => acknowledged(*EPOCH + Duration::from_nanos(nanos as u64)),
        }
    }
}

pub fn connect(job: &Job) -> Result<Rdkafka> {
    let mut config = ClientConfig::new();
    // Bytes are the only limit, as for the others.
    config.set("queue.buffering.max.messages", "10000000").set("batch.num.messages", "1000000");
    config.set("socket.nagle.disable", "true");
    // Its fastest route, and what fire-and-forget means for the others.
    let is_timed = matches!(job.mode, Mode::OneByOne | Mode::Paced);
    config.set("delivery.report.only.error", (!is_timed).to_string());
    for (key, value) in job.settings() {
        match key {
            "buffer.memory" => {
                config.set("queue.buffering.max.kbytes", (value.parse::<u32>()? >> 10).to_string())
            }
            "compression.zstd.level" | "compression.gzip.level" => {
                config.set("compression.level", value)
            }
            "ssl.truststore.location" => config.set("ssl.ca.location", value),
            "ssl.truststore.type" => continue,
            _ => config.set(key, value),
        };
    }
    LazyLock::force(&EPOCH);
    let (report, awaited) = mpsc::sync_channel(1);
    let producer: ThreadedProducer<_> = config.create_with_context(Reports(report))?;
    if job.mode == Mode::Transactions {
        producer.init_transactions(TIMEOUT)?;
    }
    Ok(Rdkafka { producer, awaited: awaited.into() })
}

impl Rdkafka {
    fn send(&self, sample: &Sample, value: &[u8], due: usize) -> Result<()> {
        let mut record = BaseRecord::with_opaque_to(sample.topic, due).payload(value);
        if let Some(key) = sample.key {
            let header = Header { key: HEADER.0, value: Some(HEADER.1) };
            record = record.key(key).headers(OwnedHeaders::new_with_capacity(1).insert(header));
        }
        while let Err((error, returned)) = self.producer.send(record) {
            ensure!(error.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull), error);
            record = returned;
            std::thread::sleep(WHEN_FULL);
        }
        Ok(())
    }
}

impl Racer for Rdkafka {
    fn send_all<'a>(&self, mut records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        records.try_for_each(|(sample, value)| self.send(sample, &value, AWAITED))
    }

    fn send_timed(&self, sample: &Sample, due: Instant) -> Result<()> {
        self.send(sample, sample.value, (due - *EPOCH).as_nanos() as usize)
    }

    fn send_and_wait(&self, sample: &Sample) -> Result<()> {
        self.send(sample, sample.value, AWAITED)?;
        Ok(self.awaited.lock().unwrap().recv()?)
    }

    /// `Producer::flush` polls in steps of 100 ms, which would count against it.
    fn flush(&self) -> Result<()> {
        while self.producer.in_flight_count() > 0 {
            std::thread::sleep(WHEN_FULL);
        }
        Ok(())
    }

    fn transact<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        self.producer.begin_transaction()?;
        self.send_all(records)?;
        Racer::flush(self)?;
        Ok(self.producer.commit_transaction(TIMEOUT)?)
    }
}
