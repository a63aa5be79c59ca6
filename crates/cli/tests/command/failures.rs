use franker::ErrorCode;
use tempfile::tempdir;

use crate::*;

#[test]
fn a_refused_line_stops_the_run_after_all_before_it_are_delivered() {
    let (broker, directory) = (broker(1), tempdir().unwrap());
    file(&directory, "a", "1\n");
    file(&directory, "b", format!("2\n\n{}\n4\n", "x".repeat(1000)));
    let mut command = against(&broker, "produce a b a -X max.request.size=1000");
    run(command.current_dir(&directory), "").expect(
        1,
        &["error: line 3 of b: ", "max.request.size=1000", "stopped before line 3 of b", "2 ack"],
    );
    assert_eq!(values(&broker), ["1", "2"]);
}

#[test]
fn an_overlong_line_is_refused_before_it_ends() {
    let broker = broker(1);
    let mut running = Running::start(&mut against(&broker, "produce"));
    running.write(format!("1\n{}", "x".repeat(2 << 20)));
    running.wait().expect(1, &["error: line 2 of standard input: ", "max.request.size=1048576"]);
    assert_eq!(values(&broker), ["1"]);
}

#[test]
fn a_record_that_the_broker_refuses_is_shown_and_ends_the_wait_for_input() {
    let broker = broker(1);
    broker.set_topic_config(TOPIC, "cleanup.policy", "compact").unwrap();
    let mut running = Running::start(&mut against(&broker, "produce -K :"));
    running.write("k:1\nno key\n");
    running.wait().expect(
        1,
        &[
            "INVALID_RECORD",
            "the key (null) and the value no key",
            "stopped before line 3 of standard input",
            "1 acknowledged, 1 failed (1 not written, 0 unknown)",
        ],
    );
}

#[test]
fn once_records_fail_no_more_are_made_and_each_one_is_accounted_for() {
    let broker = broker(1);
    broker.fail_next_produce(usize::MAX, ErrorCode::TOPIC_AUTHORIZATION_FAILED);
    let ended = run(&mut against(&broker, "gen -n 1000000000000"), "");
    let ended = ended.expect(1, &["TOPIC_AUTHORIZATION_FAILED", "stopped before event"]);
    assert_eq!(ended.count("acknowledged"), 0);
    assert_eq!(ended.count("failed (") + 1, ended.count("of 1000000000000"));
}

#[test]
fn a_lost_connection_is_a_warning_and_loses_nothing() {
    let broker = broker(1);
    broker.lose_next_produce_answer();
    broker.lose_next_produce_answer();
    run(&mut against(&broker, "produce"), "1\n").expect(0, &["warning: lost the connection"]);
    assert_eq!(values(&broker), ["1"]);
}

#[test]
fn a_cluster_that_is_down_is_named() {
    // Holds a port, and does not listen.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    for line in ["produce", "gen -n 1", "consume"] {
        run(&mut franker(&format!("{line} -b {address} -t t")), "1\n").expect(1, &[&address]);
    }
}
