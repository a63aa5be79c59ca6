//! Finds the certificates and the key that the settings name.

use std::path::Path;

use super::{Config, invalid};
use crate::error::Result;
use crate::secret::{Secret, is_pem};
use crate::tls::store::{self, Certificate, Identity};
use crate::tls::{Checks, Options, Tls};

/// One thing, which either of two settings may give.
struct Source<'a> {
    file: (&'static str, &'a Path),
    inline: (&'static str, &'a str),
}

impl Source<'_> {
    fn is_given(&self) -> bool {
        !self.file.1.as_os_str().is_empty() || !self.inline.1.is_empty()
    }

    fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let Self { file: (file_key, path), inline: (inline_key, text) } = *self;
        match (path.as_os_str().is_empty(), text.is_empty()) {
            (false, false) => {
                Err(invalid(format_args!("set {file_key} or {inline_key}, not both")))
            }
            (true, true) => Err(invalid(format_args!(
                "a client certificate also needs {file_key} or {inline_key}"
            ))),
            (true, false) => parse(text.as_bytes()).map_err(|error| error.context(inline_key)),
            (false, true) => parse_file(file_key, path, parse),
        }
    }

    fn trusted(&self, password: &Secret) -> Result<Vec<Certificate>> {
        let path = self.file.1;
        // librdkafka's word for the system's.
        if !self.is_given() || (path == Path::new("probe") && self.inline.1.is_empty()) {
            Ok(store::system())
        } else if path.is_dir() && self.inline.1.is_empty() {
            Ok(store::directory(path))
        } else {
            self.parse(|bytes| store::trusted(bytes, password))
        }
    }
}

fn parse_file<T>(key: &str, path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    if is_pem(&path.to_string_lossy()) {
        return Err(invalid(format_args!("{key} takes the name of a file, not its content")));
    }
    crate::file::parse(path, parse).map_err(|error| error.context(key))
}

impl Config {
    pub(super) fn tls(&self) -> Result<Tls> {
        let cas = Source {
            file: ("ssl.truststore.location", &self.truststore_location),
            inline: ("ssl.truststore.certificates", &self.truststore_certificates.0),
        };
        let checks = match (self.verify_certificate, self.verify_host_name.0) {
            (true, true) => Checks::ChainAndHostName,
            (true, false) => Checks::Chain,
            (false, _) => {
                tracing::warn!(
                    "enable.ssl.certificate.verification=false: anyone on the way can pose as a broker"
                );
                Checks::Nothing
            }
        };
        Tls::new(Options {
            trusted: cas.trusted(&self.truststore_password)?,
            checks,
            identity: self.identity()?,
            protocols: &self.tls_protocols,
            cipher_suites: &self.cipher_suites,
        })
    }

    #[cfg(feature = "oidc")]
    pub(super) fn token_endpoint_cas(&self) -> Result<Vec<Certificate>> {
        let file = ("https.ca.location", &*self.https_ca_location);
        Source { file, inline: ("https.ca.pem", &self.https_ca_pem.0) }
            .trusted(&self.https_ca_password)
    }

    fn identity(&self) -> Result<Option<Identity>> {
        let chain = Source {
            file: ("ssl.certificate.location", &self.certificate_location),
            inline: ("ssl.keystore.certificate.chain", &self.keystore_certificate_chain.0),
        };
        let key = Source {
            file: ("ssl.key.location", &self.key_location),
            inline: ("ssl.keystore.key", self.keystore_key.expose()),
        };
        match (!self.keystore_location.as_os_str().is_empty(), chain.is_given() || key.is_given()) {
            (false, false) => Ok(None),
            (true, true) => {
                Err(invalid("set ssl.keystore.location, or a certificate and its key, not both"))
            }
            (false, true) => Ok(Some(Identity {
                chain: chain.parse(store::pem_certificates)?,
                key: key.parse(|text| store::pem_key(text, &self.key_password))?,
            })),
            (true, false) => self.keystore(),
        }
    }

    fn keystore(&self) -> Result<Option<Identity>> {
        let open =
            |bytes: &[u8]| store::identity(bytes, &self.keystore_password, &self.key_password);
        let identity = parse_file("ssl.keystore.location", &self.keystore_location, open)?;
        if identity.is_none() {
            tracing::warn!(
                "ssl.keystore.location holds no key, so brokers get no client certificate"
            );
        }
        Ok(identity)
    }
}
