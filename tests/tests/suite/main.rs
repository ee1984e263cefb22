//! Black-box tests through gRPC, against real servers. They are one program, so they are linked once.

#![recursion_limit = "256"]

mod access;
mod bad_input;
mod caches;
mod command_line;
mod counts;
mod erasure;
mod examples;
mod faults;
mod frames;
mod fuzz;
mod import_files;
mod large_graph;
mod mesh;
mod moving;
mod overload;
mod paging;
mod posts;
mod property;
mod ranked;
mod references;
mod removal;
mod reposts;
mod serving;
mod sets;
mod staleness;
mod streams;
mod telemetry;
mod visibility;

use fanline_tests::{Net, Setup};
use tonic::{Code, Status};
use tonic_types::StatusExt;

/// Runs a story on a new net with tiny limits in each delivery mode, and without Redis.
async fn in_every_mode(story: impl AsyncFn(&mut Net)) {
    let modes = ["hybrid", "push", "pull"].map(Setup::tiny);
    for setup in modes.into_iter().chain([Setup::tiny("hybrid").without_redis()]) {
        println!("{setup:?}");
        story(&mut setup.start().await).await;
    }
}

/// Checks a feed as it is now, then from a settled inbox, then after a flush.
async fn assert_feed(net: &Net, reader: i64, posts: &[i64]) {
    assert_eq!(net.feed(reader).await, posts, "at once");
    net.settle().await;
    assert_eq!(net.feed(reader).await, posts, "when settled");
    net.flush_redis();
    assert_eq!(net.feed(reader).await, posts, "after a flush");
    net.settle().await;
    assert_eq!(net.feed(reader).await, posts, "when rebuilt");
}

/// The code and the `ErrorInfo` reason of a call that must fail.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, Status>) -> (Code, String) {
    let status = result.unwrap_err();
    (status.code(), status.get_details_error_info().expect("an ErrorInfo").reason)
}
