//! `franker gen`.

use std::num::NonZeroU64;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use franker_testdata::Format;
use franker_testdata::events::{Clock, Fields, Generator, IdPlace, Late, Plan, Shard, Share, Skew};
use franker_testdata::time::{Encoding, TimeField};

use crate::args::{TimeArgs, Usage, ValueArgs};
use crate::events::Events;
use crate::load::{FilingArgs, LoadArgs};

/// Events a second, for a clock that has a start but no end.
const USUAL_RATE: NonZeroU64 = NonZeroU64::new(1000).unwrap();

const EXAMPLES: &str = "\
Examples:
  franker gen -b embedded -t events -n 1000000
  franker gen -b localhost:9092 -t events -n 50000 --from 2024-08-01 --to 2024-09-01 --late 2%:3h
  franker gen -b localhost:9092 -t orders --rate 100 \\
      --schema order.avsc --registry http://localhost:8081
  franker gen --stdout -n 5 --schema order.avsc

The exit status is 0 only if every record was acknowledged.";

/// Send generated events, each with an id, a key and a `createdate` header
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Gen {
    /// How many events there are, in all shards together. Duplicates come on top
    #[arg(short = 'n', long, required_unless_present = "rate")]
    count: Option<u64>,

    /// Print each value as a line, and use no broker
    #[arg(long, conflicts_with_all = ["registry", "connector"])]
    stdout: bool,

    /// Send so many events a second, in all shards together. Without -n there is no end
    #[arg(long)]
    rate: Option<NonZeroU64>,

    /// The time of the first event; by default each has the present. Without --to, time goes on at
    /// --rate, or at 1000 events a second
    #[arg(long, value_name = "TIME")]
    from: Option<String>,

    /// Spread the events evenly up to this time, which none reaches
    #[arg(long, value_name = "TIME", requires_all = ["from", "count"])]
    to: Option<String>,

    /// Set the time of some events back: 2%:3h is 2% of them, by up to three hours
    #[arg(long, value_name = "SHARE:DELAY")]
    late: Option<Late>,

    /// Send some events twice
    #[arg(long, value_name = "SHARE", default_value = "0%")]
    duplicates: Share,

    /// How many different keys there are
    #[arg(long, value_name = "COUNT", default_value_t = Plan::DEFAULT.keys)]
    keys: u64,

    /// Make some keys hot: 80%:10 gives 80% of the events to 10 keys
    #[arg(long, value_name = "SHARE:KEYS")]
    skew: Option<Skew>,

    /// With --from, the same seed gives the same bytes on every machine
    #[arg(long)]
    seed: Option<u64>,

    /// Make only one of several disjoint parts: 1/3, 2/3 or 3/3
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,

    /// Take the key from this field of the value
    #[arg(long, value_name = "FIELD", conflicts_with = "key")]
    key_from: Option<String>,

    /// The field for the event's id; by default id. Without one, the header franker.id has it
    #[arg(long, value_name = "FIELD", requires = "schema")]
    id_field: Option<String>,

    /// The field for the event's time; by default createdate
    #[arg(long, value_name = "FIELD[:ENCODING]")]
    time_field: Option<TimeField>,

    #[command(flatten)]
    load: LoadArgs,

    #[command(flatten)]
    time: TimeArgs,

    #[command(flatten)]
    value: ValueArgs,

    #[command(flatten)]
    filing: FilingArgs,
}

impl Gen {
    pub fn run(self) -> Result<ExitCode> {
        let (plan, mut generator) = (self.plan()?, self.generator()?);
        // What is wrong with the flags shows before a schema is registered.
        plan.events()?.next().map(|event| generator.generate(&event)).transpose()?;
        if self.stdout {
            Events::new(plan, generator, self.time.resolve(), self.rate)?.print()?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut load = self.load.resolve(true)?;
        self.value.register(generator.encoder(), load.topic())?;
        let id_field = match generator.id_place() {
            IdPlace::Field(path) => Some(path.clone()),
            IdPlace::Header => None,
        };
        self.filing.apply(&mut load, Some(generator.encoder()), id_field.as_deref())?;
        load.run(Events::new(plan, generator, self.time.resolve(), self.rate)?)
    }

    fn plan(&self) -> Result<Plan> {
        let read = |text: &Option<String>| {
            text.as_ref().map(|text| Encoding::Rfc3339.read(text, &self.time.zone)).transpose()
        };
        let clock = match (read(&self.from).context("--from")?, read(&self.to).context("--to")?) {
            (Some(from), Some(to)) => Clock::Between(from, to),
            (Some(from), None) => Clock::From(from, self.rate.unwrap_or(USUAL_RATE)),
            (None, _) => Clock::Live,
        };
        let Self { late, duplicates, keys, skew, shard, .. } = *self;
        let (count, seed) =
            (self.count.unwrap_or(u64::MAX), self.seed.unwrap_or_else(|| fastrand::u64(..)));
        Ok(Plan { count, seed, clock, late, duplicates, keys, skew, shard })
    }

    fn generator(&self) -> Result<Generator> {
        let (format, schema) = self.value.load()?;
        ensure!(
            !self.stdout || matches!(format, Format::Json | Format::ConnectJson | Format::String),
            Usage("--stdout prints lines of text: its formats are json, connect-json and string")
        );
        let (id, time, key) =
            (self.id_field.clone(), self.time_field.clone(), self.key_from.clone());
        let (fields, zone) = (Fields { id, time, key }, self.time.zone.clone());
        Ok(match schema {
            Some(schema) => Generator::new(schema, format, fields, zone),
            None => Generator::built_in(format, fields, zone),
        }?)
    }
}
