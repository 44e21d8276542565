//! One bot's screen: its tabs, and what a job can do on them.

mod person;
mod preview;
mod recorder;
mod replay;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::NavigateParams;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use self::person::Person;
use crate::cdp::{Cdp, string};
use crate::input::{self, Chord, Mouse};
use crate::tab::Tab;
use crate::tree::{Node, Refs, Tree};
use crate::{Action, BoundSecret, Failure, Page, Response, Result, SCREEN, Shared, Text};
use baton_http::Guard;

const MAX_TABS: usize = 5;
const MAX_WAIT: u64 = 30;
pub(crate) const MAX_TYPED: usize = 100_000;
const POLL: Duration = Duration::from_millis(250);

pub(crate) struct Screen {
    pub shared: Arc<Shared>,
    /// The last is the one shown.
    tabs: Vec<Tab>,
    pub refs: Refs,
    pub person: Person,
    /// The most bytes of tree in an answer to the request at hand.
    pub max_text: usize,
}

impl Screen {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, tabs: Vec::new(), refs: Refs::default(), person: Person::default(), max_text: 0 }
    }

    pub async fn handle(
        &mut self,
        browser: &Cdp,
        action: Action,
        site: Option<&str>,
        secret: Option<&BoundSecret>,
    ) -> Result<Response> {
        let times = match &action {
            Action::Replay { demonstration, .. } => demonstration.steps.len().min(Self::MAX_STEPS) as u32 + 1,
            _ => 1,
        };
        let waits = if let Action::Wait { seconds, .. } = action { seconds.min(MAX_WAIT) } else { 0 };
        let limit = self.shared.settings.action_time * times + Duration::from_secs(waits);
        let work = async {
            self.prepare(browser).await?;
            if let Some(site) = site
                && self.preview(&action).await?.site != site
            {
                return Err(Failure::Invalid(format!(
                    "nothing was done, as the page is no longer of {site}; read it again"
                )));
            }
            self.act(action, secret).await
        };
        timeout(limit, work).await.unwrap_or_else(|_| {
            self.tabs.pop();
            Err(Failure::Hung)
        })
    }

    async fn act(&mut self, action: Action, secret: Option<&BoundSecret>) -> Result<Response> {
        match action {
            Action::Read { part } => return self.page(part, false).await,
            Action::Preview(action) => return self.preview(&action).await.map(Response::Preview),
            Action::Screenshot => return self.page(1, true).await,
            Action::Accept { text } => {
                self.tab()?.activity().accept = Some(text.unwrap_or_default());
                return self.page(1, false).await;
            }
            Action::StartRecording => return self.start_recording().await,
            Action::StopRecording => return self.stop_recording().await,
            Action::Watch | Action::View => return self.view().await,
            Action::Input(input) => return self.input(input).await,
            Action::Replay { demonstration, inputs, from } => {
                self.replay(&demonstration, &inputs, from, secret).await?
            }
            Action::Open { url } => self.open(&url).await?,
            Action::Click { element } => {
                let node = self.node(&element).await?;
                self.click(&node).await?;
            }
            Action::ClickAt { x, y } => input::click(&self.tab()?.cdp, (x, y)).await?,
            Action::Type { element, text, submit } => {
                let node = self.node(&element).await?;
                self.fill(&node, &text, secret).await?;
                if submit {
                    self.press("Enter").await?;
                }
            }
            Action::Select { element, option } => {
                self.node(&element).await?.element.run("choose", json!([option])).await?;
            }
            Action::Upload { element, file } => {
                let node = self.node(&element).await?;
                self.upload(&node, &file).await?;
            }
            Action::Press { key } => self.press(&key).await?,
            Action::Scroll { element: Some(element), .. } => {
                self.node(&element).await?.element.run("reveal", json!([])).await?;
            }
            Action::Scroll { element: None, up } => {
                let (width, height) = (f64::from(SCREEN.0), f64::from(SCREEN.1));
                let wheel = Mouse::Wheel(height * if up { -0.8 } else { 0.8 });
                input::mouse(&self.tab()?.cdp, wheel, (width / 2.0, height / 2.0)).await?;
            }
            Action::Back => self.back().await?,
            Action::Wait { text, seconds } => self.wait(text, seconds.min(MAX_WAIT)).await?,
        }
        self.settle().await?;
        self.page(1, false).await
    }

    /// Drops the tabs that have gone, follows one that the page opened, and makes one if none is left.
    async fn prepare(&mut self, browser: &Cdp) -> Result<bool> {
        let mut note = self.tabs.last().filter(|tab| !tab.is_open()).map(|_| "The last page has closed.");
        let popups: Vec<_> =
            self.tabs.iter().flat_map(|tab| std::mem::take(&mut tab.activity().popups)).collect();
        self.tabs.retain(Tab::is_open);
        for popup in popups {
            // One that only starts a download is gone again at once.
            if let Ok(tab) = Tab::adopt(browser, popup, &self.shared).await {
                self.tabs.push(tab);
                note = Some("This is a new tab; `back` closes it.");
            }
        }
        self.tabs.drain(..self.tabs.len().saturating_sub(MAX_TABS));
        if self.tabs.is_empty() {
            self.tabs.push(Tab::create(browser, &self.shared).await?);
        }
        if let Some(note) = note {
            self.tab()?.activity().note(note.into());
        }
        Ok(note.is_some())
    }

    /// Waits for what an action set off.
    pub async fn settle(&mut self) -> Result<()> {
        let browser = self.tab()?.cdp.browser();
        self.tab()?.settle(self.patience()).await;
        self.tab()?.activity().accept = None;
        if self.prepare(&browser).await? {
            self.tab()?.settle(self.patience()).await;
        }
        Ok(())
    }

    /// How long to wait for something that may never come.
    pub fn patience(&self) -> Duration {
        self.shared.settings.action_time / 4
    }

    pub fn tab(&self) -> Result<&Tab> {
        self.tabs.last().ok_or(Failure::Stopped)
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.tabs.iter().flat_map(|tab| std::mem::take(&mut tab.activity().notes)).collect()
    }

    pub async fn tree(&mut self) -> Result<Tree> {
        let tab = self.tabs.last().ok_or(Failure::Stopped)?;
        match Tree::read(tab, &mut self.refs, &self.shared.scrubber).await {
            // The page moved on while it was being read.
            Err(Failure::Page(_)) => {
                sleep(POLL).await;
                Tree::read(tab, &mut self.refs, &self.shared.scrubber).await
            }
            read => read,
        }
    }

    /// Reads the page until `look` finds something, or for `limit`.
    pub async fn watch<T>(
        &mut self,
        limit: Duration,
        look: impl Fn(&Tree) -> Option<T>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        loop {
            let found = look(&self.tree().await?);
            if found.is_some() || start.elapsed() >= limit {
                return Ok(found);
            }
            sleep(POLL).await;
        }
    }

    async fn node(&mut self, reference: &str) -> Result<Node> {
        self.tree().await?.get(reference).cloned()
    }

    async fn page(&mut self, part: usize, pictured: bool) -> Result<Response> {
        // A person who walked away may have left a password half typed.
        self.finish_typing().await;
        let tree = self.tree().await?;
        if let Some(url) = &tree.unreachable {
            let why = crate::proxy::why_not(&self.shared.gateway, url)
                .map(|why| format!(": {why}"))
                .unwrap_or_default();
            self.tab()?.activity().note(self.shared.scrubber.scrub(&format!("The page did not load{why}.")));
        }
        if pictured && tree.shows_secret {
            return Err(Failure::Refused("the page shows a secret, so it can only be read".into()));
        }
        let screenshot = if pictured { Some(self.tab()?.screenshot().await?) } else { None };
        let all = tree.parts(self.max_text);
        let parts = all.len();
        let text = all.into_iter().nth(part.wrapping_sub(1));
        let text = text.ok_or_else(|| Failure::Invalid(format!("the page has parts 1 to {parts}")))?;
        let notes = self.take_notes();
        Ok(Response::Page(Page {
            url: tree.url,
            title: tree.title,
            tree: text,
            part,
            parts,
            notes,
            screenshot,
            logins: Vec::new(),
            downloads: Vec::new(),
        }))
    }

    pub async fn open(&mut self, url: &str) -> Result<()> {
        let url = Url::parse(url.trim()).map_err(|error| {
            Failure::Invalid(format!("not a full address such as https://example.org: {error}"))
        })?;
        let guard = Guard::new(&self.shared.settings.allow_private);
        guard.check(&url).map_err(|refusal| Failure::Refused(refusal.to_string()))?;
        let tab = self.tab()?;
        let answer = tab.cdp.call(NavigateParams::new(url.as_str())).await?;
        match answer["errorText"].as_str() {
            // A download ends its navigation in this way.
            None | Some("" | "net::ERR_ABORTED") => Ok(()),
            Some(error) => {
                // After a redirect, the address that failed is not the one asked for.
                tab.settle(self.patience()).await;
                let failed = string(&Tab::describe(&tab.cdp).await?["unreachableUrl"]);
                let why = if error.contains("SOCKS") {
                    crate::proxy::why_not(&self.shared.gateway, &failed)
                } else {
                    None
                };
                Err(why.unwrap_or_else(|| Failure::Page(error.into())))
            }
        }
    }

    pub async fn click(&self, node: &Node) -> Result<()> {
        input::click(&self.tab()?.cdp, node.element.aim().await?).await
    }

    pub async fn press(&self, key: &str) -> Result<()> {
        Chord::parse(key)?.press(&self.tab()?.cdp).await
    }

    pub async fn fill(&mut self, node: &Node, text: &Text, secret: Option<&BoundSecret>) -> Result<()> {
        let value = match text {
            Text::Plain(text) if text.len() > MAX_TYPED => {
                return Err(Failure::Invalid(format!("at most {MAX_TYPED} bytes can be typed at once")));
            }
            Text::Plain(text) => text.as_str(),
            Text::Secret(name) => {
                let origin = string(&node.element.run("origin", json!([])).await?);
                let Some(secret) = secret.filter(|secret| secret.name == *name && secret.origin == origin)
                else {
                    return Err(Failure::Wants { secret: name.clone(), origin });
                };
                self.shared.scrubber.learn(secret.value.expose())?;
                self.refs.secret.insert(node.id);
                secret.value.expose()
            }
        };
        node.element.run("fill", json!([value])).await.map(drop)
    }

    pub async fn back(&mut self) -> Result<()> {
        match (self.tab()?.back().await?, self.tabs.len()) {
            (true, _) => {}
            (false, 2..) => drop(self.tabs.pop()),
            (false, _) => return Err(Failure::Invalid("there is no page to go back to".into())),
        }
        Ok(())
    }

    async fn wait(&mut self, text: Option<String>, seconds: u64) -> Result<()> {
        let limit = Duration::from_secs(seconds);
        let Some(text) = text.map(|text| text.to_lowercase()) else {
            sleep(limit).await;
            return Ok(());
        };
        let shown = |tree: &Tree| tree.nodes.iter().any(|node| node.name.to_lowercase().contains(&text));
        if self.watch(limit, |tree| shown(tree).then_some(())).await?.is_none() {
            self.tab()?.activity().note(format!("The text did not appear in {seconds} s."));
        }
        Ok(())
    }
}
