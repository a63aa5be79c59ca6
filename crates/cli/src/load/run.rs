//! Watches over a load: stops it on a signal or a failure, and waits for every outcome.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use franker::{
    Config, Error, ErrorKind, Outcome, Producer, SerializedRecord, TransactionalProducer,
};
use tokio::sync::SetOnce;

use super::Source;
use super::feeder::Feeder;
use super::filing::Filing;
use super::gate::Gate;
use super::ledger::Ledger;
use super::outlet::Template;
use super::report::{Ending, Meter, Report};
use crate::console;
use crate::output::excerpt;
use crate::signals::{Signal, Signals};

const EXCERPT_LEN: usize = 60;
/// Brokers' usual `transaction.max.timeout.ms`. The one transaction lasts as long as the load.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub(super) struct Run {
    client: Client,
    has_failed: Arc<SetOnce<()>>,
    is_acknowledged: bool,
    ledger: Option<Ledger>,
}

enum Client {
    Plain(Producer),
    Transactional(TransactionalProducer),
}

/// What can stop a load, and the first signal, if one has come.
struct Watch {
    feeder: Feeder,
    has_failed: Arc<SetOnce<()>>,
    signals: Signals,
    signal: Option<Signal>,
}

impl Run {
    pub async fn connect(config: Config, filing: Option<Filing>) -> Result<Self> {
        let has_failed = Arc::new(SetOnce::new());
        let is_acknowledged = crate::args::is_acknowledged(&config);
        let ledger = filing.map(|it| Ledger::open(it, has_failed.clone())).transpose()?;
        let flag = has_failed.clone();
        let mut config = config.on_failure(move |record, error| {
            // Records that an abort discards are not its cause.
            if !flag.initialized() && error.kind() != ErrorKind::TransactionAborted {
                show_first_failure(&record, error);
            }
            let _ = flag.set(());
        });
        let client = if config.is_set("transactional.id") {
            if !config.is_set("transaction.timeout.ms") {
                config = config.transaction_timeout(TRANSACTION_TIMEOUT);
            }
            Client::Transactional(TransactionalProducer::connect(config).await?)
        } else {
            Client::Plain(Producer::connect(config).await?)
        };
        Ok(Self { client, has_failed, is_acknowledged, ledger })
    }

    pub async fn partition_count(&self, topic: &str) -> Result<i32> {
        Ok(match &self.client {
            Client::Plain(producer) => producer.partition_count(topic).await?,
            Client::Transactional(producer) => producer.partition_count(topic).await?,
        })
    }

    /// Sends until the source ends, a record fails or a signal comes, and prints the summary.
    pub async fn send(self, source: impl Source, template: Template) -> Result<Report> {
        let (signals, has_failed) = (Signals::catch()?, self.has_failed);
        let meter = Meter::start(source.outlook(), self.is_acknowledged);
        let clerk = self.ledger.as_ref().map(Ledger::clerk);
        let start = |gate: &Gate| -> Result<_> {
            Ok(Watch {
                feeder: Feeder::spawn(source, gate.clone(), template, clerk)?,
                has_failed,
                signals,
                signal: None,
            })
        };
        let (gate, mut watch, result, ending);
        match self.client {
            Client::Plain(producer) => {
                gate = Gate::from(producer.clone());
                watch = start(&gate)?;
                (result, ending) =
                    (meter.show_progress(&gate, watch.close_at_end(&producer)).await, None);
            }
            Client::Transactional(mut producer) => {
                let transaction = producer.begin().await?;
                gate = Gate::from(transaction.handle());
                watch = start(&gate)?;
                let (commits, ended) =
                    meter.show_progress(&gate, watch.end_transaction(transaction)).await;
                let closed = producer.close_timeout(Duration::ZERO).await;
                result = ended.unwrap_or(closed);
                ending = Some(match &result {
                    Ok(()) if commits => Ending::Committed,
                    Err(error) if commits && error.outcome() == Outcome::Unknown => Ending::Unknown,
                    _ => Ending::Aborted,
                });
            }
        }

        let failure = result.err();
        // An abort only repeats its cause, if that has been shown.
        let is_news = |error: &&Error| {
            error.kind() != ErrorKind::TransactionAborted || !console::has_shown_error()
        };
        if let Some(error) = failure.as_ref().filter(is_news) {
            console::error(error.failures().map_or(error, |failures| &failures.first_cause));
        }
        let (signal, unsent) = (watch.signal, watch.feeder.unsent().await?);
        let mut report = Report { signal, failure, unsent, ending, lacks_manifest: false };
        meter.summarize(gate.progress(), &report);
        if let Some(ledger) = self.ledger {
            report.lacks_manifest = !ledger.finish(report.for_manifest())?;
        }
        Ok(report)
    }
}

impl Watch {
    async fn end_of_input(&mut self) {
        self.signal = tokio::select! {
            biased;
            signal = self.signals.next() => Some(signal),
            _ = self.has_failed.wait() => None,
            () = self.feeder.ended() => None,
        };
    }

    /// Closing also stops the source, whose next send is refused.
    async fn close_at_end(&mut self, producer: &Producer) -> franker::Result<()> {
        self.end_of_input().await;
        match self.unless_signalled_again("the records that are buffered", producer.close()).await {
            Some(closed) => closed,
            None => producer.close_timeout(Duration::ZERO).await,
        }
    }

    /// Commits only a whole input. Returns whether it asked to, and the answer unless it gave up.
    async fn end_transaction(
        &mut self,
        transaction: franker::Transaction<'_>,
    ) -> (bool, Option<franker::Result<()>>) {
        self.end_of_input().await;
        let is_whole = self.feeder.is_done();
        let mut is_doomed = false;
        if self.signal.is_none() {
            // Until the last record is acknowledged, Ctrl-C can still abort.
            tokio::select! {
                biased;
                signal = self.signals.next() => self.signal = Some(signal),
                flushed = transaction.flush() => is_doomed = flushed.is_err(),
            };
        }
        // The commit of a doomed transaction aborts it too, and says why.
        let commits = (is_whole || is_doomed) && self.signal.is_none();
        let end =
            async { if commits { transaction.commit().await } else { transaction.abort().await } };
        (commits, self.unless_signalled_again("the transaction to end", end).await)
    }

    async fn unless_signalled_again<T>(
        &mut self,
        what: &str,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let second_signal = async {
            if self.signal.is_none() {
                self.signal = Some(self.signals.next().await);
            }
            self.signals.again(what).await;
        };
        tokio::select! {
            biased;
            () = second_signal => None,
            result = work => Some(result),
        }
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
