//! A real S3 server on loopback: SeaweedFS.

use std::env;
use std::fs::{self, File};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::LazyLock;

use crate::cluster::free_port_source;
use crate::jars::in_project;
use crate::node::loopback;
use crate::wait::within;
use crate::{PATIENCE, run_dir};

const PACKAGE: &str = "seaweedfs=4.18";
/// Runs its arguments, and kills them when its input closes, as it does when the tests end.
const TETHER: &str = r#"exec 3<&0; (cat <&3; kill -KILL $$) & exec "$@""#;
/// The keys of `connect/store.json`.
const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "local"), ("AWS_SECRET_ACCESS_KEY", "local-only")];

static WEED: LazyLock<PathBuf> = LazyLock::new(|| on_path("weed").unwrap_or_else(install));
static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

struct Server {
    endpoint: String,
    /// As `weed shell` takes it.
    master: String,
    _tether: ChildStdin,
}

/// A new, empty bucket on the one server that this process shares, as `s3://NAME`.
pub fn bucket() -> String {
    let name = format!("franker-test-{:016x}", fastrand::u64(..));
    let mut shell = assert_cmd::Command::new(&*WEED);
    shell.args(["shell", "-master", &SERVER.master]).timeout(PATIENCE);
    shell.write_stdin(format!("s3.bucket.create -name {name}\n")).assert().success();
    format!("s3://{name}")
}

/// The variables that lead to the server, and to nothing else.
pub fn variables() -> Vec<(&'static str, &'static str)> {
    [("AWS_ENDPOINT_URL", SERVER.endpoint.as_str())].into_iter().chain(KEYS).collect()
}

impl Server {
    fn start() -> Self {
        let (dir, mut free) = (run_dir("s3"), free_port_source());
        let ports = ["master", "volume", "filer", "s3"].map(|part| (part, free(), free()));
        drop(free);
        let log = dir.join("weed.log");
        let output = File::create(&log).unwrap();

        let mut weed = Command::new("sh");
        weed.args(["-c", TETHER, "sh"]).arg(&*WEED).current_dir(&dir).env_clear();
        weed.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        weed.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-filer", "-s3"]);
        weed.args(["-master.telemetry=false", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"]);
        // Each bucket takes several volumes, and writes stall when there are no more.
        weed.args(["-master.volumeSizeLimitMB=64", "-volume.max=1000"]);
        weed.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        weed.arg("-s3.config").arg(in_project("../connect/store.json"));
        for (part, http, grpc) in ports {
            weed.args([format!("-{part}.port={http}"), format!("-{part}.port.grpc={grpc}")]);
        }
        weed.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        #[expect(clippy::zombie_processes, reason = "it ends with this process")]
        let mut child = weed.spawn().unwrap();

        let [(_, master, master_grpc), .., (_, s3, _)] = ports;
        let is_up = within(PATIENCE, || TcpStream::connect(loopback(s3)).is_ok());
        assert!(is_up, "SeaweedFS did not start:\n{}", fs::read_to_string(log).unwrap());
        Self {
            endpoint: format!("http://{}", loopback(s3)),
            master: format!("{}.{master_grpc}", loopback(master)),
            _tether: child.stdin.take().unwrap(),
        }
    }
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|it| it.is_file())
}

fn install() -> PathBuf {
    let prefix = in_project("target").join(PACKAGE.replace('=', "-"));
    let weed = prefix.join("bin/weed");
    if !weed.exists() {
        let micromamba = on_path("micromamba").expect(
            "the suite s3 needs SeaweedFS's `weed` on PATH, or `micromamba` to install it from conda-forge",
        );
        let mut create = assert_cmd::Command::new(micromamba);
        create.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"]);
        create.arg("--prefix").arg(prefix).arg(PACKAGE).assert().success();
    }
    weed
}
