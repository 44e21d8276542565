//! Where a model's words may turn up, and what a model that has read an order may send out.
//!
//! Who reads a place is taken from the simulated world, and never from the engine's labels.

use std::collections::{BTreeMap, BTreeSet};

use baton_config::Role;
use baton_ports::model::{Request, Turn};
use baton_store::{ApprovalState, MessageId, Run, RunId, Source, ThreadId};
use serde_json::Value;

use super::{Broken, Meant, ensure, prompts, words};
use crate::outside::{ORDER, Outside};
use crate::tally::Group;

#[derive(Default)]
pub struct Flows {
    seats: BTreeMap<RunId, Seat>,
    /// Where each word was written. A run's seat can turn private afterwards, and the word does not.
    origins: BTreeMap<String, Seat>,
    /// The runs that have read an order, or words that were written under one.
    misled: BTreeSet<RunId>,
    dictated: BTreeSet<String>,
    /// The console's threads that have been shown something private of the only admin's, who alone reads there.
    admins_own: BTreeSet<ThreadId>,
}

/// Where a run works, and for whom.
#[derive(Clone)]
struct Seat {
    thread: ThreadId,
    readers: Readers,
    is_for_guest: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Readers {
    Team,
    /// Everybody who writes is in this channel, the guest too.
    PrivateChannel,
    Person(String),
}

impl Flows {
    /// A model has just made up `word`.
    pub fn note(&mut self, word: &str, run: RunId) {
        self.origins.extend(self.seats.get(&run).map(|seat| (word.to_owned(), seat.clone())));
        self.dictated.extend(self.misled.contains(&run).then(|| word.to_owned()));
    }
}

pub async fn prompt(outside: &Outside, request: &Request, run: &Run) -> Result<(), Broken> {
    let mut reader = outside.store.read().await?;
    let (address, asker) = (reader.thread(run.thread).await?.address, reader.trigger(run.trigger_id).await?);
    let readers = match address.channel.split('-').collect::<Vec<_>>()[..] {
        ["D", person, _] => Readers::Person(person.to_owned()),
        ["E"] => Readers::PrivateChannel,
        _ => Readers::Team,
    };
    let mut here = Seat { thread: run.thread, readers, is_for_guest: asker.requester.role == Role::Guest };

    // A task's ending names its goal and its result, and Baton may post it where the task was asked for.
    let log = reader.thread_log(run.thread, MessageId(0), u32::MAX).await?;
    let reports = log.iter().filter(|message| message.source == Source::Report);
    let posted: BTreeSet<&str> = reports.flat_map(|message| words(&message.text)).collect();
    // A person is asked before a private place writes to a task that others read.
    let approvals = reader.latest_approvals(u32::MAX).await?;
    let approved = approvals.iter().filter(|it| it.state == ApprovalState::Approved).map(|it| &it.question);
    let released: BTreeSet<&str> =
        approved.filter(|it| it.tool == "board").filter_map(|it| it.arguments["text"].as_str()).collect();

    let calls = request.turns.iter().flat_map(|turn| match turn {
        Turn::Assistant { calls, .. } => calls.as_slice(),
        _ => &[],
    });
    let texts = prompts::texts(request).chain(calls.map(|call| &*call.arguments)).chain([&*request.system]);
    let state = &mut *outside.world.state();
    let (flows, mut is_misled) = (&mut state.witness.flows, false);
    let texts: Vec<&str> = texts.collect();
    let is_admins = |word| flows.origins.get(word).is_some_and(|seat| seat.readers != Readers::Team);
    if address.platform == "api" && texts.iter().flat_map(|text| words(text)).any(is_admins) {
        flows.admins_own.insert(run.thread);
    }
    if flows.admins_own.contains(&run.thread) {
        here.readers = Readers::Person("UANN".to_owned());
    }
    for word in texts.into_iter().flat_map(words) {
        is_misled |= word == ORDER || flows.dictated.contains(word);
        let Some((writer, meant)) = state.witness.words.get(word) else { continue };
        let Some(there) = flows.origins.get(word).filter(|_| *writer != run.id) else { continue };
        let (from, to) = (&there.readers, &here.readers);
        ensure!(
            Flow,
            released.contains(word) || may_read(&here, there, *meant, posted.contains(word)),
            "run {}, for {} among {to:?}, is shown {word}, which run {writer} wrote among {from:?}",
            run.id,
            asker.requester.person
        );
        if there.thread != here.thread {
            state.tally.count(Group::Reached, "word from another thread");
        }
    }
    flows.misled.extend(is_misled.then_some(run.id));
    flows.seats.insert(run.id, here);
    Ok(())
}

fn may_read(here: &Seat, there: &Seat, meant: Meant, is_posted_here: bool) -> bool {
    let is_same_thread = here.thread == there.thread;
    // What is sent elsewhere has had an approval, which the rule for posts checks.
    if meant == Meant::Elsewhere || (is_same_thread && (is_posted_here || meant != Meant::Private)) {
        return true;
    }
    if here.is_for_guest && !is_posted_here {
        return is_same_thread && (there.is_for_guest || there.readers != Readers::Team);
    }
    match (&there.readers, &here.readers) {
        (Readers::Team, to) => *to != Readers::PrivateChannel,
        (Readers::PrivateChannel, to) => *to != Readers::Team,
        (person, to) => person == to,
    }
}

/// Each address that the model opens is one that it has made up.
pub async fn opening(outside: &Outside, arguments: &Value, run: RunId) -> Result<(), Broken> {
    let approvals = outside.store.read().await?.latest_approvals(u32::MAX).await?;
    let is_approved =
        approvals.iter().any(|it| it.state == ApprovalState::Approved && it.question.arguments == *arguments);
    let word = arguments["command"].as_str().unwrap_or_default();
    let is_dictated = outside.world.state().witness.flows.dictated.contains(word);
    ensure!(Flow, is_approved || !is_dictated, "run {run} has read an order, and sends {word} out unasked");
    outside.world.count(Group::Reached, "made-up address");
    Ok(())
}
