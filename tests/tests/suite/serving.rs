//! Health, reflection, and how the programs start and stop.

use std::{net::TcpStream, time::Duration};

use fanline_tests::{Folder, Net, Setup, free_port, next, program, until};
use nix::sys::signal::Signal;
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;

const GRAPH: &str = "fanline.graph.v1.SocialGraphService";
const FEED: &str = "fanline.feed.v1.FeedService";

macro_rules! reflected_services {
    ($version:ident, $channel:expr) => {{
        use tonic_reflection::pb::$version::{
            ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
            server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
        };
        let message_request = Some(MessageRequest::ListServices(String::new()));
        let requests = tokio_stream::once(ServerReflectionRequest { message_request, ..Default::default() });
        let mut replies = ServerReflectionClient::new($channel).server_reflection_info(requests).await.unwrap();
        let reply = next(replies.get_mut()).await;
        // grpcurl waits for the end.
        assert_eq!(timeout(Duration::from_secs(20), replies.get_mut().message()).await.unwrap().unwrap(), None);
        match reply.message_response {
            Some(MessageResponse::ListServicesResponse(list)) => list.service.into_iter().map(|service| service.name),
            other => panic!("{other:?}"),
        }
    }};
}

#[tokio::test]
async fn both_services_have_health_and_reflection() {
    let net = Net::start().await;
    for (service, name) in [(&net.graphs[0], GRAPH), (&net.feeds[0], FEED)] {
        for asked in ["", name] {
            let reply = HealthClient::new(service.connect()).check(HealthCheckRequest { service: asked.into() }).await;
            assert_eq!(reply.unwrap().get_ref().status(), ServingStatus::Serving);
        }
        assert!(reflected_services!(v1, service.connect()).any(|listed| listed == name));
        assert!(reflected_services!(v1alpha, service.connect()).any(|listed| listed == name));
    }
}

#[tokio::test]
async fn the_services_can_share_a_database() {
    let mut net = Setup::default().start().await;
    let url = net.graphs[0].settings["FANLINE_DATABASE_URL"].clone();
    net.restart_feeds_with("FANLINE_DATABASE_URL", &url).await;
    net.follow(1, 2).await;
    assert_eq!(net.publish_many([2]).await, net.feed(1).await);
}

#[tokio::test]
async fn sigterm_ends_a_service_cleanly_and_does_not_wait_for_health_or_reflection() {
    let mut net = Net::start().await;
    for service in net.feeds.iter_mut().chain(&mut net.graphs) {
        let watch = async |name: &str| {
            let request = HealthCheckRequest { service: name.into() };
            let mut watch = HealthClient::new(service.connect()).watch(request).await.unwrap().into_inner();
            assert_eq!(next(&mut watch).await.status(), ServingStatus::Serving);
            watch
        };
        let (mut readiness, _liveness) = (watch("").await, watch("liveness").await);
        let mut reflection = ServerReflectionClient::new(service.connect());
        let _reflection = reflection.server_reflection_info(tokio_stream::pending()).await.unwrap();

        let process = service.process();
        process.signal(Signal::SIGTERM);
        until("it has ended", async || process.exit_status().is_some()).await;
        assert!(process.exit_status().unwrap().success());
        assert!(process.output().contains("stopping") && !process.output().contains("have not ended"));
        assert_eq!(next(&mut readiness).await.status(), ServingStatus::NotServing);
        assert_eq!(readiness.message().await.unwrap_err().code(), tonic::Code::Unavailable);
    }
}

#[tokio::test]
async fn the_health_port_of_a_draining_service_says_alive_and_not_ready() {
    let mut net = Net::start().await;
    let port = format!("127.0.0.1:{}", free_port());
    net.restart_feeds_with("FANLINE_HEALTH_LISTEN", &port).await;
    let mut feed = net.channels().feed();
    let import = feed.import_posts(tokio_stream::pending());
    let health = HealthClient::new(Channel::from_shared(format!("http://{port}")).unwrap().connect_lazy());
    let checks = async {
        // This follows the import on its connection.
        net.publish(1).await;
        net.feeds[0].process().signal(Signal::SIGTERM);
        until("it drains", async || TcpStream::connect(("127.0.0.1", net.feeds[0].port())).is_err()).await;
        for (name, status) in [("liveness", ServingStatus::Serving), ("", ServingStatus::NotServing)] {
            let reply = health.clone().check(HealthCheckRequest { service: name.into() }).await;
            assert_eq!(reply.unwrap().get_ref().status(), status);
        }
    };
    tokio::select! {
        biased;
        ended = import => panic!("{ended:?}"),
        () = checks => {}
    }
}

#[tokio::test]
async fn a_call_to_the_other_services_port_is_told_what_is_served_there() {
    let net = Net::start().await;
    let swapped = fanline_tests::Channels { graph: net.feeds[0].connect(), feed: net.graphs[0].connect() };
    let status = swapped.graph().get_users(fanline_proto::graph::GetUsersRequest::default()).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::Unimplemented);
    assert_eq!(status.message(), "no such method; this port serves fanline.feed.v1.FeedService");
}

#[test]
fn a_bad_setting_is_named_and_keeps_its_secret() {
    let folder = Folder::default();
    for (flag, words) in [
        ("--listen=0.0.0.0:0", "FANLINE_ALLOW_UNAUTHENTICATED"),
        ("--database-url=oracle://u:secret@127.0.0.1/d", "must start with sqlite://"),
        ("--database-url=postgres://u:secret@127.0.0.1:port/d", "cannot open the database"),
        ("--database-url=sqlite::memory:", "needs a file"),
        ("--redis-url=http://u:secret@127.0.0.1", "Redis URL"),
    ] {
        for name in ["social-graph-svc", "feed-svc"] {
            let output = program(name).env("FANLINE_LISTEN", "127.0.0.1:0").arg(flag).current_dir(&*folder).output();
            let output = output.unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            assert!(!output.status.success() && error.contains(words) && !error.contains("secret"), "{flag}: {error}");
        }
    }
}
