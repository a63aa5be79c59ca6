//! Races `franker produce` against kcat, and `franker gen` against rdkafka, and prints a table.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use race::ack_broker::AckBroker;
use race::contestants::{Contestant, WARM_UP_RECORDS};
use race::median;
use race::workload::{Heat, Shape, TOPIC, samples};

const BATCH_SIZE: usize = 256 << 10;
/// With franker's guarantees, and bytes as the only limit of a batch.
const KCAT_FLAGS: &str = "-P -F /dev/null -X enable.idempotence=true -X batch.num.messages=1000000";

/// Races the franker command. It needs kcat, and Linux for the memory.
#[derive(Parser)]
struct Args {
    /// A release build of the command.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/release/franker"))]
    franker: PathBuf,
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
        let shape = if let Self::Lines = self { Shape::Small } else { Shape::Event };
        let mut lines: Vec<_> = samples(shape).into_iter().map(|it| it.value).collect();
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
    broker: AckBroker,
}

fn main() -> Result<()> {
    let race = Race { args: Args::parse(), broker: AckBroker::start(12)? };
    println!(
        "| Race | franker, k records/s | Peer | Peer, k records/s | Ratio |\n|---|--:|---|--:|--:|"
    );
    race.args.formats.iter().try_for_each(|&format| race.file(format))?;
    let peers =
        Contestant::value_variants().iter().filter(|it| it.is_peer() && race.args.events > 0);
    peers.copied().try_for_each(|peer| race.events(peer))?;
    println!("\n| Input | MB | Peak memory |\n|---|--:|--:|");
    for &format in &race.args.formats {
        race.args.memory.iter().try_for_each(|&megabytes| race.memory(format, megabytes))?;
    }
    Ok(())
}

impl Race {
    fn command(&self, program: &Path, flags: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(flags.split(' '))
            .args(["-b", &self.broker.address, "-t", TOPIC])
            .stderr(Stdio::null());
        command
    }

    fn check_count(&self, sent: u64) -> Result<()> {
        let received = self.broker.take_received().records;
        ensure!(received == sent, "{sent} records were sent, and {received} received");
        Ok(())
    }

    /// Records a second, from the start of the process to its end.
    fn rate(&self, command: &mut Command, records: u64) -> Result<f64> {
        let start = Instant::now();
        ensure!(command.status()?.success(), "{command:?} failed");
        let rate = records as f64 / start.elapsed().as_secs_f64();
        self.check_count(records).map(|()| rate)
    }

    fn report(&self, name: &str, peer: &str, heat: impl Fn() -> Result<[f64; 2]>) -> Result<()> {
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
                pipe(&self.args.franker, format.flags(), records)?,
                pipe("kcat".as_ref(), KCAT_FLAGS, lines)?,
            ])
        })
    }

    fn events(&self, peer: Contestant) -> Result<()> {
        let (bootstrap, records) = (self.broker.address.clone(), self.args.events);
        let heat =
            Heat { bootstrap, shape: Shape::Event, batch_size: BATCH_SIZE, records, threads: 1 };
        self.report("gen", &format!("{peer:?}"), || {
            let ours = self.rate(
                &mut self.command(&self.args.franker, &format!("gen -n {records}")),
                records,
            )?;
            let theirs = records as f64 / peer.run(&heat)?.wall.as_secs_f64();
            self.check_count(records + WARM_UP_RECORDS).map(|()| [ours, theirs])
        })
    }

    /// The peak is read once all the input is written, while the process waits for its end.
    fn memory(&self, format: Format, megabytes: usize) -> Result<()> {
        let mut child =
            self.command(&self.args.franker, format.flags()).stdin(Stdio::piped()).spawn()?;
        let records = format.write(megabytes, child.stdin.as_mut().expect("it is piped"))?;
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
        ensure!(child.wait()?.success(), "franker failed");
        println!("| {format:?} | {megabytes} | {} |", peak.trim());
        self.check_count(records)
    }
}
