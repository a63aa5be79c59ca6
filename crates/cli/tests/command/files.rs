//! `produce --format`.

use tempfile::tempdir;

use crate::*;

const FROM: &str = "--key-from user --time-from at";
const SCHEMA: &str = r#"{"type":"record","name":"R","properties":{"column.at.pattern":"dd/MM/yyyy HH:mm"},"fields":[
    {"name":"user","type":"int"},{"name":"at","type":{"type":"long","logicalType":"timestamp"}},
    {"name":"paid","type":["null","boolean"]}]}"#;

/// Each record as `key createdate value`.
fn shown(broker: &Broker) -> Vec<String> {
    let show = |it: franker::reader::OwnedRecord| {
        let time = str::from_utf8(it.header("createdate").unwrap_or(b"-")).unwrap();
        format!("{} {time} {}", it.key_str().unwrap_or("-"), it.value_str().unwrap())
    };
    broker.records(TOPIC).unwrap().into_iter().map(show).collect()
}

fn records_of(flags: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    file(&directory, "r.avsc", SCHEMA);
    run(against(&broker, &format!("produce {flags}")).current_dir(&directory), input)
        .expect(0, &[]);
    shown(&broker)
}

#[test]
fn a_dump_goes_back_in_with_nothing_lost() {
    let dump = concat!(
        r#"{"topic":"t","partition":1,"offset":0,"tstype":"create","ts":5,"broker":1,"headers":["a","","a",null,"b",{"base64":"/w=="}],"key":"","payload":null}"#,
        "\n",
        r#"{"topic":"t","partition":1,"offset":1,"tstype":"create","ts":0,"broker":1,"key":{"base64":"AIA="},"payload":"\"é\n\u0000"}"#,
        "\n",
    );
    let broker = broker(2);
    let mut command = franker(&format!("produce --format jsonl -b {}", broker.bootstrap_servers()));
    run(&mut command, dump).expect(0, &["2 acknowledged"]);
    assert_eq!(run(&mut against(&broker, "consume -e -J"), "").text(), dump);
}

#[test]
fn a_dumped_record_that_cannot_be_written_as_it_was_is_refused_and_not_changed() {
    let broker = broker(1);
    let timeless = r#"{"ts":-1,"payload":"v"}"#;
    for (line, cause) in [
        (timeless, "has no timestamp"),
        (r#"{"ts":-2,"payload":"v"}"#, "before 1970"),
        (r#"{"headers":[{"base64":"/w=="},"v"],"payload":"v"}"#, "name is not UTF-8"),
    ] {
        run(&mut against(&broker, "produce --format jsonl"), line)
            .expect(1, &["error: line 1 of", cause]);
    }
    assert!(broker.records(TOPIC).unwrap().is_empty());
    run(&mut against(&broker, "produce --format jsonl --timestamp now"), timeless).expect(0, &[]);
    assert!(broker.records(TOPIC).unwrap()[0].timestamp > 0);
}

#[test]
fn kcats_raw_bytes_are_read_and_flags_override_the_place() {
    let broker = broker(1);
    let line = b"{\"topic\":\"x\",\"partition\":7,\"ts\":5,\"headers\":{\"a\":\"1\"},\"payload\":\"\xff\\u0001\"}";
    run(&mut against(&broker, "produce --format jsonl --repartition --timestamp now"), line)
        .expect(0, &[]);
    let record = &broker.records(TOPIC).unwrap()[0];
    assert_eq!(
        (record.value.as_deref(), record.header("a")),
        (Some(&b"\xff\x01"[..]), Some(&b"1"[..]))
    );
    assert!(record.timestamp > 5);
    for (line, cause) in
        [(r#"{"value":"v"}"#, "unknown field `value`"), ("{}", "missing field `payload`")]
    {
        run(&mut against(&broker, "produce --format jsonl"), line).expect(1, &[cause]);
    }
}

#[test]
fn json_goes_out_as_it_is_with_a_key_and_a_time_from_its_fields() {
    let line = r#"{"user": {"id":"a\u00e9"}, "at":1722816000, "n":1.10}"#;
    let records = records_of("--format json --key-from user.id --time-from at:epoch-s", line);
    assert_eq!(records, [format!("aé 2024-08-05T00:00:00.000000Z {line}")]);
}

#[test]
fn a_table_gives_the_same_records_however_it_was_saved() {
    let clean = "user,at,note\n007,2024-08-05 00:00,\"é\n\"\"b\"\"\"\n";
    let utf_16: Vec<u8> = format!("\u{feff}{clean}")
        .replace(',', "\t")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants: [(_, Vec<u8>); 9] = [
        ("", clean.into()),
        ("", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("", clean.replace('\n', "\r").into()),
        ("", format!("sep=;\n{};;\n", clean.replace(',', ";")).into()),
        ("", clean.replace("note", " note ,,").trim_end().into()),
        ("", clean.replace(',', ", ").into()),
        ("", utf_16),
        ("--header-line 2", format!("Orders\n{clean}").into()),
        ("--encoding windows-1252", clean.chars().map(|char| char as u8).collect()),
    ];
    for (flags, input) in variants {
        let expected = r#"007 2024-08-05T00:00:00.000000Z {"user":"007","at":"2024-08-05 00:00","note":"é\n\"b\""}"#;
        assert_eq!(records_of(&format!("--format csv {FROM} {flags}"), input), [expected]);
    }
}

#[test]
fn a_columns_name_may_have_a_line_break() {
    for input in ["\"a\nb\";\"c\"\n\"1\";\"2\"", "\"a\nb\",c\n1,2", "\"a\nb\", c\n1, 2"] {
        assert_eq!(records_of("--format csv", input), [r#"- - {"a\nb":"1","c":"2"}"#]);
    }
}

#[test]
fn bytes_that_the_encoding_lacks_stop_the_run() {
    run(&mut against(&broker(1), "produce --encoding shift_jis"), b"a\nb\xff\n")
        .expect(1, &["error: line 2 of", "--encoding cannot decode", "1 acknowledged"]);
}

#[test]
fn bad_lines_are_set_aside_with_their_delimiter() {
    let directory = tempdir().unwrap();
    let mut command = franker("produce -b embedded -t t --format json -D ; --rejects bad");
    run(command.current_dir(&directory), "a\nb;1;c").expect(0, &["2 bad lines"]);
    assert_eq!(std::fs::read_to_string(directory.path().join("bad")).unwrap(), "a\nb;c;");
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    for (input, cause) in [
        (&b"a,b;c\n"[..], "give --separator"),
        (b"Title\na;b\n", "--header-line"),
        (b"a,a\n", "two columns"),
        (b"a,b\n1,2,3\n", "3 cells"),
        (b"a,b\n1,\"2\n3,4\n", "error: line 2 of standard input: a quote is never closed"),
        (b"a,b\n1,\xe9\n", "--encoding"),
    ] {
        run(&mut against(&broker(1), "produce --format csv"), input)
            .expect(1, &[cause, "0 acknowledged"]);
    }
}

#[test]
fn a_schema_gives_cells_their_types_and_the_time_its_pattern() {
    let input = "user,at,paid\n007,05/08/2024 09:00,TRUE\n8,06/08/2024 09:00,\n";
    let records =
        records_of(&format!("--format csv {FROM} --schema r.avsc --time-zone Asia/Seoul"), input);
    assert_eq!(
        records,
        [
            r#"007 2024-08-05T00:00:00.000000Z {"user":7,"at":"05/08/2024 09:00","paid":true}"#,
            r#"8 2024-08-06T00:00:00.000000Z {"user":8,"at":"06/08/2024 09:00","paid":null}"#,
        ]
    );
}

#[test]
fn a_column_matches_in_any_letter_case_unless_two_would() {
    for from in [FROM, "--key-from USER --time-from At"] {
        assert_eq!(
            records_of(
                &format!("--format csv {from} --schema r.avsc"),
                "USER,At\n7,05/08/2024 09:00\n"
            ),
            [r#"7 2024-08-05T09:00:00.000000Z {"user":7,"at":"05/08/2024 09:00","paid":null}"#]
        );
    }
    assert_eq!(records_of("--format csv --key-from é", "É\n1\n"), [r#"1 - {"É":"1"}"#]);
    assert_eq!(
        records_of("--format csv --key-from id", "ID,id\n1,2\n"),
        [r#"2 - {"ID":"1","id":"2"}"#]
    );
    run(&mut against(&broker(1), "produce --format csv --key-from id"), "ID,Id\n1,2\n")
        .expect(1, &["no column 'id' among ID, Id"]);
}

#[test]
fn json_that_is_indented_or_one_array_is_told_how_to_become_lines() {
    for (input, advice) in [("{\n \"a\": 1\n}", "jq -c . "), (r#"[{"a":1}]"#, "jq -c '.[]'")] {
        run(&mut against(&broker(1), "produce --format json --key-from a"), input)
            .expect(1, &[advice]);
    }
}

#[test]
fn a_bad_line_stops_the_run_and_says_how_to_resume() {
    let broker = broker(1);
    let ended = run(&mut against(&broker, "produce --format csv"), "a,b\n1,\"\n\"\n\"2\n\"\n3,3\n");
    ended.expect(
        1,
        &["error: line 4 of standard input: the row has 1 cell", "--start-line 4", "1 ack"],
    );
    run(&mut against(&broker, "produce --format csv --start-line 4"), "a,b\n1,\"\n\"\n2,2\n")
        .expect(0, &[]);
    assert_eq!(values(&broker), [r#"{"a":"1","b":"\n"}"#, r#"{"a":"2","b":"2"}"#]);
}

#[test]
fn bad_lines_can_be_set_aside_under_their_header_but_overwrite_nothing() {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    let produce = || {
        let mut command = against(&broker, &format!("produce --format csv {FROM} --rejects bad"));
        run(command.current_dir(&directory), "user,at\n\"a\nb\",soon\nc,2024-08-05\nd\n")
    };
    produce()
        .expect(0, &["rejected line 2 of", "rejected line 5 of", "3 bad lines", "1 acknowledged"]);
    produce().expect(1, &["bad is not empty"]);
    let rejected = std::fs::read_to_string(directory.path().join("bad")).unwrap();
    assert_eq!(rejected, "user,at\n\"a\nb\",soon\nd\n");
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    for flags in
        ["--key-from a", "--format json -K :", "--format json --time-header t", "--schema s"]
    {
        run(&mut against(&broker(1), &format!("produce {flags}")), "").expect(2, &[]);
    }
    run(&mut franker("produce -b embedded"), "").expect(2, &["give -t"]);
}
