//! `attachment`: the way to the rest of a file. A conversation gets it with the first file that calls for it,
//! so no other pays for its description.

use baton_kernel::context;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Permit, Refusal, Step};
use baton_language::evidence;
use baton_ports::content::Content;
use baton_store::FileId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::show::Portion;
use crate::answers;

pub(super) const ATTACHMENT: Builtin = Builtin::new(
    "attachment",
    |_| spec(),
    |_| false,
    |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
);

#[derive(Deserialize)]
struct Arguments {
    file: FileId,
    #[serde(default)]
    offset: usize,
    find: Option<String>,
}

fn spec() -> (&'static str, Value) {
    let properties = json!({ "file": { "type": "integer" }, "offset": { "type": "integer" }, "find": { "type": "string" } });
    (
        "Read more of an attached file: from an offset, or the passages with the words to find.",
        json!({ "type": "object", "properties": properties, "required": ["file"] }),
    )
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { file: id, offset, find } = parse(arguments)?;
    let unknown = || format!("This conversation has no file {id} with text.");
    let message = step.tx.message_of(id).await?.ok_or_else(unknown)?;
    if !step.tx.has_shown(step.run.conversation, message).await? {
        return Err(unknown().into());
    }
    let whole = step.tx.readout(id).await?.and_then(|read| read.text).ok_or_else(unknown)?;
    let file = step.tx.files_of(message).await?.into_iter().find(|file| file.id == id).ok_or_else(unknown)?;
    let room = context::room_for_results(&step.snapshot, permit.bot);
    let (text, more) = match find {
        Some(words) => (evidence::excerpt(&whole, &words, room), String::new()),
        None if offset < whole.len() => page(id, &whole, offset, room),
        None => return Err(format!("File {id} has only {} bytes.", whole.len()).into()),
    };

    let (message, may_cite) = (step.tx.message(message).await?, answers::may_cite_files(step, permit).await?);
    let mut conversation = step.tx.conversation(step.run.conversation).await?;
    let mut result = Portion { message: &message, file: &file, text }
        .into_data(step, &mut conversation.prefix, may_cite)
        .await?;
    step.tx.save_conversation(&conversation).await?;
    result.extend((!more.is_empty()).then(|| Content::note(more)));
    Ok(Done::Quote(result, message.id))
}

/// Whole lines where it can, so that no row is split. Also gives the way to the next page, if there is one.
pub(super) fn page(id: FileId, whole: &str, offset: usize, room: usize) -> (String, String) {
    let rest = whole.split_at(whole.floor_char_boundary(offset)).1;
    if rest.len() <= room {
        return (rest.to_owned(), String::new());
    }
    let most = rest.split_at(rest.ceil_char_boundary(room.max(1))).0;
    let text = most.rfind('\n').filter(|end| *end > room / 2).map_or(most, |end| most.split_at(end + 1).0);
    let left = rest.len() - text.len();
    let more = format!(
        "Cut: {left} more bytes. Read on with `attachment`, file {id} and offset {}.",
        whole.len() - left
    );
    (text.trim_end_matches('\n').to_owned(), more)
}
