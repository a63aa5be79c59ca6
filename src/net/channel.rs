//! One connection's task: writes the frames that it is given, and reports those that come.

use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::connection::Connection;
use super::framing::write_frame;
use crate::address::Target;
use crate::error::{Error, Result};
use crate::sender::{ConnectionId, Event};
use crate::wire::Frame;

pub(super) struct Channel {
    pub id: ConnectionId,
    pub expects_answers: bool,
    /// Bounded by the sender's limit of requests in flight.
    pub frames: UnboundedReceiver<Frame>,
    pub events: UnboundedSender<Event>,
}

impl Channel {
    /// Runs until the connection fails or `frames` is closed.
    pub async fn run(mut self, target: Target) {
        let mut begun = 0;
        if let Err(cause) = self.exchange(&target, &mut begun).await {
            // The sender's thread is ending if nobody listens.
            let _ = self.events.send(Event::Disconnected { id: self.id, cause, begun });
        }
    }

    async fn exchange(&mut self, target: &Target, begun: &mut u64) -> Result<()> {
        let Self { id, expects_answers, ref mut frames, ref events } = *self;
        let report = |event| drop(events.send(event));
        let Connection { address, versions, mut stream, frames: mut reader, .. } =
            Connection::open(target).await?;
        report(Event::Connected { id, address, versions });

        let (mut incoming, mut outgoing) = stream.split();
        let mut read = std::pin::pin!(async {
            while let Some(content) = reader.read(&mut incoming).await? {
                if expects_answers {
                    report(Event::Response { id, content });
                }
            }
            Ok::<_, std::io::Error>(())
        });
        let write = async {
            while let Some(frame) = frames.recv().await {
                *begun += 1;
                write_frame(&mut outgoing, &frame).await?;
                if !expects_answers {
                    report(Event::Written { id });
                }
            }
            outgoing.shutdown().await
        };
        tokio::select! {
            // Answers that came before a failure still count.
            biased;
            ended = &mut read => {
                ended.map_err(Error::connection)?;
                return Err(Error::connection("the broker closed it"));
            }
            ended = write => ended.map_err(Error::connection)?,
        }
        // The broker closes its side once it has read everything.
        read.await.map_err(Error::connection)
    }
}
