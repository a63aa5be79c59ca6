//! Logs in to Amazon MSK with IAM. Its token is a URL signed with AWS Signature Version 4.
//!
//! `cargo run --example msk_iam -- BROKER:9098 REGION TOPIC`
//!
//! Credentials come from the environment here. For roles and profiles, call the `aws-config` crate
//! in the token provider.

use std::env;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use franker::{BoxError, Config, Producer, ProducerRecord, SecurityProtocol, Token};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::{digest, hmac};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const LIFETIME: Duration = Duration::from_secs(900);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

struct Credentials {
    key_id: String,
    secret: String,
    session_token: Option<String>,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let Ok([brokers, region, topic]) = <[_; 3]>::try_from(Vec::from_iter(env::args().skip(1)))
    else {
        return Err("usage: msk_iam BROKERS REGION TOPIC".into());
    };
    let config = Config::new(brokers)
        .security_protocol(SecurityProtocol::SaslSsl)
        .token_provider(move || token(region.clone()));
    let producer = Producer::connect(config).await?;
    let ack = producer.send(ProducerRecord::new(&topic).value("hello")).await?.await?;
    println!("written to partition {}", ack.partition);
    Ok(producer.close().await?)
}

async fn token(region: String) -> Result<Token, BoxError> {
    let variable = |name| env::var(name).map_err(|_| format!("{name} is not set"));
    let credentials = Credentials {
        key_id: variable("AWS_ACCESS_KEY_ID")?,
        secret: variable("AWS_SECRET_ACCESS_KEY")?,
        session_token: variable("AWS_SESSION_TOKEN").ok(),
    };
    let url = signed_url(&credentials, &region, Timestamp::now()) + "&User-Agent=franker";
    Ok(Token::new(BASE64_URL_SAFE_NO_PAD.encode(url)).valid_for(LIFETIME))
}

fn signed_url(credentials: &Credentials, region: &str, now: Timestamp) -> String {
    let (host, time) =
        (format!("kafka.{region}.amazonaws.com"), now.strftime("%Y%m%dT%H%M%SZ").to_string());
    let scope = format!("{}/{region}/kafka-cluster/aws4_request", now.strftime("%Y%m%d"));
    // In the order of their names, as the signature requires.
    let parameters = [
        ("Action", Some("kafka-cluster:Connect".to_owned())),
        ("X-Amz-Algorithm", Some(ALGORITHM.to_owned())),
        ("X-Amz-Credential", Some(format!("{}/{scope}", credentials.key_id))),
        ("X-Amz-Date", Some(time.clone())),
        ("X-Amz-Expires", Some(LIFETIME.as_secs().to_string())),
        ("X-Amz-Security-Token", credentials.session_token.clone()),
        ("X-Amz-SignedHeaders", Some("host".to_owned())),
    ];
    let encode = |(name, value): (_, Option<String>)| {
        Some(format!("{name}={}", utf8_percent_encode(&value?, RESERVED)))
    };
    let query = Vec::from_iter(parameters.into_iter().filter_map(encode)).join("&");

    let request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", sha256(""));
    let key = scope.split('/').fold(format!("AWS4{}", credentials.secret).into_bytes(), sign);
    let signature = sign(key, &format!("{ALGORITHM}\n{time}\n{scope}\n{}", sha256(&request)));
    format!("https://{host}/?{query}&X-Amz-Signature={}", hex::encode(signature))
}

fn sign(key: Vec<u8>, text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
}

fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

/// The signatures are those of botocore 1.45's `SigV4QueryAuth`.
#[test]
fn urls_are_signed_as_by_amazons_own_library() {
    for (session_token, signature) in [
        (None, "f1622e4affb922dcab45e15b29d7afb51455cc298893d1fe494064e859145a37"),
        (
            Some("session/token+=".to_owned()),
            "8d72ec4d456087370b08f1c65a7f3b21c6df0bcb1c0f44a37aff40590ec2d3d9",
        ),
    ] {
        let credentials = Credentials {
            key_id: "AKIDEXAMPLE".into(),
            secret: "example-secret".into(),
            session_token,
        };
        let url = signed_url(&credentials, "eu-west-1", "2024-01-02T03:04:05Z".parse().unwrap());
        assert!(url.ends_with(signature), "{url}");
    }
}
