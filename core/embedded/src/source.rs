//! Where a model's original files come from.

use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, digest};
use baton_config::ModelConfig;
use baton_protocol::Secret;
use reqwest::Url;

use crate::Error;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

const HUGGING_FACE: &str = "https://huggingface.co";

#[derive(Clone)]
pub enum Source {
    Hub(Repository),
    Folder(PathBuf),
}

#[derive(Clone)]
pub struct Repository {
    /// With no slash at the end.
    pub hub: String,
    pub name: String,
    pub token: Option<Secret>,
}

impl Source {
    pub fn new(config: &ModelConfig) -> Result<Self, Error> {
        Self::named(&config.name, &config.url, config.key.clone())
    }

    pub fn named(name: &str, hub: &Url, key: Option<Secret>) -> Result<Self, Error> {
        let path = Path::new(name);
        if path.is_dir() {
            return Ok(Self::Folder(path.canonicalize().map_err(Error::disk("open", path))?));
        }
        if !is_repository(name) {
            return Err(Error::Setup(format!(
                "the embedded model {name:?} is neither a folder nor a repository such as \
                 HuggingFaceTB/SmolLM2-1.7B-Instruct"
            )));
        }
        let hub = hub.as_str().trim_end_matches('/').to_owned();
        let token = key.or_else(|| ambient_token(&hub, std::env::var("HF_TOKEN").ok()));
        Ok(Self::Hub(Repository { hub, name: name.to_owned(), token }))
    }

    /// A file name that differs between hubs, and changes when a folder's files do.
    pub fn cache_name(&self) -> Result<String, Error> {
        let (label, identity) = match self {
            Self::Hub(repository) => (repository.name.replace('/', "--"), repository.hub.clone()),
            Self::Folder(folder) => {
                let mut identity = folder.display().to_string();
                for file in [CONFIG, TOKENIZER, WEIGHTS] {
                    let path = folder.join(file);
                    let facts = path.metadata().map_err(Error::disk("read", &path))?;
                    let changed =
                        facts.modified().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
                    identity += &format!(" {} {}", facts.len(), changed.unwrap_or_default().as_nanos());
                }
                ("folder".to_owned(), identity)
            }
        };
        Ok(format!("{label}-{:.12}", hex::encode(digest(&SHA256, identity.as_bytes()))))
    }
}

impl Repository {
    /// In bytes and roughly, for the models whose size we know without asking.
    pub fn size(&self) -> Option<u64> {
        match self.name.as_str() {
            "HuggingFaceTB/SmolLM2-1.7B-Instruct" => Some(3_425_000_000),
            "HuggingFaceTB/SmolLM2-135M-Instruct" => Some(271_000_000),
            _ => None,
        }
    }
}

fn is_repository(name: &str) -> bool {
    let is_part = |part: &str| {
        part.len() <= 96
            && part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

/// A fleet file may name any hub, so the user's own token goes to Hugging Face alone.
fn ambient_token(hub: &str, token: Option<String>) -> Option<Secret> {
    token.filter(|token| hub == HUGGING_FACE && !token.trim().is_empty()).map(|token| token.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_name_cannot_leave_its_place_in_a_path_or_url() {
        assert!(is_repository("HuggingFaceTB/SmolLM2-1.7B-Instruct"));
        for name in ["", "smol", "../x", "a/..", "/a", "a/", "a/b/c", "a/b?c", "./model", "a\\b/c"] {
            assert!(!is_repository(name), "{name}");
        }
    }

    #[test]
    fn hf_token_goes_only_to_hugging_face() {
        assert_eq!(ambient_token(HUGGING_FACE, Some("hf_1\n".into())), Some("hf_1".into()));
        assert_eq!(ambient_token(HUGGING_FACE, Some(String::new())), None);
        assert_eq!(ambient_token("https://huggingface.co.example", Some("hf_1".into())), None);
    }
}
