//! TLS on rustls: whom to trust, who we are, and the handshake.

#[cfg(feature = "keystores")]
mod jks;
mod pem;
#[cfg(feature = "keystores")]
mod pkcs12;
pub(crate) mod store;
mod verifier;

use std::sync::Arc;
use std::{fmt, io};

use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, CertificateError, ClientConfig, SupportedProtocolVersion};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use self::store::{Certificate, Identity};
pub(crate) use self::verifier::Checks;
use self::verifier::Verifier;
use crate::error::{Error, ErrorKind, Result};

/// How much is encrypted ahead of one vectored write: a full batch.
const WRITE_BUFFER_LEN: usize = 256 << 10;

pub(crate) struct Options<'a> {
    pub trusted: Vec<Certificate>,
    pub checks: Checks,
    pub identity: Option<Identity>,
    /// Java's names, separated by commas.
    pub protocols: &'a str,
    /// IANA's names, separated by commas. Empty for all.
    pub cipher_suites: &'a str,
}

/// What all connections of one client share.
pub(crate) struct Tls(TlsConnector);

impl Tls {
    pub fn new(options: Options<'_>) -> Result<Self> {
        let provider = Arc::new(provider(options.cipher_suites)?);
        let verifier = Verifier::new(options.trusted, options.checks, &provider)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions(options.protocols)?)
            .map_err(|_| invalid("none of ssl.cipher.suites goes with ssl.enabled.protocols"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match options.identity {
            Some(identity) => {
                let key = SingleCertAndKey::from(certified_key(identity, &provider)?);
                builder.with_client_cert_resolver(Arc::new(key))
            }
            None => builder.with_no_client_auth(),
        };
        // Connections are long, so it would save little; and each one should check the certificate.
        config.resumption = Resumption::disabled();
        Ok(Self(Arc::new(config).into()))
    }

    pub async fn connect(&self, host: &str, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let enlarge =
            |tls: &mut rustls::ClientConnection| tls.set_buffer_limit(Some(WRITE_BUFFER_LEN));
        self.0.connect_with(name, socket, enlarge).await
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tls")
    }
}

/// Always passed explicitly, so that the process's default provider does not matter.
fn provider(cipher_suites: &str) -> Result<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let mut provider = rustls::crypto::ring::default_provider();
    if cipher_suites.is_empty() {
        return Ok(provider);
    }
    let name = |suite: &rustls::SupportedCipherSuite| {
        format!("{:?}", suite.suite()).replace("TLS13_", "TLS_")
    };
    let offered: Vec<_> = provider.cipher_suites.iter().map(name).collect();
    provider.cipher_suites.retain(|suite| is_listed(cipher_suites, &name(suite)));
    if provider.cipher_suites.is_empty() {
        return Err(invalid(format_args!(
            "ssl.cipher.suites names none of {}",
            offered.join(", ")
        )));
    }
    Ok(provider)
}

fn versions(protocols: &str) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let all = [("TLSv1.3", &rustls::version::TLS13), ("TLSv1.2", &rustls::version::TLS12)];
    let listed =
        all.into_iter().filter(|(name, _)| protocols.is_empty() || is_listed(protocols, name));
    let versions: Vec<_> = listed.map(|(_, version)| version).collect();
    if versions.is_empty() {
        return Err(invalid("ssl.enabled.protocols names neither TLSv1.2 nor TLSv1.3"));
    }
    Ok(versions)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split([',', ':']).any(|item| item.trim().eq_ignore_ascii_case(name))
}

fn certified_key(
    Identity { chain, key }: Identity,
    provider: &CryptoProvider,
) -> Result<CertifiedKey> {
    let key = provider.key_provider.load_private_key(key).map_err(|_| {
        invalid("the client's key must be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")
    })?;
    let certified = CertifiedKey::new(chain, key);
    match certified.keys_match() {
        Err(rustls::Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
            Err(invalid("the client's key does not belong to the first certificate of its chain"))
        }
        // rustls cannot read a version 1 certificate, but the broker can.
        _ => Ok(certified),
    }
}

/// The error, if this is a failure of TLS that another attempt would meet again.
pub(crate) fn refusal(error: &io::Error) -> Option<Error> {
    use AlertDescription as Alert;
    let message = match error.get_ref()?.downcast_ref()? {
        rustls::Error::InvalidCertificate(problem) => explain(problem),
        rustls::Error::AlertReceived(Alert::InternalError | Alert::UserCanceled) => return None,
        rustls::Error::AlertReceived(alert @ Alert::ProtocolVersion) => {
            format!("the broker speaks none of ssl.enabled.protocols ({alert:?})")
        }
        rustls::Error::AlertReceived(alert @ Alert::HandshakeFailure) => format!(
            "the broker refused the TLS handshake ({alert:?}): it may need a client certificate \
             (ssl.keystore.location), or other ssl.cipher.suites"
        ),
        rustls::Error::AlertReceived(
            alert @ (Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate),
        ) => format!(
            "the broker needs a client certificate that it trusts ({alert:?}); see ssl.keystore.location"
        ),
        cause @ rustls::Error::InvalidMessage(_) => {
            format!(
                "the other side does not speak TLS ({cause}); check security.protocol and the port"
            )
        }
        cause => format!("TLS failed: {cause}"),
    };
    Some(Error::new(ErrorKind::Tls, message))
}

fn explain(problem: &CertificateError) -> String {
    match problem {
        // The second is a CA of the same name with another key.
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "the broker's certificate is signed by an unknown CA; \
             name that CA in ssl.truststore.location or ssl.ca.location"
                .to_owned()
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            format!(
                "the broker's certificate is for another host name: {problem}; \
             see ssl.endpoint.identification.algorithm"
            )
        }
        _ => format!("the broker's certificate is not valid: {problem}"),
    }
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Config, message)
}
