//! Every change to memory. Each checks all that can refuse it before it writes anything, since a
//! chat command's transaction commits even when its answer is a refusal.

use std::time::Duration;

use super::origin::Provenance;
use baton_config::Role;
use baton_kernel::error::{Error, Result};
use baton_kernel::gate::Cleared;
use baton_kernel::runtime::EngineTx;
use baton_protocol::Name;
use baton_store::{
    Audience, Layer, Memory, MemoryId, Readable, Reader, Requester, Reviser, RevisionKind, RunId, one_line,
};
use serde::{Deserialize, Serialize};

/// Of a bot's shared core facts, and again of those that it keeps for each person and each channel.
pub(super) const CORE_BYTES: usize = 3000;
/// What a prompt spends on a fact's label.
const LABEL_BYTES: usize = 40;
const FACT_BYTES: usize = 600;
const NOTE_BYTES: usize = 4000;
const SCRATCH_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryChange {
    /// The version that the change was made from. If it is no longer the latest, the change is refused.
    pub version: u32,
    pub text: Option<String>,
    pub layer: Option<Layer>,
    /// A pinned entry is not retired, does not expire, and cannot be changed by its bot.
    pub pinned: Option<bool>,
    /// Lets every member see an entry that is private to the caller, or to a channel.
    #[serde(default)]
    pub share: bool,
    /// Lets guests and the public see it too. For admins.
    #[serde(default)]
    pub publish: bool,
    /// Makes an entry that came from outside the caller's own word.
    #[serde(default)]
    pub confirm: bool,
}

/// A person, or a bot's run on their behalf.
pub struct Editor<'a> {
    pub person: &'a Requester,
    pub readable: Readable<'a>,
    run: Option<(&'a Name, RunId)>,
    /// What its new entries are labelled with.
    provenance: Provenance,
}

pub struct Saved {
    pub memory: Memory,
    /// The core facts that went to the log to make room for it.
    pub retired: Vec<MemoryId>,
}

impl<'a> Editor<'a> {
    /// `audience` is that of the entries that they add.
    pub fn person(person: &'a Requester, readable: Readable<'a>, audience: Audience) -> Self {
        Self { person, readable, run: None, provenance: Provenance { audience, origin: None } }
    }

    pub(super) fn of_run(
        person: &'a Requester,
        readable: Readable<'a>,
        run: (&'a Name, RunId),
        provenance: Cleared<Provenance>,
    ) -> Self {
        Self { person, readable, run: Some(run), provenance: provenance.into_inner() }
    }

    /// Another's private entry is as good as absent.
    pub async fn find(&self, reader: &mut Reader, id: MemoryId) -> Result<Memory> {
        let found = reader.memory(id).await?.filter(|memory| self.readable.covers(&memory.audience));
        found.ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no memory {id}") })
    }

    /// A core fact is not added twice. If it was unconfirmed, a person's word for it confirms it.
    pub async fn add(&self, tx: &mut EngineTx, bot: &Name, layer: Layer, text: &str) -> Result<Saved> {
        let (text, now) = (one_line(&tx.snapshot.scrub(text)), tx.now());
        let Provenance { audience, origin } = &self.provenance;
        let visible = [Audience::Anyone, Audience::Members, audience.clone()];
        let same = |fact: &Memory| fact.text == text && self.readable.covers(&fact.audience);
        if layer == Layer::Core
            && let Some(memory) = tx.core_facts(bot, Readable::Only(&visible)).await?.into_iter().find(same)
        {
            let confirm = origin.is_none() && memory.is_unconfirmed();
            let change = MemoryChange { version: memory.version, confirm, ..MemoryChange::default() };
            return self.change(tx, memory.id, &change).await;
        }
        let memory = Memory {
            id: MemoryId::default(),
            bot: bot.clone(),
            layer,
            text,
            audience: audience.clone(),
            origin: origin.clone(),
            pinned: false,
            version: 0,
            expires_at: None,
            created_at: now,
            stated_at: now,
        };
        self.save(tx, memory, RevisionKind::Added).await
    }

    pub async fn change(&self, tx: &mut EngineTx, id: MemoryId, change: &MemoryChange) -> Result<Saved> {
        let before = self.latest(tx, id, change.version).await?;
        let mut memory = before.clone();
        let text = change.text.as_ref().map(|text| one_line(&tx.snapshot.scrub(text)));
        if let Some(text) = text.filter(|text| *text != before.text) {
            (memory.text, memory.origin, memory.stated_at) = (text, self.provenance.origin.clone(), tx.now());
        }
        memory.layer = change.layer.unwrap_or(before.layer);
        memory.pinned = change.pinned.unwrap_or(before.pinned);
        memory.origin = memory.origin.filter(|_| !change.confirm);
        memory.audience = self.widened(&before, change)?;
        let kinds = [
            (memory.audience != before.audience, RevisionKind::Shared),
            (memory.text != before.text, RevisionKind::Corrected),
            (memory.origin != before.origin, RevisionKind::Confirmed),
            (memory.layer != before.layer, RevisionKind::Moved),
            (memory.pinned && !before.pinned, RevisionKind::Pinned),
            (before.pinned && !memory.pinned, RevisionKind::Unpinned),
        ];
        match kinds.into_iter().find(|(changed, _)| *changed) {
            Some((_, kind)) => self.save(tx, memory, kind).await,
            None => Ok(Saved { memory, retired: Vec::new() }),
        }
    }

    fn widened(&self, memory: &Memory, change: &MemoryChange) -> Result<Audience> {
        let forbidden = |why: String| Err(Error::Forbidden(why));
        match &memory.audience {
            same if !change.share && !change.publish => Ok(same.clone()),
            Audience::Person(owner) if *owner != self.person.person => {
                forbidden(format!("Memory {} is private to {owner}, and only they can share it", memory.id))
            }
            _ if change.publish && self.person.role < Role::Admin => {
                forbidden("Only an admin can let guests see a memory".to_owned())
            }
            _ if change.publish => Ok(Audience::Anyone),
            narrower => Ok(narrower.clone().min(Audience::Members)),
        }
    }

    /// Makes an earlier version, by default the one before, the latest. It never shares anything.
    pub async fn revert(
        &self,
        tx: &mut EngineTx,
        id: MemoryId,
        version: u32,
        to: Option<u32>,
    ) -> Result<Saved> {
        let memory = self.latest(tx, id, version).await?;
        let to = to.unwrap_or(version.saturating_sub(1));
        let old = tx.revision(id, to).await?;
        let Some(old) = old.filter(|old| old.version < version && self.readable.covers(&old.audience)) else {
            return Err(Error::invalid(
                "to",
                format!("names no earlier version of memory {id}, which is at version {version}"),
            ));
        };
        let revisions = tx.revisions_of(id).await?;
        // Its age is that of its words, and not of the revert.
        let stated_at = revisions
            .iter()
            .find(|first| first.text == old.text)
            .map_or(old.created_at, |first| first.created_at);
        let audience = memory.audience.clone().max(old.audience);
        // A pin goes back only where it is all that changed.
        let pinned =
            if (&old.text, old.layer) == (&memory.text, memory.layer) { old.pinned } else { memory.pinned };
        let reverted = Memory {
            layer: old.layer,
            text: old.text,
            origin: old.origin,
            pinned,
            audience,
            stated_at,
            ..memory
        };
        self.save(tx, reverted, RevisionKind::Reverted).await
    }

    /// It cannot be undone, so it is for admins and for the person whom the entry was made for.
    pub async fn erase(&self, tx: &mut EngineTx, id: MemoryId) -> Result<()> {
        let memory = self.find(tx, id).await?;
        let is_theirs = tx.revision(id, 1).await?.is_some_and(|first| first.person == self.person.person);
        if !is_theirs && self.person.role < Role::Admin {
            return Err(Error::Forbidden(format!(
                "Only an admin, or the person whom memory {id} came from, can erase it. You can correct it"
            )));
        }
        tx.erase_memory(id).await?;
        Ok(tx
            .audit("memory.erased", &self.person.name, &format!("memory {id} of {}", memory.bot), "")
            .await?)
    }

    /// Has an entry expire now. Its history stays, so it can be brought back.
    pub(super) async fn let_lapse(&self, tx: &mut EngineTx, memory: Memory) -> Result<()> {
        let mut lapsed = Memory { layer: Layer::Scratch, expires_at: Some(tx.now()), ..memory };
        Ok(tx.save_memory(&mut lapsed, RevisionKind::Retired, self.reviser()).await?)
    }

    fn reviser(&self) -> Reviser<'_> {
        let author = self.run.map_or(self.person.name.as_str(), |(bot, _)| bot.as_str());
        Reviser { author, person: &self.person.person, run: self.run.map(|(_, run)| run) }
    }

    async fn latest(&self, tx: &mut EngineTx, id: MemoryId, version: u32) -> Result<Memory> {
        let memory = self.find(tx, id).await?;
        if memory.version != version {
            return Err(Error::Conflict(format!(
                "Memory {id} is at version {}, and this change was made from version {version}. Nothing was changed",
                memory.version
            )));
        }
        Ok(memory)
    }

    async fn save(&self, tx: &mut EngineTx, mut memory: Memory, kind: RevisionKind) -> Result<Saved> {
        let (bytes, core) = (memory.text.len(), memory.layer == Layer::Core);
        if bytes == 0 {
            return Err(Error::invalid("text", "is empty"));
        } else if bytes > if core { FACT_BYTES } else { NOTE_BYTES } {
            let limits =
                format!("a core fact may have {FACT_BYTES}, and a log or scratch entry {NOTE_BYTES}");
            return Err(Error::invalid("text", format!("has {bytes} bytes: {limits}")));
        }
        memory.expires_at =
            (memory.layer == Layer::Scratch && !memory.pinned).then(|| tx.now() + SCRATCH_LIFE);
        let stale = if core { crowded_out(tx, &memory).await? } else { Vec::new() };
        let (by, mut retired) = (self.reviser(), Vec::new());
        for mut fact in stale {
            fact.layer = Layer::Log;
            tx.save_memory(&mut fact, RevisionKind::Retired, by).await?;
            retired.push(fact.id);
        }
        tx.save_memory(&mut memory, kind, by).await?;
        Ok(Saved { memory, retired })
    }
}

/// The facts that must leave for `new` to fit: those from outside first, then the oldest. One from
/// outside never displaces what a person said, or a page could empty a bot's memory.
async fn crowded_out(reader: &mut Reader, new: &Memory) -> Result<Vec<Memory>> {
    let size = |fact: &Memory| fact.text.len() + LABEL_BYTES;
    let mut others = reader.core_facts(&new.bot, Readable::Only(std::slice::from_ref(&new.audience))).await?;
    others.retain(|fact| fact.id != new.id);
    let mut total = size(new) + others.iter().map(size).sum::<usize>();
    others.retain(|fact| !fact.pinned && (fact.origin.is_some() || new.origin.is_none() || new.pinned));
    others.sort_by_key(|fact| (fact.origin.is_none(), fact.stated_at));
    let mut stale = Vec::new();
    for fact in others {
        if total > CORE_BYTES {
            total -= size(&fact);
            stale.push(fact);
        }
    }
    if total > CORE_BYTES {
        let problem = format!(
            "does not fit: the {CORE_BYTES} bytes for core facts are held by ones that it cannot displace. Put it in the log"
        );
        return Err(Error::invalid("text", problem));
    }
    Ok(stale)
}
