//! Wakes the open feed streams that a change concerns, and no others.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use fanline_shared::{Error, Micros, Reason, Result, UserId};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::domain::{Entry, Reader};

/// A stream that falls further behind is ended, since nothing else remembers what it has to report.
const MAX_UNREPORTED_DELETES: usize = 4096;
/// A stream learns of a follow a moment late, and then looks among these for the deletes that it has not heard of.
const REMEMBERED_DELETES: usize = 16_384;

type BellId = u64;

#[derive(Default)]
pub struct Watchers {
    state: Mutex<State>,
    opened: Notify,
}

#[derive(Default)]
struct State {
    last_id: BellId,
    bells: HashMap<BellId, (Arc<Notify>, Option<News>)>,
    by_reader: BTreeSet<(UserId, BellId)>,
    by_followed: BTreeSet<(UserId, BellId)>,
    /// Every bell that the feed's log up to this time concerns has been rung, even for a follow just before a post.
    rung_until: Micros,
    /// Deleted posts whose reposters' followers have not been told.
    deleted_reposts: Vec<Entry>,
    /// The latest deletes: a time of the log that is not before it, whose followers were told, and the post.
    told: VecDeque<(Micros, UserId, Entry)>,
    last_delete: Micros,
    forgotten_until: Micros,
}

/// What has happened since a bell was last answered.
pub struct News {
    /// Nothing of concern was logged before this time.
    pub quiet_until: Micros,
    pub deleted: Vec<Entry>,
}

/// One stream's place among the watchers.
pub struct Bell {
    watchers: Arc<Watchers>,
    id: BellId,
    user: UserId,
    reader: Arc<Reader>,
    sound: Arc<Notify>,
}

impl Watchers {
    pub fn add(self: &Arc<Self>, user: UserId) -> Bell {
        let (mut state, sound) = (self.state.lock(), Arc::<Notify>::default());
        state.last_id += 1;
        let id = state.last_id;
        state.bells.insert(id, (sound.clone(), None));
        state.by_reader.insert((user, id));
        self.opened.notify_one();
        Bell { watchers: self.clone(), id, user, reader: Arc::default(), sound }
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().bells.is_empty()
    }

    pub async fn wait_for_one(&self) {
        while self.is_empty() {
            self.opened.notified().await;
        }
    }

    pub fn set_rung_until(&self, time: Micros) {
        self.state.lock().rung_until = time;
    }

    pub fn take_deleted_reposts(&self) -> Vec<Entry> {
        std::mem::take(&mut self.state.lock().deleted_reposts)
    }

    pub fn tell_followers_of_delete(&self, followed: UserId, post: Entry) {
        let state = &mut *self.state.lock();
        bells_of(&state.by_followed, followed).into_iter().for_each(|id| state.report(id, post));
        if state.told.len() == REMEMBERED_DELETES
            && let Some((time, ..)) = state.told.pop_front()
        {
            state.forgotten_until = time;
        }
        state.told.push_back((state.last_delete, followed, post));
    }

    pub(super) fn tell_of_delete(&self, post: Entry, log_time: Micros, was_reposted: bool) {
        self.state.lock().last_delete = log_time;
        self.tell_followers_of_delete(post.actor, post);
        let mut state = self.state.lock();
        if was_reposted && !state.bells.is_empty() {
            state.deleted_reposts.push(post);
        }
    }

    /// The log may have gone back to a backup, which has the posts again.
    pub(super) fn forget_deletes(&self) {
        let mut state = self.state.lock();
        (state.told, state.last_delete, state.forgotten_until) = Default::default();
    }

    pub(super) fn tell_of_entry(&self, actor: UserId) {
        self.tell(|state| bells_of(&state.by_followed, actor));
    }

    pub(super) fn tell_reader(&self, user: UserId) {
        self.tell(|state| bells_of(&state.by_reader, user));
    }

    pub(super) fn tell_everyone(&self) {
        self.tell(|state| state.bells.keys().copied().collect());
    }

    fn tell(&self, whom: impl FnOnce(&State) -> Vec<BellId>) {
        let mut state = self.state.lock();
        whom(&state).into_iter().for_each(|id| _ = state.ring(id));
    }
}

impl State {
    fn ring(&mut self, id: BellId) -> &mut News {
        let (sound, news) = self.bells.get_mut(&id).expect("a bell leaves the indexes when it goes");
        news.get_or_insert_with(|| {
            sound.notify_one();
            News { quiet_until: self.rung_until, deleted: Vec::new() }
        })
    }

    fn report(&mut self, id: BellId, post: Entry) {
        let deleted = &mut self.ring(id).deleted;
        if deleted.len() <= MAX_UNREPORTED_DELETES && deleted.last() != Some(&post) {
            deleted.push(post);
        }
    }

    fn listen(&mut self, id: BellId, before: &Reader, after: &Reader) {
        before
            .follows
            .iter()
            .filter(|&&user| !after.follows(user))
            .for_each(|&user| _ = self.by_followed.remove(&(user, id)));
        self.by_followed.extend(after.follows.iter().filter(|&&user| !before.follows(user)).map(|&user| (user, id)));
    }
}

fn bells_of(index: &BTreeSet<(UserId, BellId)>, user: UserId) -> Vec<BellId> {
    index.range((user, 0)..=(user, BellId::MAX)).map(|&(_, id)| id).collect()
}

impl Bell {
    pub async fn answer(&self) -> Result<News> {
        loop {
            let news = self.watchers.state.lock().bells.get_mut(&self.id).and_then(|(_, news)| news.take());
            match news {
                Some(news) if news.deleted.len() > MAX_UNREPORTED_DELETES => return Err(too_far_behind()),
                Some(news) => return Ok(news),
                None => self.sound.notified().await,
            }
        }
    }

    /// Listens to whom the reader follows. If that is new, it rings, since something may have gone unheard after `since`.
    pub fn listen(&mut self, reader: &Arc<Reader>, since: Micros) -> Result<()> {
        let before = std::mem::replace(&mut self.reader, reader.clone());
        if Arc::ptr_eq(&before, reader) || before.follows == reader.follows {
            return Ok(());
        }
        let mut state = self.watchers.state.lock();
        state.listen(self.id, &before, reader);
        state.ring(self.id).quiet_until = Micros(0);
        let is_new = |user| reader.follows(user) && !before.follows(user);
        let told = state.told.iter().rev().take_while(|&&(time, ..)| time > since);
        let unheard: Vec<_> = told.filter(|&&(_, user, _)| is_new(user)).map(|&(.., post)| post).collect();
        unheard.into_iter().rev().for_each(|post| state.report(self.id, post));
        let is_unknown = state.forgotten_until > since && reader.follows.iter().copied().any(is_new);
        if is_unknown { Err(too_far_behind()) } else { Ok(()) }
    }
}

fn too_far_behind() -> Error {
    Error::new(Reason::Overloaded, "the stream is too far behind to report every delete")
}

impl Drop for Bell {
    fn drop(&mut self) {
        let mut state = self.watchers.state.lock();
        state.listen(self.id, &self.reader, &Reader::default());
        state.by_reader.remove(&(self.user, self.id));
        state.bells.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Place;

    #[test]
    fn forgotten_deletes_end_a_stream_after_a_follow_and_not_after_an_unfollow() {
        let reader = |follows: &[i64]| {
            Arc::new(Reader { follows: follows.iter().copied().map(UserId).collect(), ..Reader::default() })
        };
        let watchers = Arc::<Watchers>::default();
        let mut bell = watchers.add(UserId(1));
        bell.listen(&reader(&[2, 3]), Micros(0)).unwrap();
        for time in 1..=REMEMBERED_DELETES as i64 + 1 {
            watchers.tell_of_delete(Entry { place: Place::BOTTOM, actor: UserId(9) }, Micros(time), false);
        }
        bell.listen(&reader(&[2]), Micros(0)).unwrap();
        bell.listen(&reader(&[2, 4]), Micros(1)).unwrap();
        assert_eq!(bell.listen(&reader(&[2, 4, 5]), Micros(0)).unwrap_err().reason(), Reason::Overloaded);
    }
}
