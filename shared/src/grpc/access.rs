//! Who may call. Any caller may act as any user, so a service is never opened to a network by accident.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use subtle::ConstantTimeEq;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::WebPkiClientVerifier,
    },
};
use tonic::{
    codegen::http::{HeaderMap, header::AUTHORIZATION},
    transport,
};

use crate::{Error, Reason, Result};

#[derive(Clone, clap::Args)]
pub struct Access {
    /// The bearer tokens accepted, comma-separated. List the old and the new one while rotating
    #[arg(long, env = "FANLINE_AUTH_TOKENS", hide_env_values = true, value_delimiter = ',')]
    auth_tokens: Vec<String>,

    #[command(flatten)]
    pub identity: Identity,

    /// A PEM file of authorities. Every call but health then needs a client certificate from one of them
    #[arg(long, env = "FANLINE_TLS_CLIENT_CA", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,

    /// Listen beyond loopback although callers are not checked, as behind a mesh that authenticates them
    #[arg(long, env = "FANLINE_ALLOW_UNAUTHENTICATED")]
    allow_unauthenticated: bool,
}

#[derive(Clone, Default, clap::Args)]
pub struct Identity {
    /// A PEM certificate chain, to serve TLS with and to show as a client
    #[arg(long, global = true, env = "FANLINE_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The PEM key of that certificate
    #[arg(long, global = true, env = "FANLINE_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Identity {
    pub(super) fn read(&self) -> anyhow::Result<Option<transport::Identity>> {
        let (Some(cert), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        Ok(Some(transport::Identity::from_pem(read(cert)?, read(key)?)))
    }
}

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).with_context(|| format!("{} has no PEM certificates", path.display()))
}

impl Access {
    pub(super) fn check_exposure(&self, address: SocketAddr) -> anyhow::Result<()> {
        let checks_callers = self.tokens().next().is_some() || self.tls_client_ca.is_some();
        ensure!(
            address.ip().to_canonical().is_loopback() || checks_callers || self.allow_unauthenticated,
            "{address} is beyond loopback, and any caller could act as any user; set FANLINE_AUTH_TOKENS or \
             FANLINE_TLS_CLIENT_CA, or FANLINE_ALLOW_UNAUTHENTICATED=true if a mesh authenticates callers"
        );
        Ok(())
    }

    pub(super) fn tls(&self) -> anyhow::Result<Option<TlsAcceptor>> {
        let Identity { tls_cert: Some(cert), tls_key: Some(key) } = &self.identity else { return Ok(None) };
        let acceptor = || {
            #[expect(deprecated, reason = "the gRPC, SQL and Redis clients are built on ring too")]
            let provider = Arc::new(ring::default_provider());
            let verifier = match &self.tls_client_ca {
                Some(authorities) => {
                    let mut roots = RootCertStore::empty();
                    roots.add_parsable_certificates(certificates(authorities)?);
                    // Optional in the handshake, because health needs no credentials.
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                        .allow_unauthenticated()
                        .build()?
                }
                None => WebPkiClientVerifier::no_client_auth(),
            };
            let key = PrivateKeyDer::from_pem_slice(&read(key)?)
                .with_context(|| format!("{} has no PEM key", key.display()))?;
            let mut config = ServerConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()?
                .with_client_cert_verifier(verifier)
                .with_single_cert(certificates(cert)?, key)?;
            config.alpn_protocols = vec![b"h2".into()];
            anyhow::Ok(Some(Arc::new(config).into()))
        };
        acceptor().context("cannot use the TLS certificates")
    }

    /// `has_certificate` is whether the caller's was accepted in the handshake.
    pub(super) fn admit(&self, headers: &HeaderMap, has_certificate: bool) -> Result<()> {
        if self.tls_client_ca.is_some() && !has_certificate {
            return Err(Error::new(Reason::BadCredentials, "the call needs a client certificate"));
        }
        let shown = || {
            let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then_some(token.trim().as_bytes())
        };
        let is_accepted = |shown| self.tokens().any(|token| token.as_bytes().ct_eq(shown).into());
        if self.tokens().next().is_some() && !shown().is_some_and(is_accepted) {
            return Err(Error::new(
                Reason::BadCredentials,
                "the call needs `authorization: Bearer TOKEN` with a valid token",
            ));
        }
        Ok(())
    }

    /// A secret that was read from a file often ends in a newline.
    fn tokens(&self) -> impl Iterator<Item = &str> {
        self.auth_tokens.iter().map(|token| token.trim()).filter(|token| !token.is_empty())
    }
}
