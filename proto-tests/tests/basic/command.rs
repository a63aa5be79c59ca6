//! The `franker` command, beside Apache's clients and kcat.

use proto_tests::{Blob, Content, Header, Record, Topic, franker, kafka, kcat};
use serde_json::{Value, json};

fn consume(topic: &Topic, flags: &str) -> Vec<u8> {
    franker(topic, &format!("consume -e {flags}")).unwrap().stdout
}

fn consume_json(topic: &Topic) -> Vec<Value> {
    let output = consume(topic, "-J");
    serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect()
}

fn contents(topic: &Topic) -> Vec<Content> {
    topic.read().into_iter().map(|record| record.content).collect()
}

#[test]
fn a_million_events_are_read_back_whole_and_in_order() {
    const COUNT: usize = 1_000_000;
    #[derive(serde::Deserialize)]
    struct Event<'a> {
        id: usize,
        createdate: &'a str,
        user: &'a str,
    }

    let topic = kafka().topic(6);
    let summary = franker(&topic, &format!("gen -n {COUNT}")).unwrap().stderr;
    assert!(String::from_utf8(summary).unwrap().contains("1000000 acknowledged, 0 failed"));

    let (mut times_seen, mut last_ids) = (vec![0; COUNT], [0; 6]);
    for record in topic.stream(COUNT, &[]) {
        let Content { key, value, headers } = record.content;
        let value = value.unwrap().0;
        let Event { id, createdate, user } = serde_json::from_slice(&value).unwrap();
        assert_eq!(key, Some(Blob::new(user)));
        let header = Header { key: "createdate".to_owned(), value: Some(Blob::new(createdate)) };
        assert_eq!(headers, [header]);
        assert!(std::mem::replace(&mut last_ids[record.partition as usize], id) < id);
        times_seen[id - 1] += 1;
    }
    assert!(times_seen.iter().all(|&times| times == 1));
}

#[test]
fn produce_writes_what_kcat_writes() {
    let input = "k:v\n:v\nk:\n:\n\nplain é\na\tb::c;;d\nlast";
    for flags in ["-K:", "-K: -Z -k fixed", r"-K \t -z lz4", "-D ;; -K ::", "-H a -H b= -H a=1=2"] {
        let (ours, theirs) = (kafka().topic(1), kafka().topic(1));
        franker(&ours, &format!("produce {flags}")).write_stdin(input).unwrap();
        kcat::produce(&theirs, &flags.split(' ').collect::<Vec<_>>(), input);
        let written = contents(&ours);
        assert!(written.len() >= 2);
        assert_eq!(written, contents(&theirs), "{flags}");
    }
}

#[test]
fn consume_prints_text_as_kcat_does() {
    let topic = kafka().topic(1);
    let every_ascii: Vec<u8> = (0..0x80).collect();
    let records = [
        Record::new(every_ascii).key("é€").timestamp(1_722_816_000_000),
        Record::new("").key("").header("a", "1").null_header("a").header("b", ""),
        Record::default(),
    ];
    topic.produce(&records, &[("compression.type", "zstd")]);
    let printed = consume_json(&topic);
    assert_eq!(printed.len(), records.len());
    assert_eq!(printed, kcat::read(&topic));
}

#[test]
fn binary_data_passes_through_produce_and_consume() {
    let topic = kafka().topic(3);
    let input = b"\xff=\0\r\n;;k=\x80;;";
    franker(&topic, "produce -p 2 -K = -D ;;").write_stdin(*input).unwrap();
    let expected = [Record::new(b"\0\r\n").key(b"\xff"), Record::new(b"\x80").key("k")];
    assert_eq!(contents(&topic), expected.map(|record| record.content));

    assert_eq!(consume(&topic, "-K = -D ;;"), input);
    assert_eq!(consume(&topic, "-p 2 -o -1"), b"\x80\n");
    assert_eq!(consume_json(&topic)[0]["key"], json!({ "base64": "/w==" }));
}

#[test]
fn a_missing_topic_is_created_once() {
    let mut topic = kafka().named_topic(&format!("franker-test-{:016x}", fastrand::u64(..)));
    franker(&topic, "produce --create-topic 5 -p 4").write_stdin("first").unwrap();
    franker(&topic, "gen --create-topic 2 -n 100").unwrap();
    assert_eq!((topic.partitions().len(), topic.read().len()), (5, 101));
    topic.delete();
}

#[test]
fn a_performance_test_reports_exactly_what_kafka_holds() {
    const COUNT: usize = 100_000;
    let topic = kafka().topic(3);
    let line = format!(
        "perf --num-records {COUNT} --payload-monotonic --threads 3 --json \
         --transaction-duration-ms 100 --command-property compression.type=zstd"
    );
    let report: Value = serde_json::from_slice(&franker(&topic, &line).unwrap().stdout).unwrap();
    assert_eq!(report["records"], COUNT);

    topic.await_no_open_transaction();
    let number = |value: Blob| String::from_utf8(value.0).unwrap().parse::<usize>().unwrap();
    let mut numbers: Vec<_> =
        topic.stream_committed().map(|it| number(it.content.value.unwrap())).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..COUNT));
}
