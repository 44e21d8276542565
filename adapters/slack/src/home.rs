//! The app's Home: a person's approvals and tasks, with buttons that give commands in their name.

use baton_protocol::{AdapterError, AgendaItem, Post};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::adapter::Slack;
use crate::markup::escape;
use crate::payload::Visit;

/// A view has at most 100 blocks, and each item takes up to three.
const MAX_ITEMS: usize = 30;
const MAX_SECTION: usize = 3000;

impl Slack {
    pub async fn show_home(&self, Visit { user, channel, command }: Visit) -> Result<(), AdapterError> {
        let (author, mut blocks) = (self.author(&user).await?, Vec::new());
        if let Some((at, command)) = command {
            let given = Post::new(at.as_str(), self.address(&channel), author.clone(), command, at.time());
            blocks.extend([section(&self.host.command(given).await?), json!({ "type": "divider" })]);
        }
        blocks.extend(listing(&self.host.agenda(&author).await?));
        let view = json!({ "type": "home", "private_metadata": channel, "blocks": blocks }).to_string();
        // It is drawn anew at the next visit, and must not hold up the messages behind it.
        if let Err(failure) =
            self.api.call::<IgnoredAny>("views.publish", &[("user_id", &user), ("view", &view)]).await
        {
            tracing::warn!(?failure, "could not show a person's App Home");
        }
        Ok(())
    }
}

fn listing(items: &[AgendaItem]) -> Vec<Value> {
    let (mut blocks, mut heading) = (Vec::new(), "");
    for item in items.iter().take(MAX_ITEMS) {
        if std::mem::replace(&mut heading, &item.heading) != item.heading {
            blocks.push(json!({ "type": "header", "text": plain(heading) }));
        }
        blocks.push(section(&item.text));
        let button = |(index, (label, command)): (usize, &(String, String))| json!({ "type": "button", "action_id": format!("baton_home_{index}"), "text": plain(label), "value": command });
        if !item.actions.is_empty() && escape(&item.text).chars().count() <= MAX_SECTION {
            blocks.push(json!({ "type": "actions", "elements": Value::from_iter(item.actions.iter().enumerate().map(button)) }));
        }
    }
    match items.len() {
        0 => blocks.push(section("Nothing waits for you. Your approvals and open tasks show here.")),
        1..=MAX_ITEMS => {}
        all => blocks.push(section(&format!("And {} more, which the console lists.", all - MAX_ITEMS))),
    }
    blocks
}

fn section(text: &str) -> Value {
    json!({ "type": "section", "text": plain(text) })
}

fn plain(text: &str) -> Value {
    json!({ "type": "plain_text", "emoji": false, "text": String::from_iter(escape(text).chars().take(MAX_SECTION)) })
}
