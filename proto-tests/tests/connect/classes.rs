//! Generated cases, answered by the model and by the real classes.

use fastrand::Rng;
use franker_sink::{Error, Prediction, Record, Settings, Sink, Worker};
use proto_tests::{connect, now_ms};
use serde_json::{Value, json};

use crate::cases::{Cases, Config, ZONES, config};
use crate::delivery::describe;

const COUNT: usize = 10_000;
const TOPIC: &str = "t.x";

#[derive(serde::Serialize)]
struct Case {
    settings: Config,
    zone: &'static str,
    timestamp: i64,
    header: String,
    value: String,
}

impl Case {
    fn set(&mut self, key: &str, value: impl ToString) {
        self.settings.insert(key.to_owned(), value.to_string());
    }

    fn predict(&self) -> Result<Prediction, Error> {
        let worker = Worker { zone: Some(self.zone.parse()?), settings: None };
        let record = Record {
            timestamp: self.timestamp.max(0),
            value: Some(self.value.as_bytes()),
            headers: vec![("at", Some(self.header.as_bytes()))],
            ..Record::new(TOPIC)
        };
        Sink::new(Settings::from_iter(&self.settings), worker)?.predict(&record, now_ms())
    }
}

/// Requires the same answer to every case. The model may decline a few, and Java may throw on most.
fn compare(
    kind: &str,
    fill: impl Fn(&mut Cases, &mut Case),
    answer: impl Fn(&Prediction) -> Value,
) {
    let mut cases = Cases(Rng::with_seed(1));
    let all: Vec<_> = (0..COUNT)
        .map(|_| {
            let (zone, header) = (cases.pick(ZONES), "1722816000000".to_owned());
            let mut case = Case {
                settings: config(TOPIC),
                zone,
                timestamp: 1_722_816_000_001,
                header,
                value: "1".to_owned(),
            };
            case.set("key.converter", "StringConverter");
            case.set("value.converter", "JsonConverter");
            case.set("value.converter.schemas.enable", false);
            fill(&mut cases, &mut case);
            case
        })
        .collect();
    let answers = connect::ask_classes(kind, &json!(all));
    assert_eq!(answers.len(), COUNT);
    let (mut declined, mut thrown, mut wrong) = (0, 0, Vec::new());
    for (case, real) in all.iter().zip(answers) {
        thrown += usize::from(real.as_str().is_some_and(|text| text.ends_with("Exception")));
        match case.predict().map(|prediction| answer(&prediction)) {
            Err(Error::Unmodelled(_)) => declined += 1,
            Ok(predicted) if predicted == real => {}
            other => wrong.push(format!(
                "{}\n  real  {real}\n  model {}",
                json!(case),
                other.unwrap_or_else(|error| json!(error.to_string()))
            )),
        }
    }
    println!("{COUNT} cases: Java threw on {thrown}, and the model declined {declined}");
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(10)].join("\n")
    );
    assert!(declined < COUNT / 50 && thrown < COUNT * 2 / 3);
}

#[test]
fn headers_get_connects_types_and_the_extractors_times() {
    compare("deliver", |cases, case| case.header = cases.header(), describe);
}

#[test]
fn json_and_chains_of_transforms_give_connects_records_and_exceptions() {
    let fill = |cases: &mut Cases, case: &mut Case| {
        let has_schema = cases.0.bool();
        case.set("value.converter.schemas.enable", has_schema);
        case.value = cases.value(has_schema);
        cases.add_transforms(&mut case.settings);
    };
    compare("deliver", fill, describe);
}

#[test]
fn a_time_printed_in_a_format_reads_back_as_in_java() {
    let fill = |cases: &mut Cases, case: &mut Case| {
        case.value = cases.instant().to_string();
        case.set("transforms", "out,in");
        let format = cases.format();
        for (alias, target) in [("out", "string"), ("in", cases.pick("unix|string"))] {
            case.set(
                &format!("transforms.{alias}.type"),
                "org.apache.kafka.connect.transforms.TimestampConverter$Value",
            );
            case.set(&format!("transforms.{alias}.target.type"), target);
            case.set(&format!("transforms.{alias}.format"), format);
        }
    };
    compare("deliver", fill, describe);
}

#[test]
fn directories_are_those_that_joda_prints() {
    const PARTS: &str = "yyyy|YYYY|yy|YY|y|xxxx|xx|ww|e|E|EEEE|M|MM|MMM|MMMM|dd|D|DDD|HH|kk|hh|K|a|mm|ss|S|SSSSS|G|C|Z/|ZZ/|/|-|=|'at'|''|'o''c'";
    let fill = |cases: &mut Cases, case: &mut Case| {
        let instant = cases.instant() * if cases.0.u8(..20) == 0 { 1000 } else { 1 };
        (case.timestamp, case.value) = (instant, json!({ "at": instant }).to_string());
        case.set("timestamp.extractor", "RecordField");
        case.set("timestamp.field", "at");
        case.set("path.format", cases.join(PARTS, 8) + ".");
        case.set("locale", cases.pick("en|en-US|en_US|en_GB|fr-FR|ko_KR|US"));
        case.set("timezone", cases.pick(&format!("{ZONES}|+09:00|-0330|GMT+02:00|Etc/GMT+5")));
        case.set(
            "partition.duration.ms",
            cases.pick("1|600000|1800000|3600000|7200000|25200000|86400000|604800000"),
        );
    };
    compare("directory", fill, |prediction| {
        json!(prediction.outcome.place().map(|place| &place.directory))
    });
}

#[test]
fn a_fields_text_is_read_as_joda_reads_it() {
    let fill = |cases: &mut Cases, case: &mut Case| {
        // The sink takes digits alone for epoch milliseconds before it asks Joda.
        let text =
            std::iter::repeat_with(|| cases.time_text()).find(|text| text.parse::<i64>().is_err());
        case.value = json!({ "at": text }).to_string();
        case.set("timestamp.extractor", "RecordField");
        case.set("timestamp.field", "at");
    };
    compare("field", fill, |prediction| match prediction.outcome.failure() {
        Some(failure) => json!(failure.exception.class.name()),
        None => json!(prediction.outcome.place().unwrap().time),
    });
}
