//! What the tests of routines, webhooks and spending share.

use baton_service::api::{Accepted, Decided, FiringState, FiringView, Rejected, RoutineView};
use hmac::{Hmac, Mac};
use http::{HeaderMap, HeaderName};
use serde_json::Value;
use sha2::Sha256;

use crate::harness::*;

pub const DAY: std::time::Duration = std::time::Duration::from_secs(24 * 60 * 60);
pub const SECRET: &str = "the-secret/of-the-hook";

/// The bot `ada` with these routines, each the inside of a YAML mapping, and the webhook `ci`.
pub fn ada_with(routines: &[&str]) -> Files {
    let hook = format!("webhooks: {{ ci: {{ verify: bearer, secret: '{SECRET}' }} }}");
    Files::of(&["ada"]).fleet(&hook).bot("ada", &list(routines))
}

pub fn list(routines: &[impl AsRef<str>]) -> String {
    let entries: Vec<String> = routines.iter().map(|routine| format!("{{ {} }}", routine.as_ref())).collect();
    format!("routines: [{}]", entries.join(", "))
}

pub fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
}

pub fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

impl World {
    /// Delivers to `ci`, and does not wait for what follows.
    pub async fn offer(&self, extra: &[(&'static str, &str)], body: &[u8]) -> Result<Accepted, Rejected> {
        let mut all = headers(&[("authorization", &format!("Bearer {SECRET}"))]);
        all.extend(headers(extra));
        self.engine.webhook("ci", &all, body).await
    }

    pub async fn event(&self, body: Value) {
        assert!(!self.offer(&[], body.to_string().as_bytes()).await.unwrap().duplicate);
        self.idle().await;
    }

    /// What the fleet has said in `ada`'s own chat with the admin.
    pub async fn reports(&self) -> Vec<String> {
        self.replies_in("ada", "main").await
    }

    pub async fn reports_with(&self, part: &str) -> Vec<String> {
        self.reports().await.into_iter().filter(|report| report.contains(part)).collect()
    }

    /// Gives a command to `ada` in the thread `t`, and returns the answer.
    pub async fn answer_to(&self, command: &str) -> String {
        self.say("ada", command).await;
        self.replies("ada").await.pop().expect("an answer")
    }

    pub async fn routine(&self, name: &str) -> RoutineView {
        only(self.engine.routines().await.unwrap().into_iter().filter(|view| view.name == name).collect())
    }

    /// Oldest first.
    pub async fn firings(&self, name: &str) -> Vec<FiringView> {
        self.engine.routine_history(name, None, None).await.unwrap().into_iter().rev().collect()
    }

    pub async fn endings(&self, name: &str) -> Vec<FiringState> {
        self.firings(name).await.iter().map(|firing| firing.state).collect()
    }

    /// What a routine made of each event, oldest first.
    pub async fn decided(&self, name: &str) -> Vec<Decided> {
        let events = self.engine.routine_events(name, None, None).await.unwrap();
        events.iter().rev().map(|event| event.outcome).collect()
    }

    /// Kills the process, and starts another after `span`.
    pub async fn down_for(&mut self, span: std::time::Duration) {
        self.store.close().await;
        self.clock.advance(span);
        self.restart().await;
    }
}

/// How many events a request shows.
pub fn events_in(seen: &Seen) -> usize {
    seen.text().matches("<data from=\"webhook/").count()
}
