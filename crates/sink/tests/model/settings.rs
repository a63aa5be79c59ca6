//! Settings that are refused, and those that earn a warning.

use franker_sink::Error;

use crate::{BY_FIELD, BY_HEADER, BY_TIME, DEAD_LETTERS, settings, sink, try_sink};

const TRANSFORM: &str = "transforms=x transforms.x.type=org.apache.kafka.connect.transforms.";

#[test]
fn what_could_change_the_answer_is_refused_by_name() {
    for (extra, name) in [
        ("timestamp.unit=hunter2", "timestamp.unit"),
        ("connector.class=a.Sink", "connector.class"),
        ("partitioner.class=a.Partitioner", "partitioner.class"),
        ("timestamp.extractor=a.Extractor", "timestamp.extractor"),
        ("format.class=a.Format", "format.class"),
        ("value.converter=a.Converter", "value.converter"),
        ("value.converter.novel=1", "value.converter.novel"),
        ("key.converter.converter.encoding=UTF-16", "key.converter.converter.encoding"),
        ("schema.compatibility=FULL", "schema.compatibility"),
        ("topics.dir=${file:/hunter2:dir}", "topics.dir"),
        ("path.format=MMM locale=fr", "locale"),
        ("path.format=z timezone=Asia/Seoul", "path.format"),
        ("hunter2.token=", "a name without a value"),
        (&format!("{TRANSFORM}Flatten$Value"), "transforms.x.type"),
        (
            &format!("{TRANSFORM}DropHeaders transforms.x.headers=a transforms.x.predicate=p"),
            "transforms.x.predicate",
        ),
        (&format!("{TRANSFORM}RegexRouter transforms.x.regex=(?=a)"), "transforms.x.regex"),
        (
            &format!(
                "{TRANSFORM}TimestampConverter$Value transforms.x.target.type=unix transforms.x.format=YYYY"
            ),
            "transforms.x.format",
        ),
    ] {
        let Err(Error::Unmodelled(why)) = try_sink(&[BY_TIME, extra]) else { panic!("{extra}") };
        assert!(why.contains(name) && !why.contains("hunter2"), "{why}");
    }
}

#[test]
fn what_the_connector_would_refuse_is_refused() {
    for (extra, name) in [
        ("path.format=year=YYYY/hour=HH", "path.format"),
        ("path.format=/", "path.format"),
        ("timezone=asia/seoul", "timezone"),
        ("timezone=KST", "timezone"),
        ("locale=", "locale"),
        ("partition.duration.ms=-1", "partition.duration.ms"),
        ("flush.size=many", "flush.size"),
        ("errors.tolerance=some", "errors.tolerance"),
        ("topics.regex=t.*", "topics"),
        ("timestamp.extractor=Header", "timestamp.extractor"),
        ("behavior.on.null.values=write", "store.kafka.keys"),
        (&format!("{TRANSFORM}Cast$Value transforms.x.spec=a:bytes"), "transforms.x.spec"),
    ] {
        let Err(Error::Invalid { key, .. }) = try_sink(&[BY_TIME, extra]) else {
            panic!("{extra}")
        };
        assert_eq!(key, name);
    }
}

#[test]
fn credentials_are_accepted_and_never_shown() {
    let secrets = "aws.secret.access.key=hunter2 consumer.override.sasl.jaas.config=${env:hunter2}";
    let sink = sink(&[secrets]);
    assert!(!format!("{:?} {sink:?} {:?}", settings(&[secrets]), sink.traps()).contains("hunter2"));
}

#[test]
fn each_trap_is_named_and_sound_settings_have_none() {
    let traps =
        |extra: &str| sink(&[BY_TIME, "timestamp.extractor=Record", extra]).traps().join("\n");
    assert_eq!(traps(""), "");
    assert_eq!(traps(&format!("{DEAD_LETTERS} behavior.on.null.values=ignore")), "");
    for (extra, words) in [
        ("path.format=YYYY/MM/DD/HH", "DD is the day of the year"),
        ("path.format=yyyy/mm/dd", "mm is the minute"),
        ("path.format=yyyy/MM/dd/hh", "morning and evening"),
        ("path.format=yyyy/ww", "belongs to the year xxxx"),
        ("path.format=xxxx/MM", "the week's year"),
        ("path.format=MMMM", "short names"),
        ("path.format=/yyyy", "leading /"),
        ("partition.duration.ms=0", "is 0"),
        ("partition.duration.ms=3600", "counts milliseconds"),
        ("partition.duration.ms=604800000", "Thursday"),
        ("partition.duration.ms=86400000", "never changes"),
        ("timezone=Europe/Berlin", "repeats an hour"),
        ("timestamp.extractor=Wallclock", "today's directory"),
        ("timestamp.header=at", "timestamp.header is ignored"),
        (
            "partitioner.class=io.confluent.connect.storage.partitioner.DailyPartitioner",
            "path.format is ignored",
        ),
        (&format!("{BY_HEADER} {DEAD_LETTERS}"), "the header at is missing or bad"),
        (&format!("{BY_HEADER} header.converter=StringConverter"), "epoch milliseconds stop"),
        (&format!("{BY_FIELD} value.converter=StringConverter"), "RecordField stops"),
        ("errors.deadletterqueue.topic.name=dlq", "also stops the task"),
        ("errors.tolerance=all", "drops bad records"),
        ("topics=tombstone-test", "tombstone.encoded.partition"),
        ("flush.size=1000", "never uploaded"),
        (
            &format!("{TRANSFORM}RegexRouter transforms.x.regex=t transforms.x.replacement=u"),
            "no writer",
        ),
    ] {
        assert!(traps(extra).contains(words), "{extra}: {}", traps(extra));
    }
}
