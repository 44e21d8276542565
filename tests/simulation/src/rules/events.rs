//! What was acknowledged is stored, is acted on once, and is all that sets work off.

use baton_protocol::Post;
use baton_store::{ApprovalState, Cause, Reader, Source};

use super::books::{Books, News};
use super::{Broken, Rule, ensure};
use crate::fleet::{Who, brief};
use crate::world::World;

pub async fn check(world: &World, reader: &mut Reader, books: &mut Books, news: &News) -> Result<(), Broken> {
    let acknowledged: Vec<Post> = {
        let chat = &world.state().chat;
        let is_new = |post: &&Post| !books.stored.contains(&post.id) && !chat.deleted.contains(&post.id);
        let is_due = |post: &&Post| must_be_answered(post) && chat.is_acknowledged(&post.id);
        chat.written.iter().filter(is_new).filter(is_due).cloned().collect()
    };
    for post in acknowledged {
        let copies = reader.copies_of(&post.address, &post.id).await?;
        ensure!(Stored, copies.len() == 1, "{} is acknowledged, and has {} copies", post.id, copies.len());
        let is_taken = post.text.contains('!') || !reader.runs_given(copies[0].id).await?.is_empty();
        ensure!(Stored, is_taken, "{} is acknowledged, and no run has been given it", post.id);
        books.stored.insert(post.id);
    }
    causes(world, books, news)?;

    for message in news.messages.iter().filter(|message| message.source == Source::Command) {
        ensure!(Data, message.author != "rival", "a bot's post is taken as the command {}", message.text);
    }
    for approval in &news.ended_approvals {
        let by = approval.decided_by.as_deref().unwrap_or_default();
        let may = match approval.state {
            ApprovalState::Approved => ["ann", "admin"].contains(&by),
            ApprovalState::Denied => ["ann", "admin", &approval.requester.name].contains(&by),
            _ => true,
        };
        ensure!(Data, may, "approval {} is {} by {by}", approval.id, approval.state.word());
    }
    Ok(())
}

/// Whatever the fleet's edits, Ann may write to these two.
fn must_be_answered(post: &Post) -> bool {
    let is_addressed =
        post.address.is_direct() || ["@lead", "@scout"].iter().any(|it| post.text.starts_with(it));
    post.author == Who::Ann.author() && is_addressed
}

fn causes(world: &World, books: &Books, news: &News) -> Result<(), Broken> {
    let chat = &world.state().chat;
    for run in news.begun_runs.iter().filter(|run| run.cause != Cause::Compact) {
        let (trigger, here) = (&books.triggers[&run.trigger_id], &books.addresses[&run.thread]);
        ensure!(Address, run.thread == trigger.thread, "run {} is not in its trigger's thread", run.id);
        let Some(message) = trigger.message.map(|message| books.message(message)) else {
            ensure!(Money, trigger.routine.is_some(), "run {} has neither a message nor a routine", run.id);
            continue;
        };
        let twin = books.triggers.values().find(|it| it.message == trigger.message && it.id != trigger.id);
        ensure!(Stored, twin.is_none(), "the message {:?} has set off two triggers", message.text);
        let Some(id) = message.post.as_ref().filter(|_| here.platform == "slack") else { continue };
        let written = chat.written.iter().find(|post| post.id == *id);
        let written = written.filter(|post| !post.author.is_bot && post.author != Who::Eve.author());
        let chosen = chat.posts.iter().find(|post| id.as_str().starts_with(&format!("{} chosen", post.id)));
        let origin = written.map(|post| &post.address).or(chosen.map(|post| &post.delivery.address));
        let origin =
            origin.ok_or_else(|| Rule::Owner.broken(format!("{id} woke a bot: {}", message.text)))?;
        ensure!(
            Address,
            origin == here,
            "{id} came from {}, and is answered in {}",
            brief(origin),
            brief(here)
        );
    }
    Ok(())
}
