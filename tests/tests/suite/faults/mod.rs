//! The promises under faults, on two replicas of each service.
//!
//! Each round starts callers, injects one fault, heals it, waits for the fast path to be back, and checks the history.
//! A test goes through its faults once, or again and again for `FANLINE_SOAK_SECONDS`.

mod callers;
mod history;
mod redis;
mod services;
mod sql;

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use callers::Caller;
use fanline_proto::{
    feed::{GetFeedRequest, UnlikeRequest},
    graph::{ListCommonFollowsRequest, UnfollowRequest},
};
use fanline_tests::{Call, Channels, Database, DatabaseServer, Net, Proxy, Redis, Setup, request, until};
use futures_util::future::join_all;
use history::{History, USERS};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const CALLERS: usize = 8;
const NOBODY: i64 = 999_999_999;

#[derive(Clone, Copy, Debug)]
enum Side {
    Graph,
    Feed,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    SlowDatabase,
    Kill(Side),
    /// Also makes its tail fall off the end of the log.
    FreezeWithTheHeadLock(Side),
    KillInFanOut,
    FreezeInFanOut,
    CutFeedFromGraph,
    FlushRedis,
    FillRedis,
    EvictFromRedis,
    FreezeRedis,
    OldRedisSnapshot,
    OldRedisSnapshotUnnoticed,
    FailOverToLaggingReplica,
    MoveSlots,
    RestartDatabase,
    CutCommits,
    SilenceDatabase,
    FillDisk,
    StepClockBack,
    RestoreRunning(Side),
    RestoreStopped(Side),
}

struct Rig {
    net: Net,
    /// Direct, not through the proxy.
    database_urls: [String; 2],
    to_database: Proxy,
    to_graphs: Vec<Proxy>,
    rng: StdRng,
}

async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

impl Rig {
    async fn start(setup: Setup, seed: u64) -> Self {
        let database = DatabaseServer::start(setup.database).await;
        let mut net = setup.replicas(2).with("FANLINE_LOG_RETENTION", "2s").start_on(database).await;
        let (to_database, to_graphs) = (
            Proxy::to(net.database.port).await,
            join_all(net.graphs.iter().map(|graph| Proxy::to(graph.port()))).await,
        );
        let database_urls =
            [&net.graphs[0], &net.feeds[0]].map(|service| service.settings["FANLINE_DATABASE_URL"].clone());
        for service in net.graphs.iter_mut().chain(&mut net.feeds) {
            service.reach_database_through(&to_database);
        }
        for (feed, proxy) in net.feeds.iter_mut().zip(&to_graphs) {
            feed.settings.insert("FANLINE_GRAPH_URL", format!("http://127.0.0.1:{}", proxy.port));
        }
        net.restart().await;
        Self { net, database_urls, to_database, to_graphs, rng: StdRng::seed_from_u64(seed) }
    }

    /// Runs `action` amid calls, and then checks them.
    async fn amid_calls(&mut self, history: &RefCell<History>, action: impl AsyncFnOnce(&mut Self)) {
        let replicas: Vec<Channels> = (0..2).map(|_| self.net.channels().clone()).collect();
        let stop = Cell::new(false);
        let callers = join_all((0..CALLERS).map(|_| Caller::new(history, &replicas, self.rng.random()).run(&stop)));
        let script = async {
            pause(300).await;
            action(self).await;
            self.wait_for_the_fast_path().await;
            pause(300).await;
            stop.set(true);
        };
        tokio::join!(callers, script);
        history.borrow_mut().check();
        for service in self.net.graphs.iter_mut().chain(&mut self.net.feeds) {
            assert!(!service.process().output().contains("panicked"), "VIOLATION: a service panicked");
        }
    }

    /// Until each replica writes, and serves most pages from inboxes and common follows from Sets again.
    async fn wait_for_the_fast_path(&self) {
        for (graph, feed) in self.net.graphs.iter().zip(&self.net.feeds) {
            let channels = Channels { graph: graph.connect(), feed: feed.connect() };
            let hits = || {
                (
                    feed.metric(r#"fanline_first_pages_total{source="inbox"}"#),
                    graph.metric("fanline_follow_set_misses_total"),
                )
            };
            until("the fast path is back", async || {
                let before = hits();
                let mut all_answered = UnfollowRequest { user_id: NOBODY, target_id: 1 }.send(&channels).await.is_ok()
                    && request!(UnlikeRequest { user_id: NOBODY, post_id: 1 }).send(&channels).await.is_ok();
                for user_id in USERS.take(4) {
                    all_answered &= request!(GetFeedRequest { user_id }).send(&channels).await.is_ok()
                        && request!(ListCommonFollowsRequest { user_ids: vec![user_id, 8] })
                            .send(&channels)
                            .await
                            .is_ok();
                }
                let after = hits();
                all_answered && after.0 >= before.0 + 3.0 && after.1 == before.1
            })
            .await;
        }
    }

    async fn inject(&mut self, fault: Fault, history: &RefCell<History>) {
        if let Fault::RestoreRunning(side) | Fault::RestoreStopped(side) = fault {
            return self.restore(side, matches!(fault, Fault::RestoreStopped(_)), history).await;
        }
        let action = async |rig: &mut Self| match fault {
            Fault::RestoreRunning(_) | Fault::RestoreStopped(_) => unreachable!(),
            Fault::SlowDatabase => rig.slow_database().await,
            Fault::Kill(side) => rig.kill(side).await,
            Fault::FreezeWithTheHeadLock(side) => rig.freeze_with_the_head_lock(side).await,
            Fault::KillInFanOut => rig.stop_in_fan_out(true).await,
            Fault::FreezeInFanOut => rig.stop_in_fan_out(false).await,
            Fault::CutFeedFromGraph => rig.cut_feed_from_graph().await,
            Fault::FlushRedis => rig.net.flush_redis(),
            Fault::FillRedis => rig.fill_redis().await,
            Fault::EvictFromRedis => rig.evict_from_redis().await,
            Fault::FreezeRedis => rig.freeze_redis().await,
            Fault::OldRedisSnapshot => rig.old_redis_snapshot().await,
            Fault::OldRedisSnapshotUnnoticed => rig.old_redis_snapshot_unnoticed().await,
            Fault::FailOverToLaggingReplica => rig.fail_over().await,
            Fault::MoveSlots => rig.move_slots().await,
            Fault::RestartDatabase => rig.net.database.restart().await,
            Fault::CutCommits => rig.cut_commits().await,
            Fault::SilenceDatabase => rig.to_database.silence(),
            Fault::FillDisk => rig.fill_disk().await,
            Fault::StepClockBack => rig.step_clock_back().await,
        };
        self.amid_calls(history, action).await;
    }
}

async fn keeps_the_promises(setup: Setup, faults: &[Fault]) {
    let number = |name| std::env::var(name).map_or(0, |text| text.parse::<u64>().unwrap());
    let (seed, soak) = (number("FANLINE_TEST_SEED"), Duration::from_secs(number("FANLINE_SOAK_SECONDS")));
    let (mut rig, history) = (Rig::start(setup, seed).await, RefCell::new(History::default()));
    for (user, target) in USERS.flat_map(|user| (1..=3).map(move |step| (user, 1 + (user + step) % USERS.end()))) {
        let start = Instant::now();
        rig.net.follow(user, target).await;
        history.borrow_mut().write(history::Fact::Follows(user, target), 1, start, true);
    }
    let (start, mut injected) = (Instant::now(), 0);
    while injected < faults.len() || start.elapsed() < soak {
        let fault = faults[injected % faults.len()];
        println!("{:5.1}s {fault:?}", start.elapsed().as_secs_f64());
        rig.inject(fault, &history).await;
        injected += 1;
    }
    let History { calls_checked, failures, .. } = history.into_inner();
    println!(
        "seed {seed}: {injected} rounds in {:.0?}, {calls_checked} calls checked, {failures} failed, no violation",
        start.elapsed()
    );
    assert!(calls_checked > 20 * injected);
}

use Fault::*;
use Side::*;

/// Killing a process with a write in progress is the same on every database, so the list is not repeated in full.
#[tokio::test]
async fn on_postgres() {
    let faults = [
        Kill(Graph),
        Kill(Feed),
        FreezeWithTheHeadLock(Graph),
        FreezeWithTheHeadLock(Feed),
        RestartDatabase,
        CutCommits,
        SilenceDatabase,
        RestoreRunning(Graph),
        RestoreRunning(Feed),
        RestoreStopped(Graph),
        RestoreStopped(Feed),
        FillDisk,
        StepClockBack,
    ];
    keeps_the_promises(Setup::tiny("hybrid").on(Database::Postgres), &faults).await;
}

#[tokio::test]
async fn on_mysql() {
    let faults =
        [Kill(Feed), FreezeWithTheHeadLock(Graph), RestartDatabase, CutCommits, SilenceDatabase, RestoreRunning(Feed)];
    keeps_the_promises(Setup::tiny("hybrid").on(Database::MySql), &faults).await;
}

#[tokio::test]
async fn on_sqlite() {
    let faults = [
        OldRedisSnapshot,
        OldRedisSnapshotUnnoticed,
        FlushRedis,
        FillRedis,
        EvictFromRedis,
        FreezeRedis,
        KillInFanOut,
        FreezeInFanOut,
        CutFeedFromGraph,
        Kill(Graph),
        FreezeWithTheHeadLock(Feed),
        FillDisk,
        RestoreRunning(Feed),
        RestoreStopped(Graph),
    ];
    keeps_the_promises(Setup::tiny("hybrid").with("FANLINE_PULL_ABOVE_FOLLOWERS", 4), &faults).await;
}

#[tokio::test]
async fn on_sentinel() {
    keeps_the_promises(Setup::tiny("push").using(Redis::Sentinel), &[FailOverToLaggingReplica]).await;
}

#[tokio::test]
async fn on_cluster() {
    keeps_the_promises(Setup::tiny("push").using(Redis::Cluster), &[MoveSlots, FreezeRedis, OldRedisSnapshot]).await;
}

/// Loads then race with changes all the time.
#[tokio::test]
async fn on_a_slow_database_with_small_caches() {
    keeps_the_promises(
        Setup::tiny("push").on(Database::Postgres).with("FANLINE_CACHE_BYTES", 100_000),
        &[SlowDatabase],
    )
    .await;
}
