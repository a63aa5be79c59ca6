use std::fmt::Write;
use std::time::Duration;

use super::foreign::{RULES, Treatment};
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
    assert_eq!(refusal("zzz.zz=1"), "line 1: unknown setting 'zzz.zz'");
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
fn every_alias_names_a_row_and_no_rule_is_hidden_by_another() {
    for rule in RULES {
        if let Treatment::Alias(row) = rule.treatment {
            assert!(Config::default().get(row).is_some(), "{row}");
        }
        for key in rule.keys.split(' ').map(|key| key.replace('*', "x")) {
            assert_eq!(Config::default().get(&key), None);
            assert_eq!(foreign::find(&key).unwrap().keys, rule.keys, "{key}");
        }
    }
}

#[test]
fn librdkafkas_limits_keep_their_meaning_and_idempotence_stays_on() {
    let text = "max.in.flight=1000000\nmessage.timeout.ms=0\nconnections.max.idle.ms=0\n\
                batch.size=1000000\nmessage.max.bytes=50000\nqueue.buffering.max.kbytes=2097151";
    let settings = resolve(text).unwrap();
    assert_eq!((settings.idempotence, settings.max_in_flight), (true, 5));
    assert_eq!((settings.batch_size, settings.buffer_memory), (50_000, 2_097_151 << 10));
    assert!(settings.delivery_timeout.min(settings.connections_max_idle).as_secs() > 1 << 30);

    let settings = resolve("message.timeout.ms=5000\nrequest.timeout.ms=60000").unwrap();
    assert_eq!(settings.request_timeout, Duration::from_millis(4995));
}

#[test]
fn a_password_is_read_as_its_own_client_reads_it() {
    let jaas = |options| format!("sasl.jaas.config=a.PlainLoginModule required {options};");
    for (text, password) in [
        (r"sasl.password=a\tb\\c\users#=\".to_owned() + "\nacks=1", r"a\tb\\c\users#=\"),
        (jaas(r#"username="u" password="a;b='c' // d""#), "a;b='c' // d"),
        (jaas(r#"username='u' password='a\\\\b\\'c\\101\\t\u00e9'"#), "a\\b'cA\té"),
        (
            jaas("\\\n  username = u /* ours **/ \\\r\n  serviceName=kafka password=bare-word "),
            "bare-word",
        ),
    ] {
        assert_eq!(resolve(&text).unwrap().sasl_password.expose(), password, "{text}");
    }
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

fn settings_reference() -> String {
    let mut text = "| Property | Setter | Default | Meaning |\n|---|---|---|---|\n".to_owned();
    for table::Setting { key, setter, print, doc, .. } in SETTINGS {
        writeln!(text, "| `{key}` | `{setter}` | {} |{doc} |", print(&Config::default())).unwrap();
    }
    text += "\n## Other keys of Java and librdkafka\n\n| Keys | Only in | What happens |\n|---|---|---|\n";
    let code = |items: &[&str]| format!("`{}`", items.join("`, `"));
    for rule in RULES {
        let treatment = match rule.treatment {
            Treatment::Alias(row) => format!("`{row}`"),
            Treatment::Translate(_, meaning) => meaning.to_owned(),
            Treatment::Skip(reason) => format!("Skipped: {reason}"),
            Treatment::Only([], reason) => format!("Refused: {reason}"),
            Treatment::Only(values, reason) => {
                format!("Refused, but for {}: {reason}", code(values))
            }
        };
        let (keys, dialect) =
            (code(&Vec::from_iter(rule.keys.split(' '))), rule.dialect.map_or("", |it| it.name()));
        writeln!(text, "| {keys} | {dialect} | {treatment} |").unwrap();
    }
    text
}

/// Run with `UPDATE_DOCS=1` to rewrite the page's tables.
#[test]
fn the_settings_reference_lists_the_table() {
    const HEAD: &str = "## All settings\n\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
    let page = std::fs::read_to_string(path).unwrap();
    let expected = format!("{}{HEAD}{}", page.split_once(HEAD).unwrap().0, settings_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}
