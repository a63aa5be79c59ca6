//! A fast Apache Kafka producer that never loses a record silently.
//!
//! ```
//! use franker::{Config, Producer, ProducerRecord};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), franker::Error> {
//! # let broker = franker::broker::Broker::start()?;
//! # let bootstrap_servers = broker.bootstrap_servers();
//! let producer = Producer::connect(Config::new(bootstrap_servers)).await?;
//!
//! let record = ProducerRecord::new("orders").key("user-7").value("paid");
//! let delivery = producer.send(record).await?; // Buffered: its order is now fixed.
//! let ack = delivery.await?; // Acknowledged.
//! assert_eq!((ack.partition, ack.offset), (0, Some(0)));
//!
//! for line in ["one", "two"] {
//!     producer.enqueue(ProducerRecord::new("logs").value(line)).await?; // No handle a record.
//! }
//! producer.close().await?; // Ok only if no accepted record has failed.
//! # Ok(())
//! # }
//! ```
//!
//! Start at [`Producer`], or at [`blocking::Producer`] for code that does not await.
//! [`TransactionalProducer`] sends records that become visible together or not at all.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `tls` | yes | TLS on rustls, with certificates and keys in PEM |
//! | `keystores` | yes | PKCS#12 and JKS stores, and encrypted PEM keys |
//! | `scram` | yes | SASL with SCRAM. PLAIN and OAUTHBEARER need no feature |
//! | `oidc` | yes | Tokens for OAUTHBEARER from an OIDC provider |
//! | `json` | yes | `Json`, a serializer for serde values |
//! | `uuid` | yes | A serializer for `uuid::Uuid` |
//! | `metrics` | no | Reports through the `metrics` crate too |
//! | `broker` | no | `broker`: an in-process Kafka broker for your tests |
//! | `reader` | no | `reader`: reads topics back, and creates them |

pub mod blocking;
#[cfg(feature = "broker")]
pub mod broker;
#[cfg(feature = "reader")]
pub mod reader;
#[doc(hidden)]
pub mod wire;

mod accumulator;
mod address;
mod config;
mod error;
mod feature;
mod file;
mod metrics;
mod net;
mod offsets;
mod partitioner;
mod producer;
mod record;
mod sasl;
mod secret;
mod sender;
mod serializer;
#[cfg(all(test, not(shuttle)))]
mod simulation;
mod sync;
#[cfg(feature = "tls")]
mod tls;
mod transaction;
mod wall_clock;

pub use accumulator::Delivery;
pub use config::{Acks, Config, SecurityProtocol};
pub use error::{BoxError, Error, ErrorKind, Failures, Outcome, Result};
pub use metrics::{BrokerMetrics, Latency, Metrics, Progress};
pub use offsets::GroupOffsets;
pub use partitioner::Partitioner;
pub use producer::Producer;
pub use record::{Headers, ProducerRecord, RecordMetadata, SerializedRecord};
pub use sasl::{SaslMechanism, Token};
#[cfg(feature = "json")]
pub use serializer::Json;
pub use serializer::{Null, Scratch, Serialized, Serializer};
pub use transaction::{Transaction, TransactionHandle, TransactionalProducer};
pub use wire::ErrorCode;
pub use wire::compression::Compression;
pub use wire::record::Header;
