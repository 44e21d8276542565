use baton_config::{Definition, Fleet, Recipe};
use baton_features::bots::{BotSource, BotSources, FleetFiles, diff};
use baton_kernel::runtime::FleetSnapshot;
use baton_protocol::Name;
use baton_store::{BotAction, BotRevision, BotRevisionId, InForce, Pause};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BotView {
    #[schemars(with = "String")]
    pub name: Name,
    /// What people see it called, if that is not its name.
    pub display_name: Option<String>,
    pub description: String,
    /// This and the model are absent for a deleted bot.
    pub kind: Option<String>,
    pub model: Option<String>,
    pub tools: Vec<String>,
    pub rooms: Vec<String>,
    pub platforms: Vec<String>,
    /// The names of those in its definition.
    pub routines: Vec<String>,
    pub paused: Option<Paused>,
    pub in_force: InForce,
    /// Its file, whether or not that is in force.
    pub file: Option<String>,
    /// The file has changed since the store took its place.
    pub file_changed: bool,
    /// Its latest in the store.
    pub revision: Option<BotRevisionId>,
    /// Send it with a change, to get a conflict if someone else was first.
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Paused {
    pub by: String,
    pub since: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BotDetail {
    #[serde(flatten)]
    pub bot: BotView,
    /// The definition in force, with its credentials masked. Absent for a deleted bot.
    pub yaml: Option<String>,
    /// The same, as JSON.
    pub definition: Option<serde_json::Value>,
    /// What would change if its file were put in force.
    pub file_diff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BotRevisionView {
    pub id: BotRevisionId,
    pub action: BotAction,
    /// The admin who made or approved it.
    pub by: String,
    pub proposed_by: Option<String>,
    pub at: String,
    pub in_force: InForce,
    /// From the revision before. Where either is the file, it is the file as it is now.
    pub diff: String,
}

/// One sentence for each bot that is not what its file says, given each bot's latest revision.
pub fn definition_notes(recipe: Recipe, latest: Vec<BotRevision>) -> Vec<String> {
    BotSources::new(Some(FleetFiles::new(recipe)), latest).notes()
}

impl BotView {
    pub(super) fn new(fleet: &Fleet, source: &BotSource, pauses: &[Pause]) -> Self {
        let name = &source.name;
        let bot = fleet.bots.get(name);
        let rooms = fleet.rooms.values().filter(|room| room.bots.contains(name));
        let pause = pauses.iter().find(|pause| pause.bot == *name);
        Self {
            name: name.clone(),
            display_name: bot.and_then(|bot| bot.display_name.clone()),
            description: bot.map(|bot| bot.description.clone()).unwrap_or_default(),
            kind: bot.map(|bot| bot.kind.word().to_owned()),
            model: bot.map(|bot| bot.model.clone()),
            tools: bot.map(|bot| bot.tools.clone()).unwrap_or_default(),
            rooms: rooms.map(|room| room.name.to_string()).collect(),
            platforms: bot
                .iter()
                .flat_map(|bot| &bot.connections)
                .map(|it| it.platform().to_string())
                .collect(),
            routines: bot.iter().flat_map(|bot| &bot.routines).map(|routine| routine.name.clone()).collect(),
            paused: pause.map(|pause| Paused { by: pause.actor.clone(), since: pause.since.to_string() }),
            in_force: source.in_force(),
            file: source.file.as_ref().map(|file| file.file.clone()),
            file_changed: source.file_changed,
            revision: source.latest.as_ref().map(|latest| latest.id),
            version: source.version(),
        }
    }
}

impl BotDetail {
    pub(super) fn new(snapshot: &FleetSnapshot, source: &BotSource, pauses: &[Pause]) -> Self {
        let yaml = source.definition().map(|definition| snapshot.scrub(definition.text()));
        let hidden = if source.in_force() != InForce::File { source.file.as_ref() } else { None };
        let file_diff =
            hidden.map(|file| diff(yaml.as_deref(), Some(&snapshot.scrub(file.definition.text()))));
        let definition = yaml.as_ref().and_then(|yaml| Definition::parse(yaml).ok()).map(|it| it.to_json());
        Self { bot: BotView::new(&snapshot.fleet, source, pauses), yaml, definition, file_diff }
    }
}

impl BotRevisionView {
    pub(super) fn new(
        snapshot: &FleetSnapshot,
        source: &BotSource,
        revision: &BotRevision,
        earlier: Option<&BotRevision>,
    ) -> Self {
        let [before, after] =
            [earlier, Some(revision)].map(|it| source.definition_at(it).map(|it| snapshot.scrub(it.text())));
        Self {
            id: revision.id,
            action: revision.action,
            by: revision.actor.clone(),
            proposed_by: revision.proposed_by.as_ref().map(Name::to_string),
            at: revision.created_at.to_string(),
            in_force: revision.in_force,
            diff: diff(before.as_deref(), after.as_deref()),
        }
    }
}
