//! Runs a source on a thread of its own, which is left behind if it is stuck in a read.

use std::thread;

use anyhow::{Context, Result};
use franker::ErrorKind;
use tokio::sync::{mpsc, oneshot, watch};

use super::Source;
use super::gate::Gate;
use super::ledger::Clerk;
use super::outlet::{Outlet, Template};
use crate::console;

const CLOSING: &str = "the closing records";

#[derive(Clone)]
enum Stage {
    /// Records are being sent, so no position holds.
    Sending,
    /// This position is the first that has not been sent.
    Before(String),
    Done,
}

/// The load's side of the thread.
pub(super) struct Feeder {
    stage: watch::Receiver<Stage>,
    questions: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
}

/// The source's side.
pub(super) struct Link {
    stage: watch::Sender<Stage>,
    questions: mpsc::UnboundedSender<oneshot::Sender<()>>,
}

impl Feeder {
    pub fn spawn(
        mut source: impl Source,
        gate: Gate,
        template: Template,
        clerk: Option<Clerk>,
    ) -> Result<Self> {
        let (stage, seen_stage) = watch::channel(Stage::Sending);
        let (questions, seen_questions) = mpsc::unbounded_channel();
        let link = Link { stage, questions };
        let feed = move || {
            let mut outlet = Outlet::new(gate, &template, &link, clerk);
            link.stage.send_replace(match source.feed(&mut outlet) {
                Ok(()) => match outlet.close(CLOSING.to_owned()) {
                    Ok(()) => Stage::Done,
                    Err(error) => stop_at(CLOSING.to_owned(), &error),
                },
                Err(error) => stop_at(source.position(), &error),
            });
        };
        thread::Builder::new().name("franker-source".to_owned()).spawn(feed)?;
        Ok(Self { stage: seen_stage, questions: seen_questions })
    }

    /// Waits until the source has ended or failed. Poll signals first, so that they win.
    pub async fn ended(&mut self) {
        while let Some(question) = self.questions.recv().await {
            // Lets the runtime deliver a signal that came before the question.
            tokio::task::yield_now().await;
            let _ = question.send(());
        }
    }

    /// Whether the source has sent its last record.
    pub fn is_done(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Done)
    }

    /// The first position that was not sent, unless all were. The producer must be closed.
    pub async fn unsent(mut self) -> Result<Option<String>> {
        let stage = self.stage.wait_for(|stage| !matches!(stage, Stage::Sending)).await;
        match &*stage.ok().context("the thread that reads the input has died")? {
            Stage::Before(position) => Ok(Some(position.clone())),
            _ => Ok(None),
        }
    }
}

fn stop_at(position: String, error: &anyhow::Error) -> Stage {
    // The end of the producer or of its transaction is not news: the load says why it came.
    let kind = error.downcast_ref().map(franker::Error::kind);
    if !matches!(kind, Some(ErrorKind::Closed | ErrorKind::TransactionAborted)) {
        console::error(format_args!("{position}: {error:#}"));
    }
    Stage::Before(position)
}

impl Link {
    pub fn rest_at<T>(&self, position: String, wait: impl FnOnce() -> T) -> T {
        self.stage.send_replace(Stage::Before(position));
        let result = wait();
        self.stage.send_replace(Stage::Sending);
        result
    }

    /// Returns once the load has looked for signals and found none. Otherwise it never does.
    pub fn ask_to_go_on(&self) {
        let (question, answer) = oneshot::channel();
        let _ = self.questions.send(question);
        if answer.blocking_recv().is_err() {
            loop {
                thread::park();
            }
        }
    }
}
