//! The threads that compress batches, so that a slow codec can use more than one core.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use tokio::sync::mpsc::UnboundedSender;

use crate::accumulator::RecordAccumulator;
use crate::sender::{CompressionJob, Event, MAX_COMPRESSION_JOBS};
use crate::sync::Mutex;
use crate::wire::compression::Compression;

/// Ends its threads when it is dropped.
pub(super) struct Workers {
    jobs: Option<mpsc::Sender<CompressionJob>>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start(
        accumulator: &Arc<RecordAccumulator>,
        events: &UnboundedSender<Event>,
    ) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let mut workers = Self { jobs: Some(jobs), threads: Vec::new() };
        if accumulator.settings.compression == Compression::None {
            return Ok(workers);
        }
        let queue = Arc::new(Mutex::new(queue));
        // Two jobs each, so that a worker finds its next one waiting.
        for _ in
            0..thread::available_parallelism().map_or(1, usize::from).min(MAX_COMPRESSION_JOBS / 2)
        {
            let (accumulator, queue, events) = (accumulator.clone(), queue.clone(), events.clone());
            let builder = thread::Builder::new().name("franker-codec".to_owned());
            workers.threads.push(builder.spawn(move || work(&accumulator, &queue, &events))?);
        }
        Ok(workers)
    }

    pub fn submit(&self, job: CompressionJob) {
        let sent = self.jobs.as_ref().is_some_and(|jobs| jobs.send(job).is_ok());
        assert!(sent, "every compression thread has died");
    }
}

fn work(
    accumulator: &RecordAccumulator,
    queue: &Mutex<Receiver<CompressionJob>>,
    events: &UnboundedSender<Event>,
) {
    let mut compressor = accumulator.settings.compressor();
    let next = || queue.lock().recv();
    while let Ok(job) = next() {
        if events.send(Event::Compressed(job.run(&mut compressor, &accumulator.budget))).is_err() {
            break;
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.jobs = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
