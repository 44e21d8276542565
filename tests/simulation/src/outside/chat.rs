//! A platform with no idempotency keys, so that a repeated send shows as two posts. Each account
//! is sent its own copy of an event, again and again until it acknowledges it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use baton_protocol::{Address, Author, Delivery, Event, Mention, Post, PostId, Time};

use crate::fleet::ACCOUNTS;

#[derive(Default)]
pub struct Chat {
    pub accounts: BTreeMap<&'static str, Link>,
    /// By others than the fleet, oldest first.
    pub written: Vec<Post>,
    pub deleted: BTreeSet<PostId>,
    /// The fleet's, oldest first, with those that it has taken down.
    pub posts: Vec<Posted>,
    /// The texts that the platform has refused for good.
    pub refused: BTreeSet<String>,
}

#[derive(Default)]
pub struct Link {
    pub unacknowledged: VecDeque<Event>,
    pub listening: bool,
    /// The socket is about to drop.
    pub cut: bool,
    /// How many more sign-ins fail.
    pub outage: usize,
}

pub struct Posted {
    pub id: PostId,
    pub delivery: Delivery,
    pub account: &'static str,
    pub edited: bool,
    pub deleted: bool,
}

impl Posted {
    /// Whether it shows an answer that is still being written.
    pub fn is_draft(&self) -> bool {
        self.delivery.part.text.ends_with(" …")
    }
}

/// The posts that a message is split into.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(" | ")
}

impl Chat {
    pub fn link(&mut self, account: &'static str) -> &mut Link {
        self.accounts.entry(account).or_default()
    }

    /// `@name` mentions whoever has an account of that name.
    pub fn write(&mut self, author: Author, address: Address, text: &str, now: Time) {
        let mut post = Post::new(format!("p{}", self.written.len()), address, author, text, now);
        post.mentions = mentions(text);
        post.continues = self.written.iter().any(|earlier| earlier.address == post.address);
        self.written.push(post.clone());
        self.announce(&post.address.clone(), &Event::Posted(post));
    }

    pub fn announce(&mut self, address: &Address, event: &Event) {
        for account in ACCOUNTS {
            if address.account.as_ref().is_none_or(|only| *only == account) {
                self.link(account).unacknowledged.push_back(event.clone());
            }
        }
    }

    /// The fleet's other accounts hear of a post that mentions them.
    pub fn accept(&mut self, account: &'static str, delivery: &Delivery, now: Time) -> PostId {
        let (id, Delivery { address, part, .. }) = (PostId::new(format!("s{}", self.posts.len())), delivery);
        let mut echo = Post::new(id.clone(), address.clone(), Author::bot(account, account), &part.text, now);
        echo.mentions = mentions(&part.text);
        for other in ACCOUNTS.into_iter().filter(|other| *other != account && !address.is_direct()) {
            if echo.mentions.iter().any(|mention| mention.user == other) {
                self.link(other).unacknowledged.push_back(Event::Posted(echo.clone()));
            }
        }
        let delivery = delivery.clone();
        self.posts.push(Posted { id: id.clone(), delivery, account, edited: false, deleted: false });
        id
    }

    pub fn is_acknowledged(&self, post: &PostId) -> bool {
        let mut waiting = self.accounts.values().flat_map(|link| &link.unacknowledged);
        !waiting.any(|event| matches!(event, Event::Posted(waiting) if waiting.id == *post))
    }
}

fn mentions(text: &str) -> Vec<Mention> {
    let names = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let mention = |name| match name {
        "bob" => Some(Mention::new("UBOB", name)),
        _ => ACCOUNTS.contains(&name).then(|| Mention::new(name, name)),
    };
    names.filter_map(mention).collect()
}
