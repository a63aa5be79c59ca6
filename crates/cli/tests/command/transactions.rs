use franker::ErrorCode;

use crate::*;

const PRODUCE: &str = "produce -X transactional.id=load";
const NOTHING: &str = "nothing was loaded";

#[track_caller]
fn assert_nothing_is_loaded(broker: &Broker) {
    assert!(values(broker).is_empty() && !broker.has_open_transaction());
}

/// Returns once the broker has the first line.
fn start_loading(broker: &Broker, line: &str) -> Running {
    let mut running = Running::start(&mut against(broker, line));
    running.write("first\n");
    broker.wait_for_produce_requests(1).unwrap();
    running
}

#[test]
fn a_whole_input_is_committed_in_one_transaction() {
    let broker = broker(1);
    run(&mut against(&broker, PRODUCE), "a\nb\n").expect(0, &["2 acknowledged", "is committed"]);
    run(&mut against(&broker, "gen -n 9000 -X transactional.id=load"), "")
        .expect(0, &["is committed"]);
    assert_eq!((values(&broker).len(), broker.end_txn_requests()), (9002, 2));
}

#[test]
fn the_embedded_broker_counts_records_and_not_markers() {
    let ended = run(&mut franker("gen -b embedded -t t -n 10 -X transactional.id=load"), "");
    assert!(ended.expect(0, &[]).text().contains("received 10 records"));
}

#[test]
fn a_bad_line_loads_nothing() {
    let broker = broker(1);
    let mut running = start_loading(&broker, &format!("{PRODUCE} -X max.request.size=1000"));
    running.write("x".repeat(2000) + "\nlast\n");
    running.wait().expect(1, &["error: line 2", "max.request.size", NOTHING]);
    assert_nothing_is_loaded(&broker);
}

#[test]
fn a_failed_record_loads_nothing() {
    let broker = broker(1);
    let mut running = start_loading(&broker, PRODUCE);
    broker.fail_next_produce(1, ErrorCode::INVALID_RECORD);
    running.write("bad\n");
    running.close_stdin();
    running.wait().expect(1, &["INVALID_RECORD", NOTHING]);
    assert_nothing_is_loaded(&broker);
}

#[cfg(unix)]
#[test]
fn ctrl_c_loads_nothing() {
    let broker = broker(1);
    let running = start_loading(&broker, PRODUCE);
    running.signal(rustix::process::Signal::INT);
    running.wait().expect(130, &[NOTHING]);
    assert_nothing_is_loaded(&broker);
}

#[test]
fn running_past_the_timeout_is_named_as_the_cause() {
    let broker = broker(1);
    let line = "gen -n 1000000000 -X transactional.id=load -X transaction.timeout.ms=1";
    run(&mut against(&broker, line), "").expect(1, &["ran past transaction.timeout.ms=1", NOTHING]);
    assert_nothing_is_loaded(&broker);
}

#[test]
fn a_commit_without_an_answer_is_reported_as_unknown() {
    let broker = broker(1);
    broker.pause_end_txn();
    let line = format!("{PRODUCE} -X max.block.ms=1000");
    run(&mut against(&broker, &line), "a\n").expect(1, &["either all was loaded or nothing"]);
}

#[test]
fn an_abort_that_no_record_caused_says_why() {
    let broker = broker(1);
    let mut running = start_loading(&broker, PRODUCE);
    broker.delete_topic(TOPIC).unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    running.write("second\n");
    running.wait().expect(1, &["error: the transaction is aborted", NOTHING]);
}
