//! HTTP requests that carry a secret, to an OIDC provider or a schema registry.
//!
//! The secret goes where the user said and nowhere else: not after a redirect, not into an error,
//! and not into a log. reqwest logs no traffic unless it is told to, where ureq logs all of it.

use std::error::Error as StdError;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::redirect::Policy;
pub use reqwest::{Method, RequestBuilder, StatusCode, Url};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server's certificate was refused.
    #[error("{0}")]
    Certificate(rustls::Error),
    /// The limit, in bytes.
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
    /// Anything else, by its first cause.
    #[error("{0}")]
    Other(String),
}

/// Starts a request. `timeout` covers all of it, to the end of the answer.
pub fn request(
    method: Method,
    url: &Url,
    trusted: &[CertificateDer<'static>],
    timeout: Duration,
) -> Result<RequestBuilder, Error> {
    let mut client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls(trusted))
        .redirect(Policy::none())
        .timeout(timeout)
        .user_agent(concat!("franker/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        // A proxy from the environment would take the secret off this machine.
        client = client.no_proxy();
    }
    Ok(client.build()?.request(method, url.clone()))
}

/// Sends it on the current Tokio runtime, and reads an answer of up to `max_len` bytes.
pub async fn send(request: RequestBuilder, max_len: usize) -> Result<(StatusCode, Vec<u8>), Error> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_len {
            return Err(Error::TooLarge(max_len));
        }
        body.extend_from_slice(&chunk);
    }
    Ok((response.status(), body))
}

/// Whether the URL leads to this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
fn tls(trusted: &[CertificateDer<'static>]) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("ring has every version")
        .with_root_certificates(roots)
        .with_no_client_auth()
}

/// reqwest's own words quote the URL, and leave out the cause.
impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut cause: &(dyn StdError + 'static) = &error;
        // The source of an `io::Error` skips the error that it wraps.
        while let Some(next) = match cause.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
            None => cause.source(),
        } {
            cause = next;
        }
        match cause.downcast_ref() {
            Some(tls @ rustls::Error::InvalidCertificate(_)) => Self::Certificate(tls.clone()),
            _ => Self::Other(cause.to_string()),
        }
    }
}
