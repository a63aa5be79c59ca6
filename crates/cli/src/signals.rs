//! Ctrl-C and SIGTERM.

use std::io;
use std::time::Duration;

#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};
#[cfg(windows)]
use tokio::signal::windows;

use crate::console;

/// Signals this close together count as one: `timeout`, for one, sends each twice.
const ECHO_TIME: Duration = Duration::from_millis(200);

/// A request to stop, with its number on Unix.
#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt = 2,
    Terminate = 15,
}

impl Signal {
    /// The exit status that shells give a process which this signal ended.
    pub fn status(self) -> u8 {
        128 + self as u8
    }
}

/// Once this is made, neither signal ends the process any more.
#[cfg(unix)]
pub struct Signals(unix::Signal, unix::Signal);
#[cfg(windows)]
pub struct Signals(windows::CtrlC, windows::CtrlBreak);

impl Signals {
    #[cfg(unix)]
    pub fn catch() -> io::Result<Self> {
        Ok(Self(unix::signal(SignalKind::interrupt())?, unix::signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    pub fn catch() -> io::Result<Self> {
        Ok(Self(windows::ctrl_c()?, windows::ctrl_break()?))
    }

    /// After a first signal: says `what` is being waited for, and returns at a second.
    pub async fn again(&mut self, what: &str) {
        let ignore_all = async {
            loop {
                self.next().await;
            }
        };
        let _: Result<(), _> = tokio::time::timeout(ECHO_TIME, ignore_all).await;
        console::note(format_args!("waiting for {what}; Ctrl-C again gives up"));
        self.next().await;
    }

    /// Cancel safe.
    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal::Interrupt,
            _ = self.1.recv() => Signal::Terminate,
        }
    }
}
