//! `partitioner.class`: a record's directory.

use crate::data::Value;
use crate::error::{Class, Error, Java};
use crate::extractor::{Extractor, nested};
use crate::time::{DAY, HOUR, JodaPattern};
use crate::{Settings, SinkRecord, Zone};

const KEY: &str = "partitioner.class";
const PACKAGE: &str = "io.confluent.connect.storage.partitioner.";
const LEVELS: [&str; 4] = ["'year'=YYYY", "'month'=MM", "'day'=dd", "'hour'=HH"];

#[derive(Debug)]
pub enum Partitioner {
    Default,
    Field(Vec<String>),
    Time(Box<TimePartitioner>),
}

#[derive(Debug)]
pub struct TimePartitioner {
    pub extractor: Extractor,
    pub duration: i64,
    pub zone: Zone,
    pub pattern: JodaPattern,
    /// What `pattern` was made from.
    pub path_format: String,
    pub locale: String,
}

impl Partitioner {
    pub fn new(settings: &mut Settings, delimiter: &str) -> Result<Self, Error> {
        let Some(class) = settings.filled(KEY)? else { return Ok(Self::Default) };
        let (duration, format) = match class.strip_prefix(PACKAGE).unwrap_or_default() {
            "DefaultPartitioner" => return Ok(Self::Default),
            "FieldPartitioner" => {
                return settings.required_list("partition.field.name").map(Self::Field);
            }
            "HourlyPartitioner" => (HOUR, LEVELS.join(delimiter)),
            "DailyPartitioner" => (DAY, LEVELS[..3].join(delimiter)),
            "TimeBasedPartitioner" => {
                let duration =
                    settings.number("partition.duration.ms")?.filter(|&millis| millis >= 0);
                let duration = duration.ok_or_else(|| {
                    settings.invalid("partition.duration.ms", "must be set, and not negative")
                })?;
                (duration, settings.required("path.format")?)
            }
            _ if !class.contains('.') => {
                return Err(settings.invalid(
                    KEY,
                    format_args!("must be a full name, as in {PACKAGE}DailyPartitioner"),
                ));
            }
            _ => return Err(settings.unmodelled(KEY, "names a custom class")),
        };
        let format = format.strip_suffix(delimiter).unwrap_or(&format);
        if format.is_empty() {
            return Err(settings.invalid("path.format", "must be more than a delimiter"));
        }
        let zone = settings
            .required("timezone")?
            .parse()
            .map_err(|problem| settings.invalid("timezone", problem))?;
        let locale = settings.required("locale")?;
        let pattern = JodaPattern::new(format, &locale, &zone, settings)?;
        Ok(Self::Time(Box::new(TimePartitioner {
            extractor: Extractor::new(settings)?,
            duration,
            zone,
            pattern,
            path_format: format.to_owned(),
            locale,
        })))
    }

    pub fn by_time(&self) -> Option<&TimePartitioner> {
        if let Self::Time(partitioner) = self { Some(partitioner) } else { None }
    }

    /// The directory, and the start of the bucket. `time` is the extractor's answer.
    pub fn directory(
        &self,
        record: &SinkRecord,
        time: Option<i64>,
        delimiter: &str,
    ) -> Java<(String, Option<i64>)> {
        match self {
            Self::Default => Ok((format!("partition={}", record.partition), None)),
            Self::Field(names) => {
                let levels = names
                    .iter()
                    .map(|name| Ok(format!("{name}={}", field_text(&record.value.value, name)?)));
                Ok((levels.collect::<Java<Vec<_>>>()?.join(delimiter), None))
            }
            Self::Time(partitioner) => {
                let time =
                    time.ok_or_else(|| Class::Partition.because("the record has no timestamp"))?;
                partitioner.bucket(time).map(|(directory, start)| (directory, Some(start)))
            }
        }
    }
}

impl TimePartitioner {
    pub fn bucket(&self, time: i64) -> Java<(String, i64)> {
        let start = self.zone.bucket_start(time, self.duration);
        let bucket = start.and_then(|start| Some((self.pattern.print(start, &self.zone)?, start)));
        let cause = if self.duration == 0 {
            "partition.duration.ms is 0; make it positive"
        } else {
            "the time is out of range"
        };
        bucket.ok_or_else(|| Class::Arithmetic.because(cause))
    }
}

fn field_text(root: &Value, name: &str) -> Java<String> {
    if !matches!(root, Value::Struct(_)) {
        let found = root.type_name();
        return Err(Class::Partition.because(format_args!(
            "FieldPartitioner needs a Struct, not {found}; use a converter with schemas"
        )));
    }
    let Some((Some(schema), value)) = nested(root, name) else {
        return Err(Class::Data
            .because(format_args!("the value has no field {name}; check partition.field.name")));
    };
    let class = match value {
        Value::String(text) => return Ok(text.clone()),
        Value::Null
        | Value::Boolean(_)
        | Value::Int8(_)
        | Value::Int16(_)
        | Value::Int32(_)
        | Value::Int64(_) => return Ok(value.to_string()),
        Value::Date(_) => Class::ClassCast,
        _ => Class::Partition,
    };
    Err(class.because(format_args!(
        "the field {name} has the type {}; it must be an integer, a string or a boolean",
        schema.type_name()
    )))
}
