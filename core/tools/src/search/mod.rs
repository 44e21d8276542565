//! The `search` tool: every query on every engine at once, merged into one list.

mod engine;
mod merge;
pub(crate) mod pages;
mod web;
pub(crate) mod wikipedia;
pub(crate) mod x;

use std::sync::Arc;

use async_trait::async_trait;
use baton_config::Bot;
use baton_ports::files::Document;
use baton_ports::outflow::Outflow;
use baton_ports::tool::Intent;
use baton_ports::tool::{Effect, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Money;
use futures::future::join_all;
use serde_json::{Value, json};

pub(crate) use engine::Engine;
use merge::Hit;

use crate::arguments::{line, list, within};

const MAX_QUERIES: usize = 4;
/// With three pages opened, two questions then fit in the ten requests a minute that Wikipedia allows.
const SCARCE_QUERIES: usize = 2;
const MAX_RESULTS: usize = 10;
const NAMES: [&str; 2] = ["queries", "query"];

pub(crate) struct Search {
    pub engines: Arc<[Engine]>,
}

#[async_trait]
impl Tool for Search {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "search".into(),
            description: format!("Search the web with up to {MAX_QUERIES} short queries at once."),
            parameters: json!({
                "type": "object",
                "properties": {"queries": {"type": "array", "items": {"type": "string"}}},
                "required": ["queries"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::ReadOnly
    }

    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        Intent { outflow: Outflow::Search, ..Intent::new("search", arguments.clone(), Effect::ReadOnly) }
    }

    fn worst_case(&self, arguments: &Value) -> Money {
        let queries = list(arguments, NAMES).len().min(MAX_QUERIES);
        self.engines.iter().map(Engine::worst_case).sum::<Money>() * queries as u64
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let queries = list(&arguments, NAMES);
        if queries.is_empty() {
            return ToolOutput::error("Give `queries`, a list of things to search for.");
        }
        let asked = queries.iter().take(MAX_QUERIES).enumerate().flat_map(|(index, query)| {
            let engines =
                self.engines.iter().filter(move |engine| index < SCARCE_QUERIES || !engine.is_scarce());
            engines.map(move |engine| async move { (engine, engine.search(query).await) })
        });
        let (mut rankings, mut notes, mut cost) = (Vec::new(), Vec::new(), Money::ZERO);
        for (engine, answer) in join_all(asked).await {
            match answer {
                Ok(found) => {
                    cost += found.cost;
                    rankings.push(found.hits);
                }
                Err(failure) => {
                    cost += if failure.may_be_billed() { engine.worst_case() } else { Money::ZERO };
                    let note = format!("{} failed: {failure}.\n", engine.name());
                    if !notes.contains(&note) {
                        tracing::warn!(engine = engine.name(), %failure, "a search failed");
                        notes.push(note);
                    }
                }
            }
        }
        let most = if self.engines.iter().all(Engine::is_scarce) { SCARCE_QUERIES } else { MAX_QUERIES };
        if queries.len() > most {
            notes.push(format!("Only the first {most} queries were run.\n"));
        }
        let is_error = rankings.is_empty();
        let hits = merge::merge(rankings, MAX_RESULTS);
        if hits.is_empty() && !is_error {
            notes.push("No results. Try fewer or other words.".into());
        }
        let text = show(notes.concat(), &hits, context.max_text);
        let links = hits.into_iter().map(|hit| hit.url.into()).collect();
        ToolOutput { text, is_error, links, cost, ..ToolOutput::default() }
    }
}

/// As many whole results as there is room for.
fn show(mut text: String, hits: &[Hit], room: usize) -> String {
    for (number, hit) in (1..).zip(hits) {
        let date = if hit.date.is_empty() { String::new() } else { format!(" ({})", hit.date) };
        let entry = format!(
            "\n{number}. {}{date}\n{}\n{}\n",
            line(&hit.title, 120),
            hit.url,
            line(&hit.snippet, 280)
        );
        if number > 1 && text.len() + entry.len() > room {
            break;
        }
        text += &entry;
    }
    within(text.trim().into(), room)
}

/// A page whose text came through an API.
fn document(title: &str, text: &str) -> Document {
    let whole = Document { title: title.to_owned(), text: text.to_owned(), ..Document::default() };
    baton_files::tidy(whole, baton_files::MAX_PAGE_TEXT)
}
