//! What the files and the store each say of a bot, and which of them counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use baton_config::{Definition, Recipe, SETTINGS, Settings, Stored, Written};
use baton_kernel::error::{Error, Result};
use baton_kernel::runtime::Runtime;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{BotRevision, InForce, Reader};

use super::Recipes;

/// One reading of the fleet's files.
pub struct FleetFiles {
    pub recipe: Recipe,
    written: OnceLock<BTreeMap<Name, Written>>,
}

impl FleetFiles {
    pub fn new(recipe: Recipe) -> Arc<Self> {
        Arc::new(Self { recipe, written: OnceLock::new() })
    }
}

pub struct BotSources {
    /// `None` in an engine that was given a fleet without its files.
    given: Option<Arc<FleetFiles>>,
    latest: BTreeMap<Name, BotRevision>,
}

#[derive(Clone)]
pub struct BotSource {
    pub name: Name,
    pub file: Option<Written>,
    pub latest: Option<BotRevision>,
    /// The file says something new that the store's definition hides.
    pub file_changed: bool,
}

impl BotSources {
    pub async fn read(runtime: &Runtime, reader: &mut Reader) -> baton_store::Result<Self> {
        let latest = reader.latest_bot_revisions().await?;
        let recipes = runtime.local().of::<Recipes>().clone();
        Ok(Self::new(recipes.in_force.or(recipes.latest), latest))
    }

    pub fn new(given: Option<Arc<FleetFiles>>, latest: Vec<BotRevision>) -> Self {
        Self { given, latest: latest.into_iter().map(|it| (it.bot.clone(), it)).collect() }
    }

    pub fn recipe(&self) -> Result<&Recipe> {
        let problem = || Error::Conflict("this fleet was started without its files".to_owned());
        self.given.as_ref().map(|given| &given.recipe).ok_or_else(problem)
    }

    fn files(&self) -> Option<&BTreeMap<Name, Written>> {
        self.given.as_ref().map(|given| given.written.get_or_init(|| given.recipe.written()))
    }

    /// One sentence for each bot that is not what its file says.
    pub fn notes(&self) -> Vec<String> {
        let changed =
            self.recipe().map(|recipe| Settings::of(&self.stored()).in_force(recipe)).unwrap_or_default();
        let changed = Some(changed.join(", ")).filter(|changed| !changed.is_empty());
        let changed = changed
            .map(|it| format!("Changed in the console, until that entry is edited in fleet.yaml: {it}."));
        self.latest.keys().filter_map(|name| self.of(name).note()).chain(changed).collect()
    }

    pub fn stored(&self) -> Stored {
        BotRevision::stored(self.latest.values())
    }

    /// By name, the deleted ones too.
    pub fn all(&self) -> Vec<BotSource> {
        let names: BTreeSet<&Name> =
            self.files().into_iter().flat_map(BTreeMap::keys).chain(self.latest.keys()).collect();
        names.into_iter().map(|name| self.of(name)).filter(BotSource::is_known).collect()
    }

    pub fn of(&self, name: &Name) -> BotSource {
        let (file, latest) = (
            self.files().and_then(|files| files.get(name)).cloned(),
            self.latest.get(name).filter(|_| name.as_str() != SETTINGS).cloned(),
        );
        let mut source = BotSource { name: name.clone(), file, latest, file_changed: false };
        if let (Some(file), Some(latest), Ok(recipe)) = (&source.file, &source.latest, self.recipe()) {
            source.file_changed = latest.in_force != InForce::File
                && latest.base.as_ref() != Some(&file.digest)
                && source.definition().is_none_or(|stored| recipe.digest(&stored) != file.digest);
        }
        source
    }

    /// A bot that there is, or was.
    pub fn known(&self, name: &str) -> Result<BotSource> {
        Some(self.of(&Name::new(name.to_lowercase()))).filter(BotSource::is_known).ok_or_else(|| {
            let names: Vec<String> = self.all().iter().map(|source| source.name.to_string()).collect();
            let problem =
                format!("There is no bot {:?}. There are: [{}]", text::line(name, 80), names.join(", "));
            Error::NotFound { field: "bot", problem }
        })
    }

    /// A bot that there is, with its definition.
    pub fn living(&self, name: &str) -> Result<(BotSource, Definition)> {
        let source = self.known(name)?;
        let definition = source.definition().ok_or_else(|| {
            Error::Conflict(format!("{0} is deleted; `baton bots undo {0}` brings it back", source.name))
        })?;
        Ok((source, definition))
    }
}

impl BotSource {
    pub fn in_force(&self) -> InForce {
        self.latest.as_ref().map_or(InForce::File, |latest| latest.in_force)
    }

    fn is_known(&self) -> bool {
        self.file.is_some() || self.in_force() != InForce::File
    }

    /// The one in force.
    pub fn definition(&self) -> Option<Definition> {
        self.definition_at(self.latest.as_ref())
    }

    /// The one that `revision` put in force. Where that is the file, it is the file as it is now.
    pub fn definition_at(&self, revision: Option<&BotRevision>) -> Option<Definition> {
        match revision.filter(|revision| revision.in_force != InForce::File) {
            Some(revision) => Definition::parse(revision.yaml.as_ref()?).ok(),
            None => self.file.as_ref().map(|file| file.definition.clone()),
        }
    }

    /// Changes whenever the definition in force does, be it in the store or in the file.
    pub fn version(&self) -> String {
        let revision = self.latest.as_ref().map(|latest| latest.id).unwrap_or_default();
        match self.file.as_ref() {
            Some(file) if self.in_force() == InForce::File => format!("{revision}-{}", file.digest),
            _ => revision.to_string(),
        }
    }

    /// Refuses a change that was made to another version than the one in force.
    pub fn expect(&self, version: Option<&str>) -> Result<()> {
        if version.is_none_or(|version| version == self.version()) {
            return Ok(());
        }
        let changer = self.latest.as_ref().filter(|latest| latest.in_force != InForce::File);
        let how = changer.map(|it| format!(" ({} by {})", it.action.word(), it.actor)).unwrap_or_default();
        Err(Error::Conflict(format!(
            "{} has changed since you read it{how}. Nothing was saved: read it again, and make your change to that",
            self.name
        )))
    }

    /// What an operator who reads only the files would get wrong.
    fn note(&self) -> Option<String> {
        let (latest, name) = (self.latest.as_ref()?, &self.name);
        let mut note = match (latest.in_force, &self.file) {
            (InForce::File, _) | (InForce::Deleted, None) => return None,
            (InForce::Store, None) => {
                format!("{name} is defined in the store (revision {}), and has no file.", latest.id)
            }
            (InForce::Store, Some(Written { file, .. })) => {
                format!("{name} is defined in the store (revision {}), in place of {file}.", latest.id)
            }
            (InForce::Deleted, Some(Written { file, .. })) => {
                format!("{name} is deleted, so {file} is not in force.")
            }
        };
        if self.file_changed {
            note += &format!(
                " That file has changed since, to no effect: `baton bots reset {name}` puts it in force."
            );
        }
        Some(note)
    }
}
