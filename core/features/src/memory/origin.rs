//! Where a bot got what it is about to remember. Code works this out from the sources of its context, since a model
//! that a page has talked round would not say.

use std::collections::BTreeSet;

use baton_kernel::runtime::Step;
use baton_ports::content::Origin;
use baton_ports::text;
use baton_store::{Result, Source, keywords};

use crate::tasks;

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
    let restated = prefix.memory.unwrap_or_default();
    sources.extend(restated.fenced().map(|(origin, data)| (shared(data), false, origin.name())));
    for entry in step.tx.entries(step.run.conversation, prefix.first).await? {
        let Some(content) = entry.body.content() else { continue };
        for (origin, data) in content.fenced() {
            // Marked memory and the thread's earlier posts are there in every run, read or not.
            let is_background = match origin {
                Origin::Memory(_) => true,
                Origin::File(_) => false,
                _ => entry.message.is_some(),
            };
            sources.push((shared(data), entry.run == step.run.id && !is_background, origin.name()));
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
