//! Calls that wait for a person's yes. Each reaches exactly one final state.

use baton_protocol::{Name, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sql::{args, json_column, record, row_id, word_column};
use crate::{HoldId, MessageId, Reader, Requester, Result, RunId, ThreadId, Timer, Topic, Tx};

row_id!(ApprovalId);

word_column! {
    ApprovalState {
        Pending = "pending",
        Approved = "approved",
        Denied = "denied",
        Expired = "expired",
        /// Its call is not going to be made, or no longer needs it.
        Withdrawn = "withdrawn",
    }
}

word_column! {
    /// How long a yes lasts.
    #[derive(Default, PartialOrd, Ord)]
    Span {
        #[default]
        Once = "once",
        /// Until all the work on the same request has ended.
        Task = "task",
        Always = "always",
    }
}

/// Exactly what a yes is a yes to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub tool: String,
    pub arguments: Value,
    pub computer: Option<String>,
    /// Why a person is asked.
    pub reasons: Vec<String>,
    /// What the arguments come to, such as a diff.
    pub shown: Option<String>,
    /// The holds in plain words that the approver was told of.
    pub holds: Vec<HoldId>,
    pub admins_only: bool,
    /// What a lasting yes would allow. With none, it can only be approved once.
    pub subjects: Vec<crate::Subject>,
    /// How long a plain yes lasts.
    pub span: Span,
    /// The page that it acts on, and the element there.
    pub page: Option<String>,
    pub element: Option<String>,
    /// The outside text that the run had read.
    pub outside: Option<String>,
    /// `shown` is a draft, which whoever approves it may rewrite.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_draft: bool,
    /// What they made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
}
json_column!(Question);

record! {
    pub Approval {
        id: ApprovalId,
        run: RunId,
        bot: Name,
        requester: Requester,
        /// Where it was asked.
        thread: ThreadId,
        question: Question,
        /// The post that asks it.
        message: Option<MessageId>,
        state: ApprovalState,
        decided_by: Option<String>,
        /// What the person said with their answer.
        note: Option<String>,
        created_at: Time,
        deadline: Time,
        ended_at: Option<Time>,
    }
}

pub struct NewApproval<'a> {
    pub run: RunId,
    pub bot: &'a Name,
    pub requester: &'a Requester,
    pub thread: ThreadId,
    pub question: &'a Question,
    pub deadline: Time,
}

impl Reader {
    pub async fn approval(&mut self, id: ApprovalId) -> Result<Option<Approval>> {
        self.first("SELECT * FROM approvals WHERE id = $1", args![id]).await
    }

    pub async fn approval_asked_in(&mut self, message: MessageId) -> Result<Option<Approval>> {
        self.first("SELECT * FROM approvals WHERE message = $1", args![message]).await
    }

    /// Oldest first.
    pub async fn pending_approvals(&mut self) -> Result<Vec<Approval>> {
        self.all("SELECT * FROM approvals WHERE ended_at IS NULL ORDER BY id", args![]).await
    }

    /// Newest first.
    pub async fn latest_approvals(&mut self, limit: u32) -> Result<Vec<Approval>> {
        self.all("SELECT * FROM approvals ORDER BY id DESC LIMIT $1", args![limit]).await
    }
}

impl Tx {
    pub async fn add_approval(&mut self, new: NewApproval<'_>) -> Result<Approval> {
        let NewApproval { run, bot, requester, thread, question, deadline } = new;
        let now = self.now();
        let sql = "INSERT INTO approvals (run, bot, requester, thread, question, state, created_at, deadline)
                   VALUES ($1, $2, $3, $4, $5, 'pending', $6, $7) RETURNING *";
        let added: Approval =
            self.one(sql, args![run, bot, requester, thread, question, now, deadline]).await?;
        self.touch(Topic::Approvals);
        self.set_timer(&Timer::Approval(added.id), deadline).await?;
        Ok(added)
    }

    pub async fn ask_approval_in(&mut self, id: ApprovalId, message: MessageId) -> Result<()> {
        self.execute("UPDATE approvals SET message = $2 WHERE id = $1", args![id, message]).await
    }

    pub async fn save_question(&mut self, id: ApprovalId, question: &Question) -> Result<()> {
        self.execute("UPDATE approvals SET question = $2 WHERE id = $1", args![id, question]).await
    }

    /// `None` if it had ended already.
    pub async fn end_approval(
        &mut self,
        id: ApprovalId,
        state: ApprovalState,
        by: Option<&str>,
        note: Option<&str>,
    ) -> Result<Option<Approval>> {
        let now = self.now();
        let sql = "UPDATE approvals SET state = $2, decided_by = $3, note = $4, ended_at = $5
                   WHERE id = $1 AND ended_at IS NULL RETURNING *";
        let ended = self.first(sql, args![id, state, by, note, now]).await?;
        if ended.is_some() {
            self.touch(Topic::Approvals);
            self.clear_timer(&Timer::Approval(id)).await?;
        }
        Ok(ended)
    }
}
