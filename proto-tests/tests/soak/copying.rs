//! A consume-transform-produce loop, `src/bin/copier.rs`, is killed again and again.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use franker_checker::{Checker, Fate, Held, Id};
use proto_tests::{Protocol, Record, Topic, check_committed};

use crate::PARTITIONS;
use crate::bench::Bench;

const RECORDS: u32 = 2000;

/// A copier is killed `delay` after it was allowed to take `step` for the `nth` time.
#[derive(Clone, Copy)]
struct Kill {
    step: &'static str,
    nth: usize,
    delay: Duration,
}

/// At once, about when the step's requests are under way, and when it is likely to be done.
fn kills() -> impl Iterator<Item = Kill> {
    let steps = [("send", 2), ("commit", 1), ("connect", 1), ("offsets", 2), ("commit", 2)];
    let delays = [0, 3, 100].map(Duration::from_millis).into_iter();
    delays.flat_map(move |delay| steps.map(|(step, nth)| Kill { step, nth, delay }))
}

fn copy(bench: &Bench, input: &Topic, output: &Topic, kill: Option<Kill>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_copier"));
    command.args([&bench.proxied_servers(), &input.name, &output.name]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut steps = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut taken = 0;
    for step in steps.by_ref().map(Result::unwrap) {
        let offset = (step == "resume").then(|| input.committed_offset()).flatten();
        writeln!(child.stdin.as_mut().unwrap(), "{}", offset.unwrap_or(0)).unwrap();
        if let Some(kill) = kill.filter(|kill| kill.step == step) {
            taken += 1;
            if taken == kill.nth {
                thread::sleep(kill.delay);
                child.kill().unwrap();
                break;
            }
        }
    }
    // One that a signal ended has no exit code.
    assert_eq!(child.wait().unwrap().code(), kill.is_none().then_some(0));
}

#[test]
fn a_loop_that_is_killed_repeatedly_copies_each_record_once() {
    Protocol::each(|protocol| {
        let bench = Bench::take_turn();
        let kafka = bench.cluster.kafka();
        protocol.select(&kafka);
        let (input, output) = (kafka.topic(1), kafka.topic(PARTITIONS));
        let ids = (0..RECORDS).map(|number| Id { sender: 0, number });
        input.produce(&Vec::from_iter(ids.clone().map(|id| Record::new(id.to_value(20)))), &[]);

        kills().for_each(|kill| copy(&bench, &input, &output, Some(kill)));
        copy(&bench, &input, &output, None);

        let mut checker = Checker::default();
        for id in ids {
            let partition = id.number as i32 % PARTITIONS;
            checker.report(id, Fate::Written { partition, offset: None }).unwrap();
        }
        check_committed(checker, &output, Held::default());
        assert_eq!(input.committed_offset(), Some(RECORDS.into()));
        assert!(output.read().len() > RECORDS as usize, "no kill left records to abort");
        protocol.assert_spoken(&bench.logs().concat());
    });
}
