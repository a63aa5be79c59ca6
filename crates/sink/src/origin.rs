//! Where in a Kafka record something must be, for the sink to find it after its transforms.

use crate::Sink;
use crate::extractor::Extractor;
use crate::time::SimpleDateFormat;

#[derive(Clone, Debug, PartialEq)]
pub enum Carrier {
    Header(String),
    /// The names that lead to a field of the value.
    Field(Vec<String>),
    Timestamp,
    /// No part of the record.
    Nothing,
}

/// How a `TimestampConverter` wants its input.
#[derive(Clone, Debug)]
pub struct Conversion {
    pub format: Option<SimpleDateFormat>,
    /// In nanoseconds.
    pub unit: i128,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub carrier: Carrier,
    pub conversion: Option<Conversion>,
}

impl Origin {
    /// Of the time that decides the directory.
    pub fn of_time(sink: &Sink) -> Self {
        let carrier = match sink.extractor() {
            Some(Extractor::Header { name, .. }) => Carrier::Header(name.clone()),
            Some(Extractor::RecordField(path)) => Carrier::Field(steps(path)),
            Some(Extractor::Record) => Carrier::Timestamp,
            Some(Extractor::Wallclock) | None => Carrier::Nothing,
        };
        Self::of(carrier, sink)
    }

    /// Of a field of the stored value, by its dotted path.
    pub fn of_field(path: &str, sink: &Sink) -> Self {
        Self::of(Carrier::Field(steps(path)), sink)
    }

    fn of(carrier: Carrier, sink: &Sink) -> Self {
        let mut origin = Self { carrier, conversion: None };
        sink.transforms.iter().rev().for_each(|it| it.action.trace_back(&mut origin));
        origin
    }

    /// Whether it is this field, at the top of the value.
    pub fn is_field(&self, name: &str) -> bool {
        matches!(&self.carrier, Carrier::Field(path) if *path == [name])
    }
}

pub fn steps(path: &str) -> Vec<String> {
    path.split('.').map(str::to_owned).collect()
}
