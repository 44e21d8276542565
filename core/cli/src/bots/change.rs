//! Creating, editing and deleting, which gather their input first.

use std::io::{self, IsTerminal as _};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use baton_config::Definition;
use baton_service::api::{BotChange, BotEdit, Deletion, NewBot, Removal};
use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::text::{self, VERSION_LINE};
use super::{Trial, detail, path, with};
use crate::flags::{Flags, variable};
use crate::output::Output;
use crate::{input, terminal};

#[derive(Args)]
pub struct Create {
    /// Needed unless the YAML has it
    name: Option<String>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct Edit {
    name: String,
    #[command(flatten)]
    settings: Settings,
    /// Keep the store's definition, although the file beneath it has changed
    #[arg(long, env = "BATON_KEEP", value_parser = FalseyValueParser::new())]
    keep: bool,
    /// Take YAML that did not come from `baton bots show`, whatever it replaces
    #[arg(long, env = "BATON_FORCE", value_parser = FalseyValueParser::new())]
    force: bool,
}

#[derive(Args)]
struct Settings {
    /// A file with the bot's YAML, or - for standard input
    #[arg(long, env = "BATON_YAML", value_name = "FILE")]
    yaml: Option<PathBuf>,
    /// Its standing instructions
    #[arg(long, env = "BATON_INSTRUCTIONS", value_name = "TEXT")]
    instructions: Option<String>,
    /// What other bots see of it
    #[arg(long, env = "BATON_DESCRIPTION", value_name = "TEXT")]
    description: Option<String>,
    /// Any key of a bot's file, like 'tools=[search, browse]'. With no value, the key is removed
    #[arg(long, env = "BATON_SET", value_name = "KEY=YAML", value_parser = setting)]
    set: Vec<(String, Value)>,
    /// A variable that its connections may send as a credential
    #[arg(long, env = "BATON_ALLOW_CREDENTIAL", value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    #[command(flatten)]
    trial: Trial,
}

#[derive(Args)]
pub struct Delete {
    name: String,
    /// Also remove these for good
    #[arg(long, env = "BATON_REMOVE", value_name = "WHAT", value_delimiter = ',')]
    remove: Vec<Leftover>,
    /// Do not ask
    #[arg(long, short, env = "BATON_YES", value_parser = FalseyValueParser::new())]
    yes: bool,
    #[command(flatten)]
    trial: Trial,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Leftover {
    /// The shared files that only it has written
    Files,
    /// Its platform logins, and the browser logins that only it has used
    Logins,
    /// All that it remembers
    Memory,
}

impl Create {
    pub async fn run(self, flags: &Flags) -> Result<BotChange> {
        let (yaml, mut set) = self.settings.read()?;
        ensure!(
            yaml.is_some() || self.name.is_some(),
            "give the bot a name and --instructions, or name a file with --yaml"
        );
        set.extend(self.name.map(|name| ("name".to_owned(), name.into())));
        let yaml = yaml.map(|yaml| text::without_heading(&yaml).1);
        let new = NewBot { yaml, set, allow: self.settings.allow, dry_run: self.settings.trial.dry_run };
        with(flags, async |access| {
            access
                .send(Method::POST, "/v1/bots", json!(new), async |engine| engine.create_bot(&new).await)
                .await
        })
        .await
    }
}

impl Edit {
    pub async fn run(self, flags: &Flags) -> Result<BotChange> {
        let (yaml, set) = self.settings.read()?;
        if yaml.is_some() || !set.is_empty() || self.keep {
            return self.send(flags, yaml, set).await;
        }
        // The store is not held meanwhile: the version in the text is what guards against another edit.
        let bot = with(flags, async |access| detail(access, &self.name).await).await?;
        ensure!(bot.yaml.is_some(), "{0} is deleted; `baton bots undo {0}` brings it back", bot.bot.name);
        let file = tempfile::Builder::new().prefix("baton-bot.").suffix(".yaml").tempfile()?.into_temp_path();
        std::fs::write(&file, text::definition(&bot))?;
        open_editor(&file)?;
        match self.send(flags, Some(input::text(&file)?), set).await {
            Ok(change) => Ok(change),
            Err(error) => {
                let kept = file.keep()?;
                bail!("{error:#}\nYour edit is kept in {}", kept.display())
            }
        }
    }

    async fn send(&self, flags: &Flags, yaml: Option<String>, set: Map<String, Value>) -> Result<BotChange> {
        let (version, yaml) = yaml.as_deref().map(text::without_heading).unzip();
        let Settings { allow, trial, .. } = &self.settings;
        let (name, mut version) = (&self.name, version.flatten().filter(|_| !self.force));
        with(flags, async |access| {
            if yaml.is_some() && version.is_none() {
                ensure!(
                    self.force,
                    "this YAML has no `{VERSION_LINE}` line, so it might undo someone's edit. Start from \
                     `baton bots show {name}`, or add --force"
                );
                version = Some(detail(access, name).await?.bot.version);
            }
            let edit =
                BotEdit { yaml, set, version, allow: allow.clone(), keep: self.keep, dry_run: trial.dry_run };
            access
                .send(Method::PATCH, &path(name, ""), json!(edit), async |engine| {
                    engine.edit_bot(name, &edit).await
                })
                .await
        })
        .await
    }
}

impl Settings {
    fn read(&self) -> Result<(Option<String>, Map<String, Value>)> {
        let mut set: Map<String, Value> = self.set.iter().cloned().collect();
        for (key, text) in [("instructions", &self.instructions), ("description", &self.description)] {
            set.extend(text.clone().map(|text| (key.to_owned(), text.into())));
        }
        Ok((self.yaml.as_deref().map(input::text).transpose()?, set))
    }
}

impl Delete {
    pub async fn run(self, flags: &Flags, output: Output) -> Result<ExitCode> {
        let Self { name, mut remove, yes, trial } = self;
        let preview: Deletion = with(flags, async |access| {
            access.get(&path(&name, "/deletion"), async |engine| engine.bot_deletion(&name).await).await
        })
        .await?;
        if trial.dry_run {
            return output.show(&preview, text::deletion);
        }
        if !yes {
            terminal::note(&text::deletion(&preview));
            ensure!(io::stdin().is_terminal(), "nothing was deleted; add --yes to go ahead");
            ensure!(confirm(&format!("\nDelete {}?", preview.bot))?, "nothing was deleted");
            let offers =
                [(Leftover::Files, "files"), (Leftover::Logins, "logins"), (Leftover::Memory, "memory")];
            for (leftover, word) in
                offers.into_iter().filter(|(_, word)| preview.removable.iter().any(|it| it == word))
            {
                if !remove.contains(&leftover) && confirm(&format!("Also remove its {word}, for good?"))? {
                    remove.push(leftover);
                }
            }
        }
        let [files, logins, memory] =
            [Leftover::Files, Leftover::Logins, Leftover::Memory].map(|it| remove.contains(&it));
        let query = format!("?version={}&files={files}&logins={logins}&memory={memory}", preview.version);
        let removal = Removal { version: Some(preview.version), files, logins, memory };
        let done: Deletion = with(flags, async |access| {
            access
                .send(Method::DELETE, &path(&name, &query), json!({}), async |engine| {
                    engine.delete_bot(&name, &removal).await
                })
                .await
        })
        .await?;
        output.show(&done, |done| {
            format!(
                "{}\n\nDeleted {1}. `baton bots undo {1}` brings it back.",
                text::deletion(done),
                done.bot
            )
        })
    }
}

fn setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=YAML, like model=strong")?;
    let parsed = Definition::parse(&format!("value:\n  {}", value.replace('\n', "\n  ")));
    let parsed = parsed.map_err(|problem| format!("the value {}; {}", problem.message, problem.hint))?;
    Ok((key.trim().to_owned(), parsed.get("value").unwrap_or_default()))
}

fn open_editor(file: &Path) -> Result<()> {
    let editor = variable("VISUAL").or_else(|| variable("EDITOR"));
    let editor = editor.or_else(|| io::stdin().is_terminal().then(|| "vi".to_owned()));
    let editor = editor
        .ok_or_else(|| anyhow!("say what to change with --set, --instructions or --yaml, or set EDITOR"))?;
    // As Git does, so that the variable may hold arguments.
    let ended = Command::new("sh").args(["-c", &format!("{editor} \"$0\"")]).arg(file).status();
    ensure!(ended.context("cannot start the editor")?.success(), "the editor failed, so nothing was changed");
    Ok(())
}

fn confirm(question: &str) -> Result<bool> {
    terminal::note(&format!("{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
