//! Where routines meet the kernel.

use async_trait::async_trait;
use baton_config::{ModelConfig, Report};
use baton_kernel::runtime::{
    Builtin, Call, Command, Ending, EngineTx, Feature, FleetEvent, Instructions, OutputKind, Permit,
    Recipient, RunKind, Step, StepExit,
};
use baton_ports::model::Stop;
use baton_store::{Cause, Result, RoutineState, Timer, Wait};

use super::command::ROUTINES;
use super::tool::ROUTINES_TOOL;
use super::{LoadedRoutine, check_in, events, finish, fire, schedule};

pub struct RoutinesFeature;

#[async_trait]
impl Feature for RoutinesFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[ROUTINES_TOOL]
    }

    fn commands(&self) -> &'static [Command] {
        &[ROUTINES]
    }

    async fn on_timer(&self, tx: &mut EngineTx, timer: &Timer) -> Result<()> {
        match timer {
            Timer::Schedule(id) => schedule::on_time(tx, id).await,
            Timer::Events(id) => events::take_waiting(tx, id).await,
            Timer::CheckIn => check_in::unanswered(tx).await,
            _ => Ok(()),
        }
    }

    async fn on_event(&self, tx: &mut EngineTx, event: FleetEvent<'_>) -> Result<()> {
        match event {
            FleetEvent::Adopted => schedule::adopt(tx).await,
            FleetEvent::MemberSeen => check_in::person_seen(tx).await,
            FleetEvent::RoomPost { key, room, post, from } => {
                events::on_message(tx, key, room, post, from).await
            }
            FleetEvent::Payload(payload) => events::on_payload(tx, payload).await,
        }
    }

    async fn load(&self, step: &mut Step<'_>) -> Result<()> {
        if let Some(id) = &step.trigger.routine
            && let Some(routine) = LoadedRoutine::find(step.tx, &step.snapshot.fleet, id).await?
        {
            step.state.insert(routine);
        }
        if matches!(step.run.cause, Cause::Routine { .. }) {
            step.assignment.recipient = Recipient::Log;
        }
        Ok(())
    }

    fn restrict(&self, step: &Step<'_>, permit: &mut Permit<'_>) -> Result<(), StepExit> {
        if step
            .trigger
            .routine
            .as_ref()
            .is_some_and(|id| id.split('/').next() == Some(permit.bot.name.as_str()))
        {
            permit.grant =
                fire::for_routine(&step.snapshot, std::mem::take(&mut permit.grant), super::of(step));
        }
        Ok(())
    }

    async fn before_step(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Option<Call>, StepExit> {
        finish::brief(step, permit).await?;
        Ok(None)
    }

    async fn on_wait(&self, step: &mut Step<'_>, wait: Wait) -> Result<Option<Ending>> {
        // Its events pile up meanwhile, and are then taken in batches.
        if wait == Wait::Budget
            && let Some(routine) = super::of(step)
        {
            let state = RoutineState { backlog: true, ..routine.state.clone() };
            step.tx.save_routine(&state).await?;
        }
        Ok(None)
    }

    fn instruct(
        &self,
        step: &Step<'_>,
        permit: &Permit<'_>,
        model: &ModelConfig,
        instructions: &mut Instructions,
    ) {
        if !model.tools || permit.kind != (RunKind { recipient: Recipient::Log, output: OutputKind::Text }) {
            return;
        }
        instructions.ending = Some(match super::of(step).map(|known| known.routine.report) {
            Some(Report::Always) => format!(
                "Nobody is waiting. Your final text is posted as your report, cut at {} characters.",
                permit.bot.max_reply
            ),
            _ => {
                "Nobody is waiting, and your final text goes only to a log. `send` if a person needs to know."
                    .to_owned()
            }
        });
    }

    async fn finish(
        &self,
        _: &mut Step<'_>,
        permit: &Permit<'_>,
        text: &str,
        stop: Stop,
    ) -> Result<bool, StepExit> {
        // A routine with nothing to say has done its work.
        if permit.kind.recipient == Recipient::Log && stop == Stop::Finished {
            return Err(StepExit::End(Ending::Result(text.to_owned())));
        }
        Ok(false)
    }

    async fn report_ending(&self, step: &mut Step<'_>, ending: &Ending, reason: &str) -> Result<bool> {
        let Cause::Routine { firing } = step.run.cause else { return Ok(false) };
        finish::ended(step, firing, ending, reason).await?;
        Ok(true)
    }
}
