//! Bearer tokens, TLS and client certificates, also between the two services.

use fanline_proto::{feed::GetFeedRequest, graph::FollowRequest};
use fanline_tests::{Folder, Net, Redis, Setup, free_port, program, until};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tonic::{
    Code,
    transport::{Certificate, ClientTlsConfig, Endpoint},
};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::refusal;

/// Reads a feed, which takes both services.
fn read_feed(url: &str, flags: &[&str]) -> Result<(), String> {
    let output = program("fanline").args(["feed", "1", "--feed-url", url]).args(flags).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[tokio::test]
async fn tokens_are_checked_first_can_be_rotated_and_stay_out_of_the_logs() {
    let setup =
        Setup::default().with("FANLINE_AUTH_TOKENS", "old-secret, new-secret\n").with("FANLINE_TOKEN", "new-secret");
    let mut net = setup.with("RUST_LOG", "debug").with("FANLINE_LOG_FORMAT", "json").start().await;
    assert_eq!(
        refusal(net.try_call(FollowRequest::default()).await),
        (Code::Unauthenticated, "BAD_CREDENTIALS".into())
    );
    assert_eq!(net.try_call(GetFeedRequest::default()).await.unwrap_err().code(), Code::Unauthenticated);
    let accepted = |net: &Net| {
        ["old-secret", "new-secret", "new-secre", ""]
            .map(|token| read_feed(&net.feeds[0].url, &["--token", token]).is_ok())
    };
    assert_eq!(accepted(&net), [true, true, false, false]);
    net.restart_feeds_with("FANLINE_AUTH_TOKENS", "new-secret").await;
    assert_eq!(accepted(&net), [false, true, false, false]);

    let publish = ["publish", "1", "a secret post", "--token", "new-secret", "--feed-url", &net.feeds[0].url];
    assert!(program("fanline").args(publish).output().unwrap().status.success());
    for service in net.graphs.iter_mut().chain(&mut net.feeds) {
        let log = service.process().output();
        assert!(log.contains("answered") && !log.contains("secret"));
        assert!(log.lines().take(50).all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    }

    net.restart_feeds_with("FANLINE_TOKEN", "wrong").await;
    assert!(read_feed(&net.feeds[0].url, &["--token", "new-secret"]).unwrap_err().contains("FANLINE_TOKEN"));
}

/// Writes `NAME-ca`, and `NAME-cert` and `NAME-key` for 127.0.0.1, and returns their paths.
fn issue(folder: &Folder, name: &str) -> [String; 3] {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, name);
    let (authority, key) =
        (CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap(), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    [("ca", authority.pem()), ("cert", certificate.pem()), ("key", key.serialize_pem())].map(|(kind, pem)| {
        let path = folder.join(format!("{name}-{kind}"));
        std::fs::write(&path, pem).unwrap();
        path.display().to_string()
    })
}

#[tokio::test]
async fn a_tls_handshake_with_a_frozen_peer_is_given_up() {
    let (folder, frozen) = (Folder::default(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let ([ca, ..], url) = (issue(&folder, "ours"), format!("https://{}", frozen.local_addr().unwrap()));
    let reading = tokio::task::spawn_blocking(move || read_feed(&url, &["--tls-ca", &ca]));
    until("the command has ended", async || reading.is_finished()).await;
    let complaint = reading.await.unwrap().unwrap_err();
    assert!(complaint.contains("handshake timeout"), "{complaint}");
}

#[tokio::test]
async fn client_certificates_are_needed_for_everything_but_health() {
    let mut net = Net::start().await;
    let ([ca, cert, key], [other_ca, other_cert, other_key]) =
        (issue(&net.folder, "ours"), issue(&net.folder, "other"));
    let [graph_url, url] = [&net.graphs[0], &net.feeds[0]].map(|service| service.url.replace("http:", "https:"));
    for service in net.graphs.iter_mut().chain(&mut net.feeds) {
        let health = format!("127.0.0.1:{}", free_port());
        let files = [
            ("FANLINE_TLS_CERT", &cert),
            ("FANLINE_TLS_KEY", &key),
            ("FANLINE_TLS_CLIENT_CA", &ca),
            ("FANLINE_TLS_CA", &ca),
        ];
        let others = [("FANLINE_HEALTH_LISTEN", &health), ("FANLINE_GRAPH_URL", &graph_url)];
        service.settings.extend(files.into_iter().chain(others).map(|(name, value)| (name, value.clone())));
    }
    net.restart().await;

    assert_eq!(read_feed(&url, &["--tls-ca", &ca, "--tls-cert", &cert, "--tls-key", &key]), Ok(()));
    assert!(read_feed(&url, &["--tls-ca", &ca]).unwrap_err().contains("needs a client certificate"));
    assert!(read_feed(&url, &["--tls-ca", &other_ca]).unwrap_err().contains("Check --tls-ca"));
    assert!(read_feed(&url.replace("https:", "http:"), &[]).unwrap_err().contains("TLS settings differ"));
    assert!(
        read_feed(&format!("https://127.0.0.1:{}", free_port()), &["--tls-ca", &ca]).unwrap_err().contains("Start it")
    );
    assert!(read_feed(&url, &["--tls-ca", &ca, "--tls-cert", &other_cert, "--tls-key", &other_key]).is_err());
    assert!(
        read_feed(&url, &["--tls-ca", &other_ca, "--tls-cert", &cert, "--tls-key", &key])
            .unwrap_err()
            .contains("certificate")
    );
    assert!(read_feed(&net.feeds[0].url, &[]).is_err());

    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(std::fs::read(ca).unwrap()));
    let channel = Endpoint::from_shared(url).unwrap().tls_config(tls).unwrap().connect_lazy();
    HealthClient::new(channel).check(HealthCheckRequest::default()).await.unwrap();
}

/// Restarts both services on this Redis, and waits until pages come from it.
async fn uses_redis(net: &mut Net, settings: &[(&'static str, String)]) {
    net.graphs.iter_mut().chain(&mut net.feeds).for_each(|service| service.settings.extend(settings.to_vec()));
    net.restart().await;
    net.follow(1, 2).await;
    let post = net.publish(2).await;
    until("a page comes from an inbox", async || {
        assert_eq!(net.feed(1).await, [post]);
        net.feed_metric(r#"fanline_first_pages_total{source="inbox"}"#) > 0.0
    })
    .await;
}

#[tokio::test]
async fn redis_over_tls_is_used_only_if_its_authority_is_trusted() {
    let (mut net, port) = (Net::start().await, free_port().to_string());
    let ([ca, cert, key], [other_ca, ..]) = (issue(&net.folder, "ours"), issue(&net.folder, "other"));
    let tls = ["tls-cert-file", &cert, "tls-key-file", &key, "tls-auth-clients", "no", "tls-port", &port];
    net.redis().ask::<()>(&[&["CONFIG", "SET"], &tls[..]].concat());
    uses_redis(&mut net, &[("FANLINE_REDIS_URL", format!("rediss://127.0.0.1:{port}")), ("SSL_CERT_FILE", ca)]).await;

    net.restart_feeds_with("SSL_CERT_FILE", &other_ca).await;
    assert_eq!(net.feed(1).await.len(), 1);
    assert_eq!(net.feed_metric(r#"fanline_first_pages_total{source="inbox"}"#), 0.0);
    assert!(net.feeds[0].process().output().contains("certificate"));
}

#[tokio::test]
async fn a_master_and_its_sentinels_may_each_have_a_password() {
    let mut net = Setup::default().using(Redis::Sentinel).start().await;
    let group = net.redis.as_ref().unwrap();
    let sentinel = &group.standby.as_ref().unwrap().1;
    group.masters[0].ask::<()>(&["ACL", "SETUSER", "fanline", "on", ">p@ss-secret", "~*", "+@all"]);
    sentinel.ask::<()>(&["ACL", "SETUSER", "default", "resetpass", ">sentinel-secret"]);
    let url = group.url.replace("://", "://fanline:p%40ss-secret@") + "?sentinel_password=sentinel-secret";
    uses_redis(&mut net, &[("FANLINE_REDIS_URL", url)]).await;
    assert!(net.redis().ask::<String>(&["CLIENT", "LIST"]).contains("user=fanline"));
    assert!(!net.feeds[0].process().output().contains("secret"));
}

#[tokio::test]
async fn a_silent_connection_does_not_hold_up_a_shutdown_and_a_bad_file_is_named() {
    let mut net = Net::start().await;
    let ([_, cert, key], feed) = (issue(&net.folder, "ours"), &mut net.feeds[0]);
    let health = format!("127.0.0.1:{}", free_port());
    feed.kill();
    for (files, named) in
        [([&key, &key], "ours-key has no PEM certificates"), ([&cert, &cert], "ours-cert has no PEM key")]
    {
        feed.settings.extend(["FANLINE_TLS_CERT", "FANLINE_TLS_KEY"].into_iter().zip(files.map(String::clone)));
        assert!(feed.run(&[]).unwrap_err().contains(named));
    }
    feed.settings.extend([("FANLINE_TLS_KEY", key), ("FANLINE_HEALTH_LISTEN", health), ("RUST_LOG", "debug".into())]);
    feed.restart().await;

    let _silent = std::net::TcpStream::connect(("127.0.0.1", feed.port())).unwrap();
    // This is accepted after the silent one.
    assert!(read_feed(&feed.url, &[]).is_err());
    feed.process().signal(nix::sys::signal::Signal::SIGTERM);
    until("it gives up the handshake", async || feed.process().output().contains("the service is stopping")).await;
}
