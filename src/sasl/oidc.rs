//! OAuth's client-credentials grant: trades an id and a secret for a token.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::token::PROVIDER_TIMEOUT;
use super::{Token, refused};
use crate::error::{Error, ErrorKind, Result};
use crate::secret::Secret;
use crate::tls::store::Certificate;

const MAX_ANSWER_LEN: u64 = 1 << 20;
/// The codes of RFC 6749. Nothing else of a refusal is quoted, since it may echo the request.
const ERROR_CODES: [&str; 6] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

pub(crate) struct Options<'a> {
    pub url: &'a str,
    pub client_id: &'a str,
    pub client_secret: &'a Secret,
    pub is_url_encoded: bool,
    pub scope: &'a str,
    pub audience: &'a str,
    pub trusted: Vec<Certificate>,
}

pub(crate) struct Endpoint {
    agent: Agent,
    url: Uri,
    authorization: Secret,
    form: Vec<(&'static str, String)>,
}

impl Endpoint {
    pub fn new(options: Options<'_>) -> Result<Self> {
        let url = safe_url(options.url)?;
        let encode = |text: &str| match options.is_url_encoded {
            true => form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            false => text.to_owned(),
        };
        let pair =
            format!("{}:{}", encode(options.client_id), encode(options.client_secret.expose()));
        let form = [
            ("grant_type", "client_credentials"),
            ("scope", options.scope),
            ("audience", options.audience),
        ];
        let form = form.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(Self {
            agent: agent(&url, &options.trusted)?,
            url,
            authorization: format!("Basic {}", BASE64.encode(pair)).into(),
            form: form.map(|(key, value)| (key, value.to_owned())).collect(),
        })
    }

    /// Blocks.
    pub fn token(&self) -> Result<Token> {
        let place =
            format!("the token endpoint at {}", self.url.authority().map_or("", |it| it.as_str()));
        let answer = self.post().map_err(unreachable);
        answer
            .and_then(|(status, body)| read_answer(status, &body))
            .map_err(|error| error.context(place))
    }

    fn post(&self) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
        let request =
            self.agent.post(&self.url).header("Authorization", self.authorization.expose());
        let mut response = request.send_form(self.form.clone())?;
        let body = response.body_mut().with_config().limit(MAX_ANSWER_LEN).read_to_vec()?;
        Ok((response.status(), body))
    }
}

/// The secret must not cross a network in the clear.
fn safe_url(text: &str) -> Result<Uri> {
    let problem = match text.parse::<Uri>() {
        Ok(url) if url.authority().is_some_and(|authority| authority.as_str().contains('@')) => {
            "cannot hold a user name or password"
        }
        Ok(url) if url.scheme_str() == Some("https") => return Ok(url),
        Ok(url) if url.scheme_str() == Some("http") && is_loopback(&url) => return Ok(url),
        Ok(_) => "must be https, or http to this machine, so that the client's secret is safe",
        Err(_) => "is not a URL",
    };
    Err(Error::new(
        ErrorKind::Config,
        format_args!("sasl.oauthbearer.token.endpoint.url {problem}"),
    ))
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn agent(url: &Uri, trusted: &[Certificate]) -> Result<Agent> {
    let roots = trusted.iter().map(|der| ureq::tls::Certificate::from_der(der).to_owned());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(crate::tls::provider("")?))
        .root_certs(RootCerts::from(roots));
    let mut config = Agent::config_builder()
        .tls_config(tls.build())
        .accept("application/json")
        .http_status_as_error(false)
        .max_idle_connections(0)
        .max_redirects(0)
        .timeout_global(Some(PROVIDER_TIMEOUT));
    if is_loopback(url) {
        // A proxy from the environment would take the secret off this machine.
        config = config.proxy(None);
    }
    Ok(config.build().into())
}

fn unreachable(cause: ureq::Error) -> Error {
    let tls = match &cause {
        ureq::Error::Rustls(cause) => Some(cause),
        ureq::Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    match tls {
        Some(cause @ rustls::Error::InvalidCertificate(_)) => Error::new(
            ErrorKind::Tls,
            format_args!("{cause}; a private CA goes in https.ca.location"),
        ),
        _ => Error::connection(cause),
    }
}

fn read_answer(status: StatusCode, body: &[u8]) -> Result<Token> {
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    if status.is_success() {
        let token = answer["access_token"]
            .as_str()
            .ok_or_else(|| refused("its answer has no access_token"))?;
        // Some providers send the number as a string.
        let seconds = &answer["expires_in"];
        let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok());
        return Ok(Token::new(token).valid_for(Duration::from_secs(seconds.unwrap_or(0))));
    }
    let mut message = format!("it answered {status}");
    if let Some(code) = ERROR_CODES.iter().find(|&&code| answer["error"] == code) {
        message += &format!(" ({code})");
    }
    Err(match status.as_u16() {
        300..400 => refused(format_args!("{message}, and the secret follows no redirect")),
        408 | 429 | 500.. => Error::connection(message),
        _ => refused(format_args!("{message}; check the client's id, secret and scope")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_may_lead_only_to_this_machine() {
        for url in
            ["https://id.example/t", "http://localhost:1/", "http://127.0.0.9/", "http://[::1]:1/"]
        {
            assert!(safe_url(url).is_ok(), "{url}");
        }
        for url in [
            "http://id.example/",
            "http://localhost.example/",
            "http://127.0.0.1@id.example/",
            "id.example",
        ] {
            assert!(safe_url(url).is_err(), "{url}");
        }
    }
}
