//! Where a bot got what it is about to remember. Code works this out from the sources of its context, since a model
//! that a page has talked round would not say.

use baton_kernel::venue;
use std::collections::BTreeSet;

use async_trait::async_trait;
use baton_kernel::gate::{WayOut, addresses};
use baton_kernel::runtime::Step;
use baton_ports::content::Origin;
use baton_ports::label::{Audience, Label};
use baton_ports::text;
use baton_store::{Cause, Voucher};
use baton_store::{Result, Source, keywords};

/// How a model refers to whoever told it, which is no sign of another source.
const TELLER: &str = "user person prefer like want said ask";

/// A memory write as a way out: into every later prompt.
pub(super) struct Fact<'a>(pub &'a str);

/// What such a write is labelled with.
pub(super) struct Provenance {
    pub audience: Audience,
    pub origin: Option<String>,
}

#[async_trait]
impl<'w> WayOut<Step<'w>> for Fact<'_> {
    type Passed = Provenance;
    type Stop = baton_store::Error;

    async fn check(self, step: &mut Step<'w>) -> Result<Provenance> {
        let Label { mut audience, outside } = step.label().await?;
        // What they themselves say in the terminal is the team's, whatever else of theirs the thread holds.
        let is_console =
            venue::is_own_console(&step.snapshot.fleet, &step.thread.address, &step.trigger.requester);
        if is_console && audience.is_private() && of(step, self.0, String::new()).await?.is_none() {
            audience = Audience::Members;
        }
        let origin = match outside {
            Some(first) => of(step, self.0, first).await?,
            None => None,
        };
        Ok(Provenance { audience, origin })
    }
}

/// `None` if the asker's own message states it. `first` is the first outside text that the bot has read.
async fn of(step: &mut Step<'_>, text: &str, first: String) -> Result<Option<String>> {
    let mut said = keywords(&format!("{TELLER} {}", step.trigger.requester.name));
    let inputs = step.tx.inputs(step.run.id).await?.into_iter().filter_map(|input| input.message);
    let handed = step.trigger.message.filter(|_| matches!(step.run.cause, Cause::Handoff { .. }));
    for message in inputs.chain(handed) {
        let message = step.tx.message(message).await?;
        if message.source == Source::Person {
            said.extend(keywords(&message.text));
        }
    }
    let foreign: BTreeSet<String> = &keywords(text) - &said;
    let mut is_stated = foreign.is_empty();
    // An address can be put together from a person's words.
    for address in baton_language::addresses::find(text) {
        is_stated &= addresses::voucher(step.tx, step.thread.id, address).await? == Voucher::Given;
    }
    if is_stated {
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
    let likeliest = sources.into_iter().max_by_key(|(shared, read, _)| (*shared, *read));
    Ok(Some(likeliest.filter(|(shared, read, _)| *shared > 0 || *read).map_or(first, |(.., source)| source)))
}
