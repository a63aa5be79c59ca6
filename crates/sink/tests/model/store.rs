//! A folder as a store. `proto-tests` does the same with an S3 server.

use franker_sink::store::{Put, Store, StoreError};
use futures_util::TryStreamExt;
use tempfile::TempDir;

pub fn folder() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::create(folder.path().join("lake").to_str().unwrap()).unwrap();
    (folder, store)
}

pub async fn keys(store: &Store, prefix: &str) -> Vec<String> {
    let keys = store.list(prefix).map_ok(|entry| entry.key).try_collect();
    let mut keys: Vec<_> = keys.await.unwrap();
    keys.sort();
    keys
}

#[tokio::test]
async fn keys_are_kept_as_given_and_listed_by_any_prefix() {
    let (folder, store) = folder();
    for key in ["a/t_x=1 %2F/t+0+0.json", "a/t_é/t+0+1.json", "a/u", "b"] {
        assert_eq!(store.put(key, key.into()).await, Ok(Put::Created));
        assert_eq!(store.get(key).await.unwrap(), key);
        assert!(folder.path().join("lake").join(key).is_file());
    }
    assert_eq!(keys(&store, "a/t_").await, ["a/t_x=1 %2F/t+0+0.json", "a/t_é/t+0+1.json"]);
    assert_eq!(keys(&store, "").await.len(), 4);
    assert!(keys(&store, "c/d/").await.is_empty());
    assert_eq!(store.get("c").await, Err(StoreError::NotFound("c".into())));
}

#[tokio::test]
async fn other_content_is_never_overwritten() {
    let (_folder, store) = folder();
    store.put("k", "one".into()).await.unwrap();
    assert_eq!(store.put("k", "one".into()).await, Ok(Put::Unchanged));
    for other in ["two", "on", "one more", ""] {
        assert_eq!(store.put("k", other.into()).await, Err(StoreError::Conflict("k".into())));
    }
    assert_eq!(store.get("k").await.unwrap(), "one");
}

#[tokio::test]
async fn no_key_leaves_the_root() {
    let (folder, store) = folder();
    for key in ["../out", "a/../../out", "/out", "a//b", "a/", "a/./b", "a\nb", ""] {
        assert_eq!(store.put(key, "x".into()).await, Err(StoreError::BadKey(key.into())));
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path(), folder.path().join("lake/link")).unwrap();
        let error = store.put("link/new/out", "x".into()).await.unwrap_err();
        assert!(error.to_string().contains("a link leads out"), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn opening_creates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("typo");
    let error = Store::open(missing.to_str().unwrap()).unwrap_err();
    assert!(error.to_string().contains("typo") && !missing.exists(), "{error}");
}

#[test]
fn secrets_stay_out_of_errors_and_debug() {
    let open = |location, endpoint, token| {
        let variables = [
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_ACCESS_KEY_ID", "id"),
            ("AWS_SECRET_ACCESS_KEY", "hunter2"),
            ("AWS_SESSION_TOKEN", token),
        ];
        format!("{:?}", Store::open_with(location, variables))
    };
    let local = "http://127.0.0.1:1";
    for (shown, expected) in [
        (open("s3://lake/raw/", local, "hunter2"), "Store(\"s3://lake/raw/\")"),
        (open("s3://id:hunter2@lake", local, ""), "s3://BUCKET"),
        (open("http://id:hunter2@127.0.0.1/lake", local, ""), "AWS_ENDPOINT_URL"),
        (open("s3://lake", "http://id:hunter2@127.0.0.1", ""), "AWS_ENDPOINT_URL must be"),
        (open("s3://lake", "127.0.0.1:1", ""), "AWS_ENDPOINT_URL must be"),
        (open("s3://lake", local, "hunter2\nx"), "AWS_SESSION_TOKEN must be"),
    ] {
        assert!(shown.contains(expected) && !shown.contains("hunter2"), "{shown}");
    }
}
