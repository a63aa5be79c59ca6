//! Keys and stores as openssl and keytool write them. The listener demands a client certificate,
//! and trusts only the root, so the chain must be sent.

use std::fs;

use crate::*;

const STORE_PASSWORD: &str = "hunter2-store";
const KEY_PASSWORD: &str = "hunter2-key";
const UNICODE_PASSWORD: &str = "hunter2-äö€";

fn pair(chain: &str, key: &str) -> Config {
    config("mutual").certificate_location(file(chain)).key_location(file(key))
}

fn keystore(name: &str, password: &str) -> Config {
    config("mutual").keystore_location(file(name)).keystore_password(password)
}

fn truststore(name: &str, password: &str) -> Config {
    config("tls").truststore_location(file(name)).truststore_password(password)
}

#[test]
fn pem_keys_of_each_kind_log_in() {
    let encrypted = ["aes.key", "des3.key", "pbe.key", "scrypt.key"]
        .map(|key| pair("chain.crt", key).key_password(KEY_PASSWORD));
    let others = [
        pair("chain.crt", "client.key"),
        pair("chain.crt", "pkcs1.key"),
        pair("version1.crt", "sec1.key"),
        keystore("client.pem", ""),
        keystore("encrypted.pem", "").key_password(KEY_PASSWORD),
    ];
    assert_all_write(encrypted.into_iter().chain(others));
}

#[test]
fn pem_inside_a_properties_file_logs_in() {
    assert_all_write([" \\\n  ", "\\\n", "\\n"].map(|line_break| {
        let inline = |name| fs::read_to_string(file(name)).unwrap().trim().replace('\n', line_break);
        let text = format!(
            "ssl.keystore.type=PEM\nssl.keystore.certificate.chain={}\nssl.keystore.key={}\nssl.key.password={KEY_PASSWORD}",
            inline("chain.crt"),
            inline("pbe.key")
        );
        config("mutual").load(text).unwrap()
    }));
}

#[test]
fn keystores_old_and_new_log_in() {
    let pkcs12 = ["openssl.p12", "openssl-legacy.p12", "keytool.p12", "keytool-legacy.p12"];
    assert_all_write(pkcs12.map(|name| keystore(name, STORE_PASSWORD)).into_iter().chain([
        keystore("no-password.p12", ""),
        keystore("keytool.jks", STORE_PASSWORD).key_password(KEY_PASSWORD),
        keystore("unicode.jks", UNICODE_PASSWORD).truststore_location(file("unicode.jks")),
    ]));
}

#[test]
fn truststores_old_and_new_are_read() {
    let stores = ["trust.p12", "trust-legacy.p12", "openssl-trust.p12", "trust.jks"];
    let in_both_roles = truststore("trust.jks", "").keystore_location(file("trust.jks"));
    assert_all_write(
        stores.map(|name| truststore(name, STORE_PASSWORD)).into_iter().chain([in_both_roles]),
    );
}

#[test]
fn a_store_that_cannot_be_opened_fails_at_once_with_its_name() {
    for (config, words) in [
        (keystore("keytool.p12", SECRET), ["keytool.p12", "password is wrong"]),
        (keystore("keytool.jks", SECRET), ["keytool.jks", "password is wrong"]),
        (keystore("keytool.jks", STORE_PASSWORD), ["keytool.jks", "ssl.key.password"]),
        (truststore("trust.p12", ""), ["trust.p12", "wrong or missing"]),
        (pair("chain.crt", "aes.key").key_password(SECRET), ["aes.key", "ssl.key.password"]),
        (pair("chain.crt", "pbe.key"), ["pbe.key", "ssl.key.password"]),
        (pair("chain.crt", "old-cipher.key"), ["old-cipher.key", "openssl pkcs8 -topk8"]),
        (pair("chain.crt", "ca.crt"), ["ca.crt", "no PEM private key"]),
        (pair("chain.crt", "broker.key"), ["key", "does not belong"]),
    ] {
        let error = Producer::new(config).unwrap_err();
        assert_names(&error, &words);
        assert_eq!(error.kind(), ErrorKind::Config);
    }
}

#[test]
fn a_damaged_store_is_an_error_and_never_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, password, rounds) in
        [("keytool.jks", "", 300), ("openssl-legacy.p12", STORE_PASSWORD, 20)]
    {
        let (whole, damaged) = (fs::read(file(name)).unwrap(), format!("damaged-{name}"));
        for _ in 0..rounds {
            let (mut bytes, at) = (whole.clone(), rng.usize(..whole.len() - 30));
            bytes[at..at + 4].fill(0xff);
            // Without its password, nothing shows damage inside a JKS store's certificates.
            bytes.truncate(if password.is_empty() {
                rng.usize(at..whole.len())
            } else {
                whole.len()
            });
            fs::write(file(&damaged), bytes).unwrap();
            let error =
                Producer::new(keystore(&damaged, password).key_password(KEY_PASSWORD)).unwrap_err();
            assert_names(&error, &[&damaged]);
        }
    }
}
