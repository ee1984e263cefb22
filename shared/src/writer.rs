//! Commits all waiting writes as one transaction with one log record.
//!
//! The transaction first locks the log's head row. That orders commits across replicas, so the log has no gaps, and a
//! [`Ledger`] decides each write as if it were alone.

use std::time::Duration;

use sea_orm::DatabaseTransaction;
use serde::Serialize;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until, timeout},
};

use crate::{Clock, Error, Micros, Result, Tasks, sql::ChangeLog};

const MAX_WAITING: usize = 8192;
const MAX_WAITING_CHUNKS: usize = 64;
const MAX_BATCH: usize = 1024;
/// The most writes in one [`Writer::write_chunk`], which bounds how long it holds up interactive writes.
pub const CHUNK: usize = 4096;
/// A waiting chunk gets a turn after this many interactive batches, so that steady traffic cannot starve an import.
const BATCHES_PER_CHUNK: u32 = 16;
const COMMIT_TIMEOUT: Duration = Duration::from_secs(15);
const TRIM_EVERY: Duration = Duration::from_secs(60);
const TRIM_PAUSE: Duration = Duration::from_millis(50);

/// What a service does inside the writer's transaction.
pub trait Ledger: Send + Sync + 'static {
    type Write: Send;
    type Outcome: Send;
    /// Stored in the log. It holds ids and absolute counts, never content or deltas.
    type Change: Serialize + Send + Sync;

    /// Tables whose rows are trimmed with the log, by their indexed `remove_time`.
    const EXPIRING_TABLES: &[&str] = &[];

    /// Loads what the writes need, decides each in order, and stores the rows. An `Err` fails the whole batch, so a
    /// refusal belongs in [`Applied::outcomes`].
    fn apply(
        &self,
        txn: &DatabaseTransaction,
        clock: &mut Clock,
        writes: Vec<Self::Write>,
    ) -> impl Future<Output = Result<Applied<Self::Outcome, Self::Change>>> + Send;

    /// Called after the commit, on the replica that made it. It must not block.
    fn committed(&self, _changes: Vec<Self::Change>) {}
}

pub struct Applied<O, C> {
    /// One for each write, in order.
    pub outcomes: Vec<Result<O>>,
    pub changes: Vec<C>,
}

type Outcomes<L> = Vec<Result<<L as Ledger>::Outcome>>;
type Single<L> = (<L as Ledger>::Write, oneshot::Sender<Result<<L as Ledger>::Outcome>>);

struct Chunk<L: Ledger> {
    writes: Vec<L::Write>,
    /// How many rows it counts for.
    weight: usize,
    reply: oneshot::Sender<Result<Outcomes<L>>>,
}

pub struct Writer<L: Ledger> {
    singles: mpsc::Sender<Single<L>>,
    chunks: mpsc::Sender<Chunk<L>>,
}

impl<L: Ledger> Writer<L> {
    pub fn spawn(log: ChangeLog, ledger: L, retention: Duration, tasks: &mut Tasks) -> Self {
        let (singles, waiting_singles) = mpsc::channel(MAX_WAITING);
        let (chunks, waiting_chunks) = mpsc::channel(MAX_WAITING_CHUNKS);
        tasks.spawn("writer", Committer { log, ledger, retention }.run(waiting_singles, waiting_chunks));
        Self { singles, chunks }
    }

    /// Returns once the write is durable.
    pub async fn write(&self, write: L::Write) -> Result<L::Outcome> {
        let (reply, outcome) = oneshot::channel();
        self.singles.try_send((write, reply))?;
        outcome.await.map_err(|_| Error::stopping())?
    }

    /// Commits one large write, behind interactive ones.
    pub async fn write_behind(&self, write: L::Write) -> Result<L::Outcome> {
        self.send_chunk(vec![write], CHUNK).await?.remove(0)
    }

    /// Commits up to [`CHUNK`] writes together, behind interactive ones.
    pub async fn write_chunk(&self, writes: Vec<L::Write>) -> Result<Outcomes<L>> {
        let weight = writes.len();
        self.send_chunk(writes, weight).await
    }

    async fn send_chunk(&self, writes: Vec<L::Write>, weight: usize) -> Result<Outcomes<L>> {
        let (reply, outcomes) = oneshot::channel();
        self.chunks.send(Chunk { writes, weight, reply }).await.map_err(|_| Error::stopping())?;
        outcomes.await.map_err(|_| Error::stopping())?
    }
}

struct Committer<L> {
    log: ChangeLog,
    ledger: L,
    retention: Duration,
}

impl<L: Ledger> Committer<L> {
    async fn run(self, mut singles: mpsc::Receiver<Single<L>>, mut chunks: mpsc::Receiver<Chunk<L>>) {
        let mut batch = Vec::new();
        let mut streak = 0;
        let mut next_trim = std::pin::pin!(sleep_until(Instant::now()));
        loop {
            let chunk_is_due = streak >= BATCHES_PER_CHUNK && !chunks.is_empty();
            tokio::select! {
                biased;
                () = &mut next_trim => {
                    let unfinished = matches!(timeout(COMMIT_TIMEOUT, self.trim()).await, Ok(Ok(true)));
                    let pause = if unfinished { TRIM_PAUSE } else { TRIM_EVERY.min(self.retention) };
                    next_trim.as_mut().reset(Instant::now() + pause);
                }
                taken = singles.recv_many(&mut batch, MAX_BATCH), if !chunk_is_due => {
                    if taken == 0 {
                        return;
                    }
                    streak = streak.saturating_add(1);
                    self.commit_singles(&mut batch).await;
                }
                Some(first) = chunks.recv() => {
                    streak = 0;
                    self.commit_chunks(first, &mut chunks).await;
                }
            }
        }
    }

    async fn commit_singles(&self, batch: &mut Vec<Single<L>>) {
        let (writes, replies): (Vec<_>, Vec<_>) = batch.drain(..).filter(|(_, reply)| !reply.is_closed()).unzip();
        let outcomes = match self.commit(writes).await {
            Ok(outcomes) => outcomes,
            Err(error) => replies.iter().map(|_| Err(error.clone())).collect(),
        };
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
    }

    /// Small chunks share a commit, which ends with the one that brings it to half a [`CHUNK`].
    async fn commit_chunks(&self, first: Chunk<L>, waiting: &mut mpsc::Receiver<Chunk<L>>) {
        let (mut writes, mut replies, mut weight, mut next) = (Vec::new(), Vec::new(), 0, Some(first));
        while let Some(chunk) = next {
            weight += chunk.weight;
            replies.push((chunk.writes.len(), chunk.reply));
            writes.extend(chunk.writes);
            next = if weight < CHUNK / 2 { waiting.try_recv().ok() } else { None };
        }
        let mut outcomes = self.commit(writes).await.map(Vec::into_iter);
        for (count, reply) in replies {
            let _ = reply.send(outcomes.as_mut().map(|all| all.take(count).collect()).map_err(|error| error.clone()));
        }
    }

    async fn commit(&self, writes: Vec<L::Write>) -> Result<Outcomes<L>> {
        if writes.is_empty() {
            return Ok(Vec::new());
        }
        metrics::histogram!("fanline_writer_batch_size").record(writes.len() as f64);
        let transaction = async {
            let (txn, head) = self.log.lock().await?;
            let mut clock = Clock::resume(head.time, Micros::now());
            let Applied { outcomes, changes } = self.ledger.apply(&txn, &mut clock, writes).await?;
            if changes.is_empty() {
                self.log.make_durable(&txn).await?;
            } else {
                self.log.append(&txn, head.seq + 1, clock.tick(), &changes).await?;
            }
            txn.commit().await?;
            self.ledger.committed(changes);
            Ok(outcomes)
        };
        timeout(COMMIT_TIMEOUT, transaction).await?
    }

    /// Deletes some of what is older than the retention, and tells whether there may be more.
    async fn trim(&self) -> Result<bool> {
        let (txn, _) = self.log.lock().await?;
        let unfinished = self.log.trim(&txn, L::EXPIRING_TABLES, Micros::now().minus(self.retention)).await?;
        txn.commit().await?;
        Ok(unfinished)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::{
        Reason,
        log::{Poll, Position, Record},
        sql::{Database, IfAbsent},
    };

    /// Logs each number with its time. It refuses a negative one, and fails the batch on 0.
    struct Numbers;

    impl Ledger for Numbers {
        type Write = i32;
        type Outcome = Micros;
        type Change = i32;

        async fn apply(
            &self,
            _: &DatabaseTransaction,
            clock: &mut Clock,
            writes: Vec<i32>,
        ) -> Result<Applied<Micros, i32>> {
            if writes.contains(&0) {
                return Err(Error::stopping());
            }
            let decide = |&n: &i32| if n > 0 { Ok(clock.tick()) } else { Err(Error::invalid("n", "is negative")) };
            let outcomes = writes.iter().map(decide).collect();
            Ok(Applied { outcomes, changes: writes.into_iter().filter(|&n| n > 0).collect() })
        }
    }

    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

    async fn open(folder: &tempfile::TempDir) -> ChangeLog {
        let db = Database::connect(&format!("sqlite://{}/test.db", folder.path().display()), IfAbsent::Create)
            .await
            .unwrap();
        ChangeLog::create(&sea_orm_migration::SchemaManager::new(&db.writer().current()), "test").await.unwrap();
        ChangeLog::new(db, "test")
    }

    async fn start(log: &ChangeLog) -> Position {
        match log.read::<i32>(None, 100).await.unwrap() {
            Poll::Restart(position) => position,
            other => panic!("{other:?}"),
        }
    }

    async fn records(log: &ChangeLog) -> Vec<Record<i32>> {
        match log.read(Some(start(log).await), 100).await.unwrap() {
            Poll::Records { records, more: false } => records,
            other => panic!("{other:?}"),
        }
    }

    #[tokio::test]
    async fn waiting_writes_share_a_commit_and_a_refused_one_fails_alone() {
        let (folder, mut tasks) = (tempfile::tempdir().unwrap(), Tasks::default());
        let log = open(&folder).await;
        let writer = Writer::spawn(log.clone(), Numbers, WEEK, &mut tasks);

        let outcomes = join_all([1, -2, 3].map(|n| writer.write(n))).await;
        let refusals: Vec<_> = outcomes.iter().map(|outcome| outcome.as_ref().err().map(Error::reason)).collect();
        assert_eq!(refusals, [None, Some(Reason::InvalidField), None]);

        assert!(join_all([4, 0].map(|n| writer.write(n))).await.iter().all(Result::is_err));
        let chunks = join_all([vec![5, 6], vec![-7]].map(|chunk| writer.write_chunk(chunk))).await;
        let taken = |outcomes: Outcomes<Numbers>| outcomes.iter().map(Result::is_ok).collect::<Vec<_>>();
        assert_eq!(chunks.into_iter().flatten().map(taken).collect::<Vec<_>>(), [vec![true, true], vec![false]]);
        let logged: Vec<_> = records(&log).await.into_iter().map(|r| (r.position.seq, r.changes)).collect();
        assert_eq!(logged, [(1, vec![1, 3]), (2, vec![5, 6])]);
    }

    #[tokio::test]
    async fn two_replicas_leave_a_log_without_gaps_whose_times_rise() {
        let (folder, mut tasks) = (tempfile::tempdir().unwrap(), Tasks::default());
        let log = open(&folder).await;
        let writers = [log.clone(), open(&folder).await].map(|log| Writer::spawn(log, Numbers, WEEK, &mut tasks));
        join_all(writers.iter().map(async |writer| {
            for n in 1..=20 {
                writer.write(n).await.unwrap();
            }
        }))
        .await;

        let records = records(&log).await;
        assert!(records.iter().map(|record| record.position.seq).eq(1..=40));
        assert!(records.is_sorted_by(|a, b| a.position.time < b.position.time));
    }

    #[tokio::test]
    async fn a_new_reader_starts_a_bounded_number_of_records_and_bytes_back() {
        let folder = tempfile::tempdir().unwrap();
        let log = open(&folder).await;
        for (records, bytes, first) in [(1..=1030, 1, 6), (1031..=1040, 500_000, 1036), (1041..=1041, 5_000_000, 1041)]
        {
            let (txn, _) = log.lock().await.unwrap();
            for seq in records {
                log.append(&txn, seq, Micros(seq), &vec![0_u8; bytes]).await.unwrap();
            }
            txn.commit().await.unwrap();
            assert_eq!(start(&log).await.seq, first);
        }
    }

    #[tokio::test]
    async fn trimming_keeps_the_last_record_and_restarts_older_readers() {
        let folder = tempfile::tempdir().unwrap();
        let log = open(&folder).await;
        let genesis = start(&log).await;
        let committer = Committer { log: log.clone(), ledger: Numbers, retention: Duration::ZERO };
        for n in 1..=3 {
            committer.commit(vec![n]).await.unwrap();
        }
        let last = records(&log).await[2].position;

        committer.trim().await.unwrap();
        assert_eq!(log.read::<i32>(Some(genesis), 100).await, Ok(Poll::Restart(last)));
        assert_eq!(log.read::<i32>(Some(last), 100).await, Ok(Poll::Records { records: vec![], more: false }));
        let reused_number = Position { time: last.time.next(), ..last };
        assert_eq!(log.read::<i32>(Some(reused_number), 100).await, Ok(Poll::Restart(last)));
    }
}
