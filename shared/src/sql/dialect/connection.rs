//! A service's database: opening it, its transactions and its migrations.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, IsolationLevel, RuntimeErr, SqliteTransactionMode,
    TransactionOptions, TransactionTrait, sqlx,
};
use sea_orm_migration::MigratorTrait;
use tokio::sync::Semaphore;

use super::pool::{MYSQL_SESSION, Pool, READERS};
use crate::backlog;

/// The writer has a connection of its own, so that reads cannot hold it up.
#[derive(Clone)]
pub struct Database {
    writer: Pool,
    readers: Pool,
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
        let may_create = if_absent != IfAbsent::Fail;
        loop {
            let pools = async {
                Ok::<_, DbErr>(Self {
                    writer: Pool::open(url, true, may_create).await?,
                    readers: Pool::open(url, false, may_create).await?,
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
        let txn = self.readers.current().begin_with_config(isolation, None).await?;
        lift_idle_limit(&txn).await?;
        Ok(txn)
    }

    pub fn readers(&self) -> &Pool {
        &self.readers
    }

    /// For a read that no cache of this service batches. Such reads queue here, where the wait counts against a call's
    /// deadline, and not in the pool, where they would hold up the batches.
    pub async fn in_turn<T>(&self, read: impl Future<Output = crate::Result<T>>) -> crate::Result<T> {
        let _turn = backlog::queue_for(&self.turns).await?;
        read.await
    }

    /// For when the server may have moved, so that no connection can be trusted.
    pub(crate) async fn renew(&self) -> Result<(), DbErr> {
        self.writer.renew().await?;
        self.readers.renew().await
    }

    #[cfg(test)]
    pub(crate) fn writer(&self) -> &Pool {
        &self.writer
    }

    /// On SQLite, a transaction that reads first and locks later fails if another has written meanwhile.
    pub(crate) async fn begin_write(&self) -> Result<DatabaseTransaction, DbErr> {
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode, ..Default::default() };
        let begun = self.writer.current().begin_with_options(options).await;
        if let Err(DbErr::ConnectionAcquire(_)) = begun {
            self.writer.renew().await?;
        }
        begun
    }

    /// Brings the schema up to date, under a lock, since replicas start together. It waits for locks as long as it must.
    pub async fn migrate<M: MigratorTrait>(&self) -> anyhow::Result<()> {
        let backend = self.writer.get_database_backend();
        let migration = async {
            let txn = self.begin_write().await?;
            let lock = match backend {
                DbBackend::Postgres => "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('fanline'))",
                DbBackend::MySql => "SET SESSION lock_wait_timeout = DEFAULT; DO GET_LOCK('fanline', -1)",
                _ => "SELECT 1",
            };
            txn.execute_unprepared(lock).await?;
            M::up(&txn, None).await?;
            txn.commit().await?;
            if backend == DbBackend::MySql {
                self.writer.execute_unprepared(&format!("DO RELEASE_LOCK('fanline'); {MYSQL_SESSION}")).await?;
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
