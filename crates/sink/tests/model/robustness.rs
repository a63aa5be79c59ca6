//! Any record gets an answer or a refusal.

use franker_sink::Error;

use crate::{BY_FIELD, BY_HEADER, BY_TIME, record, sink, stamped};

const PIECES: &str = r#"{ } [ ] " : , \ - + . e T Z é 0 7 24 2024-08-05 00:00:00.000 9223372036854775807
    -9223372036854775808 1e999999999 292278993 null {"at": {"at":" "} {"schema":{"type":"int8"},"payload":"#;

#[test]
fn no_header_or_value_causes_a_panic() {
    let zoned = "timezone=Pacific/Apia path.format=GCYxweEyDMdaKhHkmsSZ";
    let sinks = [BY_HEADER, BY_FIELD].map(|extractor| sink(&[BY_TIME, zoned, extractor]));
    let (pieces, mut random): (Vec<_>, _) =
        (PIECES.split_whitespace().collect(), fastrand::Rng::with_seed(1));
    let mut stored = 0;
    for _ in 0..10_000 {
        let text: String =
            (0..random.usize(1..6)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let answers = [sinks[0].explain(&stamped(&text), 0), sinks[1].explain(&record(&text), 0)];
        stored += answers.iter().flatten().filter(|answer| !answer.keys.is_empty()).count();
    }
    assert!(stored > 100, "{stored}");
}

#[test]
fn input_past_a_limit_is_refused() {
    let sink = sink(&[BY_TIME, BY_HEADER]);
    let (deep, long) = ("[".repeat(1 << 20), "1".repeat(1 << 20));
    for record in [stamped(&deep), stamped(&long), record(&deep), record("1e999999999")] {
        assert!(matches!(sink.predict(&record, 0), Err(Error::Unmodelled(_))));
    }
}
