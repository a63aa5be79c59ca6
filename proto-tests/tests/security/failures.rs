//! Each mistake fails without waiting for a timeout, and its error names the cause.

use franker::{ErrorCode, SecurityProtocol, Token};

use crate::broker::{address, alice, await_metadata};
use crate::*;

#[test]
fn a_wrong_password() {
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let config = alice(config("sasltls"), mechanism).sasl_password("hunter2-wrong");
        assert_refused(config, ErrorKind::Authentication, &[mechanism, "refused the credentials"]);
    }
}

#[test]
fn a_bad_token() {
    let config = config("sasl").token_provider(|| async { Ok(Token::new(SECRET)) });
    assert_refused(config, ErrorKind::Authentication, &["OAUTHBEARER", "invalid_token"]);
}

#[test]
fn a_mechanism_that_the_listener_lacks() {
    let config = alice(config("onlyplain"), "SCRAM-SHA-512");
    assert_refused(config, ErrorKind::Authentication, &["sasl.mechanism", "it offers PLAIN"]);
}

#[test]
fn an_unknown_ca() {
    // The second trusts the system's CAs.
    for location in [file("other-ca.crt"), String::new()] {
        assert_refused(
            config("tls").truststore_location(location),
            ErrorKind::Tls,
            &["unknown CA", "ssl.ca.location"],
        );
    }
}

#[test]
fn a_wrong_host_name() {
    assert_refused(
        config("elsewhere"),
        ErrorKind::Tls,
        &["another host name", "127.0.0.1", "kafka.invalid"],
    );
}

#[test]
fn a_missing_or_foreign_client_certificate() {
    for version in ["TLSv1.2", "TLSv1.3"] {
        let config = config("mutual").tls_protocols(version);
        assert_refused(config.clone(), ErrorKind::Tls, &["client certificate"]);
        assert_refused(
            config.keystore_location(file("stranger.pem")),
            ErrorKind::Tls,
            &["client certificate"],
        );
    }
}

#[test]
fn plaintext_to_a_tls_port() {
    assert_refused(
        Config::new(address("tls")),
        ErrorKind::Tls,
        &["speaks TLS", "security.protocol"],
    );
}

#[test]
fn tls_to_a_plaintext_port() {
    for address in [kafka().bootstrap_servers, address("sasl")] {
        let config = config("tls").bootstrap_servers(address);
        assert_refused(config, ErrorKind::Tls, &["speaks plaintext", "security.protocol"]);
    }
}

#[test]
fn sasl_to_a_port_without_it() {
    let config =
        alice(kafka().config().security_protocol(SecurityProtocol::SaslPlaintext), "PLAIN");
    assert_refused(config, ErrorKind::Authentication, &["may not use SASL", "security.protocol"]);
}

#[test]
fn no_sasl_to_a_port_that_needs_it() {
    let config = Config::new(address("sasl"));
    assert_names(&Producer::connect(config.clone()).unwrap_err(), &["needs SASL"]);
    assert_names(&franker::reader::blocking::read_all(&config, "t").unwrap_err(), &["needs SASL"]);
}

#[test]
fn a_missing_acl() {
    let (writable, visible, hidden) = (kafka().topic(1), kafka().topic(1), kafka().topic(1));
    let nobody = alice(config("sasl"), "PLAIN").sasl_username("nobody");
    let send = |topic: &proto_tests::Topic| {
        Producer::connect(nobody.clone())?.send(ProducerRecord::new(&topic.name))?.wait()
    };
    let with_no_acl_at_all = send(&hidden).unwrap_err();
    assert_names(&with_no_acl_at_all, &["no ACL allows"]);
    assert_eq!(with_no_acl_at_all.kind(), ErrorKind::Authorization);

    writable.allow("nobody", "WRITE");
    visible.allow("nobody", "DESCRIBE");
    await_metadata(&kafka());
    send(&writable).unwrap();
    for topic in [&visible, &hidden] {
        let error = send(topic).unwrap_err();
        assert_names(&error, &[&topic.name, "no ACL allows"]);
        assert_eq!(
            (error.kind(), error.code()),
            (ErrorKind::Authorization, Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED))
        );
    }
    assert_eq!([&writable, &visible, &hidden].map(|topic| topic.read().len()), [1, 0, 0]);
}
