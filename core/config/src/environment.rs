//! What the machine offers a fleet: variables, Ollama, and the embedded model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fmt, fs};

use url::Url;

/// The default is empty, so that a test depends on nothing outside it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    /// `None` when it is not installed.
    pub ollama: Option<Ollama>,
    /// The models of each Ollama server that answered, newest first. See [`Recipe::ollama_servers`].
    ///
    /// [`Recipe::ollama_servers`]: crate::Recipe::ollama_servers
    pub served: BTreeMap<Url, Vec<OllamaModel>>,
    /// Whether a fleet with no other model may fall back to the embedded one.
    pub allow_embedded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ollama {
    /// The chat model that was pulled last.
    pub model: Option<String>,
}

/// A model that can chat, as its server describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OllamaModel {
    /// With its tag.
    pub name: String,
    pub tools: bool,
    pub thinks: bool,
    /// The server only passes its requests on to a hosted service.
    pub is_remote: bool,
    pub parameters: Option<u64>,
    /// The longest that it was trained for.
    pub most_context: Option<u32>,
    /// The `num_ctx` of its Modelfile.
    pub own_context: Option<u32>,
}

impl Environment {
    /// This process's variables and this machine's Ollama, with no embedded fallback.
    pub fn current() -> Self {
        let variables = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { ollama: Ollama::find(&variables), variables, ..Self::default() }
    }

    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    #[must_use]
    pub fn allowing_embedded(self) -> Self {
        Self { allow_embedded: true, ..self }
    }

    pub(crate) fn served_model(&self, server: &Url, name: &str) -> Option<&OllamaModel> {
        let names = [name.to_owned(), format!("{name}:latest")];
        self.served
            .get(server)?
            .iter()
            .find(|model| names.iter().any(|it| it.eq_ignore_ascii_case(&model.name)))
    }

    /// An empty variable counts as unset, which is how compose files pass on a missing one.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }
}

/// Leaves out the variables, which hold secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("ollama", &self.ollama)
            .field("served", &self.served)
            .field("allow_embedded", &self.allow_embedded)
            .finish_non_exhaustive()
    }
}

impl Ollama {
    /// Looks at the disk, for when the server is not running yet.
    fn find(variables: &BTreeMap<String, String>) -> Option<Self> {
        let path = |name: &str| variables.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let stores = match path("OLLAMA_MODELS") {
            Some(store) => vec![store],
            // The Linux installer runs Ollama as a user of its own.
            None => [path("HOME").or_else(|| path("USERPROFILE")), Some("/usr/share/ollama".into())]
                .into_iter()
                .filter_map(|home| Some(home?.join(".ollama/models")))
                .collect(),
        };
        let model = stores.iter().flat_map(|store| chat_models(store)).max().map(|(_, name)| name);
        let program = format!("ollama{}", env::consts::EXE_SUFFIX);
        let on_path =
            path("PATH").is_some_and(|dirs| env::split_paths(&dirs).any(|dir| dir.join(&program).is_file()));
        (on_path || model.is_some()).then_some(Self { model })
    }
}

/// Each manifest lies at `manifests/HOST/NAMESPACE/MODEL/TAG`.
fn chat_models(store: &Path) -> Vec<(SystemTime, String)> {
    let root = store.join("manifests");
    let mut paths = vec![root.clone()];
    for _ in 0..4 {
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
        paths = entries.map(|entry| entry.path()).collect();
    }
    let model = |path: &PathBuf| {
        let parts = path.strip_prefix(&root).ok()?.iter().map(|part| part.to_str());
        let name = match parts.collect::<Option<Vec<_>>>()?.as_slice() {
            [.., tag] if tag.starts_with('.') => return None,
            ["registry.ollama.ai", "library", model, tag] => format!("{model}:{tag}"),
            ["registry.ollama.ai", namespace, model, tag] => format!("{namespace}/{model}:{tag}"),
            [host, namespace, model, tag] => format!("{host}/{namespace}/{model}:{tag}"),
            _ => return None,
        };
        // Embedding models cannot chat, and cloud models are neither local nor free.
        let unfit = ["embed", "minilm", "bge-", "rerank", "cloud"].iter().any(|word| name.contains(word));
        (!unfit).then_some((path.metadata().ok()?.modified().ok()?, name))
    };
    paths.iter().filter_map(model).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_chat_model_that_ollama_pulled_last_is_found_on_disk() {
        let store = tempfile::tempdir().unwrap();
        let variables = [("OLLAMA_MODELS".to_owned(), store.path().display().to_string())].into();
        assert_eq!(Ollama::find(&variables), None);

        for (day, model) in [(1, "qwen3"), (2, "llama3.2"), (3, "nomic-embed-text")] {
            let folder = store.path().join("manifests/registry.ollama.ai/library").join(model);
            fs::create_dir_all(&folder).unwrap();
            let pulled = SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400);
            fs::File::create(folder.join("latest")).unwrap().set_modified(pulled).unwrap();
        }
        assert_eq!(Ollama::find(&variables), Some(Ollama { model: Some("llama3.2:latest".into()) }));
    }
}
