//! Real Chromium against sites on loopback. No browser here has the internet.

#![cfg(test)]

mod logins;
mod pages;
mod process;
mod teaching;

use std::time::Duration;

use baton_browser::{Action, BoundSecret, Browser, Failure, Page, Request, Response, Settings, Text};
use baton_fakes::shop::PASSWORD;
use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard};

const LONG: Duration = Duration::from_secs(120);
const MAX_TEXT: usize = 600;

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Chromium is heavy, so its tests take turns.
async fn turn() -> (MutexGuard<'static, ()>, TempDir) {
    static TURN: Mutex<()> = Mutex::const_new(());
    (TURN.lock().await, TempDir::new().expect("a folder"))
}

fn settings(profile: impl Into<std::path::PathBuf>) -> Settings {
    let allow_private = vec!["127.0.0.1".into()];
    Settings { allow_private, internet: false, action_time: LONG, ..Settings::new(profile) }
}

fn password() -> Text {
    Text::Secret("shop".into())
}

/// The shop's password, released for one origin.
fn released_for(origin: &str) -> Option<BoundSecret> {
    Some(BoundSecret { name: "shop".into(), origin: origin.into(), value: PASSWORD.into() })
}

/// One bot, with the screen of its name.
struct Bot<'a>(&'a Browser, &'a str);

impl Bot<'_> {
    /// Through JSON both ways, as for a remote computer.
    async fn ask(&self, action: Action) -> Response {
        self.ask_with(action, None).await
    }

    async fn ask_with(&self, action: Action, secret: Option<BoundSecret>) -> Response {
        let request = Request { screen: self.1.into(), action, max_text: MAX_TEXT, site: None };
        let (browser, request) = (self.0.clone(), through_json(request));
        through_json(
            tokio::spawn(async move { browser.handle(request, secret.as_ref()).await })
                .await
                .expect("no panic"),
        )
    }

    async fn page(&self, action: Action) -> Page {
        match self.ask(action.clone()).await {
            Response::Page(page) => page,
            other => panic!("{action:?} gave {other:?}"),
        }
    }

    async fn failure(&self, action: Action) -> Failure {
        match self.ask(action.clone()).await {
            Response::Failed(failure) => failure,
            other => panic!("{action:?} gave {other:?}"),
        }
    }

    async fn open(&self, url: &str) -> Page {
        self.page(Action::Open { url: url.into() }).await
    }

    async fn click(&self, page: &Page, line: &str) -> Page {
        self.page(Action::Click { element: element(page, line) }).await
    }

    async fn wait_for(&self, text: &str) -> Page {
        let page = self.page(Action::Wait { text: Some(text.into()), seconds: 30 }).await;
        assert_has(&page.tree, text);
        page
    }
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(message: T) -> T {
    serde_json::from_str(&serde_json::to_string(&message).expect("JSON")).expect("the same message")
}

/// The ref on the first line that holds `part`.
#[track_caller]
fn element(page: &Page, part: &str) -> String {
    let line = page.tree.lines().find(|line| line.contains(part));
    line.and_then(|line| line.split_whitespace().next())
        .unwrap_or_else(|| panic!("no {part} in {page}"))
        .into()
}

fn typing(page: &Page, field: &str, text: Text, submit: bool) -> Action {
    Action::Type { element: element(page, field), text, submit }
}
