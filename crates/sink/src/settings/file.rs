//! The three forms of a settings file: Connect's REST JSON, Java properties and Strimzi's YAML.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use java_properties::{LineContent, PropertiesIter};
use serde_json::Value as Json;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{ScanError, Yaml, YamlLoader};

use super::Settings;
use crate::Error;

const MAX_FILE_LEN: u64 = 1 << 20;
const MAX_YAML_DEPTH: usize = 64;
const UNDOTTED_NAMES: [&str; 7] =
    ["name", "topics", "locale", "timezone", "transforms", "predicates", "listeners"];

type Pairs = Vec<(String, String)>;

impl Settings {
    /// Reads a connector's file of up to 1 MiB: REST JSON, properties, or YAML with one
    /// `KafkaConnector` resource. The content decides which.
    pub fn from_connector_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        from_file(path.as_ref(), "KafkaConnector")
    }

    /// The same for a worker, whose resource is `KafkaConnect`.
    pub fn from_worker_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        from_file(path.as_ref(), "KafkaConnect")
    }
}

fn from_file(path: &Path, kind: &str) -> Result<Settings, Error> {
    let pairs = read(path).and_then(|text| parse(&text, kind));
    pairs.map(Settings::from_iter).map_err(|why| Error::Input(format!("{}: {why}", path.display())))
}

fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > MAX_FILE_LEN {
        return Err("larger than 1 MiB, so not a settings file".into());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("not UTF-8 text".into()),
    }
}

fn parse(text: &str, kind: &str) -> Result<Pairs, String> {
    let is_yaml =
        |line: &str| ["apiVersion:", "kind:", "spec:"].iter().any(|key| line.starts_with(key));
    let pairs = if text.trim_start().starts_with(['{', '[']) {
        // A syntax error gives the place and does not quote the text.
        let json = serde_json::from_str(text).map_err(|error| format!("bad JSON: {error}"))?;
        pairs_of(vec![json], kind)?
    } else if text.split(['\n', '\r']).any(is_yaml) {
        pairs_of(yaml_documents(text)?, kind)?
    } else {
        properties(text)?
    };
    if pairs.is_empty() { Err("holds no settings".into()) } else { Ok(pairs) }
}

fn properties(text: &str) -> Result<Pairs, String> {
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| {
            format!("line {}: bad escape in a properties file", error.line_number().unwrap_or(1))
        })?;
        let LineContent::KVPair(key, value) = line.content() else { continue };
        if !key.contains('.') && !UNDOTTED_NAMES.contains(&key.as_str()) {
            return Err(format!("line {} is not a setting of Kafka Connect", line.line_number()));
        }
        let is_class = key.ends_with(".class") || key.ends_with(".converter");
        if is_class && value.starts_with(['"', '\'']) {
            return Err(format!("line {}: Java keeps quotes, so remove them", line.line_number()));
        }
        pairs.push((key.clone(), value.clone()));
    }
    Ok(pairs)
}

fn pairs_of(documents: Vec<Json>, kind: &str) -> Result<Pairs, String> {
    if let [only] = documents.as_slice()
        && only.get("kind").is_none()
    {
        let name = only["name"].as_str().map(|name| ("name".to_owned(), name.to_owned()));
        return Ok(name.into_iter().chain(flat(only.get("config").unwrap_or(only))?).collect());
    }
    let resources: Vec<_> = documents.iter().filter(|document| document["kind"] == kind).collect();
    let [resource] = resources.as_slice() else {
        return Err(format!("expected one {kind} resource, found {}", resources.len()));
    };
    let outside =
        [("name", &resource["metadata"]["name"]), ("connector.class", &resource["spec"]["class"])];
    let outside =
        outside.into_iter().filter_map(|(key, value)| Some((key.into(), value.as_str()?.into())));
    Ok(flat(&resource["spec"]["config"])?.into_iter().chain(outside).collect())
}

fn flat(config: &Json) -> Result<Pairs, String> {
    let members = config.as_object().ok_or("expected an object that holds the settings")?;
    let pair = |(key, value): (&String, &Json)| match value {
        Json::String(text) => Ok((key.clone(), text.clone())),
        Json::Array(_) | Json::Object(_) => {
            Err(format!("{key:.200} must be text, a number or a boolean"))
        }
        scalar => Ok((key.clone(), scalar.to_string())),
    };
    members.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()
}

fn yaml_documents(text: &str) -> Result<Vec<Json>, String> {
    // The parser's own message may quote the text.
    let place = |error: ScanError| {
        let cause = if error.info().contains("duplicate") { "a repeated key" } else { "bad YAML" };
        format!("{cause} at line {} column {}", error.marker().line(), error.marker().col() + 1)
    };
    let (mut parser, mut depth) = (Parser::new_from_str(text), 0);
    loop {
        let (event, marker) = parser.next_token().map_err(place)?;
        match event {
            Event::StreamEnd => break,
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            // The loader copies what an alias names, so a small file could fill the memory.
            Event::Alias(_) => {
                return Err(format!("line {}: write out this YAML alias", marker.line()));
            }
            _ => {}
        }
        if depth > MAX_YAML_DEPTH {
            return Err(format!("line {}: nested more than {MAX_YAML_DEPTH} deep", marker.line()));
        }
    }
    Ok(YamlLoader::load_from_str(text).map_err(place)?.into_iter().map(to_json).collect())
}

fn to_json(yaml: Yaml) -> Json {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Array(items) => items.into_iter().map(to_json).collect(),
        Yaml::Hash(members) => {
            let member = |(key, value): (Yaml, Yaml)| Some((key.into_string()?, to_json(value)));
            members.into_iter().filter_map(member).collect()
        }
        Yaml::Null | Yaml::Alias(_) | Yaml::BadValue => Json::Null,
    }
}
