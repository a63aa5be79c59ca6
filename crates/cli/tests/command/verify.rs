//! `--manifest` and `--close`, and `franker sink verify` on what `sink run` makes of such a run.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use franker::broker::Broker;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Ended, Running};
use crate::{file, franker, run};

const CONNECTOR: &str = "
topics=t
flush.size=7
format.class=io.confluent.connect.s3.format.json.JsonFormat
key.converter=StringConverter
value.converter=JsonConverter
value.converter.schemas.enable=false
partitioner.class=io.confluent.connect.storage.partitioner.HourlyPartitioner
locale=en-US
timezone=UTC
timestamp.extractor=example.HeaderExtractor
timestamp.header=createdate
aws.secret.access.key=hunter2
";
const DEAD_LETTERS: &str = "errors.tolerance=all\nerrors.deadletterqueue.topic.name=dlq\n";
const GEN: &str = "gen -n 100 --seed 1 --from 2024-08-05 --to 2024-08-05T04:00:00Z --late 10%:1h";
const VERIFY: &str = "sink verify --store lake --manifest";

/// A broker, and a folder with the connector `c` and the store `lake`.
struct Site {
    broker: Broker,
    folder: TempDir,
}

impl Site {
    fn new(more: &str) -> Self {
        let (broker, folder) = (crate::broker(3), tempfile::tempdir().unwrap());
        broker.create_topic("dlq", 1).unwrap();
        file(&folder, "c", [CONNECTOR, more].concat());
        fs::create_dir(folder.path().join("lake")).unwrap();
        Self { broker, folder }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = franker(&format!("{line} -b {}", self.broker.bootstrap_servers()));
        command.current_dir(&self.folder);
        command
    }

    fn send(&self, line: &str, input: &str) -> Ended {
        run(&mut self.command(&format!("{line} -t t --connector c")), input)
    }

    fn file(&self, flags: &str) {
        run(&mut self.command(&format!("sink run --connector c --store lake {flags}")), "")
            .expect(0, &[]);
    }

    fn verify(&self, line: &str) -> Ended {
        run(&mut self.command(&format!("{VERIFY} {line}")), "")
    }

    /// Checks the status, and the members that `expected` has.
    #[track_caller]
    fn expect(&self, line: &str, status: i32, expected: Value) -> Value {
        let ended = self.verify(&format!("{line} --json"));
        let report: Value = ended.text().parse().expect(&ended.stderr);
        assert_eq!(ended.status, Some(status), "{report:#}");
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(report[name], *value, "{name} in {report:#}");
        }
        report
    }

    fn objects(&self, hour: &str) -> Vec<PathBuf> {
        let folder = self.folder.path().join("lake/topics/t/year=2024/month=08/day=05").join(hour);
        let mut objects: Vec<_> =
            fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
        objects.sort();
        objects
    }
}

#[track_caller]
fn assert_prints(ended: &Ended, status: i32, phrases: &[&str]) {
    let is_right =
        ended.status == Some(status) && phrases.iter().all(|it| ended.text().contains(it));
    assert!(is_right, "{:?}\n{}{}", ended.status, ended.text(), ended.stderr);
}

#[test]
fn a_closed_run_passes_with_a_chart() {
    let site = Site::new("s3.compression.type=gzip");
    let phrases = ["closing records: 6 in each partition", "the manifest expects 100 stored"];
    site.send(&format!("{GEN} --manifest m --close"), "").expect(0, &phrases);
    site.file("");
    let phrases = ["year=2024/month=08/day=05/hour=03  ███", "Passed: 100 of 100 records"];
    assert_prints(&site.verify("m"), 0, &phrases);
    assert!(!fs::read_to_string(site.folder.path().join("m")).unwrap().contains("hunter2"));
}

#[test]
fn a_tail_that_is_not_uploaded_yet_is_not_called_lost() {
    let site = Site::new("");
    site.send(&format!("{GEN} -p 0 --manifest m"), "").expect(0, &[]);
    site.expect("m", 1, json!({ "verdict": "failed", "overdue": 98, "held": 2, "lost": 0 }));
    site.file("");
    site.expect("m", 3, json!({ "verdict": "incomplete", "stored": 98, "held": 2, "lost": 0 }));
    site.expect("m --allow-held", 0, json!({ "verdict": "passed", "held": 2 }));
}

#[test]
fn the_timeout_waits_for_the_sink_and_no_longer() {
    let site = Site::new("");
    site.send(&format!("{GEN} --manifest m --close"), "").expect(0, &[]);
    site.expect("m --timeout 0.1", 1, json!({ "overdue": 100 }));
    let waiting = Running::start(&mut site.command(&format!("{VERIFY} m --timeout 1h")));
    site.file("");
    assert_prints(&waiting.wait(), 0, &["Passed"]);
}

#[test]
fn each_of_two_equal_runs_is_judged_alone() {
    let site = Site::new("");
    let line = format!("{GEN} -p 0 --duplicates 5% -X transactional.id=x");
    site.send(&format!("{line} --manifest first"), "").expect(0, &[]);
    site.send(&format!("{line} --manifest second --close"), "").expect(0, &[]);
    site.file("");
    site.expect("first", 0, json!({ "duplicates": 0 }));
    site.expect("second", 0, json!({ "duplicates": 0 }));

    fs::remove_file(site.objects("hour=02").last().unwrap()).unwrap();
    site.expect("first", 0, json!({ "lost": 0 }));
    assert_prints(&site.verify("second"), 1, &["missing: lost", "░", "an object was removed"]);
}

#[test]
fn a_worker_in_seoul_is_caught_and_named() {
    let site = Site::new("");
    let line = format!("{GEN} --time-header createdate:rfc3339-millis --close");
    site.send(&format!("{line} --manifest m"), "").expect(0, &[]);
    let foreseen = ["100 records will be misplaced"];
    site.send(&format!("{line} --manifest n --worker-tz Asia/Seoul"), "").expect(0, &foreseen);
    site.file("--worker-tz Asia/Seoul");
    for manifest in ["m", "n"] {
        let cause = "every three-digit header is 9 hours early: the worker is not in UTC";
        assert_prints(&site.verify(manifest), 1, &["100 misplaced", cause, "▒"]);
    }
}

#[test]
fn a_csv_file_is_verified_by_its_own_id_and_time() {
    let site = Site::new("");
    let csv = "order,paid\nA-1,2024-08-05T00:59:59Z\nA-2,2024-08-05T01:00:00Z\n";
    let line = "produce --format csv --time-from paid -p 0 --close --manifest m --id-from";
    site.send(&format!("{line} nr"), csv).expect(1, &["field 'nr'", "0 acknowledged"]);
    site.send(&format!("{line} order"), csv).expect(0, &[]);
    site.file("");
    site.expect("m", 0, json!({ "stored": 2 }));

    let object = &site.objects("hour=01")[0];
    fs::rename(object, object.to_str().unwrap().replace("hour=01", "hour=00")).unwrap();
    let report = site.expect("m", 1, json!({ "misplaced": 1 }));
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["id"], &finding["time_ms"]],
        [&json!("A-2"), &json!(1_722_819_600_000_i64)]
    );
}

#[test]
fn dead_letters_are_found_with_and_without_their_headers() {
    for headers in ["", "errors.deadletterqueue.context.headers.enable=true"] {
        let site = Site::new(&[DEAD_LETTERS, headers].concat());
        let line = "produce -H createdate=1722816000000 --manifest m --close";
        site.send(line, "{\"id\":\n{\"id\":1}\n").expect(0, &["1 stored, 1 dead letter"]);
        site.expect("m", 1, json!({ "overdue": 2 }));
        site.file("");
        site.expect("m", 0, json!({ "stored": 1, "dead_letters": 1 }));
        let without_cluster = run(franker(&format!("{VERIFY} m")).current_dir(&site.folder), "");
        assert_prints(&without_cluster, 3, &["1 unchecked", "give -b"]);
    }
}

#[test]
fn dead_letters_of_another_connector_or_a_former_topic_are_not_the_runs() {
    let more = [DEAD_LETTERS, "errors.deadletterqueue.context.headers.enable=true\n"].concat();
    let site = Site::new(&format!("{more}name=ours"));
    let line = "produce -p 0 -H createdate=1722816000000 --manifest m --close";
    site.send(line, "{\"id\":\n{\"id\":1}\n").expect(0, &[]);
    site.file("");
    file(&site.folder, "c", [CONNECTOR, &more, "name=theirs"].concat());
    site.file("");
    for offset in 0..2 {
        let context =
            ["topic=t", "partition=0", "connector.name=ours", &format!("offset={offset}")];
        let context = context.map(|it| format!("-H __connect.errors.{it}")).join(" ");
        let line = format!("produce -t dlq --format jsonl {context}");
        run(&mut site.command(&line), r#"{"ts":1,"payload":"former"}"#).expect(0, &[]);
    }
    site.expect("m", 0, json!({ "stored": 1, "dead_letters": 1 }));
}

#[test]
fn a_flag_that_does_not_fit_the_records_is_named_and_no_line_is_blamed() {
    let by_field = "partitioner.class=io.confluent.connect.storage.partitioner.FieldPartitioner
        partition.field.name=id";
    for (more, flags, flag) in
        [("", "--manifest m --id-from nope", "--id-from"), (by_field, "--close", "--close")]
    {
        let line = format!("produce --format csv --time-from at {flags}");
        let ended = Site::new(more).send(&line, "id,at\n1,2024-08-05T00:00:00Z\n");
        let ended = ended.expect(1, &[&format!("{flag} cannot be used"), "0 acknowledged"]);
        assert!(!ended.stderr.contains("--start-line"), "{}", ended.stderr);
    }
}

#[test]
fn a_killed_run_leaves_a_manifest_that_no_other_run_takes() {
    let site = Site::new("");
    let line = "produce -t t --connector c -H createdate=1722816000000 --manifest m";
    let mut running = Running::start(&mut site.command(line));
    running.write("{\"id\":1}\n");
    site.broker.wait_for_produce_requests(1).unwrap();
    assert_prints(&site.verify("m --allow-held"), 3, &["the manifest has no end"]);
    assert!((0..5000).any(|_| site.expect("m", 3, json!({}))["records"] == 1));
    drop(running);
    run(&mut site.command(line), "").expect(2, &["it is not empty"]);
}

#[test]
fn a_record_that_the_running_connector_refuses_is_misplaced() {
    let more = [DEAD_LETTERS, "errors.deadletterqueue.context.headers.enable=true\n"].concat();
    let site = Site::new(&more);
    site.send("gen -n 3 --manifest m", "").expect(0, &[]);
    file(&site.folder, "c", [CONNECTOR, &more, "value.converter.schemas.enable=true"].concat());
    site.file("");
    let cause =
        "3 records are unexpectedly in the dead letter topic (DataException in VALUE_CONVERTER)";
    assert_prints(&site.verify("m"), 1, &["3 misplaced", cause]);
}

#[test]
fn the_workers_clock_may_choose_any_directory_for_live_events() {
    let site = Site::new("timestamp.extractor=Wallclock");
    site.send("gen -n 20 --manifest m --close", "").expect(0, &[]);
    site.file("");
    site.expect("m", 0, json!({ "stored": 20 }));
}

#[test]
fn a_run_that_did_not_go_well_never_passes() {
    let site = Site::new("");
    let line = "produce --format json -H createdate=1722816000000";
    site.send(&format!("{line} --manifest cut"), "{\"id\":1}\n{\n{\"id\":3}\n").expect(1, &[]);
    let aborted = format!("{line} --manifest aborted -X transactional.id=x");
    site.send(&aborted, "{\"id\":1}\n{\n").expect(1, &["nothing was loaded"]);
    let unheard =
        format!("{line} --manifest failed -X delivery.timeout.ms=300 -X request.timeout.ms=200");
    site.file("--flush");
    site.broker.pause_produce();
    site.send(&unheard, "{\"id\":1}\n").expect(1, &["1 failed"]);

    assert_prints(&site.verify("cut"), 3, &["1 of 1 record", "the run was cut short"]);
    assert_prints(&site.verify("failed"), 3, &["1 record is perhaps in the topic"]);
    site.verify("aborted").expect(2, &["its transaction was not committed"]);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_a_manifest_of_what_was_acknowledged() {
    let site = Site::new("");
    let line = "produce -t t --connector c -H createdate=1722816000000 --manifest m --close";
    let mut running = Running::start(&mut site.command(line));
    running.write("{\"id\":1}\n");
    site.broker.wait_for_produce_requests(1).unwrap();
    running.signal(rustix::process::Signal::INT);
    running.wait().expect(130, &["the manifest expects 1 stored"]);
    site.file("--flush");
    assert_prints(&site.verify("m"), 3, &["1 of 1 record", "the run was cut short"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_manifest_that_cannot_be_written_fails_the_run() {
    let site = Site::new("");
    let phrases = ["cannot write the manifest /dev/full", "0 acknowledged"];
    site.send("gen -n 100000000 -p 0 --manifest /dev/full", "").expect(1, &phrases);
}

#[test]
fn mistakes_are_refused_before_anything_is_sent() {
    let site = Site::new("");
    file(&site.folder, "old", "an earlier run's");
    let cases = [
        ("gen -n 1 -t t --manifest m", "provided:\n  --connector"),
        ("gen -n 1 -t t --close", "provided:\n  --connector"),
        ("gen -n 1 -t t --connector c", "provided:\n  <--manifest"),
        ("gen -n 1 -t t --worker-tz UTC", "provided:\n  --connector"),
        ("gen -n 1 -t dlq --connector c --close", "does not read the topic dlq"),
        ("gen -n 1 -t t --connector c --manifest old", "it is not empty"),
        ("gen -n 1 -t t --connector c --manifest m -X acks=0", "acks=0"),
        ("sink verify --store lake --manifest c", "not the first line of a manifest"),
        ("sink verify --store lak --manifest old", "cannot open the store lak"),
    ];
    for (line, phrase) in cases {
        run(&mut site.command(line), "").expect(2, &[phrase]);
    }
    assert!(crate::values(&site.broker).is_empty() && !site.folder.path().join("lak").exists());
}
