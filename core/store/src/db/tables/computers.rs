//! Remote computers: their tokens, their links, and the calls that replicas relay to them.

use baton_protocol::Time;

use crate::sql::{args, record, row_id};
use crate::{Change, Reader, Result, Store, Topic, Tx};

row_id!(LinkId);

record! {
    pub ComputerToken {
        computer: String,
        revoked_at: Option<Time>,
    }
}

record! {
    pub ComputerLink {
        id: LinkId,
        /// The living process that holds it. `None` once it has ended.
        holder: Option<String>,
        /// What the machine said of itself.
        about: String,
        /// When it began, or when it ended.
        changed_at: Time,
    }
}

record! {
    /// A call that another replica is to make.
    pub Relayed {
        id: String,
        /// The link's holder has begun it.
        taken: bool,
        answered: bool,
    }
}

impl Reader {
    pub async fn computer_token(&mut self, digest: &str) -> Result<Option<ComputerToken>> {
        self.first("SELECT * FROM computer_tokens WHERE digest = $1", args![digest]).await
    }

    pub async fn has_computer_token(&mut self, computer: &str) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS value FROM computer_tokens WHERE computer = $1 AND revoked_at IS NULL";
        self.one(sql, args![computer]).await
    }

    pub async fn computer_link(&mut self, computer: &str) -> Result<Option<ComputerLink>> {
        let sql = "SELECT l.id, h.id AS holder, l.about, l.changed_at
                   FROM computer_links l LEFT JOIN holders h ON h.id = l.holder WHERE l.computer = $1";
        self.first(sql, args![computer]).await
    }

    /// The calls for a link whose callers still live.
    pub async fn relayed_to(&mut self, link: LinkId) -> Result<Vec<Relayed>> {
        let sql = "SELECT id, taken, CAST(CASE WHEN answer IS NULL THEN 0 ELSE 1 END AS BIGINT) AS answered
                   FROM computer_calls WHERE link = $1 AND caller IN (SELECT id FROM holders)";
        self.all(sql, args![link]).await
    }
}

impl Store {
    /// Whether the link is open, at a process other than this one.
    pub fn is_held_elsewhere(&self, link: &ComputerLink) -> bool {
        link.holder.as_ref().is_some_and(|holder| *holder != self.0.holder)
    }
}

impl Tx {
    pub async fn add_computer_token(&mut self, computer: &str, digest: &str) -> Result<()> {
        self.announce_computers();
        let sql =
            "INSERT INTO computer_tokens (digest, computer) VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING";
        self.execute(sql, args![digest, computer]).await
    }

    /// False if it had none.
    pub async fn revoke_computer_tokens(&mut self, computer: &str) -> Result<bool> {
        let now = self.now();
        self.announce_computers();
        let sql = "UPDATE computer_tokens SET revoked_at = $2 WHERE computer = $1 AND revoked_at IS NULL
                   RETURNING digest AS value";
        Ok(self.first::<String>(sql, args![computer, now]).await?.is_some())
    }

    /// Makes this process the holder of a computer's link, in place of any other.
    pub async fn open_computer_link(&mut self, computer: &str, about: &str) -> Result<LinkId> {
        let (holder, now) = (self.holder(), self.now());
        self.announce_computers();
        self.execute("DELETE FROM computer_links WHERE computer = $1", args![computer]).await?;
        let sql = "INSERT INTO computer_links (computer, holder, about, changed_at) VALUES ($1, $2, $3, $4)
                   RETURNING id AS value";
        self.one(sql, args![computer, holder, about, now]).await
    }

    pub async fn close_computer_link(&mut self, link: LinkId) -> Result<()> {
        let now = self.now();
        self.announce_computers();
        self.execute(
            "UPDATE computer_links SET holder = NULL, changed_at = $2 WHERE id = $1",
            args![link, now],
        )
        .await
    }

    /// The request is sealed, as it may hold a secret. So is the answer.
    pub async fn add_relayed(&mut self, id: &str, link: LinkId, request: &[u8]) -> Result<()> {
        let (caller, request) = (self.holder(), self.store.0.seal.close(&place(id, "request"), request)?);
        self.changes.push(Change::Computers);
        self.execute("DELETE FROM computer_calls WHERE caller NOT IN (SELECT id FROM holders)", args![])
            .await?;
        let sql = "INSERT INTO computer_calls (id, link, caller, taken, request) VALUES ($1, $2, $3, 0, $4)";
        self.execute(sql, args![id, link, caller, request]).await
    }

    /// Gives a call's request, once.
    pub async fn take_relayed(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        let sql =
            "UPDATE computer_calls SET taken = 1 WHERE id = $1 AND taken = 0 RETURNING request AS value";
        let sealed: Option<Vec<u8>> = self.first(sql, args![id]).await?;
        sealed.map(|sealed| self.store.0.seal.open(&place(id, "request"), &sealed)).transpose()
    }

    pub async fn answer_relayed(&mut self, id: &str, answer: &[u8]) -> Result<()> {
        let answer = self.store.0.seal.close(&place(id, "answer"), answer)?;
        self.changes.push(Change::Computers);
        self.execute("UPDATE computer_calls SET answer = $2 WHERE id = $1", args![id, answer]).await
    }

    /// Removes a call, which cancels it if it is under way, and says how far it got.
    pub async fn end_relayed(&mut self, id: &str) -> Result<Relay> {
        self.changes.push(Change::Computers);
        let ended: Option<Ended> =
            self.first("DELETE FROM computer_calls WHERE id = $1 RETURNING taken, answer", args![id]).await?;
        Ok(match ended {
            Some(Ended { answer: Some(sealed), .. }) => {
                Relay::Answered(self.store.0.seal.open(&place(id, "answer"), &sealed)?)
            }
            Some(Ended { taken: false, .. }) => Relay::Untaken,
            _ => Relay::Unanswered,
        })
    }

    fn announce_computers(&mut self) {
        self.changes.push(Change::Computers);
        self.touch(Topic::Computers);
    }
}

/// How far a relayed call got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relay {
    Untaken,
    Unanswered,
    Answered(Vec<u8>),
}

record! {
    Ended {
        taken: bool,
        answer: Option<Vec<u8>>,
    }
}

fn place(id: &str, part: &str) -> Vec<u8> {
    format!("computer call {id} {part}").into_bytes()
}
