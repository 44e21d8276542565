//! `baton completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use crate::terminal;

#[derive(Args)]
#[command(after_help = "For bash, add this to ~/.bashrc: source <(baton completions bash)")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut commands: Command) -> Result<ExitCode> {
        // Written to a closed pipe, the generator would panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut commands, "baton", &mut script);
        terminal::out(&String::from_utf8_lossy(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
