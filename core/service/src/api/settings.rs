//! People, rooms and the budget, changed without touching `fleet.yaml`.

use std::collections::BTreeMap;

use baton_config::{Keys, SETTINGS, Settings, TOOLS};
use baton_features::bots::{self, BotSources};
use baton_kernel::error::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SettingsView {
    /// By entry: `budget`, `people.NAME` or `rooms.NAME`. Each has those of its keys that can be changed here.
    pub entries: BTreeMap<String, Keys>,
    /// The entries that are not what `fleet.yaml` says.
    pub changed: Vec<String>,
    /// The rooms that a bot's definition has keys of, with that bot. Those keys win.
    pub rooms_of_bots: BTreeMap<String, String>,
    /// What a bot can be given: each model with its provider's name for it, and the tools and webhooks.
    pub models: BTreeMap<String, String>,
    pub tools: &'static [&'static str],
    pub webhooks: Vec<String>,
    pub timezone: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingChange {
    /// `budget`, `people.NAME` or `rooms.NAME`.
    pub entry: String,
    /// What was read of it, or null for a new one. If it now says something else, that is a conflict.
    pub seen: Option<Keys>,
    /// Null removes it.
    pub keys: Option<Keys>,
}

impl Engine {
    pub async fn settings(&self) -> Result<SettingsView> {
        self.require_admin()?;
        let sources = BotSources::read(&self.runtime, &mut self.runtime.store.read().await?).await?;
        let (settings, recipe, fleet) = (Settings::of(&sources.stored()), sources.recipe()?, self.fleet());
        let mut rooms_of_bots = BTreeMap::new();
        for source in sources.all() {
            let rooms =
                source.definition().and_then(|definition| definition.get("rooms")).unwrap_or_default();
            rooms_of_bots.extend(
                rooms
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(room, _)| (room.clone(), source.name.to_string())),
            );
        }
        Ok(SettingsView {
            entries: settings.entries(recipe),
            changed: settings.in_force(recipe),
            rooms_of_bots,
            models: fleet.models.iter().map(|(name, model)| (name.clone(), model.name.clone())).collect(),
            tools: TOOLS,
            webhooks: fleet.webhooks.keys().map(ToString::to_string).collect(),
            timezone: fleet.timezone.name().to_owned(),
        })
    }

    pub async fn change_setting(
        &self,
        SettingChange { entry, seen, keys }: SettingChange,
    ) -> Result<SettingsView> {
        let (mut tx, sources) = self.begin_managing().await?;
        let (mut stored, recipe) = (sources.stored(), sources.recipe()?);
        let mut settings = Settings::of(&stored);
        if settings.entries(recipe).get(&entry) != seen.as_ref() {
            let how = if seen.is_some() { "has changed since you read it" } else { "is there already" };
            return Err(Error::Conflict(format!("{entry} {how}. Nothing was saved")));
        }
        let detail =
            keys.as_ref().map_or_else(|| "removed".to_owned(), |keys| serde_json::json!(keys).to_string());
        settings.change(recipe, &entry, keys).map_err(|problem| Error::invalid("entry", problem))?;
        if tx.snapshot.scrub(&detail) != detail {
            return Err(Error::invalid("keys", "hold a secret"));
        }
        stored.insert(SETTINGS.into(), Some(settings.text()));
        if let Err(problems) = recipe.load(&stored) {
            let each = problems
                .iter()
                .map(|problem| format!("{} {}; {}.", problem.key, problem.message, problem.hint));
            return Err(Error::Conflict(format!(
                "Nothing was saved, since the fleet would be invalid:\n{}",
                Vec::from_iter(each).join("\n")
            )));
        }
        bots::settings::save(&mut tx, &settings, &self.caller.name).await?;
        tx.audit("setting.changed", &self.caller.person, &entry, &detail).await?;
        tx.commit().await?;
        // The status shows a refusal.
        bots::lay_over(&self.runtime).await?.ok();
        self.settings().await
    }
}
