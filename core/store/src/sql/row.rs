//! A row from either database.

use std::sync::Arc;

use rusqlite::types::Value;

use super::{Cell, FromCell};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Row {
    pub(super) names: Arc<[Box<str>]>,
    pub(super) values: Vec<Value>,
}

impl Row {
    pub(crate) fn get<T: FromCell>(&self, column: &'static str) -> Result<T> {
        T::from_cell(self.cell(column, &T::NULL)?).map_err(|cause| Error::Unreadable { column, cause })
    }

    /// Of the same kind as `like`.
    pub(crate) fn cell(&self, column: &str, like: &Cell) -> Result<Cell> {
        // A query's names may repeat, and then the last counts.
        let value = self.names.iter().rposition(|name| **name == *column).and_then(|at| self.values.get(at));
        match (value, like) {
            (Some(Value::Null), null) => Ok(null.clone()),
            (Some(Value::Integer(number)), Cell::Int(_)) => Ok(Cell::Int(Some(*number))),
            (Some(Value::Text(text)), Cell::Text(_)) => Ok(Cell::Text(Some(text.clone()))),
            (Some(Value::Text(text)), Cell::Bytes(_)) => Ok(Cell::Bytes(Some(text.clone().into()))),
            (Some(Value::Blob(bytes)), Cell::Bytes(_)) => Ok(Cell::Bytes(Some(bytes.clone()))),
            _ => Err(Error::Database(format!("the column {column} is missing, or of another type").into())),
        }
    }
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self>;
}

/// A query for a single value names its column `value`.
impl<T: FromCell> FromRow for T {
    fn from_row(row: &Row) -> Result<Self> {
        row.get("value")
    }
}
