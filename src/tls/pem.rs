//! PEM, also with its line breaks lost, as a properties file leaves it.

use pem::Pem;

use super::invalid;
use super::store::{Certificate, Key};
use crate::error::Result;
use crate::secret::Secret;

fn sections(text: &[u8]) -> Result<Vec<Pem>> {
    // The parser's error would quote the text.
    pem::parse_many(text).map_err(|_| invalid("malformed PEM"))
}

pub(crate) fn certificates(text: &[u8]) -> Result<Vec<Certificate>> {
    let sections = sections(text)?.into_iter().filter(|section| section.tag() == "CERTIFICATE");
    let certificates: Vec<_> = sections.map(|section| section.into_contents().into()).collect();
    if certificates.is_empty() {
        return Err(invalid("holds no PEM certificate"));
    }
    Ok(certificates)
}

#[cfg_attr(not(feature = "keystores"), expect(unused_variables))]
pub(crate) fn key(text: &[u8], password: &Secret) -> Result<Key> {
    let section =
        sections(text)?.into_iter().find(|section| section.tag().ends_with("PRIVATE KEY"));
    let section = section.ok_or_else(|| invalid("holds no PEM private key"))?;
    if section.headers().get("DEK-Info").is_some() {
        return Err(invalid(
            "the key has OpenSSL's old encryption; convert it with openssl pkcs8 -topk8",
        ));
    }
    match section.tag() {
        #[cfg(feature = "keystores")]
        "ENCRYPTED PRIVATE KEY" => super::pkcs12::decrypt_key(section.contents(), password),
        #[cfg(not(feature = "keystores"))]
        "ENCRYPTED PRIVATE KEY" => Err(crate::feature::missing("an encrypted key", "keystores")),
        _ => Key::try_from(section.into_contents()).map_err(invalid),
    }
}
