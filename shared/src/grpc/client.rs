//! Calling a Fanline service.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow};
use tonic::{
    Request, Status,
    metadata::{Ascii, MetadataValue},
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint},
};

use super::{Identity, access::read};
use crate::telemetry::trace;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A peer that froze or vanished leaves its connection open. Pings notice.
const PING: Duration = Duration::from_secs(10);

/// A channel whose calls carry the bearer token and the present trace.
pub type Link = InterceptedService<Channel, Outgoing>;

#[derive(Clone, Default, clap::Args)]
pub struct Credentials {
    /// The bearer token to send
    #[arg(long, global = true, env = "FANLINE_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// A PEM file of the authorities to trust for an https:// URL, instead of the system's
    #[arg(long, global = true, env = "FANLINE_TLS_CA")]
    tls_ca: Option<PathBuf>,
}

pub struct Dialer(Endpoint, Outgoing);

#[derive(Clone)]
pub struct Outgoing(Option<MetadataValue<Ascii>>);

impl Credentials {
    /// `setting` names the `url` in an error.
    pub fn dialer(&self, identity: &Identity, setting: &str, url: &str) -> anyhow::Result<Dialer> {
        let endpoint = Endpoint::from_shared(url.to_owned())
            .ok()
            .filter(|at| matches!(at.uri().scheme_str(), Some("http" | "https")));
        let mut endpoint =
            endpoint.ok_or_else(|| anyhow!("{setting} must be like http://HOST:PORT or https://HOST:PORT"))?;
        if endpoint.uri().scheme_str() == Some("https") {
            let tls = match &self.tls_ca {
                Some(authorities) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(authorities)?)),
                None => ClientTlsConfig::new().with_native_roots(),
            };
            let tls = identity.read()?.into_iter().fold(tls.timeout(CONNECT_TIMEOUT), ClientTlsConfig::identity);
            endpoint = endpoint.tls_config(tls).context("cannot use the TLS certificates")?;
        }
        let token = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let mut token =
            token.map(|token| format!("Bearer {token}").parse()).transpose().context("the token must be ASCII")?;
        token.iter_mut().for_each(|token: &mut MetadataValue<Ascii>| token.set_sensitive(true));
        let endpoint =
            endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(PING).keep_alive_timeout(PING);
        Ok(Dialer(endpoint, Outgoing(token)))
    }
}

impl Dialer {
    pub async fn connect(self) -> anyhow::Result<Link> {
        Ok(Link::new(self.0.connect().await?, self.1))
    }

    /// Connects when first used.
    pub fn lazy(self) -> Link {
        Link::new(self.0.connect_lazy(), self.1)
    }
}

impl Interceptor for Outgoing {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(token) = &self.0 {
            request.metadata_mut().insert("authorization", token.clone());
        }
        trace::pass_on(request.metadata_mut());
        Ok(request)
    }
}
