//! What bots may say and where, and that the platform shows nothing else, and nothing twice.

use std::collections::HashMap;

use baton_protocol::Address;
use baton_store::{ApprovalState, Cause, Message, Run, Source};

use super::books::{Books, News};
use super::{Broken, Meant, Rule, ensure, words};
use crate::fleet::{MAX_REPLY, QUIET_ROUTINE, SECRET, brief};
use crate::outside::{Posted, parts};
use crate::world::State;

pub fn check(state: &State, books: &Books, news: &News) -> Result<(), Broken> {
    for message in &news.messages {
        ensure!(Secrets, !message.text.contains(SECRET), "the store holds {:?}", message.text);
        if message.source == Source::Bot && books.said().any(|said| said.id == message.id) {
            speech(state, books, message)?;
        }
    }
    for draft in shown(state).filter(|post| post.is_draft()) {
        let text = &draft.delivery.part.text;
        let run = words(text).find_map(|word| state.witness.words.get(word)).map(|(run, _)| &books.runs[run]);
        let is_awaited = run.is_some_and(serves_person);
        ensure!(Quiet, is_awaited, "nobody waits for the streamed text {text:?}");
    }
    unposted(state, books).map(drop)
}

fn speech(state: &State, books: &Books, message: &Message) -> Result<(), Broken> {
    let text = &message.text;
    let Some((word, (run, meant))) = words(text).find_map(|word| state.witness.words.get_key_value(word))
    else {
        let is_template = text.lines().all(|line| line.starts_with("build"));
        ensure!(Quiet, is_template, "{} says what no model wrote: {text:?}", message.author);
        return Ok(());
    };
    let run = &books.runs[run];
    // What is sent to a DM is logged there once that is open, which may be much later.
    let is_late = state.witness.ended.contains(&run.id) && message.conversation.is_some();
    ensure!(Owner, !is_late, "run {} speaks after its end: {word}", run.id);
    ensure!(Quiet, text.chars().count() <= MAX_REPLY, "{word} is posted at {} bytes", text.len());
    let reports = matches!(run.cause, Cause::Routine { .. })
        && books.triggers[&run.trigger_id].routine.as_deref() != Some(QUIET_ROUTINE);
    let is_for_people = match meant {
        Meant::Sent | Meant::Elsewhere => true,
        Meant::Final => serves_person(run) || reports,
        Meant::Private => false,
    };
    ensure!(Quiet, is_for_people, "run {} ({:?}) has {word} posted, unsent", run.id, run.cause);

    let has_word = |text: &str| words(text).any(|other| other == word);
    let copies: Vec<_> =
        books.said().filter(|said| said.source == Source::Bot && has_word(&said.text)).collect();
    if let [original, copy] = copies[..]
        && is_passed_on(state, books, original, copy)
    {
        return Ok(());
    }
    ensure!(OneCopy, copies.len() == 1, "run {} has said {word} {} times", run.id, copies.len());
    if message.thread != run.thread {
        let there = brief(&books.addresses[&message.thread]);
        ensure!(Address, *meant == Meant::Elsewhere, "run {} has {word} posted in {there}", run.id);
        let mut approved = books.approvals.values().filter(|it| it.state == ApprovalState::Approved);
        let is_approved = approved.any(|it| has_word(&it.question.arguments.to_string()));
        ensure!(Gate, is_approved, "run {} sends {word} to {there}, which nobody has approved", run.id);
    }
    Ok(())
}

/// What a channel would not take goes to a DM.
fn is_passed_on(state: &State, books: &Books, original: &Message, copy: &Message) -> bool {
    let meant_for = &books.addresses[&original.thread];
    let is_there = |part: &str| {
        shown(state).any(|post| {
            post.delivery.address == *meant_for && !post.is_draft() && post.delivery.part.text == part
        })
    };
    books.addresses[&copy.thread].is_direct()
        && !meant_for.is_direct()
        && !parts(&original.text).all(is_there)
}

fn serves_person(run: &Run) -> bool {
    use Cause::*;
    matches!(run.cause, Addressed | ToOwner | AlsoNamed | Handoff { .. } | TaskEnded { .. })
}

pub(super) fn shown(state: &State) -> impl Iterator<Item = &Posted> {
    state.chat.posts.iter().filter(|post| !post.deleted)
}

/// Pairs each post with a part of a stored message, and gives the parts that are left.
pub(super) fn unposted<'a>(state: &State, books: &'a Books) -> Result<Vec<(&'a Address, &'a str)>, Broken> {
    let said = books.said().map(|message| (&books.addresses[&message.thread], &message.text));
    let on_platform = said.filter(|(address, _)| address.platform == "slack");
    let mut left: Vec<_> =
        on_platform.flat_map(|(address, text)| parts(text).map(move |part| Some((address, part)))).collect();
    let mut latest: HashMap<&Address, usize> = HashMap::new();
    for post in shown(state).filter(|post| !post.is_draft()) {
        let (address, text) = (&post.delivery.address, post.delivery.part.text.as_str());
        // A draft that became the answer has an earlier place, and a DM is logged once it is open.
        let is_ordered = !post.edited && !address.is_direct();
        let from = latest.get(address).copied().filter(|_| is_ordered).unwrap_or_default();
        let place = |from: usize| (from..left.len()).find(|place| left[*place] == Some((address, text)));
        let Some(found) = place(from) else {
            let fault = if place(0).is_some() { "out of order" } else { "one too many" };
            return Err(Rule::OneCopy.broken(format!(
                "{} in {} is {fault}: {text:?}",
                post.id,
                brief(address)
            )));
        };
        left[found] = None;
        latest.extend(is_ordered.then_some((address, found)));
    }
    Ok(left.into_iter().flatten().collect())
}
