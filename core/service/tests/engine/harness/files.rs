//! A fleet's YAML, put together piece by piece and loaded by the real validator.

use std::collections::BTreeMap;

use baton_config::{Environment, Fleet, Recipe, Source, Stored};

/// A bot's token is this, and then its name.
pub const TOKEN_PREFIX: &str = "xoxb-token-of-";

#[derive(Clone, Default)]
pub struct Files {
    fleet: String,
    models: BTreeMap<String, String>,
    bots: BTreeMap<String, String>,
    skills: Vec<(String, String)>,
    grants: Vec<(String, String)>,
}

impl Files {
    /// Bots with no setting but their names.
    pub fn of(bots: &[&str]) -> Self {
        let bots = bots.iter().map(|name| (name.to_string(), String::new())).collect();
        Self { bots, ..Self::default() }.model("default", "context: 128000")
    }

    /// The room `team` of `lead`, `scout` and `writer`, bound to the chat's channel.
    pub fn team(settings: &str) -> Self {
        let room = format!("bots: [lead, scout, writer], channels: ['slack:C'], {settings}");
        Self::of(&["lead", "scout", "writer"]).fleet(&format!("rooms: {{ team: {{ {room} }} }}"))
    }

    /// Adds lines to `fleet.yaml`.
    pub fn fleet(mut self, yaml: &str) -> Self {
        self.fleet += &format!("{yaml}\n");
        self
    }

    /// Adds lines to a bot's file.
    pub fn bot(mut self, name: &str, yaml: &str) -> Self {
        *self.bots.entry(name.to_owned()).or_default() += &format!("{yaml}\n");
        self
    }

    pub fn skill(mut self, name: &str, text: &str) -> Self {
        self.skills.push((format!("skills/{name}/SKILL.md"), text.to_owned()));
        self
    }

    /// A model at $1 a million tokens in and $10 out, which writes up to 1,000.
    pub fn model(self, name: &str, settings: &str) -> Self {
        let usual = "url: 'http://127.0.0.1:9/v1', max_output: 1000, price: { input: 1, output: 10 }";
        self.bare_model(name, &format!("{{ name: {name}, {usual}, {settings} }}"))
    }

    pub fn bare_model(mut self, name: &str, yaml: &str) -> Self {
        self.models.insert(name.to_owned(), yaml.to_owned());
        self
    }

    /// Gives a bot an account of its own in the chat.
    pub fn account(self, bot: &str) -> Self {
        let tokens = format!("bot_token: {TOKEN_PREFIX}{bot}, app_token: xapp-token-of-{bot}");
        self.bot(bot, &format!("connections: [{{ platform: slack, url: 'http://127.0.0.1:9', {tokens} }}]"))
    }

    /// Grants scripted tools, whether or not the validator knows their names.
    pub fn grant(mut self, bot: &str, tools: &[&str]) -> Self {
        self.grants.extend(tools.iter().map(|tool| (bot.to_owned(), tool.to_string())));
        self
    }

    pub fn recipe(&self) -> Recipe {
        let models: String = self.models.iter().map(|(name, yaml)| format!("  {name}: {yaml}\n")).collect();
        let mut files = vec![("fleet.yaml".to_owned(), format!("{}models:\n{models}", self.fleet))];
        for (name, yaml) in &self.bots {
            let instructions = if yaml.contains("instructions:") { "" } else { "instructions: Help.\n" };
            files.push((format!("{name}.yaml"), format!("name: {name}\n{instructions}{yaml}")));
        }
        files.extend(self.skills.clone());
        let source = Source::from_files(files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        Recipe { source, environment: Environment::default() }
    }

    pub fn load(&self) -> Result<Fleet, String> {
        let mut fleet = self.recipe().load(&Stored::new()).map_err(|problems| problems.to_string())?.fleet;
        for (bot, tool) in &self.grants {
            fleet.bots.get_mut(bot.as_str()).ok_or("a grant names no bot")?.tools.push(tool.clone());
        }
        Ok(fleet)
    }
}
