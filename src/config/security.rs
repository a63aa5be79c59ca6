//! Turns the settings of TLS and SASL into what connections use. Certificates are read here, once.

use std::path::PathBuf;

use super::value::Value;
use super::{Config, SecurityProtocol, invalid};
use crate::address::Security;
use crate::error::{ErrorKind, Result};
use crate::feature;
use crate::sasl::{Bearer, Login, Sasl, SaslMechanism, Token, TokenProvider};

impl Config {
    pub(super) fn security(&self) -> Result<Security> {
        self.check_listener_names()?;
        self.warn_of_unused_credentials();
        let protocol = self.security_protocol;
        if protocol.has_tls() && !cfg!(feature = "tls") {
            return Err(feature::missing(&self.quote("security.protocol"), "tls"));
        }
        Ok(Security {
            sasl: protocol.has_sasl().then(|| self.sasl()).transpose()?,
            #[cfg(feature = "tls")]
            tls: protocol.has_tls().then(|| self.tls()).transpose()?,
        })
    }

    /// `SASL_SSL://host:9092` must not be reached with less.
    fn check_listener_names(&self) -> Result<()> {
        let ours = self.security_protocol;
        let names = self.bootstrap_entries().filter_map(|entry| Some(entry.split_once("://")?.0));
        for named in names.filter_map(|name| SecurityProtocol::parse(name).ok()) {
            if (named.has_tls() && !ours.has_tls()) || (named.has_sasl() && !ours.has_sasl()) {
                let (name, setting) = (named.name(), self.quote("security.protocol"));
                return Err(invalid(format_args!(
                    "bootstrap.servers asks for {name}, but {setting}"
                )));
            }
        }
        Ok(())
    }

    fn warn_of_unused_credentials(&self) {
        let protocol = self.security_protocol;
        for (family, is_used, consequence) in [
            ("ssl.", protocol.has_tls(), "not encrypted"),
            ("sasl.", protocol.has_sasl(), "made without SASL"),
        ] {
            let is_meant =
                |key: &&&str| key.starts_with(family) && !key.starts_with("ssl.endpoint");
            if let Some(key) = self.explicit.iter().find(is_meant).filter(|_| !is_used) {
                let setting = self.quote("security.protocol");
                tracing::warn!(
                    "{key} has no effect: with {setting}, connections are {consequence}"
                );
            }
        }
    }

    fn sasl(&self) -> Result<Sasl> {
        let Some(mechanism) = self.sasl_mechanism else {
            return Err(invalid(
                "set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER; \
                 the default of other clients is Kerberos, which is not supported",
            ));
        };
        let setting = self.quote("sasl.mechanism");
        if mechanism == SaslMechanism::OAuthBearer {
            return Ok(Sasl::Bearer(Bearer::new(
                self.token_source()?,
                self.oauth_extensions.expose(),
            )?));
        }
        if mechanism != SaslMechanism::Plain && !cfg!(feature = "scram") {
            return Err(feature::missing(&setting, "scram"));
        }
        let (username, secret) = (self.sasl_username.clone(), self.sasl_password.clone());
        if username.is_empty() || secret.is_empty() {
            return Err(invalid(format_args!(
                "{setting} needs sasl.username and sasl.password, or sasl.jaas.config; \
                 a JVM's java.security.auth.login.config is not read"
            )));
        }
        if username.contains('\0') || secret.expose().contains('\0') {
            return Err(invalid("sasl.username and sasl.password cannot hold a NUL character"));
        }
        Ok(Sasl::Password(Login { mechanism, username, secret }))
    }

    fn token_source(&self) -> Result<TokenProvider> {
        if let Some(provider) = &self.token_provider {
            return Ok(provider.clone());
        }
        let url = &*self.oauth_token_endpoint.0;
        if url.is_empty() {
            return Err(invalid(
                "sasl.mechanism=OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url \
                 or Config::token_provider",
            ));
        }
        match url.strip_prefix("file://").or(url.strip_prefix("file:")) {
            Some(path) => token_file(path.into()),
            None => self.oidc(),
        }
    }

    #[cfg(not(feature = "oidc"))]
    fn oidc(&self) -> Result<TokenProvider> {
        Err(feature::missing("sasl.oauthbearer.token.endpoint.url", "oidc"))
    }

    #[cfg(feature = "oidc")]
    fn oidc(&self) -> Result<TokenProvider> {
        use crate::sasl::oidc::{Endpoint, Options};
        if self.oauth_client_id.is_empty() || self.oauth_client_secret.is_empty() {
            return Err(invalid(
                "sasl.oauthbearer.token.endpoint.url needs sasl.oauthbearer.client.id \
                 and sasl.oauthbearer.client.secret",
            ));
        }
        let endpoint = Endpoint::new(Options {
            url: &self.oauth_token_endpoint.0,
            client_id: &self.oauth_client_id,
            client_secret: &self.oauth_client_secret,
            is_url_encoded: self.oauth_url_encode,
            scope: &self.oauth_scope,
            audience: &self.oauth_audience,
            trusted: self.token_endpoint_cas()?,
        })?;
        let endpoint = std::sync::Arc::new(endpoint);
        Ok(TokenProvider::new(move || {
            let endpoint = endpoint.clone();
            async move { Ok(endpoint.token().await?) }
        }))
    }
}

/// Read anew for each authentication, since such files are replaced before their tokens expire.
fn token_file(path: PathBuf) -> Result<TokenProvider> {
    let read =
        move || crate::file::parse(&path, |text| Ok(Token::new(String::from_utf8_lossy(text))));
    read().map_err(|error| error.context("sasl.oauthbearer.token.endpoint.url"))?;
    Ok(TokenProvider::blocking(move || {
        read().map_err(|error| error.with_kind(ErrorKind::Authentication))
    }))
}
