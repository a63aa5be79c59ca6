//! Where the objects are: a folder, or a prefix in an S3 bucket.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt, future};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{
    ClientConfigKey, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
};

/// For one request, with its body. `AWS_TIMEOUT` overrides it.
const TIMEOUT: &str = "120s";
const RETRIES: usize = 4;
const RETRY_TIME: Duration = Duration::from_secs(60);

/// Why a store cannot be opened, read or written. It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The location or an AWS setting is wrong.
    #[error("{0}")]
    Location(String),
    /// A key that could leave the root, or that the store would change.
    #[error("the key {0:?} has an empty level, `.`, `..` or a control character")]
    BadKey(String),
    /// There is no object with this key.
    #[error("there is no object {0:?}")]
    NotFound(String),
    /// An object with this key has other content, and was left as it is.
    #[error("the object {0:?} exists with other content, and is not overwritten")]
    Conflict(String),
    /// The file system or the server refused, or did not answer.
    #[error("{0}")]
    Access(String),
}

/// An object in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Relative to the store's root.
    pub key: String,
    /// In bytes.
    pub size: u64,
    /// When it was written, in epoch milliseconds by the store's clock.
    pub modified: i64,
}

/// What [`Store::put`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    /// The object is new.
    Created,
    /// It was there, with the same content.
    Unchanged,
}

/// The objects under a folder or under `s3://bucket/prefix`. Clones share their connections.
///
/// The async functions need a tokio runtime with I/O and time.
#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    location: String,
    /// The root without links, unless it is in S3.
    folder: Option<PathBuf>,
}

impl Store {
    /// Opens a folder that exists, or a bucket with the environment's `AWS_*` settings. It creates
    /// nothing and sends no request.
    pub fn open(location: &str) -> Result<Self, StoreError> {
        let text = |text: std::ffi::OsString| text.into_string().ok();
        let variables = std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
        Self::open_with(location, variables)
    }

    /// As [`open`](Self::open), but makes the folder if it is missing. It never makes a bucket.
    pub fn create(location: &str) -> Result<Self, StoreError> {
        if !location.contains("://") {
            std::fs::create_dir_all(location).map_err(|error| unusable(location, error))?;
        }
        Self::open(location)
    }

    /// As [`open`](Self::open), with these variables in place of the environment.
    pub fn open_with<K: AsRef<str>, V: AsRef<str>>(
        location: &str,
        variables: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, StoreError> {
        let (objects, folder): (Arc<dyn ObjectStore>, _) = match location.split_once("://") {
            None => {
                let folder = std::fs::canonicalize(location).map_err(|e| unusable(location, e))?;
                if !folder.is_dir() {
                    return Err(unusable(location, "it is not a folder"));
                }
                let files = LocalFileSystem::new_with_prefix(&folder);
                (Arc::new(files.map_err(|error| unusable(location, error))?), Some(folder))
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                (Arc::new(open_bucket(rest, variables)?), None)
            }
            Some(_) => return Err(bad_location()),
        };
        Ok(Self { objects, location: location.to_owned(), folder })
    }

    /// The objects whose keys start with `prefix`, in no particular order.
    pub fn list(&self, prefix: &str) -> BoxStream<'static, Result<Entry, StoreError>> {
        let directory = match prefix.rsplit_once('/').map(|(above, _)| path(above)).transpose() {
            Ok(directory) => directory,
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        let entry = |object: ObjectMeta| Entry {
            key: object.location.into(),
            size: object.size,
            modified: object.last_modified.timestamp_millis(),
        };
        let (store, prefix) = (self.clone(), prefix.to_owned());
        (self.objects.list(directory.as_ref()).map_ok(entry))
            .map_err(move |error| store.failure("list the objects", &error))
            .try_filter(move |entry| future::ready(entry.key.starts_with(&prefix)))
            .boxed()
    }

    /// An object's content.
    pub async fn get(&self, key: &str) -> Result<Bytes, StoreError> {
        let object = self.objects.get(&path(key)?).await.map_err(|e| self.unreadable(key, e))?;
        object.bytes().await.map_err(|error| self.unreadable(key, error))
    }

    /// An object's content, piece by piece.
    pub async fn read(
        &self,
        key: &str,
    ) -> Result<BoxStream<'static, Result<Bytes, StoreError>>, StoreError> {
        let object = self.objects.get(&path(key)?).await.map_err(|e| self.unreadable(key, e))?;
        let (store, key) = (self.clone(), key.to_owned());
        Ok(object.into_stream().map_err(move |error| store.unreadable(&key, error)).boxed())
    }

    /// Writes an object whole, unless there is one with this key.
    pub async fn put(&self, key: &str, content: Bytes) -> Result<Put, StoreError> {
        let path = path(key)?;
        self.check_links(key)?;
        // Some servers ignore the condition below, so look first.
        match self.compare(key, &content).await {
            Err(StoreError::NotFound(_)) => {}
            result => return result,
        }
        match self.objects.put_opts(&path, content.clone().into(), PutMode::Create.into()).await {
            Ok(_) => Ok(Put::Created),
            Err(object_store::Error::AlreadyExists { .. }) => self.compare(key, &content).await,
            Err(error) => Err(self.failure(format_args!("write {key:?}"), &error)),
        }
    }

    async fn compare(&self, key: &str, mut content: &[u8]) -> Result<Put, StoreError> {
        let conflict = || StoreError::Conflict(key.to_owned());
        let mut pieces = self.read(key).await?;
        while let Some(piece) = pieces.try_next().await? {
            content = content.strip_prefix(&*piece).ok_or_else(conflict)?;
        }
        if content.is_empty() { Ok(Put::Unchanged) } else { Err(conflict()) }
    }

    fn check_links(&self, key: &str) -> Result<(), StoreError> {
        let Some(root) = &self.folder else { return Ok(()) };
        let nearest = root.join(key).ancestors().find_map(|path| path.canonicalize().ok());
        if nearest.is_some_and(|path| path.starts_with(root)) {
            return Ok(());
        }
        Err(StoreError::Access(format!("cannot write {key:?}: a link leads out of {self}")))
    }

    fn unreadable(&self, key: &str, error: object_store::Error) -> StoreError {
        match error {
            object_store::Error::NotFound { .. } => StoreError::NotFound(key.to_owned()),
            _ => self.failure(format_args!("read {key:?}"), &error),
        }
    }

    fn failure(&self, action: impl Display, error: &object_store::Error) -> StoreError {
        StoreError::Access(format!("cannot {action} in {self}: {}", cause(error)))
    }
}

impl Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.location)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.location).finish()
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
fn open_bucket<K: AsRef<str>, V: AsRef<str>>(
    bucket_and_prefix: &str,
    variables: impl IntoIterator<Item = (K, V)>,
) -> Result<impl ObjectStore, StoreError> {
    let (bucket, prefix) = bucket_and_prefix.split_once('/').unwrap_or((bucket_and_prefix, ""));
    let prefix = Path::parse(prefix).ok().filter(|_| is_name(bucket)).ok_or_else(bad_location)?;

    let retry =
        RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_TIME, ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new()
        .with_retry(retry)
        .with_config(Setting::Client(ClientConfigKey::Timeout), TIMEOUT);
    for (name, value) in variables {
        let (name, value) = (name.as_ref(), value.as_ref().trim());
        let Ok(setting) = name.to_ascii_lowercase().parse() else { continue };
        if !name.starts_with("AWS_") || value.is_empty() {
            continue;
        }
        if let Some(wanted) = lacks(setting, value) {
            return Err(StoreError::Location(format!("{name} must be {wanted}")));
        }
        // As with the AWS command, naming a plain endpoint is asking for one.
        if is_endpoint(setting) && value.starts_with("http://") {
            builder = builder.with_allow_http(true);
        }
        builder = builder.with_config(setting, value);
    }
    // The HTTP client takes the process's provider. It is no fault if there already is one.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let objects = builder.with_bucket_name(bucket).build();
    let objects = objects.map_err(|error| unusable(format_args!("s3://{bucket}"), error))?;
    Ok(PrefixStore::new(objects, prefix))
}

/// What a value should be, if it could not go into a request or would show a secret in errors.
fn lacks(setting: Setting, value: &str) -> Option<&'static str> {
    let is_word = value.bytes().all(|byte| byte.is_ascii_graphic());
    match setting {
        _ if is_endpoint(setting) => {
            let is_url = (value.starts_with("http://") || value.starts_with("https://"))
                && value.parse::<http::Uri>().is_ok()
                && reqwest::Url::parse(value).is_ok()
                && !value.contains(['@', '?', '#']);
            (!is_url).then_some("a URL such as http://127.0.0.1:8333, without a user or a query")
        }
        Setting::Region | Setting::DefaultRegion if !is_name(value) => {
            Some("a region such as us-east-1")
        }
        Setting::AccessKeyId | Setting::Token if !is_word => Some("one word in ASCII"),
        _ => None,
    }
}

fn is_endpoint(setting: Setting) -> bool {
    matches!(setting, Setting::Endpoint | Setting::S3Endpoint)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|char: char| char.is_ascii_alphanumeric())
        && text.chars().all(|char| char.is_ascii_alphanumeric() || "._-".contains(char))
}

pub(crate) fn path(key: &str) -> Result<Path, StoreError> {
    let path = Path::parse(key).ok().filter(|path| path.as_ref() == key && !key.is_empty());
    path.ok_or_else(|| StoreError::BadKey(key.to_owned()))
}

/// S3's answer to a bad signature repeats the request with its token, so only the code is kept.
fn cause(error: &object_store::Error) -> String {
    let text = error.to_string();
    if let Some((code, _)) = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')) {
        let advice = match code {
            "InvalidAccessKeyId" | "SignatureDoesNotMatch" => {
                "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            }
            "PermanentRedirect" | "AuthorizationHeaderMalformed" => "; check AWS_REGION",
            _ => "",
        };
        return format!("the server answers {code:.100}{advice}");
    }
    let sources = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
    let first = sources.last().map(ToString::to_string).filter(|first| !text.contains(first));
    format!("{text:.500}{}", first.map(|first| format!(": {first:.200}")).unwrap_or_default())
}

fn unusable(location: impl Display, cause: impl Display) -> StoreError {
    StoreError::Location(format!("cannot open the store {location}: {cause}"))
}

/// It does not quote the location, which may have a password in it.
fn bad_location() -> StoreError {
    let message = "a store is a folder, s3://BUCKET or s3://BUCKET/PREFIX; \
                   a server other than Amazon's goes into AWS_ENDPOINT_URL";
    StoreError::Location(message.to_owned())
}
