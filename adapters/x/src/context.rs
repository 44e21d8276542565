//! The posts that a mention replies to or quotes.

use baton_protocol::{Address, Post, PostId};

use crate::adapter::X;
use crate::fees::Resource;
use crate::held::Held;
use crate::http::Failure;
use crate::translate;
use crate::wire::{Fields, Includes, Tweet, order};

/// Each post is billed, with its author and its images.
const MAX_POSTS: usize = 8;

pub(crate) async fn read(
    x: &X,
    address: &Address,
    post: &PostId,
    limit: usize,
) -> Result<Vec<Post>, Failure> {
    // Baton has a DM's earlier messages already.
    if address.is_direct() || limit == 0 {
        return Ok(Vec::new());
    }
    let host = &*x.api.host;
    let Some((mention, _)) = fetch(x, Held::get(host, post.as_str()).await?.latest()).await? else {
        return Ok(Vec::new());
    };
    let mut context =
        Context { x, room: limit.min(MAX_POSTS), asked: vec![mention.id.clone()], found: Vec::new() };

    // In order of worth: the quoted post, the opening post, the parent and what it quotes, then upwards.
    context.add(mention.quoted()).await?;
    context.add(mention.conversation_id.as_deref().filter(|_| mention.parent().is_some())).await?;
    let parent = context.add(mention.parent()).await?;
    context.add(parent.quoted.as_deref()).await?;
    let mut next = parent.parent;
    for _ in 0..MAX_POSTS {
        next = context.add(next.as_deref()).await?.parent;
    }

    let mut found = context.found;
    found.sort_by_key(|(tweet, _)| order(tweet.first_id()));
    let held = found.iter().map(|(tweet, _)| Held::new(tweet, &x.me.id, host.now()).remember());
    host.commit(Vec::new(), held.collect()).await?;
    let posts = found
        .iter()
        .map(|(tweet, includes)| translate::post(tweet, includes, address.clone(), &x.me, host.now()));
    Ok(posts.collect())
}

struct Context<'a> {
    x: &'a X,
    room: usize,
    asked: Vec<String>,
    found: Vec<(Tweet, Includes)>,
}

/// Where a post leads.
#[derive(Default)]
struct Leads {
    parent: Option<String>,
    quoted: Option<String>,
}

impl Context<'_> {
    async fn add(&mut self, id: Option<&str>) -> Result<Leads, Failure> {
        let Some(id) = id else { return Ok(Leads::default()) };
        if self.found.len() < self.room && !self.asked.iter().any(|asked| asked == id) {
            self.asked.push(id.to_owned());
            self.found.extend(fetch(self.x, id).await?);
        }
        let tweet = self.found.iter().map(|(tweet, _)| tweet).find(|tweet| tweet.id == id);
        let leads =
            |it: &Tweet| Leads { parent: it.parent().map(Into::into), quoted: it.quoted().map(Into::into) };
        Ok(tweet.map(leads).unwrap_or_default())
    }
}

/// `None` if the post is deleted or hidden, which X reports with a 200.
async fn fetch(x: &X, id: &str) -> Result<Option<(Tweet, Includes)>, Failure> {
    let fields = Fields::everything(x.api.settings.spelling);
    let page = x.api.read(&["tweets", id], fields.query, Resource::Post, fields.most).await?;
    Ok(page.items(&*x.api.host).pop().map(|tweet| (tweet, page.includes)))
}
