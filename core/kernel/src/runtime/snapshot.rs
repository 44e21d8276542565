//! One version of the fleet, with the models and tools that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use baton_config::{Bot, Connection, EncoderConfig, Fleet, ModelConfig, Room, TriageBackend};
use baton_ports::classifier::Classifier;
use baton_ports::computer::Computers;
use baton_ports::encoder::Encoder;
use baton_ports::files::{FileReader, Transcriber};
use baton_ports::host::WeakHost;
use baton_ports::model::{Model, ModelError};
use baton_ports::tool::Tool;
use baton_protocol::{Address, Connector, Secret};

use super::builtin::Builtin;
use super::command::Command;
use super::feature::Features;
use super::toolset::Toolsets;
use crate::api_chat::PLATFORM;
use crate::masks::Masks;

/// Shorter secrets are placeholders such as `ollama`, and masking those would garble ordinary text.
const MIN_SCRUBBED: usize = 10;

/// Turns settings into working parts. Called at start and at each reload, so it must be quick.
pub trait Wiring: Send + Sync {
    fn model(&self, config: &ModelConfig) -> Result<Arc<dyn Model>, ModelError>;

    /// `host` is for the tools to keep: at start it leads nowhere until this returns.
    fn tools(&self, fleet: &Fleet, host: &WeakHost) -> Vec<Arc<dyn Tool>>;

    fn computers(&self, _host: &WeakHost) -> Option<Arc<dyn Computers>> {
        None
    }

    /// The embedded triage back end, which loads at its first use.
    fn triage(&self, _encoder: &EncoderConfig) -> Option<Arc<dyn Classifier>> {
        None
    }

    fn encoder(&self, _encoder: &EncoderConfig) -> Option<Arc<dyn Encoder>> {
        None
    }

    fn reader(&self) -> Option<Arc<dyn FileReader>> {
        None
    }

    fn transcriber(&self, _model: &ModelConfig) -> Option<Arc<dyn Transcriber>> {
        None
    }

    /// The error says why this build cannot serve the platform.
    fn connector(&self, connection: &Connection) -> Result<Arc<dyn Connector>, String>;
}

pub struct FleetSnapshot {
    pub fleet: Arc<Fleet>,
    pub features: Features,
    pub builtins: BTreeMap<&'static str, &'static Builtin>,
    pub models: BTreeMap<String, Result<Arc<dyn Model>, ModelError>>,
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    pub computers: Option<Arc<dyn Computers>>,
    pub triage: Option<Arc<dyn Classifier>>,
    pub encoder: Option<Arc<dyn Encoder>>,
    pub reader: Option<Arc<dyn FileReader>>,
    pub transcriber: Option<Arc<dyn Transcriber>>,
    pub toolsets: Toolsets,
    secrets: Vec<Secret>,
    /// Of the stored secrets, which outlast any one version of the fleet.
    pub masks: Arc<Masks>,
}

impl FleetSnapshot {
    pub fn new(
        fleet: Fleet,
        features: Features,
        wiring: &dyn Wiring,
        host: &WeakHost,
        masks: Arc<Masks>,
    ) -> Self {
        let models = fleet.models.iter().map(|(name, config)| (name.clone(), wiring.model(config))).collect();
        let tools = wiring.tools(&fleet, host).into_iter().map(|tool| (tool.spec().name, tool)).collect();
        let secrets =
            fleet.secrets().into_iter().filter(|secret| secret.expose().len() >= MIN_SCRUBBED).collect();
        let triage = match fleet.triage.as_ref().map(|triage| &triage.backend) {
            Some(TriageBackend::Embedded(encoder)) => wiring.triage(encoder),
            _ => None,
        };
        let builtins =
            features.iter().flat_map(|feature| feature.tools()).map(|tool| (tool.name, tool)).collect();
        Self {
            encoder: fleet.encoder.as_ref().and_then(|encoder| wiring.encoder(encoder)),
            reader: wiring.reader(),
            transcriber: fleet.transcription.as_ref().and_then(|it| wiring.transcriber(&it.model)),
            fleet: Arc::new(fleet),
            features,
            builtins,
            models,
            tools,
            computers: wiring.computers(host),
            triage,
            toolsets: Toolsets::default(),
            secrets,
            masks,
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &'static Command> + use<> {
        self.features.iter().flat_map(|feature| feature.commands())
    }

    pub fn command(&self, name: &str) -> Option<&'static Command> {
        self.commands().find(|command| command.names.contains(&name))
    }

    /// The room that an address belongs to.
    pub fn room_at(&self, address: &Address) -> Option<&Room> {
        if address.platform == PLATFORM {
            return self.fleet.rooms.get(address.channel.as_str());
        }
        let binds = |room: &&Room| {
            room.channels
                .iter()
                .any(|bound| bound.platform == address.platform && bound.id == address.channel)
        };
        self.fleet.rooms.values().find(binds).filter(|_| !address.is_direct())
    }

    /// Whether code takes more of its steps for this bot.
    pub fn is_small(&self, bot: &Bot) -> bool {
        self.fleet.models.get(&bot.model).is_some_and(|model| model.small && model.tools)
    }

    /// A model and then its fallbacks, by name.
    pub fn chain<'a>(&'a self, model: &str) -> impl Iterator<Item = (&'a String, &'a ModelConfig)> + use<'a> {
        let models = &self.fleet.models;
        std::iter::successors(models.get_key_value(model), |(_, config)| {
            models.get_key_value(config.fallback.as_ref()?)
        })
        .take(models.len())
    }

    /// Masks the fleet's secrets and the stored ones. All text passes through here on its way into the store.
    pub fn scrub(&self, text: &str) -> String {
        self.secrets.iter().fold(self.masks.scrub(text), |text, secret| secret.scrub(&text))
    }
}
