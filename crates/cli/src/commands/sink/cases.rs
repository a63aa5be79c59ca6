//! `franker sink cases`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use franker::broker::Broker;
use franker::{Config, Producer};
use franker_sink::cases::{self, Case, Poison, Poisons, Purpose};
use franker_sink::closing::Method;
use franker_sink::manifest::{Ending, Writer};
use franker_sink::{Outcome, Sink, Template, rfc3339};
use franker_testdata::events::{Fields, Generator, Plan};
use franker_testdata::time::Zone;
use franker_testdata::{Encoder, Format};

use super::ConnectorArgs;
use crate::args::{ClusterArgs, Usage, ValueArgs};
use crate::console::{self, counted};
use crate::{load, output};

const NEEDS_REGISTRY: Usage = Usage("value.converter reads Avro or Protobuf, so give --registry");

const EXAMPLES: &str = "\
Examples:
  franker sink cases --connector s3.json --list
  franker sink cases -b localhost:9092 --connector s3.json --manifest cases.manifest --poison
  franker sink cases -b localhost:9092 --connector s3.json --poison=bad-time";

/// Send the records that would expose a wrong sink, and then the closing records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Cases {
    #[command(flatten)]
    connector: ConnectorArgs,

    /// The topic [default: the connector's first]
    #[arg(short, long)]
    topic: Option<String>,

    /// Write down where each record belongs, for `franker sink verify`
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// Add the records that are bound for the dead letter queue, or the named ones. One that would
    /// stop the task is sent only when named
    #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Poison::ALL.map(Poison::name)).try_map(|it| it.parse::<Poison>()))]
    poison: Option<Vec<Poison>>,

    /// Print the cases, and send nothing
    #[arg(long, conflicts_with_all = ["manifest", "registry"])]
    list: bool,

    /// A JSON object with the other fields that a value needs
    #[arg(long, value_name = "JSON")]
    value: Option<String>,

    /// The field for each record's id, as the sink stores it
    #[arg(long, value_name = "FIELD", default_value = "id")]
    id_from: String,

    /// Create the topic with this many partitions, unless it exists
    #[arg(long, value_name = "PARTITIONS", value_parser = clap::value_parser!(i32).range(1..))]
    create_topic: Option<i32>,

    #[command(flatten)]
    format: ValueArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

/// Where the cases go.
struct Target {
    config: Config,
    topic: String,
    partitions_to_create: Option<i32>,
}

impl Cases {
    pub fn run(mut self) -> Result<ExitCode> {
        let mut sink = self.connector.load()?;
        let topic = self.topic.take().or(sink.topics().first().cloned());
        let topic =
            topic.ok_or(Usage("the connector has topics.regex, so name a topic with -t"))?;
        let sample = self.sample(&mut sink, &topic)?;
        let mut template = Template::new(&sink, &topic, jiff::Timestamp::now().as_millisecond());
        if let Some((value, encoder)) = &sample {
            template = template.like(value, Some(encoder))?;
        }
        let template = template.id_field(&self.id_from);
        let method = Method::of(&template)?;
        let cases = cases::Cases::new(template, &self.poisons())?;
        tell_poison(&cases, self.poison.is_some());
        if self.list {
            output::print(&table(&cases))?;
            return Ok(ExitCode::SUCCESS);
        }

        let cluster = self.cluster.resolve()?;
        ensure!(
            self.manifest.is_none() || crate::args::is_acknowledged(&cluster.config),
            Usage("--manifest needs offsets, which acks=0 does not give")
        );
        let broker = cluster.is_embedded.then(Broker::start).transpose()?;
        let config = match &broker {
            Some(broker) => cluster.config.bootstrap_servers(broker.bootstrap_servers()),
            None => cluster.config,
        };
        let manifest = self.manifest.map(|path| Writer::create(path, &sink, &self.id_from));
        let target = Target { config, topic, partitions_to_create: self.create_topic };
        target.send(&cases, manifest.transpose()?)?;
        console::note(format_args!("sent to topic '{}': {}", target.topic, describe(&cases)));
        console::note(format_args!("closing records: {method}"));
        Ok(ExitCode::SUCCESS)
    }

    fn poisons(&self) -> Poisons {
        match &self.poison {
            None => Poisons::None,
            Some(names) if names.is_empty() => Poisons::DeadLetters,
            Some(names) => Poisons::Named(names.clone()),
        }
    }

    /// A value for the cases to be like, if the flags give one. Tells `sink` its schema.
    fn sample(&self, sink: &mut Sink, topic: &str) -> Result<Option<(Vec<u8>, Encoder)>> {
        let (format, schema) = self.format.load()?;
        ensure!(sink.registry_format().is_none() || self.format.has_schema(), NEEDS_REGISTRY);
        // A registry's usual format is the converter's, unless a flag or a schema says otherwise.
        let is_open = schema.is_none() && self.format.value_format.is_none();
        let format = sink.registry_format().filter(|_| is_open).unwrap_or(format);
        let mut generator = match schema {
            Some(schema) => Generator::new(schema, format, Fields::default(), Zone::UTC)?,
            None if self.value.is_none() && format == Format::Json => return Ok(None),
            None => Generator::built_in(format, Fields::default(), Zone::UTC)?,
        };
        self.format.register(generator.encoder(), Some(topic))?;
        let (encoder, mut value) = (generator.encoder().clone(), Vec::new());
        if let Some(json) = &self.value {
            ensure!(json.trim_start().starts_with('{'), Usage("--value takes a JSON object"));
            encoder.encode(json, &mut value).map_err(|it| anyhow::anyhow!("--value: {it}"))?;
        } else if let Some(event) = (Plan { count: 1, ..Plan::DEFAULT }).events()?.next() {
            value.extend(generator.generate(&event)?.value);
        }
        if sink.registry_format().is_some() {
            let id = encoder.schema_id().ok_or(NEEDS_REGISTRY)?;
            sink.add_schema(id, encoder.binary_schema()?)?;
        }
        Ok(Some((value, encoder)))
    }
}

impl Target {
    #[tokio::main(flavor = "current_thread")]
    async fn send(&self, cases: &cases::Cases, mut manifest: Option<Writer<'_>>) -> Result<()> {
        let Self { config, topic, .. } = self;
        if let Some(partitions) = self.partitions_to_create {
            load::create_topic(config, topic, partitions).await?;
        }
        let producer = Producer::connect(config.clone()).await?;
        let all = cases.spread(producer.partition_count(topic).await?)?;
        let sent = cases::send(all, &producer, topic, manifest.as_mut()).await;
        let closed = producer.close().await;
        let ending = if sent.is_ok() { Ending::Complete } else { Ending::CutShort };
        let summary = manifest.map(|manifest| manifest.finish(ending)).transpose();
        sent?;
        closed?;
        summary?.iter().for_each(load::summarize);
        Ok(())
    }
}

fn tell_poison(cases: &cases::Cases, is_wanted: bool) {
    for (poison, outcome) in cases.left_out() {
        let fate = fate(outcome);
        console::note(format_args!(
            "{poison} is left out, as it {fate}; --poison={poison} sends it"
        ));
    }
    let mut sent = cases
        .list()
        .filter_map(|case| match &case.purpose {
            Purpose::Poison(poison, outcome) => Some((poison, outcome)),
            _ => None,
        })
        .peekable();
    if is_wanted && sent.peek().is_none() {
        console::warning(
            "this connector sends no poison to a dead letter queue, so --poison adds no record",
        );
    }
    for (poison, _) in sent.filter(|(_, outcome)| matches!(outcome, Outcome::Stops { .. })) {
        console::warning(format_args!("{poison} comes last, and stops the task for good"));
    }
}

fn fate(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Stored(_) => "is stored",
        Outcome::DeadLetter(_) => "goes to the dead letter queue",
        Outcome::Skipped(_) => "is skipped",
        Outcome::Stops { .. } => "stops the task",
    }
}

fn describe(cases: &cases::Cases) -> String {
    let (mut times, mut encodings, mut poisons) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for case in cases.list() {
        match &case.purpose {
            Purpose::Stored { time: Some(time), encoding, .. } => {
                times.insert(time);
                encodings.insert(encoding);
            }
            Purpose::Poison(poison, _) => poisons.push(poison.name()),
            _ => {}
        }
    }
    let mut text = counted((cases.list().count() - poisons.len()) as u64, "case");
    text += &match [times.len(), encodings.len()].map(|count| count as u64) {
        [0, _] => ", as a record's time plays no part in its directory".to_owned(),
        [times, forms] => format!(", {} in {}", counted(times, "time"), counted(forms, "encoding")),
    };
    if !poisons.is_empty() {
        text += &format!("; poison: {}", poisons.join(", "));
    }
    text
}

fn table(cases: &cases::Cases) -> Vec<u8> {
    let line = |case: &Case| match &case.purpose {
        Purpose::Stored { time, label, encoding, directory } => {
            let time = time.map(rfc3339).unwrap_or_default();
            format!("{time:24}  {label:43}  {encoding:26}  {directory}")
        }
        Purpose::Poison(poison, outcome) => {
            format!("{:24}  {poison} {}", "poison", fate(outcome))
        }
        Purpose::Closing => String::new(),
    };
    let mut text = Vec::new();
    for case in cases.list() {
        output::escape_controls(line(case).as_bytes(), &mut text);
        text.push(b'\n');
    }
    text
}
