//! Connections to the two services.

use std::{
    error::Error,
    io::{self, ErrorKind},
};

use anyhow::anyhow;
use fanline_proto::{
    feed::feed_service_client::FeedServiceClient, graph::social_graph_service_client::SocialGraphServiceClient,
};
use fanline_shared::grpc::{Credentials, Identity, Link};
use tonic::{Response, Status};

#[derive(clap::Args)]
#[command(next_help_heading = "Services")]
pub struct Services {
    /// Where social-graph-svc is
    #[arg(long, global = true, env = "FANLINE_GRAPH_URL", default_value = "http://127.0.0.1:50051")]
    pub graph_url: String,

    /// Where feed-svc is
    #[arg(long, global = true, env = "FANLINE_FEED_URL", default_value = "http://127.0.0.1:50052")]
    pub feed_url: String,

    #[command(flatten)]
    pub credentials: Credentials,

    #[command(flatten)]
    pub identity: Identity,
}

impl Services {
    pub async fn graph(&self) -> anyhow::Result<SocialGraphServiceClient<Link>> {
        Ok(SocialGraphServiceClient::new(self.connect("social-graph-svc", "--graph-url", &self.graph_url).await?))
    }

    pub async fn feed(&self) -> anyhow::Result<FeedServiceClient<Link>> {
        Ok(FeedServiceClient::new(self.connect("feed-svc", "--feed-url", &self.feed_url).await?))
    }

    async fn connect(&self, service: &str, flag: &str, url: &str) -> anyhow::Result<Link> {
        self.credentials.dialer(&self.identity, flag, url)?.connect().await.map_err(|error| {
            let cause = error.root_cause();
            // rustls reports a failed handshake so.
            let is_tls = cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::InvalidData);
            let remedy = if is_tls { "Check --tls-ca" } else { "Start it with `fanline dev`" };
            anyhow!("cannot reach {service} at {url}: {cause}. {remedy}, or set {flag}")
        })
    }
}

/// The reply, or its status in words.
pub fn reply<M>(result: Result<Response<M>, Status>) -> anyhow::Result<M> {
    result.map(Response::into_inner).map_err(|status| {
        // Only a status that the service did not send has a source.
        let hint = status
            .source()
            .map_or("", |_| ". The connection broke: the service went away, or the two sides' TLS settings differ");
        anyhow!("{} ({:?}){hint}", status.message(), status.code())
    })
}
