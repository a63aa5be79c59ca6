//! The broker ends each session after 3 seconds, and hangs up on a request that comes later.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use franker::reader::Reader;
use franker::{Acks, Token};

use crate::broker::{address, alice, oidc, provider, token};
use crate::*;

const PAST_THE_SESSION: Duration = Duration::from_millis(3300);
const PARTITIONS: usize = 6;

/// Runs `work` alone on the listener `load`, where no connection may be lost. Returns the number of
/// re-authentications.
fn renewals(work: impl FnOnce()) -> usize {
    static ALONE: Mutex<()> = Mutex::new(());
    let (_alone, address) = (ALONE.lock(), address("load"));
    let (_, log) = logged(work);
    let lines = Vec::from_iter(log.lines().filter(|line| line.contains(&address)));
    assert!(!lines.iter().any(|line| line.contains("WARN")), "{lines:#?}");
    lines.iter().filter(|line| line.contains("re-authenticated")).count()
}

/// Sends at least `count` numbers, without a pause until two sessions have ended. Apache's
/// consumer must find each once, and in order.
fn send_across_sessions(config: Config, count: usize) {
    let (topic, mut sent) = (kafka().topic(PARTITIONS as i32), 0);
    let renewals = renewals(|| {
        let producer = Producer::connect(config).unwrap();
        let end = std::time::Instant::now() + 2 * PAST_THE_SESSION;
        while sent < count || std::time::Instant::now() < end {
            let record = ProducerRecord::new(&topic.name).partition((sent % PARTITIONS) as i32);
            producer.enqueue(record.value(sent as i64)).unwrap();
            sent += 1;
        }
        producer.close().unwrap();
    });
    let mut next = Vec::from_iter(0..PARTITIONS);
    for record in topic.stream(sent, &[]) {
        let next = &mut next[record.partition as usize];
        assert_eq!(record.content.value.unwrap().0, (*next as i64).to_be_bytes());
        *next += PARTITIONS;
    }
    assert_eq!(next.iter().map(|next| next / PARTITIONS).sum::<usize>(), sent);
    assert!(renewals >= 3, "{renewals}");
    println!("{sent} records across {renewals} re-authentications");
}

#[test]
fn a_million_records_cross_the_ends_of_sessions_with_none_lost() {
    // With small batches the connection is the bottleneck, so requests are always in flight.
    let config = alice(config("load"), "SCRAM-SHA-512").batch_size(1024).buffer_memory(64 << 10);
    send_across_sessions(config, 1_000_000);
}

#[test]
fn acks_0_loses_nothing_while_tokens_expire() {
    let provider = provider(Duration::from_secs(4));
    // Small batches keep the connection busy, and the number of records low.
    send_across_sessions(
        oidc(config("load"), &provider).acks(Acks::None).batch_size(100).buffer_memory(2048),
        1,
    );
    assert!(provider.requests().len() >= 3);
}

#[test]
fn an_idle_connection_and_a_reader_that_follows_outlive_their_sessions() {
    let (topic, logins) = (kafka().topic(1), Arc::new(AtomicUsize::new(0)));
    let counter = logins.clone();
    let counting = config("load").token_provider(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        async { Ok(Token::new(token(Duration::from_secs(600)))) }
    });
    let work = async {
        let reader = Reader::builder(&alice(config("load"), "PLAIN"), &topic.name).follow(true);
        let mut reader = reader.open().await.unwrap();
        let producer = franker::Producer::connect(counting).await.unwrap();
        let send =
            async || producer.send(ProducerRecord::new(&topic.name)).await.unwrap().await.unwrap();
        send().await;
        reader.next_batch().await.unwrap().unwrap();
        let before = logins.load(Ordering::Relaxed);
        let late = async {
            tokio::time::sleep(PAST_THE_SESSION).await;
            send().await
        };
        let (ack, batch) = tokio::join!(late, reader.next_batch());
        assert_eq!((ack.offset, batch.unwrap().is_some()), (Some(1), true));
        assert_eq!(
            logins.load(Ordering::Relaxed),
            before + 1,
            "a fresh token, for the one connection in use"
        );
    };
    assert!(renewals(|| tokio::runtime::Runtime::new().unwrap().block_on(work)) >= 2);
}

#[test]
fn a_record_waits_while_renewal_fails_and_is_written_once_when_it_mends() {
    let (topic, is_revoked) = (kafka().topic(1), Arc::new(AtomicBool::new(false)));
    let (flag, (refusals, refused)) = (is_revoked.clone(), std::sync::mpsc::channel());
    let config = config("sasl").token_provider(move || {
        let is_revoked = flag.load(Ordering::Relaxed) && refusals.send(()).is_ok();
        async move {
            Ok(Token::new(if is_revoked {
                SECRET.to_owned()
            } else {
                token(Duration::from_secs(600))
            }))
        }
    });
    // Without idempotence, only knowing that the held request never left prevents a duplicate.
    let producer = Producer::connect(config.idempotence(false)).unwrap();
    producer.send(ProducerRecord::new(&topic.name)).unwrap().wait().unwrap();
    is_revoked.store(true, Ordering::Relaxed);
    std::thread::sleep(PAST_THE_SESSION);
    let delivery = producer.send(ProducerRecord::new(&topic.name)).unwrap();
    assert_eq!(refused.iter().take(3).count(), 3);
    is_revoked.store(false, Ordering::Relaxed);
    assert_eq!((delivery.wait().unwrap().offset, topic.read().len()), (Some(1), 2));
}
