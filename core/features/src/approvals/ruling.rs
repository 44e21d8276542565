//! What the fleet's rules and the holds in force make of one call. Only `CallPolicy::of` does I/O.

use std::sync::Arc;

use baton_config::{CallFacts, Fleet, Role, Rule, RuleAction};
use baton_kernel::people;
use baton_kernel::runtime::Step;
use baton_ports::text;
use baton_ports::tool::{Effect, Intent};
use baton_protocol::Name;
use baton_store::{Hold, HoldId, HoldScope, HoldTarget, Result};

use super::hold;

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Go,
    /// With the holds in plain words that are among the reasons.
    Ask {
        reasons: Vec<String>,
        holds: Vec<HoldId>,
    },
    Wait(Box<Hold>),
    /// By the rule of this name.
    Deny(String),
}

/// All that bears on one run's calls.
pub struct CallPolicy {
    fleet: Arc<Fleet>,
    bot: Name,
    requester: String,
    role: Role,
    routine: String,
    /// Those whose scope the run is in.
    holds: Vec<Hold>,
}

impl CallPolicy {
    pub async fn of(step: &mut Step<'_>) -> Result<Self> {
        let mut holds = step.tx.holds().await?;
        // A bot cannot get round its hold by giving the work to another.
        let mut bots = vec![step.run.bot.clone()];
        let mut parent = step.run.parent.filter(|_| !holds.is_empty());
        while let Some(id) = parent {
            let Some(run) = step.tx.run(id).await? else { break };
            parent = run.parent;
            bots.push(run.bot);
        }
        let room = step.snapshot.room_at(&step.thread.address).map(|room| &room.name);
        holds.retain(|hold| match &hold.scope {
            HoldScope::Fleet => true,
            HoldScope::Room(name) => room == Some(name),
            HoldScope::Bot(name) => bots.contains(name),
        });
        let requester = &step.trigger.requester;
        Ok(Self {
            fleet: step.snapshot.fleet.clone(),
            bot: step.run.bot.clone(),
            // Their key, since anyone can choose a display name.
            requester: requester.person.clone(),
            role: people::role_now(&step.snapshot.fleet, requester),
            routine: step.trigger.routine.clone().unwrap_or_default(),
            holds,
        })
    }

    /// `called` is the tool that the model named, which may stand for `intent`'s.
    pub fn rule(&self, called: &str, intent: &Intent) -> Ruling {
        let facts = CallFacts {
            bot: self.bot.as_str(),
            tool: &intent.tool,
            args: &intent.arguments,
            requester: &self.requester,
            role: self.role,
            computer: intent.computer.as_deref().unwrap_or_default(),
            routine: &self.routine,
        };
        let results = self.fleet.rules.iter().map(|rule| (rule, rule.condition.matches(&facts)));
        let matched: Vec<(&Rule, Result<bool, String>)> =
            results.filter(|(_, result)| *result != Ok(false)).collect();
        let (mut reasons, mut allowed) = (Vec::new(), false);
        for (rule, result) in &matched {
            match (rule.action, result) {
                (_, Err(error)) => reasons.push(format!(
                    "the rule {} could not be checked ({})",
                    rule.name,
                    text::line(error, 200)
                )),
                (RuleAction::Deny, _) => return Ruling::Deny(rule.name.clone()),
                (RuleAction::Require, _) => reasons.push(format!("the rule {} requires it", rule.name)),
                (RuleAction::Allow, _) => allowed = true,
            }
        }
        reasons.extend(intent.caution.clone().filter(|_| !allowed));

        let mut holds = Vec::new();
        for hold in &self.holds {
            let waits = match &hold.target {
                HoldTarget::Everything => true,
                HoldTarget::Tool(tool) => *tool == intent.tool || tool == called,
                HoldTarget::Rule(name) if self.fleet.rules.iter().any(|rule| rule.name == *name) => {
                    matched.iter().any(|(rule, _)| rule.name == *name)
                }
                // Renaming a rule must not lift a hold on it.
                HoldTarget::Rule(_) | HoldTarget::Words => {
                    if intent.effect != Effect::ReadOnly {
                        reasons.push(hold::describe(hold));
                        holds.push(hold.id);
                    }
                    false
                }
            };
            if waits {
                return Ruling::Wait(Box::new(hold.clone()));
            }
        }
        if reasons.is_empty() { Ruling::Go } else { Ruling::Ask { reasons, holds } }
    }

    /// For a call that code makes for a model without tools, which cannot wait or be asked about.
    pub fn objection(&self, intent: &Intent) -> Option<String> {
        let why = match self.rule(&intent.tool, intent) {
            Ruling::Go => return None,
            Ruling::Ask { reasons, .. } => format!("it needs approval, as {}", reasons.join("; ")),
            Ruling::Wait(hold) => hold::describe(&hold),
            Ruling::Deny(rule) => format!("the rule {rule} forbids it"),
        };
        Some(format!("it may not use {}: {why}", intent.tool))
    }
}
