use std::fs::read_to_string;

use crate::*;

#[test]
fn a_private_ca_is_trusted_from_a_file_a_bundle_a_directory_or_text() {
    let from = |name| config("tls").truststore_location(file(name));
    let inline = config("tls")
        .truststore_location("")
        .truststore_certificates(read_to_string(file("ca.crt")).unwrap());
    assert_all_write([from("ca.crt"), from("bundle.crt"), from("cas"), inline]);
}

#[test]
fn both_versions_of_tls_and_a_choice_of_ciphers_work() {
    let mutual = || config("mutual").keystore_location(file("client.pem"));
    let by_name = broker::address("tls").replace("127.0.0.1", "SSL://localhost");
    assert_all_write([
        mutual().tls_protocols("TLSv1.2,TLSv1.1,TLSv1"),
        mutual().tls_protocols("TLSv1.3"),
        mutual()
            .cipher_suites("TLS_RSA_WITH_AES_128_CBC_SHA, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"),
        mutual().cipher_suites("TLS_CHACHA20_POLY1305_SHA256"),
        config("tls").bootstrap_servers(by_name),
    ]);
}

#[test]
fn an_empty_identification_algorithm_turns_off_the_host_name_check_and_no_other() {
    let unchecked = config("elsewhere").load("ssl.endpoint.identification.algorithm=").unwrap();
    assert_all_write([unchecked.clone()]);
    assert_refused(
        unchecked.truststore_location(file("other-ca.crt")),
        ErrorKind::Tls,
        &["unknown CA"],
    );
}

#[test]
fn a_self_signed_broker_is_trusted_by_its_own_certificate_until_that_expires() {
    assert_all_write([config("selfsigned").truststore_location(file("self-signed.crt"))]);
    assert_refused(config("selfsigned"), ErrorKind::Tls, &["certificate"]);
    assert_refused(
        config("expired").truststore_location(file("expired.crt")),
        ErrorKind::Tls,
        &["expired"],
    );
}

#[test]
fn verification_can_be_turned_off_but_not_quietly() {
    let config =
        config("elsewhere").truststore_location(file("other-ca.crt")).verify_certificate(false);
    let (log, _) = logged(|| assert_all_write([config]));
    assert!(log.contains("anyone on the way can pose as a broker"), "{log}");
}

#[test]
fn batches_larger_than_the_socket_buffers_arrive_whole() {
    let (topic, mut rng) = (kafka().topic(1), fastrand::Rng::with_seed(1));
    let values = Vec::from_iter(
        (0..16).map(|_| Blob(std::iter::repeat_with(|| rng.u8(..)).take(900_000).collect())),
    );
    let producer = Producer::connect(config("tls")).unwrap();
    for value in &values {
        producer.enqueue(ProducerRecord::new(&topic.name).value(&value.0)).unwrap();
    }
    producer.close().unwrap();
    assert!(topic.read().into_iter().map(|record| record.content.value.unwrap()).eq(values));
}
