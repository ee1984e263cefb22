//! A change log as a stream that can be resumed after any event.

use std::time::Duration;

use futures_util::{Stream, TryStreamExt, stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{sync::watch, time::timeout};

use super::Tokens;
use crate::{
    Error, Micros, Reason, Result,
    log::{Poll, Position, Record},
    sql::ChangeLog,
    tail::Tail,
};

const HEARTBEAT: Duration = Duration::from_secs(10);
/// Few, since a stream holds them until its client has read them, and one of an import is large.
const RECORDS_PER_READ: usize = 8;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bookmark {
    /// The last record that was sent whole.
    after: Position,
    /// The time of the next record, and how many of its events were sent.
    within: Option<(Micros, usize)>,
}

/// Resumes just after a record.
pub fn resume_token(log: &ChangeLog, after: Position) -> String {
    Tokens::of(("changes", log.service())).encode(&Bookmark { after, within: None })
}

/// `event` tells what a caller hears of a change, if anything. Each `message` has a resume token and perhaps an event.
pub async fn watch_changes<C: DeserializeOwned + Send + 'static, E: Send + 'static, M>(
    log: ChangeLog,
    tail: &Tail,
    resume_token: &str,
    event: fn(&C, Micros) -> Option<E>,
    message: fn(String, Option<E>) -> M,
) -> Result<impl Stream<Item = Result<impl Iterator<Item = M> + use<C, E, M>>> + use<C, E, M>> {
    let (service, moves) = (log.service(), tail.moves());
    let bookmark = match Tokens::of(("changes", service)).decode("resume_token", resume_token)? {
        Some(bookmark) => bookmark,
        None => Bookmark { after: tail.barrier().await?, within: None },
    };
    let mut reader = Reader { log, moves, bookmark, more: true, event };
    let mut first = reader.read().await?;
    first.insert(0, (bookmark, None));

    let rest = stream::try_unfold(reader, async |mut reader| Ok::<_, Error>(Some((reader.next().await?, reader))));
    let batches = futures_util::StreamExt::chain(stream::iter([Ok(first)]), rest);
    let message = move |(bookmark, event)| message(Tokens::of(("changes", service)).encode(&bookmark), event);
    Ok(batches.map_ok(move |batch| batch.into_iter().map(message)))
}

struct Reader<C, E> {
    log: ChangeLog,
    moves: watch::Receiver<Position>,
    bookmark: Bookmark,
    more: bool,
    event: fn(&C, Micros) -> Option<E>,
}

impl<C: DeserializeOwned, E> Reader<C, E> {
    async fn next(&mut self) -> Result<Vec<(Bookmark, Option<E>)>> {
        if !self.more && timeout(HEARTBEAT, self.moves.changed()).await.is_err() {
            return Ok(vec![(self.bookmark, None)]);
        }
        self.read().await
    }

    async fn read(&mut self) -> Result<Vec<(Bookmark, Option<E>)>> {
        let expired = || Error::new(Reason::TokenExpired, "the log no longer has the place of the resume token");
        let Poll::Records { records, more } = self.log.read_in_turn(self.bookmark.after, RECORDS_PER_READ).await?
        else {
            return Err(expired());
        };
        if self.bookmark.within.is_some_and(|(time, _)| records.first().is_none_or(|next| next.position.time != time)) {
            return Err(expired());
        }
        let mut batch = Vec::new();
        for Record { position, changes } in records {
            let Bookmark { after, within } =
                std::mem::replace(&mut self.bookmark, Bookmark { after: position, within: None });
            let events: Vec<_> = changes.iter().filter_map(|change| (self.event)(change, position.time)).collect();
            let count = events.len();
            for (sent, event) in (1..).zip(events).skip(within.map_or(0, |(_, sent)| sent)) {
                let partway = Bookmark { after, within: Some((position.time, sent)) };
                batch.push((if sent == count { self.bookmark } else { partway }, Some(event)));
            }
        }
        self.more = more;
        Ok(batch)
    }
}
