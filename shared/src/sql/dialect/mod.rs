//! Everything that differs between SQLite, PostgreSQL and MySQL.
//!
//! Statements here are text, because sea-query cannot express array parameters or per-key limits on all three.
//! Only names from entities go into that text; every value is bound.

pub mod connection;
pub mod held;
pub mod pool;
pub mod rows;
pub mod runs;
pub mod schema;

use std::fmt::Write;

use sea_orm::{ConnectionTrait, DbBackend, IdenStatic, Statement, Value};

/// A statement from text whose parameters are all written `?`.
pub fn statement(db: &impl ConnectionTrait, sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
    let backend = db.get_database_backend();
    Statement::from_sql_and_values(backend, write_parameters(backend, sql), values)
}

fn write_parameters(backend: DbBackend, sql: &str) -> String {
    match backend {
        // If its planner has looked at a bare parameter, SQLite prepares the statement again each time that it runs.
        DbBackend::Sqlite => sql.replace('?', "+?"),
        DbBackend::Postgres => {
            let mut pieces = sql.split('?');
            let mut numbered = pieces.next().unwrap_or_default().to_owned();
            for (number, piece) in (1..).zip(pieces) {
                let _ = write!(numbered, "${number}{piece}");
            }
            numbered
        }
        _ => sql.to_owned(),
    }
}

/// SQLite has no row locks; its write transactions begin by locking the file.
pub fn for_update(db: &impl ConnectionTrait) -> &'static str {
    if db.get_database_backend() == DbBackend::Sqlite { "" } else { " FOR UPDATE" }
}

/// InnoDB releases a transaction's locks before it flushes its log.
pub fn shows_commits_before_syncing(db: &impl ConnectionTrait) -> bool {
    db.get_database_backend() == DbBackend::MySql
}

fn names(columns: impl IntoIterator<Item = impl IdenStatic>) -> Vec<&'static str> {
    columns.into_iter().map(|column| column.as_str()).collect()
}

fn repeat(item: &str, count: usize, separator: &str) -> String {
    vec![item; count].join(separator)
}

/// Splits a list into at most `most` rows a statement, using few lengths, since each length is prepared anew.
fn lengths(mut left: usize, most: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let length = if left < 16 { left } else { left.min(most) / 16 * 16 };
        left -= length;
        (length > 0).then_some(length)
    })
}

/// For PostgreSQL: row-major values as one array a column, so that one statement serves any number of rows.
fn column_arrays(values: Vec<Value>, width: usize) -> Vec<Value> {
    let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(values.len() / width)).collect();
    for (index, value) in values.into_iter().enumerate() {
        columns[index % width].push(value);
    }
    columns.into_iter().map(|column| Value::Array(column[0].array_type(), Some(Box::new(column)))).collect()
}

/// For PostgreSQL: runs `select … WHERE` once for each key, as the table `found`. The caller ends the subquery with a
/// limit or offset. That keeps it an index probe even when the plan was made while the table was empty.
fn for_each_key(select: &str, keys: &[&str], rest: &str) -> String {
    let matches: Vec<_> = keys.iter().map(|key| format!("t.{key} = wanted.{key}")).collect();
    let (arrays, keys, matches) = (repeat("?", keys.len(), ", "), keys.join(", "), matches.join(" AND "));
    format!("SELECT found.* FROM unnest({arrays}) wanted ({keys}), LATERAL ({select} WHERE {matches} {rest}) found")
}
