//! Settings that the sink accepts and that rarely do what was meant.

use crate::convert::Kind;
use crate::extractor::Extractor;
use crate::partitioner::{Partitioner, TimePartitioner};
use crate::policy::Tombstones;
use crate::time::{DAY, MINUTE, span};
use crate::{Format, Settings, Sink};

/// Each with what would make the partitioner read it.
const PARTITIONER_SETTINGS: [(&str, &str); 6] = [
    ("partition.duration.ms", "partitioner.class is TimeBasedPartitioner"),
    ("path.format", "partitioner.class is TimeBasedPartitioner"),
    ("partition.field.name", "partitioner.class is FieldPartitioner"),
    ("timestamp.extractor", "partitioner.class goes by time"),
    ("timestamp.field", "timestamp.extractor is RecordField"),
    (
        "timestamp.header",
        "timestamp.extractor is a class that reads it, such as franker.connect.HeaderTimestampExtractor",
    ),
];

/// `unread` is what the model left of the connector's settings.
pub fn find(sink: &Sink, unread: &Settings) -> Vec<String> {
    let ignored = PARTITIONER_SETTINGS.iter().filter(|(key, _)| unread.has(key));
    let mut traps: Vec<_> =
        ignored.map(|(key, condition)| format!("{key} is ignored unless {condition}")).collect();
    if let Some(by_time) = sink.partitioner.by_time() {
        traps.extend(by_time.pattern.slips().map(|slip| format!("path.format: {slip}")));
        traps.extend(buckets(by_time));
        traps.extend(extractor(sink, &by_time.extractor));
    }
    for transform in &sink.transforms {
        traps.extend(
            transform
                .action
                .traps()
                .iter()
                .map(|trap| format!("transforms.{}: {trap}", transform.alias)),
        );
    }
    traps.extend(values(sink).chain(failures(sink)).chain(uploads(sink)));
    traps
}

fn those_that_apply<const N: usize>(
    traps: [(bool, &str); N],
) -> impl Iterator<Item = String> + use<N> {
    traps.map(|(applies, trap)| applies.then(|| trap.to_owned())).into_iter().flatten()
}

fn buckets(by_time: &TimePartitioner) -> impl Iterator<Item = String> {
    let (duration, length) = (by_time.duration, span(by_time.duration));
    let finest = by_time.pattern.finest_unit().unwrap_or(i64::MAX);
    those_that_apply([
        (
            duration == 0,
            "partition.duration.ms is 0, so the first record stops the task; make it positive",
        ),
        (
            duration > 0
                && (DAY % duration != 0 || duration < MINUTE && finest > MINUTE)
                && duration % DAY != 0,
            &format!(
                "partition.duration.ms gives buckets of {length}, which do not match the days or the path; it counts milliseconds: an hour is 3600000"
            ),
        ),
        (
            duration > DAY,
            &format!(
                "buckets of {length} count from Thursday 1970-01-01, not by weeks or months; use 86400000 and a coarser path.format"
            ),
        ),
        (
            duration > 0 && finest < DAY && duration % DAY == 0,
            &format!(
                "path.format prints the start of a bucket of {length}, so its time of day never changes; shorten partition.duration.ms"
            ),
        ),
        (
            duration < DAY && by_time.zone.has_daylight_saving(),
            &format!(
                "{} repeats an hour each year, and both passes share a directory; timezone=UTC avoids that",
                by_time.zone
            ),
        ),
    ])
}

fn extractor(sink: &Sink, extractor: &Extractor) -> impl Iterator<Item = String> {
    let is_header = matches!(extractor, Extractor::Header { .. });
    let is_field = matches!(extractor, Extractor::RecordField(_));
    let (headers, zone) = (&sink.header_converter.kind, &sink.zone);
    those_that_apply([
        (
            matches!(extractor, Extractor::Wallclock),
            "timestamp.extractor is Wallclock, so replayed records go into today's directory; use Record, RecordField or a header",
        ),
        (
            is_header && matches!(headers, Kind::SimpleHeader) && !zone.is_like_utc(),
            &format!(
                "a header such as 2024-08-05T00:00:00.000Z is read as local time in {zone}; start the worker with -Duser.timezone=UTC"
            ),
        ),
        (
            is_field && !zone.is_like_utc(),
            &format!(
                "a field without an offset is read in {zone}, the worker's zone, and not in timezone; send an offset"
            ),
        ),
        (
            is_header && matches!(headers, Kind::String),
            "header.converter is StringConverter, so epoch milliseconds stop the task; send 2024-08-05T00:00:00Z",
        ),
        (
            is_header && matches!(headers, Kind::Bytes),
            "header.converter is ByteArrayConverter, so no header is a time and every record stops the task; remove it",
        ),
        (
            (is_header || is_field) && sink.policy.tolerates,
            &format!(
                "if {extractor} is missing or bad, the task stops despite errors.tolerance=all; check it before producing"
            ),
        ),
    ])
}

fn values(sink: &Sink) -> impl Iterator<Item = String> {
    let values = &sink.value_converter.kind;
    let is_flat = matches!(values, Kind::String | Kind::Bytes | Kind::Long);
    let is_schemaless = is_flat || matches!(values, Kind::Json(json) if !json.has_schemas);
    let format = sink.layout.format();
    those_that_apply([
        (
            is_flat && matches!(sink.extractor(), Some(Extractor::RecordField(_))),
            "value.converter gives no fields, so RecordField stops the task on every record; use JsonConverter",
        ),
        (
            is_schemaless && matches!(sink.partitioner, Partitioner::Field(_)),
            "value.converter gives no Struct, so FieldPartitioner refuses every record; use a converter with schemas",
        ),
        (
            is_schemaless && format == Format::Parquet,
            "value.converter gives no Struct, which ParquetFormat needs; use a converter with schemas",
        ),
        (
            format == Format::ByteArray
                && !matches!(values, Kind::Bytes)
                && sink.transforms.is_empty(),
            "ByteArrayFormat writes only bytes; set value.converter to ByteArrayConverter",
        ),
    ])
}

fn failures(sink: &Sink) -> impl Iterator<Item = String> {
    let (policy, has_queue) = (&sink.policy, sink.dead_letter_topic().is_some());
    those_that_apply([
        (
            has_queue && !policy.tolerates,
            "the first dead letter also stops the task; set errors.tolerance=all",
        ),
        (
            !has_queue && policy.tolerates,
            "errors.tolerance=all drops bad records for good; set errors.deadletterqueue.topic.name",
        ),
        (
            has_queue && !policy.has_context_headers,
            "dead letters will not say why they failed; set errors.deadletterqueue.context.headers.enable=true",
        ),
        (
            policy.tolerates && policy.tombstones == Tombstones::Fail,
            "a null value stops the task despite errors.tolerance=all; set behavior.on.null.values=ignore",
        ),
        (
            sink.topics()
                .iter()
                .any(|topic| sink.layout.prefix(topic).contains(&sink.layout.tombstone_directory)),
            "a topic's path contains the name of the tombstones' directory, so its records stop the task; change tombstone.encoded.partition",
        ),
        (
            sink.layout.prefix("t").contains("//"),
            "topics.dir puts // into every key; remove its final /",
        ),
    ])
}

fn uploads(sink: &Sink) -> impl Iterator<Item = String> {
    let triggers = &sink.triggers;
    those_that_apply([
        (
            triggers.interval.is_some() && sink.extractor().is_none(),
            "rotate.interval.ms is ignored unless partitioner.class goes by time; use rotate.schedule.interval.ms",
        ),
        (
            triggers.flush_size > 1 && triggers.schedule.is_none(),
            "the last records of an idle topic are never uploaded; set rotate.schedule.interval.ms",
        ),
    ])
}
