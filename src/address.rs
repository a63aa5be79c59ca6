//! Where a broker listens.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::sasl::Sasl;
use crate::secret::quotable;

/// What to connect to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// The first of these to answer is used.
    pub addresses: Vec<Address>,
    /// The cluster id and node id that must be there, for brokers that can check.
    pub identity: Option<(String, i32)>,
    pub client_id: String,
    pub timeout: Duration,
    pub security: Arc<Security>,
}

/// How connections are encrypted and authenticated.
#[derive(Debug, Default)]
pub(crate) struct Security {
    #[cfg(feature = "tls")]
    pub tls: Option<crate::tls::Tls>,
    pub sasl: Option<Sasl>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    const DEFAULT_PORT: u16 = 9092;

    /// An address from a broker's metadata; `None` if the port is impossible.
    pub fn advertised(host: &str, port: i32) -> Option<Self> {
        Some(Self { host: host.to_owned(), port: port.try_into().ok()? })
    }
}

impl FromStr for Address {
    type Err = String;

    /// Reads `host`, `host:port` or `[::1]:port`, with or without a listener name in front.
    fn from_str(text: &str) -> Result<Self, String> {
        let (_listener, rest) = text.split_once("://").unwrap_or(("", text));
        let (host, port) = match rest.rsplit_once(':') {
            Some((host, port)) if !rest.ends_with(']') => (host, port.parse().ok()),
            _ => (rest, Some(Self::DEFAULT_PORT)),
        };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let legal = |char: char| char.is_alphanumeric() || "._-".contains(char);
        match port {
            Some(port @ 1..)
                if bracketed.is_some() || (!host.is_empty() && host.chars().all(legal)) =>
            {
                Ok(Self { host: bracketed.unwrap_or(host).to_owned(), port })
            }
            _ => Err(format!("'{}' is not host:port", quotable(text))),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_are_read() {
        for (text, expected) in [
            ("kafka-1.internal:19092", "kafka-1.internal:19092"),
            ("localhost", "localhost:9092"),
            ("PLAINTEXT://localhost:1", "localhost:1"),
            ("[::1]:9093", "[::1]:9093"),
            ("[::1]", "[::1]:9092"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn malformed_addresses_are_refused_without_quoting_a_password() {
        for text in [":9092", "a:", "a:0", "a:65536", "::1", "a/b:1", "me:hunter2@a:1"] {
            assert!(!text.parse::<Address>().unwrap_err().contains("hunter2"));
        }
    }
}
