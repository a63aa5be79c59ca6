//! PKCS#12 stores, and encrypted PKCS#8 keys, which use the same ciphers.

use p12_keystore::error::Error as StoreError;
use p12_keystore::{KeyStore, KeyStoreEntry, Pkcs12Archive, Pkcs12ImportPolicy, PrivateKey};
use pkcs8::ObjectIdentifier;
use pkcs8::der::asn1::AnyRef;
use pkcs8::der::{self, Encode, Tag, TagNumber};

use super::invalid;
use super::store::{Certificate, Identity, Key, wrong_key_password, wrong_password};
use crate::error::{Error, Result};
use crate::secret::Secret;

const DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.1");
const SHROUDED_KEY_BAG: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.12.10.1.2");

/// Those that keytool marked as trusted, or all if none is: OpenSSL makes no such mark.
pub(super) fn trusted(store: &[u8], password: &Secret) -> Result<Vec<Certificate>> {
    let bags = Pkcs12Archive::from_pkcs12(store, password.expose()).map_err(unreadable)?.certs;
    let has_marks = bags.iter().any(|bag| bag.trusted);
    Ok(bags
        .iter()
        .filter(|bag| bag.trusted == has_marks)
        .map(|bag| certificate(&bag.cert))
        .collect())
}

pub(super) fn identities(store: &[u8], password: &Secret) -> Result<Vec<Identity>> {
    let store = KeyStore::from_pkcs12(store, password.expose(), Pkcs12ImportPolicy::Strict);
    let identity = |(_, entry): (_, &KeyStoreEntry)| match entry {
        KeyStoreEntry::PrivateKeyChain(entry) => Some(Identity {
            chain: entry.certs().iter().map(certificate).collect(),
            key: key(entry.key()),
        }),
        _ => None,
    };
    Ok(store.map_err(unreadable)?.entries().filter_map(identity).collect())
}

/// Goes through a store of this one key, because only the store's reader knows PBE-SHA1-3DES, the
/// usual cipher of keys that are meant for Java.
pub(super) fn decrypt_key(encrypted: &[u8], password: &Secret) -> Result<Key> {
    let store = store_of(encrypted).map_err(invalid)?;
    match Pkcs12Archive::from_pkcs12(&store, password.expose()) {
        Ok(archive) => archive.keys.first().map(|bag| key(&bag.key)).ok_or_else(wrong_key_password),
        Err(StoreError::UnsupportedEncryptionScheme) => {
            Err(invalid("the key's cipher is not supported; convert it with openssl pkcs8 -topk8"))
        }
        Err(_) => Err(wrong_key_password()),
    }
}

fn store_of(encrypted_key: &[u8]) -> der::Result<Vec<u8>> {
    let wrap = |tag, content: &[u8]| AnyRef::new(tag, content)?.to_der();
    let typed = |oid: ObjectIdentifier, content: &[u8]| {
        let explicit = Tag::ContextSpecific { constructed: true, number: TagNumber(0) };
        wrap(Tag::Sequence, &[oid.to_der()?, wrap(explicit, content)?].concat())
    };
    let list_of = |item: &[u8]| typed(DATA, &wrap(Tag::OctetString, &wrap(Tag::Sequence, item)?)?);
    let safes = list_of(&list_of(&typed(SHROUDED_KEY_BAG, encrypted_key)?)?)?;
    wrap(Tag::Sequence, &[3u8.to_der()?, safes].concat())
}

fn certificate(certificate: &p12_keystore::Certificate) -> Certificate {
    certificate.as_der().to_vec().into()
}

fn key(key: &PrivateKey) -> Key {
    Key::Pkcs8(key.as_der().to_vec().into())
}

fn unreadable(cause: StoreError) -> Error {
    match cause {
        StoreError::MacError(_) => wrong_password(),
        cause => invalid(format_args!("not a PKCS#12 store that can be read: {cause}")),
    }
}
