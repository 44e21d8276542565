//! What MCP servers offer, and the logins to them.

pub use baton_ports::host::McpLogin;

use crate::sql::{args, record};
use crate::{Error, Reader, Result, Store, Topic, Tx};

record! {
    pub McpState {
        name: String,
        /// Sorted. `None` until it has first answered.
        tools: Option<Vec<String>>,
        /// Why it is down.
        problem: Option<String>,
    }
}

record! {
    pub SealedLogin {
        server: String,
        sealed: Vec<u8>,
    }
}

impl Store {
    pub fn reveal_login(&self, login: &SealedLogin) -> Result<McpLogin> {
        let json = self.0.seal.open(&place(&login.server), &login.sealed)?;
        // The parser's own complaint could quote a token.
        serde_json::from_slice(&json)
            .map_err(|_| Error::Unreadable { column: "login", cause: "sign in again".to_owned() })
    }
}

impl Reader {
    pub async fn mcp_states(&mut self) -> Result<Vec<McpState>> {
        self.all("SELECT * FROM mcp_servers ORDER BY name", args![]).await
    }

    pub async fn mcp_logins(&mut self) -> Result<Vec<SealedLogin>> {
        self.all("SELECT * FROM mcp_logins ORDER BY server", args![]).await
    }
}

impl Tx {
    /// A server that is down keeps the names that it last offered.
    pub async fn save_mcp_state(&mut self, state: &McpState) -> Result<()> {
        self.execute(
            "INSERT INTO mcp_servers (name, tools, problem) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET tools = COALESCE($2, mcp_servers.tools), problem = $3",
            args![state.name, state.tools, state.problem],
        )
        .await
    }

    pub async fn save_mcp_login(&mut self, server: &str, login: &McpLogin) -> Result<()> {
        let sealed =
            self.store.0.seal.close(&place(server), serde_json::json!(login).to_string().as_bytes())?;
        self.touch(Topic::Secrets);
        let sql = "INSERT INTO mcp_logins (server, sealed) VALUES ($1, $2)
                   ON CONFLICT (server) DO UPDATE SET sealed = $2";
        self.execute(sql, args![server, sealed]).await
    }

    /// False if there was none.
    pub async fn delete_mcp_login(&mut self, server: &str) -> Result<bool> {
        self.touch(Topic::Secrets);
        let sql = "DELETE FROM mcp_logins WHERE server = $1 RETURNING server AS value";
        Ok(self.first::<String>(sql, args![server]).await?.is_some())
    }
}

fn place(server: &str) -> Vec<u8> {
    format!("mcp/{server}").into_bytes()
}
