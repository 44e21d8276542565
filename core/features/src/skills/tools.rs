//! `skill` reads one, and `draft_skill` proposes one.

use baton_config::Skill;
use baton_kernel::context;
use baton_kernel::gate::addresses;
use baton_kernel::outbox::ReplyTo;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Permit, Refusal, Step};
use baton_ports::content::Content;
use baton_ports::text;
use baton_store::Voucher;
use serde::Deserialize;
use serde_json::{Value, json};

use super::draft;

pub(super) const SKILL: Builtin = Builtin::new(
    "skill",
    |_| spec(),
    |it| super::may_have(it.bot),
    |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
);
pub(super) const DRAFT_SKILL: Builtin = Builtin {
    brings_news: false,
    ..Builtin::new(
        "draft_skill",
        |_| draft_spec(),
        |it| it.is_member() && it.lists("draft_skill"),
        |step, _, _, arguments| Box::pin(draft(step, arguments)),
    )
};

#[derive(Deserialize)]
struct Read {
    name: String,
    file: Option<String>,
    #[serde(default)]
    offset: usize,
}

fn spec() -> (&'static str, Value) {
    let properties = json!({ "name": { "type": "string" }, "file": { "type": "string" }, "offset": { "type": "integer" } });
    let parameters = json!({ "type": "object", "properties": properties, "required": ["name"] });
    ("Read one of your skills, or one of its files.", parameters)
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Read { name, file, offset } = parse(arguments)?;
    let skill = super::of_bot(step.tx, &step.snapshot.fleet, permit.bot, &name).await??;
    let whole =
        step.snapshot.scrub(&match file.as_deref().map(|path| path.trim().trim_start_matches("./")) {
            None | Some("SKILL.md") => super::instructions(&skill, permit),
            Some(path) => file_text(&skill, path)?,
        });
    if offset > 0 && offset >= whole.len() {
        return Err(format!("It has only {} bytes.", whole.len()).into());
    }
    let start = whole.floor_char_boundary(offset);
    let end = whole.ceil_char_boundary(start + context::room_for_results(&step.snapshot, permit.bot).max(1));
    let page = whole.get(start..end).unwrap_or_default();
    addresses::vouch_in(step.tx, step.thread.id, page, Voucher::Given).await?;
    Ok(Done::ok(match whole.len() - end {
        0 => Content::from(page),
        left => Content::from(page).and(Content::note(format!("Cut: {left} more bytes, from offset {end}."))),
    }))
}

fn file_text(skill: &Skill, path: &str) -> Result<String, String> {
    let Some(file) = skill.files.get(path) else {
        return Err(format!(
            "There is no such file. The skill has: {:?}.",
            Vec::from_iter(skill.files.keys())
        ));
    };
    file.text().map_err(|problem| format!("The file {problem}."))
}

#[derive(Deserialize)]
struct Propose {
    name: String,
    description: String,
    instructions: String,
}

fn draft_spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "name": { "type": "string", "description": "like-this" },
            "description": { "type": "string", "description": "What it does and when to use it" },
            "instructions": { "type": "string", "description": "Inputs, steps and checks, in Markdown. No secrets" },
        },
        "required": ["name", "description", "instructions"],
    });
    ("Write down how a job that went well is done, for next time. A person must approve it.", parameters)
}

async fn draft(step: &mut Step<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Propose { name, description, instructions } = parse(arguments)?;
    let written =
        Skill::compose(&name.trim().to_lowercase().replace([' ', '_'], "-"), &description, &instructions);
    let (bot, person) = (&step.run.bot, &step.trigger.requester.person);
    let draft = draft::add(step.tx, &written, bot, person, Some(step.run.id)).await?;
    let (id, name, description) = (draft.id, &draft.name, text::line(&draft.description, 300));
    let notice = format!(
        "{bot} has drafted the skill {name}: {description}\nRead it with !skills show {id}. An admin can then \
         !skills approve {id}, or !skills reject {id}."
    );
    // A task's own thread has no readers.
    let thread = step.tx.thread(step.trigger.thread).await?;
    ReplyTo::trigger(step.tx, &step.trigger, thread).await?.notice(step.tx, &notice).await?;
    Ok(Done::ok(format!(
        "It is draft {id}, and people have been told. You have the skill once it is approved."
    )))
}
