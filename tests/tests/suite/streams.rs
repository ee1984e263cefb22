//! `WatchFeed` and `WatchChanges`.

use fanline_proto::{
    feed::{self, *},
    graph::{self, MuteRequest},
};
use fanline_tests::{Call, Channels, Net, Setup, at_micros, micros, next, post_ids, request, text, until};
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use tonic::{Code, Streaming, transport::Endpoint};

use crate::{in_every_mode, refusal};

/// Opens a stream from now, and reads its empty first message.
async fn watch(net: &Net, user_id: i64) -> Streaming<WatchFeedResponse> {
    let mut stream = net.call(request!(WatchFeedRequest { user_id })).await;
    let first = next(&mut stream).await;
    assert!(first.items.is_empty() && !first.head_token.is_empty());
    stream
}

/// The ids of the next `count` items, newest first.
async fn receive(stream: &mut Streaming<WatchFeedResponse>, count: usize) -> Vec<i64> {
    let mut ids = Vec::new();
    while ids.len() < count {
        ids.extend(post_ids(&next(stream).await.items));
    }
    ids.into_iter().rev().collect()
}

#[tokio::test]
async fn a_stream_brings_what_is_new_as_the_readers_graph_changes() {
    in_every_mode(async |net| {
        net.import_follows([(1, 2), (1, 4)]).await;
        let old = net.publish_many([2, 3, 5]).await;
        let mut stream = watch(net, 1).await;
        net.import_posts(2, [(1, 1000)]).await;
        assert_eq!(net.publish_many([2, 4, 2]).await, receive(&mut stream, 3).await);

        assert!(net.follow(1, 3).await && net.mute(1, 4).await && net.unfollow(1, 2).await);
        let posts = net.publish_many([4, 2, 3]).await;
        net.repost(3, old[0]).await;
        assert_eq!(receive(&mut stream, 2).await, [old[0], posts[0]]);
    })
    .await;
}

#[tokio::test]
async fn a_stream_tells_of_deletes_in_its_feed_and_of_no_others() {
    let net = Setup::default().replicas(2).start().await;
    net.follow(1, 2).await;
    let [own, blocked, reposted, strange] = net.publish_many([5, 3, 4, 2]).await[..] else { panic!() };
    assert!(net.repost(2, reposted).await && net.repost(2, blocked).await && net.block(4, 1).await);
    let mut stream = watch(&net, 1).await;
    assert!(net.delete(5, strange).await && net.delete(4, blocked).await && net.delete(3, reposted).await);
    assert_eq!(next(&mut stream).await.deleted_post_ids, [reposted]);
    net.delete(2, own).await;
    assert_eq!(next(&mut stream).await.deleted_post_ids, [own]);
}

#[tokio::test]
async fn a_stream_tells_of_deletes_that_come_just_after_a_follow() {
    let mut net = Setup::default().replicas(2).start().await;
    let [reposted, own, earlier] = net.publish_many([2, 2, 3]).await[..] else { panic!() };
    assert!(net.repost(2, reposted).await && net.delete(2, earlier).await);
    let on = |replica: usize| Channels { graph: net.graphs[replica].connect(), feed: net.feeds[replica].connect() };
    let (watched, other) = (on(0), on(1));
    let mut stream = request!(WatchFeedRequest { user_id: 1 }).send(&watched).await.unwrap();
    next(&mut stream).await;

    net.feeds[0].process().signal(Signal::SIGSTOP);
    net.follow(1, 2).await;
    for (author_id, post_id) in [(2, own), (3, reposted)] {
        DeletePostRequest { author_id, post_id }.send(&other).await.unwrap();
    }
    net.feeds[0].process().signal(Signal::SIGCONT);
    let mut deleted = Vec::new();
    while deleted.len() < 2 {
        deleted.extend(next(&mut stream).await.deleted_post_ids);
    }
    assert_eq!(deleted, [own, reposted]);
}

#[tokio::test]
async fn a_backlog_comes_oldest_first_and_resumes_after_any_message() {
    let net = Setup::tiny("hybrid").replicas(2).start().await;
    net.follow(1, 2).await;
    let mut newer_than = net.head(1).await;
    let now = micros(net.post(net.publish(3).await).await.unwrap().create_time);
    net.import_posts(2, (1..=100).map(|id| (id, now))).await;
    let mut ids = Vec::new();
    while ids.len() < 100 {
        let message = next(&mut net.call(WatchFeedRequest { user_id: 1, newer_than }).await).await;
        assert!(message.items.len() < 100);
        ids.extend(post_ids(&message.items));
        newer_than = message.head_token;
    }
    assert!(ids.into_iter().eq(1..=100));
}

#[tokio::test]
async fn a_client_that_does_not_read_delays_nobody_and_misses_nothing() {
    let net = Net::start().await;
    net.import_follows([(1, 3), (2, 3)]).await;
    let own_connection = Channels { graph: net.graphs[0].connect(), feed: net.feeds[0].connect() };
    let mut slow =
        own_connection.feed().watch_feed(request!(WatchFeedRequest { user_id: 1 })).await.unwrap().into_inner();
    let (mut quick, mut posts) = (watch(&net, 2).await, Vec::new());
    for post_id in 1..=120 {
        net.call(request!(PublishRequest { author_id: 3, post_id, content: text("x".repeat(60_000)) })).await;
        assert_eq!(receive(&mut quick, 1).await, [post_id]);
        posts.insert(0, post_id);
    }
    assert_eq!(receive(&mut slow, 120).await, posts);
}

/// Connections on which a reply's headers arrive, and no message has room.
fn stalled(net: &Net) -> Channels {
    let connect = |url: &str| Endpoint::new(url.to_owned()).unwrap().initial_stream_window_size(0).connect_lazy();
    Channels { graph: connect(&net.graphs[0].url), feed: connect(&net.feeds[0].url) }
}

#[tokio::test]
async fn stalled_feed_streams_with_a_backlog_leave_the_turns_to_others() {
    let net = Net::start().await;
    net.import_follows([(1, 3), (2, 4)]).await;
    let newer_than = next(&mut net.call(request!(WatchFeedRequest { user_id: 1 })).await).await.head_token;
    net.publish_many([3; 40]).await;
    let (stalled, backlog) = (stalled(&net), WatchFeedRequest { user_id: 1, newer_than });
    let _streams = join_all((0..300).map(async |_| stalled.feed().watch_feed(backlog.clone()).await.unwrap())).await;
    let mut quick = watch(&net, 2).await;
    for _ in 0..10 {
        assert_eq!(net.publish_many([4]).await, receive(&mut quick, 1).await);
    }
}

#[tokio::test]
async fn stalled_change_streams_with_a_backlog_leave_the_database_to_others() {
    let net = Net::start().await;
    let resume_token = next(&mut net.call(graph::WatchChangesRequest::default()).await).await.resume_token;
    for target in 2..22 {
        net.follow(1, target).await;
    }
    let (stalled, backlog) = (stalled(&net), graph::WatchChangesRequest { resume_token });
    let mut streams = Vec::new();
    for _ in 0..20 {
        streams.push(stalled.graph().watch_changes(backlog.clone()).await.unwrap());
    }
    assert_eq!(net.walk(request!(graph::ListFollowingRequest { user_id: 1 })).await.len(), 20);
}

#[tokio::test]
async fn idle_streams_read_nothing_when_others_publish() {
    let net = Net::start().await;
    net.import_follows((1..=50).map(|user| (user, 100)).chain([(51, 101)])).await;
    let _idle = join_all((1..=50).map(|user| watch(&net, user))).await;
    let mut busy = watch(&net, 51).await;
    let lookups = || net.feed_metric(r#"fanline_cache_lookups_total{cache="readers",result="hit"}"#);
    net.settle().await;
    let before = lookups();
    for _ in 0..20 {
        assert_eq!(net.publish_many([101]).await, receive(&mut busy, 1).await);
    }
    assert!(lookups() - before < 250.0, "{} reads for 20 posts", lookups() - before);
}

#[tokio::test]
async fn changes_come_in_order_and_resume_within_one_commit() {
    let net = Setup::default().replicas(2).start().await;
    net.import_follows([(1, 2), (2, 1)]).await;
    let opening = next(&mut net.call(graph::WatchChangesRequest::default()).await).await;
    assert_eq!(opening.change, None);
    net.block(1, 2).await;
    let expire_time = at_micros(100_000_000_000_000_000);
    net.call(MuteRequest { user_id: 1, target_id: 3, expire_time }).await;

    let (mut resume_token, mut changes) = (opening.resume_token, Vec::new());
    for _ in 0..4 {
        let mut stream = net.call(graph::WatchChangesRequest { resume_token: resume_token.clone() }).await;
        assert_eq!(next(&mut stream).await, graph::WatchChangesResponse { resume_token, change: None });
        let message = next(&mut stream).await;
        resume_token = message.resume_token;
        changes.extend(message.change);
    }
    use graph::ChangeType::*;
    let seen: Vec<_> = changes.iter().map(|change| (change.r#type(), change.user_id, change.expire_time)).collect();
    assert_eq!(seen, [(Blocked, 1, None), (Unfollowed, 1, None), (Unfollowed, 2, None), (Muted, 1, expire_time)]);
    assert!(changes.is_sorted_by_key(|change| micros(change.time)));
    let elsewhere = net.try_call(feed::WatchChangesRequest { resume_token }).await;
    assert_eq!(refusal(elsewhere), (Code::InvalidArgument, "INVALID_TOKEN".into()));
}

#[tokio::test]
async fn an_idle_stream_repeats_its_token_and_a_token_older_than_the_log_is_refused() {
    let net = Setup::default().with("FANLINE_LOG_RETENTION", "1s").start().await;
    let mut stream = net.call(feed::WatchChangesRequest::default()).await;
    let old = feed::WatchChangesRequest { resume_token: next(&mut stream).await.resume_token };
    net.publish(1).await;
    let resume_token = next(&mut stream).await.resume_token;
    until("the log is trimmed", async || net.try_call(old.clone()).await.is_err()).await;
    assert_eq!(refusal(net.try_call(old).await), (Code::OutOfRange, "TOKEN_EXPIRED".into()));
    assert_eq!(
        next(&mut stream).await,
        feed::WatchChangesResponse { resume_token: resume_token.clone(), change: None }
    );
    net.call(feed::WatchChangesRequest { resume_token }).await;
}

#[tokio::test]
async fn sigterm_ends_streams_so_that_they_resume() {
    let mut net = Net::start().await;
    let mut stream = watch(&net, 1).await;
    net.feeds[0].process().signal(Signal::SIGTERM);
    assert_eq!(refusal(stream.message().await), (Code::Unavailable, "STORE_UNAVAILABLE".into()));
}
