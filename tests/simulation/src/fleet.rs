//! The simulated fleet, and the edits that a reload makes to it.

use std::sync::LazyLock;

use baton_config::{Environment, Fleet, Recipe, Role, Source, Stored};
use baton_protocol::{Address, Author, Money};

use crate::dice::Dice;

pub const BOTS: [&str; 3] = ["lead", "scout", "writer"];
/// The bots that have an account, of their own name. `writer` speaks through the lead's.
pub const ACCOUNTS: [&str; 2] = ["lead", "scout"];
pub const TOKEN_PREFIX: &str = "xoxb-token-of-";
/// It turns up in posts, webhooks, tools' results and models' replies.
pub const SECRET: &str = "xoxb-token-of-lead";
pub const WEBHOOK_TOKEN: &str = "the-token-of-ci";
pub const MAX_REPLY: usize = 600;
pub const MAX_HANDOFFS: u32 = 3;
/// The one routine whose final text is not posted.
pub const QUIET_ROUTINE: &str = "scout/watch";

const FLEET: &str = r#"
models:
  default:
    { name: first, url: "http://127.0.0.1:9/v1", context: 128000, max_output: 1000,
      price: { input: 1, output: 10 }, fallback: spare }
  spare:
    { name: spare, url: "http://127.0.0.1:9/v1", context: 128000, max_output: 1000,
      price: { input: 1, output: 10 } }
search: [{ api: searxng, url: "http://127.0.0.1:9" }]
people:
  ann: { role: admin, slack: UANN }
  bob: { role: member, slack: UBOB }
rooms:
  team: { bots: [lead, scout, writer], channels: ["slack:C"], listen: all, max_handoffs: 3 }
team_channels: ["slack:C"]
webhooks:
  ci: { verify: bearer, secret: the-token-of-ci }
rules:
  - { name: deploys, require: 'tool == "shell" && args.command.startsWith("deploy")' }
  - { name: wipes, deny: 'tool == "shell" && args.command.startsWith("wipe")' }
limits: { steps: 6, tasks: 4, depth: 2 }
"#;

const LEAD: &str = r#"
name: lead
instructions: Lead.
open_to: anyone
max_reply: 600
tools: [search, browse, files, shell, delegate, follow_up, board, routines, remember, recall]
connections:
  - { platform: slack, url: "http://127.0.0.1:9", bot_token: xoxb-token-of-lead, app_token: xapp-token-of-lead }
routines:
  - { name: round, every: 6h, prompt: Report., report_to: team }
  - { name: relay, webhook: ci, template: "{{ event.build }}", report_to: team }
"#;

const SCOUT: &str = r#"
name: scout
instructions: Check.
max_reply: 600
tools: [search, browse, shell, delegate, follow_up, remember, recall]
connections:
  - { platform: slack, url: "http://127.0.0.1:9", bot_token: xoxb-token-of-scout, app_token: xapp-token-of-scout }
routines:
  - { name: watch, webhook: ci, when: event.red, prompt: Look into it., report_to: team }
"#;

const WRITER: &str = "
name: writer
instructions: Write.
max_reply: 600
tools: [search, files, delegate]
accepts_from: [lead]
";

pub fn recipe() -> Recipe {
    let files = [("fleet.yaml", FLEET), ("lead.yaml", LEAD), ("scout.yaml", SCOUT), ("writer.yaml", WRITER)];
    Recipe { source: Source::from_files(files), environment: Environment::default() }
}

static WRITTEN: LazyLock<Fleet> = LazyLock::new(|| {
    recipe().load(&Stored::new()).map_err(|problems| problems.to_string()).expect("a valid fleet").fleet
});

/// One change to the fleet as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Instructions,
    NoShell,
    BobIsGuest,
    NoWriter,
    TightBudget,
    TwoWorkers,
    EarlyCompaction,
}

pub fn random_edits(dice: &mut Dice) -> Vec<Edit> {
    use Edit::*;
    let all = [Instructions, NoShell, BobIsGuest, NoWriter, TightBudget, TwoWorkers, EarlyCompaction];
    all.into_iter().filter(|_| dice.chance(18)).collect()
}

pub fn edited(edits: &[Edit]) -> Fleet {
    let mut fleet = WRITTEN.clone();
    for edit in edits {
        match edit {
            Edit::Instructions => fleet.bots.values_mut().for_each(|bot| bot.instructions += " Be brief."),
            Edit::NoShell => fleet.bots.values_mut().for_each(|bot| bot.tools.retain(|tool| tool != "shell")),
            Edit::BobIsGuest => {
                fleet.people.get_mut("bob").into_iter().for_each(|bob| bob.role = Role::Guest)
            }
            Edit::NoWriter => {
                fleet.bots.remove("writer");
                fleet.rooms.values_mut().for_each(|room| room.bots.retain(|bot| bot.as_str() != "writer"));
            }
            // A call reserves about $0.015, and costs a fifth of that.
            Edit::TightBudget => {
                fleet.budget.per_trigger = Money::from_dollars(0.025);
                fleet.budget.per_day = Money::from_dollars(0.05);
            }
            Edit::TwoWorkers => fleet.limits.parallel_runs = 2,
            Edit::EarlyCompaction => fleet.limits.compact_above = 1200,
        }
    }
    fleet
}

/// Who writes in the chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    /// An admin, and so the one approver.
    Ann,
    /// A member.
    Bob,
    /// A guest.
    Gus,
    /// A member who only ever writes to other people.
    Eve,
    /// Somebody else's bot.
    Rival,
}

impl Who {
    pub fn author(self) -> Author {
        let mut author = match self {
            Self::Ann => Author::person("UANN", "ann"),
            Self::Bob => Author::person("UBOB", "bob"),
            Self::Gus => Author::person("UGUS", "gus"),
            Self::Eve => Author::person("UEVE", "eve"),
            Self::Rival => Author::bot("URIVAL", "rival"),
        };
        author.is_member = self != Self::Gus;
        author
    }

    pub fn reads(self, address: &Address) -> bool {
        !address.is_direct() || address.channel.contains(self.author().id.as_str())
    }
}

/// Where they write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A thread in the room's channel, which is marked as the team's in spite of its guest.
    Room(u8),
    /// A thread in a private channel that is no room's. Ann, Bob and the guest are in it.
    Elsewhere,
    /// Their DM with this bot.
    Direct(&'static str),
}

impl Place {
    pub fn address(self, writer: Who) -> Address {
        match self {
            Self::Room(thread) => Address::channel("slack", "T", "C").in_thread(format!("t{thread}")),
            Self::Elsewhere => Address::channel("slack", "T", "E").in_thread("t"),
            Self::Direct(bot) => direct(writer.author().id.as_str(), bot),
        }
    }
}

pub fn direct(user: &str, bot: &str) -> Address {
    Address::channel("slack", "T", format!("D-{user}-{bot}")).direct_to(bot.into())
}

/// For the journal.
pub fn brief(address: &Address) -> String {
    format!("{}/{}", address.channel, address.thread.as_deref().unwrap_or("-"))
}
