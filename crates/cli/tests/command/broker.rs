use franker::Config;
use franker::reader::blocking::read_all;

use crate::*;

/// Also returns the address that it printed.
pub fn serve(flags: &str) -> (Running, String) {
    let mut running = Running::start(&mut franker(&format!("broker --port 0 {flags}")));
    let address = running.stdout.wait_for("\n").trim().to_owned();
    (running, address)
}

pub fn generate(address: &str, count: usize) -> Ended {
    run(&mut franker(&format!("gen -b {address} -t {TOPIC} -n {count}")), "")
}

#[test]
fn it_serves_at_the_address_that_it_prints() {
    let (_running, address) = serve("--nodes 2 --partitions 4");
    assert_eq!(address.split(',').count(), 2);
    generate(&address, 500).expect(0, &[]);
    let records = read_all(&Config::new(address), TOPIC).unwrap();
    assert_eq!((records.len(), records[499].partition), (500, 3));
}

#[test]
fn it_refuses_writes_past_its_memory_limit() {
    let (_running, address) = serve("--memory-limit 10KiB");
    generate(&address, 1000).expect(1, &["memory limit of 10240 bytes"]);
}

#[test]
fn it_can_discard_what_it_acknowledges() {
    let (_running, address) = serve("--discard");
    generate(&address, 10).expect(0, &["10 acknowledged"]);
    assert_eq!(read_all(&Config::new(address), TOPIC).unwrap(), []);
}

#[test]
fn a_port_that_is_taken_is_named() {
    let (_running, address) = serve("");
    let (_, port) = address.split_once(':').unwrap();
    let ended = run(&mut franker(&format!("broker --port {port}")), "");
    assert!(ended.status != Some(0) && ended.stderr.contains(port), "{}", ended.stderr);
}
