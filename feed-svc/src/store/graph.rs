//! The graph service, as the feed reads it.

use std::{sync::Arc, time::Duration};

use fanline_proto::{
    Encoded, feed,
    internal::{self as pb, graph_internal_service_client::GraphInternalServiceClient},
};
use fanline_shared::{
    Error, Micros, Result, UserId,
    grpc::{Dialer, Link},
    log::{Poll, Position, Record},
    tail::Source,
};
use futures_util::{Stream, TryStreamExt, stream};
use tokio::time::{sleep, timeout};
use tonic::{Code, Response, Status};

use crate::domain::{Author, GraphChange, Reader};

/// Every call is a read, so all are safe to send again, and a mesh may send the next one to a better replica.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];
/// Longer than the graph gives a read. A mesh's proxy answers pings for a replica that is frozen.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

type Client = GraphInternalServiceClient<Link>;

#[derive(Clone)]
pub struct GraphClient(Client);

impl GraphClient {
    /// Connects when first used, so the services may start in any order.
    pub fn new(graph: Dialer) -> Self {
        Self(Client::new(graph.lazy()).max_decoding_message_size(usize::MAX))
    }

    pub async fn readers(&self, users: &[UserId]) -> Result<Vec<Arc<Reader>>> {
        let request = pb::GetReadersRequest { user_ids: ids(users) };
        let reply = self.call(request, |mut client, request| async move { client.get_readers(request).await }).await?;
        let convert = |reader: pb::Reader| Reader {
            follows_version: Micros(reader.follows_version),
            follows: users_of(reader.follows),
            mutes: reader.mutes.iter().map(|mute| (UserId(mute.user_id), Micros(mute.until))).collect(),
            blocks: users_of(reader.blocks),
            version: Micros(reader.version),
        };
        Ok(reply.readers.into_iter().map(convert).map(Arc::new).collect())
    }

    pub async fn authors(&self, users: &[UserId]) -> Result<Vec<Author>> {
        let request = pb::GetAuthorsRequest { user_ids: ids(users) };
        let reply = self.call(request, |mut client, request| async move { client.get_authors(request).await }).await?;
        let convert = |(pb::Author { display_name, avatar_url, is_private, deleted, version }, user): (_, &UserId)| {
            let shown = Encoded::of(&feed::Author { user_id: user.0, display_name, avatar_url });
            Author { shown, is_private, deleted, version: Micros(version) }
        };
        Ok(reply.authors.into_iter().zip(users).map(convert).collect())
    }

    pub async fn mutuals(&self, users: &[UserId]) -> Result<Vec<Arc<Vec<UserId>>>> {
        let request = pb::GetMutualsRequest { user_ids: ids(users) };
        let reply = self.call(request, |mut client, request| async move { client.get_mutuals(request).await }).await?;
        Ok(reply.mutuals.into_iter().map(|mutuals| users_of(mutuals.user_ids).into()).collect())
    }

    /// Some of the next users who were deleted, with the times.
    pub async fn deleted_after(&self, time: Micros) -> Result<Vec<(UserId, Micros)>> {
        let request = pb::ListDeletedUsersRequest { after: time.0 };
        let reply = self.call(request, |mut client, request| async move { client.list_deleted_users(request).await });
        Ok(reply.await?.users.into_iter().map(|user| (UserId(user.user_id), Micros(user.delete_time))).collect())
    }

    pub async fn popular(&self, above_followers: i64) -> Result<Vec<UserId>> {
        let request = pb::ListPopularUsersRequest { above_followers };
        let reply = self.call(request, |mut client, request| async move { client.list_popular_users(request).await });
        Ok(users_of(reply.await?.user_ids))
    }

    /// The followers of each user in turn, in parts. The last part of a user has `more` false.
    pub async fn followers(&self, users: &[UserId]) -> Result<impl Stream<Item = Result<pb::Followers>> + use<>> {
        let request = pb::StreamFollowersRequest { user_ids: ids(users) };
        let messages = self.call(request, |mut client, request| async move { client.stream_followers(request).await });
        let parts = |message: pb::StreamFollowersResponse| stream::iter(message.parts.into_iter().map(Ok));
        Ok(messages.await?.map_err(|status| unavailable(&status)).map_ok(parts).try_flatten())
    }

    async fn call<Q: Clone, R, F>(&self, request: Q, send: fn(Client, Q) -> F) -> Result<R>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        let attempts = async {
            for pause in RETRY_PAUSES {
                if let Ok(reply) = send(self.0.clone(), request.clone()).await {
                    return Ok(reply);
                }
                sleep(pause).await;
            }
            send(self.0.clone(), request).await
        };
        timeout(CALL_TIMEOUT, attempts).await?.map(Response::into_inner).map_err(|status| unavailable(&status))
    }
}

impl Source for GraphClient {
    type Change = GraphChange;

    async fn poll(&mut self, after: Option<Position>) -> Result<Poll<GraphChange>> {
        let request = pb::ReadLogRequest { after: after.map(Into::into) };
        let reply = self.call(request, |mut client, request| async move { client.read_log(request).await }).await?;
        Ok(match reply.restart_at {
            Some(position) => Poll::Restart(position.into()),
            None => Poll::Records { records: reply.records.into_iter().map(record).collect(), more: reply.more },
        })
    }
}

fn record(record: pb::Record) -> Record<GraphChange> {
    let readers = record.reader_ids.into_iter().map(|id| GraphChange::Reader(UserId(id)));
    let authors = record.author_ids.into_iter().map(|id| GraphChange::Author(UserId(id)));
    let mutuals = record.mutual_ids.into_iter().map(|id| GraphChange::Mutuals(UserId(id)));
    let deletions = record.deletes_users.then_some(GraphChange::UsersDeleted);
    let counts = record.follower_counts.into_iter().map(|of| GraphChange::FollowerCount(UserId(of.user_id), of.count));
    Record {
        position: record.position.unwrap_or_default().into(),
        changes: readers.chain(authors).chain(mutuals).chain(counts).chain(deletions).collect(),
    }
}

fn ids(users: &[UserId]) -> Vec<i64> {
    users.iter().map(|user| user.0).collect()
}

/// Decoding leaves spare room, which a cache would pay for.
fn users_of(ids: Vec<i64>) -> Vec<UserId> {
    let mut users: Vec<_> = ids.into_iter().map(UserId).collect();
    users.shrink_to_fit();
    users
}

fn unavailable(status: &Status) -> Error {
    let error = Error::unavailable("the graph service", status.message());
    match status.code() {
        Code::Unauthenticated => {
            Error::new(error.reason(), "the graph service refuses feed-svc's FANLINE_TOKEN or certificate")
        }
        _ => error,
    }
}
