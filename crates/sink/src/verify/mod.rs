//! Checks that a sink filed every record of a [`manifest`](crate::manifest), and only reads.
//!
//! ```no_run
//! use franker_sink::store::Store;
//! use franker_sink::verify::{self, Options, Verdict};
//!
//! # async fn check() -> Result<(), Box<dyn std::error::Error>> {
//! let store = Store::open("s3://lake")?;
//! let report = verify::verify("run.manifest", &store, &Options::default()).await?;
//! assert_eq!(report.verdict, Verdict::Passed, "{:?}", report.causes);
//! # Ok(()) }
//! ```

mod align;
mod causes;
mod chart;
mod dead_letters;
mod fetch;
mod head;
mod judge;
mod misreading;
mod names;
mod report;
mod rows;
mod run;
mod sightings;
mod survey;
mod tail;

use std::path::Path;
use std::time::{Duration, Instant};

use dead_letters::DeadLetters;
pub use report::{Counts, Directory, Finding, Kind, Report, Verdict};
use run::Run;
use survey::Survey;

use crate::store::{Store, StoreError};

const PAUSE: Duration = Duration::from_secs(1);
/// The objects of one upload appear one by one, so a gap is a loss only once all is quiet.
const QUIET_TIME: Duration = Duration::from_secs(10);

/// How to verify.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The cluster that has the dead letter topic. Without it, dead letters stay unchecked.
    pub cluster: Option<franker::Config>,
    /// How long to wait for records that are not there yet. By default it looks once.
    pub timeout: Duration,
    /// Whether a run passes with records that the connector's settings keep from being uploaded.
    pub allow_held: bool,
}

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The manifest cannot be read, or its run cannot be judged.
    #[error(transparent)]
    Manifest(#[from] crate::Error),
    /// The store cannot be listed or read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The dead letter topic cannot be read.
    #[error("cannot read the dead letter topic: {0}")]
    DeadLetters(franker::Error),
}

/// Compares the store and the dead letter topic with a manifest, until there is nothing to wait for.
///
/// It needs a tokio runtime with I/O and time. It decodes objects on that runtime's blocking
/// threads, but reads the manifest and judges on the caller's.
pub async fn verify(
    manifest: impl AsRef<Path>,
    store: &Store,
    options: &Options,
) -> Result<Report, VerifyError> {
    let started = Instant::now();
    let run = Run::load(manifest.as_ref())?;
    let (mut survey, mut letters) = (Survey::new(&run, store), DeadLetters::new(&run, options));
    let (mut last, mut changed_at) = (None, started);
    loop {
        let has_news = survey.refresh().await? | letters.refresh().await?;
        let (report, is_pending) = match last.take().filter(|_| !has_news) {
            Some(unchanged) => unchanged,
            None => {
                changed_at = Instant::now();
                judge::judge(&run, &survey, &letters, options.allow_held)?
            }
        };
        let may_fill = report.counts.lost > 0 && changed_at.elapsed() < QUIET_TIME;
        let left = options.timeout.saturating_sub(started.elapsed());
        if left.is_zero() || !(is_pending || may_fill) {
            return Ok(report);
        }
        last = Some((report, is_pending));
        tokio::time::sleep(PAUSE.min(left)).await;
    }
}
