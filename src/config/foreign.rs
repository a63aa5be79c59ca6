//! What becomes of the keys of Java and librdkafka that are not rows of our table.

use super::dialect::Dialect::{self, Java, Librdkafka};
use super::{Config, invalid, translate};
use crate::error::Result;

pub(super) struct Rule {
    /// Separated by spaces. One that ends with `*` stands for all that begin so.
    pub keys: &'static str,
    /// The one client that has these keys.
    pub dialect: Option<Dialect>,
    pub treatment: Treatment,
}

pub(super) enum Treatment {
    /// Another name for this row.
    Alias(&'static str),
    /// Sets rows by a rule of its own, which the text describes.
    Translate(
        fn(Config, &str) -> Result<Config>,
        #[cfg_attr(not(test), expect(dead_code))] &'static str,
    ),
    /// Changes neither delivery nor security, for this reason.
    Skip(&'static str),
    /// Skipped if it is empty or has one of these values, and otherwise refused for this reason.
    Only(&'static [&'static str], &'static str),
}

use Treatment::{Alias, Only, Skip, Translate};

const CONSUMERS: &str = "it concerns consumers or admin clients";
const OWN_WAY: &str = "franker tunes this by itself";
const OTHER_GRANT: &str =
    "only the client-credentials grant is built in; use Config::token_provider";
const OWN_HANDLER: &str = "franker cannot run Java classes; \
    get tokens with Config::token_provider, as the msk_iam example does";
const OWN_CRYPTO: &str = "franker's TLS is rustls, with keys from files";

macro_rules! rules {
    ($($dialect:ident $keys:literal => $treatment:expr;)*) => {
        /// The first rule that lists a key applies.
        pub(super) const RULES: &[Rule] =
            &[$(Rule { keys: $keys, dialect: rules!(@dialect $dialect), treatment: $treatment }),*];
    };
    (@dialect Both) => { None };
    (@dialect $dialect:ident) => { Some($dialect) };
}

rules! {
    Librdkafka "metadata.broker.list" => Alias("bootstrap.servers");
    Librdkafka "request.required.acks" => Alias("acks");
    Librdkafka "message.send.max.retries" => Alias("retries");
    Librdkafka "queue.buffering.max.ms" => Alias("linger.ms");
    Librdkafka "message.max.bytes" => Alias("max.request.size");
    Librdkafka "message.timeout.ms" => Alias("delivery.timeout.ms");
    Librdkafka "max.in.flight" => Alias("max.in.flight.requests.per.connection");
    Librdkafka "topic.metadata.propagation.max.ms" => Alias("unknown.topic.timeout.ms");
    Librdkafka "sasl.mechanisms" => Alias("sasl.mechanism");
    Librdkafka "ssl.ca.location" => Alias("ssl.truststore.location");
    Librdkafka "ssl.ca.pem" => Alias("ssl.truststore.certificates");
    Librdkafka "ssl.certificate.pem" => Alias("ssl.keystore.certificate.chain");
    Librdkafka "ssl.key.pem" => Alias("ssl.keystore.key");
    Both "sasl.oauthbearer.client.credentials.client.id" => Alias("sasl.oauthbearer.client.id");
    Both "sasl.oauthbearer.client.credentials.client.secret" => Alias("sasl.oauthbearer.client.secret");

    Librdkafka "queue.buffering.max.kbytes" =>
        Translate(translate::buffer_kbytes, "`buffer.memory`, in KiB");
    Librdkafka "compression.codec" =>
        Translate(translate::codec, "`compression.type`; `inherit` changes nothing");
    Librdkafka "compression.level" =>
        Translate(translate::level, "The levels of gzip and zstd; -1 changes nothing");
    Librdkafka "topic.metadata.refresh.interval.ms" =>
        Translate(translate::refresh_interval, "`metadata.max.age.ms`; 0 and -1 mean never");
    Java "partitioner.class" =>
        Translate(translate::partitioner_class, "`partitioner`, for Kafka's own three classes");
    Java "key.serializer value.serializer" =>
        Translate(translate::serializer, "Accepted for Kafka's classes of strings and bytes");
    Java "sasl.jaas.config" =>
        Translate(super::jaas::apply, "The `sasl.*` settings that its options stand for");

    Both "auto.commit.interval.ms auto.offset.reset check.crcs enable.auto.commit fetch.max.bytes \
        fetch.min.bytes group.id group.instance.id group.protocol group.remote.assignor \
        heartbeat.interval.ms isolation.level max.partition.fetch.bytes max.poll.* \
        partition.assignment.strategy session.timeout.ms share.*" => Skip(CONSUMERS);
    Java "bootstrap.controllers default.api.timeout.ms exclude.internal.topics fetch.max.wait.ms \
        internal.throw.* key.deserializer* value.deserializer* specific.avro.reader" => Skip(CONSUMERS);
    Librdkafka "auto.commit.enable consume.callback.max.messages coordinator.query.interval.ms \
        enable.auto.offset.store enable.partition.eof fetch.error.backoff.ms fetch.message.max.bytes \
        fetch.queue.backoff.ms fetch.wait.max.ms group.protocol.type \
        offset.store.* queued.*" => Skip(CONSUMERS);
    Both "auto.register.schemas basic.auth.* bearer.auth.* key.subject.name.strategy \
        latest.compatibility.strict normalize.schemas schema.registry.* use.latest.version \
        value.subject.name.strategy" => Skip("it concerns a schema registry");
    Java "auto.include.jmx.reporter metric.reporters metrics.* security.providers \
        ssl.keymanager.algorithm ssl.protocol ssl.provider ssl.secure.random.implementation \
        ssl.trustmanager.algorithm" => Skip("it concerns the JVM");
    Librdkafka "builtin.features debug delivery.report.only.error enable.random.seed enabled_events \
        internal.termination.signal log.* log_level produce.offset.report ssl.ca.certificate.stores \
        ssl.engine.id ssl.providers statistics.interval.ms" => Skip("it concerns librdkafka's insides");
    Librdkafka "sasl.oauthbearer.config" => Skip("it is meant for a token provider");
    Both "client.dns.lookup client.rack enable.metrics.push metadata.recovery.*" => Skip(OWN_WAY);
    Java "bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy compression.lz4.level \
        metadata.cluster.check.enable partitioner.availability.timeout.ms partitioner.rack.aware \
        receive.buffer.bytes sasl.login.connect.timeout.ms sasl.login.read.timeout.ms \
        sasl.login.refresh.* sasl.login.retry.* send.buffer.bytes" => Skip(OWN_WAY);
    Librdkafka "api.version.* batch.num.messages broker.address.* broker.version.fallback \
        message.copy.max.bytes queue.buffering.backpressure.threshold queue.buffering.max.messages \
        receive.message.max.bytes reconnect.backoff.jitter.ms socket.blocking.max.ms \
        socket.keepalive.enable socket.max.fails socket.nagle.disable socket.receive.buffer.bytes \
        socket.send.buffer.bytes socket.timeout.ms sticky.partitioning.linger.ms \
        topic.metadata.refresh.*" => Skip(OWN_WAY);
    Both "sasl.kerberos.*" => Skip("it concerns Kerberos");
    Both "sasl.oauthbearer.allow.unverified.* sasl.oauthbearer.clock.skew.seconds \
        sasl.oauthbearer.expected.* sasl.oauthbearer.jwks.* sasl.oauthbearer.jwt.validator.class \
        sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name" => Skip("the broker checks tokens");

    Java "ssl.keystore.type ssl.truststore.type" =>
        Only(&["JKS", "PEM", "PKCS12"], "a store must be JKS, PKCS12 or PEM");
    Java "key.serializer.encoding value.serializer.encoding serializer.encoding" =>
        Only(&["UTF-8", "UTF8"], "strings are sent as UTF-8");
    Java "sasl.login.callback.handler.class" =>
        Only(&["OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler"], OWN_HANDLER);
    Java "sasl.client.callback.handler.class sasl.login.class" => Only(&[], OWN_HANDLER);
    Java "sasl.oauthbearer.jwt.retriever.class" =>
        Only(&["ClientCredentialsJwtRetriever", "DefaultJwtRetriever", "FileJwtRetriever"], OTHER_GRANT);
    Librdkafka "sasl.oauthbearer.method" => Only(&["default", "oidc"], OTHER_GRANT);
    Librdkafka "sasl.oauthbearer.grant.type" => Only(&["client_credentials"], OTHER_GRANT);
    Librdkafka "sasl.oauthbearer.metadata.authentication.type" => Only(&["none"], OTHER_GRANT);
    Both "sasl.oauthbearer.assertion.*" => Only(&[], OTHER_GRANT);
    Librdkafka "enable.sasl.oauthbearer.unsecure.jwt" =>
        Only(&["false"], "franker makes no unsecured tokens; use Config::token_provider");
    Java "ssl.engine.factory.class" => Only(&[], OWN_CRYPTO);
    Librdkafka "ssl.curves.list ssl.engine.location ssl.sigalgs.list" => Only(&[], OWN_CRYPTO);
    Librdkafka "ssl.crl.location" => Only(&[], "franker does not check for revoked certificates");
    Java "config.providers*" => Only(&[], "franker does not fill in placeholders; \
        set those values from code, or with a second file");
    Java "interceptor.classes" => Only(&[], "franker runs no interceptors");
    Librdkafka "plugin.library.paths" => Only(&[], "franker runs no plug-ins");
    Librdkafka "background_event_cb closesocket_cb connect_cb consume_cb default_topic_conf dr_cb \
        dr_msg_cb error_cb interceptors log_cb msg_order_cmp oauthbearer_token_refresh_cb \
        offset_commit_cb opaque open_cb partitioner_cb rebalance_cb resolve_cb socket_cb \
        ssl.certificate.verify_cb ssl_ca ssl_certificate ssl_engine_callback_data ssl_key stats_cb \
        throttle_cb" => Only(&[], "it takes a pointer, through librdkafka's C API");
    Java "transaction.two.phase.commit.enable" => Only(&["false"], "franker has no two-phase commit");
    Librdkafka "enable.gapless.guarantee" =>
        Only(&["false"], "franker goes on after a record has failed; \
        stop at the first error of flush, or use a transaction");
    Librdkafka "queuing.strategy" => Only(&["fifo"], "records are sent in order");
    Librdkafka "topic.blacklist" => Only(&[], "franker writes to any topic that it is given");
}

pub(super) fn is_listed(keys: &str, key: &str) -> bool {
    keys.split(' ').any(|listed| {
        listed.strip_suffix('*').map_or(listed == key, |start| key.starts_with(start))
    })
}

pub(super) fn find(key: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| is_listed(rule.keys, key))
}

/// The keys that set something, for suggestions.
pub(super) fn honoured_keys() -> impl Iterator<Item = &'static str> {
    let honoured = RULES.iter().filter(|rule| matches!(rule.treatment, Alias(_) | Translate(..)));
    honoured.flat_map(|rule| rule.keys.split(' '))
}

/// A Java class without its package. Shaded jars move Kafka's classes to other packages.
pub(super) fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

impl Rule {
    pub fn apply(&self, config: Config, key: &str, value: &str) -> Result<Config> {
        match self.treatment {
            Alias(row) => config.assign(row, value).map_err(|error| error.context(key)),
            Translate(translate, _) => translate(config, value).map_err(|error| error.context(key)),
            Skip(reason) => {
                tracing::info!("skipped the setting {}: {reason}", key.escape_debug());
                Ok(config)
            }
            Only(values, _)
                if value.is_empty()
                    || values.iter().any(|it| it.eq_ignore_ascii_case(simple_name(value))) =>
            {
                Ok(config)
            }
            Only(_, reason) => {
                Err(invalid(format_args!("{key:.100} is not supported as it is set: {reason}")))
            }
        }
    }
}
