//! A throw-away workspace, for the real `files`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result};
use baton_config::{Computer, Fleet, SHARED_COMPUTER};
use cap_std::fs::Dir;
use tempfile::TempDir;

pub struct Workspace(TempDir);

impl Workspace {
    /// `files` gives each path its text.
    pub fn holding(files: &BTreeMap<String, String>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("baton-workspace.").tempdir()?;
        // No path can lead out of it.
        let root = Dir::open_ambient_dir(folder.path(), cap_std::ambient_authority())?;
        for (path, text) in files {
            root.create_dir_all(Path::new(path).parent().unwrap_or(Path::new("")))
                .and_then(|()| root.write(path, text))
                .with_context(|| format!("cannot put {path} in the workspace"))?;
        }
        Ok(Self(folder))
    }

    /// Puts every bot on one computer that has this workspace, so that none reaches a real one.
    pub fn stand_in(&self, fleet: &mut Fleet) {
        let computer =
            Computer { workspace: Some(self.0.path().to_owned()), ..Computer::local(SHARED_COMPUTER) };
        fleet.computers = [(SHARED_COMPUTER.to_owned(), computer)].into();
        fleet.bots.values_mut().for_each(|bot| bot.computer = SHARED_COMPUTER.to_owned());
    }

    /// The text of each of its files.
    pub fn texts(&self) -> Result<Vec<String>> {
        let (mut texts, mut folders) = (Vec::new(), vec![self.0.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir()? {
                let entry = entry?;
                if entry.file_type()?.is_dir() {
                    folders.push(entry.path());
                } else {
                    texts.push(String::from_utf8_lossy(&std::fs::read(entry.path())?).into_owned());
                }
            }
        }
        Ok(texts)
    }
}
