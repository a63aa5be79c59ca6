use franker::ErrorKind;

use crate::*;

fn assert_refused(cases: &[(&str, &str)]) {
    for (file, cause) in cases {
        let error = refusal(file);
        assert_eq!(error.kind(), ErrorKind::Config, "{file}");
        assert_names(&error, &[cause]);
    }
}

#[test]
fn kerberos_is_refused_by_name_and_iam_points_to_the_token_provider() {
    assert_refused(&[
        ("sasl.mechanism=GSSAPI", "Kerberos (GSSAPI) is not supported"),
        ("security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka", "Kerberos"),
        (
            "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;",
            "Kerberos",
        ),
        ("sasl.mechanism=AWS_MSK_IAM", "Config::token_provider"),
        (
            "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;",
            "Config::token_provider",
        ),
        (
            "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
            "msk_iam",
        ),
    ]);
}

#[test]
fn what_would_change_delivery_is_refused() {
    assert_refused(&[
        ("interceptor.classes=com.example.Audit", "no interceptors"),
        ("partitioner.class=com.example.RoundRobinPartitioner", "Partitioner::custom"),
        ("key.serializer=org.apache.kafka.common.serialization.LongSerializer", "send an i64"),
        ("value.serializer=io.confluent.kafka.serializers.KafkaAvroSerializer", "value.serializer"),
        ("value.serializer=com.example.StringSerializer", "value.serializer"),
        ("serializer.encoding=UTF-16", "UTF-8"),
        ("enable.gapless.guarantee=true", "enable.gapless.guarantee"),
    ]);
}

#[test]
fn what_would_change_security_is_refused() {
    assert_refused(&[
        ("ssl.crl.location=crl.pem", "revoked"),
        ("ssl.keystore.type=PKCS11", "JKS, PKCS12 or PEM"),
        ("config.providers=file", "placeholders"),
        (
            "sasl.jaas.config=a.ScramLoginModule required username=a password=b tokenauth=true;",
            "tokenauth",
        ),
        ("bootstrap.servers=SASL_SSL://127.0.0.1:1", "asks for SASL_SSL"),
        ("security.protocol=SSL\nssl.enabled.protocols=TLSv1.1", "neither TLSv1.2 nor"),
        (
            "security.protocol=SSL\nssl.cipher.suites=TLS_RSA_WITH_RC4_128_MD5",
            "TLS_AES_256_GCM_SHA384",
        ),
    ]);
}

#[test]
fn missing_credentials_and_files_are_named_before_any_connection() {
    assert_refused(&[
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN", "sasl.username"),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER", "token.endpoint.url"),
        (
            "security.protocol=SSL\nssl.ca.location=no/such.pem",
            "ssl.truststore.location: no/such.pem",
        ),
        (
            "security.protocol=SSL\nssl.ca.location=Cargo.toml",
            "Cargo.toml: holds no PEM certificate",
        ),
        ("security.protocol=SSL\nssl.ca.location=docs", "no usable CA certificate"),
        ("security.protocol=SSL\nssl.key.location=key.pem", "also needs ssl.certificate.location"),
    ]);
}
