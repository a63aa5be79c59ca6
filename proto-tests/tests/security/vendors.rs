//! Files in the shape that each service hands out, pointed at our broker.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use proto_tests::kcat;

use crate::broker::{address, provider};
use crate::*;

#[test]
fn each_vendors_file_writes_and_gets_its_own_clients_hash() {
    let provider = provider(Duration::from_secs(600));
    let files =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/security/vendors")).unwrap();
    let configs = Vec::from_iter(files.map(|entry| {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("/etc/kafka/", &file(""));
        let config = Config::default().load(text.replace("id.example.invalid", &provider.address));
        let mut config = config.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let is_java = path.extension().unwrap() == "properties";
        assert_eq!(
            config.get("partitioner").unwrap(),
            if is_java { "murmur2" } else { "crc32" },
            "{path:?}"
        );
        // Our CA stands in for the public ones.
        if config.get("ssl.truststore.location").unwrap().is_empty() {
            config = config.truststore_location(file("ca.crt"));
        }
        if config.get("https.ca.location").unwrap().is_empty() {
            config = config.https_ca_location(file("ca.crt"));
        }
        let is_mutual = config.get("security.protocol").unwrap() == "SSL";
        config.bootstrap_servers(address(if is_mutual { "mutual" } else { "sasltls" }))
    }));
    assert!(configs.len() >= 10);
    assert_all_write(configs);
}

#[test]
fn each_of_librdkafkas_partitioners_puts_keys_where_kcat_does() {
    let keys = Vec::from_iter((0..500).map(|number| format!("user-{number}")));
    let input: String = keys.iter().map(|key| format!("{key}:\n")).collect();
    for name in [
        "",
        "consistent",
        "consistent_random",
        "murmur2",
        "murmur2_random",
        "fnv1a",
        "fnv1a_random",
    ] {
        let (topic, setting) =
            (kafka().topic(7), (!name.is_empty()).then_some(("partitioner", name)));
        let flag = setting.map(|(key, value)| format!("-X{key}={value}"));
        kcat::produce(&topic, &Vec::from_iter(flag.as_deref().into_iter().chain(["-K:"])), &input);
        let config =
            Config::from_librdkafka(setting).unwrap().bootstrap_servers(kafka().bootstrap_servers);
        let producer = Producer::connect(config).unwrap();
        keys.iter()
            .for_each(|key| producer.enqueue(ProducerRecord::new(&topic.name).key(key)).unwrap());
        producer.close().unwrap();

        let mut partitions = HashMap::<_, Vec<_>>::new();
        for record in topic.read() {
            partitions.entry(record.content.key.unwrap().0).or_default().push(record.partition);
        }
        assert_eq!(partitions.len(), keys.len());
        assert!(partitions.values().all(|both| both.len() == 2 && both[0] == both[1]), "{name}");
    }
}

#[test]
fn every_key_that_kcat_lists_is_known() {
    let output =
        String::from_utf8(Command::new("kcat").args(["-X", "list"]).output().unwrap().stdout)
            .unwrap();
    let rows = output.lines().filter(|row| row.contains("*Type: "));
    let keys = Vec::from_iter(rows.map(|row| row.split(' ').next().unwrap()));
    assert!(keys.len() > 100, "{output}");
    for key in keys {
        let refusal = Config::default()
            .set(key, "1")
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        assert!(
            !refusal.contains("unknown setting") && !refusal.contains("not a setting"),
            "{key}: {refusal}"
        );
    }
}
