//! A service's change log: the tables `<service>_head` and `<service>_log`.

use std::time::{Duration, Instant};

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbErr, QueryResult, Statement, Value};
use sea_orm_migration::SchemaManager;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Database, Table,
    dialect::{self, held::HeldConnection},
};
use crate::{
    Error, Micros, Result,
    log::{Poll, Position, Record},
    tail::Source,
};

/// How many records a tail reads at a time. One of an import takes a few hundred kB.
pub const RECORDS_PER_POLL: usize = 32;
/// A tail starts this far back, so that it knows the positions that other views of the log have reached.
const BACKLOG_RECORDS: usize = 1024;
/// Reads wait for the backlog, and that many records of an import would take seconds.
const BACKLOG_BYTES: usize = 2 << 20;
const ROWS_PER_TRIM: i64 = 500;
/// Polls may fail as fast as calls arrive.
const RENEW_EVERY: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct ChangeLog {
    db: Database,
    service: &'static str,
}

impl ChangeLog {
    /// For a service's first migration. The log starts with an empty record, so it always has a position.
    pub async fn create(schema: &SchemaManager<'_>, service: &str) -> Result<(), DbErr> {
        let (head, log) = (format!("{service}_head"), format!("{service}_log"));
        Table::new(schema, &head).key(["id"]).integers(["deployment", "seq", "log_time"]).create().await?;
        Table::new(schema, &log).key(["seq"]).integers(["log_time"]).bytes(["changes"]).create().await?;

        let db = schema.get_connection();
        if db.query_one_raw(dialect::statement(db, &format!("SELECT id FROM {head}"), [])).await?.is_none() {
            let (deployment, now) = (rand::random_range(0..i64::MAX), Micros::now());
            let genesis = format!("INSERT INTO {log} (seq, log_time, changes) VALUES (0, ?, ?)");
            db.execute_raw(dialect::statement(db, &genesis, [now.into(), encode::<()>(&[]).into()])).await?;
            let row = format!("INSERT INTO {head} (id, deployment, seq, log_time) VALUES (1, ?, 0, ?)");
            db.execute_raw(dialect::statement(db, &row, [deployment.into(), now.into()])).await?;
        }
        Ok(())
    }

    pub fn new(db: Database, service: &'static str) -> Self {
        Self { db, service }
    }

    pub(crate) fn service(&self) -> &'static str {
        self.service
    }

    /// A random name that the database keeps, so that deployments can share one Redis.
    pub async fn deployment(&self) -> Result<String, DbErr> {
        let query = self.statement(&format!("SELECT deployment FROM {}_head", self.service), []);
        let id: i64 = required(self.db.readers().query_one_raw(query).await?)?.try_get_by_index(0)?;
        Ok(format!("{:012x}", id & 0xffff_ffff_ffff))
    }

    /// Begins a write transaction, and returns the head's position once no other replica can move it.
    pub(crate) async fn lock(&self) -> Result<(DatabaseTransaction, Position), DbErr> {
        let txn = self.db.begin_write().await?;
        let sql = format!("SELECT seq, log_time FROM {}_head WHERE id = 1{}", self.service, dialect::for_update(&txn));
        let head = position(&required(txn.query_one_raw(self.statement(&sql, [])).await?)?)?;
        Ok((txn, head))
    }

    /// Begins a read of one instant, and returns the position that it sees.
    pub(crate) async fn snapshot(&self) -> Result<(DatabaseTransaction, Position), DbErr> {
        let txn = self.db.begin_snapshot().await?;
        let sql = format!("SELECT seq, log_time FROM {}_log ORDER BY seq DESC LIMIT 1", self.service);
        let head = position(&required(txn.query_one_raw(self.statement(&sql, [])).await?)?)?;
        Ok((txn, head))
    }

    /// Replaces the whole log with one empty record, and sets the clock that the next writer goes on from.
    pub(crate) async fn start_at(
        &self,
        txn: &DatabaseTransaction,
        position: Position,
        clock: Micros,
    ) -> Result<(), DbErr> {
        txn.execute_raw(self.statement(&format!("DELETE FROM {}_log", self.service), [])).await?;
        self.append::<()>(txn, position.seq, position.time, &[]).await?;
        let sql = format!("UPDATE {}_head SET log_time = ? WHERE id = 1", self.service);
        txn.execute_raw(self.statement(&sql, [clock.into()])).await.map(drop)
    }

    pub(crate) async fn append<C: Serialize>(
        &self,
        txn: &DatabaseTransaction,
        seq: i64,
        time: Micros,
        changes: &[C],
    ) -> Result<(), DbErr> {
        let record = format!("INSERT INTO {}_log (seq, log_time, changes) VALUES (?, ?, ?)", self.service);
        txn.execute_raw(self.statement(&record, [seq.into(), time.into(), encode(changes).into()])).await?;
        let head = format!("UPDATE {}_head SET seq = ?, log_time = ? WHERE id = 1", self.service);
        txn.execute_raw(self.statement(&head, [seq.into(), time.into()])).await?;
        Ok(())
    }

    /// For a transaction that logs nothing. It may answer a repeat from a commit that is not on disk yet, and only a
    /// write of its own waits for that.
    pub(crate) async fn make_durable(&self, txn: &DatabaseTransaction) -> Result<(), DbErr> {
        if dialect::shows_commits_before_syncing(txn) {
            let sql = format!("UPDATE {}_head SET log_time = log_time + 1 WHERE id = 1", self.service);
            txn.execute_raw(self.statement(&sql, [])).await?;
        }
        Ok(())
    }

    /// Deletes a bounded number of records and `expiring` rows from before `cutoff`; tells whether more may be left.
    pub(crate) async fn trim(
        &self,
        txn: &DatabaseTransaction,
        expiring: &[&str],
        cutoff: Micros,
    ) -> Result<bool, DbErr> {
        let log = format!("{}_log", self.service);
        // The newest old record stays: it is the position of a reader who has missed nothing.
        let log = [(log.as_str(), "seq", "log_time", "<")];
        let others = expiring.iter().map(|&table| (table, "remove_time", "remove_time", "<="));
        let mut unfinished = false;
        for (table, order, time, below) in log.into_iter().chain(others).collect::<Vec<_>>() {
            let oldest =
                format!("SELECT {order} AS place, {time} AS age FROM {table} ORDER BY 1 LIMIT {ROWS_PER_TRIM}");
            let sql = format!("SELECT max(place), count(*) FROM ({oldest}) oldest WHERE age <= ?");
            let row = required(txn.query_one_raw(self.statement(&sql, [cutoff.into()])).await?)?;
            if let (Some(last), count) = row.try_get_many_by_index::<(Option<i64>, i64)>()? {
                let sql = format!("DELETE FROM {table} WHERE {order} {below} ?");
                txn.execute_raw(self.statement(&sql, [last.into()])).await?;
                unfinished |= count == ROWS_PER_TRIM;
            }
        }
        Ok(unfinished)
    }

    /// For a client's stream, of which there may be many.
    pub(crate) async fn read_in_turn<C: DeserializeOwned>(&self, after: Position, most: usize) -> Result<Poll<C>> {
        self.db.in_turn(self.read(Some(after), most)).await
    }

    /// Reads on a pooled connection. A tail uses a [`LogSource`].
    pub async fn read<C: DeserializeOwned>(&self, after: Option<Position>, most: usize) -> Result<Poll<C>> {
        let Some(after) = after else { return self.restart().await };
        let query = self.statement(&self.read_sql(most), [after.seq.into(), after.seq.into()]);
        self.records(after, most, self.db.readers().query_all_raw(query).await?).await
    }

    /// The reader's own record comes first, without its changes, as proof that its position is still in the log.
    fn read_sql(&self, most: usize) -> String {
        let (columns, service) = ("seq, log_time, CASE WHEN seq > ? THEN changes END", self.service);
        format!("SELECT {columns} FROM {service}_log WHERE seq >= ? ORDER BY seq LIMIT {}", most + 1)
    }

    async fn records<C: DeserializeOwned>(
        &self,
        after: Position,
        most: usize,
        rows: Vec<QueryResult>,
    ) -> Result<Poll<C>> {
        if rows.first().map(position).transpose()? != Some(after) {
            return self.restart().await;
        }
        let record = |row: &QueryResult| {
            let changes = postcard::from_bytes(&row.try_get_by_index::<Vec<u8>>(2)?)
                .map_err(|cause| Error::unavailable("the change log", cause))?;
            Ok(Record { position: position(row)?, changes })
        };
        let records = rows[1..].iter().map(record).collect::<Result<_>>()?;
        Ok(Poll::Records { records, more: rows.len() > most })
    }

    async fn restart<C>(&self) -> Result<Poll<C>> {
        let sizes = format!("SELECT seq, log_time, length(changes) AS bytes FROM {}_log", self.service);
        let newest = format!("{sizes} ORDER BY seq DESC LIMIT {}", BACKLOG_RECORDS + 1);
        let later = "sum(bytes) OVER (ORDER BY seq DESC) - bytes AS later";
        let starts = format!("SELECT seq, log_time, {later} FROM ({newest}) newest");
        let sql =
            format!("SELECT seq, log_time FROM ({starts}) starts WHERE later <= {BACKLOG_BYTES} ORDER BY seq LIMIT 1");
        let row = required(self.db.readers().query_one_raw(self.statement(&sql, [])).await?)?;
        Ok(Poll::Restart(position(&row)?))
    }

    pub fn source<C>(&self) -> LogSource<C> {
        let connection = HeldConnection::new(&self.db, &self.read_sql(RECORDS_PER_POLL));
        LogSource {
            log: self.clone(),
            connection,
            was_answered: true,
            renewed: None,
            changes: std::marker::PhantomData,
        }
    }

    fn statement(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
        dialect::statement(self.db.readers(), sql, values)
    }
}

/// Polls the log on a connection of its own.
pub struct LogSource<C> {
    log: ChangeLog,
    connection: HeldConnection,
    /// Of the last poll. A tail polls all the time, so it is the one to notice a server that has gone silent.
    was_answered: bool,
    renewed: Option<Instant>,
    changes: std::marker::PhantomData<C>,
}

impl<C: DeserializeOwned + Send + Sync + 'static> Source for LogSource<C> {
    type Change = C;

    async fn poll(&mut self, after: Option<Position>) -> Result<Poll<C>> {
        if !std::mem::take(&mut self.was_answered) && self.renewed.is_none_or(|time| time.elapsed() > RENEW_EVERY) {
            self.renewed = Some(Instant::now());
            self.log.db.renew().await?;
        }
        let poll = match after {
            Some(after) => {
                let rows = self.connection.query([after.seq, after.seq]).await?;
                self.log.records(after, RECORDS_PER_POLL, rows).await?
            }
            None => self.log.restart().await?,
        };
        self.was_answered = true;
        Ok(poll)
    }
}

fn encode<C: Serialize>(changes: &[C]) -> Vec<u8> {
    postcard::to_stdvec(changes).expect("changes are plain data")
}

fn position(row: &QueryResult) -> Result<Position, DbErr> {
    Ok(Position { seq: row.try_get_by_index(0)?, time: row.try_get_by_index(1)? })
}

fn required(row: Option<QueryResult>) -> Result<QueryResult, DbErr> {
    row.ok_or_else(|| DbErr::RecordNotFound("the change log has lost its head".into()))
}
