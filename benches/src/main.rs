//! Runs each contestant in turn against a broker that only acknowledges, and prints a table.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use race::ack_broker::AckBroker;
use race::contestants::{Contestant, Timing, WARM_UP_RECORDS};
use race::workload::{Heat, Shape};

/// Races franker against other Kafka producers.
#[derive(Parser)]
struct Args {
    #[arg(long, value_delimiter = ',', default_value = "small")]
    shapes: Vec<Shape>,
    /// All of them by default.
    #[arg(long, value_delimiter = ',')]
    contestants: Vec<Contestant>,
    #[arg(long, value_delimiter = ',', default_value = "262144,16384")]
    batch_sizes: Vec<usize>,
    #[arg(long, default_value_t = 12)]
    partitions: i32,
    /// Sending threads, which share one producer.
    #[arg(long, default_value_t = 1)]
    threads: u64,
    /// Records in each heat. The default depends on the shape.
    #[arg(long)]
    records: Option<u64>,
    /// Heats for each contestant, taken in turns. The median is reported.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Runs one heat, given as JSON, and prints its timing.
    #[arg(long, hide = true)]
    heat: Option<String>,
}

#[derive(Clone, Copy)]
struct Score {
    records_per_second: f64,
    cpu_nanos_per_record: f64,
    wire_bytes_per_record: f64,
}

fn main() -> Result<()> {
    let mut args = Args::parse();
    if let Some(json) = &args.heat {
        let (contestant, heat): (Contestant, Heat) = serde_json::from_str(json)?;
        println!("{}", serde_json::to_string(&contestant.run(&heat)?)?);
        return Ok(());
    }
    if args.contestants.is_empty() {
        args.contestants = Contestant::value_variants().to_vec();
    }
    let broker = AckBroker::start(args.partitions)?;
    println!(
        "| Shape | Batch | Producer | k records/s | CPU ns/record | Wire B/record | Rate to best peer | CPU to best peer |"
    );
    println!("|---|---|---|--:|--:|--:|--:|--:|");
    for &shape in &args.shapes {
        for &batch_size in &args.batch_sizes {
            let records = args.records.unwrap_or(shape.records());
            let heat = Heat {
                bootstrap: broker.address.clone(),
                shape,
                batch_size,
                records,
                threads: args.threads,
            };
            let mut scores = vec![Vec::new(); args.contestants.len()];
            for _ in 0..args.rounds {
                for (&contestant, scores) in args.contestants.iter().zip(&mut scores) {
                    scores.push(
                        run(contestant, &heat, &broker)
                            .with_context(|| format!("{contestant:?}"))?,
                    );
                }
            }
            print_rows(
                &heat,
                args.contestants
                    .iter()
                    .copied()
                    .zip(scores.iter().map(|all| median(all)))
                    .collect(),
            );
        }
    }
    Ok(())
}

fn run(contestant: Contestant, heat: &Heat, broker: &AckBroker) -> Result<Score> {
    let json = serde_json::to_string(&(contestant, heat))?;
    let output = Command::new(std::env::current_exe()?)
        .args(["--heat", &json])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the heat failed");
    let timing: Timing = serde_json::from_slice(&output.stdout)?;
    let (received, sent) = (broker.take_received(), heat.records + WARM_UP_RECORDS);
    ensure!(
        received.records == sent,
        "{sent} records were sent, and {} received",
        received.records
    );
    Ok(Score {
        records_per_second: heat.records as f64 / timing.wall.as_secs_f64(),
        cpu_nanos_per_record: timing.cpu.as_nanos() as f64 / heat.records as f64,
        wire_bytes_per_record: received.bytes as f64 / sent as f64,
    })
}

fn median(scores: &[Score]) -> Score {
    let of = |field: fn(&Score) -> f64| race::median(scores.iter().map(field));
    Score {
        records_per_second: of(|score| score.records_per_second),
        cpu_nanos_per_record: of(|score| score.cpu_nanos_per_record),
        wire_bytes_per_record: of(|score| score.wire_bytes_per_record),
    }
}

fn print_rows(heat: &Heat, rows: Vec<(Contestant, Score)>) {
    let peers =
        || rows.iter().filter(|(contestant, _)| contestant.is_peer()).map(|(_, score)| score);
    let best_rate = peers().map(|score| score.records_per_second).reduce(f64::max);
    let best_cpu = peers().map(|score| score.cpu_nanos_per_record).reduce(f64::min);
    let ratio = |value: f64, best: Option<f64>| {
        best.map(|best| format!("{:.2}", value / best)).unwrap_or_default()
    };
    for (contestant, score) in &rows {
        println!(
            "| {:?} | {} KiB | {contestant:?} | {:.0} | {:.0} | {:.1} | {} | {} |",
            heat.shape,
            heat.batch_size >> 10,
            score.records_per_second / 1000.0,
            score.cpu_nanos_per_record,
            score.wire_bytes_per_record,
            ratio(score.records_per_second, best_rate),
            ratio(score.cpu_nanos_per_record, best_cpu),
        );
    }
}
