//! Reading and changing what bots remember. A member has the shared entries, their own, and those of
//! their channels. An admin has all of them, as they have all runs.

use baton_config::Role;
use baton_features::memory::{self, Editor, MemoryChange, RevisionView};
use baton_kernel::error::{Error, Result};
use baton_ports::text;
use baton_protocol::{Name, Time};
use baton_store::{Audience, Layer, Memory, MemoryFilter, MemoryId, Readable, Venue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MemoryView {
    pub id: MemoryId,
    pub bot: String,
    pub layer: Layer,
    pub text: String,
    pub version: u32,
    pub pinned: bool,
    /// The person in whose DM it was learnt, or `#` and the private channel, unless it has been shared.
    pub private_to: Option<String>,
    /// Guests may see it too.
    pub public: bool,
    /// The page, tool or webhook that it came from, if no person has confirmed it.
    pub origin: Option<String>,
    /// RFC 3339.
    pub created: String,
    /// When its text was last set.
    pub updated: String,
    /// The same, as in "3 days ago".
    pub age: String,
    pub expires: Option<String>,
    pub expired: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MemoryDetail {
    #[serde(flatten)]
    pub memory: MemoryView,
    /// Newest first.
    pub revisions: Vec<RevisionView>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryListing {
    pub bot: Option<String>,
    pub layer: Option<Layer>,
    /// Also the scratch entries that have expired.
    pub expired: bool,
    pub before: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemory {
    pub bot: String,
    pub text: String,
    /// `core`, unless given.
    pub layer: Option<Layer>,
}

impl Engine {
    /// Newest first.
    pub async fn memories(&self, listing: &MemoryListing) -> Result<Vec<MemoryView>> {
        let (bot, now) = (self.remembering(listing.bot.as_deref()).await?, self.runtime.clock.now());
        let venue = self.own_venue().await?;
        let filter = MemoryFilter {
            bot: bot.as_ref(),
            layer: listing.layer,
            readable: self.editor(&venue).readable,
            alive_at: if listing.expired { Time::default() } else { now },
            before: MemoryId(listing.before.unwrap_or(i64::MAX)),
            limit: page_size(listing.limit)?,
        };
        let memories = self.runtime.store.read().await?.memories(&filter).await?;
        Ok(memories.into_iter().map(|memory| MemoryView::of(memory, now)).collect())
    }

    pub async fn memory(&self, id: MemoryId) -> Result<MemoryDetail> {
        let venue = self.own_venue().await?;
        let (editor, mut reader) = (self.editor(&venue), self.runtime.store.read().await?);
        let memory = MemoryView::of(editor.find(&mut reader, id).await?, self.runtime.clock.now());
        Ok(MemoryDetail {
            memory,
            revisions: RevisionView::of_entry(&mut reader, id, editor.readable).await?,
        })
    }

    /// An admin's entry is shared. A member's is private, as in their DM, until they share it.
    pub async fn add_memory(&self, new: &NewMemory) -> Result<MemoryDetail> {
        let bot = Name::new(&new.bot);
        if !self.fleet().bots.contains_key(&bot) {
            return Err(self.no_such_bot(&new.bot));
        }
        let venue = self.own_venue().await?;
        let (editor, mut tx) = (self.editor(&venue), self.runtime.begin("memory").await?);
        let saved = editor.add(&mut tx, &bot, new.layer.unwrap_or(Layer::Core), &new.text).await?;
        tx.commit().await?;
        self.memory(saved.memory.id).await
    }

    pub async fn change_memory(&self, id: MemoryId, change: &MemoryChange) -> Result<MemoryDetail> {
        let venue = self.own_venue().await?;
        let (editor, mut tx) = (self.editor(&venue), self.runtime.begin("memory").await?);
        editor.change(&mut tx, id, change).await?;
        tx.commit().await?;
        self.memory(id).await
    }

    /// From `version`, which must be the latest, back `to` an earlier one: by default the one before.
    pub async fn revert_memory(&self, id: MemoryId, version: u32, to: Option<u32>) -> Result<MemoryDetail> {
        let venue = self.own_venue().await?;
        let (editor, mut tx) = (self.editor(&venue), self.runtime.begin("memory").await?);
        editor.revert(&mut tx, id, version, to).await?;
        tx.commit().await?;
        self.memory(id).await
    }

    pub async fn erase_memory(&self, id: MemoryId) -> Result<()> {
        let venue = self.own_venue().await?;
        let (editor, mut tx) = (self.editor(&venue), self.runtime.begin("memory").await?);
        editor.erase(&mut tx, id).await?;
        Ok(tx.commit().await?)
    }

    /// What the caller may read by themselves.
    pub(super) async fn own_venue(&self) -> Result<Venue> {
        if self.caller.role == Role::Guest {
            return Err(Error::Forbidden("Memory is for members".to_owned()));
        }
        Ok(baton_kernel::venue::of_member(&mut self.runtime.store.read().await?, &self.caller.person).await?)
    }

    pub(super) fn editor<'a>(&'a self, venue: &'a Venue) -> Editor<'a> {
        if self.caller.role == Role::Admin {
            Editor::person(&self.caller, Readable::Everything, Audience::Members)
        } else {
            Editor::person(&self.caller, Readable::Only(&venue.readable), venue.audience.clone())
        }
    }

    /// A bot whose file has been removed still has its memory.
    pub(super) async fn remembering(&self, bot: Option<&str>) -> Result<Option<Name>> {
        let Some(bot) = bot.map(Name::new) else { return Ok(None) };
        if !self.fleet().bots.contains_key(&bot)
            && self.runtime.store.read().await?.count_memories(&bot).await? == 0
        {
            return Err(self.no_such_bot(bot.as_str()));
        }
        Ok(Some(bot))
    }

    fn no_such_bot(&self, bot: &str) -> Error {
        let names: Vec<String> = self.fleet().bots.keys().map(Name::to_string).collect();
        let problem = format!("There is no bot {:?}. There are: {}", text::line(bot, 60), names.join(", "));
        Error::NotFound { field: "bot", problem }
    }
}

impl MemoryView {
    fn of(memory: Memory, now: Time) -> Self {
        let Memory {
            id,
            bot,
            layer,
            text,
            audience,
            origin,
            pinned,
            version,
            expires_at,
            created_at,
            stated_at,
        } = memory;
        Self {
            id,
            bot: bot.to_string(),
            layer,
            text,
            version,
            pinned,
            private_to: audience.private_to(),
            public: audience == Audience::Anyone,
            origin,
            created: created_at.to_string(),
            updated: stated_at.to_string(),
            age: memory::age(stated_at, now),
            expires: expires_at.map(|time| time.to_string()),
            expired: expires_at.is_some_and(|time| time <= now),
        }
    }
}
