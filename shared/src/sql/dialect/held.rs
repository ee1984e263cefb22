use std::sync::Arc;

use sea_orm::{
    ConnectionTrait, DbBackend, DbErr, QueryResult, RuntimeErr,
    sqlx::{self, AssertSqlSafe, MySqlConnection, PgConnection, SqliteConnection},
};

use super::{connection::Database, pool::Pool, write_parameters};

/// One query on a connection kept out of the pool, which would add a round trip to every use.
pub struct HeldConnection {
    pool: Pool,
    sql: Arc<str>,
    held: Option<Connection>,
}

enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

impl HeldConnection {
    pub fn new(db: &Database, sql: &str) -> Self {
        let sql = write_parameters(db.readers().get_database_backend(), sql).into();
        Self { pool: db.readers().clone(), sql, held: None }
    }

    /// A connection that fails, or whose query is cancelled, is dropped.
    pub async fn query(&mut self, values: [i64; 2]) -> Result<Vec<QueryResult>, DbErr> {
        if let Some(connection) = self.held.take()
            && let Ok(rows) = self.query_on(connection, values).await
        {
            return Ok(rows);
        }
        let afresh = async {
            let pool = self.pool.current();
            let connection = match pool.get_database_backend() {
                DbBackend::Postgres => {
                    Connection::Postgres(pool.get_postgres_connection_pool().acquire().await?.detach())
                }
                DbBackend::MySql => Connection::MySql(pool.get_mysql_connection_pool().acquire().await?.detach()),
                _ => Connection::Sqlite(pool.get_sqlite_connection_pool().acquire().await?.detach()),
            };
            self.query_on(connection, values).await
        };
        afresh.await.map_err(|cause| DbErr::Query(RuntimeErr::SqlxError(cause.into())))
    }

    async fn query_on(&mut self, mut connection: Connection, [a, b]: [i64; 2]) -> sqlx::Result<Vec<QueryResult>> {
        macro_rules! fetch {
            ($on:expr) => {{
                let rows = sqlx::query(AssertSqlSafe(self.sql.clone())).bind(a).bind(b).fetch_all($on).await?;
                rows.into_iter().map(QueryResult::from).collect()
            }};
        }
        let rows = match &mut connection {
            Connection::Sqlite(sqlite) => fetch!(sqlite),
            Connection::Postgres(postgres) => fetch!(postgres),
            Connection::MySql(mysql) => fetch!(mysql),
        };
        self.held = Some(connection);
        Ok(rows)
    }
}
