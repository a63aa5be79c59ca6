//! OAUTHBEARER: gets tokens from their provider, and shares them among connections.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::refused;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::secret::Secret;

pub(super) const PROVIDER_TIMEOUT: Duration = Duration::from_secs(10);

/// A bearer token for OAUTHBEARER. Its `Debug` does not show it.
#[derive(Clone, Debug)]
pub struct Token {
    value: Secret,
    lifetime: Duration,
}

impl Token {
    /// A token for one authentication.
    pub fn new(value: impl Into<String>) -> Self {
        Self { value: value.into().trim().to_owned().into(), lifetime: Duration::ZERO }
    }

    /// Says how long the token is valid from now. Connections then share it for half of that time.
    #[must_use]
    pub fn valid_for(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }
}

type TokenFuture = Pin<Box<dyn Future<Output = Result<Token, BoxError>> + Send>>;

#[derive(Clone)]
pub(crate) struct TokenProvider(Arc<dyn Fn() -> TokenFuture + Send + Sync>);

impl TokenProvider {
    pub fn new<F>(provide: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, BoxError>> + Send + 'static,
    {
        Self(Arc::new(move || Box::pin(provide())))
    }

    /// For a source that blocks, which the sender's thread must not.
    pub fn blocking(provide: impl Fn() -> Result<Token> + Send + Sync + 'static) -> Self {
        let provide = Arc::new(provide);
        Self::new(move || {
            let provide = provide.clone();
            async { Ok(tokio::task::spawn_blocking(move || provide()).await??) }
        })
    }

    async fn token(&self) -> Result<Token> {
        let token = timeout(PROVIDER_TIMEOUT, self.0()).await;
        let token = token.map_err(|_| {
            Error::connection(format_args!("none came within {PROVIDER_TIMEOUT:?}"))
        })?;
        // Our own providers know whether waiting can help.
        let token = token.map_err(|cause| cause.downcast().map_or_else(refused, |error| *error))?;
        let value = token.value.expose();
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refused("it is empty, or holds a space or a character beyond ASCII"));
        }
        Ok(token)
    }
}

impl fmt::Debug for TokenProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenProvider")
    }
}

#[derive(Debug)]
pub(crate) struct Bearer {
    provider: TokenProvider,
    /// As they go on the wire.
    extensions: Secret,
    /// The last token, and when it was asked for.
    last: Arc<Mutex<Option<(Token, Instant)>>>,
}

impl Bearer {
    /// `extensions` are `key=value`, separated by commas.
    pub fn new(provider: TokenProvider, extensions: &str) -> Result<Self> {
        let mut encoded = String::new();
        for extension in extensions.split(',').map(str::trim).filter(|text| !text.is_empty()) {
            // A value may hold commas, as a list of identity pools does.
            let goes_on = !extension.contains(|char: char| char == '=' || char.is_control());
            if goes_on && encoded.pop().is_some() {
                encoded.extend([",", extension, "\x01"]);
                continue;
            }
            let (key, value) = extension.split_once('=').unwrap_or_default();
            let is_legal =
                !["", "auth"].contains(&key) && key.bytes().all(|byte| byte.is_ascii_alphabetic());
            if !is_legal || value.contains(char::is_control) {
                let message = "sasl.oauthbearer.extensions must be key=value, separated by commas, \
                               with keys of letters only";
                return Err(Error::new(ErrorKind::Config, message));
            }
            encoded.extend([extension, "\x01"]);
        }
        Ok(Self { provider, extensions: encoded.into(), last: Arc::default() })
    }

    pub(super) async fn message(&self) -> Result<Secret> {
        let (provider, last) = (self.provider.clone(), self.last.clone());
        // A task of its own contains a panic, and keeps a token that came too late for its caller.
        let task = tokio::spawn(async move {
            let mut last = last.lock().await;
            match &*last {
                Some((token, asked)) if asked.elapsed() < token.lifetime / 2 => {
                    Ok(token.value.clone())
                }
                _ => {
                    let asked = Instant::now();
                    let token = provider.token().await?;
                    Ok(last.insert((token, asked)).0.value.clone())
                }
            }
        });
        let token = task.await.unwrap_or_else(|_| Err(refused("the token provider panicked")));
        let token = token.map_err(|error| error.context("cannot get a token for OAUTHBEARER"))?;
        Ok(format!("n,,\x01auth=Bearer {}\x01{}\x01", token.expose(), self.extensions.expose())
            .into())
    }

    pub(super) fn forget(&self) {
        // If it is locked, a new token is on its way.
        if let Ok(mut last) = self.last.try_lock() {
            *last = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    fn counting(lifetime: Duration) -> Bearer {
        let count = AtomicU32::new(0);
        let provide = move || {
            let token = Token::new(format!("t{}", count.fetch_add(1, Ordering::Relaxed)));
            std::future::ready(Ok(token.valid_for(lifetime)))
        };
        Bearer::new(TokenProvider::new(provide), "a=1,0, b=2").unwrap()
    }

    async fn assert_token(bearer: &Bearer, token: &str) {
        let message = bearer.message().await.unwrap();
        assert_eq!(message.expose(), format!("n,,\x01auth=Bearer {token}\x01a=1,0\x01b=2\x01\x01"));
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_is_shared_for_half_its_life_or_until_it_is_refused() {
        let bearer = counting(Duration::from_secs(100));
        for (seconds, token) in [(0, "t0"), (49, "t0"), (1, "t1")] {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            assert_token(&bearer, token).await;
        }
        bearer.forget();
        assert_token(&bearer, "t2").await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_provider_that_hangs_is_given_up_and_may_be_tried_again() {
        let bearer = Bearer::new(TokenProvider::new(std::future::pending), "").unwrap();
        assert_eq!(bearer.message().await.unwrap_err().kind(), ErrorKind::Connection);
    }
}
