//! Every setting, once: its property name, its setter, its default and its description.

use std::collections::BTreeSet;
use std::time::Duration;

use super::value::Value;
use super::{Acks, FailureCallback};
use crate::partitioner::Partitioner;
use crate::wire::compression::Compression;

/// One row of the table.
pub(super) struct Setting {
    pub key: &'static str,
    pub parse: fn(&mut Config, &str) -> Result<(), String>,
    pub print: fn(&Config) -> String,
    #[cfg(test)]
    pub setter: &'static str,
    #[cfg(test)]
    pub doc: &'static str,
}

macro_rules! settings {
    (@argument String) => { impl Into<String> };
    (@argument $type:ident) => { $type };
    ($($(#[doc = $doc:literal])* $key:literal $field:ident: $type:ident = $default:expr;)*) => {
        /// A producer's settings: typed, or by Java's property names.
        ///
        /// ```
        /// use std::time::Duration;
        /// use franker::{Compression, Config};
        ///
        /// let config = Config::new("localhost:9092")
        ///     .compression(Compression::Lz4)
        ///     .linger(Duration::from_millis(20))
        ///     .set("client.id", "checkout")?;
        /// assert_eq!(config.get("linger.ms").unwrap(), "20");
        /// # Ok::<(), franker::Error>(())
        /// ```
        #[derive(Clone)]
        #[must_use]
        pub struct Config {
            $(pub(crate) $field: $type,)*
            pub(crate) on_failure: Option<FailureCallback>,
            /// The keys that were set. A default gives way to another setting; these do not.
            pub(super) explicit: BTreeSet<&'static str>,
        }

        impl Default for Config {
            fn default() -> Self {
                Self { $($field: $default,)* on_failure: None, explicit: BTreeSet::new() }
            }
        }

        impl Config {$(
            #[doc = concat!("`", $key, "`:")]
            $(#[doc = $doc])*
            pub fn $field(mut self, value: settings!(@argument $type)) -> Self {
                self.$field = value.into();
                self.explicit.insert($key);
                self
            }
        )*}

        pub(super) const SETTINGS: &[Setting] = &[$(Setting {
            key: $key,
            parse: |config, text| Value::parse(text).map(|value| config.$field = value),
            print: |config| config.$field.print(),
            #[cfg(test)]
            setter: stringify!($field),
            #[cfg(test)]
            doc: concat!($($doc),*),
        }),*];
    };
}

settings! {
    /// Brokers to ask for the rest of the cluster, as `host:port` separated by commas.
    "bootstrap.servers" bootstrap_servers: String = String::new();
    /// The name that brokers see in their logs and quotas.
    "client.id" client_id: String = "franker".to_owned();
    /// Who must have a batch before it counts as written: `all` in-sync replicas, the leader (`1`)
    /// or nobody (`0`). `0` and `1` turn the default idempotence off.
    "acks" acks: Acks = Acks::All;
    /// Whether batches carry sequence numbers, so that retries never duplicate. Without it, one
    /// batch a partition is in flight at a time, so that order still holds.
    "enable.idempotence" idempotence: bool = true;
    /// Names a `TransactionalProducer` across restarts. Starting one fences any other of that name,
    /// and aborts its open transaction.
    "transactional.id" transactional_id: String = String::new();
    /// How long a transaction may stay open before the broker aborts it. At most the broker's
    /// `transaction.max.timeout.ms`, which is 15 minutes by default.
    "transaction.timeout.ms" transaction_timeout: Duration = Duration::from_secs(60);
    /// How often a batch is sent again within its delivery timeout. 0 turns the default
    /// idempotence off.
    "retries" retries: u32 = i32::MAX as u32;
    /// The most bytes in one batch, before compression. A larger record gets a batch of its own.
    /// Buffers start small and grow, so a large value costs no memory at low rates.
    "batch.size" batch_size: usize = 256 << 10;
    /// The longest that a batch waits for more records.
    "linger.ms" linger: Duration = Duration::from_millis(5);
    /// The bytes that all batches together may take, from the send until the acknowledgement.
    "buffer.memory" buffer_memory: usize = 32 << 20;
    /// The longest that a send waits for memory or for a topic's metadata, or a transaction for
    /// its coordinator.
    "max.block.ms" max_block: Duration = Duration::from_secs(60);
    /// The most bytes of batches in one request, and so the limit for one record before compression.
    "max.request.size" max_request_size: usize = 1 << 20;
    /// The codec: `none`, `gzip`, `snappy`, `lz4` or `zstd`. A batch that would not shrink is sent
    /// uncompressed.
    "compression.type" compression: Compression = Compression::None;
    /// 1 (fastest) to 9 (smallest), or -1 for gzip's own default.
    "compression.gzip.level" gzip_level: i32 = -1;
    /// -131072 (fastest) to 22 (smallest).
    "compression.zstd.level" zstd_level: i32 = 3;
    /// How records that name no partition are spread: `murmur2` (Java's), `crc32` (librdkafka's),
    /// `round_robin` or `sticky`.
    "partitioner" partitioner: Partitioner = Partitioner::Murmur2;
    /// Java's spelling of `partitioner=sticky`.
    "partitioner.ignore.keys" ignore_keys: bool = false;
    /// Whether keyless records favour partitions with short queues.
    "partitioner.adaptive.partitioning.enable" adaptive_partitioning: bool = true;
    /// The time from a record's acceptance to its outcome, over all retries. At least `linger.ms`
    /// plus `request.timeout.ms`.
    "delivery.timeout.ms" delivery_timeout: Duration = Duration::from_secs(120);
    /// How long a broker may take to answer before its connection is closed and the request retried.
    "request.timeout.ms" request_timeout: Duration = Duration::from_secs(30);
    /// How long a send waits for a topic or partition that the cluster says it does not have.
    "unknown.topic.timeout.ms" unknown_topic_timeout: Duration = Duration::from_secs(5);
    /// Whether a send may have a missing topic created, if the broker's `auto.create.topics.enable`
    /// allows it.
    "allow.auto.create.topics" allow_auto_create_topics: bool = true;
    /// The most unanswered requests on one connection. At most 5 with idempotence.
    "max.in.flight.requests.per.connection" max_in_flight: u32 = 5;
    /// The pause before the first retry. It doubles with each one, and varies by 20%.
    "retry.backoff.ms" retry_backoff: Duration = Duration::from_millis(100);
    /// The longest pause between retries.
    "retry.backoff.max.ms" retry_backoff_max: Duration = Duration::from_secs(1);
    /// The pause before connecting again. It doubles with each failure, and varies by 20%.
    "reconnect.backoff.ms" reconnect_backoff: Duration = Duration::from_millis(50);
    /// The longest pause between attempts to connect.
    "reconnect.backoff.max.ms" reconnect_backoff_max: Duration = Duration::from_secs(1);
    /// The time for name look-up, TCP and the first exchange. It doubles with each failure.
    "socket.connection.setup.timeout.ms" connection_setup_timeout: Duration = Duration::from_secs(5);
    /// The limit of that doubling.
    "socket.connection.setup.timeout.max.ms" connection_setup_timeout_max: Duration = Duration::from_secs(30);
    /// How long an unused connection stays open. Brokers close theirs after 10 minutes.
    "connections.max.idle.ms" connections_max_idle: Duration = Duration::from_secs(9 * 60);
    /// How often metadata is refreshed when nothing fails, which is how new partitions are found.
    "metadata.max.age.ms" metadata_max_age: Duration = Duration::from_secs(5 * 60);
    /// How long an unused topic's metadata is kept fresh. The next send fetches it again.
    "metadata.max.idle.ms" metadata_max_idle: Duration = Duration::from_secs(5 * 60);
}
