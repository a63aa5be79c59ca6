//! The cases.

use std::collections::BTreeSet;

use franker_sink::cases::{Case, Cases, Poison, Poisons, Purpose};
use franker_sink::{Settings, Sink, Template, Worker, rfc3339};

use crate::closing::NOW;
use crate::{BY_FIELD, BY_HEADER, BY_TIME, DEAD_LETTERS, settings, sink, vectors};

fn cases(sink: &Sink, poisons: Poisons) -> Result<Vec<Case>, String> {
    let cases = Cases::new(Template::new(sink, &sink.topics()[0], NOW), &poisons);
    Ok(cases.map_err(|error| error.to_string())?.spread(2).unwrap().collect())
}

/// The time, the encoding and the directory of each that is stored.
fn stored(cases: &[Case]) -> impl Iterator<Item = (&Case, Option<i64>, &str, &str)> {
    cases.iter().filter_map(|case| match &case.purpose {
        Purpose::Stored { time, encoding, directory, .. } => {
            Some((case, *time, *encoding, directory.as_str()))
        }
        _ => None,
    })
}

#[test]
fn the_times_come_from_the_sinks_zone_and_duration() {
    let sink =
        sink(&[BY_TIME, BY_HEADER, "timezone=America/New_York partition.duration.ms=900000"]);
    let cases = cases(&sink, Poisons::None).unwrap();
    let times: BTreeSet<_> = stored(&cases).filter_map(|(_, time, ..)| time).collect();
    for boundary in [
        "2027-01-01T05:00", // Year end.
        "2027-01-01T05:15",
        "2024-02-29T05:00", // Leap day.
        "2024-03-01T05:00",
        "2026-03-08T07:00", // Clocks forward.
        "2026-11-01T05:00", // The hour that comes twice.
        "2026-11-01T06:00",
        "2026-11-01T07:00",
        "2027-01-02T12:00", // The latest.
    ] {
        let text = format!("{boundary}:00.000Z");
        let time = times.iter().find(|&&time| rfc3339(time) == text).expect(boundary);
        assert!(times.contains(&(time - 1)) && times.contains(&(time + 1)), "{boundary}");
    }
    assert!(times.last() <= Some(&NOW));
}

#[test]
fn each_encoding_that_the_sink_accepts_is_used_and_no_other() {
    let text =
        "an offset, nine fraction digits, no fraction, six fraction digits, three fraction digits";
    let numbers = "epoch milliseconds, epoch milliseconds as text";
    for (more, expected) in [
        (&[BY_HEADER][..], format!("{text}, epoch milliseconds")),
        (&[BY_HEADER, "header.converter=StringConverter"], text.to_owned()),
        (&[BY_HEADER, "header.converter=LongConverter"], "epoch milliseconds".to_owned()),
        (&[BY_FIELD], format!("{text}, {numbers}, no offset")),
        (
            &[BY_FIELD, "value.converter.schemas.enable=true"],
            format!("{text}, {numbers}, no offset, Connect's Timestamp"),
        ),
    ] {
        let cases = cases(&sink(&[&[BY_TIME], more].concat()), Poisons::None).unwrap();
        let used: BTreeSet<_> = stored(&cases).map(|(_, _, encoding, _)| encoding).collect();
        assert_eq!(used, expected.split(", ").collect(), "{more:?}");
    }
}

#[test]
fn each_mistake_in_a_sink_misplaces_some_case() {
    let right = [BY_TIME, BY_HEADER, "timezone=Europe/Berlin"];
    let cases = cases(&sink(&right), Poisons::None).unwrap();
    for (mistake, worker, is_exposed) in [
        ("", "UTC", false),
        ("", "Asia/Seoul", true),
        ("", "Europe/London", true),
        ("timezone=+01:00", "UTC", true),
        ("partition.duration.ms=7200000", "UTC", true),
        ("path.format=yyyy/MM/DD/HH", "UTC", true),
        ("path.format=yyyy/MM/dd/KK", "UTC", true),
        ("path.format=xxxx/MM/dd/HH", "UTC", true),
        ("timestamp.extractor=Record", "UTC", true),
    ] {
        let worker = Worker { zone: worker.parse().ok(), settings: None };
        let actual = Sink::new(settings(&[&right[..], &[mistake]].concat()), worker).unwrap();
        let misplaced = stored(&cases).any(|(case, .., directory)| {
            let outcome = actual.predict(&case.record.as_record("t"), NOW).unwrap().outcome;
            outcome.place().unwrap().directory != directory
        });
        assert_eq!(misplaced, is_exposed, "{mistake}");
    }
}

#[test]
fn every_recorded_connector_has_cases_unless_it_stores_nothing() {
    for (path, _) in vectors::runs() {
        let settings = Settings::from_connector_file(path.join("connector.json")).unwrap();
        let sink = Sink::new(settings, Worker::default()).unwrap();
        let count = cases(&sink, Poisons::DeadLetters).map(|cases| stored(&cases).count());
        match path.file_name().unwrap().to_str().unwrap() {
            "regex-router" => assert!(count.unwrap_err().contains("drop the RegexRouter")),
            "bytes-default" | "field-avro" => assert_eq!(count, Ok(1)),
            name => assert!(count.unwrap() > 20, "{name}"),
        }
    }
}

#[test]
fn poison_that_stops_the_task_is_sent_only_when_named_and_comes_last() {
    let sink = sink(&[BY_TIME, BY_HEADER, DEAD_LETTERS, "flush.size=2"]);
    let poisons = |wanted| {
        let all = cases(&sink, wanted)?;
        let named = all.iter().enumerate().filter_map(|(at, case)| match &case.purpose {
            Purpose::Poison(poison, outcome) => {
                Some((*poison, outcome.name(), at + 1 == all.len()))
            }
            _ => None,
        });
        Ok::<_, String>(named.collect::<Vec<_>>())
    };
    assert_eq!(poisons(Poisons::None), Ok(vec![]));
    assert_eq!(poisons(Poisons::DeadLetters), Ok(vec![(Poison::BadValue, "dead-letter", false)]));
    let named = |names: &[Poison]| poisons(Poisons::Named(names.into()));
    assert_eq!(named(&[Poison::BadTime]), Ok(vec![(Poison::BadTime, "stops", true)]));
    assert!(named(&[Poison::BadKey]).unwrap_err().contains("no poison for this connector"));
    assert!(named(&[Poison::NoTime, Poison::Tombstone]).unwrap_err().contains("only one"));
}
