use franker_testdata::time::Unit;

use crate::*;

#[test]
fn avros_library_reads_every_type() {
    let values = sent(&generate(&format!("--schema {AVSC} --value-format avro")), "");
    let decoded = formats::avro(&std::fs::read_to_string(AVSC).unwrap(), &values);
    assert_same(decoded, intended(&format!("--schema {AVSC}")), |_, order| {
        let [at, fine, day] = order_times(order);
        order["at"] = at.to_epoch(Unit::Millis).unwrap().into();
        order["fine"] = fine.to_epoch(Unit::Micros).unwrap().into();
        order["day"] = (day.to_epoch(Unit::Seconds).unwrap() / 86_400).into();
    });
}

#[test]
fn json_converter_reads_every_type_and_knows_the_logical_ones() {
    let values = sent(&generate(&format!("--schema {AVSC} --value-format connect-json")), "");
    assert_same(
        formats::connect_json(&values),
        intended(&format!("--schema {AVSC}")),
        |decoded, order| {
            let [at, fine, day] = order_times(order);
            let clock = Time::from_epoch(order["clock"].as_i64().unwrap(), Unit::Millis);
            for (name, expected) in [("at", at), ("day", day), ("clock", clock)] {
                assert_eq!(time(&decoded[name].take(), "rfc3339"), expected);
                order[name].take();
            }
            order["fine"] = fine.to_epoch(Unit::Micros).unwrap().into();
            order["either"] = match order["either"].take() {
                Value::Null => Value::Null,
                Value::String(text) => json!({ "int": null, "string": text }),
                number => json!({ "int": number, "string": null }),
            };
        },
    );
}

#[test]
fn json_converter_reads_the_built_in_event() {
    let decoded = formats::connect_json(&sent(&generate("--value-format connect-json"), ""));
    assert_same(decoded, intended("--time-field createdate:rfc3339-millis"), |decoded, event| {
        assert_eq!(
            time(&decoded["createdate"].take(), "rfc3339"),
            time(&event["createdate"].take(), "rfc3339")
        );
    });
}

#[test]
fn a_tables_fractions_survive_in_avro_before_1970_too() {
    let schema = json!({
        "type": "record", "name": "Row", "properties": { "column.all.pattern": "yyyy-MM-dd HH:mm:ss.SSSSSSSSS" },
        "fields": [{ "name": "at", "type": { "type": "long", "logicalType": "timestamp-nanos" } }],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, schema.to_string()).unwrap();
    let line =
        format!("produce --format csv --value-format avro --schema {}", file.path().display());
    let values = sent(&line, "at\n1969-12-31 23:59:59.999999999\n2024-08-05 00:00:00.123456789\n");
    let expected = [-1, 1_722_816_000_123_456_789_i64].map(|at| json!({ "at": at }));
    assert_eq!(formats::avro(&schema.to_string(), &values), expected);
}
