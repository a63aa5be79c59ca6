//! Logs that only a real broker makes: compacted, transactional, damaged.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use franker::broker::{Broker, Cluster, Reply};
use franker::reader::Reader;
use franker::wire::batch::BatchHeader;
use franker::wire::messages::*;
use franker::wire::{Records, Request, RequestHeader, encode_request, encode_response};
use franker::{Config, ErrorKind};

use crate::raw::{Client, Draft, TIME, TOPIC, produce_request};
use crate::{assert_fails, offsets};

/// For each offset that may be fetched, the bytes to answer with. Any other fetch is ignored.
type Script = Vec<(i64, Vec<u8>)>;

/// Opens a partition whose end offset is 10.
async fn scripted(script: Script, adjust: fn(Config) -> Config) -> Reader {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let mut cluster = Cluster::new(Broker::builder()).unwrap();
    cluster.set_address(1, "127.0.0.1", address.port()).unwrap();
    cluster.create_topic(TOPIC, 1).unwrap();
    let ten = encode_request(&produce_request(0, Draft::of(&[""; 10]).bytes()), 8, 0, "");
    cluster.handle(1, ten.content(), TIME);
    let cluster = Arc::new(Mutex::new(cluster));
    thread::spawn(move || {
        for stream in listener.incoming() {
            let (cluster, script) = (cluster.clone(), script.clone());
            thread::spawn(move || serve(Client(stream.unwrap()), &cluster, &script));
        }
    });
    Reader::builder(&adjust(Config::new(address.to_string())), TOPIC).open().await.unwrap()
}

fn serve(mut peer: Client, cluster: &Mutex<Cluster>, script: &Script) {
    while let Some(request) = peer.read() {
        let (header, body) = RequestHeader::decode(request.clone()).unwrap();
        if header.api_key != FetchRequest::API.key {
            let reply = cluster.lock().unwrap().handle(1, request, TIME);
            let Reply::Answer(answer) = reply else { panic!("{reply:?}") };
            peer.write(&answer);
            continue;
        }
        let wanted =
            header.decode_body::<FetchRequest>(body).unwrap().topics[0].partitions[0].fetch_offset;
        if let Some((_, bytes)) = script.iter().find(|(offset, _)| *offset == wanted) {
            let records = Records(vec![bytes.clone().into()]);
            let partitions =
                vec![FetchedPartition { high_watermark: 10, records, ..Default::default() }];
            let responses = vec![FetchableTopicResponse { topic: TOPIC.into(), partitions }];
            let response = FetchResponse { responses, ..Default::default() };
            peer.write(&encode_response::<FetchRequest>(
                &response,
                header.version,
                header.correlation_id,
            ));
        }
    }
}

/// A batch that once ran from `first` to `last`, and still holds the offsets `kept`.
fn batch(first: i64, last: i64, kept: &[i64]) -> Draft {
    let draft = kept.iter().fold(Draft::empty(), |draft, offset| {
        draft.edit(|it| it.last_offset_delta = (offset - first - 1) as i32).push(
            None,
            None,
            &[],
            TIME,
        )
    });
    draft.edit(|it| (it.base_offset, it.last_offset_delta) = (first, (last - first) as i32))
}

#[tokio::test]
async fn gaps_markers_empty_batches_and_a_cut_batch_are_passed_over() {
    let marker = batch(5, 5, &[5]).edit(|it| it.attributes = BatchHeader::CONTROL).bytes();
    let last = batch(8, 11, &[8, 10]).bytes();
    let script = vec![
        (0, [batch(1, 4, &[1, 3]).bytes(), marker[..65].to_vec()].concat()),
        (5, [marker, batch(6, 7, &[]).bytes(), last[..10].to_vec()].concat()),
        (8, last),
    ];
    assert_eq!(offsets(scripted(script, |config| config).await).await.unwrap(), [1, 3, 8]);
}

#[tokio::test]
async fn a_damaged_batch_is_reported_with_its_place_after_the_sound_ones() {
    let mut damaged = batch(1, 1, &[1]).bytes();
    damaged[62] ^= 1;
    let miscounted = batch(1, 2, &[1, 2]).edit(|it| it.record_count = 1).bytes();
    for (bytes, cause) in [(damaged, "checksum"), (miscounted, "record count")] {
        let log = [batch(0, 0, &[0]).bytes(), bytes, batch(3, 9, &[3]).bytes()].concat();
        let mut reader = scripted(vec![(0, log)], |config| config).await;
        assert_eq!(reader.next_batch().await.unwrap().unwrap().len(), 1);
        for text in [cause, "partition 0, offset 1"] {
            assert_fails(reader.next_batch().await, ErrorKind::Protocol, text);
        }
    }
}

#[tokio::test]
async fn a_leader_that_repeats_itself_or_goes_silent_is_given_up() {
    let impatient = |config: Config| config.max_block(Duration::ZERO);
    let first = batch(0, 4, &[0]).bytes();
    let repeating = scripted(vec![(0, first.clone()), (5, first)], impatient).await;
    assert_fails(offsets(repeating).await, ErrorKind::Connection, "nothing from offset 5");

    let silent = scripted(Vec::new(), impatient).await;
    tokio::time::pause();
    assert_fails(offsets(silent).await, ErrorKind::Connection, "request.timeout.ms");
}
