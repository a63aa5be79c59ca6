//! Flags that several subcommands share. They mean what they mean in kcat.

mod cluster;
mod delimiter;
mod time;
mod topic;
mod value;

pub use cluster::{Cluster, ClusterArgs, is_acknowledged, without_secret};
pub use delimiter::Delimiter;
pub use time::{EventTime, TimeArgs, Timestamp, parse_duration};
pub use topic::TopicArgs;
pub use value::{ValueArgs, registry};

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

/// A mistake on the command line that clap cannot see, or must not quote.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub &'static str);

/// Parses the command line, or exits with help or an error.
pub fn parse<T: clap::Parser>() -> T {
    T::try_parse().unwrap_or_else(|mut error| {
        if may_quote_a_secret(&error) {
            error.insert(ContextKind::InvalidArg, ContextValue::String("<hidden>".to_owned()));
            let tip = "-X takes one KEY=VALUE, in quotes if it has spaces";
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

/// A stray word may be part of a setting: `-X sasl.password hunter2`.
fn may_quote_a_secret(error: &clap::Error) -> bool {
    let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg) else { return false };
    let is_flag =
        |arg: OsString| ["-X", "--set"].iter().any(|flag| arg.to_string_lossy().starts_with(flag));
    let has_settings = || std::env::args_os().any(is_flag);
    error.kind() == ErrorKind::UnknownArgument
        && !word.starts_with('-')
        && (word.contains('=') || has_settings())
}
