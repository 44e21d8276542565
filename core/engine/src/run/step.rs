use std::sync::Arc;

use baton_protocol::{Address, Capabilities, Time};
use baton_store::{
    Body, Cause, ConnectionId, Priority, Result, Run, RunId, Tags, Task, Thread, ToolCall, Trigger, Wait,
};

use super::unposted;
use crate::api::Speaker;
use crate::crew::Crew;
use crate::gate::{Pass, approval};
use crate::grant::Serves;
use crate::model::Image;
use crate::outbox::{ReplyTo, Speech, with_ellipsis};
use crate::people;
use crate::routine::Known;
use crate::runtime::Work;
use crate::tool::ToolContext;

/// In one call's result.
const MAX_IMAGES: usize = 4;

/// A run within a transaction, with what surrounds it.
pub(crate) struct Step<'w> {
    pub tx: &'w mut Work,
    pub crew: Arc<Crew>,
    pub run: Run,
    pub trigger: Trigger,
    pub thread: Thread,
    /// The task that its cause names.
    pub task: Option<Task>,
    /// The routine that set its chain off.
    pub routine: Option<Known>,
    /// Of the connection that the run speaks through.
    pub capabilities: Capabilities,
}

/// What a call needs to know of its run, once the step's transaction is over.
pub(crate) struct Scene {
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
    pub async fn of(tx: &'w mut Work, run: Run) -> Result<Self> {
        let trigger = tx.trigger(run.trigger_id).await?;
        let thread = tx.thread(run.thread).await?;
        let capabilities = crate::outbox::capabilities(tx, run.connection.as_ref()).await?;
        let task = match run.cause {
            Cause::Task { task } | Cause::Verify { task } | Cause::TaskEnded { task } => {
                tx.task(task).await?
            }
            _ => None,
        };
        let crew = tx.crew.clone();
        let routine = match &trigger.routine {
            Some(id) => Known::find(tx, &crew.fleet, id).await?,
            None => None,
        };
        Ok(Self { crew, tx, run, trigger, thread, task, routine, capabilities })
    }

    /// The task that the run works on.
    pub fn own_task(&self) -> Option<&Task> {
        self.task.as_ref().filter(|_| !self.is_telling())
    }

    /// Whether it was woken by a task's ending, which code tells if the run does not.
    pub fn is_telling(&self) -> bool {
        matches!(self.run.cause, Cause::TaskEnded { .. })
    }

    pub fn scene(&self) -> Scene {
        Scene {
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
            room: self.crew.room_at(&self.thread.address).map(|room| room.name.clone()),
            routine: self.trigger.routine.clone(),
            person: Some(self.trigger.requester.person.clone()),
            trigger: Some(self.trigger.id),
            run: Some(self.run.id),
            connection: None,
        }
    }

    pub async fn reply_to(&mut self) -> Result<ReplyTo> {
        ReplyTo::trigger(self.tx, &self.trigger, self.thread.clone()).await
    }

    /// Posts in the run's own thread, as its bot.
    pub async fn say(&mut self, speech: Speech) -> Result<()> {
        let reply_to = self.reply_to().await?;
        let speech = Speech { draft: self.run.progress.draft.take(), ..speech };
        self.run.progress.said = true;
        reply_to.say(self.tx, &self.run, speech).await
    }

    /// The run's last word, cut visibly if it is longer than `limit` or than the platform allows.
    pub fn within(&self, text: &str, limit: usize) -> Speech {
        match self.capabilities.max_reply {
            None => Speech::within(text, limit),
            // A platform that limits its one post takes no text file either. Its DMs may be longer.
            Some(_) if self.thread.address.is_direct() => Speech::markdown(with_ellipsis(text, limit)),
            Some(allowed) => Speech::markdown(with_ellipsis(text, limit.min(allowed))),
        }
    }

    /// Posts in the run's own thread, as the fleet.
    pub async fn notice(&mut self, text: &str) -> Result<()> {
        self.reply_to().await?.notice(self.tx, text).await
    }

    /// Takes down the answer so far, which will not be delivered after all.
    pub async fn retract_draft(&mut self) -> Result<()> {
        match self.run.progress.draft.take() {
            Some(draft) => crate::outbox::retract(self.tx, draft).await,
            None => Ok(()),
        }
    }

    /// Tells the model something, as the fleet.
    pub async fn tell(&mut self, note: &str) -> Result<()> {
        let body = Body::User { text: crate::prompt::note(note), images: Vec::new() };
        self.tx.add_entry(&self.run, None, &body).await.map(drop)
    }

    /// Gives one of the model's calls its result.
    pub async fn resolve(&mut self, call: &ToolCall, result: Result<String, String>) -> Result<()> {
        self.resolve_showing(call, result, &[]).await
    }

    pub async fn resolve_showing(
        &mut self,
        call: &ToolCall,
        result: Result<String, String>,
        shown: &[Image],
    ) -> Result<()> {
        let mut images = Vec::new();
        for image in shown.iter().filter(|image| crate::prompt::is_showable(&image.bytes)).take(MAX_IMAGES) {
            images.push(self.tx.add_picture(&self.run, &image.bytes).await?);
        }
        self.run.progress.calls.retain(|open| open.id != call.id);
        self.run.progress.started.retain(|id| *id != call.id);
        approval::forget(self, &call.id).await?;
        let is_error = result.is_err();
        let mut text = self.crew.scrub(&result.unwrap_or_else(|error| error));
        unposted::note_in(&mut text, is_error, &mut self.run.progress);
        self.tx
            .add_entry(
                &self.run,
                None,
                &Body::ToolResult { call_id: call.id.clone(), text, is_error, images },
            )
            .await?;
        Ok(())
    }

    /// Whether the person has said something that the model has not seen.
    pub async fn is_redirected(&mut self) -> Result<bool> {
        Ok(self.tx.unread_inputs(self.run.id).await?.iter().any(|input| input.message.is_some()))
    }

    /// The last thing that the run was asked.
    pub async fn question(&mut self) -> Result<String> {
        if let Some(task) = self.own_task() {
            return Ok(task.goal.lines().next().unwrap_or_default().to_owned());
        }
        let inputs = self.tx.inputs(self.run.id).await?;
        Ok(match inputs.iter().rev().find_map(|input| input.message) {
            Some(message) => self.tx.message(message).await?.text,
            None => inputs.into_iter().find_map(|input| input.note).unwrap_or_default(),
        })
    }

    pub async fn tool_context(&mut self, pass: &Pass<'_>, max_text: usize) -> Result<ToolContext> {
        Ok(ToolContext {
            bot: self.run.bot.clone(),
            run: self.run.id,
            is_helper: pass.job.serves == Serves::Parent,
            person: self.trigger.requester.person.clone(),
            role: people::role_now(&self.crew.fleet, &self.trigger.requester),
            question: self.question().await?,
            max_text,
        })
    }

    pub async fn park(&mut self, wait: Wait, deadline: Time) -> Result<()> {
        self.tx.save_run(&self.run).await?;
        self.tx.park_run(self.run.id, wait, deadline).await
    }
}
