//! Makes records that a sink accepts, each with an id and a time. The model checks every one.

mod form;
mod spell;

use franker::{ProducerRecord, SerializedRecord};
use franker_testdata::time::Zone as TextZone;
use franker_testdata::{Encoder, Format, framing};
use serde_json::{Map, Value as Json};

use crate::convert::Kind;
use crate::explain::Trace;
use crate::origin::{Carrier, Origin, steps};
use crate::partitioner::Partitioner;
use crate::worker::Jvm;
use crate::{Error, Outcome, Place, Record, Sink, Zone};
pub(crate) use form::Form;

/// For a sink that stores headers, and so refuses a record with none.
const SPARE_HEADER: &str = "franker.spare";

/// A record that franker made up for a sink.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct TestRecord {
    pub partition: i32,
    /// Epoch milliseconds.
    pub timestamp: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Vec<u8>)>,
}

impl TestRecord {
    /// For the model, at offset 0.
    pub fn as_record<'a>(&'a self, topic: &'a str) -> Record<'a> {
        Record {
            topic,
            partition: self.partition,
            offset: 0,
            timestamp: self.timestamp,
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            headers: self.headers.iter().map(|(name, value)| (&**name, Some(&**value))).collect(),
        }
    }

    /// For the producer.
    pub fn to_send<'a>(&'a self, topic: &'a str) -> SerializedRecord<'a> {
        let record = ProducerRecord::new(topic).partition(self.partition).timestamp(self.timestamp);
        let record = record.key(self.key.as_deref()).value(self.value.as_deref());
        self.headers.iter().fold(record, |record, (name, value)| record.header(name, value))
    }
}

/// How fields become a value's bytes.
#[derive(Clone, Debug)]
enum Shape {
    /// As the value converter reads them, with a schema made up if it needs one.
    Free,
    /// In an envelope with this schema.
    Envelope(Json),
    Framed(Encoder),
}

/// What the made-up records of [`closing`](crate::closing) and [`cases`](crate::cases) look like.
#[derive(Clone, Debug)]
pub struct Template<'a> {
    pub(crate) sink: &'a Sink,
    pub(crate) topic: String,
    pub(crate) now: i64,
    pub(crate) time: Origin,
    id: Vec<String>,
    fields: Json,
    shape: Shape,
}

impl<'a> Template<'a> {
    /// Records with only the fields that the connector's settings ask for, and the field `id`.
    /// `now` is the present, in epoch milliseconds.
    pub fn new(sink: &'a Sink, topic: &str, now: i64) -> Self {
        let mut fields = Json::Object(Map::new());
        if let Partitioner::Field(names) = &sink.partitioner {
            for name in names {
                if let Carrier::Field(path) = Origin::of_field(name, sink).carrier {
                    set(&mut fields, &path, "test".into());
                }
            }
        }
        let (topic, time) = (topic.to_owned(), Origin::of_time(sink));
        Self { sink, topic, now, time, id: Vec::new(), fields, shape: Shape::Free }.id_field("id")
    }

    /// Takes the other fields, and their schema, from `value`. One that is no JSON object lends
    /// none. An Avro or Protobuf value needs the `encoder` that framed it.
    pub fn like(mut self, value: &[u8], encoder: Option<&Encoder>) -> Result<Self, Error> {
        if let Some(format) = self.sink.registry_format() {
            let encoder = encoder.ok_or_else(needs_schema)?;
            self.fields = unframe(value, format, encoder).map_err(|cause| {
                Error::Input(format!("the sample value cannot be decoded: {cause}"))
            })?;
            self.shape = Shape::Framed(encoder.clone().zone(TextZone::UTC));
        } else if let Ok(Json::Object(mut members)) = serde_json::from_slice(value) {
            let is_envelope = self.reads_envelopes() && members.contains_key("schema");
            self.fields = match members.get("payload").filter(|_| is_envelope).cloned() {
                Some(payload) => {
                    self.shape = Shape::Envelope(members.remove("schema").unwrap_or_default());
                    payload
                }
                None => members.into(),
            };
        }
        Ok(self)
    }

    /// Puts the id where the stored value has it at this dotted path, after the transforms.
    #[must_use]
    pub fn id_field(self, path: &str) -> Self {
        match Origin::of_field(path, self.sink).carrier {
            Carrier::Field(id) => Self { id, ..self },
            _ => Self { id: steps(path), ..self },
        }
    }

    /// Without the sample's data, if no schema asks for it. The id keeps its type.
    pub(crate) fn bare(&self) -> Option<Self> {
        if !matches!(self.shape, Shape::Free) || self.reads_envelopes() {
            return None;
        }
        let mut bare = Self { id: self.id.clone(), ..Self::new(self.sink, &self.topic, self.now) };
        if self.has_numeric_id() {
            set(&mut bare.fields, &self.id, 0.into());
        }
        Some(bare)
    }

    pub(crate) fn has_numeric_id(&self) -> bool {
        let id = self.id.iter().try_fold(&self.fields, |value, name| value.get(name));
        id.is_some_and(Json::is_number)
    }

    fn reads_envelopes(&self) -> bool {
        matches!(&self.sink.value_converter.kind, Kind::Json(json) if json.reads_envelopes())
    }

    /// A record in any form that a worker in `zone` stores by `time`.
    pub(crate) fn stored(
        &self,
        id: &Json,
        time: i64,
        zone: &Zone,
    ) -> Result<(TestRecord, Place), Error> {
        let attempts = Form::ALL.into_iter().filter_map(|form| self.in_form(id, time, form, zone));
        let mut first_error = None;
        for attempt in attempts {
            match attempt {
                Ok(made) => return Ok(made),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| not_stored("it has no time that the sink reads")))
    }

    /// `None` if the form does not apply, and an error unless it is stored by `time`.
    pub(crate) fn in_form(
        &self,
        id: &Json,
        time: i64,
        form: Form,
        zone: &Zone,
    ) -> Option<Result<(TestRecord, Place), Error>> {
        let own_zone = self.sink.partitioner.by_time().map_or(zone, |it| &it.zone);
        let spelled = form.spell(time, own_zone, self.time.conversion.as_ref())?;
        let is_right = |place: &Place| {
            let is_near = |found| (time - form.slack()..=time).contains(&found);
            self.time.carrier == Carrier::Nothing || place.time.is_some_and(is_near)
        };
        let record = self.make(id, Some(spelled), form == Form::Logical);
        Some(record.and_then(|record| match self.outcome(&record, zone)? {
            Outcome::Stored(place) if is_right(&place) => Ok((record, place)),
            other => Err(not_stored(
                other.failure().map_or("its time is misread", |it| &it.exception.cause),
            )),
        }))
    }

    pub(crate) fn outcome(&self, record: &TestRecord, zone: &Zone) -> Result<Outcome, Error> {
        let (record, jvm) = (record.as_record(&self.topic), Jvm { zone, now: self.now });
        Ok(self.sink.follow(&record, jvm, &mut Trace::default())?.outcome)
    }

    /// The key is the id, so that on a compacted topic it replaces nobody's record.
    pub(crate) fn make(
        &self,
        id: &Json,
        time: Option<Json>,
        is_logical: bool,
    ) -> Result<TestRecord, Error> {
        let sink = self.sink;
        let key = spell::bytes(&sink.key_converter, id, None);
        let mut record = TestRecord { timestamp: self.now, key, ..TestRecord::default() };
        let (mut fields, mut logical) = (self.fields.clone(), None);
        set(&mut fields, &self.id, id.clone());
        let header = |name: &str, value: &Json, logical| {
            spell::bytes(&sink.header_converter, value, logical).map(|it| (name.to_owned(), it))
        };
        match (&self.time.carrier, time) {
            (Carrier::Header(name), Some(time)) => {
                record.headers.extend(header(name, &time, is_logical.then_some(&[])));
            }
            (Carrier::Field(path), time) => {
                set(&mut fields, path, time.unwrap_or_default());
                logical = is_logical.then_some(&path[..]);
            }
            (Carrier::Timestamp, Some(time)) => record.timestamp = time.as_i64().unwrap_or(-1),
            _ => {}
        }
        if record.headers.is_empty() && sink.layout.headers.is_some() {
            record.headers.extend(header(SPARE_HEADER, &0.into(), None));
        }
        record.value = Some(match &self.shape {
            Shape::Free => {
                spell::bytes(&sink.value_converter, &fields, logical).ok_or_else(needs_schema)?
            }
            Shape::Envelope(schema) => {
                serde_json::json!({ "schema": schema, "payload": fields }).to_string().into()
            }
            Shape::Framed(encoder) => {
                let mut bytes = Vec::new();
                encoder.encode(&fields.to_string(), &mut bytes).map_err(not_stored)?;
                bytes
            }
        });
        Ok(record)
    }
}

fn unframe(value: &[u8], format: Format, encoder: &Encoder) -> franker_testdata::Result<Json> {
    let (_, mut body) = framing::split(value)?;
    if format == Format::Protobuf {
        (_, body) = framing::split_indexes(body)?;
    }
    let mut json = Vec::new();
    encoder.binary_schema()?.to_json(body, &TextZone::UTC, &mut json)?;
    Ok(serde_json::from_slice(&json).unwrap_or_default())
}

fn set(root: &mut Json, path: &[String], new: Json) {
    let field = path.iter().fold(root, |value, name| {
        if !value.is_object() {
            *value = Map::new().into();
        }
        &mut value[name]
    });
    *field = new;
}

fn needs_schema() -> Error {
    Error::Input("cannot make up a record: value.converter needs a registered schema".into())
}

fn not_stored(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("cannot make up a record that the sink stores: {cause}"))
}
