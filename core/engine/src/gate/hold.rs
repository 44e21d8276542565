//! Placing and releasing holds. What one does to a call is in `ruling`.

use baton_config::{Fleet, Role};
use baton_store::{Hold, HoldScope, HoldTarget, Requester, Wait};
use serde_json::json;

use super::approval;
use crate::api::{Error, HoldView, NewHold, Result};
use crate::builtin::Builtin;
use crate::crew::Crew;
use crate::runtime::Work;
use crate::{people, routine, text};

/// The name of the hold that `!stop all` places.
pub(crate) const HALT: &str = "all";
const MAX_HOLDS: usize = 100;
const REASON_CHARS: usize = 500;
const NAME_CHARS: usize = 100;

/// Any member may place one, since it only ever stops work.
pub(crate) async fn place(work: &mut Work, who: &Requester, new: NewHold) -> Result<Hold> {
    let crew = work.crew.clone();
    if people::role_now(&crew.fleet, who) == Role::Guest {
        return Err(Error::Forbidden("Guests cannot place holds".to_owned()));
    }
    let (scope, target) = (scope(&crew.fleet, &new)?, target(&crew, &new)?);
    if new.reason.chars().count() > REASON_CHARS {
        return Err(Error::invalid("reason", format!("is longer than {REASON_CHARS} characters")));
    }
    let reason = text::line(&crew.scrub(&new.reason), REASON_CHARS);
    if target == HoldTarget::Words && reason.is_empty() {
        return Err(Error::invalid("reason", "is missing: say what is on hold, or name a rule or a tool"));
    }
    let in_force = work.holds().await?;
    if in_force.len() >= MAX_HOLDS {
        return Err(Error::Conflict(format!("{MAX_HOLDS} holds are in force. Release one first")));
    }
    let is_free = |name: &String| in_force.iter().all(|hold| hold.name != *name);
    let name = match (new.name.map(|name| name.to_lowercase()), &target) {
        (Some(name), _) if !is_name(&name) || name == HALT => {
            return Err(Error::invalid(
                "name",
                "must start with a letter, hold only letters, digits, - and _, and not be `all`",
            ));
        }
        (Some(name), _) if !is_free(&name) => {
            return Err(Error::Conflict(format!("A hold named {name} is in force already")));
        }
        (None, HoldTarget::Rule(name) | HoldTarget::Tool(name)) => {
            Some(name.to_lowercase()).filter(|name| is_name(name) && is_free(name) && name != HALT)
        }
        (name, _) => name,
    };
    let hold = work.add_hold(name.as_deref(), (&scope, &target), &reason, &who.name).await?;
    announce(work, &hold, "placed", who).await?;
    Ok(hold)
}

fn is_name(name: &str) -> bool {
    name.len() <= NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

fn scope(fleet: &Fleet, new: &NewHold) -> Result<HoldScope> {
    match (&new.room, &new.bot) {
        (Some(_), Some(_)) => Err(Error::invalid("bot", "cannot stand beside `room`")),
        (Some(room), None) => one_of("room", room, fleet.rooms.keys().map(|name| name.as_str()))
            .map(|name| HoldScope::Room(name.into())),
        (None, Some(bot)) => one_of("bot", bot, fleet.bots.keys().map(|name| name.as_str()))
            .map(|name| HoldScope::Bot(name.into())),
        (None, None) => Ok(HoldScope::Fleet),
    }
}

/// A misspelt name is refused, since a hold that matches nothing would look like one that works.
fn target(crew: &Crew, new: &NewHold) -> Result<HoldTarget> {
    match (&new.rule, &new.tool) {
        (Some(_), Some(_)) => Err(Error::invalid("tool", "cannot stand beside `rule`")),
        (Some(rule), None) => {
            one_of("rule", rule, crew.fleet.rules.iter().map(|rule| rule.name.as_str())).map(HoldTarget::Rule)
        }
        (None, Some(tool)) if crew.tools.values().any(|known| known.stands_for(tool)) => {
            Ok(HoldTarget::Tool(tool.clone()))
        }
        (None, Some(tool)) => one_of("tool", tool, tools(crew)).map(HoldTarget::Tool),
        (None, None) => Ok(HoldTarget::Words),
    }
}

pub(crate) fn tools(crew: &Crew) -> impl Iterator<Item = &str> + Clone {
    crew.tools.keys().map(String::as_str).chain(Builtin::ALL.iter().map(|builtin| -> &str { builtin.name() }))
}

fn one_of<'a>(
    field: &'static str,
    wanted: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<String> {
    let found = known.clone().find(|name| name.eq_ignore_ascii_case(wanted));
    found.map(str::to_owned).ok_or_else(|| {
        let known: Vec<&str> = known.collect();
        let problem =
            format!("names no {field}: {:?}. There are: [{}]", text::line(wanted, 80), known.join(", "));
        Error::invalid(field, problem)
    })
}

/// Keeps any run from going on. Stopping those under way is for the caller.
pub(crate) async fn halt(work: &mut Work, who: &Requester) -> Result<()> {
    require_entitled(work, who, "halt the fleet")?;
    if !work.holds().await?.iter().any(is_halt) {
        let hold =
            work.add_hold(Some(HALT), (&HoldScope::Fleet, &HoldTarget::Everything), "", &who.name).await?;
        announce(work, &hold, "placed", who).await?;
    }
    Ok(())
}

pub(crate) fn is_halt(hold: &Hold) -> bool {
    hold.target == HoldTarget::Everything
}

/// With one hold in force, it needs no name.
pub(crate) async fn release(work: &mut Work, who: &Requester, name: Option<&str>) -> Result<Hold> {
    require_entitled(work, who, "release a hold")?;
    let mut holds = work.holds().await?;
    let names = holds.iter().map(|hold| hold.name.as_str()).collect::<Vec<_>>().join(", ");
    holds.retain(|hold| name.is_none_or(|name| hold.name.eq_ignore_ascii_case(name)));
    let Some(hold) = holds.pop().filter(|_| holds.is_empty()) else {
        return Err(Error::NotFound {
            field: "name",
            problem: format!("must be that of a hold in force: [{names}]"),
        });
    };
    work.release_hold(hold.id, &who.name).await?;
    announce(work, &hold, "released", who).await?;
    Ok(hold)
}

fn require_entitled(work: &Work, who: &Requester, deed: &str) -> Result<()> {
    match approval::is_entitled(&work.crew.fleet, who, false) {
        true => Ok(()),
        false => {
            Err(Error::Forbidden(format!("Only {} may {deed}", approval::entitled(&work.crew.fleet, false))))
        }
    }
}

async fn announce(work: &mut Work, hold: &Hold, action: &str, who: &Requester) -> baton_store::Result<()> {
    work.audit(&format!("hold.{action}"), &who.person, &hold.name, &describe(hold)).await?;
    let HoldView { name, room, bot, rule, tool, reason, .. } = HoldView::of(hold.clone());
    // Never null, so that a template or a filter can use any of them.
    let [room, bot, rule, tool] = [room, bot, rule, tool].map(Option::unwrap_or_default);
    let body = json!({
        "action": action, "name": name, "room": room, "bot": bot, "rule": rule, "tool": tool, "reason": reason, "by": who.name,
    });
    routine::on_hold(work, &format!("hold/{}/{action}", hold.id), body).await?;
    reconsider(work).await
}

/// Sends the calls that wait back through the gate, as its holds or rules have changed.
pub(crate) async fn reconsider(work: &mut Work) -> baton_store::Result<()> {
    for wait in [Wait::Hold, Wait::Approval] {
        for run in work.runs_waiting_for(wait).await? {
            work.wake_run(run.id).await?;
        }
    }
    Ok(())
}

/// A clause, as in "owner put the tool shell on hold for scout".
pub(crate) fn describe(hold: &Hold) -> String {
    let Hold { scope, target, reason, placed_by, .. } = hold;
    let what = match target {
        HoldTarget::Everything => return format!("{placed_by} halted the fleet"),
        HoldTarget::Words => "placed a hold".to_owned(),
        HoldTarget::Rule(rule) => format!("put the rule {rule} on hold"),
        HoldTarget::Tool(tool) => format!("put the tool {tool} on hold"),
    };
    let scope = match scope {
        HoldScope::Fleet => String::new(),
        HoldScope::Room(room) => format!(" in {room}"),
        HoldScope::Bot(bot) => format!(" for {bot}"),
    };
    let reason = if reason.is_empty() { String::new() } else { format!(" (“{reason}”)") };
    format!("{placed_by} {what}{scope}{reason}")
}
