//! `handoff`: moves the baton, shows one line in the thread, and ends the giver's turn.

use baton_kernel::outbox::Speech;
use baton_kernel::runtime::builtin::{bare_name, leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Ending, Refusal, Step};
use baton_kernel::{people, run};
use baton_ports::content::Content;
use baton_ports::text;
use baton_store::Cause;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tasks::{Wanted, files};

const NOTE_BYTES: usize = 8 * 1024;
/// How much of the note the thread sees.
const LINE_CHARS: usize = 140;
pub(super) const HANDOFF: Builtin = Builtin {
    goes_last: true,
    widen: files::take_either,
    simplify: |schema| leave_out(schema, &["files"]),
    ..Builtin::new(
        "handoff",
        |_| spec(),
        |it| it.holds_baton && !it.one_reply,
        |step, _, _, arguments| Box::pin(run(step, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    to: String,
    note: String,
    #[serde(default)]
    files: Vec<Wanted>,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "to": { "type": "string" },
            "note": { "type": "string", "description": "It sees the thread, not your steps" },
            "files": files::names(),
        },
        "required": ["to", "note"],
    });
    ("Give this thread to another bot in the room. Ends your turn.", parameters)
}

async fn run(step: &mut Step<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { to, note, files } = parse(arguments)?;
    let (snapshot, from) = (step.snapshot.clone(), step.run.bot.clone());
    let room =
        snapshot.room_at(&step.thread.address).ok_or_else(|| "This thread is in no room.".to_owned())?;
    let role = step.role();
    let open = |name: &&baton_protocol::Name| {
        snapshot.fleet.bots.get(*name).is_some_and(|bot| people::may_talk_to(bot, role))
    };
    let others: Vec<_> = room.bots.iter().filter(|name| **name != from).filter(open).collect();
    let Some(to) = others.iter().copied().find(|name| name.as_str() == bare_name(&to)) else {
        let names: Vec<&str> = others.iter().map(|name| name.as_str()).collect();
        return Err(match names.as_slice() {
            [] => "No other bot here may work for this person. Answer yourself.".to_owned(),
            names => format!("You cannot hand off to {to:?}. Choose one of: {}.", names.join(", ")),
        }
        .into());
    };
    if step.trigger.handoffs >= room.max_handoffs {
        let reason = format!(
            "the baton has been handed on {} times for this request, the room's limit",
            room.max_handoffs
        );
        return Ok(Done::End("Not handed off: the limit was reached.".to_owned(), Ending::Failed(reason)));
    }
    let files = files::gather(step, files).await?;
    if !step.tx.pass_baton(step.thread.id, &from, to).await? {
        return Err("You no longer hold the baton.".to_owned().into());
    }
    step.tx.count_handoff(step.trigger.id).await?;
    let note = snapshot.scrub(&note);
    step.say(Speech { files, ..Speech::plain(format!("→ {to}: {}", text::line(&note, LINE_CHARS))) }).await?;

    let next =
        run::enqueue(step.tx, &step.trigger, &step.thread, to, Cause::Handoff { from: from.clone() }).await?;
    let (requester, outside) = (step.trigger.requester.name.clone(), step.label().await?.outside);
    let told =
        Content::from(format!("{from} handed you the baton, to work on {requester}'s request. Its note:"))
            .and(Content::written_by(from.as_str(), outside.as_deref(), text::clip(&note, NOTE_BYTES)));
    step.tx.add_input(&next, None, Some(told)).await?;
    Ok(Done::End(format!("{to} has the baton."), Ending::Done))
}
