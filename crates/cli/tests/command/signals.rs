use std::io::{Read, pipe};
use std::process::Stdio;

use rustix::process::Signal;

use crate::consume::{record, send};
use crate::*;

const WAITING: &str = "Ctrl-C again";

/// Returns once the broker holds the first request, and will answer none.
fn start_stalled(broker: &Broker, line: &str, input: &str) -> Running {
    broker.pause_produce();
    let mut running = Running::start(&mut against(broker, line));
    running.write(input);
    broker.wait_for_produce_requests(1).unwrap();
    running
}

#[test]
fn a_signal_ends_the_wait_for_input_and_what_was_read_is_delivered() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let broker = broker(1);
        let mut running = start_stalled(&broker, "produce", "1\n2\n");
        running.signal(signal);
        running.stderr.wait_for(WAITING);
        broker.resume_produce();
        let phrases = ["interrupted before line 3 of standard input", "2 acknowledged, 0 failed"];
        running.wait().expect(status, &phrases);
        assert_eq!(values(&broker), ["1", "2"]);
    }
}

#[test]
fn a_signal_ends_the_wait_for_memory_and_says_exactly_how_far_it_got() {
    let broker = broker(1);
    let mut running = start_stalled(&broker, "gen -n 1000000000 -X buffer.memory=20000", "");
    running.signal(Signal::INT);
    running.stderr.wait_for(WAITING);
    broker.resume_produce();
    let ended = running.wait().expect(130, &[", 0 failed"]);
    let sent = values(&broker).len();
    assert_eq!((ended.count("acknowledged"), ended.count("of 1000000000")), (sent, sent + 1));
}

#[test]
fn a_second_signal_gives_up_and_reports_what_remained() {
    let broker = broker(1);
    let mut running = start_stalled(&broker, "produce", "1\n2\n");
    running.close_stdin();
    running.signal(Signal::INT);
    running.stderr.wait_for(WAITING);
    running.signal(Signal::INT);
    running.wait().expect(130, &["0 acknowledged, 2 failed (0 not written, 2 unknown)", "error: "]);
}

#[test]
fn a_line_that_the_signal_cut_short_is_not_sent() {
    let broker = broker(1);
    let mut running = Running::start(&mut against(&broker, "produce"));
    running.write("whole\nhal");
    broker.wait_for_produce_requests(1).unwrap();
    // As when Ctrl-C reaches both ends of a pipe.
    running.signal(Signal::INT);
    running.close_stdin();
    running.wait().expect(130, &["interrupted before line 2"]);
    assert_eq!(values(&broker), ["whole"]);
}

#[test]
fn consume_stops_even_if_nobody_takes_its_output() {
    let broker = broker(1);
    send(&broker, vec![record(None, Some(&[b'x'; 1000])); 1000]);
    let (mut reader, writer) = pipe().unwrap();
    let running = Running::start_with(&mut against(&broker, "consume"), writer, Stdio::piped());
    reader.read_exact(&mut [0]).unwrap();
    running.signal(Signal::INT);
    running.wait().expect(130, &[]);
}

#[test]
fn the_broker_stops_cleanly_and_says_what_it_received() {
    for signal in [Signal::INT, Signal::TERM] {
        let (running, address) = broker::serve("--discard");
        broker::generate(&address, 7).expect(0, &[]);
        running.signal(signal);
        running.wait().expect(0, &["topic 't' received 7 records"]);
    }
}

#[test]
fn a_signal_ends_a_performance_test_with_its_results() {
    let broker = broker(1);
    let mut running =
        start_stalled(&broker, "perf --duration 1h --throughput 100 --record-size 1", "");
    running.signal(Signal::INT);
    running.stderr.wait_for(WAITING);
    broker.resume_produce();
    let ended = running.wait().expect(130, &[]);
    let total = ended.text().lines().last().unwrap();
    assert!(total.starts_with(&format!("{} records sent", values(&broker).len())), "{total}");
}
