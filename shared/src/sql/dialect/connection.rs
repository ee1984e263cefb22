//! Opens a database with the settings that the promises and the speed depend on.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use futures_util::FutureExt;
use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, IsolationLevel,
    RuntimeErr, SqliteTransactionMode, TransactionOptions, TransactionTrait,
    sqlx::{
        self, Executor,
        sqlite::{SqliteJournalMode, SqliteSynchronous},
    },
};
use sea_orm_migration::MigratorTrait;
use tokio::sync::Semaphore;

use crate::backlog;

const READERS: u32 = 6;
const WAIT: Duration = Duration::from_secs(5);
const PREPARED_STATEMENTS: usize = 400;

/// Every statement is an index probe. Plans are made once and must stay probes as a table grows from empty.
/// A replica that freezes in a transaction loses its locks. A commit waits for the disk even if the server's do not.
const POSTGRES_SESSION: &str = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; \
    SET enable_bitmapscan = off; SET jit = off; SET default_transaction_isolation = 'read committed'; \
    SET idle_in_transaction_session_timeout = '5s'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// Above its limit, MySQL cuts a list of ids short with no error.
const MYSQL_SESSION: &str = "SET SESSION group_concat_max_len = 1073741824";
/// READ COMMITTED lets the writer see what the previous holder of the head lock committed. MySQL can only take a frozen
/// replica's locks by closing any connection that is idle.
const MYSQL_WRITER_SESSION: &str = "SET SESSION transaction_isolation = 'READ-COMMITTED', \
    SESSION innodb_lock_wait_timeout = 10, SESSION wait_timeout = 5";

/// The writer has a connection of its own, so that reads cannot hold it up.
#[derive(Clone)]
pub struct Database {
    writer: DatabaseConnection,
    readers: DatabaseConnection,
    turns: Arc<Semaphore>,
}

/// What to do about a database that is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Fail,
    /// Only SQLite's file can be.
    Create,
    /// Also waits for a server that is not up yet. A wrong password or name is still an error.
    CreateOrWait,
}

impl Database {
    pub async fn connect(url: &str, if_absent: IfAbsent) -> anyhow::Result<Self> {
        if !["sqlite:", "postgres://", "postgresql://", "mysql://"].iter().any(|scheme| url.starts_with(scheme)) {
            bail!("FANLINE_DATABASE_URL must start with sqlite://, postgres:// or mysql://");
        }
        if url.starts_with("sqlite:") && (url.contains(":memory:") || url.contains("mode=memory")) {
            bail!("SQLite needs a file, as in sqlite://fanline.db: a database in memory would lose every write");
        }
        loop {
            let pools = async {
                Ok::<_, DbErr>(Self {
                    writer: pool(url, true, if_absent).await?,
                    readers: pool(url, false, if_absent).await?,
                    turns: Semaphore::new(READERS as usize).into(),
                })
            };
            let cause = match pools.await {
                Ok(db) => return Ok(db),
                Err(cause) => cause,
            };
            // The driver quotes a URL that it cannot parse, password and all.
            let words = cause.to_string().replace(url, "…");
            if if_absent != IfAbsent::CreateOrWait || !may_pass(&cause) {
                let file = url.strip_prefix("sqlite://").map(|path| format!(" {path:?}")).unwrap_or_default();
                bail!("cannot open the database{file}: {words}");
            }
            tracing::warn!(cause = words, "waiting for the database");
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// A transaction that sees one instant, however long it takes.
    pub(crate) async fn begin_snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
        let isolation =
            Some(IsolationLevel::RepeatableRead).filter(|_| self.readers.get_database_backend() != DbBackend::Sqlite);
        let txn = self.readers.begin_with_config(isolation, None).await?;
        lift_idle_limit(&txn).await?;
        Ok(txn)
    }

    pub fn readers(&self) -> &DatabaseConnection {
        &self.readers
    }

    /// For a read that no cache of this service batches. Such reads queue here, where the wait counts against a call's
    /// deadline, and not in the pool, where they would hold up the batches.
    pub async fn in_turn<T>(&self, read: impl Future<Output = crate::Result<T>>) -> crate::Result<T> {
        let _turn = backlog::queue_for(&self.turns).await?;
        read.await
    }

    #[cfg(test)]
    pub(crate) fn writer(&self) -> &DatabaseConnection {
        &self.writer
    }

    /// On SQLite, a transaction that reads first and locks later fails if another has written meanwhile.
    pub(crate) async fn begin_write(&self) -> Result<DatabaseTransaction, DbErr> {
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        self.writer.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await
    }

    /// Brings the schema up to date, under a lock, since replicas start together.
    pub async fn migrate<M: MigratorTrait>(&self) -> anyhow::Result<()> {
        let backend = self.writer.get_database_backend();
        let migration = async {
            let txn = self.begin_write().await?;
            match backend {
                DbBackend::Postgres => txn.execute_unprepared("SELECT pg_advisory_xact_lock(hashtext('fanline'))"),
                DbBackend::MySql => txn.execute_unprepared("DO GET_LOCK('fanline', -1)"),
                _ => txn.execute_unprepared("SELECT 1"),
            }
            .await?;
            M::up(&txn, None).await?;
            txn.commit().await?;
            if backend == DbBackend::MySql {
                self.writer.execute_unprepared("DO RELEASE_LOCK('fanline')").await?;
            }
            Ok::<_, DbErr>(())
        };
        migration.await.context("cannot migrate the database")
    }
}

/// For a transaction that waits on a file between its statements.
pub(crate) async fn lift_idle_limit(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    let statement = match txn.get_database_backend() {
        DbBackend::Postgres => "SET LOCAL idle_in_transaction_session_timeout = 0",
        DbBackend::MySql => "SET SESSION wait_timeout = 28800, SESSION net_write_timeout = 28800",
        _ => return Ok(()),
    };
    txn.execute_unprepared(statement).await.map(drop)
}

fn may_pass(cause: &DbErr) -> bool {
    const SQLITE_BUSY: [&str; 2] = ["5", "261"];
    let DbErr::Conn(RuntimeErr::SqlxError(cause)) = cause else { return matches!(cause, DbErr::ConnectionAcquire(_)) };
    match &**cause {
        sqlx::Error::Database(refusal) => refusal.code().is_some_and(|code| SQLITE_BUSY.contains(&&*code)),
        cause => matches!(cause, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut),
    }
}

async fn pool(url: &str, is_writer: bool, if_absent: IfAbsent) -> Result<DatabaseConnection, DbErr> {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(if is_writer { 1 } else { READERS })
        .acquire_timeout(WAIT)
        .sqlx_logging(false)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .map_sqlx_sqlite_opts(move |sqlite| {
            let sqlite = sqlite.create_if_missing(if_absent != IfAbsent::Fail);
            let sqlite = sqlite.busy_timeout(WAIT).statement_cache_capacity(PREPARED_STATEMENTS);
            let durable = sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
            // On macOS, a plain fsync stops at the disk's cache.
            let durable = durable.pragma("fullfsync", "ON");
            // Each checkpoint copies a page once however often it was written, so rarer ones copy less.
            let tuned = durable.pragma("wal_autocheckpoint", "16000").pragma("cache_size", "-16000");
            // Every commit empties the readers' page caches, but not a mapping.
            tuned.pragma("mmap_size", "1073741824").pragma("temp_store", "MEMORY").row_buffer_size(1024)
        })
        .map_sqlx_postgres_pool_opts(|pool| {
            pool.after_connect(|conn, _| Box::pin(async { conn.execute(POSTGRES_SESSION).await.map(drop) }))
        })
        .map_sqlx_mysql_opts(|mysql| mysql.statement_cache_capacity(PREPARED_STATEMENTS))
        .map_sqlx_mysql_pool_opts(move |pool| {
            let session = if is_writer { &[MYSQL_SESSION, MYSQL_WRITER_SESSION][..] } else { &[MYSQL_SESSION] };
            pool.after_connect(move |conn, _| {
                Box::pin(async move {
                    for &statement in session {
                        conn.execute(statement).await?;
                    }
                    Ok(())
                })
            })
        });
    // Unboxed, this future nests deeper than the compiler allows by default.
    sea_orm::Database::connect(options).boxed().await
}
