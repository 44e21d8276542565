//! `remember`: adds one entry to the bot's memory, or changes one.

use super::origin::Fact;
use baton_kernel::gate;
use baton_kernel::runtime::builtin::{leave_out, parse};
use baton_kernel::runtime::{Builtin, Done, Permit, Recipient, Refusal, Step};
use baton_ports::content::Content;
use baton_store::Audience;
use baton_store::{Layer, Memory, MemoryId, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::edit::{Editor, MemoryChange, Saved};
use super::lookup::{LookedUp, Lookup};
use super::similar;
use super::visibility::Visibility;

pub(super) const REMEMBER: Builtin = Builtin {
    brings_news: false,
    simplify: |schema| leave_out(schema, &["layer"]),
    ..Builtin::new(
        "remember",
        |_| spec(),
        |it| it.is_member() && it.kind.recipient != Recipient::Parent && it.lists("remember"),
        |step, permit, call, arguments| Box::pin(run(step, permit, call, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    text: Option<String>,
    layer: Option<Layer>,
    replaces: Option<MemoryId>,
}

fn spec() -> (&'static str, Value) {
    let properties = json!({
        "text": { "type": "string" },
        "layer": { "enum": ["core", "log", "scratch"] },
        "replaces": { "type": "integer" },
    });
    (
        "Keep one fact. core: always shown; log: for recall; scratch: for a day.",
        json!({ "type": "object", "properties": properties, "required": ["text"] }),
    )
}

async fn run(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    call: &ToolCall,
    arguments: Value,
) -> Result<Done, Refusal> {
    let lookup = Lookup {
        call: call.clone(),
        text: parse::<Arguments>(arguments.clone())?.text.unwrap_or_default(),
        arguments,
        workspace: None,
        then: |step, permit, arguments, found| Box::pin(keep(step, permit, arguments, found)),
    };
    lookup.begin(step, permit).await
}

async fn keep(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    arguments: Value,
    found: LookedUp,
) -> Result<Done, Refusal> {
    let Arguments { text, layer, replaces } = parse(arguments)?;
    let (visibility, person, bot) =
        (Visibility::of_run(step, permit), step.trigger.requester.clone(), &permit.bot.name);
    let provenance = gate::clear(step, Fact(text.as_deref().unwrap_or_default())).await?;
    let (audience, is_outside) = (provenance.audience.clone(), provenance.origin.is_some());
    let may_be_misled = step.label().await?.outside.is_some();
    let editor = Editor::of_run(&person, visibility.readable(), (bot, step.run.id), provenance);
    let (thread, conversation) = (step.thread.id, Some(step.run.conversation));
    let mut shown = step.tx.shown(thread, conversation).await?;

    // Some models fill an unused number with 0.
    let old = match replaces.filter(|id| id.0 != 0) {
        Some(id) => Some(replaceable(step, &editor, id).await?),
        None => None,
    };
    let mut remarks = Vec::new();
    // Outside text may not take the place of a person's word, nor move it to where it would lapse.
    let is_protected =
        |old: &Memory| old.origin.is_none() && (is_outside || (may_be_misled && text.is_none()));
    let saved = match old {
        Some(old) if old.audience == audience && is_protected(&old) => {
            remarks.push(format!("Memory {} is a person's word, and stays as it is.", old.id));
            editor.add(step.tx, bot, layer.unwrap_or(Layer::Core), &text.unwrap_or_default()).await?
        }
        Some(old) if old.audience == audience && shown.versions.get(&old.id) != Some(&old.version) => {
            shown.add(&old);
            step.tx.save_shown(thread, conversation, &shown).await?;
            let conflict =
                "Conflict: you have not seen its latest version, so nothing was changed. It now reads:";
            return Ok(Done::error(Content::from(conflict).and(super::for_model(&old, step.now()))));
        }
        Some(old) if old.audience == audience => {
            let change = MemoryChange { version: old.version, text, layer, ..MemoryChange::default() };
            editor.change(step.tx, old.id, &change).await?
        }
        // Rewriting a shared entry from a DM would tell everyone what was said there.
        shared => {
            remarks.extend(shared.map(|old| format!("Memory {} is shared, and stays as it is.", old.id)));
            editor.add(step.tx, bot, layer.unwrap_or(Layer::Core), &text.unwrap_or_default()).await?
        }
    };
    let Saved { memory, retired } = saved;
    shown.add(&memory);
    for id in retired {
        shown.core.remove(&id);
        remarks.push(format!("Memory {id} went to the log to make room."));
    }
    let mut alike = similar::entries(step, &visibility, &memory, found.meaning.as_ref()).await?;
    if memory.version > 1 {
        for copy in similar::own_copies(step, &memory, std::mem::take(&mut alike)).await? {
            shown.core.remove(&copy.id);
            remarks.push(format!("Memory {} said the same, and is gone.", copy.id));
            editor.let_lapse(step.tx, copy).await?;
        }
    }
    alike.iter().for_each(|old| shown.add(old));
    step.tx.save_shown(thread, conversation, &shown).await?;
    let id = memory.id;
    match &memory.audience {
        Audience::Person(_) => {
            remarks.push(format!("It stays with {}, unless they say `!memory share {id}`.", person.name));
        }
        Audience::Channel(_) => {
            remarks
                .push(format!("It stays with those in this channel, unless one says `!memory share {id}`."));
        }
        Audience::Anyone | Audience::Members => {}
    }
    if memory.is_unconfirmed() {
        remarks.push(format!(
            "It is marked as coming from outside, and stays out of your prompt until a person says `!memory confirm \
             {id}`. What {} has just told you needs no confirming, if you keep it in their own words.",
            person.name
        ));
    }
    remarks.insert(0, format!("Kept as memory {} ({}).", memory.id, memory.layer.word()));
    let mut result = Content::from(remarks.join(" "));
    if !alike.is_empty() {
        result.push("If it repeats one of these or makes it untrue, call again with the same text, and that id as `replaces`:");
        result.extend(alike.iter().map(|old| super::for_model(old, step.now())));
    }
    Ok(Done::ok(result))
}

async fn replaceable(step: &mut Step<'_>, editor: &Editor<'_>, id: MemoryId) -> Result<Memory, Refusal> {
    let found = step.tx.memory(id).await?;
    match found.filter(|old| old.bot == step.run.bot && editor.readable.covers(&old.audience)) {
        None => Err(format!("You have no memory {id}. Leave out `replaces`.").into()),
        Some(old) if old.pinned => {
            Err(format!("A person has pinned memory {id}, so only a person can change it.").into())
        }
        Some(old) => Ok(old),
    }
}
