//! Where a bot got what it is about to remember. Code works this out from the prompt, since a model
//! that a page has talked round would not say.

use std::collections::BTreeSet;

use baton_kernel::runtime::Step;
use baton_ports::text;
use baton_store::{Body, Result, Source, keywords};

use crate::tasks;

/// Starts the source of a fence around a marked entry, which passes its mark on.
pub(super) const REMEMBERED: &str = "your memory, from ";
/// How a model refers to whoever told it, which is no sign of another source.
const TELLER: &str = "user person prefer like want said ask";

/// `None` if it is the person's word, or the bot's own thought with no data behind it.
pub(super) async fn of(step: &mut Step<'_>, text: &str) -> Result<Option<String>> {
    let mut said = keywords(&format!("{TELLER} {}", step.trigger.requester.name));
    for message in step.tx.inputs(step.run.id).await?.into_iter().filter_map(|input| input.message) {
        let message = step.tx.message(message).await?;
        if message.source == Source::Person {
            said.extend(keywords(&message.text));
        }
    }
    let foreign: BTreeSet<String> = &keywords(text) - &said;
    if foreign.is_empty() {
        return Ok(None);
    }
    // Each source with the words that it shares, and whether this run itself read it. The last of equals wins.
    let shared = |text: &str| keywords(text).intersection(&foreign).count();
    let mut sources: Vec<(usize, bool, String)> = Vec::new();
    let prefix = step.tx.conversation(step.run.conversation).await?.prefix;
    sources.extend(prefix.summary.map(|summary| (shared(&summary), false, "a summary".to_owned())));
    let restated = fences(prefix.memory.as_deref().unwrap_or_default());
    sources.extend(restated.map(|(source, data)| (shared(data), false, name(source))));
    for entry in step.tx.entries(step.run.conversation, prefix.first).await? {
        let (Body::User { text, .. } | Body::ToolResult { text, .. }) = &entry.body else { continue };
        for (source, data) in fences(text) {
            // Marked memory and the thread's earlier posts are there in every run, read or not.
            let is_background = source.starts_with(REMEMBERED)
                || (entry.message.is_some() && !source.starts_with("the file"));
            sources.push((shared(data), entry.run == step.run.id && !is_background, name(source)));
        }
    }
    for page in step.tx.pages_of(step.run.id).await? {
        sources.push((shared(&page.text), true, text::line(&format!("the page {}", page.url), 200)));
    }
    // The bot that wrote a task's goal may have read anything.
    if let Some((task, giver)) =
        tasks::own_task(step).and_then(|task| Some((task, task.brief.assigned_by.as_ref()?)))
    {
        sources.insert(0, (shared(&task.goal), true, format!("a task from {giver}")));
    }
    let likeliest = sources.into_iter().max_by_key(|(shared, read, _)| (*shared, *read));
    Ok(likeliest.filter(|(shared, read, _)| *shared > 0 || *read).map(|(.., source)| source))
}

/// Each fence's source and data. No data can hold a tag of its own.
fn fences(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let opened = text.split("<data from=\"").skip(1).filter_map(|rest| rest.split_once("\">\n"));
    opened.map(|(source, rest)| (source, rest.split("</data>").next().unwrap_or_default()))
}

/// Without the time that ends some.
fn name(source: &str) -> String {
    let source = source.strip_prefix(REMEMBERED).unwrap_or(source);
    let timed = source.rsplit_once(", ").filter(|(_, time)| time.parse::<baton_protocol::Time>().is_ok());
    timed.map_or(source, |(name, _)| name).to_owned()
}
