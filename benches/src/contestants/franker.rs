use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use franker::{Config, Producer, ProducerRecord, blocking};

use super::Racer;
use crate::workload::{BUFFER_BYTES, HEADER, Heat, LINGER_MS, Sample, TOPIC, ZSTD_LEVEL};

const OUTSTANDING_DELIVERIES: usize = 10_000;

pub fn connect(heat: &Heat) -> Result<blocking::Producer> {
    let config = Config::new(&heat.bootstrap)
        .idempotence(true)
        .linger(Duration::from_millis(LINGER_MS))
        .buffer_memory(BUFFER_BYTES)
        .batch_size(heat.batch_size)
        .zstd_level(ZSTD_LEVEL)
        .set("compression.type", heat.shape.codec())?;
    Ok(blocking::Producer::connect(config)?)
}

#[inline]
fn record(sample: &Sample) -> ProducerRecord<'_, Option<&str>, &[u8]> {
    let record = ProducerRecord::new(TOPIC).key(sample.key.as_deref()).value(&sample.value[..]);
    if sample.key.is_some() { record.header(HEADER.0, HEADER.1) } else { record }
}

fn on_tokio(work: impl Future<Output = franker::Result<()>>) -> Result<()> {
    Ok(tokio::runtime::Builder::new_current_thread().build()?.block_on(work)?)
}

impl Racer for blocking::Producer {
    fn send_all<'a>(&self, mut samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        Ok(samples.try_for_each(|sample| self.enqueue(record(sample)))?)
    }

    fn flush(&self) -> Result<()> {
        Ok(self.flush()?)
    }
}

pub struct Awaiting(pub Producer);

impl Racer for Awaiting {
    fn send_all<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        on_tokio(async {
            for sample in samples {
                self.0.enqueue(record(sample)).await?;
            }
            Ok(())
        })
    }

    fn flush(&self) -> Result<()> {
        on_tokio(self.0.flush())
    }
}

pub struct Deliveries(pub Producer);

impl Racer for Deliveries {
    fn send_all<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        on_tokio(async {
            let mut outstanding = VecDeque::new();
            for sample in samples {
                outstanding.push_back(self.0.send(record(sample)).await?);
                if outstanding.len() == OUTSTANDING_DELIVERIES {
                    outstanding.pop_front().expect("it is full").await?;
                }
            }
            for delivery in outstanding {
                delivery.await?;
            }
            Ok(())
        })
    }

    fn flush(&self) -> Result<()> {
        on_tokio(self.0.flush())
    }
}
