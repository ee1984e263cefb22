use std::sync::Arc;

use fanline_proto::graph::{social_graph_service_server::SocialGraphService, *};
use fanline_shared::{
    Micros,
    grpc::{Reply, ReplyStream, Streams, Tokens, field, import, watch_changes, whole_batch},
    import_response,
};
use tonic::{Request, Response, Streaming};

use super::messages::{change, imported_follow, imported_profile, operands, pair, profile_patch};
use crate::{
    app::{Cursor, Graph, Query, Set},
    domain::{Action, Write},
};

pub struct Handlers {
    pub graph: Arc<Graph>,
    pub change_streams: Streams,
}

/// The calls by a user on a target have the same fields, in messages of their own.
macro_rules! act {
    ($self:ident, $request:expr, $action:expr, $response:ident) => {{
        let done = $self.graph.writer.write(Write::Act(pair($request.user_id, $request.target_id)?, $action)).await?;
        Ok(Response::new($response { changed: done.changed, relationship: done.relationship.map(Into::into) }))
    }};
}

/// So do the lists.
macro_rules! list {
    ($self:ident, $request:ident, $query:expr, $viewer_id:expr, $response:ident) => {{
        let (query, viewer) = ($query, field::optional_id("viewer_id", $viewer_id)?);
        let tokens = Tokens::of((&query, viewer));
        let cursor: Option<Cursor> = tokens.decode("page_token", &$request.page_token)?;
        let (size, max_staleness) =
            (field::page_size($request.page_size)?, field::max_staleness($request.max_staleness)?);
        let page = $self.graph.list(&query, viewer, cursor, size, max_staleness).await?;
        Ok(Response::new($response {
            users: page.rows.into_iter().map(Into::into).collect(),
            total_size: page.total as i64,
            next_page_token: tokens.encode_next(page.next),
        }))
    }};
}

#[tonic::async_trait]
impl SocialGraphService for Handlers {
    async fn follow(&self, request: Request<FollowRequest>) -> Reply<FollowResponse> {
        act!(self, request.get_ref(), Action::Follow, FollowResponse)
    }

    async fn unfollow(&self, request: Request<UnfollowRequest>) -> Reply<UnfollowResponse> {
        act!(self, request.get_ref(), Action::Unfollow, UnfollowResponse)
    }

    async fn approve_follow(&self, request: Request<ApproveFollowRequest>) -> Reply<ApproveFollowResponse> {
        act!(self, request.get_ref(), Action::Approve, ApproveFollowResponse)
    }

    async fn remove_follower(&self, request: Request<RemoveFollowerRequest>) -> Reply<RemoveFollowerResponse> {
        act!(self, request.get_ref(), Action::RemoveFollower, RemoveFollowerResponse)
    }

    async fn block(&self, request: Request<BlockRequest>) -> Reply<BlockResponse> {
        act!(self, request.get_ref(), Action::Block, BlockResponse)
    }

    async fn unblock(&self, request: Request<UnblockRequest>) -> Reply<UnblockResponse> {
        act!(self, request.get_ref(), Action::Unblock, UnblockResponse)
    }

    async fn mute(&self, request: Request<MuteRequest>) -> Reply<MuteResponse> {
        let until = field::time("expire_time", request.get_ref().expire_time)?.unwrap_or(Micros::MAX);
        act!(self, request.get_ref(), Action::MuteUntil(until), MuteResponse)
    }

    async fn unmute(&self, request: Request<UnmuteRequest>) -> Reply<UnmuteResponse> {
        act!(self, request.get_ref(), Action::Unmute, UnmuteResponse)
    }

    async fn get_relationships(&self, request: Request<GetRelationshipsRequest>) -> Reply<GetRelationshipsResponse> {
        let r = request.into_inner();
        let (user, targets) = (field::id("user_id", r.user_id)?, field::ids("target_ids", &r.target_ids)?);
        let found = self.graph.get_relationships(user, &targets, field::max_staleness(r.max_staleness)?).await?;
        Ok(Response::new(GetRelationshipsResponse { relationships: found.into_iter().map(Into::into).collect() }))
    }

    async fn update_profile(&self, request: Request<UpdateProfileRequest>) -> Reply<UpdateProfileResponse> {
        let r = request.into_inner();
        let (changed, row) = self.graph.update_profile(field::id("user_id", r.user_id)?, profile_patch(r)?).await?;
        Ok(Response::new(UpdateProfileResponse { changed, user: row.map(Into::into) }))
    }

    async fn get_users(&self, request: Request<GetUsersRequest>) -> Reply<GetUsersResponse> {
        let r = request.into_inner();
        let (ids, viewer) = (field::ids("user_ids", &r.user_ids)?, field::optional_id("viewer_id", r.viewer_id)?);
        let rows = self.graph.get_users(&ids, viewer, field::max_staleness(r.max_staleness)?).await?;
        Ok(Response::new(GetUsersResponse { users: whole_batch("user_ids", rows.into_iter().map(Into::into))? }))
    }

    async fn delete_user(&self, request: Request<DeleteUserRequest>) -> Reply<DeleteUserResponse> {
        let changed = self.graph.delete_user(field::id("user_id", request.get_ref().user_id)?).await?;
        Ok(Response::new(DeleteUserResponse { changed }))
    }

    async fn list_following(&self, request: Request<ListFollowingRequest>) -> Reply<ListFollowingResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Following(field::id("user_id", r.user_id)?), r.viewer_id, ListFollowingResponse)
    }

    async fn list_followers(&self, request: Request<ListFollowersRequest>) -> Reply<ListFollowersResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Followers(field::id("user_id", r.user_id)?), r.viewer_id, ListFollowersResponse)
    }

    async fn list_follow_requests(
        &self,
        request: Request<ListFollowRequestsRequest>,
    ) -> Reply<ListFollowRequestsResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Requests(field::id("user_id", r.user_id)?), r.user_id, ListFollowRequestsResponse)
    }

    async fn list_blocks(&self, request: Request<ListBlocksRequest>) -> Reply<ListBlocksResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Blocks(field::id("user_id", r.user_id)?), r.user_id, ListBlocksResponse)
    }

    async fn list_mutes(&self, request: Request<ListMutesRequest>) -> Reply<ListMutesResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Mutes(field::id("user_id", r.user_id)?), r.user_id, ListMutesResponse)
    }

    async fn list_mutuals(&self, request: Request<ListMutualsRequest>) -> Reply<ListMutualsResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Set(Set::Mutuals(field::id("user_id", r.user_id)?)), r.viewer_id, ListMutualsResponse)
    }

    async fn list_common_follows(
        &self,
        request: Request<ListCommonFollowsRequest>,
    ) -> Reply<ListCommonFollowsResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Set(Set::CommonFollows(operands(&r.user_ids)?)), r.viewer_id, ListCommonFollowsResponse)
    }

    async fn list_common_followers(
        &self,
        request: Request<ListCommonFollowersRequest>,
    ) -> Reply<ListCommonFollowersResponse> {
        let r = request.into_inner();
        list!(
            self,
            r,
            Query::Set(Set::CommonFollowers(operands(&r.user_ids)?)),
            r.viewer_id,
            ListCommonFollowersResponse
        )
    }

    async fn list_follow_union(&self, request: Request<ListFollowUnionRequest>) -> Reply<ListFollowUnionResponse> {
        let r = request.into_inner();
        list!(self, r, Query::Set(Set::Union(operands(&r.user_ids)?)), r.viewer_id, ListFollowUnionResponse)
    }

    async fn list_follow_difference(
        &self,
        request: Request<ListFollowDifferenceRequest>,
    ) -> Reply<ListFollowDifferenceResponse> {
        let r = request.into_inner();
        list!(
            self,
            r,
            Query::Set(Set::Difference(pair(r.user_id, r.target_id)?)),
            r.user_id,
            ListFollowDifferenceResponse
        )
    }

    async fn list_known_followers(
        &self,
        request: Request<ListKnownFollowersRequest>,
    ) -> Reply<ListKnownFollowersResponse> {
        let r = request.into_inner();
        list!(
            self,
            r,
            Query::Set(Set::KnownFollowers(pair(r.user_id, r.target_id)?)),
            r.user_id,
            ListKnownFollowersResponse
        )
    }

    async fn suggest_users(&self, request: Request<SuggestUsersRequest>) -> Reply<SuggestUsersResponse> {
        let r = request.into_inner();
        let (user, size) = (field::id("user_id", r.user_id)?, field::page_size(r.page_size)?);
        let min_shared = if r.min_shared == 0 { 2 } else { field::non_negative("min_shared", r.min_shared)? };
        let (found, approximate) =
            self.graph.suggest(user, min_shared, size, field::max_staleness(r.max_staleness)?).await?;
        Ok(Response::new(SuggestUsersResponse {
            suggestions: found.into_iter().map(Into::into).collect(),
            approximate,
        }))
    }

    async fn dismiss_suggestion(&self, request: Request<DismissSuggestionRequest>) -> Reply<DismissSuggestionResponse> {
        let r = request.into_inner();
        let done = self.graph.writer.write(Write::Act(pair(r.user_id, r.target_id)?, Action::Dismiss)).await?;
        Ok(Response::new(DismissSuggestionResponse { changed: done.changed }))
    }

    async fn import_follows(&self, request: Request<Streaming<ImportFollowsRequest>>) -> Reply<ImportFollowsResponse> {
        let tally =
            import(&self.graph.writer, request.into_inner(), |m| m.follows, imported_follow, |done| done.changed);
        Ok(Response::new(import_response!(ImportFollowsResponse, tally.await?)))
    }

    async fn import_profiles(
        &self,
        request: Request<Streaming<ImportProfilesRequest>>,
    ) -> Reply<ImportProfilesResponse> {
        let tally =
            import(&self.graph.writer, request.into_inner(), |m| m.profiles, imported_profile, |done| done.changed);
        Ok(Response::new(import_response!(ImportProfilesResponse, tally.await?)))
    }

    type WatchChangesStream = ReplyStream<WatchChangesResponse>;

    async fn watch_changes(&self, request: Request<WatchChangesRequest>) -> Reply<Self::WatchChangesStream> {
        let (log, token) = (self.graph.log.clone(), &request.get_ref().resume_token);
        let message = |resume_token, change| WatchChangesResponse { resume_token, change };
        self.change_streams.open(watch_changes(log, &self.graph.tail, token, change, message).await?)
    }
}
