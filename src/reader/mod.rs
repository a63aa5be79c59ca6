//! Reads a topic back from any cluster, and creates topics.

mod batch;
mod record;

pub use batch::Batch;
pub(crate) use batch::records_of;
pub use record::{BorrowedRecord, OwnedRecord, TimestampType};
