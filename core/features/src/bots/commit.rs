//! A draft is checked by the validator, and then stored with all that follows from it.

use std::time::Duration;

use baton_config::{IN_STORE, Problem, Stored};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::EngineTx;
use baton_protocol::Name;
use baton_store::{BotAction, BotRevision, BotRevisionId, InForce, RoutineState};
use similar::TextDiff;

use super::changes::BotChange;
use super::draft::Draft;
use super::sources::BotSources;
use super::{Recipes, removal};

/// After this a diff is coarser, but still right.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// A draft that makes a valid fleet, within the transaction that checked it.
pub struct Checked {
    pub draft: Draft,
    pub diff: String,
}

impl Draft {
    pub fn check(mut self, tx: &EngineTx, sources: &BotSources) -> Result<Checked> {
        let name = self.before.name.clone();
        let mut stored = sources.stored();
        match self.in_force {
            InForce::File => stored.remove(&name),
            _ => stored.insert(name.clone(), self.yaml()),
        };
        match validate(tx, sources, &name, &stored)? {
            Some(warnings) => {
                let own = warnings.iter().filter(|warning| warning.file == format!("{IN_STORE}{name}"));
                self.notes.extend(own.map(|warning| format!("Warning: {warning}")));
            }
            None => self.notes.push("The fleet has other problems, which `baton check` shows.".to_owned()),
        }
        if let Some(file) = self.before.file.as_ref()
            && self.before.in_force() == InForce::File
            && self.in_force == InForce::Store
            && !self.changes_nothing()
        {
            let note = format!("Edits of {} now have no effect, until `baton bots reset {name}`.", file.file);
            self.notes.push(note);
        }
        if self.removes_the_bot() {
            self.notes.push(format!("This deletes {name}."));
        } else if self.before.in_force() == InForce::Deleted
            && self.definition.is_some()
            && self.action != BotAction::Created
        {
            let note = "Its routines are paused. Its tokens and its grants of secrets and skills do not return, and must \
                        be granted again. Nor do its stopped tasks, or whatever was erased with it.";
            self.notes.push(note.to_owned());
        }
        let before = self.before.definition();
        let diff = diff(before.as_ref().map(|it| it.text()), self.definition.as_ref().map(|it| it.text()));
        Ok(Checked { draft: self, diff })
    }

    fn yaml(&self) -> Option<String> {
        self.definition.as_ref().filter(|_| self.in_force == InForce::Store).map(|it| it.text().to_owned())
    }

    fn changes_nothing(&self) -> bool {
        let same_text = self.before.definition().as_ref().map(|it| it.text())
            == self.definition.as_ref().map(|it| it.text());
        let same_base = self.before.latest.as_ref().is_some_and(|latest| latest.base == self.base);
        match self.action {
            BotAction::Edited => same_text && (self.before.in_force() == InForce::File || same_base),
            BotAction::Reset => self.before.in_force() == InForce::File,
            _ => false,
        }
    }
}

/// Gives the warnings, or `None` for a fleet that was broken before and is no worse now, so that it can be mended bot by bot.
fn validate(
    tx: &EngineTx,
    sources: &BotSources,
    name: &Name,
    stored: &Stored,
) -> Result<Option<Vec<Problem>>> {
    let recipes = tx.runtime.local().of::<Recipes>().clone();
    let problems = match sources.recipe()?.load(stored) {
        Ok(loaded) => return Ok(Some(loaded.warnings)),
        Err(problems) => problems,
    };
    // Newer files may be waiting for this very change.
    if let Some(Ok(loaded)) = recipes.latest.map(|latest| latest.recipe.load(stored)) {
        return Ok(Some(loaded.warnings));
    }
    let before = sources.recipe()?.load(&sources.stored()).err();
    let is_old = |problem: &Problem| {
        problem.file != format!("{IN_STORE}{name}")
            && before.as_ref().is_some_and(|before| before.contains(problem))
    };
    if recipes.in_force.is_none() && problems.iter().all(is_old) {
        return Ok(None);
    }
    Err(Error::invalid("bot", format!("would leave the fleet invalid, so nothing was changed:\n{problems}")))
}

impl Checked {
    pub fn changes_nothing(&self) -> bool {
        self.draft.changes_nothing()
    }

    /// What it would do.
    pub fn preview(&self) -> BotChange {
        let (bot, notes) = (self.draft.before.name.clone(), self.draft.notes.clone());
        BotChange { bot, revision: None, diff: self.diff.clone(), notes }
    }

    /// `by` is the admin who made or approved it.
    pub async fn commit(
        mut self,
        tx: &mut EngineTx,
        by: &str,
        proposed_by: Option<&Name>,
    ) -> Result<BotChange> {
        if self.changes_nothing() {
            return Ok(self.preview());
        }
        let (name, action) = (self.draft.before.name.clone(), self.draft.action);
        let revision = BotRevision {
            id: BotRevisionId::default(),
            bot: name.clone(),
            action,
            in_force: self.draft.in_force,
            yaml: self.draft.yaml(),
            base: self.draft.base.clone(),
            restores: self.draft.restores,
            actor: by.to_owned(),
            proposed_by: proposed_by.cloned(),
            created_at: tx.now(),
        };
        let id = tx.add_bot_revision(&revision).await?;
        let proposed = proposed_by.map(|bot| format!(", proposed by {bot}")).unwrap_or_default();
        tx.audit(&format!("bot.{}", action.word()), by, name.as_str(), &format!("revision {id}{proposed}"))
            .await?;

        if self.draft.removes_the_bot() {
            removal::wind_up(tx, &name, by).await?;
        } else if action == BotAction::Created {
            // These were an earlier bot's, of the same name.
            tx.forget_touches_of(&name).await?;
            tx.revoke_allowances_of(&name).await?;
            for routine in removal::routines_of(tx, &name).await? {
                tx.delete_routine(&routine.id).await?;
            }
        } else if let Some(original) = self.draft.original.clone() {
            self.copy_from(tx, &original).await?;
        }
        Ok(BotChange { revision: Some(id), ..self.preview() })
    }

    /// A duplicate's routines are paused before it exists, so that none can fire.
    async fn copy_from(&mut self, tx: &mut EngineTx, original: &Name) -> Result<()> {
        let name = self.draft.before.name.clone();
        tx.copy_skills(original, &name).await?;
        let written = self
            .draft
            .definition
            .as_ref()
            .and_then(|definition| definition.get("routines"))
            .unwrap_or_default();
        let written = written.as_array().into_iter().flatten().filter_map(|routine| routine["name"].as_str());
        let mut routines: Vec<_> = written.map(|routine| (routine.trim().to_owned(), None)).collect();
        for state in removal::routines_of(tx, original).await? {
            let own_name = state.id.split_once('/').map(|(_, name)| name.to_owned());
            let is_over = state.next_at.is_none() && state.paused.is_none();
            routines
                .extend(own_name.filter(|_| state.made.is_some() && !is_over).map(|name| (name, state.made)));
        }
        if !routines.is_empty() {
            self.draft
                .notes
                .push(format!("Its routines are paused: `baton routines resume {name}/NAME` starts one."));
        }
        for (routine, mut made) in routines {
            if let Some(made) = &mut made {
                let mut address = tx.thread(made.thread).await?.address;
                if address.platform == baton_kernel::api_chat::PLATFORM
                    && address.channel == original.as_str()
                {
                    (address.channel, address.account) =
                        (name.to_string(), address.account.map(|_| name.as_str().into()));
                    made.thread = tx.open_thread(&address).await?.id;
                }
            }
            let fresh = tx.routine(&format!("{name}/{routine}")).await?;
            let paused = Some(format!("it was copied from {original}"));
            tx.save_routine(&RoutineState { made, paused, ..fresh }).await?;
        }
        Ok(())
    }
}

/// Unified, without file names. Empty if the two are the same.
pub fn diff(before: Option<&str>, after: Option<&str>) -> String {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before.unwrap_or_default(), after.unwrap_or_default());
    diff.unified_diff().to_string()
}
