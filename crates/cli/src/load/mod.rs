//! A load: one run that sends a source's records to a topic, and accounts for each of them.

mod args;
mod embedded;
mod feeder;
mod filing;
mod gate;
mod ledger;
mod outlet;
mod report;
mod run;

use std::process::ExitCode;

use anyhow::{Result, bail};
pub use args::{LoadArgs, parse_header};
use embedded::Embedded;
use filing::Filing;
pub use filing::{FilingArgs, FlagError};
use franker::Config;
use franker::reader::{self, Creation};
pub use gate::Gate;
pub use ledger::summarize;
use outlet::Template;
pub use outlet::{Draft, Outlet, OwnedHeader, borrow_headers};
use run::Run;

use crate::args::Cluster;
use crate::console::{self, counted};

/// Where records come from.
pub trait Source: Send + 'static {
    fn outlook(&self) -> Outlook;

    /// Sends every record, and stops at the first error. Whatever may wait for ever goes through
    /// [`Outlet::wait_for_input`].
    fn feed(&mut self, outlet: &mut Outlet<'_>) -> Result<()>;

    /// Names the first thing that has not been sent: "line 3 of orders.txt".
    fn position(&self) -> String;
}

/// What is known of a source before it starts.
#[derive(Clone, Copy)]
pub struct Outlook {
    pub records: Option<u64>,
    /// A rough size, without what cannot be known, such as a pipe's.
    pub bytes: u64,
    /// Whether somebody types it, and a progress line would be in their way.
    pub is_typed: bool,
}

pub struct Load {
    cluster: Cluster,
    template: Template,
    partitions_to_create: Option<i32>,
    filing: Option<Filing>,
}

impl Load {
    pub fn config(&self) -> &Config {
        &self.cluster.config
    }

    pub fn topic(&self) -> Option<&str> {
        self.template.topic.as_deref()
    }

    /// An error means that nothing was sent, or that an embedded broker could not be shown.
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self, source: impl Source) -> Result<ExitCode> {
        let Self { cluster: Cluster { mut config, is_embedded }, template, .. } = self;
        let embedded = is_embedded.then(|| Embedded::start(source.outlook(), &template));
        let embedded = embedded.transpose()?;
        if let Some(embedded) = &embedded {
            config = config.bootstrap_servers(embedded.address());
        }

        if let (Some(topic), Some(partitions)) = (&template.topic, self.partitions_to_create) {
            create_topic(&config, topic, partitions).await?;
        }
        let run = Run::connect(config, self.filing).await?;
        if let Some(topic) = &template.topic {
            check_partition(topic, template.partition, run.partition_count(topic).await?)?;
        }
        let report = run.send(source, template.clone()).await?;

        if let (Some(embedded), Some(topic)) = (embedded, &template.topic) {
            embedded.show(topic, &report).await?;
        }
        Ok(report.status())
    }
}

pub async fn create_topic(config: &Config, topic: &str, wanted: i32) -> Result<()> {
    let with = |partitions: i32| format!("with {}", counted(partitions as u64, "partition"));
    match reader::create_topic(config, topic, wanted).await? {
        Creation::Created => {
            console::note(format_args!("created topic '{topic}' {}", with(wanted)))
        }
        Creation::AlreadyExists { partitions } if partitions == wanted => {}
        Creation::AlreadyExists { partitions } => console::warning(format_args!(
            "topic '{topic}' exists {}, not {wanted}, and is left as it is",
            with(partitions)
        )),
    }
    Ok(())
}

/// The producer would wait for the partition to appear, and only once there is a record.
fn check_partition(topic: &str, partition: Option<i32>, count: i32) -> Result<()> {
    if let Some(partition) = partition.filter(|&partition| partition >= count) {
        bail!("topic '{topic}' has no partition {partition}: it has {count}, numbered from 0");
    }
    Ok(())
}
