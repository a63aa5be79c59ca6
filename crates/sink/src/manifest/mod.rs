//! A manifest: what one run sent, and where each record belongs. `docs/verify.md` has the format.
//!
//! ```
//! use franker_sink::manifest::{Ending, Reader, Sent, Writer};
//! use franker_sink::{Record, Settings, Sink, Worker};
//!
//! let connector = Settings::from_iter([
//!     ("topics", "logs"),
//!     ("flush.size", "1"),
//!     ("format.class", "io.confluent.connect.s3.format.json.JsonFormat"),
//!     ("value.converter", "org.apache.kafka.connect.storage.StringConverter"),
//! ]);
//! let sink = Sink::new(connector, Worker::default())?;
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("run.manifest");
//!
//! let mut writer = Writer::create(&path, &sink, "id")?;
//! // The partition, the offset and the timestamp are those of the record's delivery.
//! let record = Record { offset: 41, value: Some(br#"{"id":7}"#), ..Record::new("logs") };
//! writer.add(&Sent::new(record))?;
//! writer.finish(Ending::Complete)?;
//!
//! let mut reader = Reader::open(&path)?;
//! let block = reader.next_block()?.unwrap();
//! let entry = block.entries().next().unwrap();
//! assert_eq!((entry.offset, entry.fate.directory.as_deref()), (41, Some("partition=0")));
//! # Ok::<(), franker_sink::Error>(())
//! ```

mod format;
mod id;
mod intent;
mod reader;
mod writer;

pub(crate) use format::row_checksum;
pub use format::{Block, Buckets, Destiny, End, Ending, Entry, Fate, Header, Objects, Uploads};
pub use id::Id;
pub(crate) use id::IdField;
pub use intent::Sent;
pub use reader::Reader;
pub use writer::{Summary, Writer};
