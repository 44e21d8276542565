//! A fleet as the rest of Baton sees it: defaults filled in, and every name known to resolve.
use crate::Role;

mod agent;
mod bot;
mod computer;
mod connection;
mod mcp;
mod model;
mod reach;
mod routine;
mod rule;
mod skill;
mod triage;

use std::collections::BTreeMap;
use std::time::Duration;

use baton_protocol::{Money, Name, Platform, Rate, Secret, UserId};
use url::Url;

pub use agent::Agent;
pub use bot::{Bot, BotKind, Effort, Evidence, OpenTo};
pub use computer::{Computer, Remote, SHARED_COMPUTER};
pub use connection::{
    Connection, DiscordConnection, EmailConnection, Mailbox, MatrixConnection, MatrixLogin, SlackConnection,
    SlackDelivery, XConnection, XSpelling,
};
pub use mcp::{McpGrant, McpOauth, McpProgram, McpServer, McpTransport};
pub use model::{Header, LongPrompt, ModelApi, ModelConfig, Overrun, Price, Transcription, Vendor};
pub use routine::{Changed, Examples, Missed, On, Report, Routine, RoutineAction, RoutineId};
pub use rule::{Rule, RuleAction};
pub use skill::Skill;
pub(crate) use skill::split;
pub use triage::{EncoderConfig, Mode, TriageBackend, TriageConfig};

#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    /// Of budgets' days, of routines, and of people who have none of their own.
    pub timezone: crate::Zone,
    /// Holds every model that a bot or another model names.
    pub models: BTreeMap<String, ModelConfig>,
    /// Never empty: a fleet that names no engine gets those that need no key.
    pub search: Vec<SearchEngine>,
    pub web: Web,
    pub browser: Browser,
    pub mcp: BTreeMap<String, McpServer>,
    pub agents: BTreeMap<String, Agent>,
    /// Holds `shared`, and every computer that a bot names.
    pub computers: BTreeMap<String, Computer>,
    pub budget: Budget,
    pub limits: Limits,
    pub people: BTreeMap<String, Person>,
    pub rooms: BTreeMap<Name, Room>,
    /// Channels, or whole Discord servers, that count as the team's whoever can read them.
    pub team_channels: Vec<Channel>,
    pub bots: BTreeMap<Name, Bot>,
    pub webhooks: BTreeMap<String, Webhook>,
    pub rules: Vec<Rule>,
    /// Keys of [`Fleet::people`]. If there are none, admins approve.
    pub approvers: Vec<String>,
    /// A key of [`Fleet::models`]. It reads each shell command.
    pub reviewer: Option<String>,
    pub triage: Option<TriageConfig>,
    /// With one, a search goes by meaning too.
    pub encoder: Option<EncoderConfig>,
    pub transcription: Option<Transcription>,
    /// Those in `skills/`, by their folders' names.
    pub skills: BTreeMap<String, Skill>,
    pub check_in: Option<CheckIn>,
    /// How long finished work is kept; at least a day. `None` keeps everything.
    pub retention: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub verify: Verify,
    pub secret: Secret,
}

/// How a webhook's sender proves itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    Github,
    Standard,
    Stripe,
    Linear,
    Sentry,
    Bearer,
}

/// When no person has been around for `after`, the fleet asks whether routines are to go on, and
/// pauses them if nobody answers within `wait`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckIn {
    pub after: Duration,
    pub wait: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SearchEngine {
    pub api: SearchApi,
    /// The service's base address, without the path of its search route.
    pub url: Url,
    pub key: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchApi {
    Searxng,
    Brave,
    Tavily,
    Exa,
    Wikipedia,
    X,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Web {
    /// Addresses, CIDR ranges and host names that `browse` may open although they are private.
    pub allow_private: Vec<String>,
    /// Hosts that may be sent whatever a bot holds.
    pub trusted: Vec<crate::HostPattern>,
}

impl Web {
    pub fn trusts(&self, url: &Url) -> bool {
        self.trusted.iter().any(|host| host.covers(url))
    }
}

/// For the computers on the fleet's own machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Browser {
    /// Without one, Chromium is looked for on `PATH`.
    pub executable: Option<std::path::PathBuf>,
    /// Whether pages reach more than [`Web::allow_private`] lists.
    pub internet: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub per_day: Money,
    pub per_month: Option<Money>,
    pub per_trigger: Money,
    /// The share of `per_day`, from 0 to 1, that background work and guests may not touch.
    pub keep_for_people: f64,
    pub guests_per_day: Money,
    /// For each person who has no cap of their own.
    pub per_person: Caps,
    /// A key of [`Fleet::models`]. It serves people once only their share is left.
    pub cheaper_model: Option<String>,
    /// Whether a cold prompt cache is refilled when someone starts typing.
    pub warm_cache: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caps {
    pub per_day: Option<Money>,
    pub per_month: Option<Money>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// Runs at work at once in one process.
    pub parallel_runs: usize,
    /// Model calls in one run.
    pub steps: u32,
    /// Messages that one guest may have answered.
    pub guest_rate: Rate,
    /// Delegations in one chain.
    pub depth: u32,
    /// Per trigger.
    pub tasks: u32,
    /// For a task that names none.
    pub task_deadline: Duration,
    /// How long a call waits for a person's yes.
    pub approval_deadline: Duration,
    /// Deliveries that one webhook accepts.
    pub webhook_rate: Rate,
    /// In tokens.
    pub compact_above: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    pub role: Role,
    pub accounts: BTreeMap<Platform, UserId>,
    /// For routines to watch.
    pub mailbox: Option<Connection>,
    pub timezone: Option<crate::Zone>,
    /// Their own caps, else those of [`Budget::per_person`].
    pub budget: Caps,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    pub name: Name,
    /// 2 to 6, the lead among them.
    pub bots: Vec<Name>,
    pub lead: Name,
    /// Per trigger.
    pub max_handoffs: u32,
    pub listen: Listen,
    /// No channel is bound to two rooms.
    pub channels: Vec<Channel>,
    pub budget: Caps,
    /// Messages that should wake nobody, for triage.
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listen {
    Mentions,
    /// A channel post that names no bot also starts a thread.
    All,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub platform: Platform,
    pub id: String,
}

impl std::fmt::Display for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.platform, self.id)
    }
}
