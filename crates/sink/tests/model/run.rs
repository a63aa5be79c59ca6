//! The stand-in, from the in-process broker into a folder.

use std::collections::BTreeMap;
use std::io::Read;

use franker::broker::Broker;
use franker::{Producer, ProducerRecord};
use franker_sink::run::{self, Options, Report, RunError};
use franker_sink::store::{Store, StoreError};
use franker_sink::{Error, Record, Settings, Sink, Worker};
use franker_testdata::{Encoder, Format, Schema, avro};
use serde_json::{Value, json};

use crate::store::{folder, keys};
use crate::{BY_HEADER, BY_TIME, DEAD_LETTERS, record, sink, stamped, vectors};

const FIRST: &str = "topics/t/partition=0/t+0+0000000000.json";
const WITH_SCHEMAS: &str = "value.converter.schemas.enable=true";

async fn produce<'a>(broker: &Broker, records: impl IntoIterator<Item = Record<'a>>) {
    let producer = Producer::connect(broker.config()).await.unwrap();
    for it in records {
        let bare = ProducerRecord::new(it.topic).key(it.key).value(it.value);
        let whole =
            it.headers.iter().fold(bare, |to, (name, value)| to.header(name, value.unwrap()));
        let placed = whole.partition(it.partition).timestamp(it.timestamp.max(0));
        producer.enqueue(placed).await.unwrap();
    }
    producer.close().await.unwrap();
}

/// One partition of the topic `t`, and an empty folder.
struct Rig {
    broker: Broker,
    store: Store,
    folder: tempfile::TempDir,
}

impl Rig {
    async fn with(values: &[&str]) -> Self {
        let (folder, store) = folder();
        let rig = Self { broker: Broker::builder().partitions(1).start().unwrap(), store, folder };
        rig.add(values).await;
        rig
    }

    async fn add(&self, values: &[&str]) {
        produce(&self.broker, values.iter().map(|value| record(value))).await;
    }

    async fn try_run(&self, settings: &[&str], options: Options<'_>) -> Result<Report, RunError> {
        run::run(&mut sink(settings), &self.broker.config(), &self.store, options).await
    }

    async fn run(&self, settings: &[&str], flush: bool) -> Report {
        self.try_run(settings, Options { flush, ..Options::default() }).await.unwrap()
    }

    async fn contents(&self) -> Vec<String> {
        objects(&self.store).await.into_values().collect()
    }
}

/// Without compression.
async fn objects(store: &Store) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for key in keys(store, "").await {
        let (bytes, mut text) = (store.get(&key).await.unwrap(), String::new());
        if key.ends_with(".gz") {
            flate2::read::GzDecoder::new(&*bytes).read_to_string(&mut text).unwrap();
        } else {
            text = String::from_utf8_lossy(&bytes).into();
        }
        all.insert(key, text);
    }
    all
}

#[tokio::test]
async fn each_recorded_run_gives_the_real_objects_and_dead_letters() {
    let mut count = 0;
    for (path, run) in vectors::runs() {
        let (observed, name) = (&run["observed"], path.display());
        let partitions = observed["partitions"].as_i64().unwrap() as i32;
        let broker = Broker::builder().partitions(partitions).start().unwrap();
        produce(&broker, vectors::records(&run)).await;
        let settings = Settings::from_connector_file(path.join("connector.json")).unwrap();
        let zone = observed["worker_zone"].as_str().unwrap().parse().ok();
        let mut sink = Sink::new(settings, Worker { zone, settings: None }).unwrap();
        let ((_folder, store), config) = (folder(), broker.config());
        let report = run::run(&mut sink, &config, &store, Options::default()).await.unwrap();

        let stop = report.stops.first().map(|stop| stop.failure.exception.class.name());
        assert_eq!(json!(stop), observed["task_stopped_by"], "{name}");
        let mut ours = objects(&store).await;
        let real = match Store::open(path.join("store").to_str().unwrap()) {
            Ok(store) => objects(&store).await,
            Err(_) => BTreeMap::new(),
        };
        if stop.is_some() {
            // The real task may have stopped before it wrote earlier records of the same batch.
            ours.retain(|key, _| real.contains_key(key));
        }
        if run::writes_json_instead(&sink) {
            let id = |line: &str| line.parse::<Value>().unwrap()["id"].clone();
            let ours = ours.iter().map(|(key, text)| (key.clone(), text.lines().map(id).collect()));
            let real = observed["objects"].as_object().unwrap().iter().map(|(key, ids)| {
                (format!("{}.json", key.split_once('.').unwrap().0), ids.clone())
            });
            assert_eq!(ours.collect::<BTreeMap<_, Value>>(), real.collect(), "{name}");
        } else {
            assert_eq!(ours, real, "{name}");
        }

        let letters =
            || sink.dead_letter_topic().map_or(Vec::new(), |it| broker.records(it).unwrap());
        let shown = letters().into_iter().map(|letter| {
            let names = ["partition", "offset", "stage", "class.name", "exception.class.name"];
            let header = |name| letter.header(&format!("__connect.errors.{name}")).unwrap();
            names.map(|name| (name, str::from_utf8(header(name)).unwrap())).into_iter().collect()
        });
        assert_eq!(shown.collect::<Vec<Value>>(), *observed["dead_letters"].as_array().unwrap());

        let again = run::run(&mut sink, &config, &store, Options::default()).await.unwrap();
        assert_eq!((again.objects, again.dead_letters), (0, 0), "{name}");
        assert_eq!((again.stored_earlier, again.held), (report.stored, report.held), "{name}");
        count += 1;
    }
    assert_eq!(count, 14);
}

#[tokio::test]
async fn held_records_are_counted_and_written_only_with_flush() {
    let (rig, settings) = (Rig::with(&["1", "2", "3", "4"]).await, ["flush.size=3"]);
    let report = rig.run(&settings, false).await;
    assert_eq!((report.read, report.stored, report.objects, report.held), (4, 3, 1, 1));
    assert_eq!(rig.contents().await, ["1\n2\n3\n"]);
    let report = rig.run(&settings, true).await;
    assert_eq!((report.stored_earlier, report.stored, report.held), (3, 1, 0));
    assert_eq!(rig.contents().await, ["1\n2\n3\n", "4\n"]);
}

#[tokio::test]
async fn records_that_follow_a_flush_are_stored_once() {
    let settings = ["flush.size=3 s3.compression.type=gzip"];
    let rig = Rig::with(&["1"]).await;
    rig.run(&settings, true).await;
    rig.add(&["2", "3", "4"]).await;
    rig.run(&settings, true).await;
    assert_eq!(rig.contents().await, ["1\n", "2\n3\n", "4\n"]);
}

#[tokio::test]
async fn a_later_run_by_the_wall_clock_repeats_nothing() {
    let rig = Rig::with(&["1"]).await;
    let at = |now| Options { now: Some(now), ..Options::default() };
    rig.try_run(&[BY_TIME], at(0)).await.unwrap();
    rig.add(&["2"]).await;
    rig.try_run(&[BY_TIME], at(3_600_000)).await.unwrap();
    let expected = ["00/t+0+0000000000.json", "01/t+0+0000000001.json"];
    assert_eq!(keys(&rig.store, "").await, expected.map(|it| format!("topics/t/1970/01/01/{it}")));
}

#[tokio::test]
async fn an_object_with_other_content_is_an_error_and_stays() {
    for other in ["", "1\n9\n", "1\n2", "1\n2\n3\n"] {
        let rig = Rig::with(&["1", "2"]).await;
        rig.store.put(FIRST, other.into()).await.unwrap();
        let error = rig.try_run(&["flush.size=2"], Options::default()).await.unwrap_err();
        assert!(matches!(error, RunError::Store(StoreError::Conflict(key)) if key == FIRST));
        assert_eq!(rig.contents().await, [other]);
    }
}

#[tokio::test]
async fn a_field_cannot_lead_out_of_the_store() {
    let schema = json!({ "type": "struct", "fields": [{ "field": "to", "type": "string" }] });
    let value = json!({ "schema": schema, "payload": { "to": "/../../../.." } });
    let rig = Rig::with(&[&value.to_string()]).await;
    let by_field = "partitioner.class=io.confluent.connect.storage.partitioner.FieldPartitioner
                    partition.field.name=to";
    let error = rig.try_run(&[WITH_SCHEMAS, by_field], Options::default()).await.unwrap_err();
    assert_eq!(error.to_string(), "topic 't', partition 0, offset 0");
    assert_eq!((rig.folder.path().read_dir().unwrap().count(), rig.contents().await.len()), (1, 0));
}

#[tokio::test]
async fn objects_are_the_same_when_they_outgrow_the_memory() {
    let times: Vec<_> = (0..500).map(|n: i64| (n % 7 * 3_600_000 + 99_999).to_string()).collect();
    let mut results = Vec::new();
    for memory in [40, 1 << 20] {
        let rig = Rig::with(&[]).await;
        let records = times.iter().map(|it| Record { value: Some(it.as_bytes()), ..stamped(it) });
        produce(&rig.broker, records).await;
        let options = Options { memory, flush: true, ..Options::default() };
        let report = rig.try_run(&[BY_TIME, BY_HEADER, "flush.size=200"], options).await.unwrap();
        assert_eq!((report.stored, report.objects), (500, 21));
        results.push(objects(&rig.store).await);
    }
    assert_eq!(results[0], results[1]);
}

#[tokio::test]
async fn tolerance_decides_what_a_bad_record_does() {
    let no_context = "errors.deadletterqueue.context.headers.enable=false";
    for (settings, stored_skipped_letters_stops) in [
        (&[""][..], (1, 0, 0, 1)),
        (&["errors.tolerance=all"], (2, 2, 0, 0)),
        (&[DEAD_LETTERS, "errors.tolerance=none"], (1, 0, 1, 1)),
        (&[DEAD_LETTERS, no_context], (2, 0, 2, 0)),
    ] {
        let rig = Rig::with(&["1", "{", "{", "2"]).await;
        let Report { stored, skipped, dead_letters, stops, .. } = rig.run(settings, false).await;
        assert_eq!((stored, skipped, dead_letters, stops.len()), stored_skipped_letters_stops);
        rig.run(settings, false).await;
        let letters = rig.broker.records("dlq").unwrap_or_default();
        assert_eq!(letters.len() as u64, dead_letters);
        let has_context = !settings.contains(&no_context);
        assert!(letters.iter().all(|it| it.headers.len() == if has_context { 10 } else { 0 }));
    }
}

#[tokio::test]
async fn a_struct_is_written_as_json_converter_writes_it() {
    let logical = |field, kind, name| {
        let name = format!("org.apache.kafka.connect.data.{name}");
        json!({ "field": field, "type": kind, "name": name, "parameters": { "scale": "2" } })
    };
    let fields = json!([
        logical("day", "int32", "Date"),
        logical("price", "bytes", "Decimal"),
        { "field": "note", "type": "string", "optional": true, "default": "a\"b" },
        { "field": "by", "type": "map", "keys": { "type": "int8" }, "values": { "type": "double" } },
    ]);
    let payload = json!({ "day": 3, "price": "BNI=", "by": [[1, 2e10]] });
    let value = json!({ "schema": { "type": "struct", "fields": fields }, "payload": payload });
    for (format, price) in [("BASE64", "\"BNI=\""), ("NUMERIC", "12.34")] {
        let rig = Rig::with(&[&value.to_string()]).await;
        rig.run(&[WITH_SCHEMAS, &format!("json.decimal.format={format}")], false).await;
        let line = format!(r#"{{"day":3,"price":{price},"note":"a\"b","by":[[1,2.0E10]]}}"#);
        assert_eq!(rig.contents().await, [line + "\n"]);
    }
}

#[tokio::test]
async fn keys_headers_and_tombstones_get_their_own_objects() {
    let rig = Rig::with(&[]).await;
    let keyed = Record { key: Some(b"k"), ..stamped("007") };
    produce(&rig.broker, [keyed.clone(), Record { value: None, ..keyed }]).await;
    let settings = "store.kafka.keys=true store.kafka.headers=true behavior.on.null.values=write";
    rig.run(&[settings], false).await;
    let (key, headers) = ("\"k\"\n", "[{\"key\":\"at\",\"value\":\"7\"}]\n");
    let expected = [
        ("partition=0/t+0+0000000000.json", "{}\n"),
        ("partition=0/t+0+0000000000.keys.json", key),
        ("partition=0/t+0+0000000000.headers.json", headers),
        ("tombstone/t+0+0000000001.keys.json", key),
        ("tombstone/t+0+0000000001.headers.json", headers),
    ];
    let expected = expected.map(|(key, text)| (format!("topics/t/{key}"), text.to_owned()));
    assert_eq!(objects(&rig.store).await, expected.into());
}

#[tokio::test]
async fn schemas_are_fetched_as_records_name_them() {
    let text = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"long"}]}"#;
    let (schema, mut value) = (Schema::from(avro::Schema::parse(text).unwrap()), Vec::new());
    let encoder = Encoder::new(Format::Avro, Some(schema.clone())).unwrap().framed(9).unwrap();
    encoder.encode(r#"{"id":5}"#, &mut value).unwrap();
    let rig = Rig::with(&[]).await;
    produce(&rig.broker, [Record { value: Some(&value), ..Record::new("t") }]).await;
    let find = |id| if id == 9 { Ok(schema.clone()) } else { Err(Error::UnknownSchema(id)) };
    let options = Options { schemas: Some(&find), ..Options::default() };
    rig.try_run(&["value.converter=AvroConverter"], options).await.unwrap();
    assert_eq!(rig.contents().await, ["{\"id\":5}\n"]);
}

#[tokio::test]
async fn topics_are_found_by_name_or_by_pattern() {
    let rig = Rig::with(&["1"]).await;
    produce(&rig.broker, ["t2", "u"].map(|topic| Record { topic, ..record("2") })).await;
    assert_eq!(rig.run(&["topics= topics.regex=t.*"], false).await.topics, ["t", "t2"]);
    assert_eq!(rig.run(&["topics=u,v"], false).await.missing_topics, ["v"]);
    let error = rig.try_run(&["topics=v"], Options::default()).await.unwrap_err();
    assert_eq!(error.to_string(), "the cluster has no topic that the connector reads: v");
}
