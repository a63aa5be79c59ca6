//! What a manifest says, and how its reader takes a file that has suffered.

use std::fs;

use franker_sink::manifest::{Destiny, End, Ending, Reader, Sent, Writer};
use franker_sink::{Error, Record, Sink, Worker};

use crate::{BY_HEADER, BY_TIME, DEAD_LETTERS, record, settings, sink, stamped};

const SAMPLE: &str = include_str!("../samples/version-1.manifest");

/// Each record in words, and the end.
fn read(content: impl AsRef<[u8]>) -> Result<(Vec<String>, Option<End>), Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    let (mut reader, mut records) = (Reader::open(&file)?, Vec::new());
    while let Some(block) = reader.next_block()? {
        records.extend(block.entries().map(|entry| {
            let id = entry.id.map_or("-".to_owned(), ToString::to_string);
            let time = entry.time.map_or("-".to_owned(), |time| time.to_string());
            let (outcome, directory) = (entry.fate.outcome, entry.fate.directory.as_deref());
            let (partition, offset) = (block.partition, entry.offset);
            format!("{partition}@{offset} {id} {time} {outcome:?} {}", directory.unwrap_or("-"))
        }));
    }
    Ok((records, reader.end()))
}

fn write<'a>(sink: &Sink, records: impl IntoIterator<Item = Sent<'a>>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::create(&file, sink, "id").unwrap();
    records.into_iter().for_each(|sent| writer.add(&sent).unwrap());
    writer.finish(Ending::Complete).unwrap();
    fs::read_to_string(file).unwrap()
}

#[test]
fn version_1_opens() {
    let (records, end) = read(SAMPLE).unwrap();
    let expected = [
        "2@40 7 946684799999 Stored 1999/12/31/23",
        "2@41 - - DeadLetter -",
        "2@44 né 946684800000 Stored 2000/01/01/00",
        "2@45 franker-closing 946684800005 Stored 2000/01/01/00",
        "0@0 1 - Skipped -",
        "0@1 - - Unknown -",
        "0@2 3 - Stored -",
        "0@3 4 - Stops -",
    ];
    assert_eq!(records, expected);
    assert_eq!(end, Some(End { ending: Ending::CutShort, records: 8, not_written: 2, unknown: 1 }));
}

#[test]
fn what_windows_and_editors_do_to_it_changes_nothing() {
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [SAMPLE.replace('\n', "\r\n\r\n"), format!("\u{feff}{}", SAMPLE.trim_end())];
    for content in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(content), read(SAMPLE));
    }
}

#[test]
fn a_killed_run_has_its_whole_blocks_and_no_end() {
    let whole = read(SAMPLE).unwrap().0;
    for len in SAMPLE.find('\n').unwrap()..SAMPLE.len() - 1 {
        let (records, end) = read(&SAMPLE.as_bytes()[..len]).unwrap();
        assert!(whole.starts_with(&records) && end.is_none(), "cut at {len}");
    }
}

#[test]
fn damage_is_named_with_its_line() {
    let lines: Vec<_> = SAMPLE.lines().collect();
    let cases = [
        (String::new(), "it is empty"),
        ("topics=t".to_owned(), "line 1: this is not the first line of a manifest"),
        (SAMPLE.replace("manifest\":1", "manifest\":2"), "version 2, which needs a later franker"),
        ([lines[0], lines[2], lines[3]].join("\n"), "line 3: the run had 8 records, but"),
        (SAMPLE.replace("[40,1,3,1]", "[40]"), "line 2: its lists differ in length"),
        (SAMPLE.replace(",70000]", "]"), "line 2: its lists differ in length"),
        (SAMPLE.replace("[40,1,", "[40,-99,"), "line 2: an offset is out of range"),
        (SAMPLE.replace("[0,1,2,3]", "[0,1,2,4]"), "line 2: a record has a fate that is not"),
        (SAMPLE.repeat(2), "line 5: it follows the end"),
    ];
    for (text, phrase) in cases {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}

#[test]
fn a_record_belongs_where_its_intended_time_does_whatever_the_worker_reads() {
    let worker = Worker { zone: Some("Asia/Seoul".parse().unwrap()), settings: None };
    let sink = Sink::new(settings(&[BY_TIME, BY_HEADER]), worker).unwrap();
    let seconds = Record { offset: 1, ..stamped("946688400") };
    let records = [
        Sent::new(stamped("2000-01-01T00:00:00.000Z")),
        Sent { time: Some(946_688_400_000), ..Sent::new(seconds) },
    ];
    let expected =
        ["0@0 - 946684800000 Stored 2000/01/01/00", "0@1 - 946688400000 Stored 2000/01/01/01"];
    assert_eq!(read(write(&sink, records)).unwrap().0, expected);
}

#[test]
fn many_records_come_back_in_few_bytes() {
    let values: Vec<_> = (0..10_000).map(|id| format!(r#"{{"id":{id}}}"#)).collect();
    let sent = (0..).zip(&values).map(|(at, value)| {
        Sent::new(Record { partition: at % 2, offset: i64::from(at / 2), ..record(value) })
    });
    let text = write(&sink(&[]), sent);
    let (records, _) = read(&text).unwrap();
    assert_eq!((records.len(), &*records[9999]), (10_000, "1@4999 9999 - Stored partition=1"));
    assert!(text.len() < 24 * 10_000, "{} bytes", text.len());
}

#[test]
fn no_secret_of_the_connector_is_written() {
    let secrets = "aws.secret.access.key=hunter2 store.url=http://me:hunter2@host
        transforms=add,cast transforms.add.type=org.apache.kafka.connect.transforms.InsertField$Value
        transforms.add.static.field=token transforms.add.static.value=hunter2
        transforms.cast.type=org.apache.kafka.connect.transforms.Cast$Value
        transforms.cast.spec=token:int32";
    let text = write(&sink(&[DEAD_LETTERS, secrets]), [Sent::new(record(r#"{"id":1}"#))]);
    assert!(read(&text).unwrap().0[0].contains(&format!("{:?}", Destiny::DeadLetter)));
    assert!(!text.contains("hunter2"), "{text}");
}

#[test]
fn an_earlier_manifest_is_not_overwritten() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, SAMPLE).unwrap();
    let error = Writer::create(&file, &sink(&[]), "id").unwrap_err();
    assert!(error.to_string().contains("it is not empty"), "{error}");
    assert_eq!(fs::read_to_string(file).unwrap(), SAMPLE);
}

#[test]
fn two_runs_cannot_share_a_manifest() {
    let (file, sink) = (tempfile::NamedTempFile::new().unwrap(), sink(&[]));
    let _first = Writer::create(&file, &sink, "id").unwrap();
    let error = Writer::create(&file, &sink, "id").unwrap_err();
    assert!(error.to_string().contains("another run is writing it"), "{error}");
}
