//! Watches over a load: stops it on a signal or a failure, and waits for every outcome.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use franker::{Config, Error, ErrorKind, Producer, SerializedRecord};
use tokio::sync::SetOnce;
use tokio::time::timeout;

use super::Source;
use super::feeder::Feeder;
use super::outlet::Template;
use super::report::{Meter, Report};
use crate::console;
use crate::output::excerpt;
use crate::signals::{Signal, Signals};

/// Signals this close together count as one: `timeout`, for one, sends each twice.
const ECHO_TIME: Duration = Duration::from_millis(200);
const EXCERPT_LEN: usize = 60;

pub(super) struct Run {
    producer: Producer,
    has_failed: Arc<SetOnce<()>>,
    is_acknowledged: bool,
}

impl Run {
    pub async fn connect(config: Config) -> Result<Self> {
        let has_failed = Arc::new(SetOnce::new());
        let is_acknowledged = config.get("acks").is_none_or(|acks| acks != "0");
        let flag = has_failed.clone();
        let config = config.on_failure(move |record, error| {
            if !flag.initialized() {
                show_first_failure(&record, error);
                let _ = flag.set(());
            }
        });
        Ok(Self { producer: Producer::connect(config).await?, has_failed, is_acknowledged })
    }

    pub async fn partition_count(&self, topic: &str) -> Result<i32> {
        Ok(self.producer.partition_count(topic).await?)
    }

    /// Sends until the source ends, a record fails or a signal comes, and prints the summary.
    pub async fn send(self, source: impl Source, template: Template) -> Result<Report> {
        let mut signals = Signals::catch()?;
        let meter = Meter::start(source.outlook(), self.is_acknowledged);
        let mut feeder = Feeder::spawn(source, self.producer.clone(), template)?;

        let work = async {
            let signal = tokio::select! {
                biased;
                signal = signals.next() => Some(signal),
                _ = self.has_failed.wait() => None,
                () = feeder.ended() => None,
            };
            self.close(&mut signals, signal).await
        };
        let (signal, closed) = meter.show_progress(&self.producer, work).await;

        let failure = closed.err();
        if let Some(error) = &failure {
            console::error(error.failures().map_or(error, |failures| &failures.first_cause));
        }
        let report = Report { signal, failure, unsent: feeder.unsent().await? };
        meter.summarize(self.producer.progress(), &report);
        Ok(report)
    }

    /// Closing also stops the source, whose next send is refused. Returns the first signal.
    async fn close(
        &self,
        signals: &mut Signals,
        mut first: Option<Signal>,
    ) -> (Option<Signal>, franker::Result<()>) {
        let second_signal = async {
            if first.is_none() {
                first = Some(signals.next().await);
            }
            let ignore_all = async {
                loop {
                    signals.next().await;
                }
            };
            let _: Result<(), _> = timeout(ECHO_TIME, ignore_all).await;
            console::note("waiting for the records that are buffered; Ctrl-C again gives them up");
            signals.next().await;
        };
        let closed = tokio::select! {
            biased;
            () = second_signal => self.producer.close_timeout(Duration::ZERO).await,
            closed = self.producer.close() => closed,
        };
        (first, closed)
    }
}

/// The producer does not know a record's position, so its start has to identify it.
fn show_first_failure(record: &SerializedRecord<'_>, error: &Error) {
    console::error(error);
    if matches!(error.kind(), ErrorKind::InvalidRecord | ErrorKind::RecordTooLarge) {
        let [key, value] = [record.key, record.value].map(|field| excerpt(field, EXCERPT_LEN));
        console::note(format_args!("that record has the key {key} and the value {value}"));
    }
}
