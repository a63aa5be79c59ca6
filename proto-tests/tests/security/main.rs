//! TLS, SASL and ACLs. One broker serves all cases, with a listener for each.

mod broker;
mod failures;
mod reauthentication;
mod sasl;
mod stores;
#[path = "../../../tests/security/support.rs"]
mod support;
mod tls;
mod vendors;

use broker::{config, file, kafka};
use franker::blocking::Producer;
use franker::{Config, Error, ErrorKind, ProducerRecord};
use proto_tests::Blob;
use support::{SECRET, assert_names, logged};

/// Writes a record with each config. Apache's consumer must find them all, and so must franker's
/// reader with the last config. Nothing that is logged or shown may hold a secret.
fn assert_all_write(configs: impl IntoIterator<Item = Config>) {
    let (topic, mut sent, mut last) = (kafka().topic(1), Vec::new(), None);
    let (_, log) = logged(|| {
        for config in configs {
            let label = format!("{config:?}");
            let written = Producer::connect(config.clone()).and_then(|producer| {
                producer.enqueue(ProducerRecord::new(&topic.name).value(&label))?;
                producer.close()
            });
            written.unwrap_or_else(|error| panic!("{error} with {label}"));
            assert!(!label.contains(SECRET) && !label.contains("PRIVATE"), "{label}");
            sent.push(Some(Blob::new(label)));
            last = Some(config);
        }
        let read = franker::reader::blocking::read_all(&last.unwrap(), &topic.name).unwrap();
        assert_eq!(read.len(), sent.len());
    });
    assert_eq!(Vec::from_iter(topic.read().into_iter().map(|record| record.content.value)), sent);
    assert!(
        log.contains("connected") && !log.contains(SECRET) && !log.contains(broker::JWT_HEADER),
        "{log}"
    );
}

/// `connect`, a send that waits, and the reader must all fail so, and none by running out of time.
#[track_caller]
fn assert_refused(config: Config, kind: ErrorKind, words: &[&str]) {
    let (_, log) = logged(|| {
        let send = |producer: Producer| producer.enqueue(ProducerRecord::new("t"));
        let errors: [Error; 3] = [
            Producer::connect(config.clone()).unwrap_err(),
            Producer::new(config.clone()).and_then(send).unwrap_err(),
            franker::reader::blocking::read_all(&config, "t").unwrap_err(),
        ];
        for error in errors {
            assert_names(&error, words);
            assert_eq!(error.kind(), kind, "{error}");
            assert!(!error.to_string().contains("max.block.ms"), "{error}");
        }
    });
    assert!(!log.contains(SECRET), "{log}");
}
