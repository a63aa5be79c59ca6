use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use franker_testdata::registry::{Registered, Registry};

use crate::support::{assert_http_log_hides, logged};
use crate::*;

/// Answers a request on each of `answers.len()` connections, and returns them.
fn serve<S: Read + Write>(
    answers: &'static [(u16, &str)],
    wrap: impl Fn(TcpStream) -> S + Send + 'static,
) -> (u16, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = move |&(status, body): &(u16, &str)| -> Option<String> {
        let (mut stream, mut request) =
            (BufReader::new(wrap(listener.accept().unwrap().0)), String::new());
        while !request.ends_with("\r\n\r\n") {
            stream.read_line(&mut request).ok().filter(|&len| len > 0)?;
        }
        let len = request.lines().find_map(|it| it.strip_prefix("content-length: "));
        let len = len.map_or(0, |len| len.parse().unwrap());
        stream.by_ref().take(len).read_to_string(&mut request).unwrap();
        write!(
            stream.get_mut(),
            "HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        Some(request)
    };
    (port, thread::spawn(move || answers.iter().filter_map(answer).collect()))
}

#[test]
fn a_schema_goes_as_it_was_written_and_the_password_stays_out_of_sight() {
    let (port, server) = serve(&[(200, r#"{"id":9}"#), (401, r#"{"message":"p/w"}"#)], |it| it);
    let registry = Registry::new(&format!("http://me:p%2Fw@127.0.0.1:{port}/api/")).unwrap();
    let schema = schema(r#"{ "type":"long", "x":1 }"#).unwrap();
    assert_eq!(registry.register("a/b c", &schema).unwrap(), 9);
    let shown = format!("{registry:?} {:?}", registry.look_up("s", &schema).unwrap_err());
    assert!(shown.contains("401") && !shown.contains("p/w") && !shown.contains("me:"), "{shown}");

    let requests = server.join().unwrap();
    assert!(requests[0].starts_with("POST /api/subjects/a%2Fb%20c/versions "), "{requests:?}");
    assert!(requests[0].contains("Basic bWU6cC93"));
    assert!(requests[0].ends_with(r#"{"schema":"{ \"type\":\"long\", \"x\":1 }"}"#));
    assert!(requests[1].starts_with("POST /api/subjects/s "));
}

#[test]
fn the_password_is_not_logged_at_any_level() {
    let (password, sent) = ("hunter2-hunter2", "bWU6aHVudGVyMi1odW50ZXIy");
    let (port, server) = serve(&[(200, r#"{"schema":""}"#), (401, "hunter2-hunter2")], |it| it);
    let (_, log) = logged(|| {
        let registry = Registry::new(&format!("http://me:{password}@127.0.0.1:{port}")).unwrap();
        registry.by_id(1).unwrap();
        assert_refused(registry.by_id(1), "401");
    });
    assert!(server.join().unwrap().iter().all(|request| request.contains(sent)));
    assert_http_log_hides(&log, &[password, sent]);
}

#[tokio::test]
async fn a_call_may_be_made_inside_a_runtime() {
    let (port, _) = serve(&[(200, r#"{"schema":"\"int\""}"#)], |it| it);
    let registry = Registry::new(&format!("http://localhost:{port}")).unwrap();
    assert_eq!(registry.by_id(1).unwrap().text, "\"int\"");
}

#[test]
fn a_redirect_a_huge_answer_and_a_closed_port_are_each_named() {
    let huge = " ".repeat(11 << 20);
    for (status, body, cause) in
        [("307 -\r\nLocation: /elsewhere", "", "answered 307"), ("200 OK", &huge, "larger than")]
    {
        let answer = (status.to_owned(), body.to_owned());
        let server = support::Provider::start(move || answer.clone());
        assert_refused(
            Registry::new(&format!("http://{}", server.address)).unwrap().by_id(1),
            cause,
        );
        assert_eq!(server.requests().len(), 1);
    }
    let (port, server) = serve(&[], |it| it);
    server.join().unwrap();
    assert_refused(Registry::new(&format!("http://127.0.0.1:{port}")).unwrap().by_id(1), "refused");
}

#[test]
fn a_fetched_schema_decodes_what_follows_the_id() {
    const PROTO: &str = r#"{"schemaType":"PROTOBUF","schema":"syntax = 'proto3'; message A { int32 a = 1; } message B { int32 b = 1; }"}"#;
    let (port, _) = serve(
        &[
            (200, r#"{"schema":"\"int\""}"#),
            (200, PROTO),
            (200, r#"{"schemaType":"JSON","schema":"{}"}"#),
        ],
        |it| it,
    );
    let registry = Registry::new(&format!("http://127.0.0.1:{port}")).unwrap();
    let [avro, proto, json] = [1, 2, 3].map(|id| registry.by_id(id).unwrap());
    let decode = |registered: &Registered, rest: &[u8]| {
        let ((schema, body), mut text) = (registered.schema_for(rest)?, Vec::new());
        schema.to_json(body, &Zone::UTC, &mut text).map(|()| String::from_utf8(text).unwrap())
    };
    assert_eq!(decode(&avro, &[14]).unwrap(), "7");
    assert_eq!(decode(&proto, &[0, 8, 7]).unwrap(), r#"{"a":7}"#);
    assert_eq!(decode(&proto, &[2, 2, 8, 7]).unwrap(), r#"{"b":7}"#);
    assert_refused(decode(&proto, &[2, 4, 8, 7]), "message");
    assert_refused(decode(&json, b"{}"), "JSON are not supported");
}

#[test]
fn what_a_proto_file_imports_is_registered_first_and_referred_to() {
    let directory = tempfile::tempdir().unwrap();
    let [a, b] = ["a.proto", "b.proto"].map(|name| directory.path().join(name));
    std::fs::write(&a, r#"syntax = "proto3"; import "b.proto"; message A { B b = 1; }"#).unwrap();
    std::fs::write(&b, r#"syntax = "proto3"; message B {}"#).unwrap();
    let (port, server) = serve(
        &[(200, r#"{"id":1}"#), (200, r#"{"id":1,"version":3}"#), (200, r#"{"id":2}"#)],
        |it| it,
    );
    let registry = Registry::new(&format!("http://127.0.0.1:{port}")).unwrap();
    assert_eq!(registry.register("s", &Schema::load(&a, None).unwrap()).unwrap(), 2);
    let requests = server.join().unwrap();
    assert!(
        requests[2]
            .contains(r#""references":[{"name":"b.proto","subject":"b.proto","version":3}]"#)
    );
}

#[test]
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
fn tls_needs_a_certificate_that_is_trusted() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let (port, server) = serve(&[(200, r#"{"schema":"\"int\""}"#); 2], move |stream| {
        rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream)
    });
    let registry = Registry::new(&format!("https://127.0.0.1:{port}")).unwrap();
    assert_refused(registry.by_id(1), "certificate");
    assert_eq!(
        registry.trust(made.cert.pem().as_bytes()).unwrap().by_id(1).unwrap().text,
        "\"int\""
    );
    assert_eq!(server.join().unwrap().len(), 1);
}
