//! `franker broker`.

use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;

use crate::console::{self, counted};
use crate::output;
use crate::signals::Signals;

const EXAMPLES: &str = "\
Examples:
  franker broker
  franker broker --port 19092 --nodes 3 --partitions 12
  franker broker --port 0 --discard > address.txt

It prints its address once it listens, and runs until Ctrl-C or SIGTERM.";

/// Run an in-memory Kafka broker on 127.0.0.1, for tests
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Broker {
    /// The port of the first node; others take the next ones. 0 picks free ports
    #[arg(long, default_value_t = 9092)]
    port: u16,

    /// How many nodes the cluster has
    #[arg(long, default_value_t = 1)]
    nodes: i32,

    /// The partitions of a topic that is created on demand
    #[arg(long, default_value_t = 1)]
    partitions: i32,

    /// Refuse writes once stored records take this much, such as 500MB or 4GiB
    #[arg(long, value_name = "SIZE", default_value = "1GiB")]
    memory_limit: ByteSize,

    /// Check, count and acknowledge records, but keep none
    #[arg(long, conflicts_with = "memory_limit")]
    discard: bool,
}

impl Broker {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> Result<ExitCode> {
        let builder = franker::broker::Broker::builder()
            .port(self.port)
            .nodes(self.nodes)
            .partitions(self.partitions)
            .memory_limit(self.memory_limit.as_u64().try_into().unwrap_or(usize::MAX));
        let broker = if self.discard { builder.discard_records() } else { builder }.start()?;

        // Whoever has seen the address may send a signal.
        let mut signals = Signals::catch()?;
        output::say(broker.bootstrap_servers())?;
        signals.next().await;

        for topic in broker.topics() {
            let records = broker.stats(&topic)?.iter().map(|it| it.records).sum();
            console::note(format_args!("topic '{topic}' received {}", counted(records, "record")));
        }
        Ok(ExitCode::SUCCESS)
    }
}
