use tempfile::tempdir;

use crate::*;

/// Each record that `input` gives, as `key value`, with `-` for null.
fn records_of(flags: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    let broker = broker(1);
    run(&mut against(&broker, &format!("produce {flags}")), input).expect(0, &[", 0 failed"]);
    let show =
        |field: Option<Vec<u8>>| field.map_or("-".into(), |it| it.escape_ascii().to_string());
    let records = broker.records(TOPIC).unwrap().into_iter();
    records.map(|record| format!("{} {}", show(record.key), show(record.value))).collect()
}

#[test]
fn files_and_standard_input_are_sent_in_order_and_never_joined() {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    file(&directory, "a", "1\n2");
    file(&directory, "empty", "");
    file(&directory, "b", "\u{feff}4\n");
    let ended = run(against(&broker, "produce a - empty b").current_dir(&directory), "3");
    assert_eq!(values(&broker), ["1", "2", "3", "4"]);
    let ended = ended.expect(0, &["4 acknowledged, 0 failed", "records/s"]);
    assert_eq!((ended.stderr.lines().count(), ended.text()), (1, ""));
    assert!(!ended.stderr.contains(['\r', '\x1b']), "progress is for terminals");
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_records() {
    for input in ["k:a\n b \n", "k:a\n b ", "\u{feff}k:a\r\n\r\n b \r\n", "\nk:a\r\n\n b \n\n"] {
        assert_eq!(records_of("-K :", input), ["k a", "-  b "], "{input:?}");
    }
}

#[test]
fn binary_data_is_kept_and_an_explicit_delimiter_keeps_every_byte() {
    let all: Vec<u8> = (0..=255).filter(|&byte| byte != b'\n').collect();
    assert_eq!(records_of("", [&all[..], b"\n"].concat()), [format!("- {}", all.escape_ascii())]);
    assert_eq!(records_of(r"-D \n", b"\xef\xbb\xbfa\r\n\r\n"), [r"- \xef\xbb\xbfa\r", r"- \r"]);
    assert_eq!(records_of(r"-D \n", b"\xff\xfe"), [r"- \xff\xfe"]);
}

#[test]
fn utf_16_is_refused_and_not_garbled() {
    let broker = broker(1);
    run(&mut against(&broker, "produce"), b"\xff\xfea\0\n\0").expect(1, &["UTF-16"]);
    assert!(values(&broker).is_empty());
}

#[test]
fn lines_that_end_in_a_bare_cr_are_refused_until_a_delimiter_is_given() {
    for input in ["a\rb\r".to_owned(), "a\r".repeat(1 << 20)] {
        run(&mut against(&broker(1), "produce"), input).expect(1, &[r"-D '\r'", "0 acknowledged"]);
    }
    assert_eq!(records_of(r"-D \r", "a\rb\r"), ["- a", "- b"]);
}

#[test]
fn delimiters_take_escapes_and_several_characters() {
    assert_eq!(records_of(r"-D \x00 -K \t", "a\tb\tc\0d\n\0"), [r"a b\tc", r"- d\n"]);
    assert_eq!(records_of("-D --- -K =>", "a=>b--c---=d"), ["a b--c", "- =d"]);
}

#[test]
fn keys_and_nulls_follow_kcat() {
    let input = "k:v\n:v\nk:\nv\n";
    assert_eq!(records_of("-K :", input), ["k v", " v", "k ", "- v"]);
    assert_eq!(records_of("-K : -Z", input), ["k v", "- v", "k -", "- v"]);
    assert_eq!(records_of("-K : -k f", input), ["k v", " v", "k ", "f v"]);
    assert_eq!(records_of("-K : -k f -Z", input), ["k v", "f v", "k -", "f v"]);
}

#[test]
fn headers_keep_their_order_and_may_be_null_or_empty() {
    let broker = broker(1);
    run(&mut against(&broker, "produce -H a=1 -H b -H c= -H a=x=y -H e=5"), "v").expect(0, &[]);
    let expected =
        [("a", Some("1")), ("b", None), ("c", Some("")), ("a", Some("x=y")), ("e", Some("5"))];
    let expected = expected.map(|(name, value)| (name.to_owned(), value.map(Vec::from)));
    assert_eq!(broker.records(TOPIC).unwrap()[0].headers, expected);
}

#[test]
fn a_partition_can_be_chosen_and_minus_one_leaves_it_to_the_key() {
    let broker = broker(12);
    for flags in ["-p 11", "-p -1", ""] {
        run(&mut against(&broker, &format!("produce -k k {flags}")), "v").expect(0, &[]);
    }
    let partitions: Vec<_> = broker.records(TOPIC).unwrap().iter().map(|it| it.partition).collect();
    assert!(matches!(partitions[..], [a, b, 11] if a == b && a != 11), "{partitions:?}");
    run(&mut against(&broker, "produce -p 12"), "v").expect(1, &["no partition 12: it has 12"]);
}

#[test]
fn a_slow_pipes_line_is_delivered_without_waiting_for_more() {
    let broker = broker(1);
    let mut running = Running::start(&mut against(&broker, "produce"));
    running.write("1\n");
    broker.wait_for_produce_requests(1).unwrap();
    running.write("2\nthe start");
    broker.wait_for_produce_requests(2).unwrap();
    assert_eq!(values(&broker), ["1", "2"]);

    running.write(" and the end");
    running.close_stdin();
    running.wait().expect(0, &["3 acknowledged"]);
    assert_eq!(values(&broker)[2], "the start and the end");
}

#[test]
fn lines_of_every_length_survive_many_reads() {
    let broker = broker(1);
    let lines: Vec<_> = (0..20_000).map(|n| format!("{n}{}", "x".repeat(n % 90))).collect();
    let lines = [lines, vec!["y".repeat(1_000_000), "z".to_owned()]].concat();
    run(&mut against(&broker, "produce"), lines.join("\r\n")).expect(0, &["20002 acknowledged"]);
    assert!(values(&broker) == lines);
}

#[test]
fn nothing_is_sent_unless_every_file_can_be_read() {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    file(&directory, "good", "1\n");
    for (name, cause) in [("missing", "cannot read missing"), (".", "it is a directory")] {
        let mut command = against(&broker, &format!("produce good {name}"));
        run(command.current_dir(&directory), "").expect(1, &[cause]);
    }
    assert_eq!(broker.produce_requests(), 0);
}

#[test]
fn a_missing_topic_is_created_when_asked_and_one_that_exists_is_left() {
    let broker = broker(1);
    broker.delete_topic(TOPIC).unwrap();
    let mut without = against(&broker, "produce -X unknown.topic.timeout.ms=0");
    run(&mut without, "0").expect(1, &["topic 't'", "UNKNOWN_TOPIC"]);
    run(&mut against(&broker, "produce --create-topic 4"), "1").expect(0, &["created topic 't'"]);
    run(&mut against(&broker, "gen -n 1 --create-topic 2"), "").expect(0, &["4 partitions, not 2"]);
    assert_eq!((broker.stats(TOPIC).unwrap().len(), values(&broker).len()), (4, 2));
}
