//! SASL's mechanisms: what to say to a broker, and where credentials come from.

#[cfg(feature = "oidc")]
pub(crate) mod oidc;
#[cfg(feature = "scram")]
mod scram;
mod token;

use std::fmt;

pub use token::Token;
pub(crate) use token::{Bearer, TokenProvider};

use crate::error::{Error, ErrorKind, Result};
use crate::secret::Secret;

/// How a client proves who it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaslMechanism {
    /// A user name and a password, sent as they are.
    Plain,
    /// A user name and a password, which is never sent.
    ScramSha256,
    /// The same with SHA-512.
    ScramSha512,
    /// A token, from an OIDC provider or from [`Config::token_provider`](crate::Config::token_provider).
    OAuthBearer,
}

impl SaslMechanism {
    pub(crate) const ALL: [Self; 4] =
        [Self::Plain, Self::ScramSha256, Self::ScramSha512, Self::OAuthBearer];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
            Self::OAuthBearer => "OAUTHBEARER",
        }
    }
}

/// Carries one message to the broker, and its answer back.
pub(crate) trait Exchange {
    fn exchange(&mut self, message: String) -> impl Future<Output = Result<String>> + Send;
}

/// What all connections of one client share.
#[derive(Debug)]
pub(crate) enum Sasl {
    Password(Login),
    Bearer(Bearer),
}

/// The credentials for one authentication.
#[derive(Clone, Debug)]
pub(crate) struct Login {
    pub mechanism: SaslMechanism,
    /// Empty for OAUTHBEARER.
    pub username: String,
    /// The password, or all that OAUTHBEARER has to say.
    pub secret: Secret,
}

impl Sasl {
    pub async fn login(&self) -> Result<Login> {
        match self {
            Self::Password(login) => Ok(login.clone()),
            Self::Bearer(bearer) => {
                let secret = bearer.message().await?;
                Ok(Login { mechanism: SaslMechanism::OAuthBearer, username: String::new(), secret })
            }
        }
    }

    /// Called when a broker has refused a login, so that the next one gets a new token.
    pub fn forget(&self) {
        if let Self::Bearer(bearer) = self {
            bearer.forget();
        }
    }
}

impl Login {
    pub async fn present(&self, broker: &mut impl Exchange) -> Result<()> {
        let (username, secret) = (&self.username, self.secret.expose());
        match self.mechanism {
            SaslMechanism::Plain => {
                broker.exchange(format!("\0{username}\0{secret}")).await.map(drop)
            }
            SaslMechanism::OAuthBearer => {
                let objection = broker.exchange(secret.to_owned()).await?;
                if objection.is_empty() {
                    return Ok(());
                }
                // The broker reports the failure only once we have acknowledged its objection.
                broker.exchange("\x01".to_owned()).await?;
                Err(refused(format_args!("the broker refused the token: {objection:.200}")))
            }
            #[cfg(feature = "scram")]
            _ => scram::present(self, broker).await,
            #[cfg(not(feature = "scram"))]
            _ => Err(crate::feature::missing("SCRAM", "scram")),
        }
    }
}

fn refused(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Authentication, message)
}
