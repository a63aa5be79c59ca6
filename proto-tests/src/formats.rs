//! Decoders that we did not write, and a real schema registry.

use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Blob;
use crate::helper::call;
use crate::jars::{cached, classes, in_project};
use crate::jvm::{Jvm, run_dir};

const PYTHON_TIMEOUT: Duration = Duration::from_secs(120);

/// What Apache Avro's Java library reads from bare datums.
pub fn avro(schema: &str, values: &[Blob]) -> Vec<Value> {
    call("avro", json!({ "schema": schema, "values": values }))
}

/// What Connect's JsonConverter reads. Its logical times come as RFC 3339.
pub fn connect_json(values: &[Blob]) -> Vec<Value> {
    call("connect_json", json!({ "values": values }))
}

/// For each `pattern`, `zone` and `time`: what `java.time` prints, and what it parses that to.
pub fn format_times(cases: &[Value]) -> Vec<(String, Option<String>)> {
    call("format_times", json!({ "cases": cases }))
}

/// What Confluent's Python deserializers read through [`registry`]. Protobuf needs its `message`.
pub fn confluent(values: &[Blob], message: Option<&str>) -> Vec<Value> {
    let requirements = [in_project("python/requirements.txt")];
    let packages = cached("python", &requirements, |out| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "--target"]).arg(out);
        pip.arg("--requirement").args(&requirements);
        pip
    });
    let request = json!({ "url": registry(), "values": values, "message": message });
    let mut python = assert_cmd::Command::new("python3");
    python.arg(in_project("python/decode.py")).env("PYTHONPATH", packages).timeout(PYTHON_TIMEOUT);
    let output =
        python.write_stdin(request.to_string()).assert().success().get_output().stdout.clone();
    serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect()
}

/// The URL of Confluent's API on the one Apicurio Registry that this process shares.
pub fn registry() -> &'static str {
    static REGISTRY: OnceLock<(Mutex<Jvm>, String)> = OnceLock::new();
    let (_, url) = REGISTRY.get_or_init(|| {
        let files = ["registry/pom.xml", "registry/settings.xml"].map(in_project);
        let built = cached("registry", &files, |out| {
            let mut mvn = Command::new("mvn");
            mvn.args(["--batch-mode", "--quiet", "package", "--file"]).arg(&files[0]);
            mvn.arg("--global-settings").arg(&files[1]).arg(format!("-Dout={}", out.display()));
            mvn
        });
        let class_path =
            format!("{}:{}/registry-0-runner.jar", classes().display(), built.display());
        let flags = [
            "-Dquarkus.http.host=127.0.0.1",
            "-Dquarkus.http.port=0",
            "-Dregistry.enable.sentry=false",
        ];
        let main = ["io.apicurio.registry.RegistryQuarkusMain"];
        let mut jvm = Jvm::spawn_with(&class_path, &flags, &run_dir("registry"), &main);
        let line = jvm.expect_line("Listening on");
        let (_, rest) = line.rsplit_once("127.0.0.1:").unwrap();
        let port: String = rest.chars().take_while(char::is_ascii_digit).collect();
        (Mutex::new(jvm), format!("http://127.0.0.1:{port}/apis/ccompat/v6"))
    });
    url
}
