//! Reads a topic back from any cluster, and creates topics. There are no consumer groups.
//!
//! ```
//! use franker::reader::{self, Reader, Start};
//!
//! # #[tokio::main] async fn main() -> franker::Result<()> {
//! # let broker = franker::broker::Broker::start()?;
//! # let config = broker.config();
//! reader::create_topic(&config, "orders", 3).await?;
//! let all = reader::read_all(&config, "orders").await?;
//!
//! let mut tail = Reader::builder(&config, "orders").start(Start::BeforeEnd(10)).open().await?;
//! while let Some(batch) = tail.next_batch().await? {
//!     for record in batch.records() {
//!         println!("{} {:?}", record.offset, record.value);
//!     }
//! }
//! # Ok(()) }
//! ```
//!
//! The async functions need a tokio runtime with I/O and time; those in [`blocking`] need none.

pub(crate) mod aborted;
mod batch;
pub mod blocking;
mod builder;
mod create;
mod cursor;
mod handle;
mod link;
mod list;
mod metadata;
mod record;
mod requests;
mod retry;

pub use batch::Batch;
#[cfg(feature = "broker")]
pub(crate) use batch::records_of;
pub use builder::{Builder, IsolationLevel, Start};
pub use create::{Creation, create_topic};
pub use handle::{Reader, read_all};
pub use list::list_topics;
pub use record::{BorrowedRecord, OwnedRecord, TimestampType};
