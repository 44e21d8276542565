//! What the server and the command line ask of the engine. Each method acts as the engine's caller.

mod admin_token;
mod approvals;
mod audit;
mod bots;
mod computers;
mod exchange;
mod following;
mod holds;
mod inbox;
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
mod settings;
mod sign_in;
mod skills;
mod spend;
mod status;
mod tasks;
mod tokens;
mod tool_host;
mod triage;

pub use self::approvals::{AllowanceView, ApprovalView, Decision};
pub use self::audit::{AuditListing, AuditView};
pub use self::bots::Reversal;
pub use self::bots::deletion::{Deletion, Removal};
pub use self::bots::views::{BotDetail, BotRevisionView, BotView, Paused, definition_notes};
pub use self::computers::{ComputerState, ComputerToken, ComputerView, TouchView};
pub use self::exchange::{Exchange, Outcome};
pub use self::inbox::{Inbox, InboxItem, Read};
pub use self::mcp::McpServerView;
pub use self::members::Feed;
pub use self::memory::{MemoryDetail, MemoryListing, MemoryView, NewMemory};
pub use self::messages::{Earlier, Listing, MAX_PAGE, Page, Receipt, Submission};
pub use self::overview::{DaySpend, Funnel, ThreadFilter, ThreadView, Working};
pub use self::recording::{
    RecordedConversation, RecordedEvent, RecordedPage, RecordedReply, RecordedResult, Recording,
};
pub use self::routines::{EventView, Replay, ReplayChange, RoutinePreview, RoutineSketch};
pub use self::runs::{LabelView, RunDetail, RunStep, RunView};
pub use self::screens::{LiveScreen, ScreenHolder, ScreenView, Seat};
pub use self::search::{Hit, HitKind, Neighbour};
pub use self::secrets::{Grants, SecretAskView, SecretChange, SecretForm, SecretView, Secrets};
pub use self::settings::{SettingChange, SettingsView};
pub use self::sign_in::{Credential, Me, SignInLink};
pub use self::tasks::{NewTask, TaskFilter};
pub use self::tokens::{Issued, NewToken, TokenView};
pub use self::triage::{AdviceView, Mistake, TriageScore};
pub use baton_features::approvals::{HoldView, NewHold};
pub use baton_features::bots::{BotChange, BotEdit, NewBot};
pub use baton_features::computers::Admission;
pub use baton_features::control::{ConnectionStatus, Halted, Spend, Status, Trouble, TroubleKind};
pub use baton_features::memory::{DiffOp, DiffPart, MemoryChange, RevisionView};
pub use baton_features::metrics::{Metric, MetricKind};
pub use baton_features::routines::{FiringView, RoutineOrder, RoutineView};
pub use baton_features::secrets::SECRET_FORM_PATH;
pub use baton_features::skills::{DraftOrigin, DraftView, SkillDetail, SkillSource, SkillView, Skills};
pub use baton_features::tasks::{TaskChange, TaskView, state_in_words, summary};
pub use baton_features::tokens::SESSION_LASTS;
pub use baton_features::webhooks::{Accepted, MAX_WEBHOOK_BYTES, Rejected};
pub use baton_kernel::activity::{Activity, FileView, MessageView, Place, Speaker};
pub use baton_kernel::api_chat::{MAIN_THREAD, PLATFORM};
pub use baton_kernel::error::{Error, Result};
pub use baton_kernel::masks::MIN_SECRET_BYTES;
pub use baton_ports::host::{Destination, MAX_SECRET_BYTES};
pub use baton_ports::tool::Diagnosis;
pub use baton_store::TaskState;
pub use baton_store::{
    AllowanceId, ApprovalId, ApprovalState, AuditId, BotAction, BotRevisionId, ChargeState, Decided,
    DecisionId, DraftId, FileId, FiringId, FiringState, InForce, Layer, McpLogin, MemoryId, MessageId,
    NewPrefix, Requester, RevisionId, RevisionKind, RunId, RunState, Scope, Source, Span, TaskEnding, TaskId,
    TaskKind, TokenId, TokenKind, Tokens, Topic, TriggerId, Urgency, Verdict, Wait,
};

fn page_size(limit: Option<u32>) -> Result<u32> {
    let limit = Some(limit.unwrap_or(MAX_PAGE)).filter(|limit| (1..=MAX_PAGE).contains(limit));
    limit.ok_or_else(|| Error::invalid("limit", format!("must be from 1 to {MAX_PAGE}")))
}
