//! Too many calls, and calls whose callers have given up.

use std::{cell::Cell, time::Duration};

use fanline_proto::{feed::*, graph::*};
use fanline_tests::{Database, Net, Proxy, Service, Setup, connect, post_ids, request, until};
use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};
use tokio::task::unconstrained;
use tonic::{Code, Request};
use tonic_health::pb::health_check_response::ServingStatus;

use crate::{frames::Frames, refusal};

const GET_POSTS: (&str, &str) = (":path", "/fanline.feed.v1.FeedService/GetPosts");

fn freeze(service: &mut Service) -> Pid {
    service.process().signal(Signal::SIGSTOP);
    Pid::from_raw(service.process().id().cast_signed())
}

fn thaw(process: Pid) {
    kill(process, Signal::SIGCONT).unwrap();
}

#[tokio::test]
async fn calls_past_the_limit_are_refused_at_once_and_the_rest_are_served() {
    let mut net = Setup::default().with("FANLINE_MAX_CALLS", 20).start().await;
    let graph = freeze(&mut net.graphs[0]);
    let mut calls: FuturesUnordered<_> =
        (0..100).map(|_| net.try_call(request!(GetFeedRequest { user_id: 1 }))).collect();
    for _ in 0..80 {
        assert_eq!(refusal(calls.next().await.unwrap()), (Code::Unavailable, "OVERLOADED".into()));
    }
    assert_eq!(
        (net.feeds[0].health("").await, net.feed_metric("fanline_shed_total")),
        (Some(ServingStatus::Serving), 80.0)
    );
    thaw(graph);
    assert_eq!(calls.filter(|reply| std::future::ready(reply.is_ok())).count().await, 20);
}

fn within<M>(millis: u64, message: M) -> Request<M> {
    let mut request = Request::new(message);
    request.set_timeout(Duration::from_millis(millis));
    request
}

#[tokio::test]
async fn once_queued_calls_are_late_only_those_with_more_time_may_join_a_long_queue() {
    let net = Setup::default().on(Database::Postgres).start().await;
    let lock = lock_the_graphs_head(&net).await;
    let follow = async |millis, user_id| {
        net.channels().graph().follow(within(millis, FollowRequest { user_id, target_id: 1000 })).await
    };
    let shed = || net.graphs[0].metric("fanline_shed_total");
    until("calls are refused below the limit", async || {
        join_all((1..=200).map(|user| follow(300, user))).await;
        shed() > 0.0
    })
    .await;

    let before = shed();
    let later = async {
        pause_for_earlier_calls(&net).await;
        lock.commit().await.unwrap();
    };
    let patient = unconstrained(join_all((1..=200).map(|user| follow(9000, user))));
    assert!(tokio::join!(patient, later).0.iter().all(Result::is_ok) && shed() == before);
}

#[tokio::test]
async fn reads_that_are_late_for_a_store_and_not_for_a_queue_get_nothing_refused() {
    let mut net = Net::start().await;
    freeze(&mut net.graphs[0]);
    for _ in 0..4 {
        let page =
            async |user_id| net.channels().feed().get_feed(within(2000, request!(GetFeedRequest { user_id }))).await;
        assert!(join_all((1..=120).map(page)).await.iter().all(Result::is_err));
    }
    assert_eq!(net.feed_metric("fanline_shed_total"), 0.0);
}

#[tokio::test]
async fn reads_that_queue_for_the_database_are_refused_however_many_threads_could_run_them() {
    let mut net = Setup::default().on(Database::Postgres).with("TOKIO_WORKER_THREADS", 8).start().await;
    net.follow(1, 2).await;
    let proxy = Proxy::to(net.database.port).await;
    net.graphs[0].reach_database_through(&proxy);
    net.restart().await;
    let list = || request!(ListFollowingRequest { user_id: 1 });
    net.call(list()).await;

    proxy.set_slow(true);
    let metric = |series| net.graphs[0].metric(series);
    until("calls are refused on arrival, below the limit", async || {
        join_all((0..300).map(async |_| net.channels().graph().list_following(within(1000, list())).await)).await;
        // Those are the only calls that are counted and not timed.
        metric(r#"fanline_calls_total{method="ListFollowing",code="Unavailable"}"#)
            + metric(r#"fanline_calls_total{method="ListFollowing",code="Ok"}"#)
            > metric(r#"fanline_call_duration_seconds_count{method="ListFollowing"}"#)
    })
    .await;
}

#[tokio::test]
async fn calls_that_were_given_up_during_a_stall_take_no_room() {
    let mut net = Setup::default().with("FANLINE_MAX_CALLS", 5).with("TOKIO_WORKER_THREADS", 1).start().await;
    let (feed, mut frames) = (freeze(&mut net.feeds[0]), Frames::connect(net.feeds[0].port()).await);
    for _ in 0..50 {
        let stream = frames.open(&[GET_POSTS]);
        frames.cancel(stream);
    }
    let stream = frames.open(&[GET_POSTS]);
    frames.send_in_pieces(stream, &[0; 5]);
    frames.await_answers(0).await;
    thaw(feed);
    frames.await_answers(1).await;
    assert_eq!(net.feed_metric(r#"fanline_calls_total{method="GetPosts",code="Ok"}"#), 1.0);
}

#[tokio::test]
async fn a_write_that_gives_up_on_a_lock_leaves_no_session_waiting_for_it() {
    let net = Setup::default().on(Database::Postgres).start().await;
    let lock = lock_the_graphs_head(&net).await;
    let refused = refusal(net.try_call(FollowRequest { user_id: 1, target_id: 2 }).await);
    assert_eq!(refused, (Code::Unavailable, "STORE_UNAVAILABLE".into()));
    let left_behind = "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) \
        WHERE datname = current_database() AND waitstart < clock_timestamp() - interval '13s'";
    assert_eq!(lock.execute_unprepared(left_behind).await.unwrap().rows_affected(), 0);
}

async fn lock_the_graphs_head(net: &Net) -> DatabaseTransaction {
    let db = connect(&net.graphs[0].settings["FANLINE_DATABASE_URL"]).await.unwrap();
    let lock = db.begin().await.unwrap();
    lock.execute_unprepared("SELECT seq FROM graph_head FOR UPDATE").await.unwrap();
    lock
}

#[tokio::test]
async fn a_flood_that_meets_empty_stores_and_replicas_gets_exact_pages_and_the_inboxes_come_back() {
    const READERS: i64 = 100;
    let mut net = Setup::default().with("FANLINE_MAX_CALLS", READERS / 5).start().await;
    net.import_follows((1..=READERS).map(|reader| (reader, 1000 + reader))).await;
    for reader in 1..=READERS {
        net.import_posts(1000 + reader, [(reader, 1000)]).await;
    }
    net.flush_redis();
    net.graphs.iter_mut().chain(&mut net.feeds).for_each(Service::spawn);
    net.reconnect();

    let is_up = Cell::new(false);
    let flood = join_all((1..=READERS).map(async |user_id| {
        loop {
            match net.try_call(request!(GetFeedRequest { user_id })).await {
                Ok(page) => {
                    assert_eq!(post_ids(&page.items), [user_id]);
                    is_up.set(true);
                }
                Err(status) => assert_eq!(status.code(), Code::Unavailable, "{status}"),
            }
        }
    }));
    let count = |series| if is_up.get() { net.feed_metric(series) } else { 0.0 };
    tokio::select! {
        _ = flood => unreachable!(),
        () = until("every inbox is back", async || {
            count("fanline_inbox_rebuilds_total") >= READERS as f64
                && count(r#"fanline_first_pages_total{source="inbox"}"#) > 0.0
                && count("fanline_shed_total") > 0.0
        }) => {}
    }
}

#[tokio::test]
async fn a_write_whose_deadline_passes_in_the_queue_is_never_made() {
    let net = Setup::default().on(Database::Postgres).start().await;
    let lock = lock_the_graphs_head(&net).await;
    let batches = || net.graphs[0].metric("fanline_writer_batch_size_count");
    let late = async {
        until("the writer waits for the lock", async || batches() == 1.0).await;
        let request = within(100, FollowRequest { user_id: 3, target_id: 2 });
        // tonic's client reports its own timer as CANCELLED, if that is first.
        assert!(matches!(
            net.channels().graph().follow(request).await.unwrap_err().code(),
            Code::DeadlineExceeded | Code::Cancelled
        ));
        pause_for_earlier_calls(&net).await;
        lock.commit().await.unwrap();
    };
    tokio::join!(net.follow(1, 2), late);
    net.follow(4, 2).await;
    assert_eq!(net.followers(2).await, [4, 1]);
}

/// A later call on the same connection has been answered.
async fn pause_for_earlier_calls(net: &Net) {
    net.user(1).await;
}

#[tokio::test]
async fn a_deadline_that_passes_is_deadline_exceeded() {
    let mut net = Net::start().await;
    net.graphs[0].process().signal(Signal::SIGSTOP);
    // Straight on HTTP/2, since tonic's channel has a timer of its own.
    let stream = tokio::net::TcpStream::connect(("127.0.0.1", net.feeds[0].port())).await.unwrap();
    let (mut client, connection) = h2::client::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    let call =
        tonic::codegen::http::Request::post(format!("{}/fanline.feed.v1.FeedService/GetPosts", net.feeds[0].url));
    let call = call.header("content-type", "application/grpc").header("grpc-timeout", "100m").body(()).unwrap();
    let (reply, mut body) = client.send_request(call, false).unwrap();
    body.send_data(vec![0; 5].into(), true).unwrap();
    let status = tonic::Status::from_header_map(reply.await.unwrap().headers()).unwrap();
    assert_eq!(refusal(Err::<(), _>(status)), (Code::DeadlineExceeded, "DEADLINE_PASSED".into()));
}

#[tokio::test]
async fn a_flood_on_one_connection_gets_only_answers_and_retryable_refusals() {
    let mut net = Net::start().await;
    net.feed(1).await;
    let feed = freeze(&mut net.feeds[0]);
    let later = async {
        tokio::time::sleep(Duration::from_secs(2)).await;
        thaw(feed);
    };
    let calls = join_all((0..6000).map(|_| net.try_call(request!(GetFeedRequest { user_id: 1 }))));
    let codes: Vec<_> = tokio::join!(calls, later)
        .0
        .into_iter()
        .map(|reply| reply.map_or_else(|status| status.code(), |_| Code::Ok))
        .collect();
    assert!(codes.contains(&Code::Ok) && codes.iter().all(|code| [Code::Ok, Code::Unavailable].contains(code)));
}

#[tokio::test]
async fn calls_that_are_answered_before_their_requests_arrive_do_not_wear_out_the_connection() {
    const TOKEN: (&str, &str) = ("authorization", "Bearer secret");
    let setup = Setup::default().with("FANLINE_AUTH_TOKENS", "secret").with("FANLINE_TOKEN", "secret");
    let net = setup.with("FANLINE_MAX_CALLS", 100).start().await;
    let wear = async |frames: &mut Frames, headers: &[(&str, &str)]| {
        for _ in 0..40 {
            let streams: Vec<_> = (0..100).map(|_| frames.open(headers)).collect();
            frames.await_answers(streams.len()).await;
            // In pieces, so that few calls stand for many.
            streams.into_iter().for_each(|stream| frames.send_in_pieces(stream, &[0; 25]));
        }
    };
    for headers in [&[GET_POSTS][..], &[GET_POSTS, TOKEN, ("grpc-timeout", "1n")], &[(":path", "/a/B"), TOKEN]] {
        wear(&mut Frames::connect(net.feeds[0].port()).await, headers).await;
    }
    let mut frames = Frames::connect(net.feeds[0].port()).await;
    let _waiting_for_their_requests: Vec<_> =
        (0..100).map(|_| frames.open(&[(":path", "/fanline.feed.v1.FeedService/Like"), TOKEN])).collect();
    wear(&mut frames, &[GET_POSTS, TOKEN]).await;

    let calls = |code| net.feed_metric(&format!(r#"fanline_calls_total{{method="GetPosts",code="{code}"}}"#));
    assert_eq!(["Unauthenticated", "DeadlineExceeded", "Unavailable"].map(calls), [4000.0; 3]);
}

#[tokio::test]
async fn cached_stale_reads_get_past_reads_that_wait_for_a_frozen_store() {
    let mut net = Setup::default().with("TOKIO_WORKER_THREADS", 1).start().await;
    net.feed(1).await;
    net.graphs[0].process().signal(Signal::SIGSTOP);
    let stuck = join_all((0..600).map(|_| net.try_call(request!(GetFeedRequest { user_id: 1 }))));
    let max_staleness = Some(Duration::from_secs(60).try_into().unwrap());
    tokio::select! {
        biased;
        _ = unconstrained(stuck) => panic!("the exact reads ended first"),
        reply = net.try_call(request!(GetFeedRequest { user_id: 1, max_staleness })) => assert!(reply.is_ok()),
    }
}
