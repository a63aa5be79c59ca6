//! Calls the one JVM that runs Apache's client for this process. `Call.java` has the format.

use std::io::{BufRead, BufReader, Write};
use std::iter;
use std::net::TcpStream;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::jars::DEFAULT_VERSION;
use crate::jvm::{Jvm, run_dir};

/// Longer than the timeouts of Apache's clients, whose errors say more.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<T> {
    Item(T),
    Error(String),
    End(()),
}

/// The items of the answer, as they arrive. Panics with Java's stack trace if the call fails.
pub fn stream<T: DeserializeOwned>(
    op: &'static str,
    mut arguments: Value,
) -> impl Iterator<Item = T> {
    arguments["op"] = op.into();
    let mut socket = TcpStream::connect(address()).expect("the Java helper has ended");
    socket.set_read_timeout(Some(SILENCE_TIMEOUT)).unwrap();
    socket.write_all(arguments.to_string().as_bytes()).unwrap();
    let mut lines = BufReader::with_capacity(1 << 16, socket).lines();
    iter::from_fn(move || {
        let line = lines.next().unwrap_or_else(|| panic!("the Java helper hung up during {op}"));
        let line = line.unwrap_or_else(|error| panic!("no answer to {op} from Java: {error}"));
        match serde_json::from_str(&line).unwrap() {
            Line::Item(item) => Some(item),
            Line::Error(trace) => panic!("{op} failed in Java: {trace}"),
            Line::End(()) => None,
        }
    })
    .fuse()
}

pub fn call<T: DeserializeOwned>(op: &'static str, arguments: Value) -> Vec<T> {
    stream(op, arguments).collect()
}

fn address() -> &'static str {
    static HELPER: OnceLock<(Mutex<Jvm>, String)> = OnceLock::new();
    let (_, address) = HELPER.get_or_init(|| {
        let mut jvm = Jvm::spawn(DEFAULT_VERSION, &run_dir("helper"), &["Helper"]);
        let line = jvm.expect_line("Helper listens on");
        let (_, address) = line.trim_end().rsplit_once('/').unwrap();
        (Mutex::new(jvm), address.to_owned())
    });
    address
}
