//! Predicts where Confluent's S3 sink puts a record, without Kafka Connect or S3.
//!
//! ```
//! use franker_sink::{Outcome, Record, Settings, Sink, Worker};
//!
//! let connector = Settings::from_iter([
//!     ("topics", "oops"),
//!     ("flush.size", "1"),
//!     ("format.class", "io.confluent.connect.s3.format.json.JsonFormat"),
//!     ("value.converter", "org.apache.kafka.connect.storage.StringConverter"),
//!     ("partitioner.class", "io.confluent.connect.storage.partitioner.HourlyPartitioner"),
//!     ("locale", "en"),
//!     ("timezone", "UTC"),
//!     ("timestamp.extractor", "franker.connect.HeaderTimestampExtractor"),
//!     ("timestamp.header", "createdate"),
//! ]);
//! let worker = Worker { zone: Some("Asia/Seoul".parse()?), ..Worker::default() };
//! let sink = Sink::new(connector, worker)?;
//!
//! let record = Record {
//!     value: Some(b"paid"),
//!     headers: vec![("createdate", Some(b"2000-01-01T00:00:00.000Z"))],
//!     ..Record::new("oops")
//! };
//! let Outcome::Stored(place) = sink.predict(&record, 0)?.outcome else { panic!() };
//! assert_eq!(place.directory, "year=1999/month=12/day=31/hour=15"); // Nine hours early.
//! # Ok::<(), franker_sink::Error>(())
//! ```
//!
//! [`Sink::predict`] follows one record, and [`Sink::explain`] says how. [`Rotation`] groups stored
//! records into objects. Whatever is outside the model gives an [`Error`], never a guess.
//!
//! On the model, [`cases`] makes the records that would expose a wrong sink, [`run`] stands in for
//! the sink, and [`verify`] compares a [`store`] with the [`manifest`] of a run.

pub mod cases;
pub mod closing;
pub mod data;
pub mod manifest;
pub mod run;
pub mod store;
pub mod verify;

mod convert;
mod error;
mod explain;
mod extractor;
mod layout;
mod origin;
mod outcome;
mod partitioner;
mod policy;
mod record;
mod rotation;
mod settings;
mod sink;
mod template;
mod time;
mod transform;
mod traps;
mod worker;

pub use error::{Class, Error, Exception};
pub use explain::{Explanation, Step};
pub use layout::{Format, Layout};
pub use outcome::{Failure, Outcome, Place, Prediction, Stage};
pub use record::{Record, SinkRecord};
pub use rotation::{Object, Rotation};
pub use settings::Settings;
pub use sink::Sink;
pub use template::{Template, TestRecord};
pub use time::{Zone, rfc3339};
pub use worker::Worker;
