//! Every setting, once: its property name, its setter, its default and its description.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::dialect::Origin;
use super::value::{HostNameCheck, Location, Mechanism, Pem, Value};
use super::{Acks, FailureCallback, SecurityProtocol};
use crate::partitioner::Partitioner;
use crate::sasl::{SaslMechanism, TokenProvider};
use crate::secret::Secret;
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
    (@argument Location) => { impl Into<String> };
    (@argument Pem) => { impl Into<String> };
    (@argument Secret) => { impl Into<String> };
    (@argument PathBuf) => { impl Into<PathBuf> };
    (@argument HostNameCheck) => { bool };
    (@argument Mechanism) => { SaslMechanism };
    (@argument $type:ident) => { $type };
    (@field Location $argument:ident) => { Location($argument.into()) };
    (@field Pem $argument:ident) => { Pem($argument.into()) };
    (@field Secret $argument:ident) => { Secret::from($argument.into()) };
    (@field HostNameCheck $argument:ident) => { HostNameCheck($argument) };
    (@field $type:ident $argument:ident) => { $argument.into() };
    ($($(#[doc = $doc:literal])* $key:literal $field:ident: $type:ident = $default:expr;)*) => {
        /// A producer's settings: typed, or by the property names of Java and librdkafka.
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
            pub(super) token_provider: Option<TokenProvider>,
            pub(super) origin: Origin,
            /// The keys that were set. A default gives way to another setting; these do not.
            pub(super) explicit: BTreeSet<&'static str>,
        }

        impl Default for Config {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    on_failure: None,
                    token_provider: None,
                    origin: Origin::default(),
                    explicit: BTreeSet::new(),
                }
            }
        }

        impl Config {$(
            #[doc = concat!("`", $key, "`:")]
            $(#[doc = $doc])*
            pub fn $field(mut self, value: settings!(@argument $type)) -> Self {
                self.$field = settings!(@field $type value);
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
    "bootstrap.servers" bootstrap_servers: Location = Location::default();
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
    /// `round_robin` or `sticky`; or librdkafka's name for any of its own.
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
    /// The most connections that carry batches to one broker. Those after the first are used only
    /// while the buffer keeps filling up, and never with `acks=0`.
    "max.connections.per.broker" max_connections: u32 = 2;
    /// The pause before the first retry. It doubles with each one, and varies by 20%.
    "retry.backoff.ms" retry_backoff: Duration = Duration::from_millis(100);
    /// The longest pause between retries.
    "retry.backoff.max.ms" retry_backoff_max: Duration = Duration::from_secs(1);
    /// The pause before connecting again. It doubles with each failure, and varies by 20%.
    "reconnect.backoff.ms" reconnect_backoff: Duration = Duration::from_millis(50);
    /// The longest pause between attempts to connect.
    "reconnect.backoff.max.ms" reconnect_backoff_max: Duration = Duration::from_secs(1);
    /// The time for name look-up, TCP, TLS and the first exchange, and again for SASL. It doubles
    /// with each failure.
    "socket.connection.setup.timeout.ms" connection_setup_timeout: Duration = Duration::from_secs(5);
    /// The limit of that doubling.
    "socket.connection.setup.timeout.max.ms" connection_setup_timeout_max: Duration = Duration::from_secs(30);
    /// How long an unused connection stays open. Brokers close theirs after 10 minutes.
    "connections.max.idle.ms" connections_max_idle: Duration = Duration::from_secs(9 * 60);
    /// How often metadata is refreshed when nothing fails, which is how new partitions are found.
    "metadata.max.age.ms" metadata_max_age: Duration = Duration::from_secs(5 * 60);
    /// How long an unused topic's metadata is kept fresh. The next send fetches it again.
    "metadata.max.idle.ms" metadata_max_idle: Duration = Duration::from_secs(5 * 60);

    /// `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`.
    "security.protocol" security_protocol: SecurityProtocol = SecurityProtocol::Plaintext;
    /// The CAs to trust in place of the system's: a PEM, PKCS#12 or JKS file, or a directory of
    /// PEM files.
    "ssl.truststore.location" truststore_location: PathBuf = PathBuf::new();
    /// The password of that store.
    "ssl.truststore.password" truststore_password: Secret = Secret::default();
    /// The CAs to trust in place of the system's, as PEM text.
    "ssl.truststore.certificates" truststore_certificates: Pem = Pem::default();
    /// The client's key and certificate chain, in one PEM, PKCS#12 or JKS file.
    "ssl.keystore.location" keystore_location: PathBuf = PathBuf::new();
    /// The password of that store.
    "ssl.keystore.password" keystore_password: Secret = Secret::default();
    /// The client's certificate, and then its issuers, in a PEM file.
    "ssl.certificate.location" certificate_location: PathBuf = PathBuf::new();
    /// The client's certificate, and then its issuers, as PEM text.
    "ssl.keystore.certificate.chain" keystore_certificate_chain: Pem = Pem::default();
    /// The client's key, in a PEM file.
    "ssl.key.location" key_location: PathBuf = PathBuf::new();
    /// The client's key, as PEM text.
    "ssl.keystore.key" keystore_key: Secret = Secret::default();
    /// The password of an encrypted key, if it is not that of its store.
    "ssl.key.password" key_password: Secret = Secret::default();
    /// Whether a broker's certificate must name its host: `https`, or else empty or `none`. Its CA
    /// is checked either way.
    "ssl.endpoint.identification.algorithm" verify_host_name: HostNameCheck = HostNameCheck(true);
    /// Whether a broker's certificate is checked at all. Without that, anyone can pose as a broker.
    "enable.ssl.certificate.verification" verify_certificate: bool = true;
    /// The versions of TLS to offer. Those before 1.2 are passed over.
    "ssl.enabled.protocols" tls_protocols: String = "TLSv1.2,TLSv1.3".to_owned();
    /// The cipher suites to offer, by their IANA names. Empty means all of rustls's.
    "ssl.cipher.suites" cipher_suites: String = String::new();

    /// `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`.
    "sasl.mechanism" sasl_mechanism: Mechanism = None;
    /// The user, for PLAIN and SCRAM.
    "sasl.username" sasl_username: String = String::new();
    /// That user's password.
    "sasl.password" sasl_password: Secret = Secret::default();
    /// Where OAUTHBEARER gets tokens: an OIDC provider's `https` URL (`http` only on this machine),
    /// or `file:` and the path of a file that holds one.
    "sasl.oauthbearer.token.endpoint.url" oauth_token_endpoint: Location = Location::default();
    /// The client's id at the OIDC provider.
    "sasl.oauthbearer.client.id" oauth_client_id: String = String::new();
    /// The client's secret there.
    "sasl.oauthbearer.client.secret" oauth_client_secret: Secret = Secret::default();
    /// The scope to ask for.
    "sasl.oauthbearer.scope" oauth_scope: String = String::new();
    /// The audience to ask for.
    "sasl.oauthbearer.audience" oauth_audience: String = String::new();
    /// Whether the id and the secret are URL-encoded in the `Authorization` header.
    "sasl.oauthbearer.header.urlencode" oauth_url_encode: bool = false;
    /// What to tell the broker beside the token, as `key=value` separated by commas.
    "sasl.oauthbearer.extensions" oauth_extensions: Secret = Secret::default();
    /// The CAs to trust for the OIDC provider in place of the system's, in any form that
    /// `ssl.truststore.location` takes.
    "https.ca.location" https_ca_location: PathBuf = PathBuf::new();
    /// The password of that store.
    "https.ca.password" https_ca_password: Secret = Secret::default();
    /// The CAs to trust for the OIDC provider, as PEM text.
    "https.ca.pem" https_ca_pem: Pem = Pem::default();
}
