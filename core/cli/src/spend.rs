//! `baton spend`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::FalseyValueParser;

use crate::access::Access;
use crate::flags::Flags;
use crate::terminal;

#[derive(Args)]
pub struct Spend {
    /// Print JSON
    #[arg(long, env = "BATON_JSON", value_parser = FalseyValueParser::new())]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Spend {
    pub async fn run(self) -> Result<ExitCode> {
        let access = Access::open(&self.flags).await?;
        let spend = access.get("/v1/spend", async |engine| engine.spend().await).await;
        access.close().await;
        let text = if self.json { serde_json::to_string_pretty(&spend?)? } else { spend?.to_string() };
        terminal::out(&format!("{text}\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
