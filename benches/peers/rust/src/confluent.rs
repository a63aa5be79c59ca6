//! confluent-kafka, through the `send` that borrows its bytes.

use std::time::Instant;

use anyhow::Result;
use confluent_kafka::common::header::{RecordHeader, RecordHeaders};
use confluent_kafka::common::serialization::ByteArraySerializer;
use confluent_kafka::producer::{
    KafkaProducer, Producer, ProducerConfig, ProducerRecord, callback,
};

use rules::racer::{Job, Racer, Sample, Value, acknowledged};
use rules::workload::{HEADER, Mode};
use tokio::runtime::Runtime;

pub struct Confluent {
    producer: KafkaProducer<Vec<u8>, Vec<u8>>,
    runtime: Runtime,
}

pub fn connect(job: &Job) -> Result<Confluent> {
    let settings = job.settings().map(|(key, value)| (key.into(), value.into())).collect();
    let (config, runtime) = (ProducerConfig::new(&settings)?, Runtime::new()?);
    let bytes = ByteArraySerializer::default;
    let producer = runtime.block_on(async { KafkaProducer::new(config, bytes(), bytes()) })?;
    if job.mode == Mode::Transactions {
        runtime.block_on(producer.init_transactions())?;
    }
    Ok(Confluent { producer, runtime })
}

fn record<'a>(sample: &Sample, value: &'a [u8]) -> Result<ProducerRecord<&'a [u8], &'a [u8]>> {
    let (topic, value) = (sample.topic.to_owned(), Some(value));
    if sample.key.is_none() {
        return Ok(ProducerRecord::new(topic, value));
    }
    let header = RecordHeader::new(HEADER.0.into(), Some(HEADER.1.into()));
    let headers = RecordHeaders::with_header_iter([header]);
    Ok(ProducerRecord::with_partition_key_headers(topic, None, sample.key, value, headers)?)
}

impl Racer for Confluent {
    fn send_all<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        self.runtime.block_on(async {
            for (sample, value) in records {
                self.producer.send(record(sample, &value)?, None).await?;
            }
            Ok(())
        })
    }

    fn send_timed(&self, sample: &Sample, due: Instant) -> Result<()> {
        let report = Box::new(callback::new(move |_, _| acknowledged(due)));
        self.runtime.block_on(self.producer.send(record(sample, sample.value)?, Some(report)))?;
        Ok(())
    }

    fn send_and_wait(&self, sample: &Sample) -> Result<()> {
        let sent = self.producer.send(record(sample, sample.value)?, None);
        self.runtime.block_on(async { sent.await?.get().await })?;
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(self.runtime.block_on(self.producer.flush())?)
    }

    fn transact<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        self.producer.begin_transaction()?;
        self.send_all(records)?;
        Ok(self.runtime.block_on(self.producer.commit_transaction())?)
    }
}
