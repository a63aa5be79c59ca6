//! Which client a set of settings was written for. Java and librdkafka put a key on different
//! partitions, so a wrong guess must never be silent.

use std::path::Path;
use std::time::Duration;

use super::{Config, foreign};
use crate::error::Result;
use crate::partitioner::Partitioner;

const LIBRDKAFKA_DELIVERY_TIMEOUT: Duration = Duration::from_secs(300);

/// The rows of our table that only Java has.
const JAVA_ONLY: &str = "buffer.memory compression.gzip.level compression.zstd.level max.block.ms \
    max.request.size metadata.max.idle.ms partitioner.adaptive.* partitioner.ignore.keys \
    socket.connection.setup.timeout.max.ms ssl.enabled.protocols ssl.keystore.certificate.chain \
    ssl.keystore.key ssl.truststore.* sasl.oauthbearer.header.urlencode";
/// Those that only librdkafka has.
const LIBRDKAFKA_ONLY: &str = "enable.ssl.certificate.verification https.ca.* sasl.username \
    sasl.password sasl.oauthbearer.client.id sasl.oauthbearer.client.secret \
    sasl.oauthbearer.extensions ssl.certificate.location ssl.key.location";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Java,
    Librdkafka,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "Java",
            Self::Librdkafka => "librdkafka",
        }
    }

    /// The one client that knows this key.
    fn of(key: &str) -> Option<Self> {
        if foreign::is_listed(JAVA_ONLY, key) {
            Some(Self::Java)
        } else if foreign::is_listed(LIBRDKAFKA_ONLY, key) {
            Some(Self::Librdkafka)
        } else {
            foreign::find(key)?.dialect
        }
    }
}

/// The evidence so far. Typed setters leave none.
#[derive(Clone, Default)]
pub(super) struct Origin {
    /// By [`Config::from_librdkafka`].
    is_declared: bool,
    /// The first sign of each client, for messages.
    java: Option<String>,
    librdkafka: Option<String>,
    is_loaded: bool,
    /// Whether the signs were librdkafka's alone when the last file had been read.
    is_detected: bool,
    /// `partitioner=murmur2`, which librdkafka reads differently.
    names_murmur2: bool,
}

impl Origin {
    pub fn note(&mut self, key: &str, value: &str) {
        if key == "partitioner" {
            self.names_murmur2 = value.eq_ignore_ascii_case("murmur2");
        }
        let sign = match Dialect::of(key) {
            Some(Dialect::Java) => &mut self.java,
            Some(Dialect::Librdkafka) => &mut self.librdkafka,
            None => return,
        };
        sign.get_or_insert_with(|| format!("{key:.100}"));
    }

    pub fn note_file(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if ["kcat", "kafkacat", "rdkafka"].iter().any(|client| name.contains(client)) {
            self.librdkafka.get_or_insert_with(|| format!("the file name {name}"));
        }
    }

    pub fn note_loaded(&mut self) {
        self.is_loaded = true;
        self.is_detected = self.dialect() == Some(Dialect::Librdkafka);
    }

    /// The dialect once the keys of a file are counted, which must be known before it is parsed.
    pub fn dialect_of(&self, file: &str) -> Option<Dialect> {
        let mut origin = self.clone();
        for line in file.lines() {
            let key = line.trim().split(['=', ':', ' ', '\t']).next().unwrap_or_default();
            origin.note(super::properties::without_prefix(&key.to_ascii_lowercase()), "");
        }
        origin.dialect()
    }

    fn dialect(&self) -> Option<Dialect> {
        match (&self.java, &self.librdkafka) {
            _ if self.is_declared => Some(Dialect::Librdkafka),
            (Some(_), None) => Some(Dialect::Java),
            (None, Some(_)) => Some(Dialect::Librdkafka),
            _ => None,
        }
    }

    /// Whether values mean what they do in librdkafka.
    pub fn is_librdkafka(&self) -> bool {
        self.is_detected || self.dialect() == Some(Dialect::Librdkafka)
    }
}

impl Config {
    /// Settings that were written for librdkafka or rust-rdkafka, with librdkafka's default hash,
    /// so that each key stays on its partition, and its five minutes of delivery timeout.
    ///
    /// ```
    /// let settings = [("metadata.broker.list", "localhost:9092"), ("queue.buffering.max.ms", "20")];
    /// let config = franker::Config::from_librdkafka(settings)?;
    /// assert_eq!(config.get("linger.ms").unwrap(), "20");
    /// assert_eq!(config.get("partitioner").unwrap(), "crc32");
    /// # Ok::<(), franker::Error>(())
    /// ```
    pub fn from_librdkafka(
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let mut config = Self::default();
        config.origin.is_declared = true;
        let set = |config: Self, (key, value): (_, _)| {
            config.set(AsRef::as_ref(&key), AsRef::as_ref(&value))
        };
        settings.into_iter().try_fold(config.with_dialects_defaults(), set)
    }

    pub(super) fn with_dialects_defaults(mut self) -> Self {
        let mut defaults = Self::default();
        if self.origin.is_declared || self.origin.is_detected {
            defaults.partitioner = Partitioner::Crc32;
            defaults.delivery_timeout = LIBRDKAFKA_DELIVERY_TIMEOUT;
        }
        if !self.is_set("partitioner") {
            self.partitioner = defaults.partitioner;
        }
        if !self.is_set("delivery.timeout.ms") {
            self.delivery_timeout = defaults.delivery_timeout;
        }
        self
    }

    /// What to tell the operator, unless it is certain that records go where they went before.
    pub(super) fn partitioning_doubt(&self) -> Option<String> {
        let origin = &self.origin;
        if self.is_set("partitioner") || self.ignore_keys {
            let differs = origin.names_murmur2 && origin.is_librdkafka();
            return differs.then(|| {
                "partitioner=murmur2 spreads records that have no key, where librdkafka puts them \
                 all on one partition; set partitioner=murmur2_random to confirm"
                    .to_owned()
            });
        }
        let reason = match (&origin.java, &origin.librdkafka) {
            _ if origin.is_declared => return None,
            (Some(java), Some(other)) => format!("{java} is Java's but {other} is librdkafka's"),
            (None, Some(sign)) => format!("{sign} is librdkafka's"),
            (None, None) if origin.is_loaded => {
                "the settings file could be Java's or kcat's".to_owned()
            }
            (_, None) => return None,
        };
        let client = if origin.is_detected { Dialect::Librdkafka } else { Dialect::Java }.name();
        Some(format!(
            "{reason}; keys are put on partitions as {client} puts them. To choose, set \
             partitioner=murmur2_random (Java's) or partitioner=consistent_random (librdkafka's)"
        ))
    }
}
