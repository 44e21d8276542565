//! The `browse` tool: opens pages and shows the passages that bear on the question.

use std::sync::Arc;

use async_trait::async_trait;
use baton_language::evidence::excerpt;
use baton_ports::tool::{Effect, Page, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Money;
use futures::future::join_all;
use serde_json::{Value, json};
use url::Url;

use crate::arguments::{line, list, within};
use crate::search::pages::{Opened, Pages};
use crate::search::{Engine, x};

const MAX_URLS: usize = 5;
const NAMES: [&str; 2] = ["urls", "url"];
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
                "Read up to {MAX_URLS} pages or PDFs. focus: words to look for in long ones."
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

    fn worst_case(&self, arguments: &Value) -> Money {
        let urls =
            list(arguments, NAMES).into_iter().take(MAX_URLS).filter_map(|address| parse(&address).ok());
        urls.filter_map(|url| self.post(&url)).map(|_| x::POST + x::USER).sum()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let mut addresses = list(&arguments, NAMES);
        if addresses.is_empty() {
            return ToolOutput::error("Give `urls`, a list of addresses to open.");
        }
        let surplus = addresses.len().saturating_sub(MAX_URLS);
        addresses.truncate(MAX_URLS);
        let (opened, costs): (Vec<_>, Vec<_>) =
            join_all(addresses.iter().map(|address| self.open(address))).await.into_iter().unzip();

        let focus = Some(list(&arguments, ["focus", "query"]).join(" ")).filter(|focus| !focus.is_empty());
        let (focus, room) = (focus.unwrap_or_else(|| context.question.clone()), context.max_text);
        // Ranking a megabyte of text is too much work for an async thread.
        let shown = tokio::task::spawn_blocking(move || show(addresses, opened, surplus, &focus, room)).await;
        let output = shown.unwrap_or_else(|_| ToolOutput::error("The pages could not be read. Try others."));
        ToolOutput { cost: costs.into_iter().sum(), ..output }
    }
}

impl Browse {
    async fn open(&self, address: &str) -> (Opened, Money) {
        let url = match parse(address) {
            Ok(url) => url,
            Err(error) => return (Err(format!("it is not a web address ({error})")), Money::ZERO),
        };
        let Some((engine, id)) = self.post(&url) else { return (self.pages.open(url).await, Money::ZERO) };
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

fn parse(address: &str) -> Result<Url, url::ParseError> {
    let address = address.trim_start_matches('<').trim_end_matches('>');
    match Url::parse(address) {
        Err(url::ParseError::RelativeUrlWithoutBase)
            if address.contains('.') && !address.starts_with('/') =>
        {
            Url::parse(&format!("https://{address}"))
        }
        parsed => parsed,
    }
}

fn show(addresses: Vec<String>, opened: Vec<Opened>, surplus: usize, focus: &str, room: usize) -> ToolOutput {
    let mut text = String::new();
    if surplus > 0 {
        text += &format!("Left out the last {surplus}: at most {MAX_URLS} addresses at a time.\n");
    }
    let (mut pages, mut heads) = (Vec::new(), Vec::new());
    for (requested, opened) in addresses.into_iter().zip(opened) {
        match opened {
            Ok((url, document)) => {
                let cut = document.cut.map(|cut| format!("(The page was {cut}.)\n")).unwrap_or_default();
                let title = if document.title.is_empty() { "Untitled" } else { &document.title };
                heads.push(format!("\n# {title}\n{url}\n{cut}"));
                let (title, text) = (document.title.clone(), document.text.clone());
                pages.push(Page { requested, url: url.into(), title, text });
            }
            Err(reason) => {
                text += &format!("Could not open {}: {}.\n", line(&requested, 200), line(&reason, 200))
            }
        }
    }
    let framing = text.len() + heads.iter().map(|head| head.len() + 1).sum::<usize>();
    let share = fair_share(pages.iter().map(|page| page.text.len()).collect(), room.saturating_sub(framing));
    for (page, head) in pages.iter().zip(heads) {
        let note = if page.text.len() > share { ABRIDGED } else { "" };
        text += &format!("{head}{note}{}\n", excerpt(&page.text, focus, share.saturating_sub(note.len())));
    }
    ToolOutput {
        text: within(text.trim().into(), room),
        is_error: pages.is_empty(),
        pages,
        ..ToolOutput::default()
    }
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
