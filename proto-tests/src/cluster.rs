//! Configures and starts a cluster of real brokers on free loopback ports.

use std::env;
use std::net::TcpListener;

use crate::jars::DEFAULT_VERSION;
use crate::jvm::{Jvm, run_dir};
use crate::node::{Node, Ports, Settings, loopback, write_properties};
use crate::{Kafka, Properties};

const EVERY_NODE: Properties = &[
    ("group.initial.rebalance.delay.ms", "0"),
    ("inter.broker.listener.name", "PLAINTEXT"),
    ("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXY:PLAINTEXT"),
    ("log.cleaner.dedupe.buffer.size", "8388608"),
    // Retention goes by the records' timestamps, and tests write old ones.
    ("log.retention.ms", "-1"),
    ("offsets.topic.num.partitions", "1"),
    ("transaction.state.log.num.partitions", "1"),
];

/// A dead leader is replaced in two to four seconds, where the defaults take ten.
const QUICK_FAILOVER: Properties = &[
    ("broker.heartbeat.interval.ms", "300"),
    ("broker.session.timeout.ms", "2000"),
    ("controller.quorum.election.backoff.max.ms", "300"),
    ("controller.quorum.election.timeout.ms", "500"),
    ("controller.quorum.fetch.timeout.ms", "1000"),
    ("controller.quorum.request.timeout.ms", "1000"),
    ("replica.lag.time.max.ms", "3000"),
];

/// Brokers of the version in `KAFKA_VERSION`, which end when this is dropped.
///
/// Topics get three replicas, two of which must be in sync, or as many as there are nodes.
pub struct Cluster {
    version: String,
    nodes: Vec<Node>,
    _zookeeper: Option<Jvm>,
}

/// The shape of a [`Cluster`].
#[must_use]
pub struct ClusterBuilder {
    version: String,
    nodes: usize,
    settings: Settings,
    proxy_ports: Vec<u16>,
    /// Names and security protocols.
    listeners: Vec<(String, String)>,
    jvm_flags: &'static [&'static str],
}

/// Who keeps the cluster's metadata.
enum Quorum {
    /// Every node is a controller too.
    KRaft {
        voters: String,
    },
    ZooKeeper {
        port: u16,
    },
}

impl Cluster {
    /// One node, unless told otherwise.
    pub fn builder() -> ClusterBuilder {
        let version = env::var("KAFKA_VERSION").unwrap_or_else(|_| DEFAULT_VERSION.to_owned());
        ClusterBuilder {
            version,
            nodes: 1,
            settings: Settings::new(),
            proxy_ports: Vec::new(),
            listeners: Vec::new(),
            jvm_flags: &[],
        }
    }

    /// The way in that passes no proxy.
    pub fn kafka(&self) -> Kafka {
        let addresses: Vec<_> = self.nodes.iter().map(Node::address).collect();
        Kafka { bootstrap_servers: addresses.join(","), version: Some(self.version.clone()) }
    }

    /// The node with this id. Ids count from 1.
    pub fn node(&mut self, id: i32) -> &mut Node {
        &mut self.nodes[id as usize - 1]
    }
}

impl ClusterBuilder {
    /// Runs the default version, whatever `KAFKA_VERSION` says.
    pub fn default_version(self) -> Self {
        Self { version: DEFAULT_VERSION.to_owned(), ..self }
    }

    /// Sets the number of brokers.
    pub fn nodes(self, nodes: usize) -> Self {
        Self { nodes, ..self }
    }

    /// Gives every node these settings, on top of ours.
    pub fn properties(mut self, properties: Properties) -> Self {
        self.settings.extend(owned(properties));
        self
    }

    /// Gives each node a further listener, at [`Node::proxy_target`], that advertises the loopback
    /// port of that node's proxy. A client that starts at a proxy then stays behind the proxies.
    pub fn proxy_ports(self, ports: &[u16]) -> Self {
        Self { proxy_ports: ports.to_vec(), ..self }
    }

    /// Gives each node a further listener, at [`Node::listener`], with this `security.protocol`.
    pub fn listener(mut self, name: &str, protocol: &str) -> Self {
        self.listeners.push((name.to_owned(), protocol.to_owned()));
        self
    }

    /// Gives each node's JVM these flags, on top of ours, which favour a quick start.
    pub fn jvm_flags(self, jvm_flags: &'static [&'static str]) -> Self {
        Self { jvm_flags, ..self }
    }

    /// Starts the nodes and waits until all are ready.
    pub fn start(self) -> Cluster {
        assert!([0, self.nodes].contains(&self.proxy_ports.len()), "one proxy port for each node");
        let version = self.version.clone();
        // Each further listener takes its port from a set of its own.
        let mut ports = free_ports(self.nodes * (1 + self.listeners.len()));
        let spare_ports = ports.split_off(self.nodes);
        let quorum = Quorum::new(&version, &ports);
        let node = |(id, &ports)| {
            let mut settings = self.settings(id, ports, &quorum);
            self.add_listeners(&mut settings, spare_ports.iter().skip(id - 1).step_by(self.nodes));
            Node::new(&version, run_dir(&format!("node{id}")), ports, settings, self.jvm_flags)
        };
        let mut nodes: Vec<_> = (1..).zip(&ports).map(node).collect();
        let zookeeper = quorum.prepare(&version, &nodes);
        // No node is ready before most have started.
        nodes.iter_mut().for_each(Node::spawn);
        nodes.iter_mut().for_each(Node::await_ready);
        Cluster { version, nodes, _zookeeper: zookeeper }
    }

    fn add_listeners<'a>(&self, settings: &mut Settings, ports: impl Iterator<Item = &'a Ports>) {
        let mut append = |key: &str, item: &str| settings.get_mut(key).unwrap().extend([",", item]);
        for ((name, protocol), ports) in self.listeners.iter().zip(ports) {
            let listener = format!("{name}://{}", loopback(ports.clients));
            append("listeners", &listener);
            append("advertised.listeners", &listener);
            append("listener.security.protocol.map", &format!("{name}:{protocol}"));
        }
    }

    fn settings(&self, id: usize, ports: Ports, quorum: &Quorum) -> Settings {
        let (replicas, in_sync) = (self.nodes.min(3).to_string(), self.nodes.min(2).to_string());
        let mut settings = owned(EVERY_NODE);
        settings.extend(owned(&[
            ("default.replication.factor", &replicas),
            ("offsets.topic.replication.factor", &replicas),
            ("transaction.state.log.replication.factor", &replicas),
            ("min.insync.replicas", &in_sync),
            ("transaction.state.log.min.isr", &in_sync),
        ]));
        if self.nodes > 1 {
            settings.extend(owned(QUICK_FAILOVER));
        }
        settings.extend(quorum.settings(id));
        settings.extend(listeners(ports, self.proxy_ports.get(id - 1).copied(), quorum));
        settings.extend(self.settings.clone());
        settings
    }
}

impl Quorum {
    fn new(version: &str, ports: &[Ports]) -> Self {
        if version.starts_with("2.") {
            return Self::ZooKeeper { port: ports[0].controller };
        }
        let voter = |(id, ports): (i32, &Ports)| format!("{id}@{}", loopback(ports.controller));
        Self::KRaft { voters: (1..).zip(ports).map(voter).collect::<Vec<_>>().join(",") }
    }

    fn settings(&self, id: usize) -> Settings {
        let id = id.to_string();
        match self {
            Self::KRaft { voters } => owned(&[
                ("node.id", &id),
                ("process.roles", "broker,controller"),
                ("controller.listener.names", "CONTROLLER"),
                ("controller.quorum.voters", voters),
            ]),
            Self::ZooKeeper { port } => {
                owned(&[("broker.id", &id), ("zookeeper.connect", &loopback(*port))])
            }
        }
    }

    /// Does what must precede the nodes. Returns ZooKeeper's process, if there is one.
    fn prepare(&self, version: &str, nodes: &[Node]) -> Option<Jvm> {
        match self {
            Self::KRaft { .. } => {
                let formatting: Vec<_> = nodes.iter().map(Node::format).collect();
                formatting.into_iter().for_each(Jvm::expect_success);
                None
            }
            Self::ZooKeeper { port } => Some(start_zookeeper(version, *port)),
        }
    }
}

fn listeners(ports: Ports, proxy_port: Option<u16>, quorum: &Quorum) -> Settings {
    let listener = |name, port| format!("{name}://{}", loopback(port));
    let mut bound = vec![listener("PLAINTEXT", ports.clients)];
    let mut advertised = bound.clone();
    if let Some(proxy_port) = proxy_port {
        bound.push(listener("PROXY", ports.behind_proxy));
        advertised.push(listener("PROXY", proxy_port));
    }
    if let Quorum::KRaft { .. } = quorum {
        bound.push(listener("CONTROLLER", ports.controller));
    }
    owned(&[("listeners", &bound.join(",")), ("advertised.listeners", &advertised.join(","))])
}

fn start_zookeeper(version: &str, port: u16) -> Jvm {
    let dir = run_dir("zookeeper");
    let settings = owned(&[
        ("dataDir", "./data"),
        ("clientPortAddress", "127.0.0.1"),
        ("clientPort", &port.to_string()),
        ("admin.enableServer", "false"),
    ]);
    write_properties(&dir.join("zoo.cfg"), &settings);
    let main = ["org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"];
    let mut jvm = Jvm::spawn(version, &dir, &main);
    jvm.expect_line("binding to port");
    jvm
}

/// Each port stays bound until the source is dropped, so that no two are the same.
pub(crate) fn free_port_source() -> impl FnMut() -> u16 {
    let mut bound = Vec::new();
    move || {
        let listener = TcpListener::bind(loopback(0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        bound.push(listener);
        port
    }
}

fn free_ports(nodes: usize) -> Vec<Ports> {
    let mut free = free_port_source();
    (0..nodes)
        .map(|_| Ports { clients: free(), controller: free(), behind_proxy: free() })
        .collect()
}

fn owned(properties: Properties) -> Settings {
    properties.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}
