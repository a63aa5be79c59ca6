//! The cause that is named when the running sink is not the one that was meant.

use franker_sink::manifest::Sent;
use franker_sink::verify::Report;
use franker_sink::{Record, Sink, Worker, rfc3339};

use super::{Lake, assert_cause};
use crate::{BY_HEADER, BY_TIME, settings, sink, stamped};

const NEW_YEAR: i64 = 1_704_067_200_000;

/// A year of records, sent for a plain sink and filed by one with `more` on a worker in `zone`.
fn file(meant: &str, more: &str, zone: &str, spell: fn(i64) -> String) -> Report {
    let worker = Worker { zone: Some(zone.parse().unwrap()), settings: None };
    let running = Sink::new(settings(&[BY_TIME, BY_HEADER, meant, more]), worker).unwrap();
    let now = jiff::Timestamp::now().as_millisecond();
    let times = (0..60).map(|step| NEW_YEAR + step * 521_900_000);
    let all: Vec<_> =
        times.map(|time| (time, spell(time), format!(r#"{{"id":{time}}}"#))).collect();
    let sent = (0..).zip(&all).map(|(offset, (time, header, value))| {
        let record =
            Record { offset, timestamp: now, value: Some(value.as_bytes()), ..stamped(header) };
        Sent { time: Some(*time), ..Sent::new(record) }
    });
    let lake = Lake::new(&sink(&[BY_TIME, BY_HEADER, meant]), "id", sent.clone());
    for Sent { record, .. } in sent {
        lake.put(&running.explain(&record, now).unwrap().keys[0], record.value.unwrap());
    }
    lake.verify()
}

fn millis(time: i64) -> String {
    time.to_string()
}

#[test]
fn the_workers_zone_is_found() {
    let report = file("", "", "Asia/Kolkata", rfc3339);
    assert_cause(&report, "every three-digit header is 5 h 30 min early: the worker is not in UTC");
    let report = file("", "", "America/New_York", rfc3339);
    assert_cause(&report, "some three-digit headers are 4 hours late");
    assert_cause(&report, "some three-digit headers are 5 hours late");
    let report = file("", "", "Europe/London", rfc3339);
    assert_cause(&report, "some three-digit headers are 1 hour early");
    let report = file("partition.duration.ms=86400000", "", "Asia/Seoul", rfc3339);
    assert_cause(&report, "9 hours early: the worker is not in UTC");
}

#[test]
fn another_unit_is_found() {
    assert_cause(&file("", "", "UTC", |time| millis(time / 1000)), "every time is in seconds");
    assert_cause(&file("", "", "UTC", |time| millis(time * 1000)), "every time is in microseconds");
}

#[test]
fn other_settings_are_found() {
    let report = file("", "timezone=Asia/Seoul", "UTC", millis);
    assert_cause(
        &report,
        "every record is 9 hours late: the running connector has another timezone",
    );
    assert_cause(&file("timestamp.extractor=Record", "", "UTC", millis), "--timestamp event");
    assert_cause(&file("", "timestamp.extractor=Wallclock", "UTC", millis), "filed by the present");
    assert_cause(&file("", "path.format=yyyy-MM-dd", "UTC", millis), "path.format");
}
