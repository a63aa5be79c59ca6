//! Runs the real accumulator, sender and broker state on one thread and a virtual clock.
//!
//! A seed picks the settings, the workload and the faults. Then the cluster heals, progress is
//! demanded, and the log is checked. `SEEDS=17` replays one seed, and `SEEDS=0..100000` runs more.

mod faults;
mod network;
mod scenario;
mod tests;
mod transactions;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use franker_checker::{Checker, Held, Id, Waivers};

use self::network::Socket;
use self::scenario::{Scenario, TOPICS, Weather};
use self::transactions::Story;
use self::workload::{Accepted, Client};
use crate::accumulator::{Manner, RecordAccumulator};
use crate::address::Address;
use crate::broker::{Broker, Cluster};
use crate::config::Settings;
use crate::sender::{CompressionJob, ConnectionId, Event, MAX_COMPRESSION_JOBS, Sender};
use crate::wire::compression::Compressor;
use crate::wire::messages::MetadataResponse;
use crate::{Producer, TransactionalProducer};

/// No phase of a run needs nearly so many; a sender that spins does.
const MAX_STEPS: u32 = 300_000;
/// How long faults may go on. Retries need the cluster to heal at some point.
const MAX_FAULTY_TIME: Duration = Duration::from_secs(90);

enum Step {
    Act(usize),
    Cancel(Id),
    Write(ConnectionId),
    Serve(ConnectionId),
    Reply(ConnectionId),
    Deliver(Event),
    Compress(CompressionJob),
    DisturbCluster,
    /// Only moves the clock.
    Tick,
}

/// A waker that notes that it was woken.
#[derive(Default)]
struct Flag(AtomicBool);

impl Flag {
    fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    fn lower(&self) -> bool {
        self.0.swap(false, Relaxed)
    }

    fn poll<T>(self: &Arc<Self>, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

struct World {
    scenario: Scenario,
    rng: fastrand::Rng,
    start: Instant,
    now: Instant,
    clock: Arc<Mutex<Instant>>,
    agenda: BTreeMap<(Instant, u64), Step>,
    scheduled: u64,
    is_faulty: bool,
    /// Set once the faults and all their after-effects are over.
    is_healed: bool,

    accumulator: Arc<RecordAccumulator>,
    sender: Sender,
    sender_woken: Arc<Flag>,
    sender_deadline: Option<Instant>,
    compressor: Compressor,

    cluster: Cluster,
    /// Where each node listens.
    addresses: BTreeMap<i32, Vec<Address>>,
    sockets: BTreeMap<ConnectionId, Socket>,
    past_metadata: Vec<MetadataResponse>,

    clients: Vec<Client>,
    /// Here between transactions, and in their futures meanwhile.
    transactional_producer: Option<TransactionalProducer>,
    stories: Vec<Story>,
    /// Whether it has met a fatal error.
    is_stopped: bool,
    accepted: Vec<Accepted>,
    failed: Vec<Id>,
    handed_back: mpsc::Receiver<Id>,
    checker: Checker,
    /// Of every request and outcome, to show that a seed replays exactly.
    digest: DefaultHasher,
    /// What has happened at least once, to show that the seeds reach it.
    seen: BTreeSet<String>,
}

/// What one seed came to.
#[derive(Debug, PartialEq)]
struct Run {
    digest: u64,
    seen: BTreeSet<String>,
}

fn simulate(seed: u64) -> Run {
    let mut world = World::new(fastrand::Rng::with_seed(seed));
    world.warm_up();
    world.weather_faults();
    if world.scenario.closes_abruptly {
        let timeout = Duration::from_millis(world.rng.u64(..50));
        world.close(Some(timeout));
    } else {
        world.heal_and_demand_progress();
        world.close(None);
    }
    world.report_transactions();
    world.check_callbacks();
    if world.scenario.weather != Weather::Babbling {
        world.check_log();
    }
    world.accumulator.tally.clear_failures();
    Run { digest: world.digest.finish(), seen: world.seen }
}

impl World {
    fn new(mut rng: fastrand::Rng) -> Self {
        let scenario = Scenario::new(&mut rng);
        let mut cluster =
            Cluster::new(Broker::builder().nodes(scenario.nodes).auto_create_topics(false))
                .unwrap();
        cluster.set_transaction_version(scenario.transaction_version.unwrap_or(2)).unwrap();
        if scenario.starts_near_last_epoch {
            cluster.set_epochs_left(3);
        }
        cluster.set_marker_delay(rng.u32(..10));
        if scenario.is_kafka_2_4 {
            cluster.act_like_kafka_2_4();
        }
        TOPICS.iter().for_each(|topic| cluster.create_topic(topic, scenario.partitions).unwrap());
        cluster.set_topic_config(TOPICS[1], "cleanup.policy", "compact").unwrap();

        let (hand_back, handed_back) = mpsc::channel();
        let config = scenario.config.clone().on_failure(move |record, _| {
            hand_back.send(Id::from_value(record.value.unwrap()).unwrap()).unwrap();
        });
        let (settings, now) = (Settings::new(config).unwrap(), Instant::now());
        let clock = Arc::new(Mutex::new(now));
        let read_clock = Box::new({
            let clock = clock.clone();
            move || *clock.lock().unwrap()
        });
        let accumulator =
            Arc::new(RecordAccumulator::new(settings.clone(), read_clock, rng.fork()));
        Self {
            start: now,
            now,
            clock,
            agenda: BTreeMap::new(),
            scheduled: 0,
            is_faulty: false,
            is_healed: false,
            transactional_producer: settings.is_transactional().then(|| {
                TransactionalProducer::new(Producer::from_parts(
                    accumulator.clone(),
                    Default::default(),
                ))
            }),
            stories: Vec::new(),
            is_stopped: false,
            sender: Sender::new(accumulator.clone(), rng.fork()),
            accumulator,
            sender_woken: Arc::default(),
            sender_deadline: Some(now),
            compressor: settings.compressor(),
            cluster,
            addresses: (1..)
                .zip(settings.bootstrap.iter().map(|address| vec![address.clone()]))
                .collect(),
            sockets: BTreeMap::new(),
            past_metadata: Vec::new(),
            clients: (0..scenario.senders).map(|_| Client::default()).collect(),
            accepted: Vec::new(),
            failed: Vec::new(),
            handed_back,
            checker: Checker::default(),
            digest: DefaultHasher::new(),
            seen: BTreeSet::new(),
            scenario,
            rng,
        }
    }

    fn warm_up(&mut self) {
        if self.scenario.starts_near_sequence_wrap {
            for topic in TOPICS {
                let record = crate::ProducerRecord::new(topic).key(None).value(None);
                pollster::block_on(self.accumulator.send(record, Manner::NeverWait))
                    .expect_err("the topic is not known yet");
            }
            self.run_for(Duration::from_millis(200));
            self.sender.start_sequences_at((1 << 31) - self.rng.u64(1..40));
        }
    }

    fn weather_faults(&mut self) {
        self.is_faulty = true;
        self.start_sending(self.scenario.records_per_sender);
        self.schedule(Duration::ZERO, Step::DisturbCluster);
        let (end, closes_abruptly) = (self.now + MAX_FAULTY_TIME, self.scenario.closes_abruptly);
        self.run_until(|world| {
            let is_over = !world.clients.iter().any(Client::is_busy)
                && (closes_abruptly || world.accepted.is_empty());
            is_over || world.now > end
        });
        self.clients.iter_mut().for_each(|client| client.left_to_send = 0);
    }

    fn heal_and_demand_progress(&mut self) {
        self.heal();
        self.run_until(Self::is_quiet);
        // Long enough for backoffs to pass, and for a topic that shrank unseen to be noticed.
        self.run_for(self.accumulator.settings.metadata_max_age + Duration::from_secs(40));
        if self.rng.u8(..4) == 0 && self.scenario.transaction_version.is_none() {
            self.fall_silent_for_a_day();
        }
        self.is_healed = true;
        self.start_sending(20);
        self.run_until(Self::is_quiet);
    }

    /// Topics are evicted, connections closed, and brokers forget the producer.
    fn fall_silent_for_a_day(&mut self) {
        self.run_for(Duration::from_secs(24 * 3600));
        assert_eq!(self.sender_deadline, None, "an idle producer must have nothing to wake for");
        assert!(
            self.sockets.values().all(|socket| !socket.is_open),
            "idle connections must be closed"
        );
        for topic in TOPICS {
            let partitions = self.cluster.stats(topic).unwrap().len() as i32;
            (0..partitions)
                .for_each(|partition| self.cluster.forget_producers(topic, partition).unwrap());
        }
        // The first batches meet refusals, which a broker without our state must not let the next ones pass.
        if self.accumulator.settings.idempotence {
            self.cluster.fail_next_produce(1, crate::ErrorCode::NOT_ENOUGH_REPLICAS);
        }
    }

    fn close(&mut self, timeout: Option<Duration>) {
        self.accumulator.close(timeout);
        // Only the abort of a dropped transaction can be left to wait for.
        let deadline = self.now + timeout.unwrap_or(Duration::from_secs(1));
        self.run_until(|world| world.sender.is_done());
        assert!(self.now <= deadline, "close took too long");
        self.sockets
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.close_socket(id));
        self.heal();
        self.run_until(|world| world.agenda.is_empty());
        if !self.is_stopped && timeout.is_none() {
            self.tell_cluster_the_time(Duration::from_secs(1));
            assert!(
                !self.cluster.has_open_transaction() || self.scenario.weather > Weather::Calm,
                "close left a transaction open"
            );
        }
        self.cluster.expire_transactions();
        self.tell_cluster_the_time(Duration::from_secs(2));
        assert!(self.is_quiet(), "a send or a record was left hanging");
    }

    fn check_callbacks(&mut self) {
        let mut handed_back: Vec<_> = self.handed_back.try_iter().collect();
        handed_back.sort();
        self.failed.sort();
        assert_eq!(handed_back, self.failed, "the callback must get each failed record once");
    }

    fn check_log(&mut self) {
        let (progress, is_idempotent) =
            (self.accumulator.progress(), self.accumulator.settings.idempotence);
        let is_destructive = self.scenario.weather == Weather::Destructive;
        if self.accumulator.tally.clear_failures().is_some_and(|failures| failures.data_losses > 0)
        {
            assert!(is_destructive, "a loss was reported where there was none");
            self.seen.insert("a reported loss".to_owned());
        }

        self.checker.waive(Waivers {
            duplicates: !is_idempotent,
            order_of_unknown: !is_idempotent || self.scenario.starts_near_last_epoch,
            order: is_destructive,
        });
        for topic in TOPICS {
            if self.scenario.transaction_version.is_none() {
                self.note_stamps(topic);
            }
            for record in self.cluster.records(topic).unwrap() {
                let read = self.checker.read(
                    topic,
                    record.partition,
                    record.offset,
                    &record.value.unwrap(),
                );
                read.unwrap_or_else(|violation| panic!("{violation}"));
            }
        }
        let held = Held { bytes: progress.buffered_bytes, ..Held::default() };
        let summary = std::mem::take(&mut self.checker)
            .finish(held)
            .unwrap_or_else(|violation| panic!("{violation}"));
        if self.scenario.transaction_version.is_none() {
            assert_eq!((summary.written, summary.unknown), (progress.written, progress.unknown));
        }
    }

    fn note_stamps(&mut self, topic: &str) {
        for pair in self.cluster.batches(topic, 0).unwrap().windows(2) {
            let (before, after) = (pair[0].header, pair[1].header);
            let what = match (
                before.producer_id == after.producer_id,
                before.producer_epoch == after.producer_epoch,
            ) {
                (false, _) => "a new producer id",
                (true, false) => "a new epoch",
                (true, true) if after.base_sequence < before.base_sequence => "a sequence wrap",
                (true, true) => continue,
            };
            self.seen.insert(what.to_owned());
        }
    }

    /// Any request does that, and makes it write the markers that are due.
    fn tell_cluster_the_time(&mut self, ahead: Duration) {
        self.now += ahead;
        self.versions_of(1);
    }

    fn is_quiet(&self) -> bool {
        !self.clients.iter().any(Client::is_busy) && self.accepted.is_empty()
    }

    fn trace(&mut self, what: &impl Hash) {
        what.hash(&mut self.digest);
    }

    fn schedule(&mut self, after: Duration, step: Step) {
        self.scheduled += 1;
        self.agenda.insert((self.now + after, self.scheduled), step);
    }

    fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        self.schedule(time, Step::Tick);
        self.run_until(|world| world.now >= end);
    }

    fn run_until(&mut self, is_reached: impl Fn(&Self) -> bool) {
        for _ in 0..MAX_STEPS {
            while self.poll_sender() | self.poll_clients() {}
            if is_reached(self) {
                return;
            }
            let next_step = self.agenda.first_key_value().map(|(&(at, _), _)| at);
            let next = next_step
                .into_iter()
                .chain(self.sender_deadline)
                .min()
                .expect("everything has stopped");
            self.now = self.now.max(next);
            *self.clock.lock().unwrap() = self.now;
            if next_step == Some(next) {
                let (_, step) = self.agenda.pop_first().unwrap();
                self.take(step);
            }
        }
        panic!("no end after {MAX_STEPS} steps");
    }

    fn take(&mut self, step: Step) {
        let event = match step {
            Step::Act(client) => return self.act(client),
            Step::Cancel(id) => return self.cancel(id),
            Step::Write(id) => return self.write(id),
            Step::Serve(id) => return self.serve(id),
            Step::DisturbCluster if self.is_faulty => {
                let pause = Duration::from_millis(self.rng.u64(..1000));
                self.schedule(pause, Step::DisturbCluster);
                return self.disturb_cluster();
            }
            Step::DisturbCluster | Step::Tick => return,
            Step::Reply(id) => self.next_reply(id),
            Step::Deliver(event) => event,
            Step::Compress(job) => {
                Event::Compressed(job.run(&mut self.compressor, &self.accumulator.budget))
            }
        };
        if !self.sender.is_done() {
            self.sender.handle(event, self.now);
            self.sender_woken.raise();
        }
    }

    /// Runs the sender only when its thread would. Returns whether it ran.
    fn poll_sender(&mut self) -> bool {
        let is_due = self.sender_deadline.take_if(|at| self.now >= *at).is_some();
        if !(self.sender_woken.lower() || is_due) || self.sender.is_done() {
            return false;
        }
        let deadline = self.sender.poll(self.now);
        assert!(deadline.is_none_or(|at| at > self.now), "the sender would spin");
        self.sender_deadline = deadline;
        while let Some(action) = self.sender.next_action() {
            self.carry_out(action);
        }
        let is_patient = self.sender.is_patient();
        if self
            .sender_woken
            .poll(|cx| self.accumulator.inbox.poll_urgent(cx, deadline, is_patient))
            .is_ready()
        {
            self.sender_woken.raise();
        }

        let settings = &self.accumulator.settings;
        let allowance = MAX_COMPRESSION_JOBS * settings.batch_size.max(2048);
        assert!(
            self.accumulator.budget.in_use() <= settings.buffer_memory + allowance,
            "over the budget"
        );
        self.collect_outcomes();
        true
    }
}
