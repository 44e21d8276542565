//! `baton audit`.

use std::process::ExitCode;

use anyhow::Result;
use baton_service::api::{AuditId, AuditListing, AuditView};
use clap::Args;
use reqwest::Method;

use crate::access::Access;
use crate::flags::Flags;
use crate::output::{Output, Paging, line, table_or};

#[derive(Args)]
pub struct Audit {
    /// Only this kind, such as `approval`, `hold`, `secret` or `hold.released`
    #[arg(long, env = "BATON_KIND")]
    kind: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    flags: Flags,
}

impl Audit {
    pub async fn run(self) -> Result<ExitCode> {
        let Self { kind, paging, output, flags } = self;
        let mut query = paging.query();
        query.push(("kind", kind.clone()));
        let listing = AuditListing { kind, before: paging.before.map(AuditId), limit: Some(paging.limit) };
        let trail = Access::with(&flags, async |access| {
            access
                .list(Method::GET, "/v1/audit", &query, "audit", async |engine| {
                    engine.audit_trail(listing).await
                })
                .await
        });
        output.show(&trail.await?, |trail| {
            let rows = trail.iter().map(|AuditView { id, time, kind, by, subject, detail }| {
                [
                    id.to_string(),
                    time.clone(),
                    kind.clone(),
                    line(by, 40),
                    line(subject, 40),
                    line(detail, 100),
                ]
            });
            table_or(["ID", "TIME", "KIND", "BY", "SUBJECT", "DETAIL"], rows, "Nothing is on record.")
                + paging.hint(trail.iter().map(|entry| entry.id.0)).as_str()
        })
    }
}
