//! A pool of connections, with the settings that the promises and the speed depend on.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::RwLock;
use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DbBackend, DbErr, ExecResult, QueryResult, Statement,
    prelude::async_trait::async_trait,
    sqlx::{
        Executor,
        sqlite::{SqliteJournalMode, SqliteSynchronous},
    },
};
use tokio::time::timeout;

pub(super) const READERS: u32 = 6;
const WAIT: Duration = Duration::from_secs(5);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
const PREPARED_STATEMENTS: usize = 400;

/// Every statement is an index probe. Plans are made once and must stay probes as a table grows from empty.
/// A replica that freezes in a transaction loses its locks. A commit waits for the disk even if the server's do not.
/// A session that waits for a lock does not notice that we have left it behind, so the wait has an end.
const POSTGRES_SESSION: &str = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; \
    SET enable_bitmapscan = off; SET jit = off; SET default_transaction_isolation = 'read committed'; \
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '10s'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// Above its limit, MySQL cuts a list of ids short with no error.
pub(super) const MYSQL_SESSION: &str = "SET SESSION group_concat_max_len = 1073741824, SESSION lock_wait_timeout = 10";
/// READ COMMITTED lets the writer see what the previous holder of the head lock committed. MySQL can only take a frozen
/// replica's locks by closing any connection that is idle.
const MYSQL_WRITER_SESSION: &str = "SET SESSION transaction_isolation = 'READ-COMMITTED', \
    SESSION innodb_lock_wait_timeout = 10, SESSION wait_timeout = 5";

/// Outlasts a server that goes silent: no statement waits without end, and the connections can be left behind.
#[derive(Clone)]
pub struct Pool(Arc<State>);

struct State {
    options: ConnectOptions,
    backend: DbBackend,
    current: RwLock<DatabaseConnection>,
}

impl Pool {
    pub(super) async fn open(url: &str, is_writer: bool, may_create: bool) -> Result<Self, DbErr> {
        let options = options(url, is_writer, may_create);
        let current = connect(options.clone()).await?;
        Ok(Self(Arc::new(State { options, backend: current.get_database_backend(), current: current.into() })))
    }

    pub(crate) fn current(&self) -> DatabaseConnection {
        self.0.current.read().clone()
    }

    /// sqlx pings each connection that comes back, with no timeout. One to a lost host keeps its place until TCP gives up.
    pub(super) async fn renew(&self) -> Result<(), DbErr> {
        if self.0.backend != DbBackend::Sqlite {
            let mut options = self.0.options.clone();
            options.connect_lazy(true);
            let empty = connect(options).await?;
            *self.0.current.write() = empty;
        }
        Ok(())
    }
}

#[async_trait]
impl ConnectionTrait for Pool {
    fn get_database_backend(&self) -> DbBackend {
        self.0.backend
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        in_time(self.current().execute_raw(statement)).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        in_time(self.current().execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        in_time(self.current().query_one_raw(statement)).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        in_time(self.current().query_all_raw(statement)).await
    }
}

async fn in_time<T>(statement: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    let late = |_| DbErr::Custom(format!("no answer within {STATEMENT_TIMEOUT:?}"));
    timeout(STATEMENT_TIMEOUT, statement).await.map_err(late)?
}

async fn connect(options: ConnectOptions) -> Result<DatabaseConnection, DbErr> {
    // Unboxed, this future nests deeper than the compiler allows by default.
    sea_orm::Database::connect(options).boxed().await
}

fn options(url: &str, is_writer: bool, may_create: bool) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(if is_writer { 1 } else { READERS })
        .acquire_timeout(WAIT)
        .sqlx_logging(false)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .map_sqlx_sqlite_opts(move |sqlite| {
            let sqlite = sqlite.create_if_missing(may_create);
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
    options
}
