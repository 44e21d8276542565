//! The `files` argument: files of the thread or fetched from the computer by name, or new text files.

use baton_kernel::runtime::{Refusal, Step};
use baton_ports::text;
use baton_protocol::File;
use baton_store::{FileId, Owner, Result};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_FILES: usize = 10;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a file must be a name, or an object with `name` and optional `text`")]
pub enum Wanted {
    Named(String),
    Described { name: String, text: Option<String> },
}

/// For a tool that mostly passes files on.
pub(crate) fn names() -> Value {
    json!({ "type": "array", "items": { "type": "string" } })
}

pub(crate) fn schema() -> Value {
    json!({
        "type": "array",
        "description": "From this thread, or new with text",
        "items": {
            "type": "object",
            "properties": { "name": { "type": "string" }, "text": { "type": "string" } },
            "required": ["name"],
        },
    })
}

pub(crate) async fn gather(step: &mut Step<'_>, wanted: Vec<Wanted>) -> Result<Vec<File>, Refusal> {
    if wanted.len() > MAX_FILES {
        return Err(format!("At most {MAX_FILES} files go with one message.").into());
    }
    let mut files = Vec::new();
    for file in wanted {
        files.push(match file {
            Wanted::Described { name, text: Some(content) } if !content.is_empty() => {
                let name = text::line(name.rsplit(['/', '\\']).next().unwrap_or_default(), 100);
                let name = if name.is_empty() { "file.txt".to_owned() } else { name };
                File::new(name, "text/plain", step.snapshot.scrub(&content))
            }
            Wanted::Named(name) | Wanted::Described { name, .. } => {
                let mut found = fetched(step, &name).await?;
                if let (None, Some(brief)) = (found, super::own_task(step).and_then(|task| task.brief.files))
                {
                    found = step
                        .tx
                        .files_of(brief)
                        .await?
                        .into_iter()
                        .find(|file| file.name == name)
                        .map(|file| file.id);
                }
                // A helper has what it was given, and nothing else.
                if !super::own_task(step).is_some_and(|task| matches!(task.owner, Owner::Helper(_))) {
                    found = found.or(step.tx.file_named(step.thread.id, &name).await?);
                }
                let stored = match found {
                    Some(id) => step.tx.file(id).await?,
                    None => None,
                };
                stored.ok_or_else(|| {
                    let how = if step.run.granted.tools.contains("files") {
                        "`attach` it from the workspace with `files` first, or give"
                    } else {
                        "Give"
                    };
                    format!("This thread has no file named {name:?}. {how} `text` to make one.")
                })?
            }
        });
    }
    Ok(files)
}

/// Every tool takes a file by its name or described, and offers the likelier of the two.
pub(crate) fn take_either(parameters: &mut Value) {
    if let Some(file) = parameters.pointer_mut("/properties/files/items") {
        *file = json!({ "anyOf": [schema()["items"], names()["items"]] });
    }
}

/// The latest file that the run has fetched under this name, or from this path.
async fn fetched(step: &mut Step<'_>, name: &str) -> Result<Option<FileId>> {
    let name = name.rsplit('/').next().unwrap_or_default();
    for message in step.run.progress.fetched.clone().into_iter().rev() {
        if let Some(file) = step.tx.files_of(message).await?.into_iter().find(|file| file.name == name) {
            return Ok(Some(file.id));
        }
    }
    Ok(None)
}
