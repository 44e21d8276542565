//! `baton export`, `import`, `backup` and `restore`.
//!
//! An archive is a folder, or that folder as a `.tar.gz`. A backup is an export that also has the
//! sealed values and the tokens' digests, and whose YAML is left as it is.

mod export;
mod import;
mod left_out;
mod manifest;
mod pack;
mod rows;
mod scratch;
mod writer;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

pub use self::manifest::Kind;
use self::manifest::Manifest;
use crate::flags::Flags;
use crate::output::Output;
use crate::terminal;

/// The path that stands for standard output or input.
const STREAM: &str = "-";
/// Where an archive has the fleet's folder and the computers' workspaces.
const FLEET: &str = "fleet";
const COMPUTERS: &str = "computers";

#[derive(Args)]
pub struct Save {
    /// A new folder, a new file that ends in .tar.gz, or - for standard output
    path: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
pub struct Load {
    /// The archive: a folder, a .tar.gz file, or - for standard input
    path: PathBuf,
    /// Only check that the archive is whole, and that this version can read it
    #[arg(long, env = "BATON_VERIFY", value_parser = only_verifies)]
    verify: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

/// `notify` reads the same variable. A scheme that is set for it must not turn a restore into a check.
fn only_verifies(value: &str) -> Result<bool, std::convert::Infallible> {
    let is_off = ["", "0", "f", "false", "n", "no", "off"].iter().any(|off| value.eq_ignore_ascii_case(off));
    Ok(!is_off && <crate::notify::Scheme as clap::ValueEnum>::from_str(value, true).is_err())
}

#[derive(Serialize)]
struct Summary {
    kind: Kind,
    created: String,
    rows: u64,
    files: usize,
    bytes: u64,
    notes: Vec<String>,
    /// What the archive does not have, and a fleet that is made from it needs.
    enter_again: Vec<String>,
}

impl Save {
    pub async fn run(self, kind: Kind) -> Result<ExitCode> {
        scratch::remove_on_signal()?;
        let (manifest, notes) = export::save(&self.flags, kind, &self.path).await?;
        let summary = Summary::new(manifest, notes);
        if self.path.as_os_str() == STREAM {
            terminal::note(&summary.text("Wrote"));
            return Ok(ExitCode::SUCCESS);
        }
        self.output.show(&summary, |summary| summary.text("Wrote"))
    }
}

impl Load {
    pub async fn run(self, kind: Kind) -> Result<ExitCode> {
        scratch::remove_on_signal()?;
        let archive = import::Archive::open(&self.path, kind)?;
        let (done, notes) = if self.verify {
            ("Found no fault in", Vec::new())
        } else {
            ("Loaded", archive.load(&self.flags).await?)
        };
        self.output.show(&Summary::new(archive.manifest.clone(), notes), |summary| summary.text(done))
    }
}

impl Summary {
    fn new(manifest: Manifest, notes: Vec<String>) -> Self {
        Self {
            kind: manifest.kind,
            created: manifest.created,
            rows: manifest.tables.values().map(|table| table.rows).sum(),
            files: manifest.files.len(),
            bytes: manifest.files.values().map(|file| file.size).sum(),
            notes,
            enter_again: manifest.enter_again,
        }
    }

    fn text(&self, done: &str) -> String {
        let Self { kind, created, rows, files, bytes, .. } = self;
        let mut lines =
            vec![format!("{done} the {kind} of {created}: {rows} rows, {files} files, {bytes} bytes.")];
        lines.extend(self.notes.iter().cloned());
        lines.push("\nIt leaves out what follows. Provide that again wherever it is loaded:".to_owned());
        lines.extend(self.enter_again.iter().map(|item| format!("- {item}")));
        lines.join("\n")
    }
}
