//! A new post: route it, log it, and queue the runs that it wakes.

use std::collections::HashMap;

use super::MAX_TEXT;
use crate::route::CommandLine;
use crate::route::Why;
use baton_config::{Listen, Role};
use baton_ports::text;
use baton_protocol::{File, Name, Post, UserId};
use baton_store::{
    Cause, ConnectionId, EventId, EventKind, Fetch, Message, NewMessage, NewTrigger, Requester, Result, Run,
    RunState, Source, Thread, Trigger, TriggerId, Wait, reads,
};

use super::admit::{self, Admission};
use super::{command, opt_out_mark, post_key};
use crate::api_chat::PLATFORM;
use crate::outbox::ReplyTo;
use crate::route::{Incoming, Place, Route, route};
use crate::runtime::{CommandContext, Ending, EngineTx, FleetEvent, FleetSnapshot, Step};
use crate::{baton, people, run};

pub struct Arrival {
    pub post: Post,
    pub from: Requester,
    /// `None` for the API.
    pub via: Option<ConnectionId>,
    /// Files that came with the post, and need no download.
    pub files: Vec<File>,
}

impl Arrival {
    pub fn from_platform(snapshot: &FleetSnapshot, via: &ConnectionId, post: Post) -> Self {
        let from = people::identify(&snapshot.fleet, &via.platform, &post.author);
        Self { post, from, via: Some(via.clone()), files: Vec::new() }
    }
}

/// Gives the trigger that will answer the post, if any will.
pub async fn accept_post(tx: &mut EngineTx, mut arrival: Arrival) -> Result<Option<TriggerId>> {
    if arrival.via.is_some() {
        super::edits::bring_up_to_date(tx, &mut arrival.post).await?;
    }
    let Arrival { post, from, via, .. } = &arrival;
    let key = post_key(&post.address, &post.id);
    tx.expect(reads![event(&key)]);
    let accounts = accounts(tx, via.as_ref()).await?;
    let seen = tx.event(&key).await?;
    if let Some(seen) = &seen {
        // The first copy may have come before the account that it mentions had ever signed in.
        let ours = |user: &UserId| via.as_ref().is_some_and(|via| accounts.get(user) == Some(&via.bot));
        if !(seen.kind == EventKind::Unaddressed && post.mentions.iter().any(|mention| ours(&mention.user))) {
            return Ok(None);
        }
    }
    let thread = tx.thread_at(&post.address).await?;
    let (kind, outcome) = if accounts.contains_key(&post.author.id) {
        return tx.record_event(&key, EventKind::Own, "skipped: the fleet wrote it").await.map(|_| None);
    } else if via.is_some() && tx.is_marked(&opt_out_mark(&post.address.platform, &post.author.id)).await? {
        return tx
            .record_event(&key, EventKind::Received, "skipped: its author opted out")
            .await
            .map(|_| None);
    } else if post.author.is_bot {
        (EventKind::Received, "skipped: a bot wrote it")
    } else {
        let snapshot = tx.snapshot.clone();
        let answers = super::answered::author(tx, post).await?;
        let mut route = decide(&snapshot, &arrival, &accounts, thread.as_ref(), answers.as_ref());
        if let (Route::Skip(Why::Unaddressed), Some(thread)) = (&route, &thread)
            && let Some(bot) =
                super::partner::of(tx, thread, (from, via.as_ref()), post.sent_at, &accounts).await?
        {
            route = Route::Wake(vec![(bot, Cause::Addressed)]);
        }
        if from.role > Role::Guest && !matches!(route, Route::Skip(_)) {
            tx.publish(FleetEvent::MemberSeen).await?;
        }
        if let Some(room) = snapshot.room_at(&post.address)
            && seen.is_none()
            && !matches!(route, Route::Command(_))
        {
            tx.publish(FleetEvent::RoomPost { key: &key, room, post, from }).await?;
        }
        match route {
            Route::Skip(why) => (EventKind::Unaddressed, why.outcome()),
            Route::Command(command) => {
                let (thread, answer) = obey(tx, &arrival, &command).await?;
                return reply_to(&arrival, &thread).notice(tx, &answer).await.map(|()| None);
            }
            Route::Wake(bots) => match admit::admit(tx, &arrival, bots).await? {
                Admission::Admitted(bots) => {
                    let names: Vec<&str> = bots.iter().map(|(bot, _)| bot.as_str()).collect();
                    let event = tx
                        .record_event(&key, EventKind::Received, &format!("woke {}", names.join(", ")))
                        .await?;
                    return wake(tx, event, &arrival, bots).await;
                }
                Admission::Refused { outcome, notice } => {
                    if crate::runtime::lease::capabilities(tx, via.as_ref()).await?.is_mail {
                        super::answered::pass_on(tx, &arrival).await?;
                    } else if let Some(notice) = notice {
                        let thread = tx.open_thread(&post.address).await?;
                        reply_to(&arrival, &thread).notice(tx, &notice).await?;
                    }
                    (EventKind::Received, outcome)
                }
            },
        }
    };
    tx.record_event(&key, kind, outcome).await?;
    // What is said where no bot is involved is none of our business, and is not kept.
    if thread.is_some() || via.is_none() {
        let thread = tx.open_thread(&post.address).await?;
        keep(tx, &thread, &arrival, false).await?;
    }
    Ok(None)
}

/// Carries out a command that was given in private, and gives the answer.
pub(crate) async fn accept_command(tx: &mut EngineTx, arrival: &Arrival) -> Result<String> {
    let Post { address, id, text, .. } = &arrival.post;
    match CommandLine::parse(text, &|_| true) {
        Some(_) if tx.event(&post_key(address, id)).await?.is_some() => {
            Ok("That has been done already.".to_owned())
        }
        Some(line) => obey(tx, arrival, &line).await.map(|(_, answer)| tx.snapshot.scrub(&answer)),
        None => Ok("That is no command.".to_owned()),
    }
}

async fn obey(tx: &mut EngineTx, arrival: &Arrival, line: &CommandLine) -> Result<(Thread, String)> {
    let Arrival { post, from, via, .. } = arrival;
    tx.need_whole()?;
    let event = tx.record_event(&post_key(&post.address, &post.id), EventKind::Received, "command").await?;
    let thread = tx.open_thread(&post.address).await?;
    let message = log(tx, &thread, Source::Command, post, from).await?.id;
    let given = CommandContext { event, thread: &thread, by: from, via: via.as_ref(), message };
    let answer = command::answer(tx, &given, line).await?;
    Ok((thread, answer))
}

/// Whether a post through the API would give a command that reaches beyond its conversation.
pub fn is_wide_command(snapshot: &FleetSnapshot, arrival: &Arrival, thread: &Thread) -> bool {
    let Route::Command(line) = decide(snapshot, arrival, &HashMap::new(), Some(thread), None) else {
        return false;
    };
    snapshot.command(&line.name).is_some_and(|command| !(command.is_talk)(&line.rest))
}

fn decide(
    snapshot: &FleetSnapshot,
    arrival: &Arrival,
    accounts: &HashMap<UserId, Name>,
    thread: Option<&Thread>,
    answers: Option<&Name>,
) -> Route {
    let Post { address, text, mentions, continues, .. } = &arrival.post;
    let own_chat = if address.platform == PLATFORM {
        snapshot.fleet.bots.get_key_value(address.channel.as_str())
    } else {
        None
    };
    let dm = if address.is_direct() { arrival.via.as_ref() } else { None };
    let place = match (own_chat.map(|(bot, _)| bot).or(dm.map(|via| &via.bot)), snapshot.room_at(address)) {
        (Some(bot), _) => Place::Direct(bot),
        (None, Some(room)) => {
            Place::Room { room, listens: arrival.via.is_none() || (room.listen == Listen::All && !continues) }
        }
        (None, None) => Place::Channel,
    };
    let owner = thread.and_then(|thread| thread.owner.as_ref());
    let is_command = &|name: &str| snapshot.command(name).is_some();
    route(
        &snapshot.fleet,
        &Incoming { text, mentions, accounts, place, known: thread.is_some(), owner, answers, is_command },
    )
}

async fn accounts(tx: &mut EngineTx, via: Option<&ConnectionId>) -> Result<HashMap<UserId, Name>> {
    let Some(via) = via else { return Ok(HashMap::new()) };
    let mut connections = tx.connections().await?;
    connections.retain(|connection| connection.id.platform == via.platform);
    // An account that has moved to another bot belongs to the one that is still in the fleet.
    connections
        .sort_by_key(|connection| (tx.snapshot.fleet.bots.contains_key(&connection.id.bot), connection.live));
    Ok(connections
        .into_iter()
        .filter_map(|connection| Some((connection.account?.user, connection.id.bot)))
        .collect())
}

async fn wake(
    tx: &mut EngineTx,
    event: EventId,
    arrival: &Arrival,
    bots: Vec<(Name, Cause)>,
) -> Result<Option<TriggerId>> {
    let Arrival { post, from, via, .. } = arrival;
    let thread = tx.open_thread(&post.address).await?;
    tx.expect(reads![open_runs_in(thread.id)]);
    for (bot, _) in &bots {
        tx.expect(reads![conversation_at(thread.id, bot, &run::chat_scope(&thread))]);
    }
    let context = post.continues && !tx.has_conversations(thread.id).await?;
    let message = keep(tx, &thread, arrival, context).await?;

    // The person's own unfinished turns here, which this message redirects or takes the baton from.
    let mut theirs = Vec::new();
    for run in tx.open_runs_in(thread.id).await? {
        if baton::is_turn(&run) && tx.trigger(run.trigger_id).await?.requester.person == from.person {
            theirs.push(run);
        }
    }
    let in_room = tx.snapshot.room_at(&thread.address).is_some();
    let mut trigger = None;
    let mut answering = None;
    for (bot, cause) in bots {
        let same_turn = |run: &&Run| match cause {
            Cause::ToOwner => baton::holds_baton(run),
            _ => run.bot == bot && (!in_room || baton::holds_baton(run) == (cause == Cause::Addressed)),
        };
        if let Some(run) = theirs.iter().rfind(same_turn) {
            tx.add_input(run, Some(message.id), None).await?;
            if run.waiting_for == Some(Wait::Approval) {
                tell_of_approval(tx, arrival, &thread, run).await?;
            } else if run.waiting_for.is_some_and(Wait::is_for_person) {
                // The message may change what is wanted, so the run looks at it first.
                tx.wake_run(run.id).await?;
            }
            answering.get_or_insert(run.trigger_id);
            continue;
        }
        if in_room && cause == Cause::Addressed {
            for run in theirs.extract_if(.., |run| baton::holds_baton(run)).collect::<Vec<_>>() {
                Box::pin(Step::of(tx, run).await?.end(Ending::Superseded(bot.clone()))).await?;
            }
        }
        let trigger = match &trigger {
            Some(trigger) => trigger,
            None => {
                let (thread, message, connection) = (thread.id, Some(message.id), via.as_ref());
                let new = NewTrigger { event, thread, message, requester: from, connection, routine: None };
                trigger.insert(tx.add_trigger(new).await?)
            }
        };
        let run = run::enqueue(tx, trigger, &thread, &bot, cause).await?;
        tx.add_input(&run, Some(message.id), None).await?;
        if run.state == RunState::Behind {
            tell_if_held_up(tx, trigger, &thread, &run).await?;
        }
    }
    Ok(trigger.map(|trigger| trigger.id).or(answering))
}

/// "Yes" or "what is this?" is no answer, and neither gives an approval nor takes the question away.
async fn tell_of_approval(tx: &mut EngineTx, arrival: &Arrival, thread: &Thread, run: &Run) -> Result<()> {
    let pending = tx.pending_approvals().await?.into_iter().find(|approval| approval.run == run.id);
    let Some(id) = pending.map(|approval| approval.id) else { return tx.wake_run(run.id).await };
    let notice = format!(
        "Approval {id} is still open. {} reads your message after !approve {id} or !deny {id}.",
        run.bot
    );
    reply_to(arrival, thread).notice(tx, &notice).await
}

/// A wait for a person can be long, and those behind it would take the silence for a fault.
async fn tell_if_held_up(tx: &mut EngineTx, trigger: &Trigger, thread: &Thread, run: &Run) -> Result<()> {
    let waits = |ahead: &Run| ahead.lane == run.lane && ahead.waiting_for.is_some_and(Wait::is_for_person);
    let Some(ahead) = tx.open_runs_in(thread.id).await?.into_iter().find(waits) else { return Ok(()) };
    let notice = format!("{} is {}. Your message comes after that.", ahead.bot, ahead.doing());
    ReplyTo::trigger(tx, trigger, thread.clone()).await?.notice(tx, &notice).await
}

/// Logs the post with its files, and asks the connection for what is still on the platform.
async fn keep(tx: &mut EngineTx, thread: &Thread, arrival: &Arrival, context: bool) -> Result<Message> {
    let Arrival { post, from, via, files } = arrival;
    let source = if post.author.is_bot { Source::Outsider } else { Source::Person };
    let message = log(tx, thread, source, post, from).await?;
    for file in files {
        tx.add_file(message.id, file, None).await?;
    }
    if let Some(connection) = via.clone()
        && (context || !post.attachments.is_empty())
    {
        let (attachments, asked_at) = (post.attachments.clone(), tx.now());
        tx.add_fetch(&Fetch { message: message.id, connection, context, attachments, asked_at }).await?;
    }
    Ok(message)
}

/// Adds a post to a thread's log, unless it is there already.
pub(crate) async fn log(
    tx: &mut EngineTx,
    thread: &Thread,
    source: Source,
    post: &Post,
    from: &Requester,
) -> Result<Message> {
    if let Some(logged) = tx.message_in(thread.id, &post.id).await? {
        return Ok(logged);
    }
    let text = tx.snapshot.scrub(&text::clip(&post.text, MAX_TEXT));
    let outside = match source {
        Source::Outsider => Some(format!("a post by the bot {}", from.name)),
        _ => (from.role == Role::Guest).then(|| format!("a message from the guest {}", from.name)),
    };
    let new = NewMessage {
        outside: outside.as_deref(),
        post: Some(&post.id),
        person: Some(&from.person),
        audience: thread.address.is_direct().then_some(&from.person),
        sent_at: Some(post.sent_at),
        ..NewMessage::new(source, &from.name, &text)
    };
    let message = tx.add_message(thread, new).await?;
    for extra in super::edits::extras_of(tx, post) {
        tx.add_extra(message.id, &extra).await?;
    }
    Ok(message)
}

fn reply_to(arrival: &Arrival, thread: &Thread) -> ReplyTo {
    ReplyTo::post(thread.clone(), &arrival.from, arrival.via.clone(), arrival.post.id.clone())
}
