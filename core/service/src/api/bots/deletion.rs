//! Deleting a bot: what it would do, and doing it. What cannot be undone is removed only on request.

use baton_features::bots::{self, BotSource, BotSources, Draft};
use baton_features::routines::LoadedRoutine;
use baton_features::tasks::TaskView;
use baton_kernel::error::Result;
use baton_kernel::runtime::EngineTx;
use baton_protocol::Name;
use baton_store::{ConnectionId, Reader, TouchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::computers::TouchView;
use crate::engine::Engine;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Removal {
    /// If another version is in force, it is a conflict.
    pub version: Option<String>,
    /// Also remove the shared files that no other bot has written.
    pub files: bool,
    /// Also remove its platform logins, and the browser logins that no other bot has used.
    pub logins: bool,
    /// Also erase its memory.
    pub memory: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Deletion {
    #[schemars(with = "String")]
    pub bot: Name,
    pub version: String,
    pub goes: Vec<String>,
    pub stays: Vec<String>,
    /// Its open tasks. Each is stopped, and whoever waits on it is told.
    pub tasks: Vec<TaskView>,
    /// The shared files and browser logins that it touched, and that are still there.
    pub touched: Vec<TouchView>,
    /// Which of `files`, `logins` and `memory` there is something of to remove.
    pub removable: Vec<String>,
}

impl Engine {
    pub async fn bot_deletion(&self, name: &str) -> Result<Deletion> {
        let (mut tx, sources) = self.begin_managing().await?;
        let mut deletion = Deletion::foresee(&mut tx, &sources, name, &Removal::default()).await?;
        drop(tx);
        deletion.list_touched(self.touched_by(&deletion.bot).await?);
        Ok(deletion)
    }

    /// For a bot that is deleted already, it removes what was left.
    pub async fn delete_bot(&self, name: &str, removal: &Removal) -> Result<Deletion> {
        let (mut tx, sources) = self.begin_managing().await?;
        let source = sources.known(name)?;
        source.expect(removal.version.as_deref())?;
        let mut deletion = Deletion::foresee(&mut tx, &sources, name, removal).await?;
        let (bot, by) = (source.name.clone(), &self.caller.name);
        if source.definition().is_some() {
            Draft::delete(&sources, name)?.check(&tx, &sources)?.commit(&mut tx, by, None).await?;
        }
        if removal.logins {
            for connection in tx.platform_logins_of(&bot).await? {
                tx.forget_platform_login(&connection).await?;
                tx.audit("bot.login_removed", by, bot.as_str(), &connection.to_string()).await?;
            }
        }
        if removal.memory {
            tx.erase_memories_of(&bot).await?;
            tx.audit("bot.memory_erased", by, bot.as_str(), "").await?;
        }
        tx.commit().await?;
        // The status shows a refusal.
        bots::lay_over(&self.runtime).await?.ok();

        // A computer is not asked from within a transaction.
        let mut chosen = self.touched_by(&bot).await?;
        chosen.retain(|it| {
            it.also_by.is_empty() && if it.kind == TouchKind::File { removal.files } else { removal.logins }
        });
        let failed = self.remove_touched(&bot, &chosen).await?;
        for touch in &chosen {
            match failed.iter().find(|(failed, _)| failed == touch) {
                Some((_, why)) => deletion.stays.push(format!("{touch}: {why}")),
                None => deletion.goes.push(touch.to_string()),
            }
        }
        deletion.list_touched(self.touched_by(&bot).await?);
        Ok(deletion)
    }
}

impl Deletion {
    /// Refuses a deletion that the rest of the fleet could not do without.
    async fn foresee(tx: &mut EngineTx, sources: &BotSources, name: &str, removal: &Removal) -> Result<Self> {
        let source = sources.known(name)?;
        let (bot, version) = (source.name.clone(), source.version());
        let (goes, stays, tasks, touched, removable) = Default::default();
        let mut this = Self { bot, version, goes, stays, tasks, touched, removable };
        if source.definition().is_some() {
            Draft::delete(sources, name)?.check(tx, sources)?;
            this.list_work(tx, &source).await?;
            this.list_powers(tx).await?;
        }
        this.stays.push("Its conversations, runs, spending and revisions".to_owned());
        let memories = tx.count_memories(&this.bot).await?;
        if memories > 0 {
            this.list_leftover("memory", removal.memory, format!("Its memory (entries: {memories})"));
        }
        let logins: Vec<String> =
            tx.platform_logins_of(&this.bot).await?.iter().map(ConnectionId::to_string).collect();
        if !logins.is_empty() {
            this.list_leftover(
                "logins",
                removal.logins,
                format!("Its stored platform logins: {}", logins.join(", ")),
            );
        }
        Ok(this)
    }

    async fn list_work(&mut self, tx: &mut EngineTx, source: &BotSource) -> Result<()> {
        let (fleet, bot) = (tx.snapshot.fleet.clone(), self.bot.clone());
        self.goes.push(format!("The bot {bot}"));
        let rooms = fleet.rooms.values().filter(|room| room.bots.contains(&bot));
        self.list("Its place in these rooms", rooms.map(|room| room.name.to_string()));
        let connections = fleet.bots.get(&bot).into_iter().flat_map(|bot| &bot.connections);
        self.list("Its connections, which are closed", connections.map(|it| it.platform().to_string()));
        let routines = LoadedRoutine::all(tx, &fleet).await?.into_iter().filter(|known| known.id.bot == bot);
        self.list("Its routines, which are stopped", routines.map(|known| known.id.name));
        self.list(
            "Its open runs, which are ended",
            tx.open_runs_of_bot(&bot).await?.iter().map(|run| run.id.to_string()),
        );
        for task in tx.open_tasks_of_bot(&bot).await? {
            let zone = tx.snapshot.fleet.timezone;
            self.tasks.push(TaskView::read(tx, task, zone).await?);
        }
        self.stays.extend(
            source.file.as_ref().map(|file| format!("Its file {}, which is no longer in force", file.file)),
        );
        Ok(())
    }

    async fn list_powers(&mut self, reader: &mut Reader) -> Result<()> {
        let bot = self.bot.clone();
        self.list(
            "Its tokens, which are revoked",
            reader.tokens_of_bot(&bot).await?.into_iter().map(|token| token.name),
        );
        self.list(
            "Its grants of these secrets",
            reader.secrets_of(&bot).await?.into_iter().map(|secret| secret.name),
        );
        self.list("Its grants of these skills", reader.skills_of(&bot).await?.into_iter());
        Ok(())
    }

    fn list(&mut self, what: &str, names: impl Iterator<Item = String>) {
        let names: Vec<String> = names.collect();
        self.goes.extend((!names.is_empty()).then(|| format!("{what}: {}", names.join(", "))));
    }

    fn list_leftover(&mut self, word: &str, is_removed: bool, what: String) {
        if is_removed {
            return self.goes.push(what);
        }
        self.stays.push(format!("{what}, unless `{word}` is removed too"));
        self.removable.push(word.to_owned());
    }

    fn list_touched(&mut self, touched: Vec<TouchView>) {
        for (kind, word) in [(TouchKind::File, "files"), (TouchKind::Login, "logins")] {
            let is_there = touched.iter().any(|touch| touch.kind == kind && touch.also_by.is_empty());
            if is_there && !self.removable.iter().any(|known| known == word) {
                self.removable.push(word.to_owned());
            }
        }
        self.touched = touched;
    }
}

impl std::fmt::Display for TouchView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "The {} {} on {}", self.kind.word(), self.name, self.computer)?;
        if self.also_by.is_empty() {
            Ok(())
        } else {
            write!(f, " (also touched by {}, so it stays)", self.also_by.join(", "))
        }
    }
}
