//! The log, and an OIDC provider. The security suite of `proto-tests` uses them too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Once};
use std::thread::{self, ThreadId};

use tracing_subscriber::filter::LevelFilter;

/// Part of every password and secret in these tests.
pub const SECRET: &str = "hunter2";

static LOG: Mutex<Vec<(ThreadId, String)>> = Mutex::new(Vec::new());

struct ToLog;

impl Write for ToLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().push((thread::current().id(), String::from_utf8_lossy(line).into()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What is logged while `work` runs, at any level, through `tracing` or `log`: by this thread, and by all.
pub fn logged(work: impl FnOnce()) -> (String, String) {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_writer(|| ToLog).init()
    });
    let start = LOG.lock().unwrap().len();
    work();
    let lines = LOG.lock().unwrap()[start..].to_vec();
    let ours = lines.iter().filter(|(thread, _)| *thread == thread::current().id());
    (ours.map(|(_, line)| &**line).collect(), lines.iter().map(|(_, line)| &**line).collect())
}

/// Requires a log that has the HTTP client's lines, and no piece of a secret: a dump may wrap them.
#[track_caller]
pub fn assert_http_log_hides(log: &str, secrets: &[&str]) {
    assert!(log.contains("reqwest::connect") && log.contains("TRACE"), "{log}");
    for piece in secrets.iter().flat_map(|secret| secret.as_bytes().windows(SECRET.len())) {
        assert!(!log.contains(str::from_utf8(piece).unwrap()), "{log}");
    }
}

/// Requires these words in the error, and no secret.
#[track_caller]
pub fn assert_names(error: &franker::Error, words: &[&str]) {
    let text = format!("{error:?}");
    assert!(!text.contains(SECRET), "{text}");
    for word in words {
        assert!(text.contains(word), "no '{word}' in: {text}");
    }
}

/// A token endpoint on loopback.
pub struct Provider {
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Provider {
    /// `answer` gives the status, with any headers after it, and the body.
    pub fn start(answer: impl Fn() -> (String, String) + Send + 'static) -> Self {
        Self::start_with(|socket| socket, answer)
    }

    /// `wrap` may put TLS on a socket.
    pub fn start_with<S: Read + Write>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn() -> (String, String) + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = provider.requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let Ok(request) = read_request(&mut stream) else { continue };
                requests.lock().unwrap().push(request);
                let (status, body) = answer();
                // The client may have given up.
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        provider
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: impl Read) -> io::Result<String> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request)? > 2 {}
    let len = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.take(len.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}
