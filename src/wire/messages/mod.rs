//! One table for each request and its response.

mod api_versions;
mod init_producer_id;
mod metadata;
mod produce;

pub use api_versions::*;
pub use init_producer_id::*;
pub use metadata::*;
pub use produce::*;
