//! A new post: route it, log it, and queue the runs that it wakes.

use std::collections::HashMap;

use baton_config::{Listen, Role};
use baton_protocol::{File, Name, Post, UserId};
use baton_store::{
    Cause, ConnectionId, EventId, Fetch, Message, NewMessage, NewTrigger, Requester, Result, Run, RunState,
    Source, Thread, Trigger, TriggerId, Wait,
};

use super::admit::{self, Admission};
use super::{opt_out_mark, post_key};
use crate::api::{self, PLATFORM};
use crate::commands::{Command, Given};
use crate::crew::Crew;
use crate::outbox::ReplyTo;
use crate::route::{Heard, Place, Route, Why, route};
use crate::run::{self, Ending, Step};
use crate::runtime::Work;
use crate::{people, routine, text};

/// In bytes. Well above any platform's limit, so only the API can meet it.
pub(crate) const MAX_TEXT: usize = 256 * 1024;

pub(crate) struct Arrival {
    pub post: Post,
    pub from: Requester,
    /// `None` for the API.
    pub via: Option<ConnectionId>,
    /// Files that came with the post, and need no download.
    pub files: Vec<File>,
}

impl Arrival {
    pub fn from_platform(crew: &Crew, via: &ConnectionId, post: Post) -> Self {
        let from = people::identify(&crew.fleet, &via.platform, &post.author);
        Self { post, from, via: Some(via.clone()), files: Vec::new() }
    }
}

/// Gives the trigger that will answer the post, if any will.
pub(crate) async fn accept_post(work: &mut Work, arrival: Arrival) -> Result<Option<TriggerId>> {
    let Arrival { post, from, via, .. } = &arrival;
    let key = post_key(&post.address, &post.id);
    let accounts = accounts(work, via.as_ref()).await?;
    let seen = work.event(&key).await?;
    if let Some(seen) = &seen {
        // The first copy may have come before the account that it mentions had ever signed in.
        let ours = |user: &UserId| via.as_ref().is_some_and(|via| accounts.get(user) == Some(&via.bot));
        let passed_over = Why::ALL.iter().any(|why| why.outcome() == seen.outcome);
        if !(passed_over && post.mentions.iter().any(|mention| ours(&mention.user))) {
            return Ok(None);
        }
    }
    let thread = work.thread_at(&post.address).await?;
    let outcome = if accounts.contains_key(&post.author.id) {
        return work.record_event(&key, "skipped: the fleet wrote it").await.map(|_| None);
    } else if via.is_some() && work.is_marked(&opt_out_mark(&post.address.platform, &post.author.id)).await? {
        return work.record_event(&key, "skipped: its author opted out").await.map(|_| None);
    } else if post.author.is_bot {
        "skipped: a bot wrote it"
    } else {
        let crew = work.crew.clone();
        let route = decide(&crew, &arrival, &accounts, thread.as_ref());
        if from.role > Role::Guest && !matches!(route, Route::Skip(_)) {
            routine::person_seen(work).await?;
        }
        if let Some(room) =
            crew.room_at(&post.address).filter(|_| seen.is_none() && !matches!(route, Route::Command(_)))
        {
            routine::on_message(work, &key, room, post, from).await?;
        }
        match route {
            Route::Skip(why) => why.outcome(),
            Route::Command(command) => {
                let event = work.record_event(&key, "command").await?;
                let thread = work.open_thread(&post.address).await?;
                let message = log(work, &thread, Source::Command, post, from).await?;
                let given =
                    Given { event, thread: &thread, by: from, via: via.as_ref(), message: message.id };
                // Boxed, as it is large and every other post would carry it.
                let answer = Box::pin(command.run(work, &given)).await?;
                return reply_to(&arrival, &thread).notice(work, &answer).await.map(|()| None);
            }
            Route::Wake(bots) => match admit::admit(work, &arrival, bots).await? {
                Admission::Admitted(bots) => {
                    let names: Vec<&str> = bots.iter().map(|(bot, _)| bot.as_str()).collect();
                    let event = work.record_event(&key, &format!("woke {}", names.join(", "))).await?;
                    return wake(work, event, &arrival, bots).await;
                }
                Admission::Refused { outcome, notice } => {
                    if let Some(notice) = notice {
                        let thread = work.open_thread(&post.address).await?;
                        reply_to(&arrival, &thread).notice(work, &notice).await?;
                    }
                    outcome
                }
            },
        }
    };
    work.record_event(&key, outcome).await?;
    // What is said where no bot is involved is none of our business, and is not kept.
    if thread.is_some() || via.is_none() {
        let thread = work.open_thread(&post.address).await?;
        keep(work, &thread, &arrival, false).await?;
    }
    Ok(None)
}

/// The command that a post through the API would give.
pub(crate) fn command_in(crew: &Crew, arrival: &Arrival, thread: &Thread) -> Option<Command> {
    match decide(crew, arrival, &HashMap::new(), Some(thread)) {
        Route::Command(command) => Some(command),
        _ => None,
    }
}

fn decide(
    crew: &Crew,
    arrival: &Arrival,
    accounts: &HashMap<UserId, Name>,
    thread: Option<&Thread>,
) -> Route {
    let Post { address, text, mentions, continues, .. } = &arrival.post;
    let own_chat =
        crew.fleet.bots.get_key_value(address.channel.as_str()).filter(|_| address.platform == PLATFORM);
    let dm = arrival.via.as_ref().filter(|_| address.is_direct());
    let place = match (own_chat.map(|(bot, _)| bot).or(dm.map(|via| &via.bot)), crew.room_at(address)) {
        (Some(bot), _) => Place::Direct(bot),
        (None, Some(room)) => {
            Place::Room { room, listens: arrival.via.is_none() || (room.listen == Listen::All && !continues) }
        }
        (None, None) => Place::Channel,
    };
    let owner = thread.and_then(|thread| thread.owner.as_ref());
    route(&crew.fleet, &Heard { text, mentions, accounts, place, known: thread.is_some(), owner })
}

async fn accounts(work: &mut Work, via: Option<&ConnectionId>) -> Result<HashMap<UserId, Name>> {
    let Some(via) = via else { return Ok(HashMap::new()) };
    let mut connections = work.connections().await?;
    connections.retain(|connection| connection.id.platform == via.platform);
    // An account that has moved to another bot belongs to the one that is still in the fleet.
    connections
        .sort_by_key(|connection| (work.crew.fleet.bots.contains_key(&connection.id.bot), connection.live));
    Ok(connections
        .into_iter()
        .filter_map(|connection| Some((connection.account?.user, connection.id.bot)))
        .collect())
}

async fn wake(
    work: &mut Work,
    event: EventId,
    arrival: &Arrival,
    bots: Vec<(Name, Cause)>,
) -> Result<Option<TriggerId>> {
    let Arrival { post, from, via, .. } = arrival;
    let thread = work.open_thread(&post.address).await?;
    let context = post.continues && !work.has_conversations(thread.id).await?;
    let message = keep(work, &thread, arrival, context).await?;

    // The person's own unfinished turns here, which this message redirects or takes the baton from.
    let mut theirs = Vec::new();
    for run in work.open_runs_in(thread.id).await? {
        if run::is_turn(&run) && work.trigger(run.trigger_id).await?.requester.person == from.person {
            theirs.push(run);
        }
    }
    let in_room = work.crew.room_at(&thread.address).is_some();
    let mut trigger = None;
    let mut answering = None;
    for (bot, cause) in bots {
        let same_turn = |run: &&Run| match cause {
            Cause::ToOwner => run::holds_baton(run),
            _ => run.bot == bot && (!in_room || run::holds_baton(run) == (cause == Cause::Addressed)),
        };
        if let Some(run) = theirs.iter().rfind(same_turn) {
            work.add_input(run.id, Some(message.id), None).await?;
            // The message may change what is wanted, so the run looks at it first.
            if run.waiting_for.is_some_and(Wait::is_for_person) {
                work.wake_run(run.id).await?;
            }
            answering.get_or_insert(run.trigger_id);
            continue;
        }
        if in_room && cause == Cause::Addressed {
            for run in theirs.extract_if(.., |run| run::holds_baton(run)).collect::<Vec<_>>() {
                Box::pin(Step::of(work, run).await?.end(Ending::Superseded(bot.clone()))).await?;
            }
        }
        let trigger = match &trigger {
            Some(trigger) => trigger,
            None => {
                let (thread, message, connection) = (thread.id, Some(message.id), via.as_ref());
                let new = NewTrigger { event, thread, message, requester: from, connection, routine: None };
                trigger.insert(work.add_trigger(new).await?)
            }
        };
        let run = run::enqueue(work, trigger, &thread, &bot, cause).await?;
        work.add_input(run.id, Some(message.id), None).await?;
        if run.state == RunState::Behind {
            tell_if_held_up(work, trigger, &thread, &run).await?;
        }
    }
    Ok(trigger.map(|trigger| trigger.id).or(answering))
}

/// A wait for a person can be long, and those behind it would take the silence for a fault.
async fn tell_if_held_up(work: &mut Work, trigger: &Trigger, thread: &Thread, run: &Run) -> Result<()> {
    let waits = |ahead: &Run| ahead.lane == run.lane && ahead.waiting_for.is_some_and(Wait::is_for_person);
    let Some(ahead) = work.open_runs_in(thread.id).await?.into_iter().find(waits) else { return Ok(()) };
    let notice = format!("{} is {}. Your message comes after that.", ahead.bot, api::doing(&ahead));
    ReplyTo::trigger(work, trigger, thread.clone()).await?.notice(work, &notice).await
}

/// Logs the post with its files, and asks the connection for what is still on the platform.
async fn keep(work: &mut Work, thread: &Thread, arrival: &Arrival, context: bool) -> Result<Message> {
    let Arrival { post, from, via, files } = arrival;
    let source = if post.author.is_bot { Source::Outsider } else { Source::Person };
    let message = log(work, thread, source, post, from).await?;
    for file in files {
        work.add_file(message.id, file, None).await?;
    }
    if let Some(connection) = via.clone().filter(|_| context || !post.attachments.is_empty()) {
        let (attachments, asked_at) = (post.attachments.clone(), work.now());
        work.add_fetch(&Fetch { message: message.id, connection, context, attachments, asked_at }).await?;
    }
    Ok(message)
}

/// Adds a post to a thread's log, unless it is there already.
pub(crate) async fn log(
    work: &mut Work,
    thread: &Thread,
    source: Source,
    post: &Post,
    from: &Requester,
) -> Result<Message> {
    if let Some(logged) = work.message_in(thread.id, &post.id).await? {
        return Ok(logged);
    }
    let text = work.crew.scrub(&text::clip(&post.text, MAX_TEXT));
    let new = NewMessage {
        post: Some(&post.id),
        person: Some(&from.person),
        audience: thread.address.is_direct().then_some(&from.person),
        sent_at: Some(post.sent_at),
        ..NewMessage::new(source, &from.name, &text)
    };
    work.add_message(thread, new).await
}

fn reply_to(arrival: &Arrival, thread: &Thread) -> ReplyTo {
    ReplyTo::post(thread.clone(), &arrival.from, arrival.via.clone(), arrival.post.id.clone())
}
