//! The peers that are written in Rust, as contestants.

mod confluent;
mod kacrab;
mod rdkafka;

use anyhow::Result;
use apache_avro::Schema;
use apache_avro::writer::datum::GenericDatumWriter;
use clap::{Parser, ValueEnum};
use rules::event::EVENT_SCHEMA;
use rules::racer::{Events, Job, Racer};
use rules::workload::Mode;

#[derive(Parser)]
struct Args {
    peer: Peer,
    #[command(flatten)]
    job: Job,
}

#[derive(Clone, Copy, ValueEnum)]
enum Peer {
    Rdkafka,
    ConfluentKafka,
    Kacrab,
}

fn main() -> Result<()> {
    let Args { peer, job } = Args::parse();
    match peer {
        Peer::Rdkafka => job.run(&rdkafka::connect(&job)?, serialize_all),
        Peer::ConfluentKafka => job.run(&confluent::connect(&job)?, serialize_all),
        Peer::Kacrab => job.run(&kacrab::connect(&job)?, serialize_all),
    }
}

/// None of them has these serializers, so each gets the usual crate's bytes.
fn serialize_all(racer: &impl Racer, mode: Mode, records: Events<'_>) -> Result<()> {
    let schema = Schema::parse_str(EVENT_SCHEMA)?;
    let avro = GenericDatumWriter::builder(&schema).build()?;
    let serialize = |event| {
        let mut value = Vec::with_capacity(256);
        match mode {
            Mode::Avro => drop(avro.write_ser(&mut value, event).unwrap()),
            _ => serde_json::to_writer(&mut value, event).unwrap(),
        }
        value.into()
    };
    racer.send_all(records.map(|(sample, event)| (sample, serialize(event))))
}
