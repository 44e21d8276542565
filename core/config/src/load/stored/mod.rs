//! Bots that are defined in the store, laid over the fleet's files.
//!
//! A stored definition takes the place of the whole file that has the same `name`, and then passes
//! the same validator. It holds no credential: where it has a [`MASK`], the file's value is used.

mod credentials;
mod definition;
pub(crate) mod settings;
mod vet;

use std::collections::{BTreeMap, BTreeSet};

use baton_protocol::Name;

use crate::problem::{Place, Problem, Problems, Report, Sighting};
use crate::sections::{BotFile, FleetFile};
use crate::yaml::{self, Field, Node, Reader, Setting, Value};
use crate::{Environment, Fleet, Loaded, Source, load};

pub use credentials::{MASK, Shareable};
pub use definition::Definition;
pub use settings::{Keys, SETTINGS, Settings};
pub use vet::Disclosure;

/// Starts the `file` of a problem in a stored definition. The bot's name follows.
pub const IN_STORE: &str = "store:";

/// Each bot's stored YAML, or `None` for one that is deleted. The [`Settings`] are among them.
pub type Stored = BTreeMap<Name, Option<String>>;

/// All that goes into a fleet besides the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub source: Source,
    pub environment: Environment,
}

/// A bot as its file has it.
#[derive(Clone, Debug)]
pub struct Written {
    pub file: String,
    /// With a mask for each credential that the file spells out.
    pub definition: Definition,
    /// Changes with what the file says, but not with its comments, layout or credentials.
    pub digest: String,
}

impl Recipe {
    /// The fleet that is in force when `stored` lies over the files.
    pub fn load(&self, stored: &Stored) -> Result<Loaded, Problems> {
        load::load_beneath(stored, &self.source, &self.environment)
    }

    /// The bots in the files, whether or not the files are a valid fleet.
    pub fn written(&self) -> BTreeMap<Name, Written> {
        let files = self.source.yaml_files().filter(|(file, _)| !load::is_fleet_file(file));
        let written = files.filter_map(|(file, text)| {
            let text = text.ok()?;
            let root = yaml::parse(text, &Place::file(file)).ok()?;
            let (bot, sightings) = self.survey::<BotFile>(&root);
            let name = Name::new(bot?.name.value?.to_lowercase());
            let masked = credentials::replace(text, &root, &sightings, |_| MASK.to_owned());
            let definition = Definition::parse(&masked).ok()?;
            Some((name, Written { file: file.to_owned(), digest: self.digest(&definition), definition }))
        });
        written.collect()
    }

    /// Comparable with [`Written::digest`].
    pub fn digest(&self, definition: &Definition) -> String {
        let (_, sightings) = self.survey::<BotFile>(&definition.root);
        credentials::digest_without(&definition.root, &sightings)
    }

    /// The YAML files, with a variable in place of each credential that they spell out.
    pub fn shareable(&self) -> Result<Vec<Shareable>, Problems> {
        let files = self.source.yaml_files().map(|(file, text)| {
            let text = text?;
            let root = yaml::parse(text, &Place::file(file))?;
            let sightings = if load::is_fleet_file(file) {
                self.survey::<FleetFile>(&root).1
            } else {
                self.survey::<BotFile>(&root).1
            };
            Ok(Shareable::new(file, text, &root, &sightings))
        });
        Ok(files.collect::<Result<_, Problem>>()?)
    }

    /// Reads one file as the validator would, only to learn where its credentials and variables are.
    fn survey<T: Setting>(&self, root: &Node) -> (Option<T>, Vec<Sighting>) {
        let mut report = Report::default();
        let environment = self.source.complete(&self.environment, &mut report);
        let reader = &mut Reader { source: &self.source, environment: &environment, report: &mut report };
        (T::read(root, &Place::default(), reader), report.sightings)
    }
}

/// The name in a bot's file, if `stored` has something in its place.
pub(crate) fn replaced(root: &Node, stored: &Stored, reader: &Reader<'_>) -> Option<Name> {
    let Value::Map(entries) = &root.value else { return None };
    let quiet = &mut Reader {
        source: reader.source,
        environment: reader.environment,
        report: &mut Report::default(),
    };
    let name = Name::new(String::read(entries.get("name")?, &Place::default(), quiet)?.to_lowercase());
    stored.contains_key(&name).then_some(name)
}

/// `beneath` is the file that the definition replaces.
pub(crate) fn read(
    bot: &Name,
    text: &str,
    beneath: Option<&Node>,
    reader: &mut Reader<'_>,
) -> Field<BotFile> {
    let place = Place::file(format!("{IN_STORE}{bot}"));
    let Some(mut root) = reader.report.take(yaml::parse(text, &place)) else {
        return Field { written: true, ..Field::absent(place) };
    };
    credentials::unmask(&mut root, beneath, &place, reader.report);
    Field::read(&root, place.on_line(root.line), reader)
}

/// Read-only files go on naming a deleted bot, so its rooms carry on without it.
pub(crate) fn leave_out(fleet: &mut Fleet, deleted: &BTreeSet<String>) {
    let stays = |bot: &Name| !deleted.contains(bot.as_str());
    fleet.bots.values_mut().flat_map(|bot| &mut bot.accepts_from).for_each(|bots| bots.retain(stays));
    fleet.rooms.retain(|_, room| {
        room.bots.retain(stays);
        if let Some(first) = room.bots.first()
            && !stays(&room.lead)
        {
            room.lead = first.clone();
        }
        !room.bots.is_empty()
    });
}
