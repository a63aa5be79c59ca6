//! Runs itself again as a child, whose standard error it can read. It is a binary of its own
//! because a child briefly inherits the sockets of any test that runs beside it.

use franker::broker::Broker;
use franker::{ProducerRecord, blocking};

const CHILD: &str = "FRANKER_TEST_CHILD";

#[test]
fn dropping_the_last_handle_says_on_standard_error_what_remained() {
    if std::env::var_os(CHILD).is_some() {
        let broker = Broker::start().unwrap();
        broker.pause_produce();
        let producer = blocking::Producer::connect(broker.config()).unwrap();
        return producer.enqueue(ProducerRecord::new("t").value("v")).unwrap();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.env(CHILD, "1").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("dropped, and 1 record failed (0 not written, 1 unknown)"), "{stderr}");
}
