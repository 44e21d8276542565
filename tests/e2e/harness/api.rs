//! The running server's HTTP API, as the admin.

use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Baton, PATIENCE, TOKEN, eventually};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Message {
    pub id: String,
    /// A person, a bot, or `baton`.
    pub from: String,
    pub text: String,
    pub source: String,
}

impl Baton {
    /// Posts a message and waits for the next one from the fleet in its thread.
    pub async fn ask(&self, to: &str, thread: &str, text: &str) -> Message {
        let earlier = self.replies(to, thread, 0).await.len();
        self.say(to, thread, text).await;
        self.replies(to, thread, earlier + 1).await.swap_remove(earlier)
    }

    /// Returns once the message is stored.
    pub async fn say(&self, to: &str, thread: &str, text: &str) {
        let message = json!({ "to": to, "thread": thread, "text": text });
        let answer = self.request(Method::POST, "/v1/messages").json(&message).send().await.unwrap();
        assert_eq!(answer.status(), StatusCode::ACCEPTED, "{}", answer.text().await.unwrap());
    }

    /// Waits for at least `count` messages in the thread that are not a person's, and gives them all.
    pub async fn replies(&self, to: &str, thread: &str, count: usize) -> Vec<Message> {
        eventually(&format!("{to} has {count} replies in thread {thread}"), async || {
            let mut messages = self.messages(to, thread).await;
            messages.retain(|message| !["person", "command"].contains(&message.source.as_str()));
            (messages.len() >= count).then_some(messages)
        })
        .await
    }

    /// The thread as it is now, oldest first.
    pub async fn messages(&self, to: &str, thread: &str) -> Vec<Message> {
        let request = self.request(Method::GET, "/v1/messages").query(&[("to", to), ("thread", thread)]);
        serde_json::from_value(body(request).await["messages"].take()).unwrap()
    }

    /// Waits until no run is open and nothing is left to send, so that what has not come will not.
    pub async fn idle(&self) {
        eventually("the fleet is idle", async || (self.open_work().await == 0).then_some(())).await;
    }

    /// Runs that have not ended, and messages that are not yet sent.
    pub async fn open_work(&self) -> u64 {
        let status = self.get("/v1/status").await;
        ["running", "queued", "waiting", "unsent"].iter().map(|count| status[count].as_u64().unwrap()).sum()
    }

    /// Waits until every connection is signed in and has caught up.
    pub async fn connected(&self) {
        eventually("every connection is live", async || {
            let status = self.get("/v1/status").await;
            status["connections"]
                .as_array()?
                .iter()
                .all(|connection| connection["live"] == true)
                .then_some(())
        })
        .await;
    }

    /// The JSON of a route that must succeed.
    pub async fn get(&self, path: &str) -> Value {
        body(self.request(Method::GET, path)).await
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(TOKEN)
    }

    /// A request with no token.
    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.url(path)).timeout(PATIENCE)
    }
}

async fn body(request: RequestBuilder) -> Value {
    let answer = request.send().await.unwrap();
    let (status, text) = (answer.status(), answer.text().await.unwrap());
    assert!(status.is_success(), "{status}: {text}");
    serde_json::from_str(&text).unwrap()
}
