//! `read_on`: the way to the rest of an output that a prompt has no room for.

use baton_kernel::context::paging::page;
use baton_kernel::context::{self, READ_ON};
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{
    Builtin, Done, Feature, FleetSnapshot, GrantFacts, Permit, Recipient, Refusal, Step,
};
use baton_store::OutputId;
use serde::Deserialize;
use serde_json::{Value, json};

pub struct OutputsFeature;

impl Feature for OutputsFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[READ_ON_TOOL]
    }
}

const READ_ON_TOOL: Builtin = Builtin::new(
    READ_ON,
    |_| read_on_spec(),
    is_offered,
    |step, permit, _, arguments| Box::pin(read_on(step, permit, arguments)),
);

#[derive(Deserialize)]
struct ReadOn {
    id: OutputId,
    #[serde(default)]
    offset: usize,
}

fn read_on_spec() -> (&'static str, Value) {
    let properties = json!({ "id": { "type": "integer" }, "offset": { "type": "integer" } });
    (
        "Read more of an output that was cut.",
        json!({ "type": "object", "properties": properties, "required": ["id"] }),
    )
}

async fn read_on(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let ReadOn { id, offset } = parse(arguments)?;
    let output = step
        .tx
        .output(step.run.conversation, id)
        .await?
        .ok_or_else(|| format!("There is no output {id}."))?;
    if offset >= output.len() {
        return Err(format!("Output {id} has only {} bytes.", output.len()).into());
    }
    Ok(Done::ok(page(
        &format!("output {id}"),
        id,
        &output,
        offset,
        context::room_for_results(&step.snapshot, permit.bot),
    )))
}

fn is_offered(it: &GrantFacts<'_>) -> bool {
    it.kind.recipient == Recipient::Log
        || it.bot.tools.iter().any(|tool| it.may_reach(tool) && may_overflow(it.snapshot, tool))
}

/// Whether a tool's output may be too long for the prompt. `search` and `browse` fit theirs themselves.
pub(crate) fn may_overflow(snapshot: &FleetSnapshot, tool: &str) -> bool {
    !snapshot.builtins.contains_key(tool) && !["search", "browse"].contains(&tool)
}
