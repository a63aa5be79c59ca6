//! Kafka Connect: a real worker, and its classes on their own.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::jars::{self, DEFAULT_VERSION};
use crate::jvm::{Jvm, run_dir};
use crate::{Kafka, eventually};

/// What `ConnectClasses.java` answers to each case of a kind.
pub fn ask_classes(kind: &str, cases: &Value) -> Vec<Value> {
    let dir = run_dir("classes");
    fs::write(dir.join("cases.json"), cases.to_string()).unwrap();
    let main = ["ConnectClasses", kind, "cases.json", "answers.json"];
    Jvm::spawn(DEFAULT_VERSION, &dir, &main).expect_success();
    serde_json::from_slice(&fs::read(dir.join("answers.json")).unwrap()).unwrap()
}

/// A worker in distributed mode, with `RecordingSink.java` as a plugin.
pub struct Worker {
    _jvm: Jvm,
    dir: PathBuf,
    address: String,
}

impl Worker {
    /// Starts one in `zone`. `converters` are lines for its properties file.
    pub fn start(kafka: &Kafka, zone: &str, converters: &str) -> Self {
        let dir = run_dir("connect");
        let services = dir.join("plugins/sink/META-INF/services");
        fs::create_dir_all(&services).unwrap();
        fs::write(services.join("org.apache.kafka.connect.sink.SinkConnector"), "RecordingSink")
            .unwrap();
        let copy = Command::new("cp")
            .arg("-r")
            .arg(jars::classes().join("."))
            .arg(dir.join("plugins/sink"))
            .status();
        assert!(copy.unwrap().success());

        let mut file = format!(
            "bootstrap.servers={}\ngroup.id=connect\nlisteners=http://127.0.0.1:0\n\
             plugin.path=plugins\nplugin.discovery=service_load\n\
             offset.storage.partitions=1\nstatus.storage.partitions=1\n{converters}\n",
            kafka.bootstrap_servers
        );
        for topic in ["config", "offset", "status"] {
            file += &format!(
                "{topic}.storage.topic=connect-{topic}\n{topic}.storage.replication.factor=1\n"
            );
        }
        fs::write(dir.join("worker.properties"), file).unwrap();

        let mut jvm =
            Jvm::spawn(DEFAULT_VERSION, &dir, &["ConnectWorker", zone, "worker.properties"]);
        let line = jvm.expect_line("REST server listening at");
        let address =
            line.rsplit("http://").next().unwrap().trim().trim_end_matches('/').to_owned();
        let worker = Self { _jvm: jvm, dir, address };
        eventually("the worker to be healthy", || worker.request("GET /health", "").0 == 200);
        worker
    }

    /// Its properties file.
    pub fn file(&self) -> PathBuf {
        self.dir.join("worker.properties")
    }

    /// Creates a connector, and waits until this many of its tasks run.
    pub fn create(&self, name: &str, settings: &Value, tasks: usize) {
        let (status, answer) =
            self.request(&format!("PUT /connectors/{name}/config"), &settings.to_string());
        assert_eq!(status, 201, "{answer}");
        eventually("the tasks to run", || {
            let (_, answer) = self.request(&format!("GET /connectors/{name}/status"), "");
            assert!(!answer.contains("FAILED"), "{answer}");
            answer.matches("RUNNING").count() == 1 + tasks
        });
    }

    /// The lines that a connector's tasks have written so far.
    pub fn delivered(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.dir.join(format!("{name}.jsonl"))).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn request(&self, line: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let headers = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        write!(stream, "{line} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer.split(' ').nth(1).unwrap().parse().unwrap(), answer)
    }
}
