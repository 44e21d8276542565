//! The `files` argument: files of the thread or fetched from the computer by name, or new text files.

use baton_kernel::runtime::{Refusal, Step};
use baton_ports::text;
use baton_protocol::File;
use baton_store::{Cause, Task};
use baton_store::{FileId, Owner, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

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
                let found = find(step, &name).await?;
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

async fn find(step: &mut Step<'_>, name: &str) -> Result<Option<FileId>> {
    let own = super::own_task(step).cloned();
    let mut found = fetched(step, name).await?;
    if let (None, Some(brief)) = (found, own.as_ref().and_then(|task| task.brief.files)) {
        found = step.tx.files_of(brief).await?.into_iter().find(|file| file.name == name).map(|file| file.id);
    }
    if found.is_none() {
        found = came_back(step).await?.into_iter().rfind(|(_, returned)| returned == name).map(|(id, _)| id);
    }
    // A helper has what it was given, and nothing else.
    if found.is_some() || own.is_some_and(|task| matches!(task.owner, Owner::Helper(_))) {
        return Ok(found);
    }
    found = step.tx.file_named(step.thread.id, name).await?;
    // What came back for an earlier request here, unless a guest may be reading now.
    match step.tx.thread_at(&super::owner::aside_of(step.thread.id)).await? {
        Some(aside) if found.is_none() && step.venue().is_for_members() => {
            step.tx.file_named(aside.id, name).await
        }
        _ => Ok(found),
    }
}

/// The files of the tasks that this run gave out, or has been woken to tell of.
async fn came_back(step: &mut Step<'_>) -> Result<Vec<(FileId, String)>> {
    let tasks = step.tx.tasks_of(step.trigger.id).await?.into_iter();
    let is_its = |task: &Task| {
        task.creator == Some(step.run.id)
            || step.run.cause == Cause::TaskEnded { task: task.id }
            || step.run.progress.also_ended.contains(&task.id)
    };
    Ok(tasks.filter(is_its).flat_map(|task| task.brief.returned).collect())
}

/// What a run has attached, and what has come back to it, goes back with its task's result. Of two files
/// with one name, the later does.
pub(super) async fn to_return(step: &mut Step<'_>, task: &Task) -> Result<Vec<(FileId, String)>> {
    let mut files = [task.brief.returned.clone(), came_back(step).await?].concat();
    for message in step.run.progress.fetched.clone() {
        files.extend(step.tx.files_of(message).await?.into_iter().map(|file| (file.id, file.name)));
    }
    let latest: BTreeMap<String, FileId> = files.into_iter().map(|(id, name)| (name, id)).collect();
    Ok(latest.into_iter().take(MAX_FILES).map(|(name, id)| (id, name)).collect())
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
