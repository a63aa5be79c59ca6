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

#[test]
fn one_clock_drives_headers_field_and_timestamp() {
    let broker = broker(1);
    let headers = "--time-header a:epoch-s --time-header b:HH:mm --time-header c:int64";
    let line = format!(
        "gen -n 2 --from 2024-08-05 --to 2024-08-06 {headers} --time-field t:epoch-us --timestamp event"
    );
    run(&mut against(&broker, &line), "").expect(0, &[]);
    let (record, noon) = (&broker.records(TOPIC).unwrap()[1], 1_722_859_200_000_i64);
    let headers: Vec<_> = record.headers.iter().map(|it| it.1.clone().unwrap()).collect();
    assert_eq!(headers, [&b"1722859200"[..], b"12:00", &noon.to_be_bytes()]);
    assert!(record.value_str().unwrap().starts_with(r#"{"id":2,"t":1722859200000000,"#));
    assert_eq!(record.timestamp, noon);
}

#[test]
fn stdout_shows_the_values_that_are_sent_and_the_timestamp_stays_at_the_present() {
    let (broker, line) =
        (broker(1), "gen -n 500 --seed 1 --from 2020-01-01 --duplicates 5% --rate 100000");
    let before = Timestamp::now().as_millisecond() - 1000;
    run(&mut against(&broker, line), "").expect(0, &[]);
    let printed = run(&mut franker(&format!("{line} --stdout")), "").expect(0, &[]);
    assert!(printed.text().lines().eq(values(&broker)));
    assert!(broker.records(TOPIC).unwrap()[0].timestamp >= before);
}

#[test]
fn a_value_with_no_field_for_the_id_has_it_in_a_header() {
    let (broker, directory) = (broker(1), tempfile::tempdir().unwrap());
    file(&directory, "s.avsc", r#"{"type":"string","arg.properties":{"options":["hi"]}}"#);
    let mut command = against(&broker, "gen -n 1 --schema s.avsc --value-format string");
    run(command.current_dir(&directory), "").expect(0, &[]);
    let record = &broker.records(TOPIC).unwrap()[0];
    assert_eq!((record.value_str(), record.header("franker.id")), (Some("hi"), Some(&b"1"[..])));
}
