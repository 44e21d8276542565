//! Deleting a bot: what it would do, and doing it. What cannot be undone is removed only on request.

use baton_protocol::Name;
use baton_store::{ConnectionId, Reader, TouchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::api::{Result, TaskView, TouchView};
use crate::manage::{Draft, Standing, Standings};
use crate::routine::Known;
use crate::runtime::Work;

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
        let (mut work, standings) = self.begin_managing().await?;
        let mut deletion = Deletion::foresee(&mut work, &standings, name, &Removal::default()).await?;
        drop(work);
        deletion.list_touched(self.touched_by(&deletion.bot).await?);
        Ok(deletion)
    }

    /// For a bot that is deleted already, it removes what was left.
    pub async fn delete_bot(&self, name: &str, removal: &Removal) -> Result<Deletion> {
        let (mut work, standings) = self.begin_managing().await?;
        let standing = standings.known(name)?;
        standing.expect(removal.version.as_deref())?;
        let mut deletion = Deletion::foresee(&mut work, &standings, name, removal).await?;
        let (bot, by) = (standing.name.clone(), &self.caller.name);
        if standing.definition().is_some() {
            Draft::delete(&standings, name)?.check(&work, &standings)?.commit(&mut work, by, None).await?;
        }
        if removal.logins {
            for connection in work.platform_logins_of(&bot).await? {
                work.forget_platform_login(&connection).await?;
                work.audit("bot.login_removed", by, bot.as_str(), &connection.to_string()).await?;
            }
        }
        if removal.memory {
            work.erase_memories_of(&bot).await?;
            work.audit("bot.memory_erased", by, bot.as_str(), "").await?;
        }
        work.commit().await?;
        // The status shows a refusal.
        self.lay_over().await?.ok();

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
    async fn foresee(work: &mut Work, standings: &Standings, name: &str, removal: &Removal) -> Result<Self> {
        let standing = standings.known(name)?;
        let (bot, version) = (standing.name.clone(), standing.version());
        let (goes, stays, tasks, touched, removable) = Default::default();
        let mut this = Self { bot, version, goes, stays, tasks, touched, removable };
        if standing.definition().is_some() {
            Draft::delete(standings, name)?.check(work, standings)?;
            this.list_work(work, &standing).await?;
            this.list_powers(work).await?;
        }
        this.stays.push("Its conversations, runs, spending and revisions".to_owned());
        let memories = work.count_memories(&this.bot).await?;
        if memories > 0 {
            this.list_leftover("memory", removal.memory, format!("Its memory (entries: {memories})"));
        }
        let logins: Vec<String> =
            work.platform_logins_of(&this.bot).await?.iter().map(ConnectionId::to_string).collect();
        if !logins.is_empty() {
            this.list_leftover(
                "logins",
                removal.logins,
                format!("Its stored platform logins: {}", logins.join(", ")),
            );
        }
        Ok(this)
    }

    async fn list_work(&mut self, work: &mut Work, standing: &Standing) -> Result<()> {
        let (fleet, bot) = (work.crew.fleet.clone(), self.bot.clone());
        self.goes.push(format!("The bot {bot}"));
        let rooms = fleet.rooms.values().filter(|room| room.bots.contains(&bot));
        self.list("Its place in these rooms", rooms.map(|room| room.name.to_string()));
        let connections = fleet.bots.get(&bot).into_iter().flat_map(|bot| &bot.connections);
        self.list("Its connections, which are closed", connections.map(|it| it.platform().to_string()));
        let routines = Known::all(work, &fleet).await?.into_iter().filter(|known| known.id.bot == bot);
        self.list("Its routines, which are stopped", routines.map(|known| known.id.name));
        self.list(
            "Its open runs, which are ended",
            work.open_runs_of_bot(&bot).await?.iter().map(|run| run.id.to_string()),
        );
        for task in work.open_tasks_of_bot(&bot).await? {
            self.tasks.push(TaskView::read(work, task).await?);
        }
        self.stays.extend(
            standing.file.as_ref().map(|file| format!("Its file {}, which is no longer in force", file.file)),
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
