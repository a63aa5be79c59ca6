//! The producer's settings.

#[cfg(feature = "tls")]
mod certificates;
mod dialect;
mod foreign;
mod jaas;
mod properties;
mod resolve;
mod security;
mod table;
#[cfg(test)]
mod tests;
mod translate;
mod value;

use std::fmt;
use std::sync::Arc;

pub(crate) use resolve::Settings;
pub use table::Config;
use table::SETTINGS;

use crate::error::{BoxError, Error, ErrorKind};
use crate::record::SerializedRecord;
use crate::sasl::{SaslMechanism, Token, TokenProvider};

pub(crate) type FailureCallback = Arc<dyn Fn(SerializedRecord<'_>, &Error) + Send + Sync>;

/// Who must have a batch before it counts as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acks {
    /// Every in-sync replica.
    All = -1,
    /// The leader alone. Records are lost if it fails before they are replicated.
    Leader = 1,
    /// Nobody: a record is done once it is written to the socket, and has no offset.
    None = 0,
}

/// How connections to brokers are protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecurityProtocol {
    /// Not at all.
    Plaintext,
    /// By TLS, with a client certificate if one is set.
    Ssl,
    /// By a SASL login, with nothing encrypted.
    SaslPlaintext,
    /// By a SASL login under TLS.
    SaslSsl,
}

impl SecurityProtocol {
    const ALL: [Self; 4] = [Self::Plaintext, Self::Ssl, Self::SaslPlaintext, Self::SaslSsl];

    fn name(self) -> &'static str {
        match self {
            Self::Plaintext => "PLAINTEXT",
            Self::Ssl => "SSL",
            Self::SaslPlaintext => "SASL_PLAINTEXT",
            Self::SaslSsl => "SASL_SSL",
        }
    }

    fn has_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    fn has_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

impl Config {
    /// The defaults, and brokers to start from: `host:port`, separated by commas.
    pub fn new(bootstrap_servers: impl Into<String>) -> Self {
        Self::default().bootstrap_servers(bootstrap_servers)
    }

    /// Hands each accepted record that fails to `callback`, in place of a log line.
    ///
    /// The record has its partition and timestamp filled in. The callback runs on the sender's
    /// thread, before the delivery or a `flush` reports the failure, so nothing is sent while it
    /// runs. It may send, as if with `try_send`, but cannot wait. If it owns a handle of this
    /// producer, that handle is never dropped: call `close`.
    pub fn on_failure(
        mut self,
        callback: impl Fn(SerializedRecord<'_>, &Error) + Send + Sync + 'static,
    ) -> Self {
        self.on_failure = Some(Arc::new(callback));
        self
    }

    /// Gets OAUTHBEARER's tokens from `provider`, and sets `sasl.mechanism` to that.
    ///
    /// It is called for each authentication, unless its last token says how long it is
    /// [valid](Token::valid_for), and has 10 seconds. It runs on the producer's own Tokio runtime,
    /// so it must not block. Its error is quoted in ours, so keep secrets out of that.
    ///
    /// ```
    /// use franker::{Config, SecurityProtocol, Token};
    ///
    /// let config = Config::new("kafka.internal:9093")
    ///     .security_protocol(SecurityProtocol::SaslSsl)
    ///     .token_provider(|| async { Ok(Token::new(std::env::var("KAFKA_TOKEN")?)) });
    /// ```
    pub fn token_provider<F>(mut self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, BoxError>> + Send + 'static,
    {
        self.token_provider = Some(TokenProvider::new(provider));
        self.sasl_mechanism(SaslMechanism::OAuthBearer)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let explicit = SETTINGS.iter().filter(|setting| self.explicit.contains(setting.key));
        f.write_str("Config ")?;
        f.debug_map().entries(explicit.map(|setting| (setting.key, (setting.print)(self)))).finish()
    }
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Config, message)
}
