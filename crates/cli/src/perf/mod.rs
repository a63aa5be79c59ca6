//! A performance test: sends made-up records, and reports on them as they are acknowledged.

mod feed;
mod records;
mod report;
mod tally;

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use feed::Feed;
pub use feed::Plan;
use franker::broker::Broker;
use franker::{Config, Metrics, blocking};
pub use records::{Keys, Payloads, Records, read_payloads};
use report::Results;
pub use report::Style;
use tally::{Mark, Tally};
use tokio::sync::oneshot;

use crate::args::Cluster;
use crate::console;
use crate::signals::{Signal, Signals};

const TICK: Duration = Duration::from_millis(20);
const EMBEDDED_PARTITIONS: i32 = 12;

enum Client {
    Plain(blocking::Producer),
    Transactional(blocking::TransactionalProducer),
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(cluster: Cluster, plan: Plan, records: Records, style: Style) -> Result<ExitCode> {
    let Cluster { mut config, is_embedded } = cluster;
    let embedded = Broker::builder().partitions(EMBEDDED_PARTITIONS).discard_records();
    let embedded = is_embedded.then(|| embedded.start()).transpose()?;
    if let Some(broker) = &embedded {
        config = config.bootstrap_servers(broker.bootstrap_servers());
        console::note(
            "the embedded broker runs in this process, and its work counts in every figure",
        );
    }
    let client_id = config.get("client.id").unwrap_or_default();
    // The last line counts the failures and names their cause, so each need not be logged.
    let client = Client::connect(config.on_failure(|_, _| {}), &records.topic)?;
    let has_warm_up = plan.warm_up > 0;
    if has_warm_up {
        style.say(format_args!(
            "Warmup first {} records. Steady state results will print after the complete test summary.",
            plan.warm_up
        ))?;
    }

    let (mut signals, (probes, timed)) = (Signals::catch()?, mpsc::channel());
    let feed = Arc::new(Feed::start(plan, records, probes));
    let mut tally = Tally::new(feed.start, timed);
    let ((report_end, ended), shared) = (oneshot::channel(), feed.clone());
    // Not a task, for which the runtime would wait after a second Ctrl-C.
    thread::Builder::new().spawn(move || report_end.send(client.run(&shared)).is_ok())?;
    let mut signal = None;
    let (result, end, metrics) = tokio::select! {
        ending = ended => ending?,
        Err(error) = watch(&feed, &mut tally, &style) => return Err(error),
        () = signalled_twice(&mut signals, &feed, &mut signal) => bail!("gave up waiting for the last records"),
    };

    let (whole, steady) = tally.finish(&feed, end, metrics.progress.written);
    if has_warm_up && steady.is_none() {
        console::warning("the test ended during the warm-up, so there is no steady state");
    }
    style.show_results(&Results { whole, steady, metrics, client_id })?;
    result?;
    Ok(signal.map_or(ExitCode::SUCCESS, |signal| signal.status().into()))
}

/// Prints the lines of progress, and stops the test when a record fails.
async fn watch(feed: &Feed, tally: &mut Tally, style: &Style) -> Result<Infallible> {
    let mut is_steady = false;
    loop {
        tokio::time::sleep(TICK.min(style.interval.saturating_sub(tally.window_age()))).await;
        let progress = feed.progress();
        tally.collect();
        if progress.not_written + progress.unknown > 0 {
            feed.stop();
        }
        if tally.window_age() >= style.interval {
            if feed.has_warmed_up() && !std::mem::replace(&mut is_steady, true) {
                style.say("In steady state.")?;
            }
            style.show_window(&tally.end_window(feed, progress.written))?;
        }
    }
}

async fn signalled_twice(signals: &mut Signals, feed: &Feed, first: &mut Option<Signal>) {
    *first = Some(signals.next().await);
    feed.stop();
    signals.again("the records that are buffered").await;
}

impl Client {
    /// Also waits for the topic, so that none of this is timed.
    fn connect(config: Config, topic: &str) -> Result<Self> {
        Ok(if config.is_set("transactional.id") {
            let producer = blocking::TransactionalProducer::connect(config)?;
            producer.partition_count(topic)?;
            Self::Transactional(producer)
        } else {
            let producer = blocking::Producer::connect(config)?;
            producer.partition_count(topic)?;
            Self::Plain(producer)
        })
    }

    /// Returns how it went, when the last record had its outcome, and the metrics.
    fn run(self, feed: &Feed) -> (Result<()>, Mark, Metrics) {
        let (sent, end, closed, metrics) = match self {
            Self::Plain(it) => (feed.send(&it), Mark::now(), it.close(), it.metrics()),
            Self::Transactional(mut it) => {
                (feed.transact(&mut it), Mark::now(), it.close(), it.metrics())
            }
        };
        (sent.and(closed.map_err(Into::into)), end, metrics)
    }
}
