//! Standard error: messages, and below them on a terminal one line of progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::{DefaultFields, FormatFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::escape_controls;

const CLEAR_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be cleared.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";
/// A warning that comes back after this long a silence is news again.
const WARNING_MEMORY: Duration = Duration::from_secs(600);

static CONSOLE: Mutex<Console> =
    Mutex::new(Console { progress: String::new(), warnings: Vec::new(), errors: Vec::new() });

struct Console {
    progress: String,
    /// Each with the time when it last came.
    warnings: Vec<(String, Instant)>,
    errors: Vec<String>,
}

fn console() -> MutexGuard<'static, Console> {
    CONSOLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Console {
    /// Writes `message` over the progress line and the terminal's `^C`, and the progress below.
    fn draw(&self, message: Option<&str>) {
        let mut text = Vec::new();
        if io::stderr().is_terminal() {
            text.extend(CLEAR_LINE.bytes());
        }
        if let Some(message) = message {
            escape_controls(message.as_bytes(), &mut text);
            text.push(b'\n');
        }
        if !self.progress.is_empty() {
            text.extend([WRAP_OFF, &self.progress, WRAP_ON].concat().bytes());
        }
        // There is nowhere to report this failure, and records matter more.
        let _ = io::stderr().write_all(&text);
    }
}

/// Replaces the progress line, which is for terminals only. An empty one removes it.
pub fn progress(line: String) {
    let mut console = console();
    if console.progress != line {
        console.progress = line;
        console.draw(None);
    }
}

pub fn note(message: impl Display) {
    console().draw(Some(&message.to_string()));
}

/// Prints a warning, unless it repeats a recent one.
pub fn warning(message: impl Display) {
    let (message, mut console) = (message.to_string(), console());
    console.warnings.retain(|(_, at)| at.elapsed() < WARNING_MEMORY);
    match console.warnings.iter_mut().find(|(earlier, _)| *earlier == message) {
        Some((_, at)) => *at = Instant::now(),
        None => {
            console.draw(Some(&format!("warning: {message}")));
            console.warnings.push((message, Instant::now()));
        }
    }
}

/// Prints an error, unless it is an earlier one again, at most with a place in front.
pub fn error(message: impl Display) {
    let (message, mut console) = (message.to_string(), console());
    if !console.errors.iter().any(|earlier| message.ends_with(earlier)) {
        console.draw(Some(&format!("error: {message}")));
        console.errors.push(message);
    }
}

pub fn has_shown_error() -> bool {
    !console().errors.is_empty()
}

/// "1 record", "2 records".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn show_library_warnings() {
    tracing_subscriber::registry().with(LevelFilter::WARN).with(ToConsole).init();
}

struct ToConsole;

impl<S: Subscriber> Layer<S> for ToConsole {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        let _ = DefaultFields::new().format_fields(Writer::new(&mut message), event);
        if *event.metadata().level() == Level::ERROR { error(message) } else { warning(message) }
    }
}
