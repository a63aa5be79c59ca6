use franker::ErrorCode;
use serde_json::Value;

use crate::*;

fn report(broker: &Broker, line: &str) -> Value {
    let ended = run(&mut against(broker, &format!("perf --json {line}")), "").expect(0, &[]);
    serde_json::from_str(ended.text()).unwrap()
}

fn sorted_numbers(texts: Vec<String>) -> Vec<u64> {
    let mut numbers: Vec<_> = texts.iter().map(|it| it.parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn the_old_and_the_new_flags_of_apaches_tool_both_work() {
    let directory = tempfile::tempdir().unwrap();
    for (settings, settings_file) in
        [("--producer-props", "--producer.config"), ("--command-property", "--command-config")]
    {
        let broker = broker(1);
        file(&directory, "p", "bootstrap.servers=overridden.invalid:1\ncompression.type=gzip");
        let line = format!(
            "perf {settings} acks=1 bootstrap.servers={} --topic {TOPIC} {settings_file} p \
             --num-records 50 --record-size 20 --throughput -1 --print-metrics",
            broker.bootstrap_servers()
        );
        let ended = run(franker(&line).current_dir(&directory), "").expect(0, &[]);
        assert!(ended.text().starts_with("50 records sent, "), "{}", ended.text());
        let sent = ended.text().lines().find(|line| line.contains("record-send-total")).unwrap();
        assert!(sent.contains("{client-id=perf-producer-client}") && sent.ends_with(" : 50.000"));
        let values = values(&broker);
        assert_eq!(values.len(), 50);
        assert!(
            values.iter().all(|it| it.len() == 20 && it.bytes().all(|it| it.is_ascii_uppercase()))
        );
        assert_ne!(values[0], values[1]);
    }
}

#[test]
fn threads_send_each_record_once_even_when_only_some_are_timed() {
    const COUNT: u64 = 100_003;
    let broker = broker(3);
    let line = format!("-n {COUNT} --payload-monotonic --threads 3 --warmup-records 1001");
    let report = report(&broker, &line);
    assert!(sorted_numbers(values(&broker)).into_iter().eq(0..COUNT));
    assert_eq!(report["records"], COUNT);
    assert_eq!(report["steady_state"]["records"], COUNT - 1001);
    assert!(report["latency_us"]["timed"].as_u64().unwrap() < COUNT);
}

#[test]
fn keys_go_round_their_range_and_every_record_has_the_headers() {
    let broker = broker(1);
    let flags = "--key-distribution range --record-key-range 2 --key-prefix k -H a=b -H c";
    assert_eq!(report(&broker, &format!("-n 3 --record-size 7 {flags}"))["bytes"], 21);
    let records = broker.records(TOPIC).unwrap();
    let keys: Vec<_> = records.iter().map(|it| it.key.as_deref().unwrap()).collect();
    assert_eq!(keys, [b"k0", b"k1", b"k0"]);
    assert!(records.iter().all(|it| it.headers.len() == 2));
}

#[test]
fn a_payload_file_gives_the_same_values_however_it_was_saved() {
    let directory = tempfile::tempdir().unwrap();
    let utf16: Vec<u8> = "\u{feff}a\r\né".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, flags) in [
        ("a\né\n".as_bytes(), ""),
        ("\u{feff}a\r\n\r\né".as_bytes(), ""),
        (&utf16, ""),
        ("a\té".as_bytes(), r"--payload-delimiter \t"),
    ] {
        let broker = broker(1);
        file(&directory, "f", content);
        let line = format!("perf -n 3 --payload-file f --payload-in-order {flags}");
        let ended = run(against(&broker, &line).current_dir(&directory), "").expect(0, &[]);
        assert!(ended.text().contains("Number of records read: 2\n"));
        assert_eq!(values(&broker), ["a", "é", "a"]);
    }
    file(&directory, "f", "\n");
    let mut empty = franker("perf -b embedded -t t -n 1 --payload-file f");
    run(empty.current_dir(&directory), "").expect(1, &["--payload-file f: it holds no value"]);
}

#[test]
fn a_stall_counts_against_the_records_that_it_kept_from_being_sent() {
    let broker = broker(1);
    broker.delay_next_produce(std::time::Duration::from_millis(500));
    // The buffer holds two, so the rest wait outside the producer.
    let flags = "-n 20 --throughput 1000 --record-size 4000 -X buffer.memory=10000 batch.size=4500";
    let latency = &report(&broker, flags)["latency_us"];
    assert!(latency["p50"].as_u64().unwrap() > 450_000, "{latency}");
}

#[test]
fn a_duration_ends_a_test_that_has_no_count() {
    let broker = broker(1);
    let report = report(&broker, "--duration 250ms --throughput 10 --record-size 1 --threads 2");
    assert!((1..=3).contains(&values(&broker).len()));
    assert_eq!(report["records"], values(&broker).len());
    assert!(report["seconds"].as_f64().unwrap() >= 0.25, "it ended with its last record");
}

#[test]
fn transactions_are_committed_as_their_time_runs_out() {
    let broker = broker(1);
    report(&broker, "-n 4 --throughput 50 --payload-monotonic --transaction-duration-ms 1");
    assert_eq!(values(&broker), ["0", "1", "2", "3"]);
    assert!(broker.end_txn_requests() > 1 && !broker.has_open_transaction());
}

#[test]
fn a_failed_record_ends_the_test_and_is_not_counted_as_sent() {
    let broker = broker(1);
    broker.fail_next_produce(usize::MAX, ErrorCode::TOPIC_AUTHORIZATION_FAILED);
    let line = "perf --duration 1h --throughput 100 --record-size 1";
    let ended = run(&mut against(&broker, line), "").expect(1, &["TOPIC_AUTHORIZATION_FAILED"]);
    assert!(ended.text().starts_with("0 records sent"));
}

#[test]
fn the_histogram_stays_off_standard_output() {
    let line = "perf -b embedded -t t -n 10 --record-size 1 --histogram";
    let ended =
        run(&mut franker(line), "").expect(0, &["Latency of 10 timed records", "ns of CPU"]);
    assert!(ended.stderr.contains("% █"));
    assert_eq!(ended.text().lines().count(), 1);
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    for flags in [
        "--throughput 0",
        "--throughput NaN",
        "--warmup-records 5",
        "--record-key-range 3",
        "--duration 0s",
        "--payload-in-order",
    ] {
        let line = format!("perf -b embedded -t t -n 5 --record-size 1 {flags}");
        run(&mut franker(&line), "").expect(2, &[flags.split(' ').next().unwrap()]);
    }
}
