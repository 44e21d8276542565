//! What a coding agent does, as the gate sees it: as calls of the bot that gave it the task.

use baton_config::Computer;
use baton_kernel::runtime::{Call, Clearance, Permit, Step, StepExit};
use baton_ports::computer::UNCONFINED;
use baton_ports::job::{Assignment, Deed};
use baton_ports::outflow::{ANY_SITE, Outflow, named_sites};
use baton_ports::tool::{Caution, Effect, Intent};
use baton_store::{Job, Result, Task};
use serde_json::json;

const AGENT: &str = "agent";
/// The tools that an agent's deeds go by.
pub(super) const TOOLS: [&str; 4] = [AGENT, "shell", "files", "browse"];

pub(super) async fn of_starting(
    step: &mut Step<'_>,
    task: &Task,
    computer: &Computer,
    work: &Assignment,
) -> Result<Intent> {
    let arguments = json!({ "agent": task.owner.to_string(), "goal": work.prompt, "dir": work.dir });
    let sites = Vec::from_iter(is_unconfined(step, computer).await?.then(|| ANY_SITE.to_owned()));
    Ok(Intent {
        caution: caution(computer),
        outflow: Outflow::Command(sites),
        reads_private: true,
        computer: Some(computer.name.clone()),
        ..Intent::new(AGENT, arguments, Effect::Effectful)
    })
}

async fn is_unconfined(step: &mut Step<'_>, computer: &Computer) -> Result<bool> {
    Ok(match computer.remote {
        Some(_) => {
            step.tx.computer_link(&computer.name).await?.is_some_and(|link| link.about.contains(UNCONFINED))
        }
        None => !computer.sandbox,
    })
}

fn caution(computer: &Computer) -> Option<Caution> {
    let reason = if computer.is_personal() {
        format!("it runs on {}, a person's own machine", computer.name)
    } else {
        "it runs on the fleet's machine without a sandbox".to_owned()
    };
    (!computer.sandbox).then(|| Caution::new(reason, &computer.name))
}

fn intent(
    Deed { tool, arguments, is_in_worktree }: Deed,
    computer: &Computer,
    is_unconfined: bool,
) -> Intent {
    let effect =
        if tool == "browse" || arguments["action"] == "read" { Effect::ReadOnly } else { Effect::Effectful };
    let outflow = match tool.as_str() {
        // Every site was allowed with the start, or none can be.
        _ if is_unconfined || !computer.network => Outflow::None,
        "files" => Outflow::None,
        _ => Outflow::Command(named_sites(&arguments.to_string())),
    };
    let caution = caution(computer).filter(|_| !is_in_worktree);
    Intent { caution, outflow, computer: Some(computer.name.clone()), ..Intent::new(tool, arguments, effect) }
}

/// Answers the agent's open requests in turn, until one has to wait. Gives a call that must come first.
pub(super) async fn answer(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    computer: &Computer,
    job: &mut Job,
) -> Result<Option<Call>, StepExit> {
    let (state, is_unconfined) = (&mut job.state, is_unconfined(step, computer).await?);
    loop {
        let open = state
            .report
            .requests
            .iter()
            .find(|request| !state.steering.answers.contains_key(&request.id))
            .cloned();
        let ids = open.iter().flat_map(|request| {
            (0..request.deeds.len()).map(|deed| format!("{}-{}-{deed}", state.key, request.id))
        });
        let ids: Vec<String> = ids.collect();
        for settled in
            std::mem::replace(&mut state.at_gate, ids.clone()).iter().filter(|id| !ids.contains(id))
        {
            step.forget_deed(settled).await?;
        }
        let Some(request) = open else { return Ok(None) };
        let (mut is_allowed, mut sites) = (true, Vec::new());
        for (id, deed) in ids.iter().zip(request.deeds) {
            match step.clear_deed(permit, id, intent(deed, computer, is_unconfined)).await? {
                Ok(limits) => sites.extend(limits.sites.into_iter().flatten()),
                Err(Clearance::Wait(wait, deadline)) => return Err(StepExit::Wait(wait, deadline)),
                Err(Clearance::After(first)) => return Ok(Some(first)),
                Err(_) => {
                    is_allowed = false;
                    break;
                }
            }
        }
        sites.retain(|site| is_allowed && !state.steering.sites.contains(site));
        state.steering.sites.extend(sites);
        state.steering.answers.insert(request.id, is_allowed);
    }
}
