//! What an action would touch, for the gate and for a person who is asked about it.

use baton_ports::outflow::{Preview, site};
use serde_json::json;
use url::Url;

use super::Screen;
use super::person::node_at;
use crate::cdp::string;
use crate::{Action, Deed, Result, cookies};

/// Many sites keep their login here, and not in a cookie.
const STORED: &str = "localStorage.length + sessionStorage.length";

impl Screen {
    pub(super) async fn preview(&mut self, action: &Action) -> Result<Preview> {
        let tree = self.tree().await?;
        let node = match action {
            Action::Click { element }
            | Action::Type { element, .. }
            | Action::Select { element, .. }
            | Action::Upload { element, .. } => Some(tree.get(element)?),
            Action::ClickAt { x, y } => node_at(&tree, (*x, *y)).await,
            Action::Press { .. } => tree.nodes.iter().rfind(|node| node.focused),
            _ => None,
        };
        let (address, page) = match (node, replay_start(action)) {
            (_, Some(start)) => (start.to_owned(), start.to_owned()),
            (Some(node), _) => {
                (string(&node.element.run("origin", json!([])).await?), titled(&tree.title, &tree.url))
            }
            (None, _) => (tree.url.clone(), titled(&tree.title, &tree.url)),
        };
        let url = Url::parse(&address).ok().filter(Url::has_host);
        let frame = node.map_or(self.tab()?.frame.clone(), |node| node.element.frame.clone());
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        Ok(Preview {
            is_signed_in: cookies::has_any(&self.tab()?.cdp.browser(), host).await?
                || frame.evaluate(STORED).await?.as_u64() > Some(0),
            site: url.as_ref().map_or_else(|| "a page without an address".to_owned(), site),
            page,
            element: node.map(|node| format!("{} {:?}", node.role, node.name)),
            types: !matches!(
                action,
                Action::Click { .. } | Action::Select { .. } | Action::Accept { text: None }
            ),
        })
    }
}

fn titled(title: &str, url: &str) -> String {
    format!("{url} ({:?})", baton_tools::line(title, 80))
}

/// The address that a replay begins by opening.
fn replay_start(action: &Action) -> Option<&str> {
    let Action::Replay { demonstration, from, .. } = action else { return None };
    match &demonstration.steps.get(from.saturating_sub(1))?.deed {
        Deed::Open(url) => Some(url),
        _ => None,
    }
}
