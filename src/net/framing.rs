//! Reads and writes length-prefixed frames on a stream.

use std::io::{self, IoSlice};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::wire::Frame;

/// A broker's default `socket.request.max.bytes`, and far above any response that we ask for.
const MAX_FRAME_LEN: usize = 100 << 20;
const MIN_READ: usize = 4 << 10;
/// A declared length is believed only this far ahead of the bytes that have arrived.
const MAX_READ_AHEAD: usize = 2 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the other side speaks TLS")]
pub(super) struct SpeaksTls;

/// Holds what has been read of the frames to come.
#[derive(Debug, Default)]
pub(crate) struct FrameReader {
    buffer: BytesMut,
}

impl FrameReader {
    /// The next frame's content, or `None` if the stream ended between frames. Cancel safe.
    pub async fn read(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
    ) -> io::Result<Option<Bytes>> {
        loop {
            let mut missing = 0;
            if let Some(&prefix) = self.buffer.first_chunk() {
                let len = frame_len(prefix)?;
                missing = (4 + len).saturating_sub(self.buffer.len());
                if missing == 0 {
                    self.buffer.advance(4);
                    return Ok(Some(self.buffer.split_to(len).freeze()));
                }
            }
            self.buffer.reserve(missing.clamp(MIN_READ, MAX_READ_AHEAD));
            let len = match stream.read_buf(&mut self.buffer).await {
                // TLS that ends without a farewell. Frames show by themselves if they are cut short.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => 0,
                len => len?,
            };
            match len {
                0 if self.buffer.is_empty() => return Ok(None),
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => {}
            }
        }
    }
}

fn frame_len(prefix: [u8; 4]) -> io::Result<usize> {
    let len = u32::from_be_bytes(prefix) as usize;
    let cause = match &prefix {
        _ if len <= MAX_FRAME_LEN => return Ok(len),
        [0x15 | 0x16, 0x03, ..] => return Err(io::Error::other(SpeaksTls)),
        b"HTTP" => "this is a web server, not a Kafka broker".to_owned(),
        _ => format!("the other side does not speak Kafka's protocol: it announced {len} bytes"),
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// Not cancel safe: part of a frame ruins the stream.
pub(crate) async fn write_frame(
    stream: &mut (impl AsyncWrite + Unpin),
    frame: &Frame,
) -> io::Result<()> {
    let mut slices: Vec<_> = frame.0.iter().map(|chunk| IoSlice::new(chunk)).collect();
    let mut slices = &mut slices[..];
    while !slices.is_empty() {
        match stream.write_vectored(slices).await? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut slices, written),
        }
    }
    // TLS holds back what the socket had no room for.
    stream.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(mut stream: &[u8]) -> io::Result<Option<Bytes>> {
        FrameReader::default().read(&mut stream).await
    }

    #[tokio::test]
    async fn frames_survive_a_stream_that_moves_three_bytes_at_a_time() {
        let (mut near, mut far) = tokio::io::duplex(3);
        let frame = Frame(vec![vec![0, 0, 0, 5, 1].into(), vec![2, 3, 4, 5].into()]);
        let mut reader = FrameReader::default();
        for _ in 0..2 {
            let (written, read) =
                tokio::join!(write_frame(&mut near, &frame), reader.read(&mut far));
            written.unwrap();
            assert_eq!(read.unwrap(), Some(frame.content()));
        }
    }

    #[tokio::test]
    async fn other_protocols_are_named() {
        assert!(read(b"HTTP/1.1 400").await.unwrap_err().to_string().contains("web server"));
        assert!(read(b"\x15\x03\x03\x00").await.unwrap_err().to_string().contains("TLS"));
        assert!(read(b"SSH-2.0").await.unwrap_err().to_string().contains("does not speak Kafka"));
    }

    #[tokio::test]
    async fn a_stream_may_end_only_between_frames() {
        assert_eq!(read(b"").await.unwrap(), None);
        assert_eq!(read(b"\0\0\0\x09abc").await.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
