//! The endpoints that read.

use baton_protocol::UserId;
use serde_json::{Value, json};

use super::server::{Answer, Call, Problem, no_answer};
use super::view::View;
use super::world::{World, now, number};

const MENTIONS_KEPT: usize = 800;
const TIMELINE_PARAMETERS: [&str; 3] = ["since_id", "max_results", "pagination_token"];

pub(super) fn me(world: &mut World, me: &UserId, call: &Call) -> Answer {
    let mut view = View::new(world, me, call, &[])?;
    let user = view.user(me);
    view.answer(json!({ "data": user }))
}

pub(super) fn mentions(world: &mut World, me: &UserId, call: &Call) -> Answer {
    if std::mem::take(&mut world.user(me).drop_next_poll) {
        return Ok(no_answer());
    }
    let oddities = world.user(me).oddities.clone();
    let since = call.query.get("since_id").map_or(0, |id| number(id));
    let current = world.tweets.range(since..).filter(|(id, tweet)| tweet.history.last() == Some(id));
    let mentions = current.filter(|(_, tweet)| world.named_in(tweet).contains(me)).map(|(id, _)| *id);
    let mut ids: Vec<u64> = mentions.chain(oddities.keys().copied()).collect();
    ids.sort_unstable();
    let (ids, meta) = page(ids.into_iter().rev().take(MENTIONS_KEPT), call, 5)?;
    let mut view = View::new(world, me, call, &TIMELINE_PARAMETERS)?;
    let items: Vec<_> =
        ids.iter().filter_map(|id| oddities.get(id).cloned().or_else(|| view.tweet(*id))).collect();
    view.answer(json!({ "data": items, "meta": meta }))
}

pub(super) fn timeline(world: &mut World, me: &UserId, call: &Call) -> Answer {
    let own = world.tweets.iter().rev().filter(|(_, tweet)| tweet.author == *me && tweet.listed <= now());
    let (ids, meta) = page(own.map(|(id, _)| *id), call, 5)?;
    let mut view = View::new(world, me, call, &TIMELINE_PARAMETERS)?;
    let items: Vec<_> = ids.into_iter().filter_map(|id| view.tweet(id)).collect();
    view.answer(json!({ "data": items, "meta": meta }))
}

pub(super) fn one(world: &mut World, me: &UserId, id: &str, call: &Call) -> Answer {
    let mut view = View::new(world, me, call, &[])?;
    let body =
        view.tweet(number(id)).map_or(json!({ "errors": [not_found(id)] }), |it| json!({ "data": it }));
    view.answer(body)
}

pub(super) fn several(world: &mut World, me: &UserId, call: &Call) -> Answer {
    let ids: Vec<&str> = call.query.get("ids").map_or("", String::as_str).split(',').collect();
    if ids.len() > 100 || ids.iter().any(|id| number(id) == 0) {
        return Err(Problem::invalid("`ids` takes 1 to 100 ids"));
    }
    let mut view = View::new(world, me, call, &["ids"])?;
    let (mut items, mut errors) = (Vec::new(), Vec::new());
    for id in ids {
        match view.tweet(number(id)) {
            Some(item) => items.push(item),
            None => errors.push(not_found(id)),
        }
    }
    view.answer(json!({ "data": items, "errors": errors }))
}

/// Takes no `since_id`, and lists the account's own messages too.
pub(super) fn dms(world: &mut World, me: &UserId, conversation: Option<&str>, call: &Call) -> Answer {
    let visible = world.dms.iter().rev().filter(|(_, dm)| {
        dm.conversation.split('-').any(|member| *me == member)
            && conversation.is_none_or(|id| id == dm.conversation)
    });
    let (ids, meta) = page(visible.map(|(id, _)| *id), call, 1)?;
    let mut view = View::new(world, me, call, &["event_types", "max_results", "pagination_token"])?;
    let items: Vec<_> = ids.into_iter().map(|id| view.dm(id)).collect();
    view.answer(json!({ "data": items, "meta": meta }))
}

fn page(
    newest_first: impl Iterator<Item = u64>,
    call: &Call,
    least: u64,
) -> Result<(Vec<u64>, Value), Problem> {
    let parameter = |name: &str| call.query.get(name).map(|value| number(value.trim_start_matches("before")));
    let size = parameter("max_results").unwrap_or(10);
    if !(least..=100).contains(&size)
        || [parameter("since_id"), parameter("pagination_token")].contains(&Some(0))
    {
        return Err(Problem::invalid("a paging parameter is out of range"));
    }
    let (since, before) =
        (parameter("since_id").unwrap_or(0), parameter("pagination_token").unwrap_or(u64::MAX));
    let mut rest = newest_first.filter(|id| since < *id && *id < before);
    let ids: Vec<u64> = rest.by_ref().take(size as usize).collect();
    let mut meta = json!({ "result_count": ids.len() });
    if let (Some(newest), Some(oldest)) = (ids.first(), ids.last()) {
        (meta["newest_id"], meta["oldest_id"]) = (newest.to_string().into(), oldest.to_string().into());
        if rest.next().is_some() {
            meta["next_token"] = format!("before{oldest}").into();
        }
    }
    Ok((ids, meta))
}

fn not_found(id: &str) -> Value {
    json!({
        "type": "https://api.x.com/2/problems/resource-not-found",
        "title": "Not Found Error",
        "resource_type": "tweet",
        "resource_id": id,
    })
}
