//! A service's life: listening, starting, reporting health, and draining.

use std::time::Duration;

use tokio::{net::TcpListener, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{gate::Gate, http2};
use crate::{Settings, Tasks, program, tail::Tail};

/// With the longest delay before it and the last traces after it, this keeps a shutdown within 30 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
/// A replica that has not reached its database for this long is not ready.
const READY_WITHIN: Duration = Duration::from_secs(5);
const CHECK_EVERY: Duration = Duration::from_millis(250);

/// Serves until `shutdown`, or until a background task fails. Health answers while `start` waits for the stores.
///
/// `start` returns the routes of the `services`, and the tail of the service's own log.
pub async fn serve(
    services: &[&'static str],
    settings: &Settings,
    listener: TcpListener,
    shutdown: &CancellationToken,
    start: impl AsyncFnOnce(&mut Tasks) -> anyhow::Result<(Routes, Tail)>,
) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    settings.access.check_exposure(address)?;
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_service_status("liveness", ServingStatus::Serving).await;
    report(&health, services, false).await;
    let closing = CancellationToken::new();
    let gate = Gate::new(services, reflection(services)?.add_service(health_service.clone()), settings, &closing)?;

    let mut tasks = Tasks::default();
    if let Some(address) = settings.health_listen {
        let incoming = TcpIncoming::from(program::listen(address).await?);
        tasks.spawn("health", async { drop(Server::builder().serve_with_incoming(health_service, incoming).await) });
    }
    let tls = settings.access.tls()?;

    let running = async {
        let (routes, tail) = start(&mut tasks).await?;
        gate.open(routes);
        let _ = tail.barrier().await;
        tracing::info!(%address, "serving {}", services[0]);
        let readiness = async {
            let mut was_ready = false;
            while !shutdown.is_cancelled() {
                let is_ready = tail.has_read_within(READY_WITHIN);
                if std::mem::replace(&mut was_ready, is_ready) != is_ready {
                    report(&health, services, is_ready).await;
                }
                sleep(CHECK_EVERY).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            failure = tasks.failure() => Err(failure),
            never = readiness => never,
        }
    };
    let drain_is_overdue = async {
        shutdown.cancelled().await;
        tracing::info!("stopping");
        report(&health, services, false).await;
        sleep(settings.shutdown_delay).await;
        closing.cancel();
        sleep(DRAIN_TIMEOUT).await;
        tracing::warn!("closing the connections whose calls have not ended within {DRAIN_TIMEOUT:?}");
    };
    tokio::select! {
        () = http2::serve(listener, tls, gate.clone(), closing.clone()) => Ok(()),
        () = drain_is_overdue => Ok(()),
        failed = running => failed,
    }
}

async fn report(health: &HealthReporter, services: &[&str], is_ready: bool) {
    for name in ["", "readiness"].iter().chain(services) {
        health
            .set_service_status(name, if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing })
            .await;
    }
}

fn reflection(services: &[&str]) -> anyhow::Result<Routes> {
    let builder = || {
        let builder = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(fanline_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        let names = services.iter().chain([&tonic_health::pb::health_server::SERVICE_NAME]);
        names.fold(builder, |builder, &name| builder.with_service_name(name))
    };
    Ok(Routes::new(builder().build_v1()?).add_service(builder().build_v1alpha()?))
}
