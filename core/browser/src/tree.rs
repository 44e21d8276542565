//! A page as a model reads it: the accessibility tree of every frame, a line for each node that says something.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::accessibility::GetFullAxTreeParams;
use serde_json::Value;
use tokio::time::timeout;

use crate::cdp::{items, string};
use crate::element::{Element, Frame};
use crate::secrets::{MASK, Scrubber};
use crate::tab::Tab;
use crate::{Failure, Result, Target, lock};
use baton_tools::{line, within};

const MAX_NODES: usize = 20_000;
const MAX_FRAMES: usize = 20;
const MAX_INDENT: usize = 8;
const MAX_NAME: usize = 2000;
/// A stuck advertisement must not cost the page.
const FRAME_TIME: Duration = Duration::from_secs(10);
/// Roles that say nothing without a name. Their children are still read.
const WRAPPERS: &str = "generic none paragraph LabelText MenuListPopup group section sectionheader strong \
                        emphasis code list listitem rowgroup cell image text Legend LayoutTable LayoutTableRow";
const NOISE: &str = "InlineTextBox LineBreak ListMarker";
const STATES: [&str; 7] = ["checked", "pressed", "selected", "expanded", "disabled", "required", "focused"];

pub(crate) struct Tree {
    pub url: String,
    pub title: String,
    /// The address that failed, if this is Chromium's error page.
    pub unreachable: Option<String>,
    pub nodes: Vec<Node>,
    /// Each comes after the frame that holds it.
    pub frames: Vec<Arc<Frame>>,
    /// Whether a picture of the page would give a secret away.
    pub shows_secret: bool,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub id: u64,
    pub role: String,
    pub name: String,
    pub element: Element,
    pub editable: bool,
    pub focused: bool,
    depth: usize,
    details: String,
}

/// An element keeps its ref while it stays on the page, and no ref is used twice on a screen.
#[derive(Default)]
pub(crate) struct Refs {
    last: u64,
    /// By document and node, since node ids begin again in each of Chromium's processes.
    known: HashMap<(String, i64), u64>,
    /// The fields that were given a secret.
    pub secret: HashSet<u64>,
}

impl Tree {
    pub async fn read(tab: &Tab, refs: &mut Refs, scrubber: &Scrubber) -> Result<Self> {
        let top = Tab::describe(&tab.cdp).await?;
        let url = format!("{}{}", string(&top["url"]), string(&top["urlFragment"]));
        let unreachable = top["unreachableUrl"].as_str().map(|url| scrubber.scrub(url));
        let url = line(&unreachable.clone().unwrap_or_else(|| scrubber.scrub(&url)), MAX_NAME);
        let (nodes, frames) = (Vec::new(), Vec::new());
        let tree = Self { url, title: String::new(), unreachable, nodes, frames, shows_secret: false };
        let mut reader = Reader { tab, refs, scrubber, tree, seen: HashMap::new() };
        reader.frame(tab.frame.clone(), 0).await?;
        reader.refs.known = reader.seen;
        Ok(reader.tree)
    }

    pub fn get(&self, reference: &str) -> Result<&Node> {
        let id = reference.trim().trim_start_matches('e').parse().ok();
        let found = self.nodes.iter().find(|node| Some(node.id) == id);
        found.ok_or_else(|| Failure::Missing(line(reference, 40)))
    }

    pub fn find(&self, target: &Target) -> Option<&Node> {
        self.alike(&target.role, &target.name).nth(target.number.checked_sub(1)?)
    }

    pub fn target(&self, node: &Node) -> Target {
        let before = self.alike(&node.role, &node.name).take_while(|other| other.id != node.id).count();
        Target { role: node.role.clone(), name: node.name.clone(), number: before + 1 }
    }

    fn alike(&self, role: &str, name: &str) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(move |node| node.role == role && node.name == name)
    }

    /// At least one part, each of whole lines and at most `max` bytes.
    pub fn parts(&self, max: usize) -> Vec<String> {
        let (mut parts, mut part) = (Vec::new(), String::new());
        for Node { id, role, name, depth, details, .. } in &self.nodes {
            let indent = " ".repeat(MAX_INDENT.min(*depth));
            let role = if role == "text" { String::new() } else { format!(" {role}") };
            let name = if name.is_empty() { String::new() } else { format!(" {name:?}") };
            let line = within(format!("{indent}e{id}{role}{name}{details}"), max.saturating_sub(1)) + "\n";
            if part.len() + line.len() > max {
                parts.push(std::mem::take(&mut part));
            }
            part += &line;
        }
        parts.push(part);
        parts
    }
}

struct Reader<'a> {
    tab: &'a Tab,
    refs: &'a mut Refs,
    scrubber: &'a Scrubber,
    tree: Tree,
    seen: HashMap<(String, i64), u64>,
}

impl Reader<'_> {
    async fn frame(&mut self, frame: Arc<Frame>, depth: usize) -> Result<()> {
        let document = string(&Tab::describe(&frame.cdp).await?["loaderId"]);
        let request = GetFullAxTreeParams { frame_id: Some(frame.id.clone().into()), depth: None };
        let answer = frame.cdp.call(request).await?;
        let all = items(&answer["nodes"]);
        let mut unread: HashMap<_, _> = all.iter().map(|node| (node["nodeId"].as_str(), node)).collect();
        let Some(root) = all.first() else { return Ok(()) };
        if frame.owner.is_none() {
            self.tree.title = line(&self.tame(&root["name"]["value"]), 200);
        }
        self.tree.frames.push(frame.clone());

        // With each node, its depth and the line above it. A stack, because pages nest without limit.
        let mut stack: Vec<_> = items(&root["childIds"]).iter().rev().map(|id| (id, depth, None)).collect();
        while let Some((id, mut depth, mut parent)) = stack.pop() {
            let Some(raw) = unread.remove(&id.as_str()) else { continue };
            if self.tree.nodes.len() >= MAX_NODES {
                break;
            }
            if let Some(node) = self.node(raw, &frame, &document, depth, parent) {
                let (editable, owner) =
                    (node.editable, (node.role == "Iframe").then(|| node.element.clone()));
                (depth, parent) = (depth + 1, Some(self.tree.nodes.len()));
                self.tree.nodes.push(node);
                if let Some(owner) = owner {
                    self.inner_frame(owner, depth).await;
                }
                // Its text is already given as its value.
                if editable {
                    continue;
                }
            }
            stack.extend(items(&raw["childIds"]).iter().rev().map(|id| (id, depth, parent)));
        }
        Ok(())
    }

    async fn inner_frame(&mut self, owner: Element, depth: usize) {
        let (line, room) = (self.tree.nodes.len().saturating_sub(1), self.tree.frames.len() < MAX_FRAMES);
        let read = timeout(FRAME_TIME, async {
            if !room {
                return Err(Failure::Page("too many frames".into()));
            }
            let id = owner.shown_frame().await?;
            // A frame from another site is a target of its own. Any other is read through its parent.
            let known = lock(&self.tab.remote_frames).remove(&id);
            let remote = match known {
                Some(cdp) if Tab::describe(&cdp).await.is_ok() => Some(cdp),
                _ => owner.frame.cdp.attach(&id).await.ok(),
            };
            lock(&self.tab.remote_frames).extend(remote.clone().map(|cdp| (id.clone(), cdp)));
            let cdp = remote.unwrap_or_else(|| owner.frame.cdp.clone());
            Box::pin(self.frame(Arc::new(Frame { cdp, id, owner: Some(owner) }), depth)).await
        });
        let whole = read.await == Ok(Ok(()));
        if let Some(node) = self.tree.nodes.get_mut(line)
            && !whole
        {
            node.details += " unread";
        }
    }

    fn node(
        &mut self,
        raw: &Value,
        frame: &Arc<Frame>,
        document: &str,
        depth: usize,
        parent: Option<usize>,
    ) -> Option<Node> {
        let node = raw["backendDOMNodeId"].as_i64().filter(|_| raw["ignored"] != true)?;
        let role =
            raw["role"]["value"].as_str().map(|role| if role == "StaticText" { "text" } else { role })?;
        let property = |name: &str| {
            let found = items(&raw["properties"]).iter().find(|property| property["name"] == name);
            found.map_or(&Value::Null, |property| &property["value"]["value"])
        };
        let is = |name: &str| *property(name) == true || *property(name) == "true";
        let among = |roles: &str| roles.split(' ').any(|listed| listed == role);
        let (name, editable) = (self.tame(&raw["name"]["value"]), property("editable").is_string());
        let above = parent.and_then(|parent| self.tree.nodes.get(parent));
        let repeats = role == "text" && above.is_some_and(|above| above.name.contains(&name));
        if repeats || among(NOISE) || among(WRAPPERS) && name.is_empty() && !editable {
            return None;
        }

        let key = (document.to_owned(), node);
        let id = self.refs.known.get(&key).copied().unwrap_or_else(|| {
            self.refs.last += 1;
            self.refs.last
        });
        self.seen.insert(key, id);
        let mut value = self.tame(&raw["value"]["value"]);
        let dotted = value.chars().all(|letter| letter == '•');
        if !value.is_empty() && (dotted || self.refs.secret.contains(&id)) {
            self.tree.shows_secret |= !dotted;
            value = MASK.into();
        }
        let mut details = if value.is_empty() { String::new() } else { format!(" = {value:?}") };
        details.extend(STATES.iter().filter(|state| is(state)).map(|state| format!(" {state}")));
        let element = Element { frame: frame.clone(), node };
        Some(Node { id, role: role.into(), name, element, editable, focused: is("focused"), depth, details })
    }

    fn tame(&mut self, value: &Value) -> String {
        let text = if value.is_number() { value.to_string() } else { string(value) };
        let scrubbed = self.scrubber.scrub(&text);
        self.tree.shows_secret |= scrubbed != text;
        line(&scrubbed, MAX_NAME)
    }
}
