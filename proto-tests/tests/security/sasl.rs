use std::time::Duration;

use franker::SaslMechanism;

use crate::broker::{ODD_USER, alice, oidc, provider, token};
use crate::support::{Provider, assert_http_log_hides};
use crate::*;

const LONG: Duration = Duration::from_secs(600);

#[test]
fn every_mechanism_works_with_and_without_tls() {
    for listener in ["sasl", "sasltls"] {
        let mechanisms = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"];
        assert_all_write(mechanisms.map(|mechanism| alice(config(listener), mechanism)));
    }
}

#[test]
fn scram_escapes_the_name_and_leaves_the_password_as_it_is() {
    assert_all_write([alice(config("sasl"), "SCRAM-SHA-256")
        .sasl_username(ODD_USER.0)
        .sasl_password(ODD_USER.1)]);
}

#[test]
fn connections_share_one_token_from_an_oidc_provider() {
    let provider = provider(LONG);
    let config = oidc(config("sasltls"), &provider).oauth_extensions("logicalCluster=lkc-1,pool=p");
    let (_, log) = logged(|| assert_all_write([config]));
    assert_http_log_hides(&log, &["hunter2-shop", "c2hvcDpodW50ZXIyLXNob3A="]);
    assert_eq!(provider.requests().len(), 2, "one for the producer and one for the reader");
}

#[test]
fn a_provider_with_an_unknown_ca_gets_no_secret() {
    let provider = provider(LONG);
    let config = oidc(config("sasl"), &provider).https_ca_location(file("other-ca.crt"));
    assert_refused(config, ErrorKind::Tls, &["token endpoint", "https.ca.location"]);
    assert!(provider.requests().is_empty());
}

#[test]
fn a_send_waits_out_an_outage_of_the_provider() {
    let outage = std::sync::Mutex::new(["503 Service Unavailable"; 3].into_iter());
    let provider = Provider::start(move || {
        let status = outage.lock().unwrap().next().unwrap_or("200 OK");
        (status.to_owned(), format!(r#"{{"access_token":"{}","expires_in":"600"}}"#, token(LONG)))
    });
    let config = oidc(config("sasl"), &provider)
        .oauth_token_endpoint(format!("http://{}/", provider.address));
    let (topic, producer) = (kafka().topic(1), Producer::new(config).unwrap());
    producer.send(ProducerRecord::new(&topic.name)).unwrap().wait().unwrap();
    assert_eq!((provider.requests().len(), topic.read().len()), (4, 1));
}

#[test]
fn a_token_can_come_from_a_file() {
    std::fs::write(file("token"), token(LONG) + "\n").unwrap();
    let config = config("sasl").sasl_mechanism(SaslMechanism::OAuthBearer);
    assert_all_write([config.oauth_token_endpoint(format!("file://{}", file("token")))]);
}
