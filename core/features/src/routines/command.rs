//! `!routines`.

use baton_kernel::error::Result;
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx};

use super::LoadedRoutine;
use super::control::{self, RoutineOrder};
use super::views::RoutineView;

const HELP: &str = "\
!routines: list them
!routines pause|resume NAME|all
!routines run|delete NAME";
pub(super) const ROUTINES: Command = Command::new(
    &["routines", "routine"],
    70,
    "!routines: list, pause, resume and run them (!routines help)",
    |tx, given, rest| Box::pin(run(tx, given, rest)),
);

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> Result<String> {
    let (verb, name) = first_word(text);
    let verb = verb.to_lowercase();
    if verb.is_empty() || verb == "list" {
        return list(tx, given).await;
    }
    let Ok(order) = serde_json::from_value(verb.into()) else { return Ok(HELP.to_owned()) };
    let done = control::order(tx, given.by, order, name).await?.join(", ");
    Ok(match order {
        _ if done.is_empty() => "There are no routines.".to_owned(),
        RoutineOrder::Pause => format!("Paused {done}."),
        RoutineOrder::Resume => format!("Resumed {done}."),
        RoutineOrder::Run => format!("Started {done}."),
        RoutineOrder::Delete => format!("Deleted {done}."),
    })
}

/// A member is not shown those that others made in other threads.
async fn list(tx: &mut EngineTx, given: &CommandContext<'_>) -> Result<String> {
    let (fleet, now) = (tx.snapshot.fleet.clone(), tx.now_for(given.by));
    let here = baton_kernel::venue::at(tx, &fleet, &given.thread.address, given.by).await?;
    let mut views = match (given.via, given.member()) {
        (None, None) => RoutineView::all(tx, &fleet, now).await?,
        _ => super::listed(tx, &here, given.thread.id, now).await?,
    };
    if let Some(person) = given.member() {
        for LoadedRoutine { id, state, .. } in LoadedRoutine::all(tx, &fleet).await? {
            if state.made.is_some_and(|made| made.creator.person != person && made.thread != given.thread.id)
            {
                views.retain(|view| (&view.bot, &view.name) != (&id.bot, &id.name));
            }
        }
    }
    let lines: Vec<String> = views.iter().map(ToString::to_string).collect();
    Ok(if lines.is_empty() { "There are no routines.".to_owned() } else { lines.join("\n") })
}
