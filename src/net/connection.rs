//! Opens a connection to a broker: name look-up, TCP, TLS, ApiVersions, then SASL.

use std::future::Future;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use tokio::net::lookup_host;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::framing::{FrameReader, write_frame};
use super::session::Session;
use super::stream::{Stream, setup_error};
use crate::address::{Address, Security, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::wire::messages::{ApiVersionsRequest, ApiVersionsResponse, SaslHandshakeRequest};
use crate::wire::{ErrorCode, Request, decode_response, encode_request};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// A connection that is ready for requests.
pub(crate) struct Connection {
    pub address: Address,
    pub versions: ApiVersionsResponse,
    pub(super) stream: Stream,
    pub(super) frames: FrameReader,
    pub(super) security: Arc<Security>,
    pub(super) session: Option<Session>,
    /// Whether to pass over answers to other requests. Some brokers answer in spite of `acks=0`.
    pub(super) skips_strays: bool,
    /// Whether this may be the client's first connection, and has no SASL.
    may_lack_sasl: bool,
    client_id: String,
    /// Counts down, to stay apart from the sender's.
    correlation_id: i32,
    #[cfg(feature = "reader")]
    has_answered: bool,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self> {
        // First, so that a slow token provider does not use up the broker's time.
        let login = match &target.security.sasl {
            Some(sasl) => Some(sasl.login().await?),
            None => None,
        };
        let attempts =
            target.addresses.iter().map(|address| {
                let (address, target) = (address.clone(), target.clone());
                async move {
                    setup_step(&address, target.timeout, Self::open_host(&address, &target)).await
                }
            });
        let mut connection = first_success(attempts).await?;
        // On the winner alone, so that a wrong password is one failed login.
        if let Some(login) = login {
            let address = connection.address.clone();
            setup_step(&address, target.timeout, connection.authenticate(&login)).await?;
        }
        Ok(connection)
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
        #[cfg(feature = "tls")]
        if let Some(tls) = &target.security.tls {
            return match Stream::encrypted(socket, &address.host, tls).await? {
                Some(stream) => Self::greet(stream, address, target).await,
                None => Err(Self::explain_hang_up(socket, address).await),
            };
        }
        Self::greet(Stream::plain(socket).await?, address, target).await
    }

    /// A plaintext listener hangs up on TLS, and so does a broker that is stopping. Only the first
    /// answers ApiVersions, which is asked without saying who we are.
    #[cfg(feature = "tls")]
    async fn explain_hang_up(socket: SocketAddr, address: Address) -> Error {
        let probe =
            async { Self::greet(Stream::plain(socket).await?, address, Target::default()).await };
        match probe.await {
            Ok(_) => Error::new(
                ErrorKind::Tls,
                "the listener speaks plaintext, not TLS; check security.protocol and the port",
            ),
            Err(_) => {
                Error::connection("the other side closed the connection during the TLS handshake")
            }
        }
    }

    async fn greet(stream: Stream, address: Address, target: Target) -> Result<Self> {
        let mut connection = Self {
            address,
            versions: ApiVersionsResponse::default(),
            stream,
            frames: FrameReader::default(),
            may_lack_sasl: target.identity.is_none() && target.security.sasl.is_none(),
            security: target.security,
            session: None,
            skips_strays: false,
            client_id: target.client_id,
            correlation_id: i32::MAX,
            #[cfg(feature = "reader")]
            has_answered: false,
        };
        connection.versions = connection.negotiate(target.identity).await?;
        Ok(connection)
    }

    async fn negotiate(&mut self, identity: Option<(String, i32)>) -> Result<ApiVersionsResponse> {
        type R = ApiVersionsRequest;
        let request = greeting(identity);
        let mut version = *R::API.versions.end();
        loop {
            let content = self.round_trip(&request, version).await.map_err(setup_error)?;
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
        self.renew_session().await?;
        let response =
            self.request(request).await.map_err(|cause| self.lost(cause, self.has_answered))?;
        self.has_answered = true;
        Ok(response)
    }

    /// A broker takes requests in order, so one answer shows that it has read all before.
    pub(super) async fn let_broker_catch_up(&mut self) -> Result<()> {
        self.request(&greeting(None)).await.map(drop)
    }

    pub(super) async fn request<R: Request>(&mut self, request: &R) -> Result<R::Response> {
        let version =
            self.versions.highest_common(&R::API).ok_or_else(|| Error::unsupported(&R::API))?;
        let content = self.round_trip(request, version).await.map_err(Error::connection)?;
        decode_response::<R>(content, version, self.correlation_id).map_err(Error::malformed)
    }

    async fn round_trip<R: Request>(&mut self, request: &R, version: i16) -> io::Result<Bytes> {
        self.correlation_id = self.correlation_id.wrapping_sub(1) & i32::MAX;
        let frame = encode_request(request, version, self.correlation_id, &self.client_id);
        // If the other side has hung up, what it said before that tells more than a failed write.
        let written = write_frame(&mut self.stream.outgoing, &frame).await;
        while let Some(content) = self.frames.read(&mut self.stream.incoming).await? {
            if !self.skips_strays || content.starts_with(&self.correlation_id.to_be_bytes()) {
                return written.map(|()| content);
            }
        }
        Err(io::Error::other("the other side closed the connection without an answer"))
    }

    /// A listener that wants SASL does not say so: it hangs up on the first ordinary request.
    pub(super) fn lost(&self, cause: Error, has_answered: bool) -> Error {
        let may_want_sasl = self.may_lack_sasl
            && self.versions.highest_common(&SaslHandshakeRequest::API).is_some();
        if has_answered || !may_want_sasl || cause.kind() != ErrorKind::Connection {
            return cause;
        }
        Error::connection(format_args!(
            "{cause}, as a listener does that needs SASL; check security.protocol and the port"
        ))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.address).finish()
    }
}

fn greeting(identity: Option<(String, i32)>) -> ApiVersionsRequest {
    let (cluster_id, node_id) = identity.unzip();
    ApiVersionsRequest {
        client_software_name: "franker".to_owned(),
        client_software_version: env!("CARGO_PKG_VERSION").to_owned(),
        cluster_id,
        node_id: node_id.unwrap_or(-1),
    }
}

async fn setup_step<T>(
    address: &Address,
    limit: Duration,
    step: impl Future<Output = Result<T>>,
) -> Result<T> {
    let silent = |_| {
        Err(Error::connection(format_args!(
            "no answer within {limit:.0?} (socket.connection.setup.timeout.ms)"
        )))
    };
    let result = timeout(limit, step).await.unwrap_or_else(silent);
    result.map_err(|error| error.context(format_args!("cannot connect to {address}")))
}

/// Starts each attempt when the one before has failed or had its head start, so that a silent
/// address costs a moment and not a timeout. If all fail, the error is the first refusal by
/// TLS, which tells the most, or else that of the first.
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
    let first =
        errors.into_iter().min_by_key(|(order, error)| (error.kind() != ErrorKind::Tls, *order));
    Err(first.map_or_else(|| Error::connection("the name has no address"), |(_, error)| error))
}
