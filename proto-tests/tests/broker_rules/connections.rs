//! When a broker answers, and when it hangs up.

use std::io::Write;
use std::net::Shutdown;

use franker::ErrorCode;
use franker::wire::encode_request;
use franker::wire::messages::{ApiVersionsRequest, ProduceRequest};

use crate::log::{Log, VERSION, batch, kafka};
use crate::raw::{Client, Draft};

fn send_without_acks(log: &mut Log, draft: &Draft) {
    let request = ProduceRequest { acks: 0, ..log.request(draft.bytes()) };
    log.client.send(&request, VERSION);
}

#[test]
fn a_request_above_100_mib_closes_the_connection() {
    let mut client = Client::connect(&kafka().bootstrap_servers);
    client.0.write_all(&((100_u32 << 20) + 1).to_be_bytes()).unwrap();
    assert_eq!(client.read(), None);
}

#[test]
fn a_partly_written_request_writes_nothing() {
    let mut log = Log::new(&[]);
    let frame = encode_request(&log.request(batch("x").bytes()), VERSION, 1, "test").0.concat();
    log.client.0.write_all(&frame[..frame.len() - 1]).unwrap();
    log.client.0.shutdown(Shutdown::Write).unwrap();
    assert_eq!(log.client.read(), None);
    assert_eq!(log.values(), "");
}

#[test]
fn with_acks_0_an_error_closes_the_connection() {
    let mut log = Log::new(&[("max.message.bytes", "100")]);
    send_without_acks(&mut log, &batch("a"));
    assert_eq!(log.produce(&batch("b")), Ok(1));
    send_without_acks(&mut log, &batch("xxxxxxxx"));
    assert_eq!(log.client.read(), None);
    assert_eq!(log.values(), "ab");
}

#[test]
fn with_acks_0_a_broker_carries_out_all_that_came_before_the_end_of_the_stream() {
    let mut log = Log::new(&[]);
    (0..500).for_each(|_| send_without_acks(&mut log, &batch("a")));
    log.client.0.shutdown(Shutdown::Write).unwrap();
    assert_eq!(log.client.read(), None);
    assert_eq!(log.topic.read_at_least(500).len(), 500);
}

#[test]
fn a_client_that_expects_another_cluster_or_node_is_told_to_bootstrap_again() {
    let connect = || Client::connect(&kafka().bootstrap_servers);
    let cluster = connect().metadata("any", false).cluster_id;
    let greet = |cluster_id, node_id| {
        let (client_software_name, client_software_version) = ("test".into(), "1".into());
        let request = ApiVersionsRequest {
            client_software_name,
            client_software_version,
            cluster_id,
            node_id,
        };
        connect().call(&request, 5).error_code
    };
    assert_eq!([greet(cluster.clone(), 1), greet(None, -1)], [ErrorCode::NONE; 2]);
    assert_eq!(greet(cluster.clone(), 2), ErrorCode::REBOOTSTRAP_REQUIRED);
    assert_eq!(greet(Some("another".into()), 1), ErrorCode::REBOOTSTRAP_REQUIRED);
    assert_eq!([greet(cluster, -1), greet(None, 1)], [ErrorCode::INVALID_REQUEST; 2]);
}
