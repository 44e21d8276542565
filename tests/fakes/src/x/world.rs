//! Everything that the fake X knows.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use baton_protocol::{File, Money, PostId, Time, UserId};

use super::oauth::{Code, SCOPES};
use crate::stage::Fault;

pub(super) struct World {
    pub url: String,
    pub poll: Duration,
    pub lag: Duration,
    /// `tweet` or `post`.
    pub noun: &'static str,
    pub refusal: Option<Refusal>,
    pub users: BTreeMap<UserId, User>,
    pub tweets: BTreeMap<u64, Tweet>,
    pub dms: BTreeMap<u64, Dm>,
    pub media: HashMap<u64, Media>,
    pub codes: HashMap<String, Code>,
    /// Compliance jobs, with their ids once those are uploaded.
    pub jobs: HashMap<u64, Option<String>>,
    last_id: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// 402.
    CreditsDepleted,
    /// A 429 that no wait will mend.
    UsageCapped,
    /// 503.
    Outage,
}

#[derive(Default)]
pub(super) struct User {
    pub handle: String,
    pub premium: bool,
    pub scopes: Vec<String>,
    pub generation: u32,
    pub expired: bool,
    pub revoked: bool,
    pub bill: Money,
    pub paid: HashSet<String>,
    /// For each endpoint, when its window ends and how many calls it has had.
    pub windows: HashMap<&'static str, (Time, u32)>,
    pub send_faults: VecDeque<Fault>,
    pub blocked_until: Time,
    pub drop_next_poll: bool,
    /// Items of no known shape in the mentions timeline, by id.
    pub oddities: BTreeMap<u64, serde_json::Value>,
}

/// A post about to be made.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// Literal text, in which `@handle` mentions an account.
    pub text: String,
    /// A reply inherits the handles of everyone in that post.
    pub reply_to: Option<PostId>,
    pub quote: Option<PostId>,
    pub files: Vec<File>,
    /// The one option of its poll.
    pub poll: Option<String>,
    pub age: Duration,
}

impl Draft {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    #[must_use]
    pub fn replying_to(self, post: &PostId) -> Self {
        Self { reply_to: Some(post.clone()), ..self }
    }
}

/// A post that came through the API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Published {
    pub id: PostId,
    pub author: UserId,
    /// The first id of the post that it answers.
    pub reply_to: Option<PostId>,
    /// As it was sent.
    pub text: String,
    pub files: Vec<File>,
    /// Whether it notified anyone but by answering them.
    pub pinged: bool,
}

#[derive(Clone)]
pub(super) struct Tweet {
    pub author: UserId,
    pub inherited: Vec<UserId>,
    pub text: String,
    pub parent: Option<u64>,
    pub quote: Option<u64>,
    pub conversation: u64,
    /// The ids of all its versions, oldest first.
    pub history: Vec<u64>,
    pub media: Vec<u64>,
    pub created: Time,
    /// When it shows in its author's timeline.
    pub listed: Time,
    pub through_api: bool,
    pub poll: Option<String>,
}

pub(super) struct Dm {
    pub conversation: String,
    pub sender: UserId,
    pub text: String,
    pub media: Vec<u64>,
    pub created: Time,
}

pub(super) struct Media {
    pub file: File,
    pub category: String,
}

impl World {
    pub fn new(url: String, poll: Duration) -> Self {
        Self {
            url,
            poll,
            lag: poll,
            noun: "tweet",
            refusal: None,
            users: BTreeMap::new(),
            tweets: BTreeMap::new(),
            dms: BTreeMap::new(),
            media: HashMap::new(),
            codes: HashMap::new(),
            jobs: HashMap::new(),
            // Ids soon gain a digit, which trips whoever sorts them as text.
            last_id: 999_999_999_999_999_990,
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn sign_up(&mut self, handle: &str) -> UserId {
        let id = UserId::new((1001 + self.users.len()).to_string());
        let scopes = SCOPES.map(String::from).into();
        self.users.insert(id.clone(), User { handle: handle.to_owned(), scopes, ..User::default() });
        id
    }

    pub fn user(&mut self, id: &UserId) -> &mut User {
        self.users.get_mut(id).unwrap()
    }

    pub fn store_media(&mut self, file: File, category: &str) -> u64 {
        let id = self.next_id();
        self.media.insert(id, Media { file, category: category.to_owned() });
        id
    }

    pub fn publish(&mut self, author: &UserId, draft: Draft) -> String {
        let media = draft.files.into_iter().map(|file| self.store_media(file, "tweet_image")).collect();
        let id = self.next_id();
        let parent = draft.reply_to.map(|id| number(id.as_str()));
        let above = parent.map(|id| &self.tweets[&id]);
        let mut inherited: Vec<UserId> = Vec::new();
        for user in above.into_iter().flat_map(|it| [it.author.clone()].into_iter().chain(self.named_in(it)))
        {
            if user != *author && !inherited.contains(&user) {
                inherited.push(user);
            }
        }
        let tweet = Tweet {
            author: author.clone(),
            inherited,
            text: draft.text,
            parent,
            quote: draft.quote.map(|id| number(id.as_str())),
            conversation: above.map_or(id, |above| above.conversation),
            history: vec![id],
            media,
            created: now() - draft.age,
            listed: now() + self.lag,
            through_api: false,
            poll: draft.poll,
        };
        self.tweets.insert(id, tweet);
        id.to_string()
    }

    /// An edit is a new post that shares the old one's history.
    pub fn edit(&mut self, id: u64, text: String) {
        let new = self.next_id();
        let old = self.tweets[&id].clone();
        self.tweets.insert(new, Tweet { text, created: now(), ..old.clone() });
        for version in old.history.iter().chain([&new]) {
            self.tweets.get_mut(version).unwrap().history.push(new);
        }
    }

    pub fn delete(&mut self, id: u64) {
        self.tweets.retain(|_, tweet| !tweet.history.contains(&id));
    }

    pub fn send_dm(&mut self, conversation: &str, sender: &UserId, text: &str, media: Vec<u64>) -> u64 {
        let id = self.next_id();
        let (conversation, text) = (conversation.to_owned(), text.to_owned());
        self.dms.insert(id, Dm { conversation, sender: sender.clone(), text, media, created: now() });
        id
    }

    /// Everyone in whose mentions the post shows.
    pub fn named_in(&self, tweet: &Tweet) -> Vec<UserId> {
        tweet.inherited.iter().cloned().chain(self.written_in(&tweet.text)).collect()
    }

    pub fn written_in(&self, text: &str) -> Vec<UserId> {
        handles(text).into_iter().filter_map(|(_, handle)| self.by_handle(&handle)).collect()
    }

    pub fn by_handle(&self, handle: &str) -> Option<UserId> {
        self.users.iter().find(|(_, user)| user.handle.eq_ignore_ascii_case(handle)).map(|(id, _)| id.clone())
    }

    pub fn files(&self, media: &[u64]) -> Vec<File> {
        media.iter().map(|id| self.media[id].file.clone()).collect()
    }

    pub fn published(&self) -> Vec<Published> {
        let first_id = |id: u64| self.tweets.get(&id).map_or(id, |tweet| tweet.history[0]).to_string().into();
        let published =
            self.tweets.iter().filter(|(_, tweet)| tweet.through_api).map(|(id, tweet)| Published {
                id: id.to_string().into(),
                author: tweet.author.clone(),
                reply_to: tweet.parent.map(first_id),
                text: tweet.text.clone(),
                files: self.files(&tweet.media),
                pinged: tweet.inherited.len() > 1 || !handles(&tweet.text).is_empty(),
            });
        published.collect()
    }
}

/// Each `@handle` in `text`, with the position of its sign in characters.
pub(super) fn handles(text: &str) -> Vec<(usize, String)> {
    let characters: Vec<char> = text.chars().collect();
    let in_handle = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
    let signs = (0..characters.len()).filter(|at| "@＠".contains(characters[*at]));
    let free = signs.filter(|at| *at == 0 || !(in_handle(&characters[at - 1]) || characters[at - 1] == '/'));
    free.map(|at| (at, characters[at + 1..].iter().take_while(|c| in_handle(c)).collect::<String>()))
        .filter(|(_, handle)| !handle.is_empty())
        .collect()
}

pub(super) fn number(id: &str) -> u64 {
    id.parse().unwrap_or(0)
}

pub(super) fn now() -> Time {
    Time::default() + SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}
