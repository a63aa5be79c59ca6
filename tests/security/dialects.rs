use franker::broker::Broker;

use crate::support::logged;
use crate::*;

/// The partitioner that a producer gets, and the warnings with which it starts.
fn partitioning(configure: impl FnOnce(Config) -> franker::Result<Config>) -> (String, String) {
    let broker = Broker::start().unwrap();
    let config = configure(broker.config()).unwrap().bootstrap_servers(broker.bootstrap_servers());
    let (log, _) = logged(|| connect(config.clone()).unwrap());
    (config.get("partitioner").unwrap(), log.lines().filter(|line| line.contains("WARN")).collect())
}

#[test]
fn a_file_gets_its_own_clients_hash_or_a_warning() {
    for (file, partitioner, warning) in [
        ("max.block.ms=1000", "murmur2", ""),
        ("key.serializer=org.apache.kafka.common.serialization.StringSerializer", "murmur2", ""),
        ("socket.keepalive.enable=true", "crc32", "socket.keepalive.enable is librdkafka's"),
        ("topic.request.required.acks=-1", "crc32", "as librdkafka puts them"),
        ("linger.ms=1", "murmur2", "could be Java's or kcat's"),
        (
            "debug=all\nmax.block.ms=1000",
            "murmur2",
            "max.block.ms is Java's but debug is librdkafka's",
        ),
        ("debug=all\npartitioner=murmur2", "murmur2", "records that have no key"),
        ("debug=all\npartitioner=murmur2_random", "murmur2", ""),
        ("partitioner=consistent_random\nmax.block.ms=1000", "crc32", ""),
        (
            "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner",
            "round_robin",
            "",
        ),
        (
            "partitioner.class=org.apache.kafka.clients.producer.UniformStickyPartitioner",
            "sticky",
            "",
        ),
        (
            "partitioner.class=org.apache.kafka.clients.producer.internals.DefaultPartitioner",
            "murmur2",
            "",
        ),
    ] {
        let (chosen, warnings) = partitioning(|config| config.load(file));
        assert_eq!(
            (&*chosen, warnings.is_empty()),
            (partitioner, warning.is_empty()),
            "{file}: {warnings}"
        );
        assert!(warnings.contains(warning), "{file}: {warnings}");
    }
}

#[test]
fn a_file_named_for_kcat_is_kcats() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("kcat.conf");
    std::fs::write(&path, "linger.ms=1").unwrap();
    let (partitioner, warnings) = partitioning(|config| config.load_file(path));
    assert_eq!(partitioner, "crc32");
    assert!(warnings.contains("the file name kcat.conf"), "{warnings}");
}

#[test]
fn code_gets_the_hash_that_it_asks_for_and_a_warning_only_if_it_uses_librdkafkas_names() {
    let quiet = |partitioner: &str| (partitioner.to_owned(), String::new());
    assert_eq!(partitioning(|config| config.set("linger.ms", "1")), quiet("murmur2"));
    assert_eq!(partitioning(|_| Config::from_librdkafka([("linger.ms", "1")])), quiet("crc32"));
    assert_eq!(
        partitioning(|_| Config::from_librdkafka([("partitioner", "murmur2_random")])),
        quiet("murmur2")
    );
    let (partitioner, warnings) = partitioning(|config| config.set("message.timeout.ms", "9000"));
    assert_eq!(partitioner, "murmur2");
    assert!(warnings.contains("message.timeout.ms is librdkafka's"), "{warnings}");
}

#[test]
fn librdkafkas_settings_keep_idempotence_on_and_a_cluster_that_refuses_it_is_named() {
    let broker = Broker::start().unwrap();
    broker.fail_next_init_producer_id(2, franker::ErrorCode::CLUSTER_AUTHORIZATION_FAILED);
    let send = |config: Config| {
        let producer = franker::blocking::Producer::connect(config)?;
        producer.send(franker::ProducerRecord::new("t"))?.wait()
    };
    let from_code = Config::from_librdkafka([("metadata.broker.list", broker.bootstrap_servers())]);
    let from_file = broker.config().load("socket.keepalive.enable=true");
    for config in [from_code.unwrap(), from_file.unwrap()] {
        send(config.clone().idempotence(false)).unwrap();
        assert_names(&send(config).unwrap_err(), &["enable.idempotence", "CLUSTER_AUTHORIZATION"]);
    }
}

#[test]
fn a_reader_hears_nothing_of_partitioners() {
    let broker = Broker::start().unwrap();
    let config = broker.config().load("linger.ms=1").unwrap();
    let (log, _) = logged(|| _ = franker::reader::blocking::create_topic(&config, "t", 1).unwrap());
    assert!(!log.contains("WARN"), "{log}");
}

#[test]
fn librdkafkas_names_map_with_their_units() {
    for (key, value, ours, expected) in [
        ("metadata.broker.list", "a:1", "bootstrap.servers", "a:1"),
        ("request.required.acks", "-1", "acks", "all"),
        ("queue.buffering.max.ms", "0.5", "linger.ms", "0.5"),
        ("queue.buffering.max.kbytes", "4", "buffer.memory", "4096"),
        ("message.max.bytes", "1000000", "max.request.size", "1000000"),
        ("message.send.max.retries", "2", "retries", "2"),
        ("compression.codec", "zstd", "compression.type", "zstd"),
        ("compression.level", "12", "compression.gzip.level", "9"),
        ("compression.level", "12", "compression.zstd.level", "12"),
        ("topic.metadata.refresh.interval.ms", "7", "metadata.max.age.ms", "7"),
        ("topic.metadata.propagation.max.ms", "7", "unknown.topic.timeout.ms", "7"),
        (
            "ssl.endpoint.identification.algorithm",
            "",
            "ssl.endpoint.identification.algorithm",
            "none",
        ),
        ("client.id", "a", "delivery.timeout.ms", "300000"),
    ] {
        assert_eq!(
            Config::from_librdkafka([(key, value)]).unwrap().get(ours).unwrap(),
            expected,
            "{key}"
        );
    }
}

#[test]
fn keys_for_others_are_skipped_with_a_log_line() {
    for key in ["group.id", "metric.reporters", "basic.auth.user.info", "statistics.interval.ms"] {
        let (log, _) = logged(|| drop(Config::default().set(key, SECRET).unwrap()));
        assert!(
            log.contains(&format!("skipped the setting {key}")) && !log.contains(SECRET),
            "{log}"
        );
    }
}

#[test]
fn credentials_that_the_protocol_leaves_unused_get_a_warning() {
    let (_, warnings) =
        partitioning(|config| Ok(config.sasl_password(SECRET).truststore_location("ca")));
    assert!(warnings.contains("not encrypted") && warnings.contains("without SASL"), "{warnings}");
}
