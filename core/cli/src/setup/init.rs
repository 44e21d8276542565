//! `baton init`. It never overwrites, so running it again restores only what is missing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use baton_config::{starter_files, supporting_files};
use clap::Args;

use super::report::command;
use super::text::{TextFile, yaml_files};
use super::{git, recipes};
use crate::flags::{DEFAULT_FLEET, FleetFlag};
use crate::terminal::note;

#[derive(Args)]
pub struct Init {
    /// Where to write it [default: the fleet's folder, else ./bots]
    dir: Option<PathBuf>,
    /// Write this whole fleet in place of the starter
    #[arg(long, env = "BATON_RECIPE", value_name = "NAME", value_parser = recipes::names())]
    recipe: Option<String>,
    #[command(flatten)]
    fleet: FleetFlag,
}

impl Init {
    pub async fn run(self) -> Result<ExitCode> {
        let dir = self.dir.or(self.fleet.given).unwrap_or_else(|| DEFAULT_FLEET.into());
        let files: Vec<_> = match &self.recipe {
            Some(name) => recipes::files(name).into_iter().chain(supporting_files()).collect(),
            None => starter_files()
                .into_iter()
                .chain(crate::test::STARTER.map(|(name, text)| (name, text.to_owned())))
                .collect(),
        };
        let present = fs::create_dir_all(&dir).and_then(|()| yaml_files(&dir));
        let present = present.with_context(|| format!("cannot use {} as a folder", dir.display()))?;
        if let Some(other) = present.iter().find(|path| !files.iter().any(|(name, _)| path.ends_with(name))) {
            bail!(
                "{} would become part of the new fleet, so nothing was written; name an empty folder",
                other.display()
            );
        }

        for (name, text) in files {
            let path = dir.join(name);
            let is_new = create(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
            say!("{} {}", if is_new { "wrote" } else { "kept " }, path.display());
        }
        // For its owner alone, as it stays when keys are appended to it.
        if !dir.join(git::DOTENV).exists() {
            TextFile::read(dir.join(git::DOTENV))?.stage_private()?.commit()?;
        }
        if git::ignore_dotenv(&dir)? {
            say!("added .env to {}", dir.join(".gitignore").display());
        }
        if let Some(advice) = git::tracked_dotenv(&dir) {
            note(&format!("warning: {advice}"));
        }

        if let Some(recipe) = &self.recipe {
            say!("\nIts scenarios need no key: {}", command("test", &dir));
            say!("To set it up, follow docs/recipes/{recipe}.md in Baton's manual.");
            return Ok(ExitCode::SUCCESS);
        }
        say!(
            "\nNext, put a model's key in {}, as ANTHROPIC_API_KEY=… or OPENAI_API_KEY=…,",
            dir.join(git::DOTENV).display()
        );
        say!("or go on without one for a first try.\n");
        let steps = [
            ("chat", "talk to the team"),
            ("check", "validate your edits"),
            ("connect slack lead", "or matrix, discord, x, email"),
            ("serve", "run the fleet"),
        ];
        let steps = steps.map(|(words, purpose)| (command(words, &dir), purpose));
        let width = steps.iter().map(|(command, _)| command.chars().count()).max().unwrap_or_default();
        for (command, purpose) in steps {
            say!("  {command:width$}  # {purpose}");
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// `false` if something is there already.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        created => created?,
    };
    // Half a file would be kept by the next try.
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(true)
}
