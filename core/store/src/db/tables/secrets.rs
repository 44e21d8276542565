//! Secrets, who may use them, and the bots' requests for them.

use baton_protocol::{Name, Secret, Time};
use sha2::{Digest as _, Sha256};

use crate::sql::{args, record, row_id, word_column};
use crate::{Reader, Requester, Result, Run, RunId, Store, Topic, Tx};

row_id!(SecretAskId);

/// What a link's token is sealed as.
const LINK: &[u8] = b"secret link";

record! {
    pub StoredSecret {
        name: String,
        /// See [`Store::reveal`].
        sealed: Vec<u8>,
        /// Where it may be sent.
        hosts: Vec<String>,
        /// Whether a shell may be given it.
        shell: bool,
        set_by: String,
        set_at: Time,
        used_at: Option<Time>,
    }
}

word_column! {
    SecretAskState {
        Open = "open",
        Given = "given",
        Declined = "declined",
    }
}

record! {
    pub SecretAsk {
        id: SecretAskId,
        run: RunId,
        bot: Name,
        name: String,
        hosts: Vec<String>,
        shell: bool,
        why: String,
        /// Who was sent the link.
        recipient: Requester,
        /// The link's token.
        sealed: Vec<u8>,
        state: SecretAskState,
        created_at: Time,
        deadline: Time,
    }
}

pub struct NewSecretAsk<'a> {
    pub run: &'a Run,
    /// Tells the call from the run's others.
    pub call: &'a str,
    pub name: &'a str,
    pub hosts: Vec<String>,
    pub shell: bool,
    pub why: &'a str,
    pub recipient: &'a Requester,
    pub token: &'a Secret,
    pub deadline: Time,
}

impl Store {
    pub fn reveal(&self, secret: &StoredSecret) -> Result<Secret> {
        self.0.seal.open(&place(&secret.name), &secret.sealed).map(text)
    }

    pub fn reveal_link(&self, ask: &SecretAsk) -> Result<Secret> {
        self.0.seal.open(LINK, &ask.sealed).map(text)
    }
}

impl Reader {
    pub async fn secrets(&mut self) -> Result<Vec<StoredSecret>> {
        self.all("SELECT * FROM secrets ORDER BY name", args![]).await
    }

    pub async fn secret(&mut self, name: &str) -> Result<Option<StoredSecret>> {
        self.first("SELECT * FROM secrets WHERE name = $1", args![name]).await
    }

    pub async fn secrets_of(&mut self, bot: &Name) -> Result<Vec<StoredSecret>> {
        let sql = "SELECT * FROM secrets WHERE name IN (SELECT secret FROM secret_grants WHERE bot = $1)
                   ORDER BY name";
        self.all(sql, args![bot]).await
    }

    pub async fn bots_granted(&mut self, secret: &str) -> Result<Vec<Name>> {
        self.all("SELECT bot AS value FROM secret_grants WHERE secret = $1 ORDER BY bot", args![secret]).await
    }

    pub async fn secret_ask_of(&mut self, run: RunId, call: &str) -> Result<Option<SecretAsk>> {
        self.first("SELECT * FROM secret_asks WHERE run = $1 AND call = $2", args![run, call]).await
    }

    /// Those whose links work: unanswered, in time, and of a run that nobody stopped.
    pub async fn open_secret_asks(&mut self, now: Time) -> Result<Vec<SecretAsk>> {
        let sql = "SELECT a.* FROM secret_asks a JOIN runs r ON r.id = a.run
                   WHERE a.state = 'open' AND a.deadline > $1 AND r.state <> 'stopped' ORDER BY a.id";
        self.all(sql, args![now]).await
    }

    /// The one of [`Self::open_secret_asks`] whose link has this token.
    pub async fn open_secret_ask(&mut self, token: &str, now: Time) -> Result<Option<SecretAsk>> {
        let sql = "SELECT a.* FROM secret_asks a JOIN runs r ON r.id = a.run
                   WHERE a.digest = $2 AND a.state = 'open' AND a.deadline > $1 AND r.state <> 'stopped'";
        self.first(sql, args![now, digest(token)]).await
    }
}

impl Tx {
    /// A new secret may go nowhere. One that exists keeps its bots and hosts.
    pub async fn set_secret(&mut self, name: &str, value: &Secret, by: &str) -> Result<()> {
        let (sealed, now) = (self.store.0.seal.close(&place(name), value.expose().as_bytes())?, self.now());
        self.touch(Topic::Secrets);
        self.execute(
            "INSERT INTO secrets (name, sealed, hosts, shell, set_by, set_at) VALUES ($1, $2, '[]', 0, $3, $4)
             ON CONFLICT (name) DO UPDATE SET sealed = $2, set_by = $3, set_at = $4",
            args![name, sealed, by, now],
        )
        .await
    }

    /// Replaces all that says where a secret may go.
    pub async fn bind_secret(
        &mut self,
        name: &str,
        bots: &[Name],
        hosts: &[String],
        shell: bool,
    ) -> Result<()> {
        self.touch(Topic::Secrets);
        let sql = "UPDATE secrets SET hosts = $2, shell = $3 WHERE name = $1";
        self.execute(sql, args![name, hosts.to_vec(), shell]).await?;
        self.execute("DELETE FROM secret_grants WHERE secret = $1", args![name]).await?;
        for bot in bots {
            let sql = "INSERT INTO secret_grants (secret, bot) VALUES ($1, $2) ON CONFLICT DO NOTHING";
            self.execute(sql, args![name, bot]).await?;
        }
        Ok(())
    }

    pub async fn note_secret_used(&mut self, name: &str) -> Result<()> {
        let now = self.now();
        self.execute("UPDATE secrets SET used_at = $2 WHERE name = $1", args![name, now]).await
    }

    pub async fn delete_secret(&mut self, name: &str) -> Result<()> {
        self.touch(Topic::Secrets);
        self.execute("DELETE FROM secret_grants WHERE secret = $1", args![name]).await?;
        self.execute("DELETE FROM secrets WHERE name = $1", args![name]).await
    }

    /// Takes every secret from a bot, voids its links, and gives the names of those that it had.
    pub async fn revoke_secrets_of(&mut self, bot: &Name) -> Result<Vec<String>> {
        self.touch(Topic::Secrets);
        let sql = "UPDATE secret_asks SET state = 'declined' WHERE bot = $1 AND state = 'open'";
        self.execute(sql, args![bot]).await?;
        self.all("DELETE FROM secret_grants WHERE bot = $1 RETURNING secret AS value", args![bot]).await
    }

    pub async fn add_secret_ask(&mut self, new: NewSecretAsk<'_>) -> Result<SecretAsk> {
        let NewSecretAsk { run, call, name, hosts, shell, why, recipient, token, deadline } = new;
        let (sealed, now) = (self.store.0.seal.close(LINK, token.expose().as_bytes())?, self.now());
        let digest = digest(token.expose());
        self.touch(Topic::Secrets);
        self.one(
            "INSERT INTO secret_asks (run, call, bot, name, hosts, shell, why, recipient, digest, sealed,
                                      created_at, deadline, state)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 'open') RETURNING *",
            args![run.id, call, run.bot, name, hosts, shell, why, recipient, digest, sealed, now, deadline],
        )
        .await
    }

    pub async fn end_secret_ask(&mut self, id: SecretAskId, state: SecretAskState) -> Result<()> {
        self.touch(Topic::Secrets);
        self.execute("UPDATE secret_asks SET state = $2 WHERE id = $1", args![id, state]).await
    }
}

fn place(name: &str) -> Vec<u8> {
    format!("secret/{name}").into_bytes()
}

fn text(bytes: Vec<u8>) -> Secret {
    Secret::new(String::from_utf8_lossy(&bytes))
}

fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
