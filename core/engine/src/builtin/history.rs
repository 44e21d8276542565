//! `read_on`: the way to the rest of an output that a prompt has no room for.

use baton_store::OutputId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Done, Refusal, parse};
use crate::gate::Pass;
use crate::run::Step;
use crate::{prompt, text};

#[derive(Deserialize)]
struct ReadOn {
    id: OutputId,
    #[serde(default)]
    offset: usize,
}

pub(super) fn read_on_spec() -> (&'static str, Value) {
    let properties = json!({ "id": { "type": "integer" }, "offset": { "type": "integer" } });
    (
        "Read more of an output that was cut.",
        json!({ "type": "object", "properties": properties, "required": ["id"] }),
    )
}

pub(super) async fn read_on(step: &mut Step<'_>, pass: &Pass<'_>, arguments: Value) -> Result<Done, Refusal> {
    let ReadOn { id, offset } = parse(arguments)?;
    let output = step
        .tx
        .output(step.run.conversation, id)
        .await?
        .ok_or_else(|| format!("There is no output {id}."))?;
    if offset >= output.len() {
        return Err(format!("Output {id} has only {} bytes.", output.len()).into());
    }
    Ok(Done::Ok(page(
        &format!("output {id}"),
        id,
        &output,
        offset,
        prompt::room_for_results(&step.crew, pass.bot),
    )))
}

/// One page of a stored output, fenced, with the way to the next.
pub(crate) fn page(source: &str, id: OutputId, output: &str, offset: usize, bytes: usize) -> String {
    let start = output.floor_char_boundary(offset);
    let end = output.ceil_char_boundary(start.saturating_add(bytes.max(1)));
    let shown = text::fence(source, output.get(start..end).unwrap_or_default());
    match output.len() - end {
        0 => shown,
        left => format!(
            "{shown}\n{}",
            prompt::note(&format!("Cut: {left} more bytes. read_on with id {id} and offset {end}."))
        ),
    }
}
