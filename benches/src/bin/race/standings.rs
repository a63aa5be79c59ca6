//! How every contestant did on one workload.

use race::contestant::{Contestant, Score};
use race::median;
use rules::workload::{Mode, Workload};

use crate::lane::Lane;

pub struct Standings {
    pub workload: Workload,
    /// The median of each figure.
    pub scores: Vec<(Contestant, Score)>,
    /// A sentence for each peer that failed.
    pub failures: Vec<String>,
}

pub fn label(workload: &Workload) -> String {
    match workload.batch_size {
        size if size == Workload::SMALL.batch_size => workload.name.to_owned(),
        size => format!("{}; {} KiB batches", workload.name, size >> 10),
    }
}

impl Standings {
    pub fn new(workload: Workload, lanes: &[Lane<'_>]) -> Self {
        let finished = lanes.iter().filter(|lane| !lane.scores.is_empty());
        let failure = |lane: &Lane<'_>| {
            let (name, first) = (lane.contestant.name(), lane.failures.first()?);
            let starts = lane.failures.len();
            Some(format!(
                "On \"{}\", {name} failed in {starts} of its starts: {first}.",
                label(&workload)
            ))
        };
        Self {
            workload,
            scores: finished.map(|lane| (lane.contestant, middle(&lane.scores))).collect(),
            failures: lanes.iter().filter_map(failure).collect(),
        }
    }

    pub fn is_about_latency(&self) -> bool {
        matches!(self.workload.mode, Mode::OneByOne | Mode::Paced)
    }

    /// franker's usual interface: async, where the workload has it.
    pub fn ours(&self) -> Option<&Score> {
        self.scores.iter().find(|(who, _)| !who.is_peer()).map(|(_, score)| score)
    }

    pub fn peers(&self) -> impl Iterator<Item = &(Contestant, Score)> {
        self.scores.iter().filter(|(who, _)| who.is_peer())
    }

    /// The peer with the lowest `cost`.
    pub fn best_peer(&self, cost: impl Fn(&Score) -> f64) -> Option<&(Contestant, Score)> {
        self.peers().min_by(|(_, a), (_, b)| cost(a).total_cmp(&cost(b)))
    }
}

fn middle(heats: &[Score]) -> Score {
    let of = |figure: fn(&Score) -> f64| median(heats.iter().map(figure));
    let maybe = |figure: fn(&Score) -> Option<f64>| {
        figure(&heats[0]).map(|_| median(heats.iter().filter_map(figure)))
    };
    Score {
        records_per_second: of(|it| it.records_per_second),
        cpu_nanos_per_record: of(|it| it.cpu_nanos_per_record),
        wire_bytes_per_record: of(|it| it.wire_bytes_per_record),
        records_per_batch: maybe(|it| it.records_per_batch),
        peak_bytes: heats.last().and_then(|it| it.peak_bytes),
        p50_micros: maybe(|it| it.p50_micros),
        p99_micros: maybe(|it| it.p99_micros),
    }
}
