//! The tables as the database itself describes them.

use super::Class;
use super::session::Session;
use crate::sql::{args, record};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    /// `None` for a table that is not Baton's.
    pub class: Option<Class>,
    /// Empty for a table that no archive has.
    pub columns: Vec<Column>,
    refers_to: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    /// Its place in the primary key, from 1, or else 0.
    pub(super) key: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Text,
    Bytes,
}

record! {
    Described {
        name: String,
        kind: String,
        key: i64,
    }
}

struct Queries {
    tables: &'static str,
    columns: &'static str,
    refers_to: &'static str,
}

const SQLITE: Queries = Queries {
    tables: "SELECT name AS value FROM pragma_table_list
             WHERE schema = 'main' AND type IN ('table', 'virtual') AND substr(name, 1, 7) <> 'sqlite_'",
    columns: "SELECT name, lower(type) AS kind, pk AS key FROM pragma_table_info($1) ORDER BY cid",
    refers_to: r#"SELECT "table" AS value FROM pragma_foreign_key_list($1)"#,
};

const POSTGRES: Queries = Queries {
    tables: "SELECT CAST(tablename AS TEXT) AS value FROM pg_tables WHERE schemaname = current_schema()",
    columns: "SELECT CAST(attname AS TEXT) AS name, format_type(atttypid, NULL) AS kind,
                     CAST(COALESCE(array_position(conkey, attnum), 0) AS BIGINT) AS key
              FROM pg_attribute LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
              WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
    refers_to:
        "SELECT CAST(relname AS TEXT) AS value FROM pg_constraint JOIN pg_class ON pg_class.oid = confrelid
                WHERE conrelid = to_regclass($1) AND contype = 'f'",
};

impl Session {
    fn queries(&self) -> Queries {
        if self.is_postgres() { POSTGRES } else { SQLITE }
    }

    /// The number of the latest migration, or 0 where there is no store.
    pub async fn format(&mut self) -> Result<i64> {
        if self.table_names().await?.iter().any(|name| name == "migrations") {
            self.number("SELECT MAX(number) AS value FROM migrations", args![]).await
        } else {
            Ok(0)
        }
    }

    pub async fn table_names(&mut self) -> Result<Vec<String>> {
        let mut names: Vec<String> = self.all(self.queries().tables, args![]).await?;
        names.sort();
        Ok(names)
    }

    /// Each after those that it refers to, and otherwise by name.
    pub async fn tables(&mut self) -> Result<Vec<Table>> {
        let mut left = Vec::new();
        for name in self.table_names().await? {
            left.push(self.describe(name).await?);
        }
        let mut tables = Vec::new();
        while !left.is_empty() {
            let waits = |table: &Table| {
                left.iter().any(|it| it.name != table.name && table.refers_to.contains(&it.name))
            };
            let next = left.iter().position(|table| !waits(table)).unwrap_or_default();
            tables.push(left.remove(next));
        }
        Ok(tables)
    }

    async fn describe(&mut self, name: String) -> Result<Table> {
        let mut table = Table { class: Class::of(&name), name, columns: Vec::new(), refers_to: Vec::new() };
        if table.class.is_some() {
            table.refers_to = self.all(self.queries().refers_to, args![table.name]).await?;
        }
        if !table.is_archived(true) {
            return Ok(table);
        }
        for Described { name, kind, key } in self.all(self.queries().columns, args![table.name]).await? {
            let kind = match kind.as_str() {
                "bigint" | "integer" => Kind::Int,
                "text" => Kind::Text,
                "blob" | "bytea" => Kind::Bytes,
                _ => {
                    return Err(Error::Archive(format!(
                        "{}.{name} has the type {kind}, which no archive holds",
                        table.name
                    )));
                }
            };
            table.columns.push(Column { name, kind, key });
        }
        Ok(table)
    }

    /// The name of the sequence that numbers a table's rows on PostgreSQL.
    pub async fn sequence(&mut self, table: &Table) -> Result<Option<String>> {
        if !table.columns.iter().any(|column| column.name == "id") {
            return Ok(None);
        }
        let sql = "SELECT pg_get_serial_sequence($1, 'id') AS value";
        Ok(self.all::<Option<String>>(sql, args![table.name]).await?.pop().flatten())
    }
}

impl Table {
    pub fn is_archived(&self, with_secrets: bool) -> bool {
        self.class.is_some_and(|class| class.is_archived(with_secrets))
    }

    /// For a statement.
    pub(super) fn column_list(&self) -> String {
        self.columns.iter().map(Column::quoted).collect::<Vec<_>>().join(", ")
    }
}

impl Column {
    pub(super) fn quoted(&self) -> String {
        format!("\"{}\"", self.name.replace('"', "\"\""))
    }
}

impl Kind {
    pub(super) fn null(self) -> crate::sql::Cell {
        match self {
            Self::Int => crate::sql::Cell::Int(None),
            Self::Text => crate::sql::Cell::Text(None),
            Self::Bytes => crate::sql::Cell::Bytes(None),
        }
    }
}
