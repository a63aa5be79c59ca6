//! Verifying a store against a manifest.

mod causes;
mod formats;
mod real;
mod shared;

use std::fs;
use std::path::PathBuf;

use franker_sink::Sink;
use franker_sink::manifest::{Ending, Sent, Writer};
use franker_sink::store::Store;
use franker_sink::verify::{self, Options, Report};
use tempfile::TempDir;

/// A manifest, and a store to be filled.
struct Lake(TempDir);

impl Lake {
    fn new<'a>(sink: &Sink, id_field: &str, records: impl IntoIterator<Item = Sent<'a>>) -> Self {
        let lake = Self(tempfile::tempdir().unwrap());
        fs::create_dir(lake.path("")).unwrap();
        let mut writer = Writer::create(lake.manifest(), sink, id_field).unwrap();
        records.into_iter().for_each(|sent| writer.add(&sent).unwrap());
        writer.finish(Ending::Complete).unwrap();
        lake
    }

    fn manifest(&self) -> PathBuf {
        self.0.path().join("manifest")
    }

    fn path(&self, key: &str) -> PathBuf {
        self.0.path().join("store").join(key)
    }

    fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(key).parent().unwrap()).unwrap();
        fs::write(self.path(key), content).unwrap();
    }

    /// Verifies without the object, or with its content under `keys`, and then puts it back.
    fn with_object_at(&self, key: &str, keys: &[&str], options: &Options) -> Report {
        let content = fs::read(self.path(key)).unwrap();
        fs::remove_file(self.path(key)).unwrap();
        keys.iter().for_each(|key| self.put(key, &content));
        let report = self.verify_with(options);
        keys.iter().for_each(|key| fs::remove_file(self.path(key)).unwrap());
        self.put(key, content);
        report
    }

    fn verify(&self) -> Report {
        self.verify_with(&Options::default())
    }

    #[tokio::main(flavor = "current_thread")]
    async fn verify_with(&self, options: &Options) -> Report {
        let store = Store::open(self.path("").to_str().unwrap()).unwrap();
        verify::verify(self.manifest(), &store, options).await.unwrap()
    }
}

/// The same key in a directory that no record belongs in.
fn elsewhere(key: &str) -> String {
    let (directory, name) = key.rsplit_once('/').unwrap();
    format!("{directory}9/{name}")
}

#[track_caller]
fn assert_cause(report: &Report, phrase: &str) {
    assert!(report.causes.iter().any(|cause| cause.contains(phrase)), "{report:#?}");
}
