//! The store, the stand-in and `verify`, against a real S3 server.

mod commands;
mod store;

use franker_sink::store::Store;
use futures_util::TryStreamExt;
use proto_tests::s3;

fn open(location: &str) -> Store {
    Store::open_with(location, s3::variables()).unwrap()
}

async fn keys(store: &Store) -> Vec<String> {
    store.list("").map_ok(|entry| entry.key).try_collect().await.unwrap()
}
