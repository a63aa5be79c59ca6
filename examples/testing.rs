//! Tests code that produces against the in-process broker, which needs the `broker` feature.
//!
//! `cargo test --example testing`

use franker::broker::Broker;
use franker::{Json, Producer, ProducerRecord};

#[derive(serde::Serialize)]
struct Payment {
    cents: u64,
}

/// The code under test.
async fn announce(producer: &Producer, user: &str, cents: u64) -> franker::Result<()> {
    let record = ProducerRecord::new("payments").key(user).value(Json(Payment { cents }));
    producer.send(record).await?.await.map(drop)
}

#[tokio::main]
async fn main() -> franker::Result<()> {
    let broker = Broker::start()?;
    announce(&Producer::connect(broker.config()).await?, "user-7", 250).await?;
    for record in broker.records("payments")? {
        println!("{:?} {:?}", record.key_str(), record.value_str());
    }
    Ok(())
}

#[tokio::test]
async fn a_payment_is_announced_once_even_if_the_answer_is_lost() -> franker::Result<()> {
    let broker = Broker::start()?;
    broker.lose_next_produce_answer();
    announce(&Producer::connect(broker.config()).await?, "user-7", 250).await?;

    let [record] = &broker.records("payments")?[..] else { panic!("not one record") };
    assert_eq!((record.key_str(), record.value_str()), (Some("user-7"), Some(r#"{"cents":250}"#)));
    Ok(())
}

#[tokio::test]
async fn a_refusal_reaches_the_caller() -> franker::Result<()> {
    let broker = Broker::start()?;
    broker.fail_next_produce(1, franker::ErrorCode::TOPIC_AUTHORIZATION_FAILED);
    let producer = Producer::connect(broker.config()).await?;

    let error = announce(&producer, "user-7", 250).await.unwrap_err();
    assert_eq!(error.kind(), franker::ErrorKind::Authorization);
    assert!(producer.close().await.is_err());
    Ok(())
}
