//! Kafka's wire protocol: messages, record batches and codecs. No I/O.
//!
//! Public for conformance tests and fuzzing only; it can change in any release.
#![allow(missing_docs)]

pub mod batch;
pub mod checksum;
mod code;
pub mod compression;
mod decoder;
mod encoder;
mod field;
mod frame;
pub mod messages;
pub mod record;
mod table;
pub mod varint;

pub use code::ErrorCode;
pub use decoder::{DecodeError, Decoder};
pub use encoder::Encoder;
pub use field::{AuthBytes, Field, FieldSchema, Records, Type, Uuid};
pub use frame::{
    Api, Frame, Request, RequestHeader, decode_response, encode_request, encode_response,
};
