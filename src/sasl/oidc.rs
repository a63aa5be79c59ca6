//! OAuth's client-credentials grant: trades an id and a secret for a token.

use std::time::Duration;

use franker_http::{Method, StatusCode, Url, is_loopback};
use serde_json::Value;

use super::token::PROVIDER_TIMEOUT;
use super::{Token, refused};
use crate::error::{Error, ErrorKind, Result};
use crate::secret::Secret;
use crate::tls::store::Certificate;

/// Ends before the wait for any provider does, so that the error names the endpoint.
const TIMEOUT: Duration = PROVIDER_TIMEOUT.saturating_sub(Duration::from_millis(100));
const MAX_ANSWER_LEN: usize = 1 << 20;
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
    url: Url,
    trusted: Vec<Certificate>,
    client_id: String,
    client_secret: Secret,
    form: String,
}

impl Endpoint {
    pub fn new(options: Options<'_>) -> Result<Self> {
        let encode = |text: &str| match options.is_url_encoded {
            true => form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            false => text.to_owned(),
        };
        let form = [
            ("grant_type", "client_credentials"),
            ("scope", options.scope),
            ("audience", options.audience),
        ];
        let form = form.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(Self {
            url: safe_url(options.url)?,
            trusted: options.trusted,
            client_id: encode(options.client_id),
            client_secret: encode(options.client_secret.expose()).into(),
            form: form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish(),
        })
    }

    pub async fn token(&self) -> Result<Token> {
        let place = format!("the token endpoint at {}", self.url.authority());
        let answer = self.post().await.map_err(unreachable);
        answer
            .and_then(|(status, body)| read_answer(status, &body))
            .map_err(|error| error.context(place))
    }

    async fn post(&self) -> Result<(StatusCode, Vec<u8>), franker_http::Error> {
        let request = franker_http::request(Method::POST, &self.url, &self.trusted, TIMEOUT)?
            .basic_auth(&self.client_id, Some(self.client_secret.expose()))
            .header("Accept", "application/json")
            .header("Content-Type", "application/x-www-form-urlencoded")
            .body(self.form.clone());
        franker_http::send(request, MAX_ANSWER_LEN).await
    }
}

/// The secret must not cross a network in the clear.
fn safe_url(text: &str) -> Result<Url> {
    let problem = match text.parse::<Url>() {
        Ok(url) if url.authority().contains('@') => "cannot hold a user name or password",
        Ok(url) if url.scheme() == "https" => return Ok(url),
        Ok(url) if url.scheme() == "http" && is_loopback(&url) => return Ok(url),
        Ok(_) => "must be https, or http to this machine, so that the client's secret is safe",
        Err(_) => "is not a URL",
    };
    Err(Error::new(
        ErrorKind::Config,
        format_args!("sasl.oauthbearer.token.endpoint.url {problem}"),
    ))
}

fn unreachable(cause: franker_http::Error) -> Error {
    match cause {
        franker_http::Error::Certificate(_) => Error::new(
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
