//! Platform connections: who holds each, how it fares, and its adapter's private state.

use std::fmt;

use baton_protocol::{Account, Capabilities, Name, Platform, Rate, StateChange, Time};

use crate::sql::{args, record, stored_as};
use crate::{Change, Error, Reader, Result, Store, Tx};

/// A bot has at most one account per platform. Written `PLATFORM/BOT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct ConnectionId {
    pub platform: Platform,
    pub bot: Name,
}

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.platform, self.bot)
    }
}

stored_as!(ConnectionId as String, ToString::to_string, |text| match text.split_once('/') {
    Some((platform, bot)) => Ok(Self { platform: platform.into(), bot: bot.into() }),
    None => Err(format!("{text:?} names no bot")),
});

record! {
    pub Connection {
        id: ConnectionId,
        /// Known from the first time that it signed in.
        account: Option<Account>,
        capabilities: Option<Capabilities>,
        /// Why it is down.
        problem: Option<String>,
        /// Signed in and caught up.
        live: bool,
        /// In a row.
        failures: u32,
        retry_at: Time,
        fence: i64,
    }
}

#[derive(Clone, Debug)]
pub struct ConnectionLease {
    pub id: ConnectionId,
    pub fence: i64,
}

record! {
    StateRow {
        key: Vec<u8>,
        value: Vec<u8>,
        sealed: bool,
    }
}

impl Reader {
    pub async fn connections(&mut self) -> Result<Vec<Connection>> {
        self.all("SELECT * FROM connections ORDER BY id", args![]).await
    }

    pub async fn connection(&mut self, id: &ConnectionId) -> Result<Option<Connection>> {
        self.first("SELECT * FROM connections WHERE id = $1", args![id]).await
    }

    /// The connection as it is now, if the lease still holds.
    pub async fn held_connection(&mut self, lease: &ConnectionLease) -> Result<Connection> {
        self.connection(&lease.id).await?.filter(|held| held.fence == lease.fence).ok_or(Error::LeaseLost)
    }
}

impl Store {
    pub async fn private_value(&self, connection: &ConnectionId, key: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT * FROM connection_state WHERE connection = $1 AND key = $2";
        let row = self.read().await?.first(sql, args![connection, key.as_bytes()]).await?;
        row.map(|row| self.unseal(connection, row).map(|(_, value)| value)).transpose()
    }

    pub async fn private_values(
        &self,
        connection: &ConnectionId,
        prefix: &str,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        // No UTF-8 text holds this byte, so it sorts after every key with the prefix.
        let end = [prefix.as_bytes(), &[0xFF]].concat();
        let sql =
            "SELECT * FROM connection_state WHERE connection = $1 AND key >= $2 AND key < $3 ORDER BY key";
        let rows = self.read().await?.all(sql, args![connection, prefix.as_bytes(), end]).await?;
        rows.into_iter().map(|row| self.unseal(connection, row)).collect()
    }

    fn unseal(&self, connection: &ConnectionId, row: StateRow) -> Result<(String, Vec<u8>)> {
        let key = String::from_utf8_lossy(&row.key).into_owned();
        let value =
            if row.sealed { self.0.seal.open(&place(connection, &key), &row.value)? } else { row.value };
        Ok((key, value))
    }
}

fn place(connection: &ConnectionId, key: &str) -> Vec<u8> {
    format!("{connection}/{key}").into_bytes()
}

impl Tx {
    /// Takes the lease, unless another live process holds it.
    pub async fn claim_connection(&mut self, id: &ConnectionId) -> Result<Option<Connection>> {
        let holder = self.holder();
        self.first(
            "INSERT INTO connections (id, holder, fence) VALUES ($1, $2, 1)
             ON CONFLICT (id) DO UPDATE SET holder = $2, fence = connections.fence + 1, live = 0
             WHERE connections.holder = $2 OR NOT EXISTS (SELECT 1 FROM holders WHERE id = connections.holder)
             RETURNING *",
            args![id, holder],
        )
        .await
    }

    /// Lets any process take the connection at once, if the lease still holds.
    pub async fn release_connection(&mut self, lease: &ConnectionLease) -> Result<()> {
        self.changes.push(Change::Replicas);
        let sql =
            "UPDATE connections SET holder = NULL, live = 0, fence = fence + 1 WHERE id = $1 AND fence = $2";
        self.execute(sql, args![lease.id, lease.fence]).await
    }

    /// Fails if there is an encrypted value, and this process's key does not open it.
    pub(crate) async fn open_any_private_secret(&mut self) -> Result<()> {
        let sql = "SELECT connection AS value FROM connection_state WHERE sealed = 1 LIMIT 1";
        let Some(connection) = self.first::<ConnectionId>(sql, args![]).await? else { return Ok(()) };
        let sql = "SELECT * FROM connection_state WHERE connection = $1 AND sealed = 1 LIMIT 1";
        let row = self.one(sql, args![connection]).await?;
        self.store.unseal(&connection, row).map(drop)
    }

    /// Saves a connection that [`Reader::held_connection`] gave in this transaction.
    pub async fn save_connection(&mut self, connection: &Connection) -> Result<()> {
        let Connection { id, account, capabilities, problem, live, failures, retry_at, .. } = connection;
        self.execute(
            "UPDATE connections SET account = $2, capabilities = $3, problem = $4, live = $5, failures = $6,
                                    retry_at = $7 WHERE id = $1",
            args![id, account, capabilities, problem, live, failures, retry_at],
        )
        .await
    }

    /// False, and nothing is changed, if the connection has any state already.
    pub async fn begin_private_state(
        &mut self,
        connection: &ConnectionId,
        changes: Vec<StateChange>,
    ) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS value FROM connection_state WHERE connection = $1";
        if self.one::<u64>(sql, args![connection]).await? > 0 {
            return Ok(false);
        }
        for change in changes {
            self.change_private_state(connection, change).await?;
        }
        Ok(true)
    }

    pub async fn change_private_state(
        &mut self,
        connection: &ConnectionId,
        change: StateChange,
    ) -> Result<()> {
        let (key, value, sealed) = match change {
            StateChange::Put { key, value } => (key, value, false),
            StateChange::PutSecret { key, value } => {
                // Only such a commit checks the key.
                self.need_whole()?;
                let sealed = self.store.0.seal.close(&place(connection, &key), &value)?;
                (key, sealed, true)
            }
            StateChange::Delete { key } => {
                let sql = "DELETE FROM connection_state WHERE connection = $1 AND key = $2";
                return self.execute(sql, args![connection, key.as_bytes()]).await;
            }
            _ => {
                return Err(Error::Unreadable {
                    column: "state change",
                    cause: "its kind is new".to_owned(),
                });
            }
        };
        self.execute(
            "INSERT INTO connection_state (connection, key, value, sealed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (connection, key) DO UPDATE SET value = excluded.value, sealed = excluded.sealed",
            args![connection, key.as_bytes(), value, sealed],
        )
        .await
    }

    /// Takes one of the slots that `limit` allows, or says when the next comes free.
    pub async fn take_posting_slot(
        &mut self,
        connection: &ConnectionId,
        limit: Rate,
    ) -> Result<Result<(), Time>> {
        self.lock(&format!("posting/{connection}")).await?;
        let now = self.now();
        let sql = "DELETE FROM posting_slots WHERE connection = $1 AND taken_at <= $2";
        self.execute(sql, args![connection, now - limit.per]).await?;
        let sql = "SELECT taken_at AS value FROM posting_slots WHERE connection = $1 ORDER BY taken_at";
        let taken: Vec<Time> = self.all(sql, args![connection]).await?;
        if taken.len() >= limit.count as usize {
            return Ok(Err(taken.first().copied().unwrap_or(now) + limit.per));
        }
        let sql = "INSERT INTO posting_slots (connection, taken_at) VALUES ($1, $2)";
        self.execute(sql, args![connection, now]).await.map(Ok)
    }
}
