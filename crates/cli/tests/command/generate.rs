use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use crate::*;

#[test]
fn each_event_has_an_id_a_key_and_its_time_in_header_and_value() {
    let (broker, before) = (broker(3), Timestamp::now().as_microsecond());
    run(&mut against(&broker, "gen -n 3000"), "").expect(0, &["3000 acknowledged, 0 failed"]);
    let during = before..=Timestamp::now().as_microsecond();

    let mut events = Vec::new();
    for record in broker.records(TOPIC).unwrap() {
        let event: Value = serde_json::from_str(record.value_str().unwrap()).unwrap();
        let time = str::from_utf8(record.header("createdate").unwrap()).unwrap();
        assert_eq!(time.replace(char::is_numeric, "0"), "0000-00-00T00:00:00.000000Z");
        assert!(during.contains(&time.parse::<Timestamp>().unwrap().as_microsecond()));
        assert_eq!(event["createdate"], time);
        assert_eq!(event["user"], record.key_str().unwrap());
        events.push(event);
    }
    let mut ids: Vec<_> = events.iter().map(|event| event["id"].as_u64().unwrap()).collect();
    ids.sort();
    assert!(ids.into_iter().eq(1..=3000));
    for field in events[0].as_object().unwrap().keys() {
        let seen: BTreeSet<_> = events.iter().map(|event| event[field].to_string()).collect();
        assert!(seen.len() >= 4, "{field} hardly varies");
    }
}

#[test]
fn key_partition_and_more_headers_can_be_given() {
    let broker = broker(3);
    let line = "gen -n 10 -k mine -p 2 -z zstd -H a=1 -H b -H c= -H d=4";
    run(&mut against(&broker, line), "").expect(0, &[]);
    let records = broker.records(TOPIC).unwrap();
    assert_eq!(records.len(), 10);
    for record in records {
        let names: Vec<_> = record.headers.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["createdate", "a", "b", "c", "d"]);
        assert_eq!((record.key_str(), record.partition), (Some("mine"), 2));
    }
}

#[test]
fn an_embedded_broker_shows_what_arrived() {
    let ended = run(&mut franker("gen -b embedded -t events -n 1000"), "").expect(0, &[]);
    let text = ended.text();
    assert!(text.contains("received 1000 records in topic 'events'"), "{text}");
    let rows = text.lines().filter(|line| line.ends_with("KiB"));
    let counts = rows.map(|row| row.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap());
    assert_eq!(counts.sum::<u64>(), 1000);
    for sample_line in ["key     user-", "header  createdate=", r#"value   {"id":"#] {
        assert_eq!(text.matches(sample_line).count(), 3, "{text}");
    }
}

#[test]
fn an_embedded_broker_only_counts_a_load_that_is_too_large_to_keep() {
    let mut command = franker("gen -b embedded -t t -n 1000000000000 -X max.request.size=200");
    run(&mut command, "").expect(1, &["counts records but keeps none"]);
}

#[test]
fn samples_cannot_drive_the_terminal() {
    let ended = run(&mut franker("produce -b embedded -t t"), "\x1b[2J\n").expect(0, &[]);
    assert!(ended.text().contains(r"value   \x1b[2J"), "{}", ended.text());
}
