//! The posts of which Baton holds a copy: what a reply to each needs, and how long it has been held.

use baton_protocol::{Host, HostError, StateChange, Time};
use serde::{Deserialize, Serialize};

use crate::state;
use crate::wire::Tweet;

const PREFIX: &str = "held/";

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    /// The id by which Baton knows the post.
    pub id: String,
    /// The ids of its edits, oldest first.
    pub edits: Vec<String>,
    /// Whom else a reply would notify.
    pub bystanders: Vec<String>,
    /// When Baton was last given it.
    pub since: Time,
}

impl Held {
    pub fn new(tweet: &Tweet, me: &str, now: Time) -> Self {
        let named = tweet.entities.mentions.iter().map(|handle| handle.id.clone());
        let mut bystanders: Vec<String> =
            named.filter(|id| !["", me, &tweet.author_id].contains(&id.as_str())).collect();
        bystanders.sort();
        bystanders.dedup();
        let edits = tweet.edit_history_post_ids.iter().skip(1).cloned().collect();
        Self { id: tweet.first_id().to_owned(), edits, bystanders, since: now }
    }

    /// For a post that is not held, all that can be said from its id.
    pub async fn get(host: &dyn Host, id: &str) -> Result<Self, HostError> {
        let unknown =
            || Self { id: id.to_owned(), edits: Vec::new(), bystanders: Vec::new(), since: host.now() };
        Ok(state::get(host, &format!("{PREFIX}{id}")).await?.unwrap_or_else(unknown))
    }

    pub async fn all(host: &dyn Host) -> Result<Vec<Self>, HostError> {
        host.scan(PREFIX).await?.iter().map(|(key, bytes)| state::decode(key, bytes)).collect()
    }

    pub fn latest(&self) -> &str {
        self.edits.last().unwrap_or(&self.id)
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.edits.iter().any(|edit| edit == id)
    }

    pub fn remember(&self) -> StateChange {
        state::put(format!("{PREFIX}{}", self.id), self)
    }

    pub fn forget(&self) -> StateChange {
        StateChange::delete(format!("{PREFIX}{}", self.id))
    }
}
