//! Where a model's original files come from.

use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, digest};
use baton_config::ModelConfig;
use baton_protocol::Secret;
use reqwest::Url;

use crate::safetensors::is_plain_name;
use crate::{Error, safetensors};

pub use baton_inference::{CONFIG, TOKENIZER};

const HUGGING_FACE: &str = "https://huggingface.co";

#[derive(Clone)]
pub enum Source {
    Hub(Repository),
    Folder(PathBuf),
    /// A GGUF file on this machine, which is used as it is.
    File(PathBuf),
}

#[derive(Clone)]
pub struct Repository {
    /// With no slash at the end.
    pub hub: String,
    pub name: String,
    /// The one file that is wanted of it, in place of its original files.
    pub gguf: Option<String>,
    pub token: Option<Secret>,
}

impl Source {
    pub fn new(config: &ModelConfig) -> Result<Self, Error> {
        Self::named(&config.name, &config.url, config.key.clone())
    }

    pub fn named(name: &str, hub: &Url, key: Option<Secret>) -> Result<Self, Error> {
        let path = Path::new(name);
        if path.exists() {
            let path = path.canonicalize().map_err(Error::disk("open", path))?;
            return Ok(if path.is_dir() { Self::Folder(path) } else { Self::File(path) });
        }
        let (repository, gguf) = match name.rsplit_once('/') {
            Some((repository, file)) if file.ends_with(".gguf") => (repository, Some(file)),
            _ => (name, None),
        };
        if !is_repository(repository) || !gguf.is_none_or(is_plain_name) {
            return Err(Error::Setup(format!(
                "the embedded model {name:?} is neither a folder or GGUF file on this machine, nor a \
                 repository such as HuggingFaceTB/SmolLM3-3B, nor OWNER/REPOSITORY/FILE.gguf"
            )));
        }
        let hub = hub.as_str().trim_end_matches('/').to_owned();
        let token = key.or_else(|| ambient_token(&hub, std::env::var("HF_TOKEN").ok()));
        Ok(Self::Hub(Repository { hub, name: repository.to_owned(), gguf: gguf.map(str::to_owned), token }))
    }

    /// A file name that differs between hubs, and changes when a folder's files do.
    pub fn cache_name(&self) -> Result<String, Error> {
        let (label, identity) = match self {
            Self::Hub(Repository { hub, name, gguf, .. }) => {
                (name.replace('/', "--"), format!("{hub}{}", gguf.as_deref().unwrap_or_default()))
            }
            Self::File(path) => ("file".to_owned(), path.display().to_string()),
            Self::Folder(folder) => {
                let mut identity = folder.display().to_string();
                for file in
                    [CONFIG, TOKENIZER].map(String::from).into_iter().chain(safetensors::shards(folder)?)
                {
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
            _ if self.gguf.is_some() => None,
            "HuggingFaceTB/SmolLM3-3B" => Some(6_168_000_000),
            "HuggingFaceTB/SmolLM2-1.7B-Instruct" => Some(3_425_000_000),
            "HuggingFaceTB/SmolLM2-135M-Instruct" => Some(271_000_000),
            _ => None,
        }
    }
}

fn is_repository(name: &str) -> bool {
    name.split_once('/').is_some_and(|(owner, model)| is_plain_name(owner) && is_plain_name(model))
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
