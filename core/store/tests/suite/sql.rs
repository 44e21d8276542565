//! Statements for PostgreSQL behind the store's back. Other crates' tests use this file too.

use tokio_postgres::{Error, NoTls, SimpleQueryMessage};

/// The first column of each row that they give, as text.
pub async fn on_postgres(url: &str, sql: &str) -> Result<Vec<String>, Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    let asking = async move { client.simple_query(sql).await };
    let first = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    };
    Ok(tokio::join!(asking, connection).0?.iter().filter_map(first).collect())
}
