//! One broker process of a cluster that we started.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::jars::class_path;
use crate::jvm::Jvm;

const CLUSTER_ID: &str = "ZnJhbmtlci10ZXN0LTAwMA";
const PROPERTIES_FILE: &str = "server.properties";
const DATA_DIR: &str = "data";

pub(crate) type Settings = BTreeMap<String, String>;

/// A node's listeners, on 127.0.0.1.
#[derive(Clone, Copy)]
pub(crate) struct Ports {
    pub clients: u16,
    pub controller: u16,
    pub behind_proxy: u16,
}

/// A broker that a test can kill, pause and restart.
pub struct Node {
    version: String,
    dir: PathBuf,
    ports: Ports,
    settings: Settings,
    jvm_flags: &'static [&'static str],
    jvm: Option<Jvm>,
}

impl Node {
    pub(crate) fn new(
        version: &str,
        dir: PathBuf,
        ports: Ports,
        mut settings: Settings,
        jvm_flags: &'static [&'static str],
    ) -> Self {
        settings.entry("log.dirs".into()).or_insert(DATA_DIR.into());
        Self { version: version.to_owned(), dir, ports, settings, jvm_flags, jvm: None }
    }

    /// `host:port` for clients that go to the broker directly.
    pub fn address(&self) -> String {
        loopback(self.ports.clients)
    }

    /// `host:port` for its proxy to forward to; see [`crate::ClusterBuilder::proxy_ports`].
    pub fn proxy_target(&self) -> String {
        loopback(self.ports.behind_proxy)
    }

    /// `host:port` of a listener; see [`crate::ClusterBuilder::listener`].
    pub fn listener(&self, name: &str) -> String {
        let mut listeners = self.settings["listeners"].split(',');
        let address =
            listeners.find_map(|listener| listener.strip_prefix(name)?.strip_prefix("://"));
        address.unwrap_or_else(|| panic!("no listener is called {name}")).to_owned()
    }

    /// The id of the process.
    pub fn pid(&self) -> u32 {
        self.jvm().pid()
    }

    /// Ends the process at once, as a crash does.
    pub fn kill(&mut self) {
        self.jvm = None;
    }

    /// Asks the process to hand its partitions over and end.
    pub fn begin_to_stop(&self) {
        self.jvm().signal(Signal::TERM);
    }

    /// The same, and waits until it has ended. It does not end while another node is paused.
    pub fn stop(&mut self) {
        self.begin_to_stop();
        self.jvm.take().into_iter().for_each(Jvm::await_end);
    }

    /// Has the node advertise another proxy from its next start.
    pub fn set_proxy_port(&mut self, port: u16) {
        let advertised = format!("PLAINTEXT://{},PROXY://{}", self.address(), loopback(port));
        self.settings.insert("advertised.listeners".into(), advertised);
    }

    /// Freezes the process. Its sockets stay open.
    pub fn pause(&self) {
        self.jvm().signal(Signal::STOP);
    }

    /// Lets a paused process go on.
    pub fn resume(&self) {
        self.jvm().signal(Signal::CONT);
    }

    /// Kills the process if it runs, starts it on the same ports and data, and waits until it is
    /// ready. That takes a quorum of the other nodes. Its replicas catch up afterwards.
    pub fn restart(&mut self) {
        self.kill();
        self.spawn();
        self.await_ready();
    }

    /// Starts to prepare the data directory, as KRaft requires.
    pub(crate) fn format(&self) -> Jvm {
        self.run(&["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", PROPERTIES_FILE])
    }

    pub(crate) fn spawn(&mut self) {
        self.jvm = Some(self.run(&["kafka.Kafka", PROPERTIES_FILE]));
    }

    pub(crate) fn await_ready(&mut self) {
        let marker = match self.settings.get("broker.id") {
            Some(id) => format!("[KafkaServer id={id}] started"),
            None => "Kafka Server started".to_owned(),
        };
        while let Err(printed) = self.jvm.as_mut().unwrap().await_line(&marker) {
            // ZooKeeper holds a killed broker's id until its session expires.
            assert!(printed.contains("NodeExistsException"), "{printed}");
            self.spawn();
        }
    }

    fn run(&self, main: &[&str]) -> Jvm {
        write_properties(&self.dir.join(PROPERTIES_FILE), &self.settings);
        Jvm::spawn_with(&class_path(&self.version), self.jvm_flags, &self.dir, main)
    }

    fn jvm(&self) -> &Jvm {
        self.jvm.as_ref().expect("the node was killed")
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
        if !std::thread::panicking() {
            fs::remove_dir_all(self.dir.join(&self.settings["log.dirs"])).unwrap();
        }
    }
}

pub(crate) fn loopback(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

pub(crate) fn write_properties(path: &Path, settings: &Settings) {
    let lines: String = settings.iter().map(|(key, value)| format!("{key}={value}\n")).collect();
    fs::write(path, lines).unwrap();
}
