//! Approvals. A member sees those that they asked for or may decide.

use baton_features::approvals::allowance;
pub use baton_features::approvals::approval::Decision;
use baton_features::approvals::{approval, question};
use baton_kernel::activity::Place;
use baton_kernel::error::{Error, Result};
use baton_store::{Allowance, AllowanceId, Span};
use baton_store::{Approval, ApprovalId, ApprovalState, Question, Reader, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::MAX_PAGE;
use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalView {
    pub id: ApprovalId,
    pub bot: String,
    pub run: RunId,
    /// Whom the bot works for.
    pub requester: String,
    pub tool: String,
    pub arguments: Value,
    pub computer: Option<String>,
    /// Why a person is asked.
    pub reason: String,
    /// What the arguments come to, such as a diff.
    pub shown: Option<String>,
    /// `shown` is a draft, which a yes may replace.
    pub is_draft: bool,
    /// `shown`, or else the arguments, with any invisible character written out.
    pub text: String,
    /// The page that a browser would act on, and the element there.
    pub page: Option<String>,
    pub element: Option<String>,
    /// The outside text that the run has read, and that may have misled it.
    pub outside: Option<String>,
    /// The three above as lines for a person, with any invisible character written out.
    pub circumstances: Vec<String>,
    /// How long a yes lasts, unless it says otherwise.
    pub span: Span,
    /// What a yes for the task, or for always, lets the bot use. Without it, only `once` is possible.
    pub lasting: Option<String>,
    /// Where it was asked.
    pub place: Place,
    pub state: ApprovalState,
    pub decided_by: Option<String>,
    pub note: Option<String>,
    /// RFC 3339, as is `deadline`.
    pub created: String,
    pub deadline: String,
    /// Whether the caller may approve it.
    pub may_decide: bool,
    /// Whoever asked for the work may always say no.
    pub may_deny: bool,
    /// The id of the message that asks for it.
    pub message: Option<String>,
}

/// Something that is approved until it is revoked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AllowanceView {
    pub id: AllowanceId,
    pub bot: String,
    pub tool: String,
    /// Completes "the bot may use".
    pub allows: String,
    pub by: String,
    /// RFC 3339.
    pub created: String,
}

impl AllowanceView {
    fn of(Allowance { id, bot, tool, subject, given_by, created_at, .. }: Allowance) -> Self {
        let allows = allowance::scope(&tool, &subject);
        Self { id, bot: bot.to_string(), tool, allows, by: given_by, created: created_at.to_string() }
    }
}

impl Engine {
    /// Oldest first.
    pub async fn allowances(&self) -> Result<Vec<AllowanceView>> {
        Ok(self.runtime.store.read().await?.allowances().await?.into_iter().map(AllowanceView::of).collect())
    }

    pub async fn revoke_allowance(&self, id: AllowanceId) -> Result<AllowanceView> {
        let mut tx = self.runtime.begin("allowance").await?;
        let revoked = allowance::revoke(&mut tx, &self.caller, id).await?;
        tx.commit().await?;
        Ok(AllowanceView::of(revoked))
    }

    /// The pending ones, oldest first; or with `all` the latest of any state, newest first.
    pub async fn approvals(&self, all: bool) -> Result<Vec<ApprovalView>> {
        let mut reader = self.runtime.store.read().await?;
        let found =
            if all { reader.latest_approvals(MAX_PAGE).await? } else { reader.pending_approvals().await? };
        let mut views = Vec::new();
        for approval in found {
            views.extend(self.approval_view(&mut reader, approval).await?);
        }
        Ok(views)
    }

    pub async fn approval(&self, id: ApprovalId) -> Result<ApprovalView> {
        let mut reader = self.runtime.store.read().await?;
        let view = match reader.approval(id).await? {
            Some(approval) => self.approval_view(&mut reader, approval).await?,
            None => None,
        };
        view.ok_or_else(|| Error::NotFound { field: "id", problem: format!("There is no approval {id}") })
    }

    /// With a no, `note` reaches the bot.
    pub async fn decide(&self, id: ApprovalId, decision: Decision, note: &str) -> Result<ApprovalView> {
        self.decide_with(id, decision, note, None).await
    }

    /// The same, with a new `text` for a draft that is approved.
    pub async fn decide_with(
        &self,
        id: ApprovalId,
        decision: Decision,
        note: &str,
        text: Option<&str>,
    ) -> Result<ApprovalView> {
        let mut tx = self.runtime.begin("approval").await?;
        if let Some(text) = text {
            approval::edit(&mut tx, &self.caller, id, text).await?;
        }
        let decided = approval::decide(&mut tx, &self.caller, id, decision, note).await?;
        approval::notify(&mut tx, &decided, &approval::decision(&decided)).await?;
        tx.commit().await?;
        self.approval(id).await
    }

    async fn approval_view(&self, reader: &mut Reader, approval: Approval) -> Result<Option<ApprovalView>> {
        let Approval {
            id,
            run,
            bot,
            requester,
            thread,
            question,
            state,
            decided_by,
            note,
            created_at,
            deadline,
            message,
            ..
        } = approval;
        let may_decide = approval::is_entitled(&self.fleet(), &self.caller, question.admins_only);
        let may_deny = may_decide || requester.person == self.caller.person;
        if !may_deny && self.require_admin().is_err() {
            return Ok(None);
        }
        let text = question::whole(&question);
        let (circumstances, lasting) = (question::circumstances(&question), question::lasting(&question));
        let Question {
            tool,
            arguments,
            computer,
            reasons,
            shown,
            page,
            element,
            outside,
            span,
            is_draft,
            ..
        } = question;
        Ok(Some(ApprovalView {
            id,
            bot: bot.to_string(),
            run,
            requester: requester.name,
            tool,
            arguments,
            computer,
            reason: reasons.join("; "),
            shown,
            is_draft,
            text,
            page,
            element,
            outside,
            circumstances,
            span,
            lasting,
            place: Place::of(&reader.thread(thread).await?.address),
            state,
            decided_by,
            note,
            created: created_at.to_string(),
            deadline: deadline.to_string(),
            may_decide,
            may_deny,
            message: message.map(|message| format!("{}{message}", baton_kernel::activity::OWN_ID)),
        }))
    }
}
