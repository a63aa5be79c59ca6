//! One connection's task: writes the frames that it is given, and reports those that come.

use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::connection::Connection;
use super::framing::write_frame;
use crate::address::Target;
use crate::error::{Error, Result};
use crate::sender::{ConnectionId, Event};
use crate::wire::Frame;

/// With `acks=0`, how far the broker may fall behind in a session that has an end. Sockets can hold
/// many seconds of small requests, and those that the broker reads after the end are lost.
const MAX_UNREAD: u64 = 64;

pub(super) struct Channel {
    pub id: ConnectionId,
    pub expects_answers: bool,
    /// Bounded by the sender's limit of requests in flight.
    pub frames: UnboundedReceiver<Frame>,
    pub events: UnboundedSender<Event>,
}

/// The sender's requests on this connection. Those of SASL are not among them.
#[derive(Default)]
struct Requests {
    begun: u64,
    answered: u64,
    /// The one that waits while the session is seen to.
    held: Option<Frame>,
}

impl Channel {
    /// Runs until the connection fails or `frames` is closed.
    pub async fn run(mut self, target: Target) {
        let mut requests = Requests::default();
        if let Err(cause) = self.serve(&target, &mut requests).await {
            // The sender's thread is ending if nobody listens.
            let _ =
                self.events.send(Event::Disconnected { id: self.id, cause, begun: requests.begun });
        }
    }

    async fn serve(&mut self, target: &Target, requests: &mut Requests) -> Result<()> {
        let mut connection = Connection::open(target).await?;
        let (address, versions) = (connection.address.clone(), connection.versions.clone());
        let _ = self.events.send(Event::Connected { id: self.id, address, versions });
        connection.skips_strays = !self.expects_answers;
        loop {
            match self.exchange(&mut connection, requests).await {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(cause) => return Err(connection.lost(cause, requests.answered > 0)),
            }
            if !self.expects_answers {
                connection.let_broker_catch_up().await?;
            }
            connection.renew_session().await?;
        }
    }

    /// Carries frames both ways. Ends with `true` when a frame is held for the session's sake and
    /// no answer is to come, and with `false` when `frames` is closed.
    async fn exchange(
        &mut self,
        connection: &mut Connection,
        requests: &mut Requests,
    ) -> Result<bool> {
        let Self { id, expects_answers, ref mut frames, ref events } = *self;
        let Connection { stream, frames: reader, session, .. } = connection;
        let Requests { begun, answered, held } = requests;
        let report = |event| drop(events.send(event));

        // Reads until that many requests are answered, and says whether the stream is still open.
        let mut read = async |until: u64| {
            while *answered < until {
                let content = reader.read(&mut stream.incoming).await.map_err(Error::connection)?;
                let Some(content) = content else { return Ok(false) };
                if expects_answers {
                    *answered += 1;
                    report(Event::Response { id, content });
                }
            }
            Ok(true)
        };
        let must_hold = |begun: u64| {
            session.is_some_and(|session| {
                session.is_due() || (!expects_answers && (begun + 1).is_multiple_of(MAX_UNREAD))
            })
        };
        let write = async {
            loop {
                let frame = match held.take() {
                    Some(frame) => frame,
                    None => match frames.recv().await {
                        None => return stream.outgoing.shutdown().await,
                        Some(frame) if must_hold(*begun) => {
                            *held = Some(frame);
                            return Ok(());
                        }
                        Some(frame) => frame,
                    },
                };
                *begun += 1;
                write_frame(&mut stream.outgoing, &frame).await?;
                if !expects_answers {
                    report(Event::Written { id });
                }
            }
        };
        let closed = || Error::connection("the broker closed it");
        tokio::select! {
            // Answers that came before a failure still count.
            biased;
            ended = read(u64::MAX) => return Err(ended.err().unwrap_or_else(closed)),
            ended = write => ended.map_err(Error::connection)?,
        }
        if held.is_none() {
            // The broker closes its side once it has read everything.
            return read(u64::MAX).await;
        }
        read(if expects_answers { *begun } else { 0 }).await?.then_some(true).ok_or_else(closed)
    }
}
