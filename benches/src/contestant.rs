//! The referee's side of a contestant: starts its process, and measures each heat from outside.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use nix::time::ClockId;
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::broker::Broker;
use crate::samples::{self, KEY_PREFIX, KEY_RANGE};
use crate::{programs, quantile};
use rules::workload::{HEADER, Keys, Mode, Workload, topic_name};

/// It connects, and learns of every topic.
const FIRST_HEAT: u64 = 1000;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Contestant {
    /// `Producer::enqueue`, awaited on tokio.
    Async,
    /// `blocking::Producer::enqueue`.
    Blocking,
    /// `Producer::send`, awaiting each delivery, with 10,000 outstanding.
    Deliveries,
    /// `franker perf`, by its own report.
    Perf,
    Java,
    FranzGo,
    Rdkafka,
    ConfluentKafka,
    Kacrab,
}

fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("none is hidden").get_name().to_owned()
}

impl Contestant {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Async | Self::Blocking | Self::Deliveries | Self::Perf)
    }

    pub fn name(self) -> String {
        format!("{}{}", if self.is_peer() { "" } else { "franker " }, name_of(self))
    }

    pub fn can_run(self, workload: &Workload) -> bool {
        let (mode, is_flood) = (workload.mode, workload.mode == Mode::Flood);
        match self {
            Self::Async => is_flood || mode == Mode::OneByOne,
            Self::Deliveries => is_flood,
            Self::Perf => is_flood && workload.topics == 1 && workload.keys != Keys::One,
            // The serializers are compared on one struct, in Rust.
            Self::Java | Self::FranzGo => !matches!(mode, Mode::Json | Mode::Avro),
            _ => true,
        }
    }

    fn command(self) -> Command {
        let with = |program: &PathBuf, argument: &str| {
            let mut command = Command::new(program);
            command.arg(argument);
            command
        };
        match self {
            Self::Async | Self::Blocking | Self::Deliveries => {
                with(&programs::OURS, &name_of(self))
            }
            Self::Rdkafka | Self::ConfluentKafka | Self::Kacrab => {
                with(&programs::RUST_PEERS, &name_of(self))
            }
            Self::Perf => with(&programs::FRANKER, "perf"),
            Self::FranzGo => Command::new(&*programs::FRANZ_GO),
            Self::Java => {
                let mut java =
                    with(&"java".into(), "-Dorg.slf4j.simpleLogger.defaultLogLevel=error");
                java.args([
                    "-XX:+UseParallelGC",
                    "-Xmx1g",
                    "-cp",
                    &programs::JAVA_CLASS_PATH,
                    "Racer",
                ]);
                java
            }
        }
    }
}

/// What one heat showed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub records_per_second: f64,
    pub cpu_nanos_per_record: f64,
    pub wire_bytes_per_record: f64,
    pub records_per_batch: Option<f64>,
    /// Resident, since the process started.
    pub peak_bytes: Option<f64>,
    pub p50_micros: Option<f64>,
    pub p99_micros: Option<f64>,
}

/// A contestant on one workload. Its process lasts from heat to heat, and so stays warm.
pub struct Entrant<'a> {
    pub contestant: Contestant,
    workload: &'a Workload,
    broker: &'a Broker<'a>,
    files: TempDir,
    /// `perf` has one for each heat instead.
    process: Option<Process>,
}

struct Process {
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl<'a> Entrant<'a> {
    pub fn start(
        contestant: Contestant,
        workload: &'a Workload,
        broker: &'a Broker<'a>,
    ) -> Result<Self> {
        let mut entrant =
            Self { contestant, workload, broker, files: tempfile::tempdir()?, process: None };
        std::fs::write(entrant.file("ca.pem"), broker.certificate().unwrap_or_default())?;
        if contestant == Contestant::Perf {
            std::fs::write(entrant.file("values"), samples::values(workload.values)?.join("\n"))?;
            return Ok(entrant);
        }
        samples::write(workload, BufWriter::new(File::create(entrant.file("samples"))?))?;
        let mut command = contestant.command();
        command.arg(name_of(workload.mode)).arg(workload.threads.to_string());
        command.arg(entrant.file("samples")).args(entrant.settings());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (output, (relay, lines)) =
            (BufReader::new(child.stdout.take().expect("it is piped")), mpsc::channel());
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| relay.send(it))
        });
        entrant.process = Some(Process { child, lines });
        Ok(entrant)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    fn settings(&self) -> Vec<String> {
        let mut settings = self.workload.settings();
        settings.push(format!("bootstrap.servers={}", self.broker.address()));
        if self.workload.is_tls {
            settings.extend(["security.protocol=SSL", "ssl.truststore.type=PEM"].map(String::from));
            settings.push(format!("ssl.truststore.location={}", self.file("ca.pem").display()));
        }
        if self.workload.mode == Mode::Transactions {
            settings.push(format!("transactional.id={}", name_of(self.contestant)));
        }
        settings
    }

    /// Runs ever longer heats until it is warm. Returns the records that take about `time`.
    pub fn warm_up(&mut self, time: Duration) -> Result<u64> {
        // The JVM compiles as it goes, on the same cores.
        let warm = time.mul_f64(if self.contestant == Contestant::Java { 4.0 } else { 0.5 });
        self.heat(FIRST_HEAT)?;
        let (start, mut records, mut last_rate) = (Instant::now(), FIRST_HEAT, 0.0);
        loop {
            let rate = self.heat(records)?.records_per_second;
            let wanted = (rate * time.as_secs_f64()) as u64;
            // While a longer heat is much faster, what a heat costs at its ends still counts.
            let is_steady = rate < last_rate * 1.3 && wanted < records * 4;
            if is_steady && start.elapsed() > warm {
                return Ok(wanted.max(records));
            }
            if !is_steady {
                records = (wanted / 3).clamp(records * 3 / 2, records * 30);
            }
            last_rate = rate;
        }
    }

    /// Fails unless the broker received exactly so many records.
    pub fn heat(&mut self, records: u64) -> Result<Score> {
        let before = self.broker.received()?;
        let score = match &mut self.process {
            Some(process) => process.heat(records),
            None => self.perf(records),
        }?;
        let after = self.broker.received()?;
        let (received, batches) = (after.records - before.records, after.batches - before.batches);
        ensure!(received == records, "{records} records were sent, and {received} received");
        Ok(Score {
            wire_bytes_per_record: (after.bytes - before.bytes) as f64 / records as f64,
            records_per_batch: (batches > 0).then(|| records as f64 / batches as f64),
            ..score
        })
    }

    /// All its CPU time so far, if its process lasts.
    pub fn cpu_time(&self) -> Result<Option<Duration>> {
        self.process.as_ref().map(Process::cpu_time).transpose()
    }

    fn perf(&self, records: u64) -> Result<Score> {
        let Workload { threads, keys, .. } = self.workload;
        let mut flags =
            format!("--json --payload-in-order --num-records {records} --threads {threads}");
        if *keys == Keys::Varied {
            flags += &format!(" --key-distribution random --record-key-range {KEY_RANGE}");
            flags += &format!(" --key-prefix {KEY_PREFIX} --header {}={}", HEADER.0, HEADER.1);
        }
        let mut perf = self.contestant.command();
        perf.args(flags.split(' ')).args(["--topic", &topic_name(0), "--payload-file"]);
        perf.arg(self.file("values")).arg("--command-property").args(self.settings());
        let output = perf.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        let figure = |name: &str| report[name].as_f64().with_context(|| format!("no {name}"));
        Ok(Score {
            records_per_second: figure("records_per_second")?,
            cpu_nanos_per_record: figure("cpu_ns_per_record")?,
            ..Score::default()
        })
    }
}

impl Process {
    fn heat(&mut self, records: u64) -> Result<Score> {
        let (cpu_before, start) = (self.cpu_time()?, Instant::now());
        writeln!(self.child.stdin.as_mut().expect("it is piped"), "{records}")?;
        let line = self.lines.recv_timeout(PATIENCE).map_err(|cause| match cause {
            RecvTimeoutError::Timeout => anyhow!("it hung"),
            RecvTimeoutError::Disconnected => anyhow!("it ended with an error"),
        })?;
        let (wall, cpu) = (start.elapsed(), self.cpu_time()? - cpu_before);

        let nanos = line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let micros =
            |share| (!nanos.is_empty()).then(|| quantile(nanos.iter().copied(), share) / 1e3);
        Ok(Score {
            records_per_second: records as f64 / wall.as_secs_f64(),
            cpu_nanos_per_record: cpu.as_nanos() as f64 / records as f64,
            peak_bytes: Some(peak_bytes(self.child.id())? as f64),
            p50_micros: micros(0.5),
            p99_micros: micros(0.99),
            ..Score::default()
        })
    }

    /// User and system time, of all its threads.
    fn cpu_time(&self) -> Result<Duration> {
        Ok(ClockId::pid_cpu_clock_id(Pid::from_raw(self.child.id() as i32))?.now()?.into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The most memory that a running process has had resident.
pub fn peak_bytes(process: u32) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kib.context("the process has ended")?.trim().parse::<u64>()? << 10)
}
