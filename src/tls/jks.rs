//! Java's own keystore format. The `jks` crate is not used: it refuses passwords beyond ASCII, and
//! a damaged count makes it abort.

use bytes::Buf;
use pkcs8::der::Decode;
use pkcs8::der::asn1::AnyRef;
use ring::digest::{Digest, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN, digest};

use super::invalid;
use super::store::{Certificate, Identity, Key, wrong_key_password, wrong_password};
use crate::error::Result;
use crate::secret::Secret;

const HEADER: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;
/// The format puts this between the password and the content, for its checksum.
const CHECKSUM_SALT: &[u8] = b"Mighty Aphrodite";

struct Entry<'a> {
    encrypted_key: Option<&'a [u8]>,
    chain: Vec<Certificate>,
}

/// As in Java, a key's own certificate is trusted too.
pub(super) fn trusted(store: &[u8], password: &Secret) -> Result<Vec<Certificate>> {
    Ok(open(store, password)?
        .into_iter()
        .filter_map(|entry| entry.chain.into_iter().next())
        .collect())
}

pub(super) fn identities(
    store: &[u8],
    password: &Secret,
    key_password: &Secret,
) -> Result<Vec<Identity>> {
    let identity = |Entry { encrypted_key, chain }| {
        let key = decrypt(encrypted_key?, key_password).ok_or_else(wrong_key_password);
        Some(key.map(|key| Identity { chain, key }))
    };
    open(store, password)?.into_iter().filter_map(identity).collect()
}

/// The password only proves that the store is whole, so Java too reads on without one.
fn open<'a>(store: &'a [u8], password: &Secret) -> Result<Vec<Entry<'a>>> {
    let damaged = || invalid("the JKS store is damaged");
    let (content, checksum) = store.split_last_chunk::<SHA1_OUTPUT_LEN>().ok_or_else(damaged)?;
    if !password.is_empty()
        && sha1(password, &[CHECKSUM_SALT, content].concat()).as_ref() != checksum
    {
        return Err(wrong_password());
    }
    entries(content).ok_or_else(damaged)
}

fn entries(content: &[u8]) -> Option<Vec<Entry<'_>>> {
    let input = &mut content.strip_prefix(HEADER)?;
    (0..input.try_get_u32().ok()?).map(|_| entry(input)).collect()
}

fn entry<'a>(input: &mut &'a [u8]) -> Option<Entry<'a>> {
    let (kind, _alias, _created) =
        (input.try_get_u32().ok()?, sized(input, 2)?, input.try_get_u64().ok()?);
    let (encrypted_key, chain_len) = match kind {
        KEY_ENTRY => (Some(sized(input, 4)?), input.try_get_u32().ok()?),
        CERTIFICATE_ENTRY => (None, 1),
        _ => return None,
    };
    let certificate = |_| {
        let _type = sized(input, 2)?;
        Some(sized(input, 4)?.to_vec().into())
    };
    Some(Entry { encrypted_key, chain: (0..chain_len).map(certificate).collect::<Option<_>>()? })
}

/// Bytes that follow their length, which takes `width` bytes.
fn sized<'a>(input: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let len = input.try_get_uint(width).ok()?;
    input.split_off(..len as usize)
}

/// The key is XORed with a chain of hashes that starts from a salt, and its own hash follows.
fn decrypt(encrypted_key: &[u8], password: &Secret) -> Option<Key> {
    // The algorithm, of which there is only one, and then the data.
    let data = Vec::<AnyRef<'_>>::from_der(encrypted_key).ok()?.pop()?;
    let (salt, rest) = data.value().split_first_chunk::<SHA1_OUTPUT_LEN>()?;
    let (cipher_text, check) = rest.split_last_chunk::<SHA1_OUTPUT_LEN>()?;
    let mut key = cipher_text.to_vec();
    let mut pad = sha1(password, salt);
    for block in key.chunks_mut(SHA1_OUTPUT_LEN) {
        block.iter_mut().zip(pad.as_ref()).for_each(|(byte, pad)| *byte ^= pad);
        pad = sha1(password, pad.as_ref());
    }
    (sha1(password, &key).as_ref() == check).then(|| Key::Pkcs8(key.into()))
}

fn sha1(password: &Secret, data: &[u8]) -> Digest {
    let mut input: Vec<_> = password.expose().encode_utf16().flat_map(u16::to_be_bytes).collect();
    input.extend_from_slice(data);
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &input)
}
