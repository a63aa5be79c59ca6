//! The broker's thread, and the port of each node.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};

use super::connection::{Shared, keep_time, serve};
use crate::error::{Error, ErrorKind, Result};

const BACKLOG: u32 = 1024;
/// Accepting fails when the process is out of file descriptors, and would fail again at once.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// A child process holds a copy of a closed listener from its fork until it runs its program.
const RELEASE_LIMIT: Duration = Duration::from_secs(10);
const RELEASE_BACKOFF: Duration = Duration::from_millis(1);

enum Action {
    Bind(u16),
    Open,
    Close,
}

struct Command {
    node_id: i32,
    action: Action,
    done: mpsc::Sender<Result<SocketAddr>>,
}

/// Every method blocks until the thread has done what it asks.
pub(super) struct Server {
    running: Option<(UnboundedSender<Command>, thread::JoinHandle<()>)>,
}

impl Server {
    pub fn spawn(shared: Arc<Shared>) -> Result<Self> {
        let (commands, inbox) = unbounded_channel();
        let (started, start) = mpsc::channel();
        // The runtime lives and dies on this thread: dropping one inside another panics.
        let body = move || match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                drop(started);
                runtime.block_on(run(shared, inbox));
            }
            Err(cause) => drop(started.send(cause)),
        };
        let thread = thread::Builder::new().name("franker-broker".to_owned()).spawn(body);
        match thread.and_then(|thread| start.recv().map_or(Ok(thread), Err)) {
            Ok(thread) => Ok(Self { running: Some((commands, thread)) }),
            Err(cause) => {
                Err(Error::new(ErrorKind::Internal, cause).context("cannot start the broker"))
            }
        }
    }

    /// Takes a port for each node, from `first_port` up or, if that is 0, any.
    pub fn bind(&self, nodes: i32, first_port: u16) -> Result<Vec<SocketAddr>> {
        let port =
            |node_id: i32| if first_port == 0 { 0 } else { first_port + (node_id - 1) as u16 };
        (1..=nodes).map(|node_id| self.ask(node_id, Action::Bind(port(node_id)))).collect()
    }

    pub fn open(&self, node_id: i32) -> Result<()> {
        self.ask(node_id, Action::Open).map(drop)
    }

    pub fn close(&self, node_id: i32) -> Result<()> {
        self.ask(node_id, Action::Close).map(drop)
    }

    fn ask(&self, node_id: i32, action: Action) -> Result<SocketAddr> {
        let (done, result) = mpsc::channel();
        let command = Command { node_id, action, done };
        drop(self.running.as_ref().map(|(commands, _)| commands.send(command)));
        result.recv().map_err(|_| Error::new(ErrorKind::Internal, "the broker's thread died"))?
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((commands, thread)) = self.running.take() {
            drop(commands);
            let _ = thread.join();
        }
    }
}

async fn run(shared: Arc<Shared>, mut inbox: UnboundedReceiver<Command>) {
    tokio::spawn(keep_time(shared.clone()));
    let mut ports = BTreeMap::new();
    while let Some(Command { node_id, action, done }) = inbox.recv().await {
        let port = ports.entry(node_id).or_insert_with(|| Port {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            reserved: None,
            listening: None,
        });
        let result = match action {
            Action::Bind(number) => port.bind(number),
            Action::Open => port.open(node_id, &shared),
            Action::Close => port.close().await,
        };
        let _ = done.send(result.map(|()| port.address).map_err(|cause| {
            Error::connection(cause).context(format_args!("cannot listen on {}", port.address))
        }));
    }
}

struct Port {
    address: SocketAddr,
    /// Bound but not listening: it refuses connections, and no other test is given the port.
    reserved: Option<TcpSocket>,
    listening: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Port {
    fn bind(&mut self, number: u16) -> io::Result<()> {
        self.address.set_port(number);
        self.address = self.reserved.insert(reserve(self.address)?).local_addr()?;
        Ok(())
    }

    fn open(&mut self, node_id: i32, shared: &Arc<Shared>) -> io::Result<()> {
        if self.listening.is_none() {
            let socket = self.reserved.take().map_or_else(|| reserve(self.address), Ok)?;
            let (stop, stopped) = oneshot::channel();
            let task = accept(socket.listen(BACKLOG)?, node_id, shared.clone(), stopped);
            self.listening = Some((stop, tokio::spawn(task)));
        }
        Ok(())
    }

    async fn close(&mut self) -> io::Result<()> {
        if let Some((stop, task)) = self.listening.take() {
            drop(stop);
            task.await?;
            let deadline = Instant::now() + RELEASE_LIMIT;
            while let Err(cause) = self.bind(self.address.port()) {
                if cause.kind() != io::ErrorKind::AddrInUse || Instant::now() > deadline {
                    return Err(cause);
                }
                tokio::time::sleep(RELEASE_BACKOFF).await;
            }
        }
        Ok(())
    }
}

fn reserve(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    // On Windows this option would let two brokers share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket)
}

async fn accept(
    listener: TcpListener,
    node_id: i32,
    shared: Arc<Shared>,
    mut stopped: oneshot::Receiver<()>,
) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream, node_id, shared.clone()))),
                Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
            },
            Some(_) = connections.join_next() => {}
            _ = &mut stopped => return connections.shutdown().await,
        }
    }
}
