//! Reads the first rows of many owners at once, touching no more of each owner's rows than it may return.

use std::cmp::Reverse;

use sea_orm::{ConnectionTrait, DbBackend, DbErr, EntityTrait, IdenStatic, Value};

use super::{
    column_arrays, for_each_key, lengths, names, repeat,
    rows::{id_list, read_id_list},
    statement,
};
use crate::Micros;

const OWNERS_PER_UNION: usize = 32;

/// An index on `(owner…, time, id)`, read as one run of rows for each owner.
pub struct Runs<E: EntityTrait, const N: usize> {
    pub owner: [E::Column; N],
    pub time: E::Column,
    pub id: E::Column,
    pub order: Order,
    /// Nothing, or `AND` and a condition.
    pub filter: &'static str,
    /// Where a read that goes newest first stops.
    pub oldest: Micros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

/// Only what the index holds, so that the table itself is not read.
pub struct RunRow {
    /// The last of the owner's columns.
    pub owner: i64,
    pub time: Micros,
    pub id: i64,
}

/// A `(time, id)` to go on after, or `None` for the start.
type After = Option<(i64, i64)>;

impl<E: EntityTrait, const N: usize> Runs<E, N> {
    pub const fn newest_first(owner: [E::Column; N], time: E::Column, id: E::Column) -> Self {
        Self { owner, time, id, order: Order::NewestFirst, filter: "", oldest: Micros(0) }
    }

    /// Each owner's first `limit` rows, all in order.
    pub async fn first_of_each(
        &self,
        db: &impl ConnectionTrait,
        owners: &[[Value; N]],
        limit: usize,
    ) -> Result<Vec<RunRow>, DbErr> {
        self.read(db, owners, None, limit, false).await
    }

    /// The next `limit` rows of all the owners together, in order, and with many owners perhaps some later ones.
    pub async fn next(
        &self,
        db: &impl ConnectionTrait,
        owners: &[[Value; N]],
        after: After,
        limit: usize,
    ) -> Result<Vec<RunRow>, DbErr> {
        self.read(db, owners, after, limit, true).await
    }

    async fn read(
        &self,
        db: &impl ConnectionTrait,
        owners: &[[Value; N]],
        after: After,
        limit: usize,
        limit_together: bool,
    ) -> Result<Vec<RunRow>, DbErr> {
        let backend = db.get_database_backend();
        let (owner, time, id, filter) = (names(self.owner), self.time.as_str(), self.id.as_str(), self.filter);
        let select = format!("SELECT {}, {time}, {id} FROM {} t", owner[N - 1], E::default().table_name());
        let (past, way, start) = match self.order {
            Order::NewestFirst => ('<', "DESC", i64::MAX),
            Order::OldestFirst => ('>', "ASC", i64::MIN),
        };
        let (after_time, after_id) = after.unwrap_or((start, start));
        let first = format!("ORDER BY {time} {way}, {id} {way} LIMIT ?");
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        // MySQL does not seek an index with a row comparison.
        let (rest, bounds) = match backend {
            DbBackend::MySql => (
                format!("{filter} AND ({time} {past} ? OR {time} = ? AND {id} {past} ?) {first}"),
                vec![self.oldest.0, after_time, after_time, after_id, limit],
            ),
            _ => (
                format!("{filter} AND ({time}, {id}) {past} (?, ?) {first}"),
                vec![self.oldest.0, after_time, after_id, limit],
            ),
        };
        // Two lower bounds would leave the planner to choose which one to seek.
        let (rest, skipped) = match self.order {
            Order::NewestFirst => (format!("AND {time} >= ? {rest}"), 0),
            Order::OldestFirst => (rest, 1),
        };
        let bounds: Vec<Value> = bounds.into_iter().skip(skipped).map(Value::from).collect();

        let mut queries = Vec::new();
        if backend == DbBackend::Postgres && !owners.is_empty() {
            let arrays = column_arrays(owners.as_flattened().to_vec(), N);
            queries.push((for_each_key(&select, &owner, &rest), [arrays, bounds].concat()));
        } else {
            let run = format!("SELECT * FROM ({select} WHERE {} = ? {rest}) run", owner.join(" = ? AND "));
            let mut left = owners.iter();
            for length in lengths(owners.len(), OWNERS_PER_UNION) {
                let values = left.by_ref().take(length).flat_map(|owner| owner.iter().chain(&bounds).cloned());
                queries.push((repeat(&run, length, " UNION ALL "), values.collect()));
            }
        }

        let mut found = Vec::new();
        for (mut sql, mut values) in queries {
            if limit_together {
                sql = format!("{sql} {first}");
                values.push(limit.into());
            }
            let sql = format!("SELECT {} FROM ({sql}) runs", id_list(db, &[owner[N - 1], time, id]));
            let numbers = read_id_list::<i64>(db, statement(db, &sql, values)).await?;
            found.extend(numbers.as_chunks().0.iter().map(|&[owner, time, id]| RunRow {
                owner,
                time: Micros(time),
                id,
            }));
        }
        match self.order {
            Order::NewestFirst => found.sort_unstable_by_key(|row| Reverse((row.time, row.id))),
            Order::OldestFirst => found.sort_unstable_by_key(|row| (row.time, row.id)),
        }
        Ok(found)
    }
}
