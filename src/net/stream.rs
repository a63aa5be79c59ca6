//! The two directions of a connection, in the clear or under TLS.

use std::io;
use std::net::SocketAddr;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream};

use super::framing::SpeaksTls;
use crate::error::{Error, ErrorKind, Result};

/// Boxed halves cost one indirect call for each system call, and a plain socket needs no lock.
pub(super) struct Stream {
    pub incoming: Box<dyn AsyncRead + Send + Sync + Unpin>,
    pub outgoing: Box<dyn AsyncWrite + Send + Sync + Unpin>,
}

impl Stream {
    pub async fn plain(socket: SocketAddr) -> Result<Self> {
        let (incoming, outgoing) = connect(socket).await.map_err(Error::connection)?.into_split();
        Ok(Self { incoming: Box::new(incoming), outgoing: Box::new(outgoing) })
    }

    /// `None` if the other side hung up on the handshake.
    #[cfg(feature = "tls")]
    pub async fn encrypted(
        socket: SocketAddr,
        host: &str,
        tls: &crate::tls::Tls,
    ) -> Result<Option<Self>> {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        match tls.connect(host, connect(socket).await.map_err(Error::connection)?).await {
            Ok(stream) => {
                let (incoming, outgoing) = tokio::io::split(stream);
                Ok(Some(Self { incoming: Box::new(incoming), outgoing: Box::new(outgoing) }))
            }
            Err(cause) => match cause.kind() {
                BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof => Ok(None),
                _ => Err(setup_error(cause)),
            },
        }
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_keepalive(true)?;
    socket.set_nodelay(true)?;
    socket.connect(address).await
}

/// Tells a refusal from trouble in transport. Only for the time before a broker's first answer:
/// later, whatever TLS complains of is damage on the way.
pub(super) fn setup_error(cause: io::Error) -> Error {
    #[cfg(feature = "tls")]
    if let Some(refusal) = crate::tls::refusal(&cause) {
        return refusal;
    }
    if cause.get_ref().is_some_and(|cause| cause.is::<SpeaksTls>()) {
        return Error::new(
            ErrorKind::Tls,
            format_args!("{cause}; set security.protocol to SSL or SASL_SSL"),
        );
    }
    Error::connection(cause)
}
