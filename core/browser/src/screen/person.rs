//! A screen in a person's hands.
//!
//! Steps are recorded here, from the input itself, so a page has no way to add any.

use serde_json::json;
use tokio::time::timeout;

use super::recorder::Recorder;
use crate::cdp::{items, string};
use crate::input::{self, Chord, Mouse};
use crate::screen::{MAX_TYPED, Screen};
use crate::tab::Tab;
use crate::tree::{Node, Tree};
use crate::{Deed, Failure, Input, Response, Result, Sight, Target};

#[derive(Default)]
pub(crate) struct Person {
    recorder: Option<Recorder>,
    typing: Option<Typing>,
    /// The drop-down list just clicked, with its options.
    list: Option<(Node, Vec<String>)>,
}

/// A run of keys in one field, which makes one step.
struct Typing {
    field: Node,
    target: Target,
    secret: bool,
    /// Stands in for the field's value if the page has moved on by the end.
    keys: String,
}

impl Screen {
    pub async fn start_recording(&mut self) -> Result<Response> {
        self.finish_typing().await;
        self.person = Person { recorder: Some(Recorder::new(&self.tree().await?)), ..Person::default() };
        Ok(Response::DONE)
    }

    pub async fn stop_recording(&mut self) -> Result<Response> {
        // The steps so far are worth keeping even if the last page cannot be read.
        self.before_step().await.ok();
        self.record(Recorder::stop);
        let recorder =
            self.person.recorder.as_ref().ok_or(Failure::Invalid("nothing was recorded".into()))?;
        Ok(Response::Demonstration(recorder.shown(&self.shared.scrubber)))
    }

    /// `None` if no page is open, or it does not answer.
    pub async fn glance(&self) -> Option<Sight> {
        timeout(self.patience(), self.sight()).await.ok()?.ok()
    }

    pub async fn view(&mut self) -> Result<Response> {
        let sight = self.sight().await?;
        Ok(Response::Sight(Sight {
            options: self.person.list.as_ref().map(|(_, options)| options.clone()).unwrap_or_default(),
            notes: self.take_notes(),
            ..sight
        }))
    }

    async fn sight(&self) -> Result<Sight> {
        let tab = self.tab()?;
        Ok(Sight {
            url: self.shared.scrubber.scrub(&string(&Tab::describe(&tab.cdp).await?["url"])),
            jpeg: Some(tab.screenshot().await?),
            steps: self.person.recorder.as_ref().filter(|recorder| recorder.is_on()).map(Recorder::steps),
            ..Sight::default()
        })
    }

    pub async fn input(&mut self, input: Input) -> Result<Response> {
        let cdp = self.tab()?.cdp.clone();
        match input {
            Input::Move { x, y, held } => input::mouse(&cdp, Mouse::Move { held }, (x, y)).await?,
            Input::Wheel { x, y, down } => input::mouse(&cdp, Mouse::Wheel(down), (x, y)).await?,
            Input::Down { x, y } => self.mouse_down((x, y)).await?,
            Input::Up { x, y } => {
                input::mouse(&cdp, Mouse::Up, (x, y)).await?;
                self.settle().await?;
            }
            Input::Key { key } => self.key(&key).await?,
            Input::Paste { text } if text.len() > MAX_TYPED => {
                return Err(Failure::Invalid(format!("at most {MAX_TYPED} bytes can be pasted")));
            }
            Input::Paste { text } => {
                self.typed(&text).await?;
                input::paste(&cdp, &text).await?;
            }
            Input::Choose { option } => {
                let (list, _) = self.person.list.take().ok_or(Failure::Invalid("no list is open".into()))?;
                let target = self.before_step().await?.target(&list);
                list.element.run("choose", json!([option])).await?;
                self.record(|recorder| recorder.fill(target, Some(option), false));
                self.settle().await?;
            }
            Input::Open { url } => {
                self.before_step().await?;
                self.open(&url).await?;
                self.did(Deed::Open(url.trim().into())).await?;
            }
            Input::Back => {
                self.before_step().await?;
                self.back().await?;
                self.did(Deed::Back).await?;
            }
            Input::Accept => {
                self.before_step().await?;
                self.tab()?.activity().accept = Some(String::new());
                self.record(|recorder| recorder.add(Deed::Accept));
            }
        }
        Ok(Response::DONE)
    }

    async fn mouse_down(&mut self, point: (f64, f64)) -> Result<()> {
        let tree = self.before_step().await?;
        let node = node_at(&tree, point).await;
        if let Some(node) = node
            && let Ok(options) = node.element.run("options", json!([])).await
            && options.is_array()
        {
            self.person.list = Some((node.clone(), items(&options).iter().map(string).collect()));
            return Ok(());
        }
        input::mouse(&self.tab()?.cdp, Mouse::Down, point).await?;
        let deed = match node {
            // The typing that follows will name the field.
            Some(node) if node.editable => return Ok(()),
            Some(node) => Deed::Click(tree.target(node)),
            None => Deed::ClickAt(point.0 as u32, point.1 as u32),
        };
        self.record(|recorder| recorder.add(deed));
        Ok(())
    }

    async fn key(&mut self, key: &str) -> Result<()> {
        let (chord, cdp) = (Chord::parse(key)?, self.tab()?.cdp.clone());
        // A character is never a step of its own, even outside a field: it may be part of a password.
        if chord.edits() && (self.typed(chord.text().unwrap_or_default()).await? || key != " ") {
            return chord.press(&cdp).await;
        }
        self.before_step().await?;
        chord.press(&cdp).await?;
        self.did(Deed::Press(key.into())).await
    }

    /// Notes `text` for the field that has the focus. False if none has.
    async fn typed(&mut self, text: &str) -> Result<bool> {
        if self.person.typing.is_none() {
            let tree = self.before_step().await?;
            let Some(field) = tree.nodes.iter().rfind(|node| node.focused && node.editable) else {
                return Ok(false);
            };
            let secret = field.element.run("isSecret", json!([field.name])).await != Ok(false.into());
            if secret {
                self.refs.secret.insert(field.id);
            }
            let (field, target) = (field.clone(), tree.target(field));
            self.person.typing = Some(Typing { field, target, secret, keys: String::new() });
        }
        if let Some(typing) = self.person.typing.as_mut().filter(|typing| typing.keys.len() < MAX_TYPED) {
            typing.keys += text;
        }
        Ok(true)
    }

    pub async fn finish_typing(&mut self) {
        let Some(Typing { field, target, secret, keys }) = self.person.typing.take() else { return };
        let value = field.element.run("value", json!([])).await.map_or(keys, |value| string(&value));
        if secret {
            self.shared.scrubber.learn(&value).ok();
        }
        self.record(|recorder| recorder.fill(target, (!secret).then_some(value), true));
    }

    /// Reads the page as the person now sees it, which is what their last step led to.
    async fn before_step(&mut self) -> Result<Tree> {
        self.finish_typing().await;
        self.person.list = None;
        let tree = self.tree().await?;
        self.record(|recorder| recorder.see(&tree));
        Ok(tree)
    }

    async fn did(&mut self, deed: Deed) -> Result<()> {
        self.record(|recorder| recorder.add(deed));
        self.settle().await
    }

    fn record(&mut self, change: impl FnOnce(&mut Recorder)) {
        self.person.recorder.as_mut().filter(|recorder| recorder.is_on()).map(change);
    }
}

pub(super) async fn node_at(tree: &Tree, point: (f64, f64)) -> Option<&Node> {
    let mut frame = tree.frames.first()?;
    loop {
        let hit = frame.node_at(point).await.ok()??;
        let is_hit = |element: &crate::element::Element| element.node == hit && element.frame.id == frame.id;
        match tree.frames.iter().find(|inner| inner.owner.as_ref().is_some_and(is_hit)) {
            Some(inner) => frame = inner,
            None => return tree.nodes.iter().find(|node| is_hit(&node.element)),
        }
    }
}
