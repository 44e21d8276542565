//! Keeps a fleet's `.env` out of version control.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result};

use super::text::TextFile;

pub const DOTENV: &str = ".env";

/// Lists `.env` in the folder's own `.gitignore`, which goes wherever the fleet is copied.
/// Says whether that changed the file.
pub fn ignore_dotenv(dir: &Path) -> Result<bool> {
    let mut file = TextFile::read(dir.join(".gitignore"))?;
    // A later `!` pattern may take the rule back.
    let mut in_force = file.text.lines().rev().take_while(|line| !line.starts_with('!'));
    if in_force.any(|line| matches!(line.trim_end(), ".env" | "/.env" | ".env*" | "*.env")) {
        return Ok(false);
    }
    file.push_line(DOTENV);
    if file.path.exists() {
        file.stage()?.commit()?;
    } else {
        fs::write(&file.path, &file.text).with_context(|| format!("cannot write {}", file.path.display()))?;
    }
    Ok(true)
}

/// What to do about a `.env` that git already tracks, which no ignore rule affects.
pub fn tracked_dotenv(dir: &Path) -> Option<String> {
    let listed = Command::new("git").args(["ls-files", "--", DOTENV]).current_dir(dir).output().ok()?;
    let path = dir.join(DOTENV);
    let path = path.display();
    (!listed.stdout.is_empty()).then(|| {
        format!("git tracks {path}, so secrets in it would be committed; run `git rm --cached {path}`")
    })
}
