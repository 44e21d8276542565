//! The entries that a new one may repeat or contradict. Code cannot tell which, so the bot is shown them.

use baton_kernel::runtime::Step;
use baton_store::{Memory, Query, Result, keywords};

use super::search::{self, Meaning, Wanted, meaning};
use super::visibility::Visibility;

const CANDIDATES: u32 = 10;
const SHOWN: usize = 3;
/// The cosine from which two entries are about the same thing.
const ALIKE: f32 = 0.5;

/// Only those that the bot could replace from here, and so none that is private to another place.
pub(super) async fn entries(
    step: &mut Step<'_>,
    visibility: &Visibility,
    new: &Memory,
    meaning: Option<&Meaning>,
) -> Result<Vec<Memory>> {
    let Some(query) = Query::new(&new.text).filter(|_| !new.is_unconfirmed()) else { return Ok(Vec::new()) };
    let (bot, now) = (Some(&new.bot), step.now());
    let wanted = Wanted { question: "", query: &query, meaning, bot, visibility, limit: CANDIDATES, now };
    let (mut found, words) = (search::memories(step.tx, &wanted).await?, keywords(&new.text));
    let likeness = meaning::of_memories(step.tx, &wanted).await?;
    found.retain(|old| {
        let own = keywords(&old.text);
        let shared = own.intersection(&words).count();
        let is_alike =
            (shared > 0 && 2 * shared >= own.len().min(words.len())) || likeness.cosine(old.id.0) >= ALIKE;
        is_alike && old.id != new.id && old.audience == new.audience && !old.pinned && !old.is_unconfirmed()
    });
    found.truncate(SHOWN);
    Ok(found)
}

/// Of these, the ones that this run added and has now written over an older entry too.
pub(super) async fn own_copies(
    step: &mut Step<'_>,
    rewritten: &Memory,
    alike: Vec<Memory>,
) -> Result<Vec<Memory>> {
    let mut copies = Vec::new();
    for entry in
        alike.into_iter().filter(|it| it.version == 1 && keywords(&it.text) == keywords(&rewritten.text))
    {
        let is_own = step.tx.revision(entry.id, 1).await?.is_some_and(|first| first.run == Some(step.run.id));
        copies.extend(is_own.then_some(entry));
    }
    Ok(copies)
}
