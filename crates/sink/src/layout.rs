//! The objects: their keys, their format, and what the format cannot write.

use crate::data::{Data, Schema, Type, Value};
use crate::error::{Class, Error, Java, unmodelled};
use crate::manifest::Objects;
use crate::{Settings, SinkRecord};

const PACKAGE: &str = "io.confluent.connect.s3.format.";
const PARQUET_CODECS: [(&str, &str); 8] = [
    ("snappy", ".snappy"),
    ("none", ""),
    ("uncompressed", ""),
    ("gzip", ".gz"),
    ("brotli", ".br"),
    ("lz4", ".lz4"),
    ("lzo", ".lzo"),
    ("zstd", ".zstd"),
];

/// How an object holds its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Format {
    Json,
    #[serde(rename = "bytes")]
    ByteArray,
    Avro,
    Parquet,
}

impl Format {
    fn new(settings: &mut Settings, key: &str) -> Result<Option<Self>, Error> {
        let Some(class) = settings.filled(key)? else { return Ok(None) };
        Ok(Some(match class.strip_prefix(PACKAGE).unwrap_or_default() {
            "json.JsonFormat" => Self::Json,
            "bytearray.ByteArrayFormat" => Self::ByteArray,
            "avro.AvroFormat" => Self::Avro,
            "parquet.ParquetFormat" => Self::Parquet,
            _ => return Err(settings.unmodelled(key, "names another format")),
        }))
    }

    fn check(self, data: &Data) -> Java<()> {
        match self {
            Self::ByteArray if !matches!(data.value, Value::Bytes(_)) => {
                let found = data.type_name();
                Err(Class::Data.because(format_args!(
                    "ByteArrayFormat cannot write {found}; use ByteArrayConverter"
                )))
            }
            Self::Parquet if !matches!(data.value, Value::Struct(_)) => {
                Err(unmodelled("ParquetFormat with anything but a Struct").into())
            }
            Self::Avro | Self::Parquet if !data.schema.as_deref().is_none_or(has_avro_names) => {
                Err(unmodelled("writing a field whose name Avro does not allow").into())
            }
            _ => Ok(()),
        }
    }
}

/// The sink reads Java's escapes in it, and JSON has the usual ones of these.
fn separator(settings: &mut Settings) -> Result<String, Error> {
    const KEY: &str = "format.bytearray.separator";
    let text = settings.text_or(KEY, r"\n")?;
    let escape = |char: char| match char {
        '"' | ..' ' => format!(r"\u{:04x}", u32::from(char)),
        _ => char.to_string(),
    };
    serde_json::from_str(&format!("\"{}\"", text.chars().map(escape).collect::<String>()))
        .map_err(|_| settings.unmodelled(KEY, r"has an escape other than \n, \r, \t, \\ or \uXXXX"))
}

fn has_avro_names(schema: &Schema) -> bool {
    let is_name = |name: &str| {
        name.chars().all(|char| char.is_alphanumeric() || char == '_')
            && name.starts_with(|char: char| !char.is_numeric())
    };
    match &schema.kind {
        Type::Array(Some(inner)) | Type::Map(_, Some(inner)) => has_avro_names(inner),
        _ => schema
            .fields()
            .iter()
            .all(|field| is_name(&field.name) && has_avro_names(&field.schema)),
    }
}

#[derive(Clone, Copy, Debug)]
enum Affix {
    None,
    Prefix,
    Suffix,
}

/// One of the objects that are uploaded together: of values, of keys or of headers.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub format: Format,
    /// What the extension starts with: `.keys`, `.headers` or nothing.
    pub infix: &'static str,
    pub extension: String,
}

/// How the sink names its objects.
#[derive(Clone, Debug)]
pub struct Layout {
    /// With its delimiter.
    root: String,
    pub(crate) delimiter: String,
    file_delimiter: String,
    offset_width: u8,
    affix: Affix,
    pub(crate) tombstone_directory: String,
    /// What follows each value in the format of bytes.
    pub(crate) separator: String,
    pub(crate) is_gzip: bool,
    pub(crate) has_numeric_decimals: bool,
    pub(crate) values: Part,
    pub(crate) keys: Option<Part>,
    pub(crate) headers: Option<Part>,
}

impl Layout {
    pub(crate) fn new(settings: &mut Settings) -> Result<Self, Error> {
        let gzip =
            settings.choice("s3.compression.type", &[("none", ""), ("gzip", ".gz")])?.unwrap_or("");
        let codec = settings.choice("parquet.codec", &PARQUET_CODECS)?.unwrap_or(".snappy");
        let bytes = settings.text_or("format.bytearray.extension", ".bin")?;
        let part = |infix: &'static str, format| {
            let extension = match format {
                Format::Json => [infix, ".json", gzip],
                Format::ByteArray => [infix, &bytes, gzip],
                Format::Avro => [infix, ".avro", ""],
                Format::Parquet => [infix, codec, ".parquet"],
            };
            Part { format, infix, extension: extension.concat() }
        };
        let mut sibling = |infix: &'static str| {
            let name = &infix[1..];
            let format =
                Format::new(settings, &format!("{name}.format.class"))?.unwrap_or(Format::Avro);
            let is_stored = settings.flag(&format!("store.kafka.{name}"), false)?;
            Ok::<_, Error>(is_stored.then(|| part(infix, format)))
        };
        let (keys, headers) = (sibling(".keys")?, sibling(".headers")?);
        let format = Format::new(settings, "format.class")?
            .ok_or_else(|| settings.invalid("format.class", "must be set"))?;
        let affixes = [("NONE", Affix::None), ("PREFIX", Affix::Prefix), ("SUFFIX", Affix::Suffix)];
        let root = settings.text_or("topics.dir", "topics")?;
        let delimiter = settings.text_or("directory.delim", "/")?;
        Ok(Self {
            root: if root.is_empty() { root } else { root + &delimiter },
            delimiter,
            file_delimiter: settings.text_or("file.delim", "+")?,
            offset_width: settings.number("filename.offset.zero.pad.width")?.unwrap_or(10),
            affix: settings
                .choice("s3.schema.partition.affix.type", &affixes)?
                .unwrap_or(Affix::None),
            tombstone_directory: settings.text_or("tombstone.encoded.partition", "tombstone")?,
            separator: separator(settings)?,
            is_gzip: !gzip.is_empty(),
            has_numeric_decimals: settings
                .choice("json.decimal.format", &[("BASE64", false), ("NUMERIC", true)])?
                == Some(true),
            values: part("", format),
            keys,
            headers,
        })
    }

    /// The format of the values.
    pub fn format(&self) -> Format {
        self.values.format
    }

    pub(crate) fn describe(&self) -> Objects {
        Objects {
            root: self.root.clone(),
            directory_delimiter: self.delimiter.clone(),
            file_delimiter: self.file_delimiter.clone(),
            format: self.values.format,
            extension: self.values.extension.clone(),
            gzip: Some(self.is_gzip),
            separator: self.separator.clone(),
            tombstone_directory: self.tombstone_directory.clone(),
            keys: self.keys.as_ref().map(|keys| (keys.format, keys.extension.clone())),
        }
    }

    /// What the keys of all of a topic's objects start with.
    pub fn prefix(&self, topic: &str) -> String {
        [&*self.root, topic, &self.delimiter].concat()
    }

    /// The keys of the objects that begin with this record: that of the values first, unless it is
    /// a tombstone, then those of keys and headers if they are stored.
    pub fn keys(&self, record: &SinkRecord, directory: &str) -> Vec<String> {
        let SinkRecord { topic, partition, offset, .. } = record;
        let (slash, plus, width) =
            (&self.delimiter, &self.file_delimiter, usize::from(self.offset_width));
        let stem = format!(
            "{}{directory}{slash}{topic}{plus}{partition}{plus}{offset:0width$}",
            self.prefix(topic)
        );
        let values = Some(&self.values).filter(|_| !record.value.value.is_null());
        values
            .into_iter()
            .chain(&self.keys)
            .chain(&self.headers)
            .map(|part| [&*stem, &part.extension].concat())
            .collect()
    }

    pub(crate) fn with_schema_level(&self, directory: String, value: &Data) -> String {
        let name =
            value.schema.as_ref().and_then(|schema| schema.name.as_deref()).unwrap_or("null");
        match self.affix {
            Affix::None => directory,
            Affix::Prefix => format!("schema_name={name}{}{directory}", self.delimiter),
            Affix::Suffix => format!("{directory}{}schema_name={name}", self.delimiter),
        }
    }

    /// Fails as writing the record would.
    pub(crate) fn check(&self, record: &SinkRecord) -> Java<()> {
        if self.keys.is_some() && record.key.value.is_null() {
            return Err(Class::Data.because("store.kafka.keys is on, so every record needs a key"));
        }
        if self.headers.is_some() && record.headers.is_empty() {
            return Err(
                Class::Data.because("store.kafka.headers is on, so every record needs a header")
            );
        }
        if !record.value.value.is_null() {
            self.values.format.check(&record.value)?;
        }
        if let Some(keys) = &self.keys {
            // The sink wraps a key in a struct for Parquet.
            if keys.format == Format::Parquet { Format::Avro } else { keys.format }
                .check(&record.key)?;
        }
        match self.headers.as_ref().map(|headers| headers.format) {
            Some(Format::ByteArray) => Err(Class::Data.because("ByteArrayFormat cannot write headers; change headers.format.class")),
            Some(_) if record.headers.iter().any(|(_, header)| header.value.is_null()) => {
                Err(Class::Data.because("store.kafka.headers cannot write a null header; the value is written all the same"))
            }
            _ => Ok(()),
        }
    }
}
