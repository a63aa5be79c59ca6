//! Races `franker sink verify` against `zcat | jq` over the same objects, and prints a table.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use franker::broker::Broker;
use race::contestant::peak_bytes;
use race::median;
use race::programs::FRANKER;

const PARTITIONS: i32 = 6;
const CONNECTOR: &str = "
topics=events
flush.size=10000
format.class=io.confluent.connect.s3.format.json.JsonFormat
s3.compression.type=gzip
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false
partitioner.class=io.confluent.connect.storage.partitioner.HourlyPartitioner
locale=en
timezone=UTC
timestamp.extractor=franker.connect.HeaderTimestampExtractor
timestamp.header=createdate
";
const GEN: &str = "gen -t events -z lz4 --seed 1 --from 2024-08-01 --to 2024-08-08 --late 2%:3h \
                   --connector connector --manifest manifest";
const FILE: &str = "sink run --connector connector --store store --flush";
const VERIFY: &str = "sink verify --manifest manifest --store store --json";
/// The least that a check by hand does: it takes out the ids, and compares them with nothing.
const BY_HAND: &str = "find store -name '*.gz' -exec zcat {} + | jq -c .id | wc -l";

/// Races the franker command. It needs zcat and jq, and Linux for the memory.
#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 10_000_000)]
    records: u64,
    /// Heats for each contestant, taken in turns. The median is reported.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Keep the manifest and the objects in this folder, and use those that it has.
    #[arg(long)]
    keep: Option<PathBuf>,
}

struct Race<'a> {
    records: u64,
    folder: &'a Path,
}

fn main() -> Result<()> {
    let (args, scratch) = (Args::parse(), tempfile::tempdir()?);
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    let race = Race { records: args.records, folder };
    if !folder.join("store").exists() {
        race.fill_store()?;
    }
    let heats = (0..args.rounds).map(|_| Ok([race.verify()?, race.by_hand()?]));
    let heats = heats.collect::<Result<Vec<_>>>()?;
    let [ours, theirs] = [0, 1].map(|at| median(heats.iter().map(|heat| heat[at])));
    println!("| Records | verify, s | zcat and jq, s | Ratio | Peak memory of verify |");
    println!("|--:|--:|--:|--:|--:|");
    let (ratio, peak) = (theirs / ours, race.peak_memory()?);
    println!("| {} | {ours:.2} | {theirs:.2} | {ratio:.1} | {peak} |", race.records);
    Ok(())
}

impl Race<'_> {
    fn franker(&self, line: &str) -> Command {
        let mut command = Command::new(&*FRANKER);
        command.args(line.split_whitespace());
        command.current_dir(self.folder);
        command
    }

    fn fill_store(&self) -> Result<()> {
        fs::create_dir_all(self.folder)?;
        fs::write(self.folder.join("connector"), CONNECTOR)?;
        let broker = Broker::builder().partitions(PARTITIONS).memory_limit(usize::MAX).start()?;
        for line in [&format!("{GEN} -n {}", self.records), FILE] {
            let mut command = self.franker(&format!("{line} -b {}", broker.bootstrap_servers()));
            ensure!(command.stdout(Stdio::null()).status()?.success(), "{command:?} failed");
        }
        Ok(())
    }

    /// Seconds from the start of the process to its end. `count` finds the records in its output.
    fn time(
        &self,
        command: &mut Command,
        count: fn(&serde_json::Value) -> Option<u64>,
    ) -> Result<f64> {
        let (start, output) = (Instant::now(), command.stderr(Stdio::inherit()).output()?);
        let seconds = start.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{command:?} failed");
        let found = count(&serde_json::from_slice(&output.stdout)?);
        ensure!(found == Some(self.records), "{command:?} found {found:?} records");
        Ok(seconds)
    }

    fn verify(&self) -> Result<f64> {
        self.time(&mut self.franker(VERIFY), |report| report["stored"].as_u64())
    }

    fn by_hand(&self) -> Result<f64> {
        let mut shell = Command::new("sh");
        self.time(shell.args(["-c", BY_HAND]).current_dir(self.folder), |lines| lines.as_u64())
    }

    /// The kernel forgets the peak when the process ends, so it is read until then.
    fn peak_memory(&self) -> Result<String> {
        let mut child = self.franker(VERIFY).stdout(Stdio::null()).spawn()?;
        let mut peak = 0;
        while child.try_wait()?.is_none() {
            peak = peak_bytes(child.id()).unwrap_or(peak);
            thread::sleep(Duration::from_millis(1));
        }
        Ok(format!("{} MB", peak / 1_000_000))
    }
}
