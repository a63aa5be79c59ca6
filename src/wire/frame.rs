//! Requests and responses as they travel: a length, a header, a body.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::messages::ApiVersionsRequest;
use super::{DecodeError, Decoder, Encoder, Field};

/// One kind of request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Api {
    pub name: &'static str,
    pub key: i16,
    /// The versions that our tables cover.
    pub versions: RangeInclusive<i16>,
    pub first_flexible: i16,
}

impl Api {
    /// The `first_flexible` of an API that has no flexible version.
    pub const NEVER: i16 = i16::MAX;

    pub fn is_flexible(&self, version: i16) -> bool {
        version >= self.first_flexible
    }

    /// ApiVersions keeps the old response header, so that any client can read a refusal.
    fn has_flexible_response_header(&self, version: i16) -> bool {
        self.is_flexible(version) && self.key != ApiVersionsRequest::API.key
    }
}

pub trait Request: Field {
    const API: Api;
    type Response: Field;
}

/// A whole request or response, length first, in chunks for one vectored write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame(pub Vec<Bytes>);

impl Frame {
    fn new(content: Encoder) -> Self {
        let mut chunks = content.finish();
        let len = chunks.iter().map(Bytes::len).sum::<usize>() as u32;
        chunks[0] = [&len.to_be_bytes(), &chunks[0][..]].concat().into();
        Self(chunks)
    }

    /// A copy of what the other side reads: everything after the length.
    pub fn content(&self) -> Bytes {
        Bytes::from(self.0.concat()).slice(4..)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestHeader {
    pub api_key: i16,
    pub version: i16,
    pub correlation_id: i32,
    pub client_id: Option<String>,
}

impl RequestHeader {
    /// Splits a frame's content into its header and the rest, which goes to [`Self::decode_body`].
    pub fn decode(content: Bytes) -> Result<(Self, Decoder), DecodeError> {
        let mut input = Decoder::new(content, 0, false);
        let header = Self {
            api_key: Field::decode(&mut input)?,
            version: Field::decode(&mut input)?,
            correlation_id: Field::decode(&mut input)?,
            client_id: Field::decode(&mut input)?,
        };
        Ok((header, input))
    }

    pub fn decode_body<R: Request>(&self, mut rest: Decoder) -> Result<R, DecodeError> {
        rest.version = self.version;
        rest.flexible = R::API.is_flexible(self.version);
        rest.take_tagged(|_, _| Ok(()))?;
        R::decode(&mut rest)
    }
}

pub fn encode_request<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    client_id: &str,
) -> Frame {
    // The client id is never compact, even in a flexible header.
    let mut out = Encoder::new(version, false);
    R::API.key.encode(&mut out);
    version.encode(&mut out);
    correlation_id.encode(&mut out);
    out.put_string(Some(client_id));
    out.flexible = R::API.is_flexible(version);
    out.put_tagged(Vec::new());
    request.encode(&mut out);
    Frame::new(out)
}

pub fn encode_response<R: Request>(
    response: &R::Response,
    version: i16,
    correlation_id: i32,
) -> Frame {
    let mut out = Encoder::new(version, R::API.has_flexible_response_header(version));
    correlation_id.encode(&mut out);
    out.put_tagged(Vec::new());
    out.flexible = R::API.is_flexible(version);
    response.encode(&mut out);
    Frame::new(out)
}

/// Decodes a frame's content as the answer to the request that had this correlation id.
pub fn decode_response<R: Request>(
    content: Bytes,
    version: i16,
    correlation_id: i32,
) -> Result<R::Response, DecodeError> {
    let mut input = Decoder::new(content, version, R::API.has_flexible_response_header(version));
    let got = i32::decode(&mut input)?;
    if got != correlation_id {
        return Err(DecodeError::Correlation { expected: correlation_id, got });
    }
    input.take_tagged(|_, _| Ok(()))?;
    input.flexible = R::API.is_flexible(version);
    Field::decode(&mut input)
}
