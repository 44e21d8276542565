//! Holds the manual and the table of settings to the real parsers.

mod manual;
mod settings;

use std::path::{Path, PathBuf};

use clap::CommandFactory as _;

use crate::Cli;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn no_command_has_two_flags_of_one_name() {
    Cli::command().debug_assert();
}
