use std::sync::Arc;

use fanline_proto::feed_serving::{feed_service_server::FeedService, *};
use fanline_shared::{
    Error,
    grpc::{Reply, ReplyStream, Streams, Tokens, field, import, watch_changes, whole_batch},
    import_response,
    sql::Order,
};
use tokio_stream::StreamExt;
use tonic::{Request, Response, Streaming};

use super::{
    replies,
    requests::{self, heads, staleness, user_and_post},
};
use crate::{
    app::{Cursor, Feed, ScrollCursor, Update},
    domain::{ReactionKind, Write},
};

pub struct Handlers {
    pub feed: Arc<Feed>,
    pub feed_streams: Streams,
    pub change_streams: Streams,
}

#[tonic::async_trait]
impl FeedService for Handlers {
    async fn publish(&self, request: Request<PublishRequest>) -> Reply<PublishResponse> {
        let done = self.feed.writer.write(requests::publish(request.into_inner())?).await?;
        Ok(Response::new(PublishResponse { changed: done.changed, post: replies::written(done) }))
    }

    async fn update_post(&self, request: Request<UpdatePostRequest>) -> Reply<UpdatePostResponse> {
        let done = self.feed.writer.write(requests::update(request.into_inner())?).await?;
        Ok(Response::new(UpdatePostResponse { changed: done.changed, post: replies::written(done) }))
    }

    async fn delete_post(&self, request: Request<DeletePostRequest>) -> Reply<DeletePostResponse> {
        let r = request.into_inner();
        let write =
            Write::Delete { author: field::id("author_id", r.author_id)?, post: field::id("post_id", r.post_id)? };
        Ok(Response::new(DeletePostResponse { changed: self.feed.writer.write(write).await?.changed }))
    }

    async fn get_posts(&self, request: Request<GetPostsRequest>) -> Reply<GetPostsResponse> {
        let r = request.into_inner();
        let (ids, viewer) = (field::ids("post_ids", &r.post_ids)?, field::optional_id("viewer_id", r.viewer_id)?);
        let found = self.feed.get_posts(&ids, viewer, staleness(r.max_staleness)?).await?;
        Ok(Response::new(GetPostsResponse { items: whole_batch("post_ids", found.into_iter().map(replies::item))? }))
    }

    async fn list_author_posts(&self, request: Request<ListAuthorPostsRequest>) -> Reply<ListAuthorPostsResponse> {
        let r = request.into_inner();
        let (author, viewer) = (field::id("author_id", r.author_id)?, field::optional_id("viewer_id", r.viewer_id)?);
        let tokens = Tokens::of(("author", author, viewer));
        let (cursor, size) = (tokens.decode("page_token", &r.page_token)?, field::page_size(r.page_size)?);
        let page = self.feed.list_author_posts(author, viewer, cursor, size, staleness(r.max_staleness)?).await?;
        let (items, next_page_token) = (replies::items(page.rows), tokens.encode_next(page.next));
        Ok(Response::new(ListAuthorPostsResponse { items, total_size: page.total, next_page_token }))
    }

    async fn like(&self, request: Request<LikeRequest>) -> Reply<LikeResponse> {
        let (user, post) = user_and_post(request.get_ref().user_id, request.get_ref().post_id)?;
        Ok(Response::new(LikeResponse { changed: self.feed.react(user, ReactionKind::Like, post).await?.changed }))
    }

    async fn unlike(&self, request: Request<UnlikeRequest>) -> Reply<UnlikeResponse> {
        let (user, post) = user_and_post(request.get_ref().user_id, request.get_ref().post_id)?;
        let done = self.feed.writer.write(Write::Unreact { user, post, kind: ReactionKind::Like }).await?;
        Ok(Response::new(UnlikeResponse { changed: done.changed }))
    }

    async fn repost(&self, request: Request<RepostRequest>) -> Reply<RepostResponse> {
        let (user, post) = user_and_post(request.get_ref().user_id, request.get_ref().post_id)?;
        let done = self.feed.react(user, ReactionKind::Repost, post).await?;
        Ok(Response::new(RepostResponse { changed: done.changed, repost_time: done.since.map(Into::into) }))
    }

    async fn unrepost(&self, request: Request<UnrepostRequest>) -> Reply<UnrepostResponse> {
        let (user, post) = user_and_post(request.get_ref().user_id, request.get_ref().post_id)?;
        let done = self.feed.writer.write(Write::Unreact { user, post, kind: ReactionKind::Repost }).await?;
        Ok(Response::new(UnrepostResponse { changed: done.changed }))
    }

    async fn list_likers(&self, request: Request<ListLikersRequest>) -> Reply<ListLikersResponse> {
        let r = request.into_inner();
        let list =
            (field::id("post_id", r.post_id)?, if r.oldest_first { Order::OldestFirst } else { Order::NewestFirst });
        let viewer = field::optional_id("viewer_id", r.viewer_id)?;
        let tokens = Tokens::of(("likers", list, viewer));
        let (cursor, size) = (tokens.decode("page_token", &r.page_token)?, field::page_size(r.page_size)?);
        let page = self.feed.list_likers(list, viewer, cursor, size, staleness(r.max_staleness)?).await?;
        let users = page.rows.into_iter().map(|liker| liker.shown).collect();
        Ok(Response::new(ListLikersResponse {
            users,
            total_size: page.total,
            next_page_token: tokens.encode_next(page.next),
        }))
    }

    async fn get_feed(&self, request: Request<GetFeedRequest>) -> Reply<GetFeedResponse> {
        let r = request.into_inner();
        let (query, size) = (requests::feed_query(&r)?, field::page_size(r.page_size)?);
        let tokens = Tokens::of(("feed", &query));
        let cursor: Option<Cursor> = tokens.decode("page_token", &r.page_token)?;
        let page = self.feed.page(&query, cursor, size, staleness(r.max_staleness)?).await?;
        let (next_page_token, head_token) = (tokens.encode_next(page.next), heads(query.user).encode(&page.head));
        Ok(Response::new(GetFeedResponse { items: replies::items(page.items), next_page_token, head_token }))
    }

    async fn scroll_feed(&self, request: Request<ScrollFeedRequest>) -> Reply<ScrollFeedResponse> {
        let r = request.into_inner();
        let (user, size) = (field::id("user_id", r.user_id)?, field::page_size(r.page_size)?);
        let millis = field::non_negative("max_time_ms", r.max_time_ms)?;
        let cursor = ScrollCursor { millis, offset: field::non_negative("offset", r.offset)? };
        let (items, next, has_more) = self.feed.scroll(user, cursor, size, staleness(r.max_staleness)?).await?;
        let (items, offset) = (replies::items(items), next.offset.try_into().unwrap_or(i32::MAX));
        Ok(Response::new(ScrollFeedResponse { items, min_time_ms: next.millis, offset, has_more }))
    }

    type WatchFeedStream = ReplyStream<WatchFeedResponse>;

    async fn watch_feed(&self, request: Request<WatchFeedRequest>) -> Reply<Self::WatchFeedStream> {
        let r = request.into_inner();
        let user = field::id("user_id", r.user_id)?;
        let updates = self.feed.clone().watch(user, heads(user).decode("newer_than", &r.newer_than)?).await?;
        self.feed_streams.open(updates.map(move |update| {
            let Update { items, deleted, head } = update?;
            let deleted_post_ids = deleted.into_iter().map(|id| id.0).collect();
            Ok([WatchFeedResponse {
                items: replies::items(items),
                head_token: heads(user).encode(&head),
                deleted_post_ids,
            }])
        }))
    }

    async fn mark_read(&self, request: Request<MarkReadRequest>) -> Reply<MarkReadResponse> {
        let r = request.into_inner();
        let user = field::id("user_id", r.user_id)?;
        let head = heads(user)
            .decode("head_token", &r.head_token)?
            .ok_or_else(|| Error::invalid("head_token", "is required"))?;
        Ok(Response::new(MarkReadResponse { changed: self.feed.mark_read(user, head).await? }))
    }

    async fn count_unread(&self, request: Request<CountUnreadRequest>) -> Reply<CountUnreadResponse> {
        let r = request.into_inner();
        let count = self.feed.count_unread(field::id("user_id", r.user_id)?, staleness(r.max_staleness)?).await?;
        Ok(Response::new(CountUnreadResponse { unread_count: count as i32 }))
    }

    async fn import_posts(&self, request: Request<Streaming<ImportPostsRequest>>) -> Reply<ImportPostsResponse> {
        self.feed.catch_up_with_deletions().await?;
        let tally =
            import(&self.feed.writer, request.into_inner(), |m| m.posts, requests::imported_post, |done| done.changed);
        Ok(Response::new(import_response!(ImportPostsResponse, tally.await?)))
    }

    async fn import_likes(&self, request: Request<Streaming<ImportLikesRequest>>) -> Reply<ImportLikesResponse> {
        self.feed.catch_up_with_deletions().await?;
        let tally =
            import(&self.feed.writer, request.into_inner(), |m| m.likes, requests::imported_like, |done| done.changed);
        Ok(Response::new(import_response!(ImportLikesResponse, tally.await?)))
    }

    type WatchChangesStream = ReplyStream<WatchChangesResponse>;

    async fn watch_changes(&self, request: Request<WatchChangesRequest>) -> Reply<Self::WatchChangesStream> {
        let (log, token) = (self.feed.log.clone(), &request.get_ref().resume_token);
        let message = |resume_token, change| WatchChangesResponse { resume_token, change };
        self.change_streams.open(watch_changes(log, &self.feed.feed_tail, token, replies::change, message).await?)
    }
}
