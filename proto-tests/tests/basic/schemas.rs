//! Our message tables and error codes say what Apache's do, as found in the kafka-clients jar.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use franker::ErrorCode;
use franker::wire::messages::tables;
use franker::wire::{Api, FieldSchema, Type};
use heck::ToSnakeCase;
use proto_tests::java;
use serde_json::Value;

type Versions = BTreeSet<i16>;

/// One field, in terms that both sides are brought to. Versions are those that we speak.
#[derive(Debug, PartialEq)]
struct Row {
    path: String,
    ty: String,
    versions: Versions,
    nullable: bool,
    tag: Option<u64>,
    default: String,
}

/// Reads `3+`, `0-12`, `7` and `none`, which is also what an absent range means.
fn range(text: &Value) -> Option<RangeInclusive<i16>> {
    let text = text.as_str().filter(|text| *text != "none")?.replace('+', "-32767");
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    Some(first.parse().unwrap()..=last.parse().unwrap())
}

fn within(versions: &Versions, range: Option<RangeInclusive<i16>>) -> Versions {
    range.map_or_else(Versions::new, |range| versions.range(range).copied().collect())
}

/// Our fields and, after each structure, its fields.
fn our_rows(path: &str, fields: &[FieldSchema], versions: &Versions) -> Vec<Row> {
    let tags = Vec::from_iter(fields.iter().map(|field| field.tag));
    assert!(tags.is_sorted(), "{path}: tagged fields must come last, in rising order");
    let rows = |field: &FieldSchema| {
        let path = format!("{path}.{}", field.name);
        let versions = within(versions, Some(field.versions.clone()));
        let (ty, inner) = our_type(&field.ty);
        let mut rows = our_rows(&path, inner, &versions);
        let nullable = matches!(field.ty, Type::Nullable(_));
        let default = our_default(field);
        rows.insert(0, Row { path, ty, versions, nullable, tag: field.tag, default });
        rows
    };
    fields.iter().flat_map(rows).collect()
}

/// The type's name, and the fields of the structure in it, if any.
fn our_type(ty: &Type) -> (String, &[FieldSchema]) {
    match ty {
        Type::Primitive(name) => (name.to_string(), &[]),
        Type::Struct(fields) => ("struct".to_owned(), fields),
        Type::Nullable(inner) => our_type(inner),
        Type::Array(item) => {
            let (name, fields) = our_type(item);
            (format!("[]{name}"), fields)
        }
    }
}

/// The default of a type for which Apache states none: zero, false, empty, or null if it can be.
const PLAIN: &str = "plain";

fn our_default(field: &FieldSchema) -> String {
    match (&field.ty, field.default.as_str()) {
        // A structure's default is that of its fields, which have rows of their own.
        (Type::Struct(_), _) => PLAIN,
        (_, "0" | "false" | "\"\"" | "[]" | "None" | "NONE" | "Uuid(0)" | "Records([])") => PLAIN,
        (_, "0 bytes") => PLAIN,
        (_, stated) => stated,
    }
    .to_owned()
}

fn apache_default(field: &Value) -> String {
    let text = field["default"].to_string();
    match text.trim_matches('"') {
        "null" | "0" | "false" | "" => PLAIN.to_owned(),
        "0x7fffffff" => i32::MAX.to_string(),
        stated => stated.to_owned(),
    }
}

/// Apache's fields in the order of the wire, less those that we may omit and do.
fn apache_rows(
    schema: &Value,
    path: &str,
    fields: &Value,
    versions: &Versions,
    ours: &[Row],
) -> Vec<Row> {
    let mut fields = fields.as_array().cloned().unwrap_or_default();
    fields.sort_by_key(|field| field["tag"].as_u64());
    let rows = |field: &Value| {
        let row = apache_row(path, field, versions);
        let optional = row.tag.is_some() || row.versions.is_empty();
        if optional && !ours.iter().any(|our| our.path == row.path) {
            return Vec::new();
        }
        let mut rows =
            apache_rows(schema, &row.path, inner_fields(schema, field), &row.versions, ours);
        rows.insert(0, row);
        rows
    };
    fields.iter().flat_map(rows).collect()
}

fn apache_row(path: &str, field: &Value, versions: &Versions) -> Row {
    let path = format!("{path}.{}", field["name"].as_str().unwrap().to_snake_case());
    let versions = within(versions, range(&field["versions"]));
    let tagged = within(&versions, range(&field["taggedVersions"]));
    assert!(tagged.is_empty() || tagged == versions, "{path} is tagged in only some versions");
    assert!(field["flexibleVersions"].is_null(), "{path} has flexible versions of its own");
    let ty = field["type"].as_str().unwrap();
    Row {
        path,
        // Structures have capitals, and their names are not on the wire.
        ty: ty.find(char::is_uppercase).map_or(ty.to_owned(), |at| format!("{}struct", &ty[..at])),
        nullable: !within(&versions, range(&field["nullableVersions"])).is_empty(),
        versions,
        tag: field["tag"].as_u64(),
        default: apache_default(field),
    }
}

fn inner_fields<'a>(schema: &'a Value, field: &'a Value) -> &'a Value {
    let name = field["type"].as_str().unwrap().trim_start_matches("[]");
    let mut common = schema["commonStructs"].as_array().into_iter().flatten();
    &common.find(|structure| structure["name"] == name).unwrap_or(field)["fields"]
}

/// Our rows and Apache's, for a request or a response.
fn rows(api: &Api, table: &Type, schema: &Value) -> (Vec<Row>, Vec<Row>) {
    let (name, versions) = (schema["name"].as_str().unwrap(), api.versions.clone().collect());
    let ours = our_rows(name, our_type(table).1, &versions);
    let theirs = apache_rows(schema, name, &schema["fields"], &versions, &ours);
    (ours, theirs)
}

fn messages() -> Vec<(Api, Type, Value)> {
    let both = |(api, request, response): (Api, Type, Type)| {
        [("Request", request), ("Response", response)]
            .map(|(side, table)| (api.clone(), table, java::schema(&format!("{}{side}", api.name))))
    };
    let messages = Vec::from_iter(tables().into_iter().flat_map(both));
    assert!(messages.iter().any(|(api, ..)| api.name == "Produce"));
    messages
}

#[test]
fn api_keys_and_versions_are_apaches() {
    for (api, _, schema) in messages() {
        let name = &schema["name"];
        assert_eq!(schema["apiKey"], api.key, "{name}");
        assert_eq!(
            range(&schema["flexibleVersions"]),
            (api.first_flexible != Api::NEVER).then_some(api.first_flexible..=i16::MAX),
            "{name}"
        );
        let (oldest, newest) = range(&schema["validVersions"]).unwrap().into_inner();
        let stable = oldest..=newest - i16::from(schema["latestVersionUnstable"] == true);
        assert!(api.versions.clone().all(|v| stable.contains(&v)), "{name} has only {stable:?}");
    }
}

#[test]
fn every_field_is_apaches() {
    for (api, table, schema) in messages() {
        let (ours, theirs) = rows(&api, &table, &schema);
        for at in 0..ours.len().max(theirs.len()) {
            assert_eq!(ours.get(at), theirs.get(at), "ours and Apache's");
        }
    }
}

#[test]
fn the_comparison_notices_each_kind_of_mistake() {
    let (api, table, schema) =
        messages().into_iter().find(|(.., schema)| schema["name"] == "ProduceResponse").unwrap();
    // The fields are responses, throttle_time_ms and the tagged node_endpoints.
    let mistakes: [fn(&mut Vec<FieldSchema>); 8] = [
        |fields| fields.swap(0, 1),
        |fields| drop(fields.remove(1)),
        |fields| fields[1].name = "throttle_ms",
        |fields| fields[1].ty = Type::Primitive("int64"),
        |fields| fields[1].versions = 4..=13,
        |fields| fields[1].default = "-1".to_owned(),
        |fields| fields[0].ty = Type::Nullable(fields[0].ty.clone().into()),
        |fields| fields[2].tag = Some(1),
    ];
    for (index, mistake) in mistakes.into_iter().enumerate() {
        let mut fields = our_type(&table).1.to_vec();
        mistake(&mut fields);
        let (ours, theirs) = rows(&api, &Type::Struct(fields), &schema);
        assert_ne!(ours, theirs, "mistake {index}");
    }
}

#[test]
fn error_codes_have_javas_names() {
    let theirs = java::error_names();
    let ours = (i16::MIN..=i16::MAX).map(|code| (code, format!("{:?}", ErrorCode(code))));
    let named = Vec::from_iter(ours.filter(|(code, name)| *name != format!("error code {code}")));
    assert!(!named.is_empty());
    for (code, name) in named {
        assert_eq!(Some(&name), theirs.get(&code), "code {code}");
    }
}
