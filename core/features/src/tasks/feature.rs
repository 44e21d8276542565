//! Where tasks meet the kernel.

use async_trait::async_trait;
use baton_config::{Bot, ModelConfig, Room};
use baton_kernel::context::{self, introduce};
use baton_kernel::people;
use baton_kernel::runtime::{
    Builtin, Call, Command, Ending, EngineTx, Feature, FleetEvent, FleetSnapshot, GrantFacts, Instructions,
    OutputKind, Permit, Recipient, Step, StepExit,
};
use baton_ports::model::Stop;
use baton_protocol::AgendaItem;
use baton_store::Requester;
use baton_store::{Cause, Grant, Owner, Result, Timer};

use super::board_tool::BOARD;
use super::command::TASKS;
use super::delegate::DELEGATE;
use super::follow_up_tool::FOLLOW_UP;
use super::verdict_tool::VERDICT;
use super::{RESULT_BYTES, ending, follow_up, owner, run};

const VERIFY: &str =
    "Check another's work with your own tools, taking nothing on trust, and end with `verdict`.";
/// A wrong name gets the whole list, so a large fleet need not be in every prompt.
const COLLEAGUES: usize = 20;

/// In tokens. Each call reserves for its longest reply, and a whole panel has to fit the budget at once.
const PANELIST_OUTPUT: u32 = 2048;

pub struct TasksFeature;

#[async_trait]
impl Feature for TasksFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[BOARD, DELEGATE, FOLLOW_UP, VERDICT]
    }

    fn commands(&self) -> &'static [Command] {
        &[TASKS]
    }

    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        match *timer {
            Timer::Deadline(task) => ending::at_deadline(tx, task).await,
            Timer::Endings(trigger) => ending::wake_for_untold(tx, trigger).await,
            Timer::Untold(woken) => ending::untold(tx, woken).await,
            _ => Ok(()),
        }
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        match event {
            FleetEvent::Adopted => {
                let [unnamed, named] = [people::admin(), people::operator(&tx.snapshot.fleet)]
                    .map(|it| Owner::Person(it.person));
                if named == unnamed { Ok(()) } else { tx.pass_open_tasks(&unnamed, &named).await }
            }
            FleetEvent::Payload(payload) => follow_up::on_payload(tx, payload).await,
            _ => Ok(()),
        }
    }

    async fn agenda(&self, tx: &mut EngineTx, person: &Requester) -> Result<Vec<AgendaItem>> {
        super::command::agenda(tx, person).await
    }

    async fn load(&self, step: &mut Step<'_>) -> Result<()> {
        let (Cause::Task { task } | Cause::Verify { task } | Cause::TaskEnded { task }) = step.run.cause
        else {
            return Ok(());
        };
        let (task, assignment) = (step.tx.task(task).await?, &mut step.assignment);
        (assignment.recipient, assignment.output) = owner::kind_of_run(&step.run.cause, task.as_ref());
        assignment.is_relay = matches!(step.run.cause, Cause::TaskEnded { .. });
        let Some(task) = task else { return Ok(()) };
        if !assignment.is_relay {
            assignment.question = Some(task.goal.lines().next().unwrap_or_default().to_owned());
            assignment.keep = task.brief.keep;
            assignment.max_output = (task.kind == baton_store::TaskKind::Panelist).then_some(PANELIST_OUTPUT);
        }
        step.state.insert(task);
        Ok(())
    }

    fn extend_grant(&self, facts: &GrantFacts<'_>, grant: &mut Grant) {
        grant.whole_board =
            facts.may_promise() && facts.lists("board") && facts.kind.recipient != Recipient::Parent;
        grant.agents = grant.tools.contains("delegate") && !facts.bot.agents.is_empty();
    }

    fn restrict(&self, step: &Step<'_>, permit: &mut Permit<'_>) -> Result<(), StepExit> {
        let bot = &permit.bot.name;
        if let Some(task) = super::own_task(step)
            && task.owner == Owner::Bot(bot.clone())
            && let Some(giver) = &task.brief.assigned_by
            && giver != bot
            && !super::accepts(&step.snapshot.fleet, bot.as_str(), Some(giver))
        {
            return Err(StepExit::failed(format!("it no longer takes tasks from {giver}")));
        }
        Ok(())
    }

    async fn before_step(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        run::rest(step).await?;
        Ok(None)
    }

    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        if !model.tools {
            return;
        }
        match (permit.kind.output, permit.kind.recipient) {
            (OutputKind::Text, Recipient::Waiter | Recipient::Parent) => {
                let most = RESULT_BYTES * 2 / 3;
                let files = if permit.grant.tools.contains("files") {
                    " but for the files that you `attach`"
                } else {
                    ""
                };
                instructions.ending = Some(format!(
                    "Your final text is the task's result, and all that is passed on{files}. Keep it under {most} characters, and \
                     say plainly what you could not do."
                ));
            }
            (OutputKind::Verdict, _) => instructions.ending = Some(VERIFY.to_owned()),
            _ => {}
        }
        if permit.grant.tools.contains("delegate") {
            instructions.guidance.extend(colleagues(
                &step.snapshot,
                permit.bot,
                context::room_of(step, permit),
            ));
        }
        if permit.grant.agents && permit.grant.tools.contains("delegate") {
            instructions.guidance.push(super::agents::introduce(&step.snapshot.fleet, permit.bot));
        }
        if permit.grant.tools.contains("follow_up") && !step.snapshot.fleet.webhooks.is_empty() {
            let names: Vec<&str> = step.snapshot.fleet.webhooks.keys().map(String::as_str).collect();
            instructions.guidance.push(format!("Webhooks: {}.", names.join(", ")));
        }
    }

    async fn before_calls(&self, step: &mut Step<'_>, tools: &[&str]) -> Result<()> {
        // Noted before the calls, since one that a crash cuts off may have taken effect too.
        if let Cause::Task { task } = step.run.cause
            && let Some(mut task) = step.tx.task(task).await?
        {
            task.brief.used.extend(tools.iter().map(|&tool| tool.to_owned()));
            step.tx.save_task(&task).await?;
        }
        Ok(())
    }

    async fn finish(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        text: &str,
        stop: Stop,
    ) -> Result<bool, StepExit> {
        if permit.kind.output == OutputKind::Verdict {
            return Err(StepExit::End(Ending::Done));
        }
        if !matches!(permit.kind.recipient, Recipient::Waiter | Recipient::Parent) || stop != Stop::Finished {
            return Ok(false);
        }
        baton_kernel::run::require_text(step, text, stop)?;
        let progress = &mut step.run.progress;
        let last = if text.is_empty() { progress.sent.last().cloned() } else { Some(text.to_owned()) };
        progress.concluded = Some(last.or(progress.concluded.take()).unwrap_or_default());
        progress.resting = true;
        run::rest(step).await?;
        Ok(true)
    }

    async fn on_last_word(&self, step: &mut Step<'_>, text: &str) -> Result<()> {
        run::note_named(step, text);
        follow_up::keep_promise(step, text).await
    }

    async fn report_ending(&self, step: &mut Step<'_>, ending: &Ending, reason: &str) -> Result<bool> {
        match step.run.cause {
            Cause::Task { task } | Cause::Verify { task } => {
                run::end_task(step, task, ending, reason).await?
            }
            Cause::TaskEnded { .. } if !step.run.progress.said => run::tell_untold(step, reason).await?,
            Cause::TaskEnded { .. } if !step.run.progress.also_ended.is_empty() => {
                return run::tell_unnamed(step).await.map(|()| false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The bots that take its tasks, other than those already introduced.
fn colleagues(snapshot: &FleetSnapshot, bot: &Bot, room: Option<&Room>) -> Option<String> {
    let others = snapshot.fleet.bots.values().filter(|other| {
        other.name != bot.name
            && room.is_none_or(|room| !room.bots.contains(&other.name))
            && super::accepts(&snapshot.fleet, other.name.as_str(), Some(&bot.name))
    });
    let lines: Vec<String> = others.take(COLLEAGUES).map(introduce).collect();
    (!lines.is_empty()).then(|| format!("Bots that you can delegate to:\n{}", lines.join("\n")))
}
