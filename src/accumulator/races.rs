//! Races between sending threads and the sender, under shuttle's controlled scheduler.
//!
//! `RUSTFLAGS="--cfg shuttle" cargo test -p franker --lib races`. A deadlock or a lost wake-up
//! leaves every thread blocked, which shuttle reports with the schedule that led there.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use shuttle::future::block_on;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Runner, thread};

use super::{Delivery, Manner, RecordAccumulator};
use crate::broker::{Broker, Cluster, Reply};
use crate::config::{Config, Settings};
use crate::sender::{Action, Event, Sender};
use crate::wire::messages::ApiVersionsRequest;
use crate::wire::{decode_response, encode_request};
use crate::{ErrorKind, ProducerRecord, Result};

const SCHEDULES: usize = 2000;
/// Two such records fill a batch, and two batches the buffer.
const VALUE_LEN: usize = 200;

fn explore(test: fn()) {
    let mut config = shuttle::Config::default();
    config.stack_size = 1 << 20;
    Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config.clone()).run(test);
    Runner::new(PctScheduler::new_from_seed(1, 4, SCHEDULES), config).run(test);
}

/// A producer whose clock stands still, so that no timer can rescue a thread that is not woken.
struct Rig {
    accumulator: Arc<RecordAccumulator>,
    sender: thread::JoinHandle<Cluster>,
}

impl Rig {
    fn start(linger: Duration) -> Self {
        let config = Config::new("node-1:9092").buffer_memory(2048).linger(linger);
        let now = Instant::now();
        let accumulator = RecordAccumulator::new(
            Settings::new(config).unwrap(),
            Box::new(move || now),
            fastrand::Rng::with_seed(1),
        );
        let accumulator = Arc::new(accumulator);
        let shared = accumulator.clone();
        Self { accumulator, sender: thread::spawn(move || run_sender(&shared, now)) }
    }

    fn spawn<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&RecordAccumulator) -> T + Send + 'static,
    ) -> thread::JoinHandle<T> {
        let accumulator = self.accumulator.clone();
        thread::spawn(move || block_on(work(&accumulator)))
    }

    /// Closes, and returns the tags in the log, by partition and offset.
    fn finish(self) -> Vec<u8> {
        self.accumulator.close(None);
        let cluster = self.sender.join().unwrap();
        assert_eq!(self.accumulator.budget.in_use(), 0);
        let records = cluster.records("t").unwrap_or_default();
        records.into_iter().map(|record| record.value.unwrap()[0]).collect()
    }
}

/// The sender's thread, with a broker that answers at once in place of sockets.
fn run_sender(accumulator: &Arc<RecordAccumulator>, now: Instant) -> Cluster {
    let mut cluster = Cluster::new(Broker::builder().partitions(2)).unwrap();
    let mut sender = Sender::new(accumulator.clone(), fastrand::Rng::with_seed(1));
    let mut ask = |request| match cluster.handle(1, request, 0) {
        Reply::Answer(frame) => frame.content(),
        other => panic!("{other:?}"),
    };
    while !sender.is_done() {
        let deadline = sender.poll(now);
        let mut is_idle = !sender.is_done();
        while let Some(action) = sender.next_action() {
            let event = match action {
                Action::Connect { id, mut target } => {
                    let answer =
                        ask(encode_request(&ApiVersionsRequest::default(), 0, 0, "").content());
                    let versions = decode_response::<ApiVersionsRequest>(answer, 0, 0).unwrap();
                    Event::Connected { id, address: target.addresses.remove(0), versions }
                }
                Action::Send { id, frame } => Event::Response { id, content: ask(frame.content()) },
                other => panic!("{other:?}"),
            };
            sender.handle(event, now);
            is_idle = false;
        }
        if is_idle {
            block_on(poll_fn(|cx| {
                accumulator.inbox.poll_urgent(cx, deadline, sender.is_patient())
            }));
        }
    }
    cluster
}

async fn send(
    accumulator: &RecordAccumulator,
    partition: Option<i32>,
    tag: u8,
    manner: Manner,
) -> Result<Delivery> {
    let value = [tag; VALUE_LEN];
    let record = ProducerRecord::new("t")
        .partition(partition)
        .timestamp(0)
        .key(None)
        .value(Some(&value[..]));
    accumulator.send(record, manner).await
}

fn sorted(mut tags: Vec<u8>) -> Vec<u8> {
    tags.sort();
    tags
}

const NEVER: Duration = Duration::from_secs(60);

#[test]
fn a_send_that_races_with_close_is_either_written_or_refused() {
    explore(|| {
        let rig = Rig::start(NEVER);
        block_on(send(&rig.accumulator, None, 0, Manner::Block)).unwrap();
        let senders = [1, 4].map(|first| {
            rig.spawn(async move |accumulator| {
                let mut results = BTreeMap::new();
                for tag in first..first + 3 {
                    results.insert(tag, send(accumulator, None, tag, Manner::Block).await);
                }
                results
            })
        });
        rig.accumulator.close(None);
        let results = senders.map(|sender| sender.join().unwrap());
        let (log, mut accepted) = (rig.finish(), vec![0]);
        for (tag, result) in results.into_iter().flatten() {
            match result {
                Ok(delivery) => accepted.push(delivery.try_result().unwrap().map(|_| tag).unwrap()),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Closed),
            }
        }
        assert_eq!(sorted(log), accepted);
    });
}

#[test]
fn every_send_that_waits_for_the_budget_is_woken_and_keeps_its_order() {
    explore(|| {
        let rig = Rig::start(NEVER);
        let senders = [(0, Manner::Block), (10, Manner::Await), (20, Manner::Await)].map(
            |(first, manner)| {
                rig.spawn(async move |accumulator| {
                    for tag in first..first + 4 {
                        send(accumulator, Some(0), tag, manner).await.unwrap();
                        assert!(accumulator.budget.in_use() <= accumulator.settings.buffer_memory);
                    }
                })
            },
        );
        senders.into_iter().for_each(|sender| sender.join().unwrap());
        let mut log = rig.finish();
        log.sort_by_key(|tag| tag / 10);
        assert_eq!(log, [0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23]);
    });
}

#[test]
fn a_cancelled_send_appends_nothing_and_passes_its_turn_on() {
    explore(|| {
        let rig = Rig::start(NEVER);
        let impatient = rig.spawn(async |accumulator| {
            let mut accepted = Vec::new();
            for tag in 10..15 {
                let mut future = pin!(send(accumulator, Some(1), tag, Manner::Await));
                let polled = poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await;
                accepted.extend(polled.is_ready().then_some(tag));
                thread::yield_now();
            }
            accepted
        });
        (0..6).for_each(|tag| {
            drop(block_on(send(&rig.accumulator, Some(0), tag, Manner::Await)).unwrap())
        });
        let expected = [(0..6).collect(), impatient.join().unwrap()].concat();
        assert_eq!(rig.finish(), expected);
    });
}

#[test]
fn a_send_is_not_overtaken_while_its_metadata_arrives() {
    explore(|| {
        let rig = Rig::start(NEVER);
        let [first, second, third] =
            [0, 1, 2].map(|tag| send(&rig.accumulator, Some(0), tag, Manner::Await));
        block_on(async { tokio::try_join!(biased; first, second, third) }).unwrap();
        assert_eq!(rig.finish(), [0, 1, 2]);
    });
}

#[test]
fn flush_waits_for_a_record_whoever_seals_its_batch() {
    explore(|| {
        let rig = Rig::start(NEVER);
        let flushers = [0, 10].map(|first| {
            rig.spawn(async move |accumulator| {
                for tag in first..first + 2 {
                    let delivery = send(accumulator, Some(0), tag, Manner::Block).await.unwrap();
                    accumulator.flush().await.unwrap();
                    assert!(delivery.try_result().unwrap().is_ok());
                }
            })
        });
        flushers.into_iter().for_each(|flusher| flusher.join().unwrap());
        assert_eq!(sorted(rig.finish()), [0, 1, 10, 11]);
    });
}

#[test]
fn an_awaited_delivery_is_always_woken() {
    explore(|| {
        let rig = Rig::start(Duration::ZERO);
        let waiters = [0, 1, 2].map(|tag| {
            rig.spawn(async move |accumulator| {
                send(accumulator, Some(0), tag, Manner::Await).await?.await
            })
        });
        let offsets =
            waiters.map(|waiter| waiter.join().unwrap().unwrap().offset.unwrap() as usize);
        let log = rig.finish();
        assert_eq!(offsets.map(|offset| log[offset]), [0, 1, 2]);
    });
}
