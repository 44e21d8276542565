//! How a feature plugs in. The kernel calls these in the order in which the features are listed.

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::{ModelConfig, Room};
use baton_ports::content::Content;
use baton_ports::model::{Stop, ToolChoice};
use baton_ports::outflow::Limits;
use baton_ports::tool::{Intent, ToolOutput};
use baton_protocol::AgendaItem;
use baton_protocol::{Post, Time};
use baton_store::{Change, Grant, MessageId, Payload, Requester, Result, Timer, ToolCall, Wait};
use baton_store::{FileId, FileInfo, Message, Prefix};
use serde_json::Value;

use super::Runtime;
use super::builtin::Builtin;
use super::command::Command;
use super::permit::{GrantFacts, Permit};
use super::step::{Call, Ending, Step, StepExit};
use super::tx::EngineTx;

pub type Features = &'static [&'static dyn Feature];

/// Every method does nothing unless a feature overrides it. All that take a transaction or a step
/// commit with it, so none may wait for anything but the store: slow work is a [`Call`].
#[async_trait]
#[expect(unused_variables, reason = "the names document the methods")]
pub trait Feature: Send + Sync {
    fn tools(&self) -> &'static [Builtin] {
        &[]
    }

    fn commands(&self) -> &'static [Command] {
        &[]
    }

    // The fleet.

    /// Spawns the feature's own loops, on `runtime.loops`.
    fn start(&self, runtime: &Arc<Runtime>) {}

    /// A timer that the kernel did not set is due. Every feature is shown it.
    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        Ok(())
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        Ok(())
    }

    /// Comes after a commit of this process, and must not block.
    fn on_commit(&self, runtime: &Runtime, changes: &[Change]) {}

    /// The command that a button or a reaction on one of the feature's own messages stands for.
    async fn command_for_choice(
        &self,
        tx: &mut EngineTx,
        message: MessageId,
        choice: usize,
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// What waits for this member, or is under way for them. Only they are shown it.
    async fn agenda(&self, tx: &mut EngineTx, person: &Requester) -> Result<Vec<AgendaItem>> {
        Ok(Vec::new())
    }

    // Each step of a run.

    /// Puts what the feature knows of the run in [`Step::state`] and [`Step::assignment`].
    async fn load(&self, step: &mut Step<'_>) -> Result<()> {
        Ok(())
    }

    /// Adds what [`Builtin::offered`] cannot say. It must follow from `facts` alone.
    fn extend_grant(&self, facts: &GrantFacts<'_>, grant: &mut Grant) {}

    /// Takes from what the run may use in this step, or ends it.
    fn restrict(&self, step: &Step<'_>, permit: &mut Permit<'_>) -> Result<(), StepExit> {
        Ok(())
    }

    /// May have the run wait, end, or make a call ahead of its own next one.
    async fn before_step(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        Ok(None)
    }

    /// The run is about to wait. An ending takes the place of that.
    async fn on_wait(&self, step: &mut Step<'_>, wait: Wait) -> Result<Option<Ending>> {
        Ok(None)
    }

    // A request to the model.

    /// What is written here must be the same in every turn, or no provider could cache the prompt.
    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
    }

    /// Names for the instructions that may change. The kernel appends a changed list as a note.
    async fn listing(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Appends notes to the conversation, ahead of its new messages.
    async fn add_context(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<()> {
        Ok(())
    }

    /// The model is about to be shown messages with these files. A call that is given here is made first.
    async fn before_files(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        files: &[FileInfo],
    ) -> Result<Option<Call>, StepExit> {
        Ok(None)
    }

    /// Adds to the turn that shows one message what the model is given of its files.
    async fn show_files(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        shown: &mut ShownFiles<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// What those notes come to, for a prompt that starts anew and may leave them out.
    async fn restate_context(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Content> {
        Ok(Content::default())
    }

    /// The conversation is up to date. A call that is given here is made in place of the request.
    async fn before_request(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
    ) -> Result<Option<Call>, StepExit> {
        Ok(None)
    }

    /// The calls that the reply is held to. The first feature that says decides.
    async fn tool_choice(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
    ) -> Result<Option<ToolChoice>> {
        Ok(None)
    }

    /// The request is planned, and has about this many `tokens`.
    fn on_request(&self, step: &mut Step<'_>, permit: &Permit<'_>, model: &ModelConfig, tokens: u64) {}

    // The model's tool calls.

    /// The first feature that does not say [`Clearance::Go`] decides.
    async fn clear(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
    ) -> Result<Clearance, StepExit> {
        Ok(Clearance::Go)
    }

    /// Every feature has let the call go. Each may now narrow what it reaches.
    async fn limit(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        limits: &mut Limits,
    ) -> Result<()> {
        Ok(())
    }

    /// These outside tools are about to be called.
    async fn before_calls(&self, step: &mut Step<'_>, tools: &[&str]) -> Result<()> {
        Ok(())
    }

    /// May rewrite an outside tool's output. True leaves the call open, to be made again.
    async fn on_output(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        Ok(false)
    }

    /// The call has its result, and its id may be used again.
    async fn on_result(&self, step: &mut Step<'_>, call: &ToolCall) -> Result<()> {
        Ok(())
    }

    // The end of a run.

    /// Whether the model's text must be checked. It is then not streamed, and a final text is held
    /// for the feature to judge in [`Self::before_request`].
    fn checks_text(&self, step: &Step<'_>, permit: &Permit<'_>) -> bool {
        false
    }

    /// The model has written a final text. True if the feature has taken it, and the run goes on.
    async fn finish(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        text: &str,
        stop: Stop,
    ) -> Result<bool, StepExit> {
        Ok(false)
    }

    /// This is the last thing that the run says to the person.
    async fn on_last_word(&self, step: &mut Step<'_>, text: &str) -> Result<()> {
        Ok(())
    }

    /// The run has ended. The feature lets go of what it held for it.
    async fn release(&self, step: &mut Step<'_>) -> Result<()> {
        Ok(())
    }

    /// True if the run was the feature's own, and it has seen to the ending. Otherwise the kernel
    /// tells the thread.
    async fn report_ending(&self, step: &mut Step<'_>, ending: &Ending, reason: &str) -> Result<bool> {
        Ok(false)
    }
}

#[derive(Clone, Copy)]
pub enum FleetEvent<'a> {
    /// A fleet has come into force, at start or after an edit.
    Adopted,
    /// A member has written to a bot, or given a command.
    MemberSeen,
    /// A person has posted in a room, whether or not that wakes a bot. `key` is the post's event's.
    RoomPost { key: &'a str, room: &'a Room, post: &'a Post, from: &'a Requester },
    /// Another system has sent something, and it is stored.
    Payload(&'a Payload),
}

/// The parts of a bot's instructions that features write.
#[derive(Default)]
pub struct Instructions {
    /// What becomes of the run's last word, if it is not simply posted.
    pub ending: Option<String>,
    /// This and the examples are left out for a model without tools.
    pub guidance: Vec<String>,
    pub examples: Option<String>,
}

pub struct ShownFiles<'a> {
    pub message: &'a Message,
    pub files: &'a [FileInfo],
    /// The kernel saves it afterwards.
    pub prefix: &'a mut Prefix,
    pub content: Content,
    pub images: Vec<FileId>,
}

#[derive(Clone, Copy)]
pub struct ProposedCall<'a> {
    pub call: &'a ToolCall,
    /// With the types that its tool takes.
    pub arguments: &'a Value,
    pub intent: &'a Intent,
}

pub enum Clearance {
    Go,
    /// The call's result.
    Refused(String),
    Wait(Wait, Time),
    /// This call comes first, and then the question is put again.
    After(Call),
}
