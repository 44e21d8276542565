//! What the fleet's rules and the holds in force make of one call. Only `CallPolicy::of` does I/O.

use std::sync::Arc;

use baton_config::{CallFacts, Fleet, Role, Rule, RuleAction};
use baton_kernel::people;
use baton_kernel::runtime::Step;
use baton_ports::text;
use baton_ports::tool::{Effect, Intent};
use baton_protocol::Name;
use baton_store::Subject;
use baton_store::{Hold, HoldId, HoldScope, HoldTarget, Result};

use super::hold;

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Go,
    /// With the holds in plain words that are among the grounds.
    Ask {
        grounds: Vec<Ground>,
        holds: Vec<HoldId>,
    },
    Wait(Box<Hold>),
    /// By the rule of this name.
    Deny(String),
}

/// One reason to ask a person.
#[derive(Debug, PartialEq)]
pub struct Ground {
    /// Completes "because".
    pub reason: String,
    /// What a lasting yes would allow. With `None`, a person is asked each time.
    pub subject: Option<Subject>,
}

impl Ground {
    pub fn once(reason: String) -> Self {
        Self { reason, subject: None }
    }

    pub fn about(subject: Subject, reason: String) -> Self {
        Self { reason, subject: Some(subject) }
    }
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

    /// The rules that match, and those that could not be checked.
    fn matching(&self, intent: &Intent) -> Vec<(&Rule, Result<bool, String>)> {
        let facts = CallFacts {
            bot: self.bot.as_str(),
            tool: &intent.tool,
            args: &intent.arguments,
            requester: &self.requester,
            role: self.role,
            computer: intent.computer.as_deref().unwrap_or_default(),
            routine: &self.routine,
        };
        let other = intent.amounts_to.as_ref().map(|(tool, args)| CallFacts { tool, args, ..facts });
        let results = self.fleet.rules.iter().map(|rule| match (rule.condition.matches(&facts), &other) {
            (Ok(false), Some(other)) if rule.action != RuleAction::Allow => {
                (rule, rule.condition.matches(other))
            }
            (result, _) => (rule, result),
        });
        results.filter(|(_, result)| *result != Ok(false)).collect()
    }

    /// Whether an `allow` rule covers the call.
    pub fn allows(&self, intent: &Intent) -> bool {
        self.matching(intent).iter().any(|(rule, result)| rule.action == RuleAction::Allow && result.is_ok())
    }

    /// `called` is the tool that the model named, which may stand for `intent`'s.
    pub fn rule(&self, called: &str, intent: &Intent) -> Ruling {
        let matched = self.matching(intent);
        let (mut grounds, mut allowed) = (Vec::new(), false);
        for (Rule { name, action, .. }, result) in &matched {
            match (action, result) {
                (_, Err(error)) => {
                    let error = text::line(error, 200);
                    grounds.push(Ground::once(format!("the rule {name} could not be checked ({error})")));
                }
                (RuleAction::Deny, _) => return Ruling::Deny(name.clone()),
                (RuleAction::Require, _) => {
                    grounds.push(Ground::about(
                        Subject::Rule(name.clone()),
                        format!("the rule {name} requires it"),
                    ));
                }
                (RuleAction::Allow, _) => allowed = true,
            }
        }
        let caution = intent.caution.clone().filter(|_| !allowed);
        grounds
            .extend(caution.map(|caution| Ground::about(Subject::Caution(caution.target), caution.reason)));
        let mut holds = Vec::new();
        for hold in &self.holds {
            let waits = match &hold.target {
                HoldTarget::Everything => true,
                HoldTarget::Tool(tool) => {
                    [intent.tool.as_str(), called].contains(&tool.as_str())
                        || intent.amounts_to.as_ref().is_some_and(|(other, _)| tool == other)
                }
                HoldTarget::Rule(name) if self.fleet.rules.iter().any(|rule| rule.name == *name) => {
                    matched.iter().any(|(rule, _)| rule.name == *name)
                }
                // Renaming a rule must not lift a hold on it.
                HoldTarget::Rule(_) | HoldTarget::Words => {
                    if intent.effect != Effect::ReadOnly {
                        grounds.push(Ground::once(hold::describe(hold)));
                        holds.push(hold.id);
                    }
                    false
                }
            };
            if waits {
                return Ruling::Wait(Box::new(hold.clone()));
            }
        }
        if grounds.is_empty() { Ruling::Go } else { Ruling::Ask { grounds, holds } }
    }

    /// A hold that may be meant for one of these tools' calls, whatever its arguments.
    pub fn hold_on_any(&self, tools: &[&str]) -> Option<&Hold> {
        self.holds
            .iter()
            .find(|hold| !matches!(&hold.target, HoldTarget::Tool(tool) if !tools.contains(&tool.as_str())))
    }

    /// For a call that code makes for a model without tools, which cannot wait or be asked about.
    pub fn objection(&self, intent: &Intent) -> Option<String> {
        let why = match self.rule(&intent.tool, intent) {
            Ruling::Go => return None,
            Ruling::Ask { grounds, .. } => {
                let reasons: Vec<String> = grounds.into_iter().map(|ground| ground.reason).collect();
                format!("it needs approval, as {}", reasons.join("; "))
            }
            Ruling::Wait(hold) => hold::describe(&hold),
            Ruling::Deny(rule) => format!("the rule {rule} forbids it"),
        };
        Some(format!("it may not use {}: {why}", intent.tool))
    }
}
