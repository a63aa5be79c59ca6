//! Counts what producers hold of the process, through Linux's `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use franker_checker::Held;

use crate::wait::within;

/// For a thread to leave the kernel's table, and for a proxy to close its side.
const TIME_TO_LET_GO: Duration = Duration::from_secs(20);

/// The state of the process before a producer starts. No other test may run in it meanwhile.
pub struct Census {
    sockets_before: BTreeSet<PathBuf>,
}

impl Census {
    /// Notes the sockets that are open now.
    pub fn take() -> Self {
        Self { sockets_before: sockets() }
    }

    /// What is still held once closed producers have had time to let go.
    pub fn left_over(&self, buffered_bytes: impl Fn() -> usize) -> Held {
        within(TIME_TO_LET_GO, || self.held(buffered_bytes()) == Held::default());
        self.held(buffered_bytes())
    }

    pub(crate) fn held(&self, bytes: usize) -> Held {
        let sockets = sockets().difference(&self.sockets_before).count();
        Held { bytes, threads: threads(), sockets }
    }
}

fn threads() -> usize {
    let names = own("task").filter_map(|task| fs::read_to_string(task.join("comm")).ok());
    names.filter(|name| name.starts_with("franker-")).count()
}

/// Each is named by its inode, as `socket:[123]`.
fn sockets() -> BTreeSet<PathBuf> {
    let files = own("fd").filter_map(|descriptor| fs::read_link(descriptor).ok());
    files.filter(|file| file.to_string_lossy().starts_with("socket:")).collect()
}

fn own(table: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/self/{table}")).expect("these tests need Linux");
    entries.flatten().map(|entry| entry.path())
}
