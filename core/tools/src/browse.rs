//! The `browse` tool: opens pages and shows the passages that bear on the question.

use std::sync::Arc;

use crate::search::wikipedia;
use async_trait::async_trait;
use baton_config::Bot;
use baton_language::evidence::excerpt;
use baton_language::evidence::keywords;
use baton_ports::outflow::{Outflow, web_address};
use baton_ports::tool::Intent;
use baton_ports::tool::{Effect, Page, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Money;
use futures::future::join_all;
use serde_json::{Value, json};
use std::cmp::Reverse;
use url::Url;

use crate::arguments::{line, list, within};
use crate::search::pages::{Opened, Pages};
use crate::search::{Engine, x};

const MAX_URLS: usize = 5;
const PREFETCHED: usize = 3;
/// With this much room, links get an eighth of it. With less, they get what the pages leave.
const ROOMY: usize = 6000;
const NAMES: [&str; 2] = ["urls", "url"];
const LINKS: &str = "\nLinks:\n";
const ABRIDGED: &str = "(Passages only; for others, browse again with a focus.)\n";

pub(crate) struct Browse {
    pub engines: Arc<[Engine]>,
    pub pages: Arc<Pages>,
}

#[async_trait]
impl Tool for Browse {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "browse".into(),
            description: format!(
                "Read up to {MAX_URLS} pages or documents. focus: words to look for in long ones."
            ),
            parameters: json!({
                "type": "object",
                "properties": {"urls": {"type": "array", "items": {"type": "string"}}, "focus": {"type": "string"}},
                "required": ["urls"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::ReadOnly
    }

    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        let outflow = Outflow::Addresses(list(arguments, NAMES).into_iter().take(MAX_URLS).collect());
        Intent { outflow, ..Intent::new("browse", arguments.clone(), Effect::ReadOnly) }
    }

    /// Leaves out posts on X, since opening one costs money, and articles that would use up scarce requests.
    fn prefetch(&self, addresses: &[String]) {
        let is_scarce = |url: &Url| {
            self.engines
                .iter()
                .any(|engine| engine.is_scarce() && wikipedia::article_api(engine, url).is_some())
        };
        let urls = addresses.iter().filter_map(|address| web_address(address).ok());
        let free = urls.filter(|url| self.post(url).is_none() && !is_scarce(url));
        free.take(PREFETCHED).for_each(|url| self.pages.prefetch(url));
    }

    fn worst_case(&self, arguments: &Value) -> Money {
        let urls = list(arguments, NAMES)
            .into_iter()
            .take(MAX_URLS)
            .filter_map(|address| web_address(&address).ok());
        urls.filter_map(|url| self.post(&url)).map(|_| x::POST + x::USER).sum()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let mut addresses = list(&arguments, NAMES);
        if addresses.is_empty() {
            return ToolOutput::error("Give `urls`, a list of addresses to open.");
        }
        let surplus = addresses.len().saturating_sub(MAX_URLS);
        addresses.truncate(MAX_URLS);
        let stays_on_site = |address: &String| context.limits.made_up.contains(address);
        let (opened, costs): (Vec<_>, Vec<_>) =
            join_all(addresses.iter().map(|address| self.open(address, stays_on_site(address))))
                .await
                .into_iter()
                .unzip();

        let focus = Some(list(&arguments, ["focus", "query"]).join(" ")).filter(|focus| !focus.is_empty());
        let (focus, room) = (focus.unwrap_or_else(|| context.question.clone()), context.max_text);
        // Ranking a megabyte of text is too much work for an async thread.
        let shown = tokio::task::spawn_blocking(move || show(addresses, opened, surplus, &focus, room)).await;
        let output = shown.unwrap_or_else(|_| ToolOutput::error("The pages could not be read. Try others."));
        ToolOutput { cost: costs.into_iter().sum(), ..output }
    }
}

impl Browse {
    async fn open(&self, address: &str, stays_on_site: bool) -> (Opened, Money) {
        let url = match web_address(address) {
            Ok(url) => url,
            Err(error) => return (Err(format!("it is not a web address ({error})")), Money::ZERO),
        };
        let Some((engine, id)) = self.post(&url) else {
            return (self.pages.open(url, stays_on_site).await, Money::ZERO);
        };
        match x::open(engine, id).await {
            Ok((url, post, cost)) => (Ok((url, Arc::new(post))), cost),
            Err(failure) => (Err(failure.to_string()), Money::ZERO),
        }
    }

    /// X's own pages are empty without JavaScript, so its posts are read through its API.
    fn post(&self, url: &Url) -> Option<(&Engine, u64)> {
        self.engines.iter().find_map(|engine| Some((engine, x::post_id(engine, url)?)))
    }
}

fn show(addresses: Vec<String>, opened: Vec<Opened>, surplus: usize, focus: &str, room: usize) -> ToolOutput {
    let mut text = String::new();
    if surplus > 0 {
        text += &format!("Left out the last {surplus}: at most {MAX_URLS} addresses at a time.\n");
    }
    let (mut pages, mut heads, mut links) = (Vec::new(), Vec::new(), Vec::new());
    for (requested, opened) in addresses.into_iter().zip(opened) {
        match opened {
            Ok((url, document)) => {
                let cut = document.cut.map(|cut| format!("(The page was {cut}.)\n")).unwrap_or_default();
                let title = if document.title.is_empty() { "Untitled" } else { &document.title };
                heads.push(format!("\n# {title}\n{url}\n{cut}"));
                links.extend(link_lines(&url, &document.links));
                let (title, text) = (document.title.clone(), document.text.clone());
                pages.push(Page { requested, url: url.into(), title, text });
            }
            Err(reason) => {
                text += &format!("Could not open {}: {}.\n", line(&requested, 200), line(&reason, 200))
            }
        }
    }
    let framing = text.len() + heads.iter().map(|head| head.len() + 1).sum::<usize>();
    let for_links = if room >= ROOMY { (room / 8).min(links.iter().map(String::len).sum()) } else { 0 };
    let lengths = pages.iter().map(|page| page.text.len()).collect();
    let share = fair_share(lengths, room.saturating_sub(framing + for_links));
    for (page, head) in pages.iter().zip(heads) {
        let note = if page.text.len() > share { ABRIDGED } else { "" };
        text += &format!("{head}{note}{}\n", excerpt(&page.text, focus, share.saturating_sub(note.len())));
    }
    text += &best_links(links, focus, room.saturating_sub(text.len()).min(room / 4));
    ToolOutput {
        text: within(text.trim().into(), room),
        is_error: pages.is_empty(),
        pages,
        ..ToolOutput::default()
    }
}

/// A line for each link that leads to another page.
fn link_lines(page: &Url, links: &[(String, String)]) -> impl Iterator<Item = String> {
    links.iter().filter_map(|(label, target)| {
        let mut url = page.join(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        url.set_fragment(None);
        (url != *page).then(|| format!("- {label}: {url}\n"))
    })
}

/// As many as fit in `room`, those that bear on `focus` first.
fn best_links(mut lines: Vec<String>, focus: &str, room: usize) -> String {
    let wanted = keywords(focus);
    lines.sort_by_cached_key(|line| {
        let words = keywords(line);
        Reverse(wanted.iter().filter(|word| words.contains(word)).count())
    });
    let mut shown = LINKS.to_owned();
    for line in lines {
        if shown.len() + line.len() <= room && !shown.contains(&line) {
            shown += &line;
        }
    }
    if shown == LINKS { String::new() } else { shown }
}

/// The most that any one page may take, when short pages leave what they do not need to long ones.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (served, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - served);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}
