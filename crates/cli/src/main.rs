//! The `franker` command.
//!
//! [`args`] and [`commands`] turn arguments into working objects. A [`load`] sends what a source
//! gives it: [`input`] or [`events`]. [`output`] prints records, and [`console`] everything else.

mod args;
mod commands;
mod console;
mod events;
mod input;
mod load;
mod output;
mod perf;
mod signals;

use std::process::ExitCode;

use args::Usage;
use commands::Command;
use franker::ErrorKind;

const USAGE_STATUS: u8 = 2;

fn main() -> ExitCode {
    console::show_library_warnings();
    args::parse::<Command>().run().unwrap_or_else(|error| {
        console::error(format_args!("{error:#}"));
        let kind = error.downcast_ref().map(franker::Error::kind);
        if error.is::<Usage>()
            || error.is::<franker_sink::Error>()
            || kind == Some(ErrorKind::Config)
        {
            ExitCode::from(USAGE_STATUS)
        } else {
            ExitCode::FAILURE
        }
    })
}
