//! One test's turn on the shared broker: a topic, the proxy, and a producer that is checked.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use franker::{Config, Error, ErrorCode, RecordMetadata};
use franker_checker::Summary;
use proto_tests::proxy::{Port, Proxy};
use proto_tests::{Cluster, Properties, Record, Source, Topic, Workload};

pub const VALUE_LEN: usize = 100;

const BROKER: Properties = &[
    ("auto.create.topics.enable", "false"),
    // A killed broker may register again once its session has run out.
    ("broker.heartbeat.interval.ms", "500"),
    ("broker.session.timeout.ms", "4000"),
    // A quota then bites after one second's worth of bytes, not ten.
    ("quota.window.num", "2"),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "200"),
];

pub struct Bench {
    pub cluster: Cluster,
    pub proxy: Proxy,
    /// The address that the broker advertises.
    advertised: Port,
    /// Opened in advance, or it would count as a socket of the producer.
    spare: Option<Port>,
    /// An address that never changes, as a load balancer's.
    pub bootstrap: Port,
}

/// Tests take turns, because a [`Workload`] counts the threads and sockets of the process.
static BENCH: LazyLock<Mutex<Bench>> = LazyLock::new(|| {
    let proxy = Proxy::default();
    let (advertised, bootstrap) = (proxy.listen(), proxy.listen());
    let builder = Cluster::builder().default_version().properties(BROKER);
    let mut cluster = builder.proxy_ports(&[advertised.number()]).start();
    proxy.forward_to(cluster.node(1).proxy_target());
    // A broker's first write is slow, and some tests have short timeouts.
    cluster.kafka().topic(1).produce(&[Record::new("first")], &[]);
    Mutex::new(Bench { cluster, spare: Some(proxy.listen()), proxy, advertised, bootstrap })
});

impl Bench {
    pub fn take_turn() -> MutexGuard<'static, Self> {
        let bench = BENCH.lock().unwrap_or_else(PoisonError::into_inner);
        bench.proxy.reset();
        bench
    }

    /// Closes the advertised port. From its next start, the broker advertises another.
    pub fn move_advertised_port(&mut self) {
        self.advertised = self.spare.take().expect("the broker moves once");
        self.cluster.node(1).set_proxy_port(self.advertised.number());
    }
}

pub struct Rig {
    pub source: Source,
    pub workload: Workload,
    pub topic: Topic,
    pub proxy: Proxy,
    /// Last, so that the turn ends after all else is dropped.
    pub bench: MutexGuard<'static, Bench>,
}

/// For tests that wait for a deadline.
pub fn impatient(config: Config) -> Config {
    config.request_timeout(Duration::from_secs(2)).delivery_timeout(Duration::from_secs(5))
}

/// Nothing is sent before a flush, unless a batch is full.
pub fn lingering(config: Config) -> Config {
    config.linger(Duration::from_secs(60))
}

impl Rig {
    /// A producer with default settings.
    pub fn new(partitions: i32) -> Self {
        Self::with(partitions, &[], |config| config)
    }

    pub fn with(partitions: i32, topic: Properties, configure: impl Fn(Config) -> Config) -> Self {
        let bench = Bench::take_turn();
        let topic = bench.cluster.kafka().topic_with(partitions, topic);
        let proxy = bench.proxy.clone();
        let workload = Workload::start(configure(Config::new(bench.bootstrap.address())));
        Self { source: workload.source(0, &topic), workload, topic, proxy, bench }
    }

    /// Sends one record, and returns its number.
    pub fn send(&mut self, partition: i32) -> usize {
        self.source.send(VALUE_LEN, |record| record.partition(partition))
    }

    pub fn send_at(&mut self, partition: i32, timestamp: i64) -> usize {
        self.source.send(VALUE_LEN, |record| record.partition(partition).timestamp(timestamp))
    }

    /// Sends one record, and waits until it is acknowledged.
    #[track_caller]
    pub fn write(&mut self, partition: i32) -> usize {
        let number = self.send(partition);
        self.flush();
        self.written(number);
        number
    }

    /// Waits for all outcomes, whatever they are.
    pub fn flush(&self) {
        drop(self.workload.producer.flush());
    }

    #[track_caller]
    pub fn written(&mut self, number: usize) -> RecordMetadata {
        self.source.outcome(number).unwrap()
    }

    #[track_caller]
    pub fn failed(&mut self, number: usize) -> Error {
        self.source.outcome(number).unwrap_err()
    }

    /// Returns once the producer has sent all that it is willing to. Partitions take their turns in
    /// order, so that is when a record for a `spare` one, which has had none, reaches the proxy.
    pub fn catch_up(&mut self, spare: i32) {
        self.send(spare);
        self.proxy.wait_for(|exchange| exchange.writes_to(spare));
    }

    /// The epoch and sequence number of each attempt.
    pub fn stamps(&self, partition: i32) -> Vec<(i16, i32)> {
        let attempts = self.proxy.attempts(partition).into_iter();
        attempts.map(|attempt| (attempt.stamp.epoch, attempt.stamp.sequence)).collect()
    }

    /// The same, without the retries that follow an attempt at once.
    pub fn distinct_stamps(&self, partition: i32) -> Vec<(i16, i32)> {
        let mut stamps = self.stamps(partition);
        stamps.dedup();
        stamps
    }

    /// The answer to each attempt that got one.
    pub fn answers(&self, partition: i32) -> Vec<ErrorCode> {
        self.proxy.attempts(partition).iter().filter_map(|attempt| attempt.answer).collect()
    }

    /// Closes the producer and runs the checker. So many records failed, and no data was lost.
    #[track_caller]
    pub fn check(&self, not_written: u64, unknown: u64) {
        let summary = self.check_log();
        let first_failure = self.source.outcomes().find_map(Result::err);
        let failed = (summary.not_written, summary.unknown);
        assert_eq!(failed, (not_written, unknown), "first failure: {first_failure:?}");
        assert_eq!(self.data_losses(), 0);
    }

    pub fn check_log(&self) -> Summary {
        self.workload.check(&self.topic, std::slice::from_ref(&self.source))
    }

    pub fn data_losses(&self) -> u64 {
        let closed = self.workload.producer.close();
        closed.err().map_or(0, |error| error.failures().unwrap().data_losses)
    }
}
