#![expect(clippy::result_large_err, reason = "rdkafka hands the record back in its error")]

use std::time::Duration;

use anyhow::Result;
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{
    BaseProducer, BaseRecord, DefaultProducerContext, Producer, ThreadedProducer,
};

use super::Racer;
use crate::workload::{BUFFER_BYTES, HEADER, Heat, LINGER_MS, Sample, TOPIC, ZSTD_LEVEL};

type Record<'a> = BaseRecord<'a, str, [u8]>;
type Threaded = ThreadedProducer<DefaultProducerContext>;

const WHEN_FULL: Duration = Duration::from_millis(1);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(120);

fn config(heat: &Heat) -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", &heat.bootstrap)
        .set("enable.idempotence", "true")
        .set("linger.ms", LINGER_MS.to_string())
        .set("queue.buffering.max.kbytes", (BUFFER_BYTES >> 10).to_string())
        .set("batch.size", heat.batch_size.to_string())
        .set("compression.type", heat.shape.codec())
        // Bytes are the only limit, as for the others.
        .set("queue.buffering.max.messages", "10000000")
        .set("batch.num.messages", "1000000")
        // Its fastest route, and what fire-and-forget means for the others.
        .set("delivery.report.only.error", "true");
    if heat.shape.codec() == "zstd" {
        config.set("compression.level", ZSTD_LEVEL.to_string());
    }
    config
}

pub fn base(heat: &Heat) -> Result<BaseProducer> {
    Ok(config(heat).create()?)
}

pub fn threaded(heat: &Heat) -> Result<Threaded> {
    Ok(config(heat).create()?)
}

fn record(sample: &Sample) -> Record<'_> {
    let record = BaseRecord::to(TOPIC).payload(&sample.value[..]);
    let header = Header { key: HEADER.0, value: Some(HEADER.1) };
    match &sample.key {
        Some(key) => {
            record.key(&key[..]).headers(OwnedHeaders::new_with_capacity(1).insert(header))
        }
        None => record,
    }
}

fn send_each<'a>(
    samples: impl Iterator<Item = &'a Sample>,
    send: impl Fn(Record<'a>) -> Result<(), (KafkaError, Record<'a>)>,
    wait: impl Fn(),
) -> Result<()> {
    for sample in samples {
        let mut record = record(sample);
        while let Err((error, returned)) = send(record) {
            anyhow::ensure!(error.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull), error);
            record = returned;
            wait();
        }
    }
    Ok(())
}

impl Racer for BaseProducer {
    fn send_all<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        send_each(samples, |record| self.send(record), || self.poll(WHEN_FULL))
    }

    fn flush(&self) -> Result<()> {
        Ok(Producer::flush(self, FLUSH_TIMEOUT)?)
    }
}

impl Racer for Threaded {
    fn send_all<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        send_each(samples, |record| self.send(record), || std::thread::sleep(WHEN_FULL))
    }

    fn flush(&self) -> Result<()> {
        Ok(Producer::flush(self, FLUSH_TIMEOUT)?)
    }
}
