//! Buttons, slash commands and the "Ask" in a message's menu. Discord wants each answered within three
//! seconds, so they do not wait behind other events.

use baton_protocol::{AdapterError, Author, Choice, Event, Extra, Mention, Outgoing, Post, StateChange};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serenity::model::id::{ApplicationId, ChannelId, InteractionId};
use tokio::sync::mpsc;

use crate::adapter::Discord;
use crate::directory::Channel;
use crate::gateway::Dispatch;
use crate::message::{Message, User};
use crate::rest::unless_refused;
use crate::{markup, posts, send, snowflake};

pub(crate) const EVENT: &str = "INTERACTION_CREATE";
/// The commands as they were last registered.
const REGISTERED: &str = "commands";
const AT_ONCE: usize = 8;
const ASK: &str = "Ask";
/// What the bot is told that the person has asked.
const QUESTION: &str = "What about this?";

/// Kinds of command, and of option.
const SLASH: u8 = 1;
const ON_A_MESSAGE: u8 = 3;
const STRING: u8 = 3;
/// Kinds of answer.
const MESSAGE: u8 = 4;
const MESSAGE_LATER: u8 = 5;
const NOTED: u8 = 6;
/// Flags of a message.
const NO_PREVIEWS: u64 = 1 << 2;
const PRIVATE: u64 = 1 << 6;

#[derive(Deserialize)]
struct Interaction {
    id: InteractionId,
    application_id: ApplicationId,
    token: String,
    channel_id: ChannelId,
    data: Value,
    #[serde(default)]
    message: Value,
    /// In a server. In a DM there is `user`.
    member: Option<Member>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct Member {
    user: User,
}

/// Gives each of Baton's commands a slash command. The bot works without them, so a failure is only logged.
pub(crate) async fn register(discord: &Discord, application: ApplicationId) -> Result<(), AdapterError> {
    let slash = |(name, help): (String, String)| {
        let description = markup::shorten(if help.is_empty() { &name } else { &help }, 100);
        let text = json!({ "type": STRING, "name": "text", "description": "What follows the command" });
        json!({ "type": SLASH, "name": name, "description": description, "options": [text] })
    };
    let commands = discord.host.commands().into_iter().map(slash);
    let commands: Value = commands.chain([json!({ "type": ON_A_MESSAGE, "name": ASK })]).collect();
    let wanted = format!("{application} {commands}").into_bytes();
    if discord.host.get(REGISTERED).await?.as_ref() == Some(&wanted) {
        return Ok(());
    }
    let route = &format!("applications/{application}/commands");
    match discord.rest.write::<IgnoredAny>(Method::PUT, route, &commands, &[]).await {
        Ok(_) => discord.host.commit(Vec::new(), vec![StateChange::put(REGISTERED, wanted)]).await?,
        Err(failure) => tracing::warn!(?failure, "could not register Discord's slash commands"),
    }
    Ok(())
}

/// Answers the interactions among `all`, and passes every event on.
pub(crate) async fn serve(
    discord: &Discord,
    mut all: mpsc::Receiver<Dispatch>,
    passed: mpsc::Sender<Dispatch>,
) -> Result<(), AdapterError> {
    let passing = stream::poll_fn(|context| all.poll_recv(context)).filter_map(|dispatch| async {
        let interaction = (dispatch.name == EVENT).then(|| dispatch.data.clone());
        passed.send(dispatch).await.ok().and(interaction)
    });
    passing.map(Ok).try_for_each_concurrent(AT_ONCE, |interaction| answer(discord, interaction)).await
}

async fn answer(discord: &Discord, data: Value) -> Result<(), AdapterError> {
    let Ok(interaction) = Interaction::deserialize(data) else {
        discord.host.skipped(&format!("malformed {EVENT}"));
        return Ok(());
    };
    let user = interaction.member.as_ref().map(|member| &member.user).or(interaction.user.as_ref());
    let channel = unless_refused(discord.directory.channel(interaction.channel_id).await)?;
    let (Some(author), Some(channel)) = (user.map(posts::author), channel) else {
        interaction.tell(discord, "The bot cannot see this channel.").await;
        return Ok(());
    };
    match (interaction.data["custom_id"].as_str(), interaction.data["name"].as_str()) {
        (Some(button), _) => interaction.click(discord, &channel, author, button).await,
        (None, Some(ASK)) => interaction.ask(discord, &channel, author).await,
        (None, name) => interaction.command(discord, &channel, author, name.unwrap_or_default()).await,
    }
}

impl Interaction {
    async fn click(
        &self,
        discord: &Discord,
        channel: &Channel,
        author: Author,
        button: &str,
    ) -> Result<(), AdapterError> {
        let index = button.strip_prefix(send::CHOICE).and_then(|index| index.parse().ok());
        let (Some(index), Some(post)) = (index, self.message["id"].as_str()) else {
            discord.host.skipped("unknown button");
            return Ok(());
        };
        let choice = Choice::new(discord.directory.address(channel, None), post, index, author);
        discord.host.commit(vec![Event::Chosen(choice)], Vec::new()).await?;
        self.call_back(discord, json!({ "type": NOTED })).await;
        Ok(())
    }

    /// It counts as a mention in the thread of the message, which comes with it as data.
    async fn ask(&self, discord: &Discord, channel: &Channel, author: Author) -> Result<(), AdapterError> {
        let target = &self.data["resolved"]["messages"][self.data["target_id"].as_str().unwrap_or_default()];
        let target = match Message::deserialize(target) {
            Ok(message) => posts::translate(discord, channel, &message).await?,
            Err(_) => None,
        };
        let Some(target) = target else {
            self.tell(discord, "There is nothing in that message to ask about.").await;
            return Ok(());
        };
        let mut post = Post::new(
            self.id.to_string(),
            target.address.clone(),
            author,
            QUESTION,
            snowflake::time(self.id.get()),
        );
        post.mentions.push(Mention::new(discord.me.to_string(), ""));
        post.extras.extend(Extra::replied_to(&target));
        post.continues = true;
        discord.host.commit(vec![Event::Posted(post)], Vec::new()).await?;
        self.tell(discord, "Asked. The answer will follow that message.").await;
        Ok(())
    }

    async fn command(
        &self,
        discord: &Discord,
        channel: &Channel,
        author: Author,
        name: &str,
    ) -> Result<(), AdapterError> {
        self.call_back(discord, json!({ "type": MESSAGE_LATER, "data": { "flags": PRIVATE } })).await;
        let line = format!("!{name} {}", self.data["options"][0]["value"].as_str().unwrap_or_default());
        let address = discord.directory.address(channel, None);
        let post = Post::new(
            self.id.to_string(),
            address.clone(),
            author,
            line.trim_end(),
            snowflake::time(self.id.get()),
        );
        let answer = Outgoing::plain(address, discord.host.command(post).await?);
        let hook = format!("webhooks/{}/{}", self.application_id, self.token);
        for (index, part) in markup::render(&answer).iter().enumerate() {
            // The first takes the place of the message that was promised, which is private already.
            match index {
                0 => {
                    write(
                        discord,
                        Method::PATCH,
                        &format!("{hook}/messages/@original"),
                        &message(&part.text, 0),
                    )
                    .await
                }
                _ => write(discord, Method::POST, &hook, &message(&part.text, PRIVATE)).await,
            }
        }
        Ok(())
    }

    async fn tell(&self, discord: &Discord, text: &str) {
        self.call_back(discord, json!({ "type": MESSAGE, "data": message(text, PRIVATE) })).await;
    }

    async fn call_back(&self, discord: &Discord, body: Value) {
        write(discord, Method::POST, &format!("interactions/{}/{}/callback", self.id, self.token), &body)
            .await;
    }
}

fn message(text: &str, flags: u64) -> Value {
    json!({ "content": text, "flags": flags | NO_PREVIEWS, "allowed_mentions": send::no_pings() })
}

/// What was asked has been done either way. Without an answer, Discord only shows it as failed.
async fn write(discord: &Discord, method: Method, route: &str, body: &Value) {
    if discord.rest.write::<IgnoredAny>(method, route, body, &[]).await.is_err() {
        tracing::debug!("an interaction on Discord was not answered");
    }
}
