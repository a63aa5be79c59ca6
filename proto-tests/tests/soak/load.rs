//! Threads that send at a steady rate, so that the records last through the faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use franker::blocking::Producer;
use proto_tests::{Source, Topic, Workload, eventually};

use crate::PARTITIONS;

const THREADS: u32 = 4;
const VALUE_LEN: usize = 100;
const TICK: Duration = Duration::from_millis(5);
const MIN_PER_SECOND: u64 = 8000;
/// A larger count is sent faster, so as to take this long if nothing stalls.
const SECONDS: u64 = 200;

pub struct Load {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<Source>>,
}

struct Shared {
    per_second: u64,
    sent: AtomicU64,
    must_stop: AtomicBool,
}

impl Load {
    pub fn start(workload: &Workload, topic: &Topic, records: u64) -> Self {
        let per_second = MIN_PER_SECOND.max(records / SECONDS);
        let shared = Arc::new(Shared { per_second, sent: 0.into(), must_stop: false.into() });
        let spawn = |sender| {
            let (source, shared) = (workload.source(sender, topic), shared.clone());
            thread::spawn(move || send(source, sender, &shared))
        };
        Self { threads: (0..THREADS).map(spawn).collect(), shared }
    }

    pub fn sent(&self) -> u64 {
        self.shared.sent.load(Relaxed)
    }

    /// Waits until what has piled up is written, and then a second's worth more is sent.
    pub fn await_steady_flow(&self, producer: &Producer) {
        producer.flush().unwrap();
        let enough = self.sent() + self.shared.per_second;
        eventually("records to flow", || self.sent() >= enough);
        assert!(!self.threads.iter().any(JoinHandle::is_finished), "a send was refused");
    }

    pub fn stop(mut self) -> Vec<Source> {
        let threads = std::mem::take(&mut self.threads);
        drop(self);
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, Relaxed);
    }
}

/// One thread names partitions, one has no keys, and the others have keys.
fn send(mut source: Source, sender: u32, shared: &Shared) -> Source {
    let per_tick = (shared.per_second as f64 * TICK.as_secs_f64() / f64::from(THREADS)) as u64;
    let keys: &[[u8; 4]] = Vec::leak(Vec::from_iter((0..1000_u32).map(u32::to_be_bytes)));
    let mut rng = fastrand::Rng::with_seed(sender.into());
    while !shared.must_stop.load(Relaxed) {
        let began = Instant::now();
        for _ in 0..per_tick {
            let partition = (sender == 0).then(|| rng.i32(0..PARTITIONS));
            let key = (sender > 1).then(|| &keys[rng.usize(..keys.len())][..]);
            source.send(VALUE_LEN, |record| record.partition(partition).key(key));
        }
        shared.sent.fetch_add(per_tick, Relaxed);
        thread::sleep(TICK.saturating_sub(began.elapsed()));
    }
    source
}
