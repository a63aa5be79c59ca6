//! franker's library as a contestant.

use std::collections::VecDeque;
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};
use franker::{Config, Delivery, Json, Producer, ProducerRecord, Serializer, blocking};
use franker_testdata::{Encoder, Format, avro};
use rules::event::EVENT_SCHEMA;
use rules::racer::{Events, Job, Racer, Sample, Value, acknowledged};
use rules::workload::{HEADER, Mode};
use tokio::runtime::Runtime;

const OUTSTANDING_DELIVERIES: usize = 10_000;

#[derive(Parser)]
struct Args {
    route: Route,
    #[command(flatten)]
    job: Job,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Route {
    Async,
    Blocking,
    Deliveries,
}

struct Ours {
    route: Route,
    client: Client,
    runtime: Runtime,
    /// To a thread that waits for each in turn, as an application's would have to.
    timed: mpsc::Sender<(Delivery, Instant)>,
}

enum Client {
    Plain(Producer, blocking::Producer),
    Transactional(Mutex<blocking::TransactionalProducer>),
}

fn main() -> Result<()> {
    let Args { route, job } = Args::parse();
    let config =
        job.settings().try_fold(Config::default(), |it, (key, value)| it.set(key, value))?;
    let client = if job.mode == Mode::Transactions {
        Client::Transactional(blocking::TransactionalProducer::connect(config)?.into())
    } else {
        let producer = blocking::Producer::connect(config)?;
        Client::Plain(producer.clone().into(), producer)
    };
    let (timed, deliveries) = mpsc::channel::<(Delivery, Instant)>();
    std::thread::spawn(move || {
        for (delivery, due) in deliveries {
            delivery.wait().expect("a record failed");
            acknowledged(due);
        }
    });
    job.run(&Ours { route, client, runtime: Runtime::new()?, timed }, serialize_all)
}

#[inline(always)]
fn record<V: Serializer>(sample: &Sample, value: V) -> ProducerRecord<'_, Option<&[u8]>, V> {
    let record = ProducerRecord::new(sample.topic).key(sample.key).value(value);
    if sample.key.is_some() { record.header(HEADER.0, HEADER.1) } else { record }
}

async fn enqueue_all<'a>(
    producer: &Producer,
    records: impl Iterator<Item = (&'a Sample, Value)>,
) -> Result<()> {
    for (sample, value) in records {
        producer.enqueue(record(sample, &*value)).await?;
    }
    Ok(())
}

async fn await_all<'a>(
    producer: &Producer,
    records: impl Iterator<Item = (&'a Sample, Value)>,
) -> Result<()> {
    let mut outstanding = VecDeque::new();
    for (sample, value) in records {
        outstanding.push_back(producer.send(record(sample, &*value)).await?);
        if outstanding.len() == OUTSTANDING_DELIVERIES {
            outstanding.pop_front().expect("it is full").await?;
        }
    }
    for delivery in outstanding {
        delivery.await?;
    }
    Ok(())
}

impl Ours {
    fn plain(&self) -> Result<(&Producer, &blocking::Producer)> {
        let Client::Plain(producer, blocking) = &self.client else { bail!("it is transactional") };
        Ok((producer, blocking))
    }
}

impl Racer for Ours {
    fn send_all<'a>(&self, mut records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        let (producer, blocking) = self.plain()?;
        match self.route {
            Route::Async => self.runtime.block_on(enqueue_all(producer, records)),
            Route::Deliveries => self.runtime.block_on(await_all(producer, records)),
            Route::Blocking => {
                Ok(records.try_for_each(|(it, value)| blocking.enqueue(record(it, &*value)))?)
            }
        }
    }

    fn send_together<I>(&self, senders: impl Iterator<Item = I>) -> Result<()>
    where
        I: Iterator<Item = (&'static Sample, Value)> + Send + 'static,
    {
        if self.route != Route::Async {
            return rules::racer::on_threads(self, senders);
        }
        let (producer, mut tasks) = (self.plain()?.0, tokio::task::JoinSet::new());
        for records in senders {
            let producer = producer.clone();
            let task = async move { enqueue_all(&producer, records).await };
            tasks.spawn_on(task, self.runtime.handle());
        }
        self.runtime.block_on(tasks.join_all()).into_iter().collect()
    }

    fn send_timed(&self, sample: &Sample, due: Instant) -> Result<()> {
        Ok(self.timed.send((self.plain()?.1.send(record(sample, sample.value))?, due))?)
    }

    fn send_and_wait(&self, sample: &Sample) -> Result<()> {
        let ((producer, blocking), record) = (self.plain()?, record(sample, sample.value));
        match self.route {
            Route::Blocking => blocking.send(record)?.wait()?,
            _ => self.runtime.block_on(async { producer.send(record).await?.await })?,
        };
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(self.plain()?.1.flush()?)
    }

    fn transact<'a>(&self, mut records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()> {
        let Client::Transactional(producer) = &self.client else { bail!("no transactional.id") };
        let mut producer = producer.lock().unwrap();
        let transaction = producer.begin()?;
        records.try_for_each(|(sample, value)| transaction.enqueue(record(sample, &*value)))?;
        Ok(transaction.commit()?)
    }
}

fn serialize_all(ours: &Ours, mode: Mode, records: Events<'_>) -> Result<()> {
    let producer = ours.plain()?.1;
    let avro = Encoder::new(Format::Avro, Some(avro::Schema::parse(EVENT_SCHEMA)?.into()))?;
    for (sample, event) in records {
        match mode {
            Mode::Avro => producer.enqueue(record(sample, avro.value(event)))?,
            _ => producer.enqueue(record(sample, Json(event)))?,
        }
    }
    Ok(())
}
