//! A fleet's folder, as `connect` edits it. The fleet need not load: a fresh clone lacks its secrets.

use baton_config::Stored;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail};
use baton_config::{Connection, Environment, Fleet, Problem, Source, load};
use serde_json::json;

use super::dotenv;
use super::entry::{Entry, Setting};
use super::yaml::{self, Node};
use crate::setup::git::{self, DOTENV};
use crate::setup::text::{TextFile, yaml_files};

pub struct Folder {
    pub bot: String,
    pub description: String,
    pub display_name: Option<String>,
    dir: PathBuf,
    platform: &'static str,
    environment: Environment,
    file: TextFile,
    root: Node,
    dotenv: TextFile,
    others: Vec<TextFile>,
    /// Whether `file` stands for a definition in the store.
    is_stored: bool,
}

/// An edit that the loader accepts, and that is not saved yet.
pub struct Draft {
    pub connection: Connection,
    pub file: TextFile,
    pub dotenv: TextFile,
    /// Where in `.env` the secrets are.
    pub variables: Vec<String>,
    /// What was wrong with the fleet before, and still is.
    pub problems: Vec<Problem>,
}

impl Folder {
    pub fn read(dir: &Path, stored: &Stored, bot: &str, platform: &'static str) -> Result<Self> {
        let paths = yaml_files(dir).with_context(|| {
            format!("cannot read the fleet in {}; `baton init` writes one", dir.display())
        })?;
        let mut others = paths.into_iter().map(TextFile::read).collect::<Result<Vec<_>>>()?;
        let (bot, environment) = (bot.to_lowercase(), Environment::current().allowing_embedded());
        let name = |file: &TextFile| Some(Node::parse(&file.text)?.get("name")?.text()?.trim().to_owned());
        others.retain(|file| name(file).is_none_or(|name| !stored.contains_key(name.as_str())));
        for (name, text) in stored {
            let unwritten = TextFile::read(dir.join(format!("{name}.in-the-store.yaml")))?;
            others.extend(text.clone().map(|text| unwritten.with_text(text)));
        }
        let is_stored = stored.contains_key(bot.as_str());
        let Some(index) = others.iter().position(|file| name(file).as_ref() == Some(&bot)) else {
            // It may be in a file that cannot be read, and then the loader says why.
            if others.iter().any(|file| Node::parse(&file.text).is_none()) {
                load(&Source::read(dir)?, &environment)?;
            }
            let names: Vec<_> = others.iter().filter_map(name).collect();
            let hint = match names.as_slice() {
                [] => "`baton init` writes a starter fleet".to_owned(),
                names => format!("choose from: {}", names.join(", ")),
            };
            bail!("no bot in {} is named `{bot}`; {hint}", dir.display());
        };
        let file = others.remove(index);
        let root = Node::parse(&file.text).context("the bot's file is not YAML")?;
        let description = root.get("description").and_then(Node::text).unwrap_or_default().to_owned();
        let dotenv = TextFile::read(dir.join(DOTENV))?;
        let display_name = root.get("display_name").and_then(Node::text).map(str::to_owned);
        Ok(Self {
            bot,
            description,
            display_name,
            dir: dir.to_owned(),
            platform,
            environment,
            file,
            root,
            dotenv,
            others,
            is_stored,
        })
    }

    pub fn stored_text(&self) -> Option<&str> {
        self.is_stored.then_some(&self.file.text)
    }

    /// What the bot's present connection to the platform says under `key`, as written.
    pub fn earlier(&self, key: &str) -> Option<&str> {
        yaml::connection(&self.root, self.platform)?.get(key)?.text()
    }

    /// The fleet as it is saved now, if it loads.
    pub fn fleet(&self) -> Option<Fleet> {
        load(&Source::read(&self.dir).ok()?, &self.environment).ok().map(|loaded| loaded.fleet)
    }

    /// Makes the edit in memory, and refuses it if it gives the fleet a problem.
    pub fn draft(&self, entry: &Entry) -> Result<Draft> {
        let (mut file, mut dotenv, mut variables) = (self.file.clone(), self.dotenv.clone(), Vec::new());
        let changes = entry.keys.iter().map(|(key, setting)| match setting {
            Setting::Open(value) => (*key, Some(value.replace("${", "$${"))),
            Setting::Removed => (*key, None),
            Setting::Secret { suffix, value } => {
                let variable = self.variable(key, suffix, value.expose());
                dotenv::set(&mut dotenv, &variable, value.expose());
                let reference = format!("${{{variable}}}");
                variables.push(variable);
                (*key, Some(reference))
            }
        });
        file.text =
            yaml::edit(&file.text, self.platform, &changes.collect::<Vec<_>>()).with_context(|| {
                let path = file.path.display();
                format!("cannot edit {path} safely; write its `connections` as a plain list, without anchors")
            })?;
        let connection = self.resolve(&file, &dotenv)?;

        let before = self.problems(&self.file, &self.dotenv);
        let problems = self.problems(&file, &dotenv);
        let is_old =
            |new: &Problem| before.iter().any(|old| (&old.file, &old.message) == (&new.file, &new.message));
        if let Some(Problem { message, hint, .. }) = problems.iter().find(|problem| !is_old(problem)) {
            bail!("{message}\n  hint: {hint}");
        }
        Ok(Draft { connection, file, dotenv, variables, problems })
    }

    pub fn save(&self, draft: &Draft) -> Result<()> {
        let (secrets, bot) =
            (draft.dotenv.stage_private()?, (!self.is_stored).then(|| draft.file.stage()).transpose()?);
        git::ignore_dotenv(&self.dir)?;
        // In this order, a running fleet never meets a variable that is not set yet.
        secrets.commit()?;
        bot.map_or(Ok(()), |bot| bot.commit())
    }

    /// The variable that `key` names already, else the usual one; but never one that something
    /// else uses, nor one that the environment would overrule.
    fn variable(&self, key: &str, suffix: &str, value: &str) -> String {
        let uses = |name: &str| -> usize {
            let files = self.others.iter().chain([&self.file]);
            files.map(|file| file.text.matches(&format!("${{{name}}}")).count()).sum()
        };
        let is_overruled = |name: &str| {
            self.environment.variables.get(name).is_some_and(|set| !["", value].contains(&set.trim()))
        };
        let own = self.earlier(key).and_then(|written| written.strip_prefix("${")?.strip_suffix('}'));
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(own) = own.filter(is_name).filter(|own| uses(own) == 1 && !is_overruled(own)) {
            return own.to_owned();
        }
        let usual = format!("{}_{suffix}", self.bot.to_uppercase().replace('-', "_"));
        let numbered = (2..).map(|number| format!("{usual}_{number}"));
        let is_free = |name: &String| {
            uses(name) == 0 && !is_overruled(name) && !dotenv::holds_another(&self.dotenv, name, value)
        };
        std::iter::once(usual.clone()).chain(numbered).find(is_free).unwrap_or(usual)
    }

    /// Loads the connection by itself, so that no other problem of the fleet is in the way.
    fn resolve(&self, file: &TextFile, dotenv: &TextFile) -> Result<Connection> {
        let root = Node::parse(&file.text);
        let entry = root.as_ref().and_then(|root| yaml::connection(root, self.platform)).map(Node::meaning);
        let alone = json!({ "name": self.bot, "instructions": "-", "connections": [entry] });
        let loaded = load(
            &self.source([(file.name(), &*alone.to_string()), (DOTENV, &dotenv.text)]),
            &self.environment,
        );
        let loaded = loaded.map_err(|problems| {
            let told = problems.iter().map(|problem| match problem.key.strip_prefix("connections[0].") {
                Some(key) => format!("`{key}`: {}\n  hint: {}", problem.message, problem.hint),
                None => problem.to_string(),
            });
            anyhow!(told.collect::<Vec<_>>().join("\n"))
        })?;
        loaded
            .fleet
            .bots
            .into_values()
            .flat_map(|bot| bot.connections)
            .next()
            .context("no connection was read")
    }

    fn problems(&self, file: &TextFile, dotenv: &TextFile) -> Vec<Problem> {
        let files = self.others.iter().chain([file, dotenv]).map(|file| (file.name(), file.text.as_str()));
        load(&self.source(files), &self.environment)
            .err()
            .map(|problems| problems.to_vec())
            .unwrap_or_default()
    }

    /// Files in memory are read as if from the working directory, so `${file:…}` is told the folder.
    fn source<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Source {
        let anchor = |rest: &str| {
            if Path::new(rest.trim_start()).is_absolute() {
                format!("${{file:{rest}")
            } else {
                format!("${{file:{}/{}", self.dir.display(), rest.trim_start())
            }
        };
        Source::from_files(files.into_iter().map(|(name, text)| {
            let mut pieces = text.splitn(if name == DOTENV { 1 } else { usize::MAX }, "${file:");
            (name, pieces.next().map(str::to_owned).into_iter().chain(pieces.map(anchor)).collect::<String>())
        }))
    }
}
