//! The progress line, the summary and the exit status.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use franker::Progress;
use franker_sink::manifest;

use super::Outlook;
use super::gate::Gate;
use crate::console;
use crate::signals::Signal;

const REDRAW_PAUSE: Duration = Duration::from_millis(200);

/// How a load ended.
pub(super) struct Report {
    pub signal: Option<Signal>,
    /// What closing the producer said.
    pub failure: Option<franker::Error>,
    /// The first position that was not sent.
    pub unsent: Option<String>,
    pub ending: Option<Ending>,
    /// Whether a manifest was asked for, and could not be written.
    pub lacks_manifest: bool,
}

/// How a load's transaction ended.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Committed,
    Aborted,
    Unknown,
}

impl Report {
    pub fn status(&self) -> ExitCode {
        match self {
            Self { lacks_manifest: true, .. } => ExitCode::FAILURE,
            // A signal that came too late must not make a script load everything again.
            Self { ending: Some(Ending::Committed), .. } => ExitCode::SUCCESS,
            Self { signal: Some(signal), .. } => signal.status().into(),
            Self { failure: None, unsent: None, .. } => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        }
    }

    pub fn for_manifest(&self) -> manifest::Ending {
        match self {
            Self { ending: Some(Ending::Aborted | Ending::Unknown), .. } => {
                manifest::Ending::NotCommitted
            }
            Self { failure: None, unsent: None, .. } => manifest::Ending::Complete,
            _ => manifest::Ending::CutShort,
        }
    }
}

pub(super) struct Meter {
    started: Instant,
    outlook: Outlook,
    /// False with `acks=0`.
    is_acknowledged: bool,
}

impl Meter {
    pub fn start(outlook: Outlook, is_acknowledged: bool) -> Self {
        Self { started: Instant::now(), outlook, is_acknowledged }
    }

    /// Keeps a progress line on the terminal until `work` is done.
    pub async fn show_progress<T>(&self, gate: &Gate, work: impl Future<Output = T>) -> T {
        let is_shown = io::stderr().is_terminal() && !self.outlook.is_typed;
        let result = tokio::select! {
            result = work => result,
            never = self.redraw(gate), if is_shown => match never {},
        };
        console::progress(String::new());
        result
    }

    async fn redraw(&self, gate: &Gate) -> std::convert::Infallible {
        let mut written_before = 0;
        loop {
            let since = Instant::now();
            tokio::time::sleep(REDRAW_PAUSE).await;
            let progress = gate.progress();
            let share = self.outlook.records.map_or(String::new(), |total| {
                format!("{}%: ", progress.written * 100 / total.max(1))
            });
            console::progress(format!(
                "{share}{}, {}, {} buffered",
                self.counts(progress),
                rate(progress.written - written_before, since.elapsed()),
                ByteSize::b(progress.buffered_bytes as u64),
            ));
            written_before = progress.written;
        }
    }

    pub fn summarize(&self, progress: Progress, report: &Report) {
        let how = if report.signal.is_some() { "interrupted" } else { "stopped" };
        match &report.unsent {
            Some(position) => console::note(format_args!("{how} before {position}")),
            None if report.signal.is_some() => console::note("interrupted after the last record"),
            None => {}
        }
        let elapsed = self.started.elapsed();
        let (counts, rate) = (self.counts(progress), rate(progress.written, elapsed));
        console::note(format_args!("{counts} in {:.2} s, {rate}", elapsed.as_secs_f64()));
        match report.ending {
            Some(Ending::Committed) => console::note("the transaction is committed"),
            Some(Ending::Aborted) => {
                console::note("nothing was loaded: the transaction is not committed")
            }
            Some(Ending::Unknown) => {
                console::note("either all was loaded or nothing: the commit got no answer")
            }
            None => {}
        }
    }

    fn counts(&self, progress: Progress) -> String {
        let Progress { written, not_written, unknown, .. } = progress;
        let verb = if self.is_acknowledged { "acknowledged" } else { "sent with acks=0" };
        let failed = match not_written + unknown {
            0 => "0 failed".to_owned(),
            failed => format!("{failed} failed ({not_written} not written, {unknown} unknown)"),
        };
        format!("{written} {verb}, {failed}")
    }
}

fn rate(records: u64, time: Duration) -> String {
    format!("{:.0} records/s", records as f64 / time.as_secs_f64().max(f64::MIN_POSITIVE))
}
