//! `models` as a whole: references to them, their fallbacks, and the default.

use std::collections::BTreeMap;

use baton_protocol::Money;
use serde::Serialize;

use super::model::{ModelEntry, ollama_url};
use crate::catalog::{EMBEDDED_MODEL, PROVIDERS};
use crate::problem::{Place, Report, excerpt, suggest};
use crate::yaml::{Field, Named};
use crate::{Environment, ModelConfig};

const DEFAULT: &str = "default";

/// Where the model named `default` came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DefaultModel {
    /// `fleet.yaml` has it.
    Written,
    /// The provider whose key is in this variable.
    ProviderKey(&'static str),
    Ollama,
    /// The fallback for a first try, which the fleet did not ask for.
    Embedded,
    /// There is none, since every bot names another.
    Unused,
}

pub(crate) struct Models<'a> {
    environment: &'a Environment,
    /// By one trigger.
    spendable: Money,
    /// `None` for a model whose problem has been reported.
    models: BTreeMap<String, Option<ModelConfig>>,
    /// Whether `models` could not be read, so that any name might be in it.
    unreadable: bool,
    default: DefaultModel,
}

impl<'a> Models<'a> {
    pub fn resolve(
        field: &Field<Named<ModelEntry>>,
        file_unreadable: bool,
        environment: &'a Environment,
        spendable: Money,
        report: &mut Report,
    ) -> Self {
        let mut models = BTreeMap::new();
        for (name, entry) in field.value.iter().flatten() {
            models.insert(
                name.clone(),
                entry.get().and_then(|entry| entry.resolve(environment, spendable, report)),
            );
        }
        let default = if models.contains_key(DEFAULT) { DefaultModel::Written } else { DefaultModel::Unused };
        let unreadable = file_unreadable || (field.written && field.value.is_none());
        let mut this = Self { environment, spendable, models, unreadable, default };

        for (name, entry, _) in field.entries() {
            let fallback = this.refer(&entry.0.fallback, report);
            if let Some(Some(model)) = this.models.get_mut(name) {
                model.fallback = fallback;
                this.refuse_loop(name, &entry.0.fallback.place, report);
            }
        }
        this
    }

    /// The key of the model that `field` names. A short form becomes a model under that key.
    pub fn refer(&mut self, field: &Field<String>, report: &mut Report) -> Option<String> {
        field.get().map(|name| self.find(name, &field.place, report))
    }

    pub fn refer_or_default(&mut self, field: &Field<String>, report: &mut Report) -> Option<String> {
        if field.written { self.refer(field, report) } else { Some(self.find(DEFAULT, &field.place, report)) }
    }

    pub fn finish(self) -> (BTreeMap<String, ModelConfig>, DefaultModel) {
        (self.models.into_iter().filter_map(|(name, model)| Some((name, model?))).collect(), self.default)
    }

    fn find(&mut self, name: &str, place: &Place, report: &mut Report) -> String {
        if self.unreadable || self.models.contains_key(name) {
            return name.to_owned();
        }
        if name == DEFAULT {
            let model = self.detect(report);
            self.models.insert(name.to_owned(), model);
        } else if name.contains('/') {
            let model = ModelEntry::short(name, place).resolve(self.environment, self.spendable, report);
            self.models.insert(name.to_owned(), model);
        } else {
            let others = self.models.keys().map(String::as_str).filter(|other| *other != DEFAULT);
            let message = format!("fleet.yaml has no model named `{}`", excerpt(name));
            report.refuse(place, message, suggest(name, others.chain([DEFAULT])));
        }
        name.to_owned()
    }

    fn detect(&mut self, report: &mut Report) -> Option<ModelConfig> {
        let place = Place::file("fleet.yaml").child("models").child(DEFAULT);
        let Some((origin, name)) = available(self.environment) else {
            let variables: Vec<_> = PROVIDERS.iter().filter_map(|provider| provider.key_variable).collect();
            let ollama = match self.environment.ollama {
                Some(_) => "start Ollama, and pull a chat model with `ollama pull`",
                None => "install Ollama and pull a model",
            };
            let hint = format!(
                "set one of {}; or {ollama}; or write `models.default`, for a first try as `embedded/{EMBEDDED_MODEL}`",
                variables.join(", ")
            );
            report.refuse(&place, "there is no model to use", hint);
            return None;
        };
        self.default = origin;
        ModelEntry::short(&name, &place).resolve(self.environment, self.spendable, report)
    }

    /// Called as each link is added, so a loop is reported once, at the link that closes it.
    fn refuse_loop(&self, name: &str, place: &Place, report: &mut Report) {
        let mut chain = vec![name];
        let next = |name: &str| self.models.get(name)?.as_ref()?.fallback.as_deref();
        for link in std::iter::successors(next(name), |link| next(link)).take(self.models.len()) {
            chain.push(link);
            if link == name {
                let message = format!("the fallbacks form a loop: {}", chain.join(" → "));
                return report.refuse(place, message, "remove one `fallback`");
            }
        }
    }
}

/// The best model that the machine offers, as a short form.
fn available(environment: &Environment) -> Option<(DefaultModel, String)> {
    let by_key = PROVIDERS.iter().find_map(|provider| {
        let variable = provider.key_variable.filter(|variable| environment.get(variable).is_some())?;
        Some((
            DefaultModel::ProviderKey(variable),
            format!("{}/{}", provider.prefix, provider.default_model?),
        ))
    });
    let ollama = ollama_model(environment);
    let embedded = environment.get("BATON_EMBEDDED_MODEL").unwrap_or(EMBEDDED_MODEL).trim();
    by_key
        .or(ollama.map(|model| (DefaultModel::Ollama, format!("ollama/{model}"))))
        .or(environment.allow_embedded.then(|| (DefaultModel::Embedded, format!("embedded/{embedded}"))))
}

/// The newest that can call tools, else the newest. One that is hosted is neither local nor free.
fn ollama_model(environment: &Environment) -> Option<&String> {
    let Some(served) = ollama_url(environment).and_then(|url| environment.served.get(&url)) else {
        return environment.ollama.as_ref()?.model.as_ref();
    };
    served.iter().filter(|model| !model.is_remote).min_by_key(|model| !model.tools).map(|model| &model.name)
}
