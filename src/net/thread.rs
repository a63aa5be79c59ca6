//! The sender's thread: carries out its actions, and feeds it events and the time.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::channel::Channel;
use super::workers::Workers;
use crate::accumulator::RecordAccumulator;
use crate::error::{Error, ErrorKind, Result};
use crate::sender::{Action, ConnectionId, Event, Sender};
use crate::sync::Promise;
use crate::wire::Frame;

/// How long a broker gets, at the end, to read batches that it will never acknowledge.
const FAREWELL: Duration = Duration::from_secs(2);

/// A busy sender reads its sockets after this many turns of its tasks.
const TASKS_BETWEEN_POLLS: u32 = 8;

/// The default is no thread at all, for simulations, which run the sender themselves.
#[derive(Default)]
pub(crate) struct SenderThread {
    /// Kept with the first metadata, or the first failure to get it.
    pub started: Arc<Promise<Result<()>>>,
    /// Kept once every record has its outcome and every socket is closed.
    pub ended: Arc<Promise<()>>,
    handle: Option<JoinHandle<()>>,
}

impl SenderThread {
    pub fn spawn(accumulator: &Arc<RecordAccumulator>) -> Result<Self> {
        let sender = Sender::new(accumulator.clone(), fastrand::Rng::new());
        let (started, ended) = (sender.started(), Arc::<Promise<()>>::default());
        let (accumulator, on_end) = (accumulator.clone(), KeepOnDrop(ended.clone()));
        let body = move || {
            let _on_end = on_end;
            let sender = Arc::new(Mutex::new(sender));
            let ended = catch_unwind(AssertUnwindSafe(|| run(sender.clone(), &accumulator)));
            let cause = match ended {
                Ok(result) => result.err().map(cannot_start),
                Err(_) => Some(Error::new(ErrorKind::Internal, "its thread panicked")),
            };
            if let Some(cause) = cause {
                sender.blocking_lock().abort(cause, Instant::now());
            }
            drop(sender);
            accumulator.budget.free_spares();
        };
        let handle = thread::Builder::new()
            .name("franker-sender".to_owned())
            .spawn(body)
            .map_err(cannot_start)?;
        Ok(Self { started, ended, handle: Some(handle) })
    }

    /// Whether the caller is on this thread, as the failure callback is, and so must not wait for it.
    pub fn is_current(&self) -> bool {
        self.handle.as_ref().is_some_and(|handle| handle.thread().id() == thread::current().id())
    }

    pub fn join(&mut self) {
        // A panic there has been reported through the records that it failed.
        self.handle.take().into_iter().for_each(|handle| drop(handle.join()));
    }
}

struct KeepOnDrop(Arc<Promise<()>>);

impl Drop for KeepOnDrop {
    fn drop(&mut self) {
        self.0.keep(());
    }
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Internal, format_args!("cannot start the sender: {cause}"))
}

fn run(sender: Arc<Mutex<Sender>>, accumulator: &Arc<RecordAccumulator>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .event_interval(TASKS_BETWEEN_POLLS)
        .thread_name("franker-dns")
        .build()?;
    let (events, incoming) = unbounded_channel();
    let workers = Workers::start(accumulator, &events)?;
    let driver =
        Driver { accumulator: accumulator.clone(), events, workers, tasks: BTreeMap::new() };
    // As a task, since waking the future in `block_on` takes a system call, even from this thread.
    let task = runtime.spawn(async move { driver.run(&mut *sender.lock().await, incoming).await });
    if let Err(error) = runtime.block_on(task) {
        resume_unwind(error.into_panic());
    }
    // A name look-up cannot be cancelled, and must not hold up `close`.
    runtime.shutdown_background();
    Ok(())
}

struct Driver {
    accumulator: Arc<RecordAccumulator>,
    events: UnboundedSender<Event>,
    workers: Workers,
    tasks: BTreeMap<ConnectionId, Task>,
}

struct Task {
    frames: UnboundedSender<Frame>,
    handle: tokio::task::JoinHandle<()>,
}

impl Driver {
    async fn run(mut self, sender: &mut Sender, mut incoming: UnboundedReceiver<Event>) {
        let mut timer = pin!(tokio::time::sleep_until(Instant::now().into()));
        let mut events = Vec::new();
        loop {
            let now = Instant::now();
            for event in events.drain(..) {
                if let Event::Disconnected { id, .. } = &event {
                    self.tasks.remove(id);
                }
                sender.handle(event, now);
            }
            let deadline = sender.poll(now);
            if sender.is_done() {
                drop(incoming);
                return self.finish().await;
            }
            while let Some(action) = sender.next_action() {
                self.carry_out(action);
            }

            // A batch may have been opened since `now`, and the timer would take a millisecond more.
            let is_due = deadline.is_some_and(|at| at <= Instant::now());
            // Waking too early now and then costs less than moving the timer for each request.
            if let Some(at) = deadline
                && !is_due
                && (timer.is_elapsed() || at < timer.deadline().into_std())
            {
                timer.as_mut().reset(at.into());
            }
            // Even with work waiting, the connections' tasks get their turn first.
            let (mut has_yielded, is_patient) = (false, sender.is_patient());
            poll_fn(|cx| {
                let is_ready = incoming.poll_recv_many(cx, &mut events, usize::MAX).is_ready()
                    || !events.is_empty()
                    || is_due
                    || self.accumulator.inbox.poll_urgent(cx, deadline, is_patient).is_ready()
                    || (deadline.is_some() && timer.as_mut().poll(cx).is_ready());
                match (is_ready, std::mem::replace(&mut has_yielded, true)) {
                    (true, true) => return Poll::Ready(()),
                    (true, false) => cx.waker().wake_by_ref(),
                    (false, _) => {}
                }
                Poll::Pending
            })
            .await;
        }
    }

    fn carry_out(&mut self, action: Action) {
        match action {
            Action::Connect { id, target } => {
                let (frames, queue) = unbounded_channel();
                let expects_answers = id.expects_answers(&self.accumulator.settings);
                let channel =
                    Channel { id, expects_answers, frames: queue, events: self.events.clone() };
                self.tasks.insert(id, Task { frames, handle: tokio::spawn(channel.run(target)) });
            }
            Action::Send { id, frame } => {
                // If the connection has just failed, its report is on the way.
                let _ = self.tasks.get(&id).map(|task| task.frames.send(frame));
            }
            Action::Disconnect { id } => {
                self.tasks.remove(&id).into_iter().for_each(|task| task.handle.abort())
            }
            Action::Compress(job) => self.workers.submit(job),
        }
    }

    /// Lets brokers read to the end what `acks=0` has already reported as written.
    async fn finish(self) {
        let settings = &self.accumulator.settings;
        let unanswered = self.tasks.into_iter().filter(|(id, _)| !id.expects_answers(settings));
        let handles: Vec<_> = unanswered.map(|(_, task)| task.handle).collect();
        let all = async {
            for handle in handles {
                drop(handle.await);
            }
        };
        drop(tokio::time::timeout(FAREWELL, all).await);
    }
}
