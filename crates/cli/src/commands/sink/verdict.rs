//! Prints what `verify` found.

use franker_sink::rfc3339;
use franker_sink::verify::{Counts, Directory, Finding, Kind, Report, Verdict};

use crate::console::counted;
use crate::output::escape_controls;

/// With more directories, neighbours share a bar.
const MAX_BARS: usize = 48;
const BAR_LEN: u64 = 40;
const MAX_LABEL_LEN: usize = 60;
/// For each kind.
const MAX_FINDINGS: usize = 3;

pub fn to_text(report: &Report) -> Vec<u8> {
    let list = |title: &str, items: Vec<String>| {
        let title = (!items.is_empty()).then(|| title.to_owned());
        title.into_iter().chain(items.iter().map(|item| format!("  - {item}"))).collect()
    };
    let findings = report.findings.chunk_by(|a, b| a.kind == b.kind);
    let findings = findings.flat_map(|kind| kind.iter().take(MAX_FINDINGS)).map(finding);
    let paragraphs: [Vec<String>; 6] = [
        chart(&report.directories),
        counts(&report.counts),
        list("For example:", findings.collect()),
        list("Notes:", report.notes.clone()),
        list("Likely cause:", report.causes.clone()),
        vec![summary(report)],
    ];
    let mut text = Vec::new();
    for paragraph in paragraphs.iter().filter(|lines| !lines.is_empty()) {
        text.extend((!text.is_empty()).then_some(b'\n'));
        for line in paragraph {
            escape_controls(line.as_bytes(), &mut text);
            text.push(b'\n');
        }
    }
    text
}

fn summary(Report { verdict, counts, objects, .. }: &Report) -> String {
    let (records, objects) = (counted(counts.records, "record"), counted(*objects, "object"));
    let right = counts.stored + counts.dead_letters + counts.skipped;
    let word = match verdict {
        Verdict::Passed => "Passed",
        Verdict::Failed => "FAILED",
        Verdict::Incomplete => "Incomplete",
    };
    let duplicates = (counts.duplicates > 0)
        .then(|| format!(", with {}", counted(counts.duplicates, "duplicate")));
    format!(
        "{word}: {right} of {records} in the right place{}; {objects} read",
        duplicates.unwrap_or_default()
    )
}

fn counts(counts: &Counts) -> Vec<String> {
    let rows = [
        (counts.stored, "stored in the right directory"),
        (counts.dead_letters, "in the dead letter topic, as expected"),
        (counts.skipped, "skipped, as expected"),
        (counts.misplaced, "misplaced"),
        (counts.duplicates, "duplicate"),
        (counts.lost, "missing: lost"),
        (counts.overdue, "missing: not uploaded yet, and overdue"),
        (counts.held, "not uploaded yet: the sink holds them"),
        (counts.stops, "fatal to the sink's task"),
        (counts.unchecked, "unchecked"),
    ];
    let width = counts.records.max(counts.duplicates).to_string().len();
    let shown = rows.iter().filter(|(count, _)| *count > 0);
    shown.map(|(count, what)| format!("{count:width$} {what}")).collect()
}

fn finding(finding: &Finding) -> String {
    let Finding { topic, partition, offset, belongs_in, found_in, .. } = finding;
    let kind = match finding.kind {
        Kind::Stops => "stops the task",
        Kind::Lost => "lost",
        Kind::Misplaced => "misplaced",
        Kind::Duplicate => "duplicate",
        Kind::Overdue | Kind::Held => "not uploaded yet",
    };
    let id = finding.id.as_ref().map(|id| format!("id {:.100}, ", id.to_string()));
    let time = finding.time_ms.map(|time| format!(" of {}", rfc3339(time)));
    let found = (!found_in.is_empty()).then(|| format!(", and is in {}", found_in.join(" and ")));
    let [id, time, found] = [id, time, found].map(Option::unwrap_or_default);
    format!("{kind}: {id}{topic}/{partition}@{offset}{time} belongs in {belongs_in}{found}")
}

/// A bar is `█` for records in their place, `░` for those missing and `▒` for those too many.
fn chart(directories: &[Directory]) -> Vec<String> {
    let per_bar = directories.len().div_ceil(MAX_BARS).max(1);
    let bars: Vec<_> = directories
        .chunks(per_bar)
        .map(|chunk| {
            let sum = |count: fn(&Directory) -> u64| chunk.iter().map(count).sum::<u64>();
            let found = sum(|it| it.found);
            (&chunk[0].directory, [found, sum(|it| it.expected) - found, sum(|it| it.extra)])
        })
        .collect();
    let longest = bars.iter().map(|(_, parts)| parts.iter().sum::<u64>()).max().unwrap_or(1);
    let width = bars.iter().map(|it| it.0.chars().count()).max().unwrap_or(0).min(MAX_LABEL_LEN);
    let line = |&(label, parts): &(&String, [u64; 3])| {
        let pieces = parts.iter().zip(["█", "░", "▒"]);
        let bar: String = pieces
            .map(|(count, piece)| piece.repeat((count * BAR_LEN).div_ceil(longest) as usize))
            .collect();
        let counts = parts.iter().zip(["", " missing", " extra"]).filter(|(count, _)| **count > 0);
        let counts: Vec<_> = counts.map(|(count, what)| format!("{count}{what}")).collect();
        format!("{label:width$}  {bar} {}", counts.join(", "))
    };
    let legend = (per_bar > 1)
        .then(|| format!("Each bar is for {per_bar} directories, from the one named:"));
    legend.into_iter().chain(bars.iter().map(line)).collect()
}
