//! Each kind of change, worked out but not yet checked or stored.

use baton_config::{Definition, Disclosure, Fleet};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::FleetSnapshot;
use baton_protocol::Name;
use baton_store::{BotAction, BotRevision, BotRevisionId, InForce, Reader};
use serde_json::{Map, Value};

use super::changes::{BotEdit, NewBot};
use super::sources::{BotSource, BotSources};

/// An account, a folder and a room each have one owner.
const NOT_DUPLICATED: [&str; 3] = ["connections", "owns", "rooms"];
/// People look for these at the top.
const FIRST_KEYS: [&str; 2] = ["description", "instructions"];
/// Each key costs a pass over the text, and no bot has this many.
const MAX_KEYS: usize = 50;

pub struct Draft {
    pub before: BotSource,
    pub action: BotAction,
    pub in_force: InForce,
    /// The one that will be in force.
    pub definition: Option<Definition>,
    /// The digest of the file that the change knows of.
    pub base: Option<String>,
    pub restores: Option<BotRevisionId>,
    /// The bot that it is a duplicate of.
    pub original: Option<Name>,
    pub notes: Vec<String>,
}

impl Draft {
    fn new(before: BotSource, action: BotAction, definition: Option<Definition>) -> Self {
        let in_force = if definition.is_some() { InForce::Store } else { InForce::Deleted };
        // A later edit must not hush up that the file has changed.
        let base = match &before.latest {
            Some(latest) if before.file_changed => latest.base.clone(),
            _ => before.file.as_ref().map(|file| file.digest.clone()),
        };
        Self { before, action, in_force, definition, base, restores: None, original: None, notes: Vec::new() }
    }

    pub fn create(sources: &BotSources, snapshot: &FleetSnapshot, new: &NewBot) -> Result<Self> {
        let start = match (&new.yaml, new.set.get("name").and_then(Value::as_str)) {
            (Some(yaml), _) => Definition::parse(&snapshot.scrub(yaml))?,
            (None, Some(name)) => Definition::named(name)?,
            (None, None) => return Err(Error::invalid("yaml", "is missing, and so is `set.name`")),
        };
        let definition = with_all(start, &new.set, snapshot)?;
        let before = sources.of(&name_in(&definition)?);
        if before.definition().is_some() {
            return Err(Error::Conflict(format!("there is a bot named {} already", before.name)));
        }
        allow(sources.recipe()?.vet(&definition, &[])?, &new.allow)?;
        let inherits = before.latest.is_some();
        let mut draft = Self::new(before, BotAction::Created, Some(definition));
        let note =
            "A bot had this name before. Whatever is left of its conversations and memory is this one's.";
        draft.notes.extend(inherits.then(|| note.to_owned()));
        Ok(draft)
    }

    pub fn edit(sources: &BotSources, snapshot: &FleetSnapshot, bot: &str, edit: &BotEdit) -> Result<Self> {
        let (before, current) = sources.living(bot)?;
        if edit.yaml.is_some() && edit.version.is_none() {
            return Err(Error::invalid("version", "is needed with `yaml`, so that no other edit is lost"));
        }
        before.expect(edit.version.as_deref())?;
        let start = edit.yaml.as_ref().map(|yaml| Definition::parse(&snapshot.scrub(yaml))).transpose()?;
        let definition = with_all(start.unwrap_or_else(|| current.clone()), &edit.set, snapshot)?;
        // The file may take its name from a variable.
        if definition.get("name") != current.get("name") && name_in(&definition)? != before.name {
            return Err(Error::invalid("name", "cannot be changed: duplicate the bot, and delete this one"));
        }
        let file = before.file.clone();
        let approved: Vec<_> =
            [Some(&current), file.as_ref().map(|it| &it.definition)].into_iter().flatten().collect();
        allow(sources.recipe()?.vet(&definition, &approved)?, &edit.allow)?;
        let mut draft = Self::new(before, BotAction::Edited, Some(definition));
        if edit.keep {
            draft.base = file.map(|file| file.digest);
        }
        Ok(draft)
    }

    pub fn duplicate(sources: &BotSources, fleet: &Fleet, bot: &str, to: &str) -> Result<Self> {
        let (original, definition) = sources.living(bot)?;
        let mut definition = definition.with("name", &to.into())?;
        let before = sources.of(&name_in(&definition)?);
        if before.file.is_some() || before.latest.is_some() {
            let problem =
                format!("a bot has or had the name {}, and a duplicate starts with no history", before.name);
            return Err(Error::Conflict(problem));
        }
        let mut notes = Vec::new();
        for key in NOT_DUPLICATED {
            notes.extend(definition.get(key).map(|_| format!("`{key}` stays with {} alone.", original.name)));
            definition = definition.with(key, &Value::Null)?;
        }
        if let Some(routines) = definition.get("routines") {
            let mut routines = if routines.is_array() { routines } else { vec![routines].into() };
            for routine in routines.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                let to = routine.get("report_to").and_then(Value::as_str).unwrap_or_default();
                if fleet.rooms.contains_key(to) {
                    notes.push(format!(
                        "It is not in the room {to}, so a routine reports to the admin instead."
                    ));
                    routine.shift_remove("report_to");
                }
            }
            definition = definition.with("routines", &routines)?;
        }
        let draft = Self::new(before, BotAction::Duplicated, Some(definition));
        Ok(Self { original: Some(original.name), notes, ..draft })
    }

    pub fn delete(sources: &BotSources, bot: &str) -> Result<Self> {
        let (before, _) = sources.living(bot)?;
        let base = before.file.as_ref().map(|file| file.digest.clone());
        Ok(Self { base, ..Self::new(before, BotAction::Deleted, None) })
    }

    /// Gives the bot back to its file.
    pub fn reset(sources: &BotSources, bot: &str) -> Result<Self> {
        let before = sources.known(bot)?;
        if before.file.is_none() {
            return Err(Error::Conflict(format!("{} has no file to go back to", before.name)));
        }
        Ok(Self::back_to(before, BotAction::Reset, None))
    }

    pub async fn restore(
        reader: &mut Reader,
        sources: &BotSources,
        bot: &str,
        to: BotRevisionId,
    ) -> Result<Self> {
        let before = sources.known(bot)?;
        let problem = format!("{} has no revision {to}", before.name);
        let target =
            reader.bot_revision(&before.name, to).await?.ok_or(Error::NotFound { field: "to", problem })?;
        Ok(Self::back_to(before, BotAction::Restored, Some(target)))
    }

    /// Takes back the latest change that is not yet undone, so that each undo goes a step further.
    pub async fn undo(reader: &mut Reader, sources: &BotSources, bot: &str) -> Result<Self> {
        let stands_for = |revision: &BotRevision| revision.restores.unwrap_or(revision.id);
        let before = sources.known(bot)?;
        let undone = before.latest.as_ref().map(stands_for).filter(|id| *id != BotRevisionId::default());
        let undone =
            undone.ok_or_else(|| Error::Conflict(format!("{} has no change left to undo", before.name)))?;
        let earlier = reader.bot_revisions(&before.name, undone, 1).await?.pop();
        let restores = earlier.as_ref().map(stands_for).unwrap_or_default();
        Ok(Self { restores: Some(restores), ..Self::back_to(before, BotAction::Undone, earlier) })
    }

    /// `None` is the file.
    fn back_to(before: BotSource, action: BotAction, target: Option<BotRevision>) -> Self {
        let definition = before.definition_at(target.as_ref());
        let draft = Self::new(before, action, definition);
        match target.filter(|target| target.in_force != InForce::File) {
            Some(target) => Self { base: target.base, ..draft },
            None if draft.definition.is_some() => Self { in_force: InForce::File, base: None, ..draft },
            None => draft,
        }
    }

    pub fn removes_the_bot(&self) -> bool {
        self.definition.is_none() && self.before.definition().is_some()
    }
}

fn with_all(
    definition: Definition,
    set: &Map<String, Value>,
    snapshot: &FleetSnapshot,
) -> Result<Definition> {
    if set.len() > MAX_KEYS {
        return Err(Error::invalid("set", format!("has more than {MAX_KEYS} keys")));
    }
    let mut set: Vec<_> = set.iter().collect();
    set.sort_by_key(|(key, _)| (!FIRST_KEYS.contains(&key.as_str()), *key));
    let edited = set
        .into_iter()
        .try_fold(definition.within_limit()?, |it, (key, value)| it.with(key, value)?.within_limit())?;
    Ok(Definition::parse(&snapshot.scrub(edited.text()))?)
}

fn name_in(definition: &Definition) -> Result<Name> {
    match definition.get("name") {
        Some(Value::String(name)) if !name.contains('\0') => Ok(Name::new(name.trim().to_lowercase())),
        _ => Err(Error::invalid("name", "is needed: up to 32 of a-z, 0-9, - and _")),
    }
}

fn allow(mut disclosures: Vec<Disclosure>, allowed: &[String]) -> Result<()> {
    disclosures.retain(|disclosure| !allowed.contains(&disclosure.name));
    if disclosures.is_empty() {
        return Ok(());
    }
    let each: Vec<_> =
        disclosures.iter().map(|it| format!("{} would be sent to {}", it.name, it.to)).collect();
    Err(Error::invalid(
        "allow",
        format!("must name each credential that goes somewhere new: {}", each.join("; ")),
    ))
}
