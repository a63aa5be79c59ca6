//! The command loads its whole input or nothing.

use std::io::Write;
use std::process::{Child, Stdio};

use assert_cmd::assert::OutputAssertExt;
use franker::ErrorCode;
use franker_checker::{Checker, Ending, Fate, Held, Id};
use proto_tests::proxy::{Fault, Target};
use proto_tests::{check_committed, command};
use rustix::process::{Pid, Signal, kill_process};

use super::{Rig, VALUE_LEN, under_both_protocols};

fn start(rig: &Rig, line: &str) -> Child {
    let topic = &rig.journal.topic.name;
    let line = format!("{line} -X transactional.id={topic}");
    let mut command = command(&line, &rig.bench.bootstrap.address(), topic);
    command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn expect_exit(rig: &Rig, child: Child, code: i32) {
    child.wait_with_output().unwrap().assert().code(code);
    rig.protocol.assert_spoken(&rig.proxy.log());
    rig.proxy.reset();
}

#[test]
fn produce_loads_everything_or_after_a_bad_line_or_ctrl_c_nothing() {
    under_both_protocols(|rig| {
        let mut checker = Checker::default();
        // Returns once the broker has some of the lines.
        let mut start_loading = |sender, ending| {
            let mut child = start(rig, "produce -p 0 -X max.request.size=100000");
            let fate = Fate::Written { partition: 0, offset: None };
            let records = Vec::from_iter((0..100).map(|number| (Id { sender, number }, fate)));
            for (id, _) in &records {
                let line = [&id.to_value(VALUE_LEN)[..], b"\n"].concat();
                child.stdin.as_mut().unwrap().write_all(&line).unwrap();
            }
            checker.report_transaction(&records, ending).unwrap();
            rig.proxy
                .wait_for(|it| it.attempts.iter().any(|it| it.answer == Some(ErrorCode::NONE)));
            child
        };

        let mut spoilt = start_loading(0, Ending::Aborted);
        // The command may end before it has read the whole line.
        drop(spoilt.stdin.as_mut().unwrap().write_all(&[b'x'; 200_000]));
        expect_exit(rig, spoilt, 1);

        expect_exit(rig, start_loading(1, Ending::Committed), 0);

        let mut interrupted = start_loading(2, Ending::Aborted);
        let _still_open = interrupted.stdin.take();
        kill_process(Pid::from_child(&interrupted), Signal::INT).unwrap();
        expect_exit(rig, interrupted, 130);

        assert_eq!(check_committed(checker, &rig.journal.topic, Held::default()).written, 100);
    });
}

#[test]
fn gen_loads_everything_or_after_a_failed_record_nothing() {
    under_both_protocols(|rig| {
        let topic = &rig.journal.topic;
        expect_exit(rig, start(rig, "gen -n 5000"), 0);

        rig.proxy.once(Target::Produce, Fault::None);
        rig.proxy.always(Target::Produce, Fault::Refuse(ErrorCode::INVALID_RECORD));
        expect_exit(rig, start(rig, "gen -n 50000"), 1);

        assert_eq!(topic.stream_committed().count(), 5000);
        assert!(topic.read().len() > 5000, "the second load reached the log");
    });
}
