//! `!routines`.

use super::{Given, first_word};
use crate::api::{Result, RoutineView};
use crate::routine::Known;
use crate::routine::control::{self, RoutineOrder};
use crate::runtime::Work;

const HELP: &str = "\
!routines: list them
!routines pause|resume NAME|all
!routines run|delete NAME";

pub(super) async fn run(work: &mut Work, given: &Given<'_>, text: &str) -> Result<String> {
    let (verb, name) = first_word(text);
    let verb = verb.to_lowercase();
    if verb.is_empty() || verb == "list" {
        return list(work, given).await;
    }
    let Ok(order) = serde_json::from_value(verb.into()) else { return Ok(HELP.to_owned()) };
    let done = control::order(work, given.by, order, name).await?.join(", ");
    Ok(match order {
        _ if done.is_empty() => "There are no routines.".to_owned(),
        RoutineOrder::Pause => format!("Paused {done}."),
        RoutineOrder::Resume => format!("Resumed {done}."),
        RoutineOrder::Run => format!("Started {done}."),
        RoutineOrder::Delete => format!("Deleted {done}."),
    })
}

/// A member is not shown those that others made in other threads.
async fn list(work: &mut Work, given: &Given<'_>) -> Result<String> {
    let (fleet, now) = (work.crew.fleet.clone(), work.now());
    let mut views = RoutineView::all(work, &fleet, now).await?;
    if let Some(person) = given.member() {
        for Known { id, state, .. } in Known::all(work, &fleet).await? {
            if state.made.is_some_and(|made| made.creator.person != person && made.thread != given.thread.id)
            {
                views.retain(|view| (&view.bot, &view.name) != (&id.bot, &id.name));
            }
        }
    }
    let lines: Vec<String> = views.iter().map(ToString::to_string).collect();
    Ok(if lines.is_empty() { "There are no routines.".to_owned() } else { lines.join("\n") })
}
