//! Races `franker produce` against kcat, and `franker gen` against rdkafka, and prints a table.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use race::ack_broker::AckBroker;
use race::broker::{Broker, Kafka};
use race::contestant::{Contestant, Entrant, peak_bytes};
use race::programs::FRANKER;
use race::{median, samples};
use rules::workload::{Workload, topic_name};

/// With franker's guarantees, and bytes as the only limit of a batch.
const KCAT_FLAGS: &str = "-P -F /dev/null -X enable.idempotence=true -X batch.num.messages=1000000";

/// With its defaults it pauses for up to a second whenever its queue is full.
const KCAT_READ_FLAGS: &str = "-C -F /dev/null -e -q -X queued.min.messages=10000000 -X queued.max.messages.kbytes=1000000 -X fetch.wait.max.ms=10";

/// Races the franker command. It needs kcat, and Linux for the memory.
#[derive(Parser)]
struct Args {
    /// The size of each file.
    #[arg(long, default_value_t = 1000)]
    megabytes: usize,
    #[arg(long, value_delimiter = ',', default_value = "lines,json,csv")]
    formats: Vec<Format>,
    /// Generated events in each heat; 0 leaves that race out.
    #[arg(long, default_value_t = 5_000_000)]
    events: u64,
    /// Sizes of input, in megabytes, for which to report the peak memory.
    #[arg(long, value_delimiter = ',', default_value = "100,10000")]
    memory: Vec<usize>,
    /// Heats for each contestant, taken in turns. The median is reported.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Lines,
    Json,
    Csv,
}

impl Format {
    fn flags(self) -> &'static str {
        match self {
            Self::Lines => "produce",
            Self::Json => "produce --format json --key-from user --time-from createdate",
            Self::Csv => "produce --format csv --key-from user --time-from createdate",
        }
    }

    /// Writes about so many megabytes, and returns the number of records.
    fn write(self, megabytes: usize, out: impl Write) -> Result<u64> {
        let workload = if let Self::Lines = self { Workload::SMALL } else { Workload::EVENTS };
        let mut lines: Vec<Vec<u8>> =
            samples::values(workload.values)?.into_iter().map(Vec::from).collect();
        let mut out = BufWriter::with_capacity(1 << 20, out);
        if let Self::Csv = self {
            let parse = |line: &Vec<u8>| serde_json::from_slice::<serde_json::Map<_, _>>(line);
            let rows = lines.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
            writeln!(out, "{}", rows[0].keys().cloned().collect::<Vec<_>>().join(","))?;
            let cells = |row: &serde_json::Map<_, _>| {
                row.values().map(|it| it.to_string().replace('"', "")).collect::<Vec<_>>()
            };
            lines = rows.iter().map(|row| cells(row).join(",").into()).collect();
        }
        let count = megabytes * 1_000_000 * lines.len()
            / lines.iter().map(|it| it.len() + 1).sum::<usize>();
        lines.iter_mut().for_each(|line| line.push(b'\n'));
        lines.iter().cycle().take(count).try_for_each(|line| out.write_all(line))?;
        out.flush()?;
        Ok(count as u64)
    }
}

struct Race {
    args: Args,
    broker: Broker<'static>,
}

fn main() -> Result<()> {
    let broker = Broker::Acknowledging(AckBroker::start(&Workload::EVENTS)?);
    let race = Race { args: Args::parse(), broker };
    println!(
        "| Race | franker, k records/s | Peer | Peer, k records/s | Ratio |\n|---|--:|---|--:|--:|"
    );
    race.args.formats.iter().try_for_each(|&format| race.file(format))?;
    if race.args.events > 0 {
        race.events()?;
    }
    race.consume()?;
    race.start_up()?;
    println!("\n| Input | MB | Peak memory |\n|---|--:|--:|");
    for &format in &race.args.formats {
        race.args.memory.iter().try_for_each(|&megabytes| race.memory(format, megabytes))?;
    }
    Ok(())
}

impl Race {
    fn command(&self, program: &Path, flags: &str) -> Command {
        command(program, flags, &self.broker)
    }

    /// The seconds that `send` takes. It returns the records that the broker must have received.
    fn time(&self, send: impl FnOnce() -> Result<u64>) -> Result<f64> {
        let (before, start) = (self.broker.received()?.records, Instant::now());
        let (sent, seconds) = (send()?, start.elapsed().as_secs_f64());
        let received = self.broker.received()?.records - before;
        ensure!(received == sent, "{sent} records were sent, and {received} received");
        Ok(seconds)
    }

    /// Records a second, from the start of the process to its end.
    fn rate(&self, command: &mut Command, records: u64) -> Result<f64> {
        let seconds = self.time(|| succeed(command).map(|()| records))?;
        Ok(records as f64 / seconds)
    }

    fn report(
        &self,
        name: &str,
        peer: &str,
        mut heat: impl FnMut() -> Result<[f64; 2]>,
    ) -> Result<()> {
        let rates = (0..self.args.rounds).map(|_| heat()).collect::<Result<Vec<_>>>()?;
        let [ours, theirs] = [0, 1].map(|at| median(rates.iter().map(|it| it[at] / 1000.0)));
        println!("| {name} | {ours:.0} | {peer} | {theirs:.0} | {:.2} |", ours / theirs);
        Ok(())
    }

    fn file(&self, format: Format) -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let records = format.write(self.args.megabytes, file.as_file())?;
        file.as_file().sync_all()?;
        let pipe = |program, flags, records| {
            self.rate(self.command(program, flags).stdin(File::open(&file)?), records)
        };
        // To kcat, a header line is one more record.
        let lines = records + u64::from(matches!(format, Format::Csv));
        self.report(&format!("{format:?}"), "kcat", || {
            Ok([
                pipe(&FRANKER, format.flags(), records)?,
                pipe("kcat".as_ref(), KCAT_FLAGS, lines)?,
            ])
        })
    }

    fn events(&self) -> Result<()> {
        let records = self.args.events;
        let mut peer = Entrant::start(Contestant::Rdkafka, &Workload::EVENTS, &self.broker)?;
        peer.heat(1000)?;
        self.report("gen", "rdkafka", || {
            let ours =
                self.rate(&mut self.command(&FRANKER, &format!("gen -n {records}")), records)?;
            Ok([ours, peer.heat(records)?.records_per_second])
        })
    }

    /// Kafka, since reading needs a log. Each prints the values as lines.
    fn consume(&self) -> Result<()> {
        const RECORDS: u64 = 5_000_000;
        let kafka = Kafka::start()?;
        kafka.topic.set_config("retention.bytes", "-1");
        let broker = Broker::Kafka(&kafka);
        Entrant::start(Contestant::Blocking, &Workload::SMALL, &broker)?.heat(RECORDS)?;
        let read = |program: &Path, flags: &str| {
            let (mut command, start) = (command(program, flags, &broker), Instant::now());
            let mut child = command.stdout(Stdio::piped()).spawn()?;
            let bytes = io::copy(child.stdout.as_mut().expect("it is piped"), &mut io::sink())?;
            ensure!(
                child.wait()?.success() && bytes == RECORDS * 101,
                "{command:?} read {bytes} bytes"
            );
            Ok(RECORDS as f64 / start.elapsed().as_secs_f64())
        };
        self.report("consume", "kcat", || {
            Ok([read(&FRANKER, "consume -e")?, read("kcat".as_ref(), KCAT_READ_FLAGS)?])
        })
    }

    /// From the start of the process to its end, with one record acknowledged.
    fn start_up(&self) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new()?;
        writeln!(file, "one")?;
        println!("\n| One record | ms |\n|---|--:|");
        let kcat = Path::new("kcat");
        let entries = [
            ("franker", &**FRANKER, "produce"),
            ("kcat", kcat, KCAT_FLAGS),
            ("kcat, not idempotent", kcat, "-P -F /dev/null"),
        ];
        for (name, program, flags) in entries {
            let once = |_| self.rate(self.command(program, flags).stdin(File::open(&file)?), 1);
            let rates = (0..21).map(once).collect::<Result<Vec<_>>>()?;
            println!("| {name} | {:.1} |", 1000.0 / median(rates.into_iter()));
        }
        Ok(())
    }

    /// The peak is read once all the input is written, while the process waits for its end.
    fn memory(&self, format: Format, megabytes: usize) -> Result<()> {
        let send = || {
            let mut child = self.command(&FRANKER, format.flags()).stdin(Stdio::piped()).spawn()?;
            let records = format.write(megabytes, child.stdin.as_mut().expect("it is piped"))?;
            println!("| {format:?} | {megabytes} | {} MiB |", peak_bytes(child.id())? >> 20);
            ensure!(child.wait()?.success(), "franker failed");
            Ok(records)
        };
        self.time(send).map(drop)
    }
}

fn command(program: &Path, flags: &str, broker: &Broker<'_>) -> Command {
    let mut command = Command::new(program);
    command.args(flags.split(' ')).args(["-b", broker.address(), "-t", &topic_name(0)]);
    command.stderr(Stdio::null());
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}
