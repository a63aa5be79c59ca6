use fastrand::Rng;
use franker_testdata::time::{Pattern, Unit};

use crate::*;

const CASES: usize = 20_000;
/// A pattern is one choice from each line.
const PARTS: [&[&str]; 5] = [
    &[
        "yyyy-MM-dd",
        "uuuuMMdd",
        "d/M/y",
        "dd.MM.yy",
        "EEE, dd MMM yyyy",
        "EEEE LLLL d, u",
        "yyyy-DDD",
        "y/D",
        "YYYY-'W'ww E",
        "Y w",
    ],
    &[" ", "'T'", " 'o''clock' ", "_''", "日"],
    &["HH:mm:ss", "HHmmss", "H:m:s", "Hmmss", "hh:mm:ss a", "a K:mm:ss", "kk:mm[:ss]"],
    &["", ".S", ".SSS", ",SSSSSS", "[.SSSSSSSSS]"],
    &["", "X", "XX", "XXX", "XXXXX", " x", "xx", "xxx", "xxxx", "Z", "ZZZZZ"],
];
const ZONES: [&str; 6] =
    ["UTC", "Asia/Seoul", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "-03:30"];

/// 1950 to 2050, often within days of New Year.
fn any_time(rng: &mut Rng) -> Time {
    let new_year = rng.i64(-20..80) * 31_556_952;
    let second =
        new_year + if rng.bool() { rng.i64(-500_000..500_000) } else { rng.i64(0..31_556_952) };
    Time::from_epoch(
        second * 1_000_000_000 + [0, 1000, 999_999_999, rng.i64(0..1_000_000_000)][rng.usize(..4)],
        Unit::Nanos,
    )
}

#[test]
fn patterns_print_and_parse_as_in_java_time() {
    let mut rng = Rng::with_seed(1);
    let case = |_| {
        let pattern = PARTS.map(|choices| choices[rng.usize(..choices.len())]).concat();
        json!({ "pattern": pattern, "zone": ZONES[rng.usize(..ZONES.len())], "time": any_time(&mut rng).to_string() })
    };
    let (cases, mut parsed): (Vec<_>, _) = ((0..CASES).map(case).collect(), 0);
    for (case, (text, instant)) in cases.iter().zip(formats::format_times(&cases)) {
        let pattern: Pattern = case["pattern"].as_str().unwrap().parse().unwrap();
        let (zone, mut printed) = (case["zone"].as_str().unwrap().parse().unwrap(), Vec::new());
        pattern.write(time(&case["time"], "rfc3339"), &zone, &mut printed).unwrap();
        assert_eq!(String::from_utf8(printed).unwrap(), text, "{case}");
        match (pattern.read(&text, &zone), instant) {
            (Ok(ours), theirs) => {
                assert_eq!(Some(ours), theirs.map(|it| it.parse().unwrap()), "{case}");
                parsed += 1;
            }
            (Err(_), None) => {}
            // Java guesses where clocks change, and reads dates from weeks.
            (Err(error), Some(_)) => {
                let is_known = |cause| error.to_string().contains(cause);
                assert!(
                    is_known("where the clocks change") || is_known("a day are needed"),
                    "{case}: {error}"
                );
            }
        }
    }
    assert!(parsed > CASES * 2 / 3, "only {parsed} were parsed");
}
