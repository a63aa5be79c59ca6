//! `Store`.

use franker_sink::store::{Put, Store, StoreError};
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use proto_tests::s3;

use crate::{keys, open};

#[tokio::test]
async fn keys_are_kept_as_given_below_the_prefix() {
    let (bucket, key) = (s3::bucket(), "t/a=é b%2F&c?/t+0+0.json");
    let store = open(&format!("{bucket}/raw/"));
    assert_eq!(store.put(key, "one".into()).await, Ok(Put::Created));
    open(&bucket).put("raw2/other", "two".into()).await.unwrap();
    assert_eq!(store.get(key).await.unwrap(), "one");
    assert_eq!(keys(&store).await, [key]);
    assert_eq!(keys(&open(&bucket)).await, [&*format!("raw/{key}"), "raw2/other"]);
    assert_eq!(store.put("../out", "x".into()).await, Err(StoreError::BadKey("../out".into())));
}

#[tokio::test]
async fn of_writers_that_race_for_a_key_one_wins_and_its_content_stays() {
    let store = open(&s3::bucket());
    let results = join_all((0..8).map(|n| store.put("k", n.to_string().into()))).await;
    let winner = results.iter().position(|result| *result == Ok(Put::Created)).unwrap();
    let conflicts = results.iter().filter(|it| **it == Err(StoreError::Conflict("k".into())));
    assert_eq!(conflicts.count(), 7, "{results:?}");
    assert_eq!(store.get("k").await.unwrap(), winner.to_string());
    assert_eq!(store.put("k", winner.to_string().into()).await, Ok(Put::Unchanged));
}

#[tokio::test]
async fn a_wrong_key_is_named_as_the_cause_and_is_not_shown() {
    let bucket = s3::bucket();
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        let variables = s3::variables().into_iter().chain([(name, "hunter2")]);
        let store = Store::open_with(&bucket, variables).unwrap();
        let listing = store.list("").try_next().await.unwrap_err();
        for error in [listing, store.put("k", "x".into()).await.unwrap_err()] {
            let shown = format!("{error} {error:?} {store:?}");
            assert!(shown.contains(name) && !shown.contains("hunter2"), "{shown}");
        }
    }
    assert!(keys(&open(&bucket)).await.is_empty());
}

#[tokio::test]
async fn a_missing_bucket_is_not_taken_for_an_empty_one() {
    let error = open("s3://no-such-bucket").list("").try_next().await.unwrap_err();
    assert!(error.to_string().contains("NoSuchBucket"), "{error}");
}
