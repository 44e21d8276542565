use baton_kernel::error::Result;
use baton_store::{AuditId, Audited};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::engine::Engine;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AuditListing {
    /// Such as `hold`, or `hold.released`.
    pub kind: Option<String>,
    /// The last id of the page before.
    pub before: Option<AuditId>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditView {
    pub id: AuditId,
    /// RFC 3339.
    pub time: String,
    pub kind: String,
    /// A person, a bot, or `baton`.
    pub by: String,
    pub subject: String,
    pub detail: String,
}

impl Engine {
    /// Newest first. For admins.
    pub async fn audit_trail(&self, listing: AuditListing) -> Result<Vec<AuditView>> {
        self.require_admin()?;
        let (before, limit) = (listing.before.unwrap_or(AuditId(i64::MAX)), page_size(listing.limit)?);
        let rows = self.runtime.store.read().await?.audited(listing.kind.as_deref(), before, limit).await?;
        let view = |Audited { id, kind, actor, subject, detail, created_at }| AuditView {
            id,
            time: created_at.to_string(),
            kind,
            by: actor,
            subject,
            detail,
        };
        Ok(rows.into_iter().map(view).collect())
    }
}
