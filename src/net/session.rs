//! SASL on a connection: the first authentication, and each one after it.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::connection::Connection;
use crate::error::{Error, ErrorKind, Result};
use crate::sasl::{Exchange, Login};
use crate::wire::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use crate::wire::{AuthBytes, ErrorCode};

/// A broker allows one re-authentication a second.
const MIN_INTERVAL: Duration = Duration::from_millis(1050);
/// The time left for requests that are on their way. One that the broker reads after the session's
/// end makes it hang up, which with `acks=0` loses records.
const MARGIN: Duration = Duration::from_secs(30);

/// An authentication that the broker has put a limit on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Session {
    began: Instant,
    /// The time from the last message that we sent.
    renew_after: Duration,
    earliest_renewal: Instant,
}

impl Session {
    /// Asked before each request, so an idle connection needs no timer: a broker lets an expired
    /// session be renewed.
    pub fn is_due(&self) -> bool {
        self.began.elapsed() >= self.renew_after
    }
}

/// At 85 to 95% of the lifetime, so that connections do not all pause at once; a short session
/// sooner, but not before half.
fn renew_after(lifetime: Duration) -> Duration {
    let usual = lifetime / 1000 * fastrand::u32(850..=950);
    usual.min(lifetime.saturating_sub(MARGIN)).max(lifetime / 2)
}

impl Connection {
    /// Authenticates again if that is due. No other request may be in flight.
    pub(super) async fn renew_session(&mut self) -> Result<()> {
        let Some(session) = self.session.filter(Session::is_due) else { return Ok(()) };
        let security = self.security.clone();
        let Some(sasl) = &security.sasl else { return Ok(()) };
        sleep_until(session.earliest_renewal).await;
        let renewed = async { self.authenticate(&sasl.login().await?).await };
        renewed.await.map_err(|error| error.context("cannot re-authenticate"))?;
        tracing::debug!(broker = %self.address, "re-authenticated");
        Ok(())
    }

    pub(super) async fn authenticate(&mut self, login: &Login) -> Result<()> {
        let mechanism = login.mechanism.name();
        let result = async {
            self.handshake(mechanism).await?;
            login.present(self).await
        };
        result.await.map_err(|error| {
            if let (ErrorKind::Authentication, Some(sasl)) = (error.kind(), &self.security.sasl) {
                sasl.forget();
            }
            error.context(format_args!("SASL {mechanism}"))
        })
    }

    async fn handshake(&mut self, mechanism: &str) -> Result<()> {
        let response =
            self.request(&SaslHandshakeRequest { mechanism: mechanism.to_owned() }).await?;
        let detail = match response.error_code {
            ErrorCode::ILLEGAL_SASL_STATE => {
                "it may not use SASL; check security.protocol and the port".to_owned()
            }
            _ => format!("it offers {:.200}", response.mechanisms.join(", ")),
        };
        check(response.error_code, Some(&detail))
    }
}

impl Exchange for Connection {
    async fn exchange(&mut self, message: String) -> Result<String> {
        let began = Instant::now();
        let response = self
            .request(&SaslAuthenticateRequest { auth_bytes: AuthBytes(message.into()) })
            .await?;
        check(response.error_code, response.error_message.as_deref())?;
        self.session = (response.session_lifetime_ms > 0).then(|| Session {
            began,
            renew_after: renew_after(Duration::from_millis(response.session_lifetime_ms as u64)),
            earliest_renewal: Instant::now() + MIN_INTERVAL,
        });
        Ok(String::from_utf8_lossy(&response.auth_bytes.0).into_owned())
    }
}

fn check(code: ErrorCode, detail: Option<&str>) -> Result<()> {
    match code {
        ErrorCode::NONE => Ok(()),
        ErrorCode::SASL_AUTHENTICATION_FAILED
        | ErrorCode::UNSUPPORTED_SASL_MECHANISM
        | ErrorCode::ILLEGAL_SASL_STATE => {
            Err(Error::broker(code, detail).with_kind(ErrorKind::Authentication))
        }
        _ => Err(Error::broker(code, detail)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_session_is_renewed_late_and_a_short_one_at_half() {
        assert!((3060..=3420).contains(&renew_after(Duration::from_secs(3600)).as_secs()));
        assert_eq!(renew_after(Duration::from_secs(3)), Duration::from_millis(1500));
        assert!(renew_after(Duration::from_millis(i64::MAX as u64)) > Duration::from_secs(1 << 40));
    }
}
