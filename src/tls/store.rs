//! Certificates and keys from PEM, PKCS#12 or JKS. The first bytes tell which, as they do in Java.

use std::path::Path;

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::invalid;
pub(crate) use super::pem::{certificates as pem_certificates, key as pem_key};
#[cfg(feature = "keystores")]
use super::{jks, pkcs12};
use crate::error::Result;
use crate::secret::Secret;

pub(crate) type Certificate = CertificateDer<'static>;
pub(crate) type Key = PrivateKeyDer<'static>;

/// A client's key, and the chain that begins with its certificate.
pub(crate) struct Identity {
    pub chain: Vec<Certificate>,
    pub key: Key,
}

enum Format {
    Pem,
    #[cfg(feature = "keystores")]
    Pkcs12,
    #[cfg(feature = "keystores")]
    Jks,
}

fn format(store: &[u8]) -> Result<Format> {
    match store {
        #[cfg(feature = "keystores")]
        [0x30, 0x80..=0x84, ..] => Ok(Format::Pkcs12),
        #[cfg(feature = "keystores")]
        [0xfe, 0xed, 0xfe, 0xed, ..] => Ok(Format::Jks),
        #[cfg(not(feature = "keystores"))]
        [0x30, 0x80..=0x84, ..] | [0xfe, 0xed, 0xfe, 0xed, ..] => {
            Err(crate::feature::missing("a PKCS#12 or JKS store", "keystores"))
        }
        [0xce, 0xce, 0xce, 0xce, ..] => {
            Err(invalid("JCEKS is not supported; convert it with keytool -importkeystore"))
        }
        _ => Ok(Format::Pem),
    }
}

/// The operating system's CAs, or those in `SSL_CERT_FILE` and `SSL_CERT_DIR`.
pub(crate) fn system() -> Vec<Certificate> {
    rustls_native_certs::load_native_certs().certs
}

/// The CAs in a directory of PEM files.
pub(crate) fn directory(path: &Path) -> Vec<Certificate> {
    rustls_native_certs::load_certs_from_paths(None, Some(path)).certs
}

#[cfg_attr(not(feature = "keystores"), expect(unused_variables))]
pub(crate) fn trusted(store: &[u8], password: &Secret) -> Result<Vec<Certificate>> {
    match format(store)? {
        Format::Pem => pem_certificates(store),
        #[cfg(feature = "keystores")]
        Format::Pkcs12 => pkcs12::trusted(store, password),
        #[cfg(feature = "keystores")]
        Format::Jks => jks::trusted(store, password),
    }
}

/// `None` if the store holds no key, as when a truststore is given for both roles.
pub(crate) fn identity(
    store: &[u8],
    password: &Secret,
    key_password: &Secret,
) -> Result<Option<Identity>> {
    let key_password = if key_password.is_empty() { password } else { key_password };
    let mut identities = match format(store)? {
        Format::Pem => {
            vec![Identity { chain: pem_certificates(store)?, key: pem_key(store, key_password)? }]
        }
        #[cfg(feature = "keystores")]
        Format::Pkcs12 => {
            pkcs12::identities(store, if password.is_empty() { key_password } else { password })?
        }
        #[cfg(feature = "keystores")]
        Format::Jks => jks::identities(store, password, key_password)?,
    };
    match identities.len() {
        0 | 1 => Ok(identities.pop()),
        keys => {
            Err(invalid(format_args!("holds {keys} keys, and franker will not guess who you are")))
        }
    }
}

#[cfg(feature = "keystores")]
pub(super) fn wrong_password() -> crate::Error {
    invalid("the store's password is wrong or missing, or the store is damaged")
}

#[cfg(feature = "keystores")]
pub(super) fn wrong_key_password() -> crate::Error {
    invalid("the key is encrypted, and ssl.key.password is wrong or missing")
}
