//! What the server and the command line ask of the engine. Each method acts as the engine's caller.

mod activity;
mod approvals;
mod audit;
mod bots;
mod computers;
mod exchange;
mod following;
mod holds;
mod mcp;
mod members;
mod memory;
mod messages;
mod metrics;
mod overview;
mod platforms;
mod recording;
mod revisions;
mod routines;
mod runs;
mod screens;
mod search;
mod secrets;
mod sign_in;
mod skills;
mod spend;
mod status;
mod tasks;
mod tokens;
mod triage;

use baton_protocol::Address;

pub use crate::memory::edit::MemoryChange;
pub use crate::routine::control::RoutineOrder;
pub use crate::secret::Destination;
pub use crate::task::board::TaskChange;
pub use crate::token::SESSION_LASTS;
pub use crate::webhook::{Accepted, MAX_WEBHOOK_BYTES, Rejected};
pub use activity::{Activity, FileView, MessageView, Place, Speaker};
pub use approvals::ApprovalView;
pub use audit::{AuditListing, AuditView};
pub use baton_store::{
    ApprovalId, ApprovalState, AuditId, BotAction, BotRevisionId, ChargeState, Decided, DecisionId, DraftId,
    FileId, FiringId, FiringState, InForce, Layer, McpLogin, MemoryId, NewPrefix, Requester, RevisionId,
    RevisionKind, RunId, RunState, Scope, Source, TaskEnding, TaskId, TaskKind, TokenId, TokenKind, Tokens,
    Topic, TriggerId, Urgency, Verdict, Wait,
};
pub use bots::{
    BotChange, BotDetail, BotEdit, BotRevisionView, BotView, Deletion, NewBot, Paused, Removal, Reversal,
    definition_notes,
};
pub use computers::{ComputerState, ComputerToken, ComputerView, TouchView};
pub use exchange::{Exchange, Outcome};
pub(crate) use following::Followers;
pub use holds::{Halted, HoldView, NewHold};
pub use mcp::McpServerView;
pub use members::Feed;
pub use memory::{MemoryDetail, MemoryListing, MemoryView, NewMemory};
pub use messages::{Earlier, Listing, MAX_PAGE, Page, Receipt, Submission};
pub use metrics::{Metric, MetricKind};
pub use overview::{DaySpend, Funnel, ThreadView, Working};
pub use platforms::Diagnosis;
pub use recording::{
    RecordedConversation, RecordedEvent, RecordedPage, RecordedReply, RecordedResult, Recording,
};
pub use revisions::{DiffOp, DiffPart, RevisionView};
pub use routines::{EventView, FiringView, Replay, ReplayChange, RoutineView};
pub use runs::{RunDetail, RunStep, RunView};
pub use screens::{LiveScreen, ScreenHolder, ScreenView, Seat};
pub use search::{Hit, HitKind};
pub use secrets::{
    MAX_SECRET_BYTES, MIN_SECRET_BYTES, SECRET_FORM_PATH, SecretAskView, SecretChange, SecretForm,
    SecretView, Secrets,
};
pub use sign_in::{Credential, Me, SignInLink};
pub use skills::{DraftOrigin, DraftView, SkillDetail, SkillSource, SkillView, Skills};
pub use spend::Spend;
pub(crate) use status::doing;
pub use status::{ConnectionStatus, Status};
pub use tasks::{NewTask, TaskListing, TaskState, TaskView};
pub use tokens::{Issued, NewToken, TokenView};
pub use triage::{AdviceView, Mistake, TriageScore};

/// The terminal and the HTTP API are one platform, whose channels are the bots and the rooms.
pub const PLATFORM: &str = "api";
/// A bot's own chat with the admin.
pub const MAIN_THREAD: &str = "main";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{field}` {problem}")]
    Invalid { field: &'static str, problem: String },
    #[error("`{field}` {problem}")]
    NotFound { field: &'static str, problem: String },
    #[error("{0}")]
    Forbidden(String),
    /// Someone else changed it first.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] baton_store::Error),
}

impl Error {
    pub(crate) fn invalid(field: &'static str, problem: impl Into<String>) -> Self {
        Self::Invalid { field, problem: problem.into() }
    }

    /// Also for a task that the caller may not see, so that the two cannot be told apart.
    pub(crate) fn no_task(id: baton_store::TaskId) -> Self {
        Self::NotFound { field: "id", problem: format!("names no task: {id}") }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn address(to: &str, thread: &str) -> Address {
    Address::channel(PLATFORM, "", to).in_thread(thread)
}

fn page_size(limit: Option<u32>) -> Result<u32> {
    let limit = Some(limit.unwrap_or(MAX_PAGE)).filter(|limit| (1..=MAX_PAGE).contains(limit));
    limit.ok_or_else(|| Error::invalid("limit", format!("must be from 1 to {MAX_PAGE}")))
}
