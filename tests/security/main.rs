//! Settings, secrets and tokens, as far as they can be shown without a broker that has TLS and
//! SASL. `proto-tests` has the rest.

mod dialects;
mod refusals;
mod secrets;
mod support;
mod tokens;

use franker::{Config, Error, Producer};
use support::{SECRET, assert_names};

/// Loads a file and starts a producer, which must fail before it needs a broker.
fn refusal(properties: &str) -> Error {
    let broker = franker::broker::Broker::start().unwrap();
    broker.config().load(properties).and_then(Producer::new).unwrap_err()
}

fn connect(config: Config) -> Result<(), Error> {
    franker::blocking::Producer::connect(config).map(drop)
}
