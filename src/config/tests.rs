use std::fmt::Write;
use std::time::Duration;

use super::*;
use crate::wire::compression::Compression;

fn resolve(properties: &str) -> Result<Settings, Error> {
    Settings::new(Config::new("localhost").load(properties)?)
}

fn refusal(properties: &str) -> String {
    let error = resolve(properties).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    error.to_string()
}

#[test]
fn every_default_reads_back_from_its_own_spelling() {
    for setting in SETTINGS {
        let text = Config::default().get(setting.key).unwrap();
        assert_eq!(Config::default().set(setting.key, &text).unwrap().get(setting.key), Some(text));
    }
}

#[test]
fn a_file_from_windows_with_comments_and_other_separators_is_read() {
    let text = "\u{feff}# ours\r\n\r\nlinger.ms : 0.5 \r\nCompression.Type LZ4\r\nbootstrap.servers=a:1,\\\r\n  b:2\r\n";
    let settings = resolve(text).unwrap();
    assert_eq!(settings.linger, Duration::from_micros(500));
    assert_eq!(settings.compression, Compression::Lz4);
    assert_eq!(settings.bootstrap, ["a:1".parse().unwrap(), "b:2".parse().unwrap()]);
}

#[test]
fn a_misspelt_key_gets_a_suggestion_and_its_line() {
    assert_eq!(
        refusal("acks=all\nlingre.ms=5"),
        "line 2: unknown setting 'lingre.ms'; did you mean 'linger.ms'?"
    );
    assert_eq!(refusal("zzz=1"), "line 1: unknown setting 'zzz'");
}

#[test]
fn a_bad_value_names_what_was_expected() {
    assert_eq!(refusal("acks=2"), "line 1: acks must be one of all, -1, 1, 0, not '2'");
    assert!(refusal("linger.ms=-1").contains("a number of milliseconds"));
    assert_eq!(
        refusal("compression.gzip.level=10"),
        "compression.gzip.level must be from 1 to 9, not 10"
    );
}

#[test]
fn security_settings_are_refused_without_quoting_their_values() {
    for line in [
        "sasl.password=hunter2",
        "ssl.key.password=hunter2",
        "pasword=hunter2",
        "security.protocol=SSL",
    ] {
        assert!(!refusal(line).contains("hunter2"));
    }
    assert!(resolve("security.protocol=plaintext").is_ok());
}

#[test]
fn contradictions_are_refused_naming_both_settings() {
    for (first, second) in [
        ("enable.idempotence=true", "acks=1"),
        ("enable.idempotence=true", "retries=0"),
        ("enable.idempotence=true", "max.in.flight.requests.per.connection=6"),
        ("transactional.id=a", "acks=1"),
        ("transactional.id=a", "enable.idempotence=false"),
        ("batch.size=5000", "buffer.memory=4000"),
        ("batch.size=5000", "max.request.size=4000"),
        ("delivery.timeout.ms=1000", "request.timeout.ms=1000"),
        ("delivery.timeout.ms=1000", "linger.ms=1000"),
        ("partitioner.ignore.keys=true", "partitioner=crc32"),
    ] {
        let message = refusal(&format!("{first}\n{second}"));
        assert!(message.starts_with(&format!("{first} contradicts {second}")), "{message}");
    }
}

#[test]
fn defaults_give_way_to_what_was_set() {
    assert!(resolve("").unwrap().idempotence);
    assert!(!resolve("acks=1").unwrap().idempotence);
    assert!(!resolve("retries=0").unwrap().idempotence);
    assert_eq!(resolve("max.request.size=1000").unwrap().batch_size, 1000);
    assert_eq!(
        resolve("delivery.timeout.ms=1000").unwrap().request_timeout,
        Duration::from_millis(995)
    );
    assert_eq!(resolve("linger.ms=100000").unwrap().delivery_timeout, Duration::from_secs(130));
}

#[test]
fn javas_longest_times_make_usable_deadlines() {
    let settings = resolve("max.block.ms=9223372036854775807").unwrap();
    assert!(std::time::Instant::now().checked_add(settings.max_block).is_some());
}

/// Run with `UPDATE_DOCS=1` to rewrite the page's table.
#[test]
fn the_settings_reference_lists_the_table() {
    const HEAD: &str = "| Property | Setter | Default | Meaning |\n|---|---|---|---|\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut expected = format!("{}{HEAD}", page.split_once(HEAD).unwrap().0);
    for table::Setting { key, setter, print, doc, .. } in SETTINGS {
        writeln!(expected, "| `{key}` | `{setter}` | {} |{doc} |", print(&Config::default()))
            .unwrap();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}
