//! X as its people see it.

use async_trait::async_trait;
use baton_protocol::{Platform, PostId, UserId};
use serde_json::json;

use super::FakeX;
use super::world::{Draft, number};
use crate::stage::{Bot, BotPost, Fault, Features, Place, Said, Say, Stage, To};

#[async_trait]
impl Stage for FakeX {
    fn platform(&self) -> Platform {
        "x".into()
    }

    fn features(&self) -> Features {
        Features {
            channels: false,
            shared_threads: false,
            many_replies: false,
            edits: false,
            reactions: false,
            choices: false,
            opens_direct: false,
            shows: &[crate::stage::Shape::Poll],
            voice_notes: false,
            ..Features::ALL
        }
    }

    fn account(&self, bot: Bot) -> UserId {
        self.bots[bot as usize].clone()
    }

    fn person(&self) -> UserId {
        self.person.clone()
    }

    fn channel(&self) -> String {
        String::new()
    }

    fn connection(&self, bot: Bot) -> serde_json::Value {
        self.connection_of(&self.account(bot))
    }

    async fn say(&self, say: Say) -> Said {
        let mentioned: Vec<UserId> = say.mentions.iter().map(|bot| self.account(*bot)).collect();
        let text = self.addressed(&mentioned, &say.text);
        let reply_to = match say.to {
            To::Channel => None,
            To::Thread(above) => Some(above.id),
            To::Direct(bot) => {
                let (mut world, channel) = (self.world(), format!("{}-{}", self.account(bot), self.person));
                let media = say.file.map(|file| world.store_media(file, "dm_image")).into_iter().collect();
                let id = world.send_dm(&channel, &self.person, &text, media).to_string().into();
                return Said { id, place: Place { channel, thread: None } };
            }
        };
        let id = self.post(
            &self.person,
            Draft {
                reply_to,
                files: say.file.into_iter().collect(),
                poll: say.shows.map(|(_, words)| words),
                ..Draft::new(text)
            },
        );
        Said { place: under(Some(id.clone())), id }
    }

    async fn edit(&self, post: &Said, text: &str) {
        let id = number(post.id.as_str());
        let mentioned = {
            let world = self.world();
            world.written_in(&world.tweets[&id].text)
        };
        let text = self.addressed(&mentioned, text);
        self.world().edit(id, text);
    }

    async fn delete(&self, post: &Said) {
        self.world().delete(number(post.id.as_str()));
    }

    async fn choose(&self, _post: &BotPost, _index: usize) {
        panic!("X has no buttons, and bots cannot see likes");
    }

    async fn posts(&self) -> Vec<BotPost> {
        let world = self.world();
        let bot = |id: &UserId| Bot::BOTH.into_iter().find(|bot| self.account(*bot) == *id);
        let public = world.published().into_iter().filter_map(|post| {
            let (id, text, files, pinged) = (post.id, post.text, post.files, post.pinged);
            Some(BotPost {
                id,
                bot: bot(&post.author)?,
                place: under(post.reply_to),
                text,
                files,
                choices: 0,
                pinged,
            })
        });
        let private = world.dms.iter().filter_map(|(id, dm)| {
            Some(BotPost {
                id: id.to_string().into(),
                bot: bot(&dm.sender)?,
                place: Place { channel: dm.conversation.clone(), thread: None },
                text: dm.text.clone(),
                files: world.files(&dm.media),
                choices: 0,
                pinged: false,
            })
        });
        public.chain(private).collect()
    }

    async fn inject(&self, bot: Bot, fault: Fault) {
        let mut world = self.world();
        let id = world.next_id();
        let user = world.user(&self.account(bot));
        match fault {
            Fault::LoseNextResponse | Fault::RateLimitNextSend(_) => user.send_faults.push_back(fault),
            Fault::DropConnections => user.drop_next_poll = true,
            Fault::RevokeToken => user.revoked = true,
            Fault::UnknownEvent => {
                user.oddities.extend([(id, json!({ "id": id.to_string(), "hologram": {} }))])
            }
            Fault::MalformedEvent => user.oddities.extend([(id, json!({ "id": id, "text": [7] }))]),
        }
    }
}

impl FakeX {
    fn addressed(&self, accounts: &[UserId], text: &str) -> String {
        let world = self.world();
        accounts.iter().map(|id| format!("@{} ", world.users[id].handle)).collect::<String>() + text
    }
}

fn under(mention: Option<PostId>) -> Place {
    Place { channel: String::new(), thread: mention }
}
