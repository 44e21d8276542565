//! `baton spend`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::FalseyValueParser;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::Output;

#[derive(Args)]
pub struct Spend {
    /// This month, in place of today
    #[arg(long, env = "BATON_MONTH", value_parser = FalseyValueParser::new())]
    month: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

impl Spend {
    pub async fn run(self) -> Result<ExitCode> {
        let spend = Access::with(&self.flags, async |access| {
            if self.month {
                access.get("/v1/spend?period=month", async |engine| engine.spend_this_month().await).await
            } else {
                access.get("/v1/spend", async |engine| engine.spend().await).await
            }
        });
        self.output.show(&spend.await?, ToString::to_string)
    }
}
