//! The broker of this suite, its users and its certificates.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use franker::Config;
use proto_tests::{Cluster, Kafka, run_dir};

use crate::support::Provider;

pub const PASSWORD: &str = "hunter2-alice";
/// A name and a password that SCRAM must escape, and must not normalise.
pub const ODD_USER: (&str, &str) = ("a=b,c", "hunter2 \u{a0}=,\u{aa}");
/// How every token here begins.
pub const JWT_HEADER: &str = "eyJhbGciOiJub25lIn0";

/// Name, `security.protocol`, and the broker's certificate there.
const LISTENERS: [(&str, &str, &str); 9] = [
    ("tls", "SSL", "broker"),
    ("mutual", "SSL", "broker"),
    ("elsewhere", "SSL", "elsewhere"),
    ("selfsigned", "SSL", "self-signed"),
    ("expired", "SSL", "expired"),
    ("sasl", "SASL_PLAINTEXT", ""),
    ("sasltls", "SASL_SSL", "broker"),
    ("load", "SASL_SSL", "broker"),
    ("onlyplain", "SASL_PLAINTEXT", ""),
];
const PLAIN_USERS: &str = r#"user_alice="hunter2-alice" user_nobody="hunter2-alice"
    user_$ConnectionString="Endpoint=sb://shop.example.invalid/;SharedAccessKeyName=send;SharedAccessKey=hunter2+/=""#;

static CERTIFICATES: LazyLock<PathBuf> = LazyLock::new(|| {
    let (script, dir) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/security/certificates.sh"),
        run_dir("certificates"),
    );
    let output = Command::new(script).current_dir(&dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    dir
});

static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| {
    let mut builder = Cluster::builder().properties(&[
        ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
        (
            "super.users",
            "User:ANONYMOUS;User:alice;User:a=b,c;User:CN=client;User:$ConnectionString",
        ),
        ("connections.max.reauth.ms", "3000"),
        ("num.network.threads", "1"),
        ("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"),
        ("listener.name.onlyplain.sasl.enabled.mechanisms", "PLAIN"),
        ("listener.name.mutual.ssl.client.auth", "required"),
        ("listener.name.mutual.ssl.truststore.type", "PEM"),
        ("listener.name.mutual.ssl.truststore.location", &file("ca.crt")),
    ]);
    for (name, protocol, certificate) in LISTENERS {
        builder = builder.listener(&name.to_uppercase(), protocol);
        for (key, value) in listener_settings(protocol, certificate) {
            builder = builder.properties(&[(&format!("listener.name.{name}.{key}"), &value)]);
        }
    }
    let cluster = builder.start();
    cluster.kafka().add_scram_user("alice", PASSWORD);
    cluster.kafka().add_scram_user(ODD_USER.0, ODD_USER.1);
    await_metadata(&cluster.kafka());
    Mutex::new(cluster)
});

fn listener_settings(protocol: &str, certificate: &str) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    if protocol.ends_with("SSL") {
        settings.push(("ssl.keystore.type".to_owned(), "PEM".to_owned()));
        settings.push(("ssl.keystore.location".to_owned(), file(&format!("{certificate}.pem"))));
    }
    for (mechanism, module, options) in [
        ("plain", "plain.Plain", &*PLAIN_USERS.replace('\n', "")),
        ("scram-sha-256", "scram.Scram", ""),
        ("scram-sha-512", "scram.Scram", ""),
        ("oauthbearer", "oauthbearer.OAuthBearer", "unsecuredLoginStringClaim_sub=broker"),
    ] {
        let jaas =
            format!("org.apache.kafka.common.security.{module}LoginModule required {options};");
        settings.push((format!("{mechanism}.sasl.jaas.config"), jaas));
    }
    settings
}

/// A broker applies changes in order, so once it has a new topic it has every user and ACL.
pub fn await_metadata(kafka: &Kafka) {
    drop(kafka.topic(1));
}

/// The way in that needs no credentials.
pub fn kafka() -> Kafka {
    CLUSTER.lock().unwrap().kafka()
}

pub fn address(listener: &str) -> String {
    CLUSTER.lock().unwrap().node(1).listener(&listener.to_uppercase())
}

/// A listener's address and protocol, with our CA trusted.
pub fn config(listener: &str) -> Config {
    let (_, protocol, _) = LISTENERS.into_iter().find(|(name, ..)| *name == listener).unwrap();
    let config = Config::new(address(listener)).set("security.protocol", protocol).unwrap();
    if protocol.ends_with("SSL") { config.truststore_location(file("ca.crt")) } else { config }
}

/// The path of something that `certificates.sh` made.
pub fn file(name: &str) -> String {
    CERTIFICATES.join(name).to_str().unwrap().to_owned()
}

/// An unsecured JWT for alice, which this broker accepts until it expires.
pub fn token(lifetime: Duration) -> String {
    let expires = (SystemTime::now() + lifetime).duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    format!(
        "{JWT_HEADER}.{}.",
        BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"alice","exp":{expires}}}"#))
    )
}

/// An OIDC provider on https, with the broker's certificate.
pub fn provider(lifetime: Duration) -> Provider {
    use rustls::pki_types::pem::PemObject;
    let chain = vec![PemObject::from_pem_file(file("broker.crt")).unwrap()];
    #[allow(deprecated, reason = "ring is the only provider in this build")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = std::sync::Arc::new(
        tls.with_single_cert(chain, PemObject::from_pem_file(file("broker.key")).unwrap()).unwrap(),
    );
    Provider::start_with(
        move |socket| {
            rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), socket)
        },
        move || {
            let body = serde_json::json!({ "access_token": token(lifetime), "expires_in": lifetime.as_secs() });
            ("200 OK".to_owned(), body.to_string())
        },
    )
}

/// Logs in as alice.
pub fn alice(config: Config, mechanism: &str) -> Config {
    match mechanism {
        "OAUTHBEARER" => config
            .token_provider(|| async { Ok(franker::Token::new(token(Duration::from_secs(600)))) }),
        _ => config
            .set("sasl.mechanism", mechanism)
            .unwrap()
            .sasl_username("alice")
            .sasl_password(PASSWORD),
    }
}

/// Gets tokens from `provider`.
pub fn oidc(config: Config, provider: &Provider) -> Config {
    let config = config
        .sasl_mechanism(franker::SaslMechanism::OAuthBearer)
        .https_ca_location(file("ca.crt"));
    let url = format!("https://{}/token", provider.address);
    config.oauth_token_endpoint(url).oauth_client_id("shop").oauth_client_secret("hunter2-shop")
}
