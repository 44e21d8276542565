//! A platform as its people see it. Tests written against [`Stage`] run on every platform.

use std::time::Duration;

use async_trait::async_trait;
use baton_protocol::{File, Platform, PostId, UserId};
use tokio::time::{Instant, sleep};

/// How long a test waits for something that must happen. Generous, for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The far end of one platform: two bot accounts and a person, who share a channel.
/// Each test has a stage of its own. A stage that cannot do as asked panics.
#[async_trait]
pub trait Stage: Send + Sync + 'static {
    fn platform(&self) -> Platform;

    fn features(&self) -> Features;

    fn account(&self, bot: Bot) -> UserId;

    fn person(&self) -> UserId;

    /// The shared channel, as it follows `PLATFORM:` in a room's `channels`. Empty if there are none.
    fn channel(&self) -> String;

    /// The account's entry under `connections:`, with `url` on loopback. JSON is also YAML.
    fn connection(&self, bot: Bot) -> serde_json::Value;

    /// Names the account's `/hooks/PLATFORM/BOT`, for platforms that deliver events over HTTP.
    fn deliver_to(&self, _bot: Bot, _url: &str) {}

    /// The person posts. Works whether or not any bot is connected.
    async fn say(&self, say: Say) -> Said;

    /// The person replaces the words of a post, keeping its mentions.
    async fn edit(&self, post: &Said, text: &str);

    /// The person deletes a post.
    async fn delete(&self, post: &Said);

    /// The person picks one of the choices that a bot offered, counted from 0.
    async fn choose(&self, post: &BotPost, index: usize);

    /// What the bots have posted and not deleted, as it now reads. Oldest first within each place.
    async fn posts(&self) -> Vec<BotPost>;

    /// Faults that wait for the next send add up: two of them strike two sends.
    async fn inject(&self, bot: Bot, fault: Fault);

    /// Waits until [`Self::posts`] satisfies `done`, and panics after [`PATIENCE`].
    async fn wait_until(&self, done: &(dyn for<'a> Fn(&'a [BotPost]) -> bool + Sync)) -> Vec<BotPost> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let posts = self.posts().await;
            if done(&posts) {
                return posts;
            }
            assert!(Instant::now() < deadline, "gave up waiting; the bots have posted {posts:#?}");
            // A real server has no way to wake us.
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits for at least `count` posts in the place where answers to `post` belong, and gives them all.
    async fn replies(&self, post: &Said, count: usize) -> Vec<BotPost> {
        let here = |reply: &BotPost| reply.place == post.place;
        let posts = self.wait_until(&|posts| posts.iter().filter(|post| here(post)).count() >= count).await;
        posts.into_iter().filter(here).collect()
    }
}

/// One of a stage's two bot accounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bot {
    First,
    Second,
}

impl Bot {
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];
}

/// What a platform has. Write what it lacks as `Features { edits: false, ..Features::ALL }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// Each post is a letter: private to one account, a thread of its own unless it answers, and of any length.
    /// Its server names no time to wait.
    pub letters: bool,
    /// Bots hear every post in the channel. Without, they hear only posts that mention them.
    pub channels: bool,
    /// Replies share their thread's place. Without, each mention is a place of its own.
    pub shared_threads: bool,
    /// A post may get several replies, so long messages are split. Without, they are shortened.
    pub many_replies: bool,
    /// Bots can edit their own posts.
    pub edits: bool,
    /// Bots hear of the person's edits.
    pub hears_edits: bool,
    /// Bots hear of the person's deletions.
    pub hears_deletions: bool,
    pub reactions: bool,
    /// Choices can be picked by a click or a reaction.
    pub choices: bool,
    pub direct: bool,
    /// Bots may open a DM themselves.
    pub opens_direct: bool,
    /// What a post can show besides its text.
    pub shows: &'static [Shape],
    pub voice_notes: bool,
}

impl Features {
    pub const ALL: Self = Self {
        letters: false,
        channels: true,
        shared_threads: true,
        many_replies: true,
        edits: true,
        hears_edits: true,
        hears_deletions: true,
        reactions: true,
        choices: true,
        direct: true,
        opens_direct: true,
        shows: &[Shape::Forward, Shape::Embed, Shape::Table, Shape::Poll, Shape::Reply],
        voice_notes: true,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Forward,
    Embed,
    /// Or whatever else the platform lays words out in.
    Table,
    Poll,
    /// The post replies to one that has the words.
    Reply,
}

/// A post that the person is about to make.
#[derive(Clone, Debug, Default)]
pub struct Say {
    /// Literal text: the stage escapes it as the platform's own client would.
    pub text: String,
    /// Written in front of the text, in this order.
    pub mentions: Vec<Bot>,
    pub to: To,
    pub file: Option<File>,
    /// The file was recorded in the client.
    pub is_voice: bool,
    /// Words that it shows in another shape than its text.
    pub shows: Option<(Shape, String)>,
}

#[derive(Clone, Debug, Default)]
pub enum To {
    /// The top level of the shared channel.
    #[default]
    Channel,
    /// The thread of one of the person's posts in the channel, started if need be.
    Thread(Said),
    /// The person's DM with this bot, opened if need be.
    Direct(Bot),
}

impl Say {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    #[must_use]
    pub fn mentioning(mut self, bot: Bot) -> Self {
        self.mentions.push(bot);
        self
    }

    #[must_use]
    pub fn in_thread(self, post: &Said) -> Self {
        Self { to: To::Thread(post.clone()), ..self }
    }

    #[must_use]
    pub fn direct_to(self, bot: Bot) -> Self {
        Self { to: To::Direct(bot), ..self }
    }

    #[must_use]
    pub fn with_file(self, file: File) -> Self {
        Self { file: Some(file), ..self }
    }

    #[must_use]
    pub fn with_voice_note(self, file: File) -> Self {
        Self { is_voice: true, ..self.with_file(file) }
    }

    #[must_use]
    pub fn showing(self, shape: Shape, words: &str) -> Self {
        Self { shows: Some((shape, words.to_owned())), ..self }
    }
}

/// A post that the person has made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Said {
    pub id: PostId,
    /// Where answers belong. For a top-level post in the channel, the thread that it would open.
    pub place: Place,
}

/// Where a post shows, in terms of the stage's choosing. Tests only compare places.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub channel: String,
    /// The post that opened the thread. `None` is the top level of a channel or a DM.
    pub thread: Option<PostId>,
}

/// A post by one of the bot accounts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BotPost {
    pub id: PostId,
    pub bot: Bot,
    pub place: Place,
    /// In the platform's markup with its escapes undone, and any speaker's name that shows with it.
    pub text: String,
    pub files: Vec<File>,
    /// How many buttons or numbered reactions it offers.
    pub choices: usize,
    /// Whether it notified anyone by mentioning them, a group or everybody.
    /// The notice that a reply gives to the author of the post that it answers does not count.
    pub pinged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The account's next post is accepted, but no answer to the request arrives.
    LoseNextResponse,
    /// The account's next post is refused with a 429 that asks for this wait, in whole seconds.
    RateLimitNextSend(Duration),
    /// Cuts the account's sockets and long polls, or fails its next poll.
    DropConnections,
    /// Delivers a well-formed event of a type that no adapter knows.
    UnknownEvent,
    /// Delivers an event that does not parse.
    MalformedEvent,
    /// Every credential of the account is refused from now on, and its connections are cut.
    RevokeToken,
}
