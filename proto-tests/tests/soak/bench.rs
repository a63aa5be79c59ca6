//! The three brokers that the tests share.

use std::sync::{LazyLock, Mutex, MutexGuard};

use franker::Config;
use proto_tests::Cluster;
use proto_tests::proxy::{Exchange, Port, Proxy};

pub struct Bench {
    pub cluster: Cluster,
    /// One for each broker. They only take notes, and only of clients that start at one.
    proxies: [Proxy; 3],
    ports: [Port; 3],
}

static BENCH: LazyLock<Mutex<Bench>> = LazyLock::new(|| {
    let proxies: [Proxy; 3] = Default::default();
    let ports = proxies.each_ref().map(Proxy::listen);
    let settings = [("auto.leader.rebalance.enable", "false")];
    let builder = Cluster::builder().default_version().nodes(3).properties(&settings);
    let mut cluster = builder.proxy_ports(&ports.each_ref().map(Port::number)).start();
    (1..).zip(&proxies).for_each(|(id, proxy)| proxy.forward_to(cluster.node(id).proxy_target()));
    Mutex::new(Bench { cluster, proxies, ports })
});

impl Bench {
    pub fn take_turn() -> MutexGuard<'static, Self> {
        let bench = BENCH.lock().expect("another test failed, and may have left a broker down");
        bench.proxies.iter().for_each(Proxy::reset);
        bench
    }

    pub fn proxied_servers(&self) -> String {
        self.ports.each_ref().map(Port::address).join(",")
    }

    pub fn proxied_config(&self) -> Config {
        Config::new(self.proxied_servers())
    }

    /// The requests that each broker has had in this turn.
    pub fn logs(&self) -> [Vec<Exchange>; 3] {
        self.proxies.each_ref().map(Proxy::log)
    }
}
