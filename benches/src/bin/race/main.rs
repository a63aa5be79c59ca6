//! The referee: runs each contestant in turn on each workload, and reports.

mod chart;
mod lane;
mod programme;
mod standings;
mod tables;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use lane::Lane;
use programme::Part;
use race::ack_broker::AckBroker;
use race::broker::{Broker, Kafka};
use race::contestant::{Contestant, Entrant};
use rules::workload::Workload;
use standings::Standings;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");

/// Races franker against other Kafka producers. It needs Linux, a JDK, Maven and Go.
#[derive(Parser)]
struct Args {
    /// All of them by default.
    #[arg(long, value_delimiter = ',')]
    parts: Vec<Part>,
    /// All of them by default.
    #[arg(long, value_delimiter = ',')]
    contestants: Vec<Contestant>,
    /// Only workloads whose label holds one of these; repeatable.
    #[arg(long)]
    only: Vec<String>,
    /// Heats for each contestant, taken in turns. The median is reported.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// About how long a heat lasts.
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Put the tables and the chart in docs/.
    #[arg(long, conflicts_with_all = ["contestants", "only"])]
    write: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut kafka = None;
    for part in or_all(&args.parts) {
        // A broker that is left running takes from the others' cores.
        kafka = kafka.filter(|_| part.needs_kafka());
        if part.needs_kafka() && kafka.is_none() {
            kafka = Some(args.warm_kafka()?);
        }
        let name = part.to_possible_value().expect("none is hidden");
        let publish = |page, table: String| {
            if args.write { replace_section(page, name.get_name(), &table) } else { Ok(()) }
        };
        if part == Part::Idle {
            publish("race.md", args.idle().inspect(|table| println!("{table}"))?)?;
            continue;
        }
        let all = args.run(part, kafka.as_ref())?;
        println!("{}", tables::summary(&all));
        publish("performance.md", tables::summary(&all))?;
        publish("race.md", tables::details(&all))?;
        if args.write && part == Part::Client {
            chart::draw(&all[..all.len() / 2], &Path::new(DOCS).join("race.svg"))?;
        }
    }
    Ok(())
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> Vec<T> {
    if chosen.is_empty() { T::value_variants() } else { chosen }.to_vec()
}

impl Args {
    fn wants(&self, workload: &Workload) -> bool {
        self.only.is_empty() || self.only.iter().any(|it| standings::label(workload).contains(it))
    }

    /// So that whoever goes first does not pay for the JVM's compiling.
    fn warm_kafka(&self) -> Result<Kafka> {
        let kafka = Kafka::start()?;
        let broker = Broker::Kafka(&kafka);
        for workload in Part::Kafka.workloads() {
            Entrant::start(Contestant::Blocking, &workload, &broker)?
                .warm_up(Duration::from_secs(4))?;
        }
        Ok(kafka)
    }

    fn run(&self, part: Part, kafka: Option<&Kafka>) -> Result<Vec<Standings>> {
        let run = |workload| {
            let broker = match kafka {
                Some(kafka) => Broker::Kafka(kafka),
                None => Broker::Acknowledging(AckBroker::start(workload)?),
            };
            let standings =
                self.race(workload, &broker).with_context(|| standings::label(workload))?;
            println!("{}", tables::details(std::slice::from_ref(&standings)));
            Ok(standings)
        };
        part.workloads().iter().filter(|it| self.wants(it)).map(run).collect()
    }

    fn race(&self, workload: &Workload, broker: &Broker<'_>) -> Result<Standings> {
        let entered = or_all(&self.contestants).into_iter().filter(|it| it.can_run(workload));
        let mut lanes: Vec<_> = entered.map(|it| Lane::new(it, workload, broker)).collect();
        // A heat is affected by the one before, so none may always follow the same.
        let (mut turns, mut rng) = (Vec::from_iter(&mut lanes), fastrand::Rng::with_seed(1));
        for _ in 0..self.rounds {
            rng.shuffle(&mut turns);
            turns
                .iter_mut()
                .try_for_each(|lane| lane.heat(Duration::from_secs_f64(self.seconds)))?;
        }
        Ok(Standings::new(*workload, &lanes))
    }

    /// A table of the CPU time that each uses with nothing to send, from a second after a heat.
    fn idle(&self) -> Result<String> {
        let broker = Broker::Acknowledging(AckBroker::start(&Workload::SMALL)?);
        let mut field = Vec::new();
        for contestant in or_all(&self.contestants) {
            let mut entrant = Entrant::start(contestant, &Workload::SMALL, &broker)?;
            entrant.heat(10_000)?;
            field.push(entrant);
        }
        let after = |seconds| {
            std::thread::sleep(Duration::from_secs(seconds));
            field.iter().map(Entrant::cpu_time).collect::<Result<Vec<_>>>()
        };
        let times = after(1)?.into_iter().zip(after(10)?);
        let rows = field.iter().zip(times).filter_map(|(entrant, (start, end))| {
            Some(vec![entrant.contestant.name(), (end? - start?).as_micros().to_string()])
        });
        Ok(tables::table(&["Producer", "CPU µs in ten idle seconds"], 1, rows))
    }
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- end -->` in a page.
fn replace_section(page: &str, name: &str, content: &str) -> Result<()> {
    let (path, start, end) =
        (Path::new(DOCS).join(page), format!("<!-- {name} -->"), "<!-- end -->");
    let text = std::fs::read_to_string(&path)?;
    let parts =
        text.split_once(&start).and_then(|(head, rest)| Some((head, rest.split_once(end)?.1)));
    let (head, tail) = parts.with_context(|| format!("{page} has no {start}"))?;
    Ok(std::fs::write(path, format!("{head}{start}\n{content}{end}{tail}"))?)
}
