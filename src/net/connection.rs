//! Opens a connection to a broker: name look-up, TCP, then ApiVersions.

use std::future::Future;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use tokio::net::{TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::framing::{FrameReader, write_frame};
use crate::address::{Address, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::wire::messages::{ApiVersionsRequest, ApiVersionsResponse};
use crate::wire::{ErrorCode, Request, decode_response, encode_request};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// A connection that is ready for requests.
#[derive(Debug)]
pub(crate) struct Connection {
    pub address: Address,
    pub versions: ApiVersionsResponse,
    pub stream: TcpStream,
    pub frames: FrameReader,
    client_id: String,
    correlation_id: i32,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self> {
        let attempts = target.addresses.iter().map(|address| {
            let (address, target) = (address.clone(), target.clone());
            async move {
                let attempt = timeout(target.timeout, Self::open_host(&address, &target)).await;
                let silent = || {
                    Error::connection(format_args!(
                        "no answer within {:.0?} (socket.connection.setup.timeout.ms)",
                        target.timeout
                    ))
                };
                attempt
                    .unwrap_or_else(|_| Err(silent()))
                    .map_err(|error| error.context(format_args!("cannot connect to {address}")))
            }
        });
        first_success(attempts).await
    }

    async fn open_host(address: &Address, target: &Target) -> Result<Self> {
        let sockets =
            lookup_host((address.host.as_str(), address.port)).await.map_err(Error::connection)?;
        first_success(
            sockets.map(|socket| Self::open_socket(socket, address.clone(), target.clone())),
        )
        .await
    }

    async fn open_socket(socket: SocketAddr, address: Address, target: Target) -> Result<Self> {
        let stream = TcpStream::connect(socket).await.map_err(Error::connection)?;
        stream.set_nodelay(true).map_err(Error::connection)?;
        let mut connection = Self {
            address,
            versions: ApiVersionsResponse::default(),
            stream,
            frames: FrameReader::default(),
            client_id: target.client_id,
            correlation_id: 0,
        };
        connection.versions = connection.negotiate(target.identity).await?;
        Ok(connection)
    }

    async fn negotiate(&mut self, identity: Option<(String, i32)>) -> Result<ApiVersionsResponse> {
        type R = ApiVersionsRequest;
        let (cluster_id, node_id) = identity.unzip();
        let request = R {
            client_software_name: "franker".to_owned(),
            client_software_version: env!("CARGO_PKG_VERSION").to_owned(),
            cluster_id,
            node_id: node_id.unwrap_or(-1),
        };
        let mut version = *R::API.versions.end();
        loop {
            let content = self.exchange(&request, version).await?;
            // A broker that finds the version too new says so in the v0 layout.
            let refused =
                content.get(4..6) == Some(&ErrorCode::UNSUPPORTED_VERSION.0.to_be_bytes());
            let layout = if refused { 0 } else { version };
            let response = decode_response::<R>(content, layout, self.correlation_id);
            if refused && version > 0 {
                let offered = response.ok().and_then(|response| response.highest_common(&R::API));
                version = offered.unwrap_or(0).min(version - 1);
                continue;
            }
            let response = response.map_err(Error::malformed)?;
            return match response.error_code {
                ErrorCode::NONE => Ok(response),
                code => Err(Error::broker(code, None)),
            };
        }
    }

    /// Sends one request at the highest common version, and waits for its answer with no time
    /// limit. After an error or a cancellation the connection must be dropped.
    #[cfg(feature = "reader")]
    pub async fn call<R: Request>(&mut self, request: &R) -> Result<R::Response> {
        let version =
            self.versions.highest_common(&R::API).ok_or_else(|| Error::unsupported(&R::API))?;
        let content = self.exchange(request, version).await?;
        decode_response::<R>(content, version, self.correlation_id).map_err(Error::malformed)
    }

    async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<Bytes> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let frame = encode_request(request, version, self.correlation_id, &self.client_id);
        write_frame(&mut self.stream, &frame).await.map_err(Error::connection)?;
        let content = self.frames.read(&mut self.stream).await.map_err(Error::connection)?;
        content.ok_or_else(|| {
            Error::connection("the other side closed the connection without an answer")
        })
    }
}

/// Starts each attempt when the one before has failed or had its head start, so that a silent
/// address costs a moment and not a timeout. If all fail, the error is that of the first.
async fn first_success<F>(attempts: impl Iterator<Item = F>) -> Result<Connection>
where
    F: Future<Output = Result<Connection>> + Send + 'static,
{
    let mut waiting = attempts.collect::<Vec<_>>().into_iter().enumerate();
    let mut running = JoinSet::new();
    let mut errors = Vec::new();
    loop {
        if let Some((order, attempt)) = waiting.next() {
            running.spawn(async move { attempt.await.map_err(|error| (order, error)) });
        }
        tokio::select! {
            ended = running.join_next() => match ended {
                Some(Ok(Ok(connection))) => return Ok(connection),
                Some(Ok(Err(error))) => errors.push(error),
                Some(Err(panic)) => return Err(Error::new(ErrorKind::Internal, panic)),
                None => break,
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
    let first = errors.into_iter().min_by_key(|(order, _)| *order);
    Err(first.map_or_else(|| Error::connection("the name has no address"), |(_, error)| error))
}
