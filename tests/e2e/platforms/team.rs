//! The binary on one platform's stage.

use std::sync::Arc;

use baton_fakes::stage::{Bot, BotPost, Said, Say, Stage};
use serde_json::Value;

use crate::harness::{Baton, Database};

/// `lead` has the stage's first account, and the stage's person is a member.
pub struct Team {
    // First, so that the process is gone before its platform.
    pub baton: Baton,
    pub stage: Arc<dyn Stage>,
}

impl Team {
    pub async fn new(stage: Arc<dyn Stage>) -> Self {
        Self::on(Database::Sqlite, stage).await
    }

    pub async fn on(database: Database, stage: Arc<dyn Stage>) -> Self {
        let mut team = Self { baton: Baton::on(database).await, stage };
        // Nothing on loopback may go through a proxy, and this one answers 404 to all that does.
        team.baton.set("HTTP_PROXY", team.baton.site.url(""));
        team.fleet("");
        team.bot("lead", Bot::First, "");
        team
    }

    /// Writes `fleet.yaml`. On X a kill books a poll's whole reservation, hence the budget.
    pub fn fleet(&self, more: &str) {
        let (platform, person) = (self.stage.platform(), self.stage.person());
        self.baton.fleet(&format!(
            "budget: {{ per_day: 1000 }}\npeople:\n  ada: {{ {platform}: \"{person}\" }}\n{more}"
        ));
    }

    /// Binds a room of `lead` and `scout` to the stage's channel.
    pub fn room(&self, listen: &str) {
        let channel = format!("{}:{}", self.stage.platform(), self.stage.channel());
        self.fleet(&format!(
            "rooms:\n  launch: {{ bots: [lead, scout], listen: {listen}, channels: [\"{channel}\"] }}"
        ));
    }

    pub fn bot(&self, name: &str, account: Bot, more: &str) {
        self.bot_with(name, &self.stage.connection(account), more);
    }

    pub fn bot_with(&self, name: &str, connection: &Value, more: &str) {
        self.baton.bot(name, &format!("connections: [{connection}]\n{more}"));
    }

    /// Starts the server, and waits until its accounts are listening.
    pub async fn start(&mut self) {
        self.launch().await;
        self.baton.connected().await;
    }

    /// Starts the server, and tells the platform its new port.
    pub async fn launch(&mut self) {
        self.baton.start().await;
        for (account, bot) in [(Bot::First, "lead"), (Bot::Second, "scout")] {
            self.stage
                .deliver_to(account, &self.baton.url(&format!("/hooks/{}/{bot}", self.stage.platform())));
        }
    }

    /// The person mentions `lead` at the top level.
    pub async fn mention(&self, text: &str) -> Said {
        self.stage.say(Say::text(text).mentioning(Bot::First)).await
    }

    /// Waits for `count` replies to `post` and then for the fleet to fall idle, and gives all there are.
    pub async fn final_replies(&self, post: &Said, count: usize) -> Vec<BotPost> {
        self.stage.replies(post, count).await;
        self.baton.idle().await;
        self.stage.replies(post, 0).await
    }

    /// Returns once the account has dealt with all that was posted so far, since it hears in order.
    pub async fn caught_up(&self, account: Bot) {
        let asked = self.stage.say(Say::text("!help").direct_to(account)).await;
        self.stage.replies(&asked, 1).await;
    }
}

pub fn texts(posts: &[BotPost]) -> Vec<&str> {
    posts.iter().map(|post| post.text.as_str()).collect()
}
