//! The keys of a fleet's files. Each module declares its keys, then resolves them.

mod agents;
mod bot;
mod budget;
mod computers;
mod connections;
mod mail;
mod mcp;
mod model;
mod models;
mod names;
mod people;
mod rooms;
mod routine;
mod rules;
mod skills;
mod tools;
mod triage;
mod upkeep;
mod web;
mod webhooks;

use std::time::Duration;

use crate::yaml::{List, Named, section};

pub(crate) use agents::{agents, check_agent_grants};
pub(crate) use bot::{BotFile, bots};
pub(crate) use budget::{budget, limits, spendable};
pub(crate) use computers::computers;
pub use mail::is_mail_address;
pub(crate) use mcp::{check_mcp_grants, mcp};
pub(crate) use model::{ollama_url, transcription};
pub use models::DefaultModel;
pub(crate) use models::Models;
pub(crate) use names::roster;
pub(crate) use people::people;
pub(crate) use rooms::{adopt_rooms, rooms, team_channels};
pub(crate) use routine::{check_routines, pass_privacy_on};
pub(crate) use rules::{approvers, rules};
pub(crate) use skills::skills;
pub use tools::TOOLS;
pub(crate) use triage::{encoder, refuse_idle_examples, triage};
pub(crate) use upkeep::{check_in, retention};
pub(crate) use web::{browser, search, web};
pub(crate) use webhooks::webhooks;

section! {
    /// What a fleet's bots share. Every section is optional.
    pub(crate) struct FleetFile {
        /// Such as Europe/Berlin: for budgets' days, routines, and people with none of their own. Default: UTC.
        pub timezone: crate::Zone,
        /// Models by name. A bot uses `default` unless it names another.
        pub models: Named<model::ModelEntry>,
        /// The engines that `search` asks, all at once. Default: Wikipedia.
        pub search: List<web::SearchSection>,
        /// Which hosts bots may reach, and which they may tell what they know.
        pub web: web::WebSection,
        /// MCP servers by name, which bots are granted.
        pub mcp: Named<mcp::McpSection>,
        /// Coding agents by name, which bots delegate to.
        pub agents: Named<agents::AgentSection>,
        /// Places for files, a shell and a browser, by name. A bot uses `shared` unless it names another.
        pub computers: Named<computers::ComputerSection>,
        /// The Chromium of the computers on this machine.
        pub browser: web::BrowserSection,
        /// Spending caps, in US dollars.
        pub budget: budget::BudgetSection,
        /// Caps on work.
        pub limits: budget::LimitsSection,
        /// People by name, with their roles and accounts.
        pub people: Named<people::PersonSection>,
        /// Rooms by name. In each thread, one of the room's bots holds the baton.
        pub rooms: Named<rooms::RoomSection>,
        /// Channels, each as PLATFORM:ID, in which bots may say what the members know, whoever else reads there.
        pub team_channels: List<String>,
        /// Webhooks by name. Each is served at /hooks/NAME.
        pub webhooks: Named<webhooks::WebhookSection>,
        /// What the gate denies, requires approval for, or allows. Deny beats require beats allow.
        pub rules: List<rules::RuleSection>,
        /// The people who approve calls and release holds. Default: the admins.
        pub approvers: List<String>,
        /// A model that reads each shell command, and can have a person asked. Default: none.
        pub reviewer: String,
        /// Small decisions made before a bot is woken. Default: none.
        pub triage: triage::TriageSection,
        /// Lets `recall` search by meaning: embedded, embedded/ and a repository or folder, or off. Default: triage's.
        pub encoder: String,
        /// What listens to voice notes: `embedded`, or a model such as openai/whisper-1. Default: nothing.
        pub transcription: model::TranscriptionEntry,
        /// Asks whether routines are to go on when no person has been around. Or `off`.
        pub check_in: upkeep::CheckInEntry,
        /// How long finished work is kept; at least 1d. Default: for ever.
        pub retention: Duration,
    }
}
