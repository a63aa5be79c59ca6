use std::sync::LazyLock;

use franker::broker::Broker;
use franker::{BoxError, ErrorKind, SaslMechanism, SecurityProtocol, Token};

use crate::support::{Provider, assert_http_log_hides, logged};
use crate::*;

/// The token is fetched first, so it does not matter that this broker has no SASL.
fn oauth() -> Config {
    static BROKER: LazyLock<Broker> = LazyLock::new(|| Broker::start().unwrap());
    let config = BROKER.config().security_protocol(SecurityProtocol::SaslPlaintext);
    config
        .sasl_mechanism(SaslMechanism::OAuthBearer)
        .oauth_client_id("shop")
        .oauth_client_secret("hunter2+/")
}

fn ask(config: Config, status: &str, body: &str) -> (Error, Vec<String>) {
    let answer = (status.to_owned(), body.to_owned());
    let provider = Provider::start(move || answer.clone());
    let error = connect(config.oauth_token_endpoint(format!("http://{}/token", provider.address)));
    (error.unwrap_err(), provider.requests())
}

#[test]
fn the_request_is_that_of_the_client_credentials_grant() {
    let config = oauth().oauth_scope("kafka write").oauth_audience("a&b");
    let (_, requests) = ask(config, "400 Bad Request", "");
    for part in [
        "POST /token ",
        "authorization: Basic c2hvcDpodW50ZXIyKy8=\r\n",
        "\r\n\r\ngrant_type=client_credentials&scope=kafka+write&audience=a%26b",
    ] {
        assert!(requests[0].contains(part), "no {part} in {requests:?}");
    }
    let (_, requests) = ask(oauth().oauth_url_encode(true), "400 Bad Request", "");
    assert!(requests[0].contains("Basic c2hvcDpodW50ZXIyJTJCJTJG\r\n"), "{requests:?}");
}

#[test]
fn neither_the_secret_nor_the_token_is_logged_at_any_level() {
    let (secret, sent) = ("hunter2-hunter2", "c2hvcDpodW50ZXIyLWh1bnRlcjI=");
    let (_, log) = logged(|| {
        let config = oauth().oauth_client_secret(secret);
        let (_, requests) = ask(config, "200 OK", r#"{"access_token":"hunter2.hunter2"}"#);
        assert!(requests[0].contains(sent), "{requests:?}");
    });
    assert_http_log_hides(&log, &[secret, sent]);
}

#[test]
fn a_refusal_is_final_and_an_outage_is_not_and_neither_echoes_the_answer() {
    let refused = r#"{"error":"invalid_client","error_description":"hunter2 is wrong"}"#;
    for (status, body, kind, cause) in [
        (
            "401 Unauthorized",
            refused,
            ErrorKind::Authentication,
            "401 Unauthorized (invalid_client)",
        ),
        ("200 OK", "<html>hunter2", ErrorKind::Authentication, "no access_token"),
        (
            "200 OK",
            r#"{"access_token":"hunter2\u0001a=b"}"#,
            ErrorKind::Authentication,
            "it is empty, or holds",
        ),
        ("200 OK", &" ".repeat(2 << 20), ErrorKind::Connection, "larger than"),
        ("429 Too Many Requests", "", ErrorKind::Connection, "429"),
        ("503 Service Unavailable", SECRET, ErrorKind::Connection, "503"),
    ] {
        let (error, _) = ask(oauth(), status, body);
        assert_names(&error, &["cannot get a token", cause]);
        assert_eq!(error.kind(), kind, "{error}");
    }
}

#[test]
fn the_secret_follows_no_redirect() {
    let elsewhere = Provider::start(|| ("200 OK".to_owned(), String::new()));
    for status in ["302 Found", "307 Temporary Redirect"] {
        let (error, _) =
            ask(oauth(), &format!("{status}\r\nLocation: http://{}/", elsewhere.address), "");
        assert_names(&error, &[status, "no redirect"]);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_provider_that_fails_or_panics_is_reported() {
    async fn panics() -> Result<Token, BoxError> {
        panic!("on purpose")
    }
    for (config, cause) in [
        (
            oauth().token_provider(|| async { Err("the vault is sealed".into()) }),
            "the vault is sealed",
        ),
        (oauth().token_provider(panics), "panicked"),
    ] {
        let error = connect(config).unwrap_err();
        assert_names(&error, &[cause]);
        assert_eq!(error.kind(), ErrorKind::Authentication);
    }
}
