//! kacrab, through its synchronous `send`, with values that it need not copy.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use kacrab::producer::{Producer, ProducerRecord};

use rules::racer::{Job, Racer, Sample, Value, acknowledged};
use rules::workload::{HEADER, Mode};
use tokio::runtime::Runtime;

/// Its `send` never waits: past the buffer it fails, or queues without limit. So a sender keeps
/// one delivery for each step of bytes, and waits when it has as many as fit.
const STEP_BYTES: usize = 1 << 20;
const STEPS: usize = 8;

pub struct Kacrab {
    producer: Producer,
    runtime: Runtime,
    step_bytes: usize,
}

pub fn connect(job: &Job) -> Result<Kacrab> {
    let builder = job.settings().fold(Producer::builder(), |it, (key, value)| it.set(key, value));
    let runtime = Runtime::new()?;
    let producer = runtime.block_on(builder.build())?;
    if job.mode == Mode::Transactions {
        runtime.block_on(producer.init_transactions())?;
    }

    Ok(Kacrab { producer, runtime, step_bytes: STEP_BYTES / job.threads as usize })
}

fn record(topic: Arc<str>, sample: &Sample, value: Value) -> ProducerRecord {
    let value = match value {
        Value::Borrowed(value) => Bytes::from_static(value),
        Value::Owned(value) => value.into(),
    };
    let record = ProducerRecord::unassigned(topic).value(value);
    match sample.key {
        Some(key) => record.key(key).header(HEADER.0, HEADER.1),
        None => record,
    }
}

impl Racer for Kacrab {
    fn send_all<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        self.runtime.block_on(async {
            let (mut steps, mut bytes, mut last) = (VecDeque::new(), 0, None);
            let mut topic = Arc::<str>::from("");
            for (sample, value) in records {
                if *topic != *sample.topic {
                    topic = sample.topic.into();
                }
                bytes += value.len() + 64;
                let delivery = self.producer.send(record(topic.clone(), sample, value))?;
                if bytes >= self.step_bytes {
                    bytes = 0;
                    steps.push_back(delivery);
                } else {
                    last = Some(delivery);
                }
                if steps.len() > STEPS {
                    steps.pop_front().expect("there are some").await?;
                }
            }
            // Its flush can return before a record that is still on its way in.
            for delivery in steps.into_iter().chain(last) {
                delivery.await?;
            }
            Ok(())
        })
    }

    fn send_timed(&self, sample: &Sample, due: Instant) -> Result<()> {
        let _context = self.runtime.enter();
        let record = record(sample.topic.into(), sample, sample.value.into());
        self.producer.send_with_callback(record, move |_| acknowledged(due))?;
        Ok(())
    }

    fn send_and_wait(&self, sample: &Sample) -> Result<()> {
        let record = record(sample.topic.into(), sample, sample.value.into());
        self.runtime.block_on(async { self.producer.send(record)?.await })?;
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(self.runtime.block_on(self.producer.flush())?)
    }

    fn transact<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        self.runtime.block_on(async { self.producer.begin_transaction() })?;
        self.send_all(records)?;
        Ok(self.runtime.block_on(self.producer.commit_transaction())?)
    }
}
