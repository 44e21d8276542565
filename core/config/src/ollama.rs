//! Which Ollama servers a fleet depends on. The caller asks them, since loading does no I/O.

use std::collections::BTreeMap;

use baton_protocol::Secret;
use url::Url;

use crate::problem::Report;
use crate::sections::ollama_url;
use crate::{DefaultModel, Recipe, Stored, Vendor};

impl Recipe {
    /// Each with its key. Their answers belong in [`Environment::served`](crate::Environment::served).
    pub fn ollama_servers(&self, stored: &Stored) -> BTreeMap<Url, Option<Secret>> {
        let loaded = self.load(stored).ok();
        let mut servers = BTreeMap::new();
        // A fleet that does not load may lack only the model that Ollama has.
        if loaded.as_ref().is_none_or(|loaded| loaded.default_model == DefaultModel::Embedded) {
            let environment = self.source.complete(&self.environment, &mut Report::default());
            servers.extend(ollama_url(&environment).map(|url| (url, None)));
        }
        let models = loaded.into_iter().flat_map(|loaded| loaded.fleet.models.into_values());
        servers.extend(
            models.filter(|model| model.vendor == Vendor::Ollama).map(|model| (model.url, model.key)),
        );
        servers
    }
}
