use std::io::{Read, pipe};
use std::process::Stdio;

use franker::{ProducerRecord, SerializedRecord, blocking};

use crate::raw::Client;
use crate::txn::Txn;
use crate::*;

pub fn record<'a>(key: Option<&'a [u8]>, value: Option<&'a [u8]>) -> SerializedRecord<'a> {
    ProducerRecord::new(TOPIC).partition(0).key(key).value(value)
}

pub fn send<'a>(broker: &Broker, records: impl IntoIterator<Item = SerializedRecord<'a>>) {
    let producer = blocking::Producer::connect(broker.config()).unwrap();
    records.into_iter().for_each(|record| producer.enqueue(record).unwrap());
    producer.close().unwrap();
}

fn consume(broker: &Broker, flags: &str) -> Ended {
    let ended = run(&mut against(broker, &format!("consume {flags}")), "").expect(0, &[]);
    assert_eq!(ended.stderr, "");
    ended
}

#[test]
fn offset_partition_and_count_choose_the_records() {
    let broker = broker(2);
    send(&broker, b"abcde".chunks(1).map(|value| record(None, Some(value))));
    send(&broker, [record(None, Some(b"z")).partition(1)]);
    for (flags, expected) in [
        ("-e -p 0", "abcde"),
        ("-e -p 0 -o beginning", "abcde"),
        ("-e -p 0 -o 3", "de"),
        ("-e -p 0 -o -4 -c 2", "bc"),
        ("-p 0 -c 5", "abcde"),
        ("-e -p 1 -o -100", "z"),
        ("-e -p -1 -o -1", "ez"),
        ("-e -o end", ""),
    ] {
        assert_eq!(consume(&broker, &format!("{flags} --delimiter=")).text(), expected, "{flags}");
    }
    run(&mut against(&broker, "consume -p 1 -o 2"), "").expect(1, &["2 is not from 0 to 1"]);
}

#[test]
fn aborted_and_open_transactions_are_printed_only_on_request() {
    let broker = broker(1);
    let mut txn = Txn::new(Client::of(&broker, 1), TOPIC, 2);
    txn.init().unwrap();
    txn.write(0, "a").and_then(|_| txn.abort()).unwrap();
    txn.write(0, "c").and_then(|_| txn.commit()).unwrap();
    txn.write(0, "o").unwrap();
    assert_eq!(consume(&broker, "-e").text(), "c\n");
    assert_eq!(consume(&broker, "-e -X isolation.level=read_committed").text(), "c\n");
    assert_eq!(consume(&broker, "-e -X isolation.level=read_uncommitted").text(), "a\nc\no\n");
    run(&mut against(&broker, "consume -X isolation.level=all"), "").expect(2, &["read_committed"]);
}

#[test]
fn into_a_pipe_bytes_are_exact() {
    let broker = broker(1);
    let binary = record(Some(b"\x1b"), Some(b"\xff\n\0"));
    send(&broker, [binary, record(None, Some(b"")), record(Some(b""), None)]);
    assert_eq!(consume(&broker, "-e").stdout, b"\xff\n\0\n\n\n");
    assert_eq!(consume(&broker, r"-e -K \t -D \x00;").stdout, b"\x1b\t\xff\n\0\0;\t\0;\t\0;");
    assert_eq!(consume(&broker, "-e -o 1 -K : -Z").text(), "NULL:NULL\nNULL:NULL\n");
}

#[test]
fn json_loses_nothing() {
    let broker = broker(1);
    let text = record(Some(b""), Some("\"é\\\n\x1b/".as_bytes())).timestamp(1);
    let headers = record(None, None).header("a", "1").null_header("a").header("", "").timestamp(2);
    let binary = record(Some(b"\xff"), Some(b"\0\x80ab")).header("b", b"\xfe\xff").timestamp(0);
    send(&broker, [text, headers, binary]);
    let expected = r#"{"topic":"t","partition":0,"offset":0,"tstype":"create","ts":1,"broker":1,"key":"","payload":"\"é\\\n\u001B/"}
{"topic":"t","partition":0,"offset":1,"tstype":"create","ts":2,"broker":1,"headers":["a","1","a",null,"",""],"key":null,"payload":null}
{"topic":"t","partition":0,"offset":2,"tstype":"create","ts":0,"broker":1,"headers":["b",{"base64":"/v8="}],"key":{"base64":"/w=="},"payload":{"base64":"AIBhYg=="}}
"#;
    assert_eq!(consume(&broker, "-e -J").text(), expected);

    broker.set_topic_config(TOPIC, "message.timestamp.type", "LogAppendTime").unwrap();
    send(&broker, [record(None, None)]);
    assert!(consume(&broker, "-e -J -o -1").text().contains(r#""tstype":"logappend""#));
}

#[test]
fn a_followed_topic_is_printed_as_it_grows() {
    let broker = broker(1);
    let mut running = Running::start(&mut against(&broker, "consume -D ;"));
    for (value, printed) in [(b"a", "a;"), (b"b", "a;b;")] {
        send(&broker, [record(None, Some(value))]);
        assert_eq!(running.stdout.wait_for(printed), printed);
    }
}

/// Like `consume | head -c 1`.
fn assert_ends_quietly_when_its_reader_leaves(broker: &Broker) {
    let (mut reader, writer) = pipe().unwrap();
    let running = Running::start_with(&mut against(broker, "consume"), writer, Stdio::piped());
    reader.read_exact(&mut [0]).unwrap();
    drop(reader);
    assert_eq!(running.wait().expect(0, &[]).stderr, "");
}

#[test]
fn a_pipe_that_closes_during_a_write_ends_it_quietly() {
    let broker = broker(1);
    send(&broker, vec![record(None, Some(&[b'x'; 1000])); 1000]);
    assert_ends_quietly_when_its_reader_leaves(&broker);
}

#[cfg(unix)]
#[test]
fn a_pipe_that_closes_while_the_topic_is_quiet_ends_it_too() {
    let broker = broker(1);
    send(&broker, [record(None, Some(b"x"))]);
    assert_ends_quietly_when_its_reader_leaves(&broker);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let broker = broker(1);
    send(&broker, [record(None, Some(b"x"))]);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let running = Running::start_with(&mut against(&broker, "consume -e"), full, Stdio::piped());
    running.wait().expect(1, &["cannot write to standard output"]);
}
