//! What a failure leads to: `errors.*` and `behavior.on.null.values`.

use crate::{Error, Failure, Outcome, Settings};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tombstones {
    Fail,
    Ignore { are_reported: bool },
    Write,
}

#[derive(Debug)]
pub struct Policy {
    pub tolerates: bool,
    pub dead_letter_topic: Option<String>,
    pub has_context_headers: bool,
    logs: bool,
    pub tombstones: Tombstones,
}

impl Policy {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let are_reported = settings.flag("report.null.values.to.dlq", true)?;
        let modes = [
            ("fail", Tombstones::Fail),
            ("ignore", Tombstones::Ignore { are_reported }),
            ("write", Tombstones::Write),
        ];
        Ok(Self {
            tolerates: settings
                .choice("errors.tolerance", &[("none", false), ("all", true)])?
                .unwrap_or(false),
            dead_letter_topic: settings.filled("errors.deadletterqueue.topic.name")?,
            has_context_headers: settings
                .flag("errors.deadletterqueue.context.headers.enable", false)?,
            logs: settings.flag("errors.log.enable", false)?,
            tombstones: settings
                .choice("behavior.on.null.values", &modes)?
                .unwrap_or(Tombstones::Fail),
        })
    }

    /// Whether Connect gives the task a way to report a record.
    pub fn has_reporter(&self) -> bool {
        self.dead_letter_topic.is_some() || self.logs
    }

    /// For a failure that Connect handles: in a converter or a transform, or reported by the task.
    pub fn handle(&self, failure: Failure) -> Outcome {
        match (self.tolerates, self.dead_letter_topic.is_some()) {
            (true, true) => Outcome::DeadLetter(failure),
            (true, false) => Outcome::Skipped(failure),
            (false, also_dead_letter) => Outcome::Stops { failure, also_dead_letter },
        }
    }

    /// For a failure that the task reports if it can.
    pub fn report(&self, failure: Failure) -> Outcome {
        if self.has_reporter() { self.handle(failure) } else { stops(failure) }
    }
}

/// For a failure that nothing catches.
pub fn stops(failure: Failure) -> Outcome {
    Outcome::Stops { failure, also_dead_letter: false }
}

/// What the names of a dead letter's context headers start with.
pub(crate) const CONTEXT_PREFIX: &str = "__connect.errors.";
