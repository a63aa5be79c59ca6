//! A client of Confluent's Schema Registry, and of those that copy its API.

use std::time::Duration;
use std::{fmt, io, panic, thread};

use franker::BoxError;
use franker_http::{Method, StatusCode, Url};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Result, Schema};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_LEN: usize = 10 << 20;
const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A registry. Each call blocks, for up to 30 seconds, and may be made inside an async runtime.
/// No error or log line shows the credentials.
#[derive(Clone)]
pub struct Registry {
    /// Without credentials, or a slash at the end.
    url: String,
    /// `user:password`.
    credentials: Option<String>,
    /// `None` for the system's.
    roots: Option<Vec<CertificateDer<'static>>>,
}

/// A schema as the registry holds it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Registered {
    /// Its text.
    #[serde(rename = "schema")]
    pub text: String,
    /// `PROTOBUF` or `JSON`. Avro may be `AVRO` or nothing.
    #[serde(rename = "schemaType")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
struct Version {
    id: u32,
    #[serde(default)]
    version: u32,
}

impl Registry {
    /// `url` may hold `user:password@`, percent-encoded. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self> {
        let malformed = || error!("the registry's URL is not like https://host:8081");
        let (scheme, rest) = url.split_once("://").ok_or_else(malformed)?;
        // The last @, so that no part of a password with a slash in it is taken for the host.
        let (user, place) = rest.rsplit_once('@').map_or((None, rest), |it| (Some(it.0), it.1));
        let url = format!("{scheme}://{}", place.trim_end_matches('/'));
        let parsed: Url = url.parse().map_err(|_| malformed())?;
        if !matches!(scheme, "http" | "https") || parsed.query().or(parsed.fragment()).is_some() {
            return Err(malformed());
        }
        let credentials =
            user.map(|user| percent_decode_str(user).decode_utf8_lossy().into_owned());
        Ok(Self { url, credentials, roots: None })
    }

    /// Logs in with `user:password`.
    #[must_use]
    pub fn basic_auth(self, credentials: &str) -> Self {
        Self { credentials: Some(credentials.to_owned()), ..self }
    }

    /// Trusts the certificates of this PEM text, and not the system's.
    pub fn trust(self, pem: &[u8]) -> Result<Self> {
        let roots: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        ensure!(!roots.is_empty(), "it holds no PEM certificate");
        Ok(Self { roots: Some(roots), ..self })
    }

    /// Registers the schema as it was written, unless the subject has it already. Returns its id.
    ///
    /// Each file that a `.proto` imports is registered first, with its path as the subject.
    pub fn register(&self, subject: &str, schema: &Schema) -> Result<u32> {
        self.submit(subject, schema, true)
    }

    /// The id that the schema has under `subject`. It changes nothing.
    pub fn look_up(&self, subject: &str, schema: &Schema) -> Result<u32> {
        self.submit(subject, schema, false)
    }

    /// The schema with this id.
    pub fn by_id(&self, id: u32) -> Result<Registered> {
        self.call(&format!("schemas/ids/{id}"), None)
    }

    fn submit(&self, subject: &str, schema: &Schema, may_register: bool) -> Result<u32> {
        let body = match *schema {
            #[cfg(feature = "avro")]
            Schema::Avro(ref schema) => json!({ "schema": schema.text() }),
            #[cfg(feature = "protobuf")]
            Schema::Protobuf(ref schema) => self.proto_body(schema, may_register)?,
        };
        Ok(self.post(subject, &body, may_register)?.id)
    }

    #[cfg(feature = "protobuf")]
    fn proto_body(&self, schema: &crate::protobuf::Schema, may_register: bool) -> Result<Value> {
        let mut references: Vec<Value> = Vec::new();
        let body = |file: &crate::protobuf::SourceFile, known: &[Value]| {
            let is_imported = |it: &&Value| file.imports.iter().any(|name| it["name"] == **name);
            let imported: Vec<_> = known.iter().filter(is_imported).collect();
            let mut body = json!({ "schemaType": "PROTOBUF", "schema": file.text });
            if !imported.is_empty() {
                body["references"] = json!(imported);
            }
            body
        };
        let (root, imports) = schema.files();
        for file in imports {
            let body = body(file, &references);
            if may_register {
                self.post(&file.name, &body, true)?;
            }
            let version = self.post(&file.name, &body, false)?.version;
            references.push(json!({ "name": file.name, "subject": file.name, "version": version }));
        }
        Ok(body(root, &references))
    }

    fn post(&self, subject: &str, body: &Value, registers: bool) -> Result<Version> {
        ensure!(!matches!(subject, "" | "." | ".."), "'{subject}' is not a subject");
        let end = if registers { "/versions" } else { "" };
        let path = format!("subjects/{}{end}", utf8_percent_encode(subject, ESCAPED));
        self.call(&path, Some(body)).map_err(|cause| error!("subject '{subject}': {cause}"))
    }

    fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&Value>) -> Result<T> {
        let url = &self.url;
        let (status, text) = block_on(self.exchange(path, body))
            .unwrap_or_else(|cause| Err(cause.into()))
            .map_err(|cause| error!("no answer from the registry at {url}: {cause}"))?;
        let (status, answer) = (status.as_u16(), serde_json::from_slice(&text));
        let answer: Value = answer.unwrap_or_default();
        match (status, answer["message"].as_str().unwrap_or("no message")) {
            (200..300, _) => T::deserialize(&answer)
                .map_err(|_| error!("what answers at {url} is not a schema registry")),
            // A proxy's refusal may quote what it was sent.
            (401 | 403, _) => {
                bail!("the registry at {url} answered {status}: check the user and password")
            }
            (_, message) => bail!("the registry at {url} answered {status}: {message:.500}"),
        }
    }

    async fn exchange(
        &self,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(StatusCode, Vec<u8>), BoxError> {
        let url = format!("{}/{path}", self.url).parse()?;
        let roots =
            self.roots.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = franker_http::request(method, &url, &roots, TIMEOUT)?;
        if let Some(credentials) = &self.credentials {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            request = request.basic_auth(user, Some(password));
        }
        if let Some(body) = body {
            request = request.header("Content-Type", MEDIA_TYPE).body(body.to_string());
        }
        Ok(franker_http::send(request, MAX_ANSWER_LEN).await?)
    }
}

/// On a thread of its own, since the caller's may be running a runtime already.
fn block_on<T: Send>(future: impl Future<Output = T> + Send) -> io::Result<T> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let output = runtime.block_on(future);
        // A look-up of the host's name may outlast the time limit.
        runtime.shutdown_background();
        Ok(output)
    };
    thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, run)?
            .join()
            .unwrap_or_else(|it| panic::resume_unwind(it))
    })
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Registered {
    /// The schema that decodes a value, given what follows the id. Also returns the body.
    pub fn schema_for<'a>(&self, rest: &'a [u8]) -> Result<(Schema, &'a [u8])> {
        match self.kind.as_deref().unwrap_or("AVRO") {
            #[cfg(feature = "avro")]
            "AVRO" => Ok((crate::avro::Schema::parse(&self.text)?.into(), rest)),
            #[cfg(feature = "protobuf")]
            "PROTOBUF" => {
                let (indexes, body) = crate::framing::split_indexes(rest)?;
                Ok((crate::protobuf::Schema::parse(&self.text, None)?.at(&indexes)?.into(), body))
            }
            other => Err(Error::new(format_args!("schemas of the type {other} are not supported"))),
        }
    }
}
