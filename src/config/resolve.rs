//! Checks settings against their limits and against each other.

use std::fmt::Display;
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use super::{Acks, Config, invalid};
use crate::address::{Address, Security, Target};
use crate::error::Result;
use crate::partitioner::Partitioner;
use crate::secret::{HIDDEN, quotable};
use crate::wire::compression::{Compression, Compressor};

/// Stands in for longer times, such as Java's `Long.MAX_VALUE`, so that deadlines cannot overflow.
const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
/// A broker recognises a duplicate only among a producer's last five batches.
const MAX_IDEMPOTENT_IN_FLIGHT: u32 = 5;

/// A [`Config`] that passed every check, with its defaults fitted to what the user did set.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    config: Config,
    pub bootstrap: Vec<Address>,
    security: Arc<Security>,
}

impl Deref for Settings {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl Settings {
    pub fn new(config: Config) -> Result<Self> {
        let settings = Self::for_reading(config)?;
        if let Some(doubt) = settings.partitioning_doubt() {
            // By way of an error, which escapes control characters.
            tracing::warn!("{}", invalid(doubt));
        }
        Ok(settings)
    }

    /// For a client that sends no records, and so need not hear where they would go.
    pub fn for_reading(mut config: Config) -> Result<Self> {
        let bootstrap = config.bootstrap_addresses()?;
        if config.origin.is_librdkafka() {
            config.resolve_as_librdkafka();
        }
        config.check_ranges()?;
        config.resolve_idempotence()?;
        config.resolve_sizes()?;
        config.resolve_times()?;
        config.resolve_partitioner()?;
        let security = config.security()?.into();
        Ok(Self { config, bootstrap, security })
    }

    pub fn is_transactional(&self) -> bool {
        !self.transactional_id.is_empty()
    }

    /// How to connect to one of `addresses`; see [`Target`].
    pub fn target(
        &self,
        addresses: Vec<Address>,
        identity: Option<(String, i32)>,
        timeout: Duration,
    ) -> Target {
        let (client_id, security) = (self.client_id.clone(), self.security.clone());
        Target { addresses, identity, client_id, timeout, security }
    }

    pub fn compressor(&self) -> Compressor {
        let gzip = self.compression == Compression::Gzip;
        Compressor::new(self.compression, if gzip { self.gzip_level } else { self.zstd_level })
    }
}

impl Config {
    /// Whether a setting, named as in [`Config::get`], was set rather than left at its default.
    pub fn is_set(&self, key: &str) -> bool {
        self.explicit.contains(key)
    }

    /// `key=value`, for messages.
    pub(super) fn quote(&self, key: &str) -> String {
        format!("{key}={}", self.get(key).unwrap_or_default())
    }

    fn contradiction(&self, key: &str, other: &str, reason: &str) -> Result<()> {
        Err(invalid(format_args!(
            "{} contradicts {}: {reason}",
            self.quote(key),
            self.quote(other)
        )))
    }

    pub(super) fn bootstrap_entries(&self) -> impl Iterator<Item = &str> {
        self.bootstrap_servers.0.split([',', ';', ' ', '\t']).filter(|part| !part.is_empty())
    }

    fn bootstrap_addresses(&self) -> Result<Vec<Address>> {
        // Before it is split, which would cut a password into pieces that look harmless.
        if quotable(&self.bootstrap_servers.0) == HIDDEN {
            return Err(invalid(
                "bootstrap.servers takes host:port, with no user name, password or key",
            ));
        }
        match self.bootstrap_entries().map(str::parse).collect::<Result<Vec<Address>, _>>() {
            Ok(addresses) if addresses.is_empty() => {
                Err(invalid("bootstrap.servers names no broker"))
            }
            Ok(addresses) => Ok(addresses),
            Err(cause) => Err(invalid(cause).context("bootstrap.servers")),
        }
    }

    /// librdkafka reads 0 as no limit, and lets the tighter of two limits win.
    fn resolve_as_librdkafka(&mut self) {
        for time in [&mut self.delivery_timeout, &mut self.connections_max_idle] {
            if time.is_zero() {
                *time = FOREVER;
            }
        }
        self.explicit.remove("batch.size");
        self.explicit.remove("request.timeout.ms");
    }

    fn check_ranges(&self) -> Result<()> {
        within("the length of client.id", self.client_id.len(), 0..=i16::MAX as usize)?;
        within(
            "the length of transactional.id",
            self.transactional_id.len(),
            0..=i16::MAX as usize,
        )?;
        within(
            "transaction.timeout.ms",
            self.transaction_timeout.as_millis(),
            1..=i32::MAX as u128,
        )?;
        within("buffer.memory", self.buffer_memory, 2048..=isize::MAX as usize / 2)?;
        within("max.request.size", self.max_request_size, 128..=1 << 30)?;
        within("max.in.flight.requests.per.connection", self.max_in_flight, 1..=1_000_000)?;
        within("max.connections.per.broker", self.max_connections, 1..=64)?;
        within("request.timeout.ms", self.request_timeout.as_millis(), 1..=i32::MAX as u128)?;
        let setup_timeout = self.connection_setup_timeout.as_millis();
        within("socket.connection.setup.timeout.ms", setup_timeout, 1..=i64::MAX as u128)?;
        within("compression.zstd.level", self.zstd_level, -131_072..=22)?;
        if self.gzip_level != -1 {
            within("compression.gzip.level", self.gzip_level, 1..=9)?;
        }
        Ok(())
    }

    fn resolve_idempotence(&mut self) -> Result<()> {
        let is_transactional = !self.transactional_id.is_empty();
        if self.is_set("transactional.id") && !is_transactional {
            return Err(invalid("transactional.id is empty"));
        }
        if !self.idempotence && is_transactional {
            return self.contradiction(
                "transactional.id",
                "enable.idempotence",
                "transactions need idempotence",
            );
        }
        if !self.idempotence {
            return Ok(());
        }
        let obstacle = if self.acks != Acks::All {
            Some(("acks", "idempotence needs acks=all"))
        } else {
            (self.retries == 0).then_some(("retries", "idempotence needs retries"))
        };
        match obstacle {
            Some((key, reason)) if self.is_set("enable.idempotence") => {
                return self.contradiction("enable.idempotence", key, reason);
            }
            Some((key, reason)) if is_transactional => {
                return self.contradiction("transactional.id", key, reason);
            }
            Some((key, _)) => {
                tracing::warn!("{} turns idempotence off", self.quote(key));
                self.idempotence = false;
            }
            None if self.max_in_flight > MAX_IDEMPOTENT_IN_FLIGHT => {
                let key = "max.in.flight.requests.per.connection";
                if self.is_set("enable.idempotence") {
                    return self.contradiction(
                        "enable.idempotence",
                        key,
                        "idempotence allows at most 5",
                    );
                }
                // Five requests keep to any higher limit, and keep retries from duplicating.
                tracing::info!("{} is lowered to 5, for idempotence", self.quote(key));
                self.max_in_flight = MAX_IDEMPOTENT_IN_FLIGHT;
            }
            None => {}
        }
        Ok(())
    }

    fn resolve_sizes(&mut self) -> Result<()> {
        for (key, limit) in
            [("buffer.memory", self.buffer_memory), ("max.request.size", self.max_request_size)]
        {
            if self.batch_size > limit && self.is_set("batch.size") && self.is_set(key) {
                return self.contradiction("batch.size", key, "a batch must fit");
            }
        }
        // Several batches must fit, so that one can be filled while others are in flight.
        self.batch_size = self.batch_size.min(self.max_request_size).min(self.buffer_memory / 4);
        Ok(())
    }

    fn resolve_times(&mut self) -> Result<()> {
        for time in [
            &mut self.linger,
            &mut self.max_block,
            &mut self.delivery_timeout,
            &mut self.unknown_topic_timeout,
            &mut self.retry_backoff,
            &mut self.retry_backoff_max,
            &mut self.reconnect_backoff,
            &mut self.reconnect_backoff_max,
            &mut self.connection_setup_timeout,
            &mut self.connection_setup_timeout_max,
            &mut self.connections_max_idle,
            &mut self.metadata_max_age,
            &mut self.metadata_max_idle,
        ] {
            *time = FOREVER.min(*time);
        }

        let needed = self.linger + self.request_timeout;
        if self.delivery_timeout >= needed {
            return Ok(());
        }
        let room = self.delivery_timeout.saturating_sub(self.linger);
        if !self.is_set("delivery.timeout.ms") {
            self.delivery_timeout = needed;
        } else if !self.is_set("request.timeout.ms") && room >= Duration::from_millis(1) {
            self.request_timeout = room;
        } else {
            let other =
                if self.is_set("request.timeout.ms") { "request.timeout.ms" } else { "linger.ms" };
            let reason = "it must cover linger.ms plus request.timeout.ms";
            return self.contradiction("delivery.timeout.ms", other, reason);
        }
        Ok(())
    }

    fn resolve_partitioner(&mut self) -> Result<()> {
        if self.ignore_keys && matches!(self.partitioner, Partitioner::Murmur2 | Partitioner::Crc32)
        {
            if self.is_set("partitioner") {
                return self.contradiction(
                    "partitioner.ignore.keys",
                    "partitioner",
                    "that one hashes keys",
                );
            }
            self.partitioner = Partitioner::Sticky;
        }
        Ok(())
    }
}

fn within<T: PartialOrd + Display>(what: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (min, max) = range.into_inner();
    Err(invalid(format_args!("{what} must be from {min} to {max}, not {value}")))
}
