//! Placing and releasing holds. What one does to a call is in `ruling`.

use baton_config::{Fleet, Role};
use baton_kernel::error::{Error, Result};
use baton_kernel::people;
use baton_kernel::runtime::{EngineTx, FleetSnapshot};
use baton_ports::text;
use baton_store::{Hold, HoldScope, HoldTarget, Requester, Wait};
use serde_json::json;

use super::approval;
use super::views::{HoldView, NewHold};
use crate::routines;

/// The name of the hold that `!stop all` places.
pub(crate) const HALT: &str = "all";
const MAX_HOLDS: usize = 100;
const REASON_CHARS: usize = 500;
const NAME_CHARS: usize = 100;

/// Any member may place one, since it only ever stops work.
pub async fn place(tx: &mut EngineTx, who: &Requester, new: NewHold) -> Result<Hold> {
    let snapshot = tx.snapshot.clone();
    if people::role_now(&snapshot.fleet, who) == Role::Guest {
        return Err(Error::Forbidden("Guests cannot place holds".to_owned()));
    }
    let (scope, target) = (scope(&snapshot.fleet, &new)?, target(&snapshot, &new)?);
    if new.reason.chars().count() > REASON_CHARS {
        return Err(Error::invalid("reason", format!("is longer than {REASON_CHARS} characters")));
    }
    let reason = text::line(&snapshot.scrub(&new.reason), REASON_CHARS);
    if target == HoldTarget::Words && reason.is_empty() {
        return Err(Error::invalid("reason", "is missing: say what is on hold, or name a rule or a tool"));
    }
    let in_force = tx.holds().await?;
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
    let hold = tx.add_hold(name.as_deref(), (&scope, &target), &reason, &who.name).await?;
    announce(tx, &hold, "placed", who).await?;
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
fn target(snapshot: &FleetSnapshot, new: &NewHold) -> Result<HoldTarget> {
    match (&new.rule, &new.tool) {
        (Some(_), Some(_)) => Err(Error::invalid("tool", "cannot stand beside `rule`")),
        (Some(rule), None) => {
            one_of("rule", rule, snapshot.fleet.rules.iter().map(|rule| rule.name.as_str()))
                .map(HoldTarget::Rule)
        }
        (None, Some(tool)) if snapshot.tools.values().any(|known| known.stands_for(tool)) => {
            Ok(HoldTarget::Tool(tool.clone()))
        }
        (None, Some(tool)) => one_of("tool", tool, tools(snapshot)).map(HoldTarget::Tool),
        (None, None) => Ok(HoldTarget::Words),
    }
}

pub(super) fn tools(snapshot: &FleetSnapshot) -> impl Iterator<Item = &str> + Clone {
    snapshot.tools.keys().map(String::as_str).chain(snapshot.builtins.keys().map(|name| &**name))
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
pub(crate) async fn halt(tx: &mut EngineTx, who: &Requester) -> Result<()> {
    require_entitled(tx, who, "halt the fleet")?;
    if !tx.holds().await?.iter().any(is_halt) {
        let hold =
            tx.add_hold(Some(HALT), (&HoldScope::Fleet, &HoldTarget::Everything), "", &who.name).await?;
        announce(tx, &hold, "placed", who).await?;
    }
    Ok(())
}

pub(super) fn is_halt(hold: &Hold) -> bool {
    hold.target == HoldTarget::Everything
}

/// With one hold in force, it needs no name.
pub async fn release(tx: &mut EngineTx, who: &Requester, name: Option<&str>) -> Result<Hold> {
    require_entitled(tx, who, "release a hold")?;
    let mut holds = tx.holds().await?;
    let names = holds.iter().map(|hold| hold.name.as_str()).collect::<Vec<_>>().join(", ");
    holds.retain(|hold| name.is_none_or(|name| hold.name.eq_ignore_ascii_case(name)));
    let Some(hold) = holds.pop().filter(|_| holds.is_empty()) else {
        return Err(Error::NotFound {
            field: "name",
            problem: format!("Name one of the holds in force: [{names}]"),
        });
    };
    tx.release_hold(hold.id, &who.name).await?;
    announce(tx, &hold, "released", who).await?;
    Ok(hold)
}

fn require_entitled(tx: &EngineTx, who: &Requester, deed: &str) -> Result<()> {
    if approval::is_entitled(&tx.snapshot.fleet, who, false) {
        Ok(())
    } else {
        Err(Error::Forbidden(format!("Only {} may {deed}", approval::entitled(&tx.snapshot.fleet, false))))
    }
}

async fn announce(tx: &mut EngineTx, hold: &Hold, action: &str, who: &Requester) -> baton_store::Result<()> {
    tx.audit(&format!("hold.{action}"), &who.person, &hold.name, &describe(hold)).await?;
    let HoldView { name, room, bot, rule, tool, reason, .. } = HoldView::of(hold.clone());
    // Never null, so that a template or a filter can use any of them.
    let [room, bot, rule, tool] = [room, bot, rule, tool].map(Option::unwrap_or_default);
    let body = json!({
        "action": action, "name": name, "room": room, "bot": bot, "rule": rule, "tool": tool, "reason": reason, "by": who.name,
    });
    routines::on_hold(tx, &format!("hold/{}/{action}", hold.id), body).await?;
    reconsider(tx).await
}

/// Sends the calls that wait back through the gate, as its holds or rules have changed.
pub(super) async fn reconsider(tx: &mut EngineTx) -> baton_store::Result<()> {
    for wait in [Wait::Hold, Wait::Approval, Wait::Agent] {
        for run in tx.runs_waiting_for(wait).await? {
            tx.wake_run(run.id).await?;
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
