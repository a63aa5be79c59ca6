//! The subcommands, one a file.

mod broker;
mod completions;
mod consume;
mod demo;
mod generate;
mod perf;
mod produce;
mod sink;

use std::process::ExitCode;

pub use sink::ConnectorArgs;

const EXAMPLES: &str = "\
Examples:
  franker demo
  franker gen -b embedded -t events -n 1000000
  franker produce -b localhost:9092 -t logs app.log
  franker consume -b localhost:9092 -t logs -e
  franker perf -b localhost:9092 -t test -n 1000000 --record-size 100
  franker broker --port 9092";

/// A fast Apache Kafka producer that never loses a record silently
#[derive(clap::Parser)]
#[command(name = "franker", version, after_help = EXAMPLES)]
#[command(args_override_self = true, max_term_width = 100)]
pub enum Command {
    Produce(produce::Produce),
    Gen(generate::Gen),
    Consume(consume::Consume),
    Perf(perf::Perf),
    Broker(broker::Broker),
    #[command(subcommand)]
    Sink(sink::Sink),
    Demo(demo::Demo),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Produce(command) => command.run(),
            Self::Gen(command) => command.run(),
            Self::Consume(command) => command.run(),
            Self::Perf(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Broker(command) => command.run(),
            Self::Sink(command) => command.run(),
            Self::Demo(command) => command.run(),
        }
    }
}
