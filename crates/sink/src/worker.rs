//! The Connect worker that runs the sink.

use crate::{Settings, Zone};

/// What is known of the worker. For the rest the model assumes the usual, and says so.
#[derive(Clone, Debug, Default)]
pub struct Worker {
    /// Its converters serve a connector that names none.
    pub settings: Option<Settings>,
    /// The default zone of its JVM.
    pub zone: Option<Zone>,
}

/// What Java code takes from its process.
#[derive(Clone, Copy)]
pub(crate) struct Jvm<'a> {
    pub zone: &'a Zone,
    pub now: i64,
}
