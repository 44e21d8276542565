//! Baton's features. Each is one folder with its tools, commands, timers and views, and one line in
//! [`ALL`]. A feature may import another, but never in a circle.

pub mod answers;
pub mod approvals;
mod attachments;
pub mod bots;
pub mod compaction;
pub mod computers;
pub mod control;
mod hints;
mod jobs;
mod links;
mod mcp;
pub mod memory;
mod messaging;
pub mod metrics;
mod outputs;
mod research;
pub mod routines;
pub mod screens;
pub mod secrets;
pub mod skills;
pub mod tasks;
pub mod tokens;
pub mod triage;
pub mod webhooks;

use baton_kernel::runtime::Features;

use self::links::LinksFeature;
use self::mcp::McpFeature;
use crate::answers::AnswersFeature;
use crate::approvals::ApprovalsFeature;
use crate::attachments::AttachmentsFeature;
use crate::bots::BotsFeature;
use crate::compaction::CompactionFeature;
use crate::computers::ComputersFeature;
use crate::control::ControlFeature;
use crate::hints::HintsFeature;
use crate::memory::MemoryFeature;
use crate::messaging::MessagingFeature;
use crate::metrics::MetricsFeature;
use crate::outputs::OutputsFeature;
use crate::research::ResearchFeature;
use crate::routines::RoutinesFeature;
use crate::screens::ScreensFeature;
use crate::secrets::SecretsFeature;
use crate::skills::SkillsFeature;
use crate::tasks::TasksFeature;
use crate::tokens::TokensFeature;
use crate::triage::TriageFeature;

/// The kernel calls them in this order. So a hold stops a run before triage spends anything on it, the
/// screen is taken only for an approved call, and the parts of a prompt always stand in the same place.
pub const ALL: Features = &[
    &ApprovalsFeature,
    &BotsFeature,
    &ScreensFeature,
    &TriageFeature,
    &TasksFeature,
    &jobs::JobsFeature,
    &RoutinesFeature,
    &ResearchFeature,
    &ComputersFeature,
    &AttachmentsFeature,
    &LinksFeature,
    &AnswersFeature,
    &MemoryFeature,
    &McpFeature,
    &SkillsFeature,
    &HintsFeature,
    &CompactionFeature,
    &MessagingFeature,
    &OutputsFeature,
    &SecretsFeature,
    &TokensFeature,
    &ControlFeature,
    &MetricsFeature,
];
