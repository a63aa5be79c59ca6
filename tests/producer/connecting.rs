use std::io::{Read, Write};
use std::net::TcpListener;

use franker::ErrorKind;

use crate::*;

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn connect_names_an_address_where_nothing_listens() {
    let broker = Broker::start().unwrap();
    broker.stop_node(1).unwrap();
    let error = blocking::Producer::connect(broker.config()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert_names(&error, &[&broker.bootstrap_servers(), "refused"]);
}

#[test]
fn connect_gives_up_on_a_silent_address() {
    let (_listener, address) = listener();
    let config = Config::new(&address).connection_setup_timeout(Duration::from_millis(50));
    let error = blocking::Producer::connect(config).unwrap_err();
    assert_names(&error, &[&address, "no answer", "socket.connection.setup.timeout.ms"]);
}

#[test]
fn connect_says_when_it_has_found_a_web_server() {
    let (listener, address) = listener();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        drop(stream.read_to_end(&mut Vec::new()));
    });
    assert_names(&blocking::Producer::connect(Config::new(address)).unwrap_err(), &["web server"]);
    server.join().unwrap();
}

#[test]
fn a_silent_bootstrap_address_does_not_hide_the_next() {
    let ((_listener, silent), broker) = (listener(), broker(1));
    let config = Config::new(format!("{silent},{}", broker.bootstrap_servers()));
    connect(config.connection_setup_timeout(NEVER)).send(record("v")).unwrap().wait().unwrap();
}

#[test]
fn a_lazy_producer_starts_before_its_broker() {
    let broker = broker(1);
    broker.stop_node(1).unwrap();
    let producer = franker::Producer::new(broker.config()).unwrap();
    let mut send = Box::pin(producer.send(record("v")));
    assert!(poll_once(&mut send).is_pending());
    broker.start_node(1).unwrap();
    assert_eq!(pollster::block_on(send).unwrap().wait().unwrap().offset, Some(0));
}

#[test]
fn a_wait_for_metadata_names_the_connection_that_failed() {
    let broker = broker(1);
    broker.stop_node(1).unwrap();
    let producer =
        blocking::Producer::new(broker.config().max_block(Duration::from_millis(500))).unwrap();
    assert_names(
        &producer.enqueue(record("v")).unwrap_err(),
        &["topic 't'", "max.block.ms=500", "refused"],
    );
}

#[test]
fn an_unknown_topic_fails_its_send_by_name_and_holds_up_no_other() {
    let broker = broker(1);
    let producer = connect(broker.config().unknown_topic_timeout(Duration::from_millis(100)));
    let shared = franker::Producer::from(producer.clone());
    let mut waiting = Box::pin(shared.enqueue(ProducerRecord::new("tpoic")));
    assert!(poll_once(&mut waiting).is_pending());
    shared.try_send(record("v")).unwrap().wait().unwrap();

    let error = pollster::block_on(waiting).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownTopic);
    assert_names(
        &error,
        &["topic 'tpoic'", "does not know the topic", "unknown.topic.timeout.ms=100"],
    );
    assert_eq!(
        producer.try_enqueue(ProducerRecord::new("tpoic")).unwrap_err().kind(),
        ErrorKind::UnknownTopic
    );

    broker.create_topic("tpoic", 1).unwrap();
    producer.enqueue(ProducerRecord::new("tpoic")).unwrap();
    producer.close().unwrap();
}

#[test]
fn a_missing_topic_is_created_only_if_that_is_allowed() {
    let broker = Broker::start().unwrap();
    let config = broker.config().unknown_topic_timeout(Duration::from_millis(20));
    let strict = blocking::Producer::connect(config.allow_auto_create_topics(false)).unwrap();
    assert_eq!(strict.enqueue(record("v")).unwrap_err().kind(), ErrorKind::UnknownTopic);
    assert!(broker.topics().is_empty());
    connect(broker.config()).send(record("v")).unwrap().wait().unwrap();
}

#[test]
fn every_produce_version_from_3_to_13_is_negotiated() {
    use franker::wire::Request;
    for version in 3..=13 {
        let broker = broker(1);
        broker.with_cluster(|cluster| {
            if version <= 8 {
                cluster.act_like_kafka_2_4();
            }
            cluster.cap_version(&franker::wire::messages::ProduceRequest::API, version);
        });
        assert_eq!(
            connect(broker.config()).send(record("v")).unwrap().wait().unwrap().offset,
            Some(0)
        );
    }
}

#[test]
fn a_codec_that_the_broker_lacks_is_an_error_and_not_dropped() {
    use franker::wire::Request;
    let broker = broker(1);
    broker.with_cluster(|cluster| {
        cluster.cap_version(&franker::wire::messages::ProduceRequest::API, 6)
    });
    let producer = connect(broker.config().compression(franker::Compression::Zstd));
    assert_names(&producer.send(record("v")).unwrap().wait().unwrap_err(), &["zstd", "2.1"]);
}
