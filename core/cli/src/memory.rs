//! `baton memory`: what the bots remember, and how it came to be.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{
    Hit, Layer, MemoryChange, MemoryDetail, MemoryId, MemoryListing, MemoryView, NewMemory, RevisionView,
};
use clap::builder::FalseyValueParser;
use clap::{Arg, Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, anywhere, line, table};

const TEXT_CHARS: usize = 100;

#[derive(Args)]
#[command(mut_args = shared)]
pub struct Memory {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this bot's
    #[arg(long, env = "BATON_BOT", value_name = "NAME")]
    bot: Option<String>,
    /// core, log or scratch
    #[arg(long, env = "BATON_LAYER", value_parser = layer)]
    layer: Option<Layer>,
    /// Also list the scratch entries that have expired
    #[arg(long, env = "BATON_EXPIRED", value_parser = FalseyValueParser::new())]
    expired: bool,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Action {
    /// Show an entry with every version, and what changed in each
    #[command(alias = "diff")]
    Show { id: i64 },
    /// Search memory, conversations and attachments
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// List the latest revisions of all entries
    Changes(Paging),
    /// Give a bot a core fact, or with --layer another entry
    Add {
        #[arg(id = "to", value_name = "BOT")]
        bot: String,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Correct an entry
    Edit {
        id: i64,
        #[arg(required = true)]
        text: Vec<String>,
        /// The version that you read. If it has changed since, the edit is refused
        #[arg(long, env = "BATON_SEEN", value_name = "VERSION")]
        seen: u32,
    },
    /// Move an entry to core, log or scratch
    Move {
        id: i64,
        #[arg(value_parser = layer, value_name = "LAYER")]
        to: Layer,
    },
    /// Keep an entry as it is: it is not retired, does not expire, and its bot cannot change it
    Pin { id: i64 },
    /// Undo a pin
    Unpin { id: i64 },
    /// Vouch for an entry that came from outside, so that it reaches every prompt
    Confirm { id: i64 },
    /// Let every member see an entry that was learnt in a private channel
    Share { id: i64 },
    /// Let guests see an entry too
    Publish { id: i64 },
    /// Bring back an earlier version
    Revert {
        id: i64,
        /// [default: the one before]
        #[arg(value_name = "VERSION")]
        to: Option<u32>,
    },
    /// Erase an entry for good, with its revisions and its copies in prompts
    Erase { id: i64 },
}

impl Memory {
    pub async fn run(self) -> Result<ExitCode> {
        Access::with(&self.flags, async |access| self.carry_out(access).await).await
    }

    async fn carry_out(&self, access: &Access) -> Result<ExitCode> {
        let none = MemoryChange::default();
        let Some(action) = &self.action else { return self.list(access).await };
        let detail = match *action {
            Action::Search { ref words } => return self.search(access, &words.join(" ")).await,
            Action::Changes(paging) => return self.changes(access, paging).await,
            Action::Erase { id } => return self.erase(access, id).await,
            Action::Show { id } => show(access, id).await,
            Action::Add { ref bot, ref text } => {
                let new = NewMemory { bot: bot.clone(), text: text.join(" "), layer: self.layer };
                access
                    .send(Method::POST, "/v1/memory", json!(new), async |engine| {
                        engine.add_memory(&new).await
                    })
                    .await
            }
            Action::Edit { id, ref text, seen } => {
                change(
                    access,
                    id,
                    Some(seen),
                    MemoryChange { text: Some(text.join(" ")), layer: self.layer, ..none },
                )
                .await
            }
            Action::Move { id, to } => {
                change(access, id, None, MemoryChange { layer: Some(to), ..none }).await
            }
            Action::Pin { id } => change(access, id, None, MemoryChange { pinned: Some(true), ..none }).await,
            Action::Unpin { id } => {
                change(access, id, None, MemoryChange { pinned: Some(false), ..none }).await
            }
            Action::Confirm { id } => change(access, id, None, MemoryChange { confirm: true, ..none }).await,
            Action::Share { id } => change(access, id, None, MemoryChange { share: true, ..none }).await,
            Action::Publish { id } => change(access, id, None, MemoryChange { publish: true, ..none }).await,
            Action::Revert { id, to } => {
                let (path, version) =
                    (format!("/v1/memory/{id}/revert"), show(access, id).await?.memory.version);
                let body = json!({ "version": version, "to": to });
                access
                    .send(Method::POST, &path, body, async |engine| {
                        engine.revert_memory(MemoryId(id), version, to).await
                    })
                    .await
            }
        };
        self.output.show(&detail?, story)
    }

    async fn list(&self, access: &Access) -> Result<ExitCode> {
        let (bot, layer, expired, paging) = (self.bot.clone(), self.layer, self.expired, self.paging);
        let mut query = paging.query();
        query.extend([
            ("bot", bot.clone()),
            ("layer", layer.map(|layer| layer.word().to_owned())),
            ("expired", Some(expired.to_string())),
        ]);
        let listing = MemoryListing { bot, layer, expired, before: paging.before, limit: Some(paging.limit) };
        let memories = access.list(Method::GET, "/v1/memory", &query, "memories", async |engine| {
            engine.memories(&listing).await
        });
        self.output.show(&memories.await?, |memories| {
            listed(memories) + paging.hint(memories.iter().map(|memory| memory.id.0)).as_str()
        })
    }

    async fn search(&self, access: &Access, words: &str) -> Result<ExitCode> {
        let (bot, query) =
            (self.bot.as_deref(), [("query", Some(words.to_owned())), ("bot", self.bot.clone())]);
        let hits = access.list(Method::GET, "/v1/memory/search", &query, "hits", async |engine| {
            engine.search(bot, words, None).await
        });
        self.output
            .show(&hits.await?, |hits| lines(hits.iter().map(Hit::to_string), "Nothing has these words."))
    }

    async fn changes(&self, access: &Access, paging: Paging) -> Result<ExitCode> {
        let mut query = paging.query();
        query.push(("bot", self.bot.clone()));
        let changes = access.list(Method::GET, "/v1/memory/changes", &query, "changes", async |engine| {
            engine.memory_changes(self.bot.as_deref(), paging.before, Some(paging.limit)).await
        });
        self.output.show(&changes.await?, |changes| {
            let told = changes
                .iter()
                .map(|change| format!("Memory {} of {}: {}", change.memory, change.bot, revision(change)));
            lines(told, "No changes.") + paging.hint(changes.iter().map(|change| change.id.0)).as_str()
        })
    }

    async fn erase(&self, access: &Access, id: i64) -> Result<ExitCode> {
        let erased: Value = access
            .send(Method::DELETE, &format!("/v1/memory/{id}"), json!({}), async |engine| {
                engine.erase_memory(MemoryId(id)).await.map(|()| json!({ "erased": id }))
            })
            .await?;
        self.output.show(&erased, |_| format!("Memory {id} is erased for good."))
    }
}

/// Lets `--bot` and `--layer` follow a subcommand too.
fn shared(argument: Arg) -> Arg {
    if matches!(argument.get_long(), Some("bot" | "layer")) {
        argument.global(true)
    } else {
        anywhere(argument)
    }
}

async fn show(access: &Access, id: i64) -> Result<MemoryDetail> {
    access.get(&format!("/v1/memory/{id}"), async |engine| engine.memory(MemoryId(id)).await).await
}

/// What leaves the text alone can be made from whichever version is the latest.
async fn change(
    access: &Access,
    id: i64,
    seen: Option<u32>,
    mut change: MemoryChange,
) -> Result<MemoryDetail> {
    change.version = match seen {
        Some(version) => version,
        None => show(access, id).await?.memory.version,
    };
    let path = format!("/v1/memory/{id}");
    access
        .send(Method::PATCH, &path, json!(change), async |engine| {
            engine.change_memory(MemoryId(id), &change).await
        })
        .await
}

fn listed(memories: &[MemoryView]) -> String {
    if memories.is_empty() {
        return "No memories. A bot with the `remember` tool keeps its own, and `baton memory add` gives one.".to_owned();
    }
    let rows = memories.iter().map(|memory| {
        let MemoryView { id, version, bot, layer, age, text, .. } = memory;
        let (layer, text) = (layer.word().to_owned(), format!("{}{}", line(text, TEXT_CHARS), marks(memory)));
        [id.to_string(), version.to_string(), bot.clone(), layer, age.clone(), text]
    });
    table(["ID", "VERSION", "BOT", "LAYER", "AGE", "TEXT"], rows).join("\n")
}

fn story(MemoryDetail { memory, revisions }: &MemoryDetail) -> String {
    let MemoryView { id, bot, layer, age, text, .. } = memory;
    let head = format!("Memory {id} of {bot}: {}, {age}{}\n    {text}\n", layer.word(), marks(memory));
    lines([head].into_iter().chain(revisions.iter().map(revision)), "")
}

fn revision(revision: &RevisionView) -> String {
    format!("{}\n    {}", revision.heading(), revision.marked_up())
}

fn marks(memory: &MemoryView) -> String {
    let expiry = if memory.expired { "expired" } else { "expires" };
    let marks = [
        memory.pinned.then(|| "pinned".to_owned()),
        memory.private_to.as_ref().map(|person| format!("private to {person}")),
        memory.public.then(|| "public".to_owned()),
        memory.origin.as_ref().map(|origin| format!("from {origin}")),
        memory.expires.as_ref().map(|time| format!("{expiry} {time}")),
    ];
    marks.into_iter().flatten().map(|mark| format!(" ({mark})")).collect()
}

fn lines(lines: impl Iterator<Item = String>, if_none: &str) -> String {
    lines.reduce(|text, next| format!("{text}\n{next}")).unwrap_or_else(|| if_none.to_owned())
}

fn layer(word: &str) -> Result<Layer, String> {
    serde_json::from_value(word.into()).map_err(|_| "choose from: core, log, scratch".to_owned())
}
