//! One contestant's heats on one workload.

use std::time::Duration;

use anyhow::Result;
use race::broker::Broker;
use race::contestant::{Contestant, Entrant, Score};
use rules::workload::Workload;

/// A peer that fails is started afresh, until it has failed this often.
const MAX_FAILURES: usize = 4;
/// For the broker to read what a failed peer left on its way.
const PAUSE: Duration = Duration::from_millis(300);

pub struct Lane<'a> {
    pub contestant: Contestant,
    workload: &'a Workload,
    broker: &'a Broker<'a>,
    /// Once it is warm, with the records of a heat.
    entrant: Option<(Entrant<'a>, u64)>,
    pub scores: Vec<Score>,
    pub failures: Vec<String>,
}

impl<'a> Lane<'a> {
    pub fn new(contestant: Contestant, workload: &'a Workload, broker: &'a Broker<'a>) -> Self {
        Self {
            contestant,
            workload,
            broker,
            entrant: None,
            scores: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Only a failure of franker's ends the race.
    pub fn heat(&mut self, time: Duration) -> Result<()> {
        while self.failures.len() < MAX_FAILURES {
            match self.attempt(time) {
                Ok(()) => break,
                Err(error) if self.contestant.is_peer() => self.failures.push(error.to_string()),
                Err(error) => return Err(error.context(self.contestant.name())),
            }
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    fn attempt(&mut self, time: Duration) -> Result<()> {
        let (mut entrant, records) = match self.entrant.take() {
            Some(warm) => warm,
            None => {
                let mut entrant = Entrant::start(self.contestant, self.workload, self.broker)?;
                let records = entrant.warm_up(time)?;
                (entrant, records)
            }
        };
        self.scores.push(entrant.heat(records)?);
        self.entrant = Some((entrant, records));
        Ok(())
    }
}
