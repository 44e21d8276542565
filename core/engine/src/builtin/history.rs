//! `recall` and `read_on`: the ways back to what a prompt has no room for.

use baton_store::{Body, OutputId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Done, Refusal, parse};
use crate::gate::Pass;
use crate::run::Step;
use crate::{prompt, text};

const CANDIDATES: u32 = 200;
const HITS: usize = 8;
const EXCERPT_BYTES: usize = 600;

#[derive(Deserialize)]
struct Recall {
    query: String,
}

pub(super) fn recall_spec() -> (&'static str, Value) {
    let query = json!({ "type": "string", "description": "Words that all occur" });
    let parameters = json!({ "type": "object", "properties": { "query": query }, "required": ["query"] });
    ("Search all that you were told and said in this thread, however long ago.", parameters)
}

pub(super) async fn recall(step: &mut Step<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Recall { query } = parse(arguments)?;
    let words: Vec<&str> =
        query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let rarest = words
        .iter()
        .max_by_key(|word| word.len())
        .ok_or_else(|| "Give some words to look for.".to_owned())?;
    let mut hits = Vec::new();
    for entry in step.tx.entries_with(step.thread.id, &step.run.bot, rarest, CANDIDATES).await? {
        let (Body::User { text, .. } | Body::Assistant { text, .. } | Body::ToolResult { text, .. }) =
            &entry.body;
        let lower = text.to_lowercase();
        if entry.run != step.run.id
            && hits.len() < HITS
            && words.iter().all(|word| lower.contains(&word.to_lowercase()))
        {
            let at = lower.find(&rarest.to_lowercase()).unwrap_or_default().saturating_sub(EXCERPT_BYTES / 3);
            let excerpt = text.get(text.floor_char_boundary(at)..).unwrap_or_default();
            hits.push(format!("{}: {}", entry.created_at, text::line(excerpt, EXCERPT_BYTES)));
        }
    }
    Ok(Done::Ok(match hits.is_empty() {
        true => "Nothing has all of these words. Try fewer.".to_owned(),
        false => text::fence("this thread's history, newest first", &hits.join("\n")),
    }))
}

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
