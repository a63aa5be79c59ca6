use serde_json::{Value, json};

use crate::*;

fn through(schema: &Schema, input: Value) -> Result<Value> {
    Ok(serde_json::from_slice(&encode(schema, Format::Json, &input.to_string())?).unwrap())
}

fn annotated(mut kind: Value, annotation: Value, count: u64) -> Result<Vec<Value>> {
    kind["arg.properties"] = annotation;
    let values = generate(&schema(&kind.to_string())?, Format::Json, count)?;
    Ok(values.iter().map(|it| serde_json::from_slice(it).unwrap()).collect())
}

fn with_patterns(properties: Value) -> Result<Schema> {
    let plain = json!({ "type": "long", "logicalType": "timestamp" });
    let own = json!({ "type": "long", "logicalType": "timestamp", "pattern": "yyyy/MM/dd" });
    let inner = json!({ "type": "record", "name": "I", "fields": [{ "name": "t", "type": ["null", plain] }] });
    let fields = [("a", own.clone()), ("b", own), ("c", inner), ("d", json!("I"))];
    let fields = fields.map(|(name, kind)| json!({ "name": name, "type": kind }));
    schema(
        &json!({ "type": "record", "name": "R", "properties": properties, "fields": fields })
            .to_string(),
    )
}

#[test]
fn a_columns_pattern_wins_then_the_types_then_the_one_for_all() {
    let properties = json!({ "column.all.pattern": "yyyyMMdd", "column.a.pattern": "dd.MM.yyyy", "column.c.t.pattern": "MMM d yyyy" });
    let (schema, at) = (with_patterns(properties).unwrap(), 1_722_816_000_000_i64);
    let printed = json!({ "a": "05.08.2024", "b": "2024/08/05", "c": { "t": "Aug 5 2024" }, "d": { "t": "20240805" } });
    assert_eq!(
        through(&schema, json!({ "a": at, "b": at, "c": { "t": at }, "d": { "t": at } })).unwrap(),
        printed
    );
    assert_eq!(through(&schema, printed.clone()).unwrap(), printed);
    assert_refused(with_patterns(json!({ "column.x.pattern": "yyyy" })), "no such column");
    assert_refused(with_patterns(json!({ "column.c.pattern": "yyyy" })), "not a timestamp");
}

#[test]
fn a_fraction_survives_or_is_refused_unless_it_may_be_cut() {
    let column =
        |unit| schema(&format!(r#"{{"type":"long","logicalType":"timestamp-{unit}"}}"#)).unwrap();
    let text = json!("1969-12-31T23:59:59.999999999Z");
    assert_eq!(through(&column("nanos"), text.clone()).unwrap(), text);
    assert_refused(through(&column("micros"), text.clone()), "timestamp-micros or timestamp-nanos");
    let (encoder, mut out) =
        (Encoder::new(Format::Avro, Some(column("millis"))).unwrap(), Vec::new());
    encoder.truncate_times(true).encode(&text.to_string(), &mut out).unwrap();
    assert_eq!(out, [1], "-1, in zigzag");
}

#[test]
fn input_that_does_not_fit_names_its_field() {
    let fields = r#"[{"name":"n","type":"int"},{"name":"d","default":"\u0001","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}}]"#;
    let schema = schema(&format!(r#"{{"type":"record","name":"R","fields":{fields}}}"#)).unwrap();
    assert_eq!(through(&schema, json!({ "n": 1 })).unwrap(), json!({ "n": 1, "d": 0.01 }));
    assert_eq!(through(&schema, json!({ "n": 1, "d": "-1.280" })).unwrap()["d"], -1.28);
    assert_eq!(through(&schema, json!({ "n": 1, "d": ".0" })).unwrap()["d"], 0.0);
    assert_refused(through(&schema, json!({ "n": 1, "d": ".-5" })), "field 'd'");
    assert_refused(through(&schema, json!({})), "field 'n': it is missing");
    assert_refused(
        through(&schema, json!({ "n": 1_i64 << 31 })),
        "field 'n': '2147483648' does not fit",
    );
    assert_refused(through(&schema, json!({ "n": 1, "d": 0.001 })), "field 'd'");
    assert_refused(
        through(&schema, json!({ "n": 1, "x": 1 })),
        "field 'x': the schema has no such field",
    );
}

#[test]
fn a_schema_may_have_comments() {
    let schema = schema("// One.\n{/* Two. */ \"type\": \"int\", \"doc\": \"//\"}").unwrap();
    assert_eq!(through(&schema, json!(1)).unwrap(), 1);
}

#[test]
fn datagens_annotations_shape_values() {
    let [int, text] = ["int", "string"].map(|name| json!({ "type": name }));
    let iteration = json!({ "iteration": { "start": 10, "restart": 0, "step": -4, "initial": 6 } });
    assert_eq!(annotated(int.clone(), iteration, 4).unwrap(), [6, 2, 8, 4]);
    let ranged = annotated(int.clone(), json!({ "range": { "min": -1, "max": 1 } }), 50).unwrap();
    assert!(ranged.iter().all(|it| it == -1 || it == 0) && ranged.contains(&json!(-1)));
    assert_eq!(annotated(text.clone(), json!({ "options": ["a"] }), 1).unwrap(), ["a"]);
    let stretched = json!({ "regex": "a+b", "length": 5, "prefix": "<", "suffix": ">" });
    assert_eq!(annotated(text, stretched, 1).unwrap(), ["<aaaab>"]);
    assert_eq!(
        annotated(json!({ "type": "boolean" }), json!({ "odds": 1 }), 9).unwrap(),
        [true; 9]
    );
    let keyed = json!({ "length": 2, "keys": { "options": ["a", "b"] } });
    assert_eq!(
        annotated(json!({ "type": "map", "values": "null" }), keyed, 1).unwrap(),
        [json!({ "a": null, "b": null })]
    );
    assert_refused(annotated(int, json!({ "rnage": {} }), 1), "'rnage' is not supported");
}

#[test]
fn recursion_ends_and_what_is_too_large_is_refused() {
    let tree = |kind: Value| {
        let fields = ["l", "m", "r"].map(|name| json!({ "name": name, "type": kind }));
        schema(&json!({ "type": "record", "name": "T", "fields": fields }).to_string()).unwrap()
    };
    assert_eq!(generate(&tree(json!(["T", "null"])), Format::Json, 20).unwrap().len(), 20);
    assert_refused(generate(&tree(json!("T")), Format::Avro, 1), "never ends");
    assert_refused(generate(&tree(json!(["T", "null"])), Format::ConnectJson, 1), "recursive");
    let deep = format!("{}null{}", r#"{"l":"#.repeat(5000), "}".repeat(5000));
    assert_refused(encode(&tree(json!(["T", "null"])), Format::Avro, &deep), "nests too deeply");
    let text = json!({ "type": "string" });
    assert_refused(
        annotated(text.clone(), json!({ "regex": "((a{999}){999}){999}" }), 1),
        "can make over",
    );
    assert_refused(annotated(text, json!({ "length": 1_u64 << 40 }), 1), "a length is");
}

#[test]
fn a_struct_gives_the_datum_or_the_error_that_its_json_gives() {
    #[derive(Clone, serde::Serialize)]
    enum Suit {
        Hearts,
    }
    #[derive(Clone, serde::Serialize)]
    struct Id(u64);
    #[derive(Clone, serde::Serialize)]
    struct Inner {
        n: Option<i32>,
    }
    #[derive(serde::Serialize)]
    struct Outer<T> {
        a: T,
        b: Option<Vec<T>>,
    }
    fn fits(kind: &Value, part: impl serde::Serialize + Clone) -> bool {
        let list = json!([{ "type": "array", "items": kind.get("name").unwrap_or(kind) }, "null"]);
        let fields =
            [("a", kind), ("b", &list)].map(|(name, kind)| json!({ "name": name, "type": kind }));
        let schema =
            schema(&json!({ "type": "record", "name": "O", "fields": fields }).to_string())
                .unwrap();
        let encoder = Encoder::new(Format::Avro, Some(schema.clone())).unwrap();
        let results = [None, Some(vec![]), Some(vec![part.clone(); 2])].map(|b| {
            let (value, mut scratch) = (Outer { a: part.clone(), b }, franker::Scratch::new());
            let direct = franker::Serializer::serialize(&encoder.value(&value), &mut scratch)
                .map(|it| it.unwrap().to_vec());
            let by_json = encode(&schema, Format::Avro, &serde_json::to_string(&value).unwrap());
            assert_eq!(
                direct.map_err(|it| it.to_string()),
                by_json.clone().map_err(|it| it.to_string()),
                "{kind}"
            );
            by_json.is_ok()
        });
        results[0]
    }
    let field = |name, kind: Value| json!({ "name": name, "type": kind, "default": null });
    let record = |fields: Vec<Value>| json!({ "type": "record", "name": "I", "fields": fields });
    let kinds = [
        json!("int"),
        json!("long"),
        json!("float"),
        json!("double"),
        json!("boolean"),
        json!("string"),
        json!("bytes"),
        json!(["null", "long"]),
        json!(["string", "int", "null"]),
        json!({ "type": "enum", "name": "S", "symbols": ["Spades", "Hearts"] }),
        json!({ "type": "long", "logicalType": "timestamp-millis" }),
        json!({ "type": "int", "logicalType": "date" }),
        json!({ "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2 }),
        record(vec![field("n", json!(["null", "int"]))]),
        record(vec![field("m", json!("null")), field("n", json!(["null", "int"]))]),
    ];
    for kind in &kinds {
        let outcomes = [
            fits(kind, -7_i8),
            fits(kind, 1_i64 << 40),
            fits(kind, u64::MAX),
            fits(kind, Id(3)),
            fits(kind, true),
            fits(kind, 0.1_f32),
            fits(kind, 0.1_f64),
            fits(kind, f64::NAN),
            fits(kind, None::<i32>),
            fits(kind, Some(5)),
            fits(kind, "aGk="),
            fits(kind, "2024-08-05T00:00:00Z"),
            fits(kind, Suit::Hearts),
            fits(kind, Inner { n: Some(1) }),
            fits(kind, Inner { n: None }),
            fits(kind, json!({ "n": 2 })),
        ];
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{kind}");
    }
}
