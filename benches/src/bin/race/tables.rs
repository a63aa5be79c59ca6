//! The results, in Markdown.

use race::contestant::Score;

use crate::standings::{Standings, label};

/// A figure in which contestants are ranked.
struct Column {
    title: &'static str,
    figure: fn(&Score) -> f64,
    more_is_better: bool,
}

const THROUGHPUT: [Column; 2] = [
    Column { title: "k records/s", figure: |it| it.records_per_second / 1e3, more_is_better: true },
    Column { title: "CPU ns", figure: |it| it.cpu_nanos_per_record, more_is_better: false },
];
const LATENCY: [Column; 2] = [
    Column {
        title: "p50 µs",
        figure: |it| it.p50_micros.unwrap_or(f64::NAN),
        more_is_better: false,
    },
    Column {
        title: "p99 µs",
        figure: |it| it.p99_micros.unwrap_or(f64::NAN),
        more_is_better: false,
    },
];

impl Column {
    /// The best peer, with its figure, and the ratio of `score` to that.
    fn against_best(&self, score: &Score, standings: &Standings) -> [String; 2] {
        let sign = if self.more_is_better { -1.0 } else { 1.0 };
        let best = standings.best_peer(|it| sign * (self.figure)(it));
        best.map_or_else(Default::default, |(peer, theirs)| {
            let (ours, theirs) = ((self.figure)(score), (self.figure)(theirs));
            [format!("{} {}", peer.name(), number(theirs)), format!("{:.2}", ours / theirs)]
        })
    }
}

fn columns(all: &[Standings]) -> &'static [Column] {
    if all.iter().any(Standings::is_about_latency) { &LATENCY } else { &THROUGHPUT }
}

/// A row for each workload: franker beside the best peer of each column.
pub fn summary(all: &[Standings]) -> String {
    let mut titles = vec!["Workload"];
    titles.extend(columns(all).iter().flat_map(|it| [it.title, "Best peer", "Ratio"]));
    let row = |standings: &Standings| {
        let (ours, mut cells) = (standings.ours()?, vec![label(&standings.workload)]);
        for column in columns(all) {
            cells.push(number((column.figure)(ours)));
            cells.extend(column.against_best(ours, standings));
        }
        Some(cells)
    };
    table(&titles, 1, all.iter().filter_map(row))
}

/// A row for each contestant on each workload.
pub fn details(all: &[Standings]) -> String {
    let mut titles = vec!["Workload", "Producer"];
    titles.extend(columns(all).iter().flat_map(|it| [it.title, "Ratio"]));
    titles.extend(["Peak MB", "Wire bytes", "Records a batch"]);
    let mut rows = Vec::new();
    for standings in all {
        for (index, (contestant, score)) in standings.scores.iter().enumerate() {
            let workload = if index == 0 { label(&standings.workload) } else { String::new() };
            let mut cells = vec![workload, contestant.name()];
            for column in columns(all) {
                let [_, ratio] = column.against_best(score, standings);
                cells.extend([number((column.figure)(score)), ratio]);
            }
            let megabytes = score.peak_bytes.map(|bytes| bytes / 1e6);
            let rest = [megabytes, Some(score.wire_bytes_per_record), score.records_per_batch];
            cells.extend(rest.map(|it| it.map(number).unwrap_or_default()));
            rows.push(cells);
        }
    }
    let failures = all.iter().flat_map(|it| &it.failures).map(|it| format!("\n{it}\n"));
    table(&titles, 2, rows.into_iter()) + &failures.collect::<String>()
}

fn number(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 200.0))
}

/// The first `text_columns` are aligned to the left.
pub fn table(
    titles: &[&str],
    text_columns: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let rule = "---|".repeat(text_columns) + &"--:|".repeat(titles.len() - text_columns);
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|{rule}\n{rows}", titles.join(" | "))
}
