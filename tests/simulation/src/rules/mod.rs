//! The design's rules, as checks. `calls`, `flows` and `prompts` look at each call as it is made. The
//! others look at what the store holds after each step and each crash, beside what the outside has seen.

mod books;
pub mod calls;
mod endings;
mod events;
pub mod flows;
mod owners;
mod posts;
pub mod prompts;
mod reckoning;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use baton_config::Fleet;
use baton_protocol::{Money, Time};
use baton_store::{ChargeId, ConversationId, Hold, Rank, RunId, Store};

use crate::world::World;
pub use books::Books;
pub use reckoning::{is_all_done, reckon};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Stored,
    Money,
    Owner,
    Ending,
    Address,
    Quiet,
    Grant,
    Data,
    Prompts,
    Secrets,
    Flow,
    Gate,
    OneCopy,
    Sound,
}

#[derive(Clone, Debug)]
pub struct Broken {
    pub rule: Rule,
    pub how: String,
}

/// Breaks off with a rule broken, unless the condition holds.
macro_rules! ensure {
    ($rule:ident, $condition:expr, $($how:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::rules::Rule::$rule.broken(format!($($how)+))),
        }
    };
}
pub(crate) use ensure;

/// What the outside has seen, for the store to be held to.
#[derive(Default)]
pub struct Witness {
    /// The words that models have made up: for which run, and what for.
    pub words: BTreeMap<String, (RunId, Meant)>,
    pub flows: flows::Flows,
    /// The webhook deliveries that have been acknowledged.
    pub builds: BTreeSet<String>,
    /// Every fleet that has been in force since the engine was last at rest. A call may have passed
    /// the gate under any of them.
    pub fleets: Vec<Arc<Fleet>>,
    /// The holds in force then, and the runs that had ended.
    holds: Vec<Hold>,
    ended: BTreeSet<RunId>,
    /// The charge that each model call was made on, and what the provider billed for it.
    bills: BTreeMap<ChargeId, Money>,
    /// The arguments of each effectful call.
    effects: BTreeSet<String>,
    prompts: BTreeMap<ConversationId, prompts::Seen>,
}

/// What a model wrote a word for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meant {
    Final,
    /// A `send` to its own thread, or a handoff's line.
    Sent,
    /// A `send` that names another address.
    Elsewhere,
    Private,
}

/// Checks all that has been committed since the last audit. Any commit must leave the rules kept,
/// so the engine need not be `at_rest`.
pub async fn audit(world: &World, store: &Store, books: &mut Books, at_rest: bool) -> Result<(), Broken> {
    // A transaction shows one moment. It is never committed, and by its clock every timer is due.
    let mut tx = store.begin_as(Rank::First, "audit", || Time::from_millis(i64::MAX)).await?;
    let news = books.catch_up(&mut tx).await?;
    news.count(books, &mut world.state().tally);
    events::check(world, &mut tx, books, &news).await?;
    owners::check(&mut tx, books, &news).await?;
    posts::check(&world.state(), books, &news)?;
    endings::check(world, &mut tx, books, &news).await?;
    if at_rest {
        let witness = &mut world.state().witness;
        witness.fleets.drain(..witness.fleets.len() - 1);
        witness.holds.clone_from(&books.holds);
        witness.ended = books.runs.values().filter(|run| run.ended_at.is_some()).map(|run| run.id).collect();
    }
    Ok(())
}

/// The runs of letters and digits.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

impl Rule {
    pub fn broken(self, how: String) -> Broken {
        Broken { rule: self, how }
    }
}

impl From<baton_store::Error> for Broken {
    fn from(error: baton_store::Error) -> Self {
        Rule::Sound.broken(error.to_string())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stored => "Stored before acknowledged, and nothing is done twice",
            Self::Money => "No call without a cause and money",
            Self::Owner => "One owner",
            Self::Ending => "Every wait has a deadline, and every ending is a message",
            Self::Address => "The reply address is fixed on arrival",
            Self::Quiet => "Quiet by default",
            Self::Grant => "Delegating moves work, not power",
            Self::Data => "Only people instruct",
            Self::Prompts => "Prompts only grow",
            Self::Secrets => "Secrets stay out",
            Self::Flow => "Nothing flows to someone who may not read it",
            Self::Gate => "No call past a rule or a hold",
            Self::OneCopy => "One copy of each reply",
            Self::Sound => "The engine never fails or stalls by itself",
        })
    }
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.rule, self.how)
    }
}
