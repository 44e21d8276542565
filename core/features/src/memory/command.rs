//! `!memory`. Everyone in the thread reads the answer, so it shows only what all of them may read.

use baton_config::LocalTime;
use baton_kernel::api_chat::PLATFORM;
use baton_kernel::baton;
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};
use baton_protocol::Name;
use baton_store::{Layer, Memory, MemoryFilter, MemoryId, Query};

use super::edit::{Editor, MemoryChange, Saved};
use super::search::{self, Wanted};
use super::views::RevisionView;
use super::visibility::Visibility;

const HELP: &str = "\
!memory [BOT] [core|log|scratch]: what the bot remembers
!memory [BOT] find WORDS
!memory [BOT] add TEXT
!memory show ID: every version, and what changed
!memory edit ID TEXT
!memory move ID core|log|scratch
!memory pin|unpin ID: a pinned entry stays as it is
!memory confirm ID: vouch for what came from outside
!memory share ID: let every member see what was learnt in private
!memory publish ID: let guests see it too
!memory revert ID [VERSION]
!memory erase ID: for good";
/// Entries listed beside the core facts, and versions of one entry.
const LISTED: u32 = 10;
pub(super) const MEMORY: Command =
    Command::new(&["memory"], 90, "!memory: what the bot remembers (!memory help)", |tx, given, rest| {
        Box::pin(run(tx, given, rest))
    });

struct Asked<'a> {
    editor: Editor<'a>,
    visibility: &'a Visibility,
    given: &'a CommandContext<'a>,
}

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> Result<String> {
    let fleet = tx.snapshot.fleet.clone();
    let here = baton_kernel::venue::at(tx, &fleet, &given.thread.address, given.by).await?;
    let visibility = Visibility::at(here, given.thread, given.by.role);
    let editor = Editor::person(given.by, visibility.readable(), visibility.venue.audience.clone());
    let asked = Asked { editor, visibility: &visibility, given };
    let (verb, rest) = first_word(text);
    let (id, argument) = first_word(rest);
    if let Ok(id) = id.trim_start_matches('#').parse()
        && let Some(answer) = asked.about_entry(tx, &verb.to_lowercase(), MemoryId(id), argument).await?
    {
        return Ok(answer);
    }
    let named = tx
        .snapshot
        .fleet
        .bots
        .get(verb.trim_start_matches('@').to_lowercase().as_str())
        .map(|bot| bot.name.clone());
    let (verb, rest) = if named.is_some() { first_word(rest) } else { (verb, rest) };
    match named.or_else(|| bot_here(tx, given)) {
        Some(bot) => asked.about_bot(tx, &bot, &verb.to_lowercase(), rest).await,
        None => Ok(HELP.to_owned()),
    }
}

/// Whoever a message here would go to.
fn bot_here(tx: &EngineTx, given: &CommandContext<'_>) -> Option<Name> {
    let (address, owner) = (&given.thread.address, given.thread.owner.as_ref());
    let own_chat = || if address.platform == PLATFORM { Some(Name::new(&address.channel)) } else { None };
    match tx.snapshot.room_at(address) {
        Some(room) => Some(baton::holder(room, owner).clone()),
        None => own_chat().or(given.via.map(|via| via.bot.clone())),
    }
}

impl Asked<'_> {
    async fn about_bot(&self, tx: &mut EngineTx, bot: &Name, verb: &str, rest: &str) -> Result<String> {
        let (readable, now) = (self.visibility.readable(), tx.now());
        let newest = |layer| MemoryFilter {
            bot: Some(bot),
            layer,
            readable,
            alive_at: now,
            before: MemoryId(i64::MAX),
            limit: LISTED,
        };
        let found = match (verb, layer(verb)) {
            ("add", _) => {
                let saved = self.editor.add(tx, bot, Layer::Core, rest).await?;
                return self.saved(tx, saved).await;
            }
            ("find" | "search", _) => {
                let query =
                    Query::new(rest).ok_or_else(|| Error::invalid("find", "needs some words to look for"))?;
                let (visibility, now) = (self.visibility, tx.now_for(self.editor.person));
                let wanted = Wanted {
                    question: rest,
                    query: &query,
                    meaning: None,
                    bot: Some(bot),
                    visibility,
                    limit: LISTED,
                    now,
                };
                search::memories(tx, &wanted).await?
            }
            (_, Some(Layer::Core)) => tx.core_facts(bot, readable).await?,
            (_, Some(layer)) => tx.memories(&newest(Some(layer))).await?,
            ("" | "list", _) => {
                let mut found = tx.core_facts(bot, readable).await?;
                for layer in [Layer::Log, Layer::Scratch] {
                    found.extend(
                        tx.memories(&MemoryFilter { limit: LISTED / 2, ..newest(Some(layer)) }).await?,
                    );
                }
                found
            }
            _ => return Ok(HELP.to_owned()),
        };
        Ok(if found.is_empty() {
            format!("{bot} has no such memory that can be shown here. `!memory help` says how to add one.")
        } else {
            format!("{bot} remembers:\n{}", self.show(tx, &found).await?)
        })
    }

    /// `None` if `verb` is not about one entry.
    async fn about_entry(
        &self,
        tx: &mut EngineTx,
        verb: &str,
        id: MemoryId,
        argument: &str,
    ) -> Result<Option<String>> {
        let verbs = "show history diff edit move pin unpin confirm share publish revert erase";
        if !verbs.split(' ').any(|known| known == verb) {
            return Ok(None);
        }
        let memory = self.editor.find(tx, id).await?;
        // In a chat, the version that a change is made from is the one last shown in the thread.
        let seen = tx.shown(self.given.thread.id, None).await?.versions.get(&id).copied();
        let stale = seen.map_or(verb == "edit", |seen| seen != memory.version);
        let same = MemoryChange { version: memory.version, ..MemoryChange::default() };
        let change = match verb {
            "show" | "history" | "diff" => return self.history(tx, memory).await.map(Some),
            "erase" => {
                return self
                    .editor
                    .erase(tx, id)
                    .await
                    .map(|()| Some(format!("Memory {id} is erased for good.")));
            }
            _ if stale => {
                let now = self.show(tx, &[memory]).await?;
                return Ok(Some(format!(
                    "Not changed: its latest version has not been shown here. Repeat the command to change this:\n{now}"
                )));
            }
            "revert" => {
                let to = Some(argument.trim_start_matches('v'))
                    .filter(|to| !to.is_empty())
                    .map(str::parse)
                    .transpose();
                let Ok(to) = to else { return Ok(None) };
                let saved = self.editor.revert(tx, id, memory.version, to).await?;
                return self.saved(tx, saved).await.map(Some);
            }
            "edit" => MemoryChange { text: Some(argument.to_owned()), ..same },
            "move" if layer(argument).is_none() => return Ok(None),
            "move" => MemoryChange { layer: layer(argument), ..same },
            "share" => MemoryChange { share: true, ..same },
            "publish" => MemoryChange { publish: true, ..same },
            "confirm" => MemoryChange { confirm: true, ..same },
            _ => MemoryChange { pinned: Some(verb == "pin"), ..same },
        };
        let saved = self.editor.change(tx, id, &change).await?;
        self.saved(tx, saved).await.map(Some)
    }

    async fn history(&self, tx: &mut EngineTx, memory: Memory) -> Result<String> {
        let revisions = RevisionView::of_entry(tx, memory.id, self.visibility.readable()).await?;
        let label = memory.id.label();
        let mut lines = vec![self.show(tx, &[memory]).await?];
        for revision in revisions.iter().take(LISTED as usize) {
            lines.push(format!("{label} {}] {}", revision.heading(), revision.marked_up()));
        }
        Ok(lines.join("\n"))
    }

    async fn saved(&self, tx: &mut EngineTx, Saved { memory, retired }: Saved) -> Result<String> {
        let retired: String =
            retired.iter().map(|id| format!("\nMemory {id} went to the log to make room.")).collect();
        Ok(format!("{} now has:\n{}{retired}", memory.bot.clone(), self.show(tx, &[memory]).await?))
    }

    async fn show(&self, tx: &mut EngineTx, memories: &[Memory]) -> Result<String> {
        let (thread, now) = (self.given.thread.id, tx.now_for(self.given.by));
        let mut shown = tx.shown(thread, None).await?;
        for memory in memories {
            shown.add(memory);
            super::vouch(tx, thread, memory).await?;
        }
        tx.save_shown(thread, None, &shown).await?;
        Ok(memories.iter().map(|memory| line(memory, now)).collect::<Vec<_>>().join("\n"))
    }
}

fn line(memory: &Memory, now: LocalTime) -> String {
    super::line(memory, now, &Vec::from_iter(memory.origin.as_ref().map(|origin| format!("from {origin}"))))
}

fn layer(word: &str) -> Option<Layer> {
    serde_json::from_value(word.to_lowercase().into()).ok()
}
