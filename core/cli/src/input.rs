//! A text file that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, anyhow};
use baton_config::{Problem, read_text};

/// More than a definition or a skill may have, so that the refusal names the real limit.
const MAX_MIB: usize = 1;

/// A bot's YAML or a skill, from standard input if `path` is `-`.
pub fn text(path: &Path) -> Result<String> {
    let unreadable = |error| anyhow!("cannot read {}: {error}", path.display());
    let from: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    read_text(from, MAX_MIB)
        .map_err(|problem| anyhow!(Problem { file: path.display().to_string(), ..problem }))
}
