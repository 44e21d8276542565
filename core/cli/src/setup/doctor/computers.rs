//! Tries the workspace and the shell of each local computer that a bot uses.

use baton_config::{Computer, Fleet};
use baton_protocol::Finding;
use baton_service::api::Diagnosis;

use super::diagnosis;
use crate::flags::Flags;
use crate::wiring;

pub(super) async fn test(flags: &Flags, fleet: Option<&Fleet>) -> Vec<Diagnosis> {
    let Some(fleet) = fleet else { return Vec::new() };
    let mut checks = Vec::new();
    for computer in fleet.computers.values().filter(|computer| computer.remote.is_none()) {
        if !is_used_for(fleet, computer, "files") && !is_used_for(fleet, computer, "shell") {
            continue;
        }
        let machine = wiring::locals(flags).machine(fleet, computer).await;
        let workspace = machine.check_workspace().map(|path| format!("the workspace is {}", path.display()));
        let mut findings = vec![workspace.clone().map_or_else(Finding::problem, Finding::ok)];
        if workspace.is_ok() && is_used_for(fleet, computer, "shell") {
            findings.push(match machine.check_shell().await {
                Ok(()) if computer.sandbox => Finding::ok("the shell runs under bubblewrap"),
                Ok(()) => Finding::warning("the shell has no sandbox, and can reach all that Baton can"),
                Err(why) => Finding::problem(why),
            });
        }
        if flags.database.is_some() {
            findings.push(Finding::warning("each replica has its own files; with several, make it `remote`"));
        }
        checks.push(diagnosis(format!("computer/{}", computer.name), findings));
    }
    checks
}

fn is_used_for(fleet: &Fleet, computer: &Computer, tool: &str) -> bool {
    fleet
        .bots
        .values()
        .any(|bot| bot.computer == computer.name && bot.tools.iter().any(|granted| granted == tool))
}
