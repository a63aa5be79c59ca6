//! Stamps records with an event time, sends them, and reads them back, as a test would.

use franker::{ProducerRecord, blocking::Producer, broker::Broker};
use franker_testdata::time::Stamps;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let broker = Broker::start()?;
    let producer = Producer::connect(broker.config())?;
    let mut stamps = Stamps::default();
    for time in ["1999-12-31T23:59:59.999Z", "2000-01-01T09:00:00+09:00"] {
        let headers: Vec<_> = stamps.at(time.parse()?)?.collect();
        producer.enqueue(ProducerRecord::new("oops").value("paid").headers(&headers))?;
    }
    producer.close()?;

    let records = broker.records("oops")?;
    assert_eq!(records[0].header("createdate"), Some(&b"1999-12-31T23:59:59.999000Z"[..]));
    assert_eq!(records[1].header("createdate"), Some(&b"2000-01-01T00:00:00.000000Z"[..]));
    println!("{} records came back with their times", records.len());
    Ok(())
}
