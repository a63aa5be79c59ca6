//! Test data for Apache Kafka: event time, generated values, and the formats that Connect reads.
//!
//! ```
//! use franker::{ProducerRecord, blocking::Producer, broker::Broker};
//! use franker_testdata::events::{Clock, Fields, Generator, Plan};
//! use franker_testdata::time::{Stamps, Zone};
//! use franker_testdata::Format;
//!
//! let broker = Broker::start()?;
//! let producer = Producer::connect(broker.config())?;
//!
//! let clock = Clock::Between("2024-08-01".parse()?, "2024-09-01".parse()?);
//! let mut generator = Generator::built_in(Format::Json, Fields::default(), Zone::UTC)?;
//! let mut stamps = Stamps::default();
//! for event in (Plan { count: 31, clock, ..Plan::DEFAULT }).events()? {
//!     let made = generator.generate(&event)?;
//!     let mut record = ProducerRecord::new("events").key(made.key).value(made.value);
//!     stamps.at(event.time)?.for_each(|header| record.headers.push(header));
//!     producer.enqueue(record)?;
//! }
//! producer.close()?;
//!
//! let records = broker.records("events")?;
//! assert_eq!(records[4].header("createdate").unwrap(), b"2024-08-05T00:00:00.000000Z");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A service starts at [`Encoder`], which makes any serde value a [`franker::Serializer`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `avro` | `avro`: Avro schemas, and the formats `avro` and `connect-json` |
//! | `protobuf` | `protobuf`: `.proto` files, and the format `protobuf` |
//! | `registry` | `registry`: a client of Confluent's Schema Registry |

// With neither kind of schema, the code that would use one is left with nothing to do.
#![cfg_attr(
    not(all(feature = "avro", feature = "protobuf")),
    allow(unused, irrefutable_let_patterns, clippy::ptr_arg)
)]

#[macro_use]
mod error;

#[cfg(feature = "avro")]
pub mod avro;
pub mod events;
pub mod framing;
pub mod json;
#[cfg(feature = "protobuf")]
pub mod protobuf;
#[cfg(feature = "registry")]
pub mod registry;
pub mod time;

mod encoder;
mod random;
mod schema;

pub use encoder::{Encoded, Encoder, Format};
pub use error::{Error, Result};
pub use schema::Schema;
