use crate::support::logged;
use crate::*;

#[test]
fn neither_get_nor_debug_shows_a_secret() {
    let pem = format!("-----BEGIN PRIVATE KEY----- {SECRET} -----END PRIVATE KEY-----");
    let (url, jaas) = (
        format!("https://me:{SECRET}@host/"),
        format!("a.PlainLoginModule required username=a password={SECRET};"),
    );
    let mut config = Config::default().set("sasl.jaas.config", &jaas).unwrap();
    assert_eq!(config.get("sasl.password").unwrap(), "<hidden>");
    for (key, value) in [
        ("ssl.key.password", SECRET),
        ("ssl.keystore.password", SECRET),
        ("ssl.truststore.password", SECRET),
        ("https.ca.password", SECRET),
        ("sasl.oauthbearer.client.secret", SECRET),
        ("sasl.oauthbearer.extensions", SECRET),
        ("ssl.keystore.key", &pem),
        ("ssl.keystore.certificate.chain", &pem),
        ("ssl.key.location", &pem),
        ("bootstrap.servers", &url),
        ("sasl.oauthbearer.token.endpoint.url", &url),
    ] {
        config = config.set(key, value).unwrap();
        assert_eq!(config.get(key).unwrap(), "<hidden>", "{key}");
    }
    let reader = franker::reader::Reader::builder(&config, "t");
    let shown = format!("{config:#?} {reader:?} {:?}", franker::Token::new(SECRET));
    assert!(shown.contains("sasl.password") && !shown.contains(SECRET), "{shown}");
}

#[test]
fn a_password_in_another_encoding_is_refused_and_a_comment_is_not() {
    let error = Config::default().load(b"# caf\xe9\nsasl.password=hunter2\xe9").unwrap_err();
    assert_names(&error, &["line 2", "not UTF-8"]);
}

#[test]
fn a_secret_in_a_broken_file_reaches_neither_the_error_nor_the_log() {
    const JAAS: &str = "sasl.jaas.config=a.PlainLoginModule required";
    const OAUTH: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
        sasl.oauthbearer.client.id=a\nsasl.oauthbearer.client.secret=hunter2\nsasl.oauthbearer.token.endpoint.url";
    for (file, cause) in [
        (format!("{JAAS} username=a password=\"hunter2;"), "quote is not closed"),
        (format!("{JAAS} username=a password=\"a\"hunter2\"b\";"), "option 3"),
        (format!("{JAAS} username=a password=a hunter2;"), "option 3"),
        (format!("{JAAS} username=a pasword=hunter2;"), "has no password"),
        (format!("{JAAS} username=a\n  password=\"hunter2\";"), "backslash"),
        ("sasl.jaas.config=hunter2 required;".to_owned(), "login module"),
        ("sasl.jaas.config=a.PlainLoginModule hunter2;".to_owned(), "'required'"),
        ("sasl.password=\n  hunter2".to_owned(), "line 2: not a setting"),
        ("sasl.password=\n  my.hunter2.phrase".to_owned(), "line 2: not a setting"),
        ("ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEhunter2AQ==".to_owned(), "line 2: not a setting"),
        ("acks=all\\\nssl.key.password=hunter2".to_owned(), "acks must be"),
        ("ssl.key.password=\\uhunter2".to_owned(), "Malformed"),
        ("bootstrap.servers=me:hunter2,x@host:1".to_owned(), "no user name"),
        ("bootstrap.servers=Endpoint=sb://host/;SharedAccessKey=hunter2".to_owned(), "no user name"),
        (format!("{OAUTH}=https://me:hunter2@127.0.0.1/"), "cannot hold a user name"),
        (format!("{OAUTH}=hunter2 token"), "not a URL"),
        ("security.protocol=SSL\nssl.ca.location=-----BEGIN PRIVATE KEY-----hunter2".to_owned(), "not its content"),
        ("security.protocol=SSL\nssl.truststore.certificates=-----BEGIN hunter2-----!-----END A-----".to_owned(), "malformed PEM"),
    ] {
        let (_, log) = logged(|| assert_names(&refusal(&file), &[cause]));
        assert!(!log.contains(SECRET), "{log}");
    }
}
