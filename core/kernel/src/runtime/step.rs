//! A run within a transaction, the calls that it makes between transactions, and how it stops.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::LocalTime;
use baton_config::Role;
use baton_ports::label::{Audience, Label};
use baton_protocol::{Address, Capabilities, Money, Name, Time};
use baton_store::Venue;
use baton_store::{ConnectionId, Error, Priority, Result, Run, RunId, Tags, Thread, Trigger, Wait};

use super::permit::{OutputKind, Permit, Recipient};
use super::snapshot::FleetSnapshot;
use super::tx::EngineTx;
use super::{Runtime, lease};
use crate::activity::Speaker;

/// A run within a transaction, with what surrounds it.
pub struct Step<'w> {
    pub tx: &'w mut EngineTx,
    pub snapshot: Arc<FleetSnapshot>,
    pub run: Run,
    pub trigger: Trigger,
    pub thread: Thread,
    pub assignment: Assignment,
    /// What features have loaded for this step, each under a type of its own.
    pub state: http::Extensions,
    /// Of the connection that the run speaks through.
    pub capabilities: Capabilities,
}

/// What a call needs to know of its run, once the step's transaction is over.
pub struct CallContext {
    pub run: RunId,
    pub fence: i64,
    pub speaker: Speaker,
    /// The name of the person whom it works for.
    pub requester: String,
    pub address: Address,
    pub connection: Option<ConnectionId>,
    pub capabilities: Capabilities,
}

impl<'w> Step<'w> {
    pub async fn of(tx: &'w mut EngineTx, run: Run) -> Result<Self> {
        let trigger = tx.trigger(run.trigger_id).await?;
        let thread = tx.thread(run.thread).await?;
        let capabilities = lease::capabilities(tx, run.connection.as_ref()).await?;
        let (snapshot, assignment, state) =
            (tx.snapshot.clone(), Assignment::default(), http::Extensions::new());
        let mut step = Self { snapshot, tx, run, trigger, thread, assignment, state, capabilities };
        for feature in step.snapshot.features {
            feature.load(&mut step).await?;
        }
        Ok(step)
    }

    /// That of the person whom it works for, as of now.
    pub fn role(&self) -> Role {
        crate::people::role_now(&self.snapshot.fleet, &self.trigger.requester)
    }

    /// On the clocks of the person whom it works for.
    pub fn now(&self) -> LocalTime {
        self.tx.now_for(&self.trigger.requester)
    }

    /// Who reads its reply. Until that is known, anyone might.
    pub fn venue(&self) -> Venue {
        match self.run.progress.venue.clone() {
            Some(venue) if self.role() > Role::Guest => venue,
            Some(venue) => Venue::open_to_guests(venue.audience),
            None => Venue::open_to_guests(Audience::Person(self.trigger.requester.person.clone())),
        }
    }

    /// Of all that its model has been shown so far.
    pub async fn label(&mut self) -> Result<Label> {
        let outside = self.tx.outside_of(self.run.conversation).await?;
        Ok(Label { audience: self.venue().audience, outside })
    }

    pub fn checks_text(&self, permit: &Permit<'_>) -> bool {
        self.snapshot.features.iter().any(|feature| feature.checks_text(self, permit))
    }

    pub fn call_context(&self) -> CallContext {
        CallContext {
            run: self.run.id,
            fence: self.run.fence,
            speaker: Speaker::new(&self.thread.address, &self.run),
            requester: self.trigger.requester.name.clone(),
            address: self.thread.address.clone(),
            // Only someone who is waiting is shown that the bot is at work.
            connection: self.run.connection.clone().filter(|_| self.run.priority <= Priority::Guest),
            capabilities: self.capabilities.clone(),
        }
    }

    pub fn tags(&self) -> Tags {
        Tags {
            bot: self.run.bot.clone(),
            room: self.snapshot.room_at(&self.thread.address).map(|room| room.name.clone()),
            routine: self.trigger.routine.clone(),
            person: Some(self.trigger.requester.person.clone()),
            trigger: Some(self.trigger.id),
            run: Some(self.run.id),
            connection: None,
        }
    }

    /// Whether the person has said something that the model has not seen.
    pub async fn is_redirected(&mut self) -> Result<bool> {
        Ok(self.tx.unread_inputs(self.run.id).await?.iter().any(|input| input.message.is_some()))
    }

    /// The last thing that the run was asked.
    pub async fn question(&mut self) -> Result<String> {
        if let Some(question) = &self.assignment.question {
            return Ok(question.clone());
        }
        let inputs = self.tx.inputs(self.run.id).await?;
        Ok(match inputs.iter().rev().find_map(|input| input.message) {
            Some(message) => self.tx.message(message).await?.text,
            None => inputs.into_iter().find_map(|input| input.note).unwrap_or_default().render(),
        })
    }

    pub async fn park(&mut self, wait: Wait, deadline: Time) -> Result<()> {
        self.tx.save_run(&self.run).await?;
        self.tx.park_run(self.run.id, wait, deadline).await
    }
}

/// How a run differs from a turn that a person waits for. The feature that queued it says so.
#[derive(Default)]
pub struct Assignment {
    pub recipient: Recipient,
    /// In place of its bot's own way to end.
    pub output: Option<OutputKind>,
    /// What it was asked, if that is not in its inputs.
    pub question: Option<String>,
    /// The money that it must leave for others.
    pub keep: Money,
    /// The most tokens that its replies are likely to need, if that is less than its model may write.
    pub max_output: Option<u32>,
    /// It only passes on news, which code posts if it does not. So it may stay silent, and never waits long.
    pub is_relay: bool,
}

pub enum Ending {
    /// It has said what it had to say.
    Done,
    /// The work that it was given is done, with this result.
    Result(String),

    /// Whoever waits is told the reason, which follows "NAME could not finish:".
    Failed(String),
    /// Whoever stopped it does the telling.
    Stopped(String),
    /// Its work has ended, or gone to another owner.
    Withdrawn(String),
    /// The baton went to this bot.
    Superseded(Name),
    Skipped(String),
}

/// Why a step leads to no further call.
pub enum StepExit {
    End(Ending),
    Wait(Wait, Time),
    Store(Error),
}

impl StepExit {
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::End(Ending::Failed(reason.into()))
    }
}

impl From<Error> for StepExit {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// A call that has been cleared, to be made once the step has committed.
pub type Call = Box<dyn Callable>;

#[async_trait]
pub trait Callable: Send {
    /// Whether the platform shows meanwhile that the bot is at work.
    fn shows_work(&self) -> bool {
        true
    }

    /// No transaction is open. A crash may lose the outcome, and the step is then planned afresh.
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, call_context: &CallContext) -> Box<dyn Outcome>;
}

/// What came of a call. The next step records it first, and again if that step has to start over.
#[async_trait]
pub trait Outcome: Send + Sync {
    async fn record(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<(), StepExit>;
}
