//! The baseline's SQL connections. They are held, since sqlx's pool adds a round trip to every use.

use std::{str::FromStr, sync::Mutex};

use sea_orm::{
    QueryResult,
    sqlx::{
        self, AssertSqlSafe, Connection as _, Executor, PgConnection, SqliteConnection,
        sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
    },
};
use tokio::sync::Semaphore;

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Id(i64),
    Bytes(&'a [u8]),
    /// For a query that ends in [`Sql::in_list`].
    Ids(&'a [i64]),
}

pub enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Connection {
    async fn open(url: &str) -> sqlx::Result<Self> {
        if !url.starts_with("sqlite:") {
            let mut postgres = PgConnection::connect(url).await?;
            postgres
                .execute("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off")
                .await?;
            return Ok(Self::Postgres(postgres));
        }
        let options = SqliteConnectOptions::from_str(url)?.create_if_missing(true).row_buffer_size(1024);
        let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
        let options = options.pragma("wal_autocheckpoint", "16000").pragma("cache_size", "-16000");
        let options = options.pragma("temp_store", "MEMORY").pragma("mmap_size", "1073741824");
        Ok(Self::Sqlite(SqliteConnection::connect_with(&options).await?))
    }

    pub async fn run(&mut self, sql: &str, args: &[Arg<'_>]) -> Vec<QueryResult> {
        macro_rules! fetch {
            ($on:expr, $sql:expr, $list:expr) => {{
                let mut query = sqlx::query(AssertSqlSafe($sql));
                for &arg in args {
                    query = match arg {
                        Arg::Id(id) => query.bind(id),
                        Arg::Bytes(bytes) => query.bind(bytes),
                        Arg::Ids(ids) => query.bind($list(ids)),
                    };
                }
                let rows = query.fetch_all($on).await.unwrap_or_else(|cause| panic!("{sql:.200}: {cause}"));
                rows.into_iter().map(QueryResult::from).collect()
            }};
        }
        match self {
            // With a bare parameter, SQLite may prepare the statement again each time.
            Self::Sqlite(sqlite) => fetch!(sqlite, sql.replace('$', "+$"), |ids| format!("{ids:?}")),
            Self::Postgres(postgres) => fetch!(postgres, sql, std::convert::identity),
        }
    }
}

pub struct Pool {
    idle: Mutex<Vec<Connection>>,
    turns: Semaphore,
}

impl Pool {
    async fn open(url: &str, size: usize) -> sqlx::Result<Self> {
        let mut idle = Vec::new();
        for _ in 0..size {
            idle.push(Connection::open(url).await?);
        }
        Ok(Self { idle: idle.into(), turns: Semaphore::new(size) })
    }

    pub async fn run(&self, sql: &str, args: &[Arg<'_>]) -> Vec<QueryResult> {
        let _turn = self.turns.acquire().await;
        let mut connection = self.idle.lock().unwrap().pop().unwrap();
        let rows = connection.run(sql, args).await;
        self.idle.lock().unwrap().push(connection);
        rows
    }
}

pub struct Sql {
    pub readers: Pool,
    pub writers: Pool,
    pub is_sqlite: bool,
}

impl Sql {
    /// SQLite has one writer. PostgreSQL has many, so that their commits share an fsync.
    pub async fn open(url: &str) -> sqlx::Result<Self> {
        let is_sqlite = url.starts_with("sqlite:");
        let writers = Pool::open(url, if is_sqlite { 1 } else { 16 }).await?;
        Ok(Self { readers: Pool::open(url, 6).await?, writers, is_sqlite })
    }

    /// Tests a column against the [`Arg::Ids`] in `$1`, in a statement that is prepared once for every length.
    pub fn in_list(&self) -> &'static str {
        if self.is_sqlite { "IN (SELECT value FROM json_each($1))" } else { "= ANY ($1)" }
    }

    /// An aggregate of a column of ids, since a row costs the driver more than an id does.
    pub fn id_list(&self, column: &str) -> String {
        if self.is_sqlite { format!("group_concat({column})") } else { format!("string_agg({column}::text, ',')") }
    }

    pub async fn read_id_list(&self, query: &str, args: &[Arg<'_>]) -> Vec<i64> {
        let list: Option<String> = self.readers.run(query, args).await[0].try_get_by_index(0).unwrap();
        fanline_shared::sql::parse_id_list(list.as_deref()).unwrap()
    }

    /// Runs `change`, and `count` if that touched a row, as one statement. On SQLite a trigger does the counting.
    pub async fn change_and_count(&self, change: &str, count: &str, args: [i64; 3]) -> bool {
        let sql = match self.is_sqlite {
            true => format!("{change} RETURNING $3"),
            false => format!("WITH done AS ({change} RETURNING $3) {count} AND EXISTS (SELECT FROM done) RETURNING 1"),
        };
        !self.writers.run(&sql, &args.map(Arg::Id)).await.is_empty()
    }
}
