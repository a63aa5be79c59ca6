use tempfile::tempdir;

use crate::*;

#[test]
fn no_broker_is_ever_assumed() {
    for line in ["produce -t t", "gen -t t -n 1", "consume -t t"] {
        run(&mut franker(line), "").expect(2, &["-b embedded"]);
    }
    run(&mut franker("consume -t t -b embedded"), "").expect(2, &["franker broker"]);
}

#[test]
fn flags_override_settings_which_override_files_in_any_order() {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    let address = broker.bootstrap_servers();
    file(&directory, "zip", format!("bootstrap.servers={address}\ncompression.type=zstd\n"));
    file(&directory, "nowhere", "bootstrap.servers=:\n");
    for (flags, is_compressed) in [
        ("-F zip -F none".to_owned(), true),
        ("-X compression.type=none -F zip".to_owned(), false),
        ("-z gzip -z lz4 -X compression.type=none -F zip".to_owned(), true),
        (format!("-X bootstrap.servers={address} -F nowhere"), false),
        (format!("-b {address} -X bootstrap.servers=:"), false),
    ] {
        let stored = || broker.stats(TOPIC).unwrap()[0].bytes;
        let (before, mut command) = (stored(), franker(&format!("produce -t {TOPIC} {flags}")));
        run(command.current_dir(&directory), "x".repeat(5000)).expect(0, &[]);
        assert_eq!(stored() - before < 5000, is_compressed, "{flags}");
    }
}

#[test]
fn a_value_that_may_be_a_secret_is_never_echoed() {
    let directory = tempdir().unwrap();
    file(&directory, "secrets", "acks=all\nsasl.pasword=hunter2\n");
    for (flags, phrase) in [
        ("-X sasl.pasword=hunter2", "'sasl.password'"),
        ("-X sasl.jaas.config=hunter2", "login module"),
        ("-Xlinger.mss=hunter2", "did you mean 'linger.ms'"),
        ("-X hunter2", "KEY=VALUE"),
        ("-X sasl.password:hunter2==", "KEY=VALUE"),
        ("-X sasl.password hunter2", "KEY=VALUE"),
        ("--set=sasl.password hunter2", "KEY=VALUE"),
        ("-X acks=1 sasl.password=hunter2", "KEY=VALUE"),
        ("sasl.password=hunter2", "KEY=VALUE"),
        ("-x sasl.password=hunter2", "'-x'"),
        ("-F secrets", "secrets: line 2"),
    ] {
        let mut command = franker(&format!("gen -b embedded -t t -n 1 {flags}"));
        let ended = run(command.current_dir(&directory), "").expect(2, &[phrase]);
        assert!(!ended.stderr.contains("hunter2"), "{}", ended.stderr);
    }
    let mut taken_for_a_file = franker("produce -b embedded -t t -X acks=1 sasl.password=hunter2");
    run(&mut taken_for_a_file, "").expect(1, &["cannot read sasl.password=<hidden>: "]);
}

#[test]
fn bad_flags_are_usage_errors_that_name_the_cause() {
    let broker = broker(1);
    for (line, phrase) in [
        ("produce -z brotli", "one of none, gzip"),
        ("produce -H =x", "no name"),
        ("produce -p -2", "-2 is not in"),
        ("produce --delimiter=", "it is empty"),
        (r"produce -K \xz", "hex digits"),
        ("produce -X acks=1 -X enable.idempotence=true", "contradicts"),
        ("gen -n 1 --create-topic 0", "0 is not in"),
        ("consume -o stored", "expected beginning"),
    ] {
        run(&mut against(&broker, line), "").expect(2, &[phrase]);
    }
}

#[test]
fn acks_0_is_not_called_acknowledged_and_its_warning_comes_once() {
    let ended = run(&mut franker("gen -b embedded -t t -n 5 -X acks=0 --create-topic 1"), "");
    let ended = ended.expect(0, &["5 sent with acks=0", "turns idempotence off"]);
    assert!(ended.text().contains("received 5 records"), "{}", ended.text());
}

#[test]
fn completions_know_the_subcommands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let ended = run(&mut franker(&format!("completions {shell}")), "").expect(0, &[]);
        assert!(["explain", "record-size"].iter().all(|word| ended.text().contains(word)));
    }
}
