//! `franker demo`.

use crate::{franker, run};

#[test]
fn the_records_land_in_their_hours_and_the_worker_in_seoul_is_caught() {
    let directory = tempfile::tempdir().unwrap();
    let ended = run(franker("demo --keep out").current_dir(&directory), "").expect(0, &[]);
    let (utc, seoul) = ended.text().split_once("worker in Seoul").unwrap();
    let midnight = "year=2000/month=01/day=01/hour=00";
    let (early, last) = ("year=1999/month=12/day=31/hour=", "year=2000/month=01/day=01/hour=01");
    for (name, shown, directories, verdict) in [
        ("utc", utc, [&*format!("{early}23"), midnight, last], "Passed: 3 of 3"),
        ("seoul", seoul, [&format!("{early}14"), &format!("{early}15"), last], "FAILED: 1 of 3"),
    ] {
        for (offset, hour) in directories.into_iter().enumerate() {
            let key = format!("topics/oops/{hour}/oops+0+{offset:010}.json");
            let content =
                std::fs::read_to_string(directory.path().join("out").join(name).join(&key));
            assert_eq!(content.unwrap(), format!("{{\"id\":{}}}\n", offset + 1));
            assert!(shown.contains(&key), "{shown}");
        }
        assert!(shown.contains(verdict), "{shown}");
    }
    assert!(seoul.contains("9 hours early"), "{seoul}");
    run(franker("demo --keep out").current_dir(&directory), "").expect(1, &["not empty"]);
}

#[test]
fn by_default_it_leaves_nothing_behind() {
    let directory = tempfile::tempdir().unwrap();
    run(franker("demo").current_dir(&directory).env("TMPDIR", directory.path()), "").expect(0, &[]);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}
