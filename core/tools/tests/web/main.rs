//! The real tools, against engines and sites on loopback.

mod browse;
mod reading;
mod search;

use std::sync::Arc;
use std::time::Duration;

use baton_config::{SearchEngine, Web};
use baton_ports::tool::{Tool, ToolContext, ToolOutput};
use baton_tools::Deadlines;
use serde_json::json;

const LONG: Duration = Duration::from_secs(120);
/// For tests of a deadline: ample for loopback on a busy machine.
const SHORT: Duration = Duration::from_secs(3);
const PATIENT: Deadlines = Deadlines { search: LONG, fetch: LONG, read: LONG };

struct Tools {
    search: Arc<dyn Tool>,
    browse: Arc<dyn Tool>,
    context: ToolContext,
}

impl Tools {
    fn new(engines: &[SearchEngine]) -> Self {
        Self::with(engines, &["127.0.0.1"], PATIENT)
    }

    /// A reader process is this program with the argument `read_one_file`. The test harness takes that for a
    /// filter, and runs the one test so named as far as this call.
    fn with(engines: &[SearchEngine], allowed: &[&str], deadlines: Deadlines) -> Self {
        baton_files::read_file_if_asked();
        let web = Web { allow_private: allowed.iter().map(ToString::to_string).collect(), ..Web::default() };
        let tools = baton_tools::web_with(engines, &web, deadlines);
        let named = |name| tools.iter().find(|tool| tool.spec().name == name).expect("a tool").clone();
        let context = ToolContext::default();
        Self { search: named("search"), browse: named("browse"), context }
    }

    async fn search(&self, queries: &[&str]) -> ToolOutput {
        self.search.call(json!({"queries": queries}), &self.context).await
    }

    async fn browse(&self, url: &str) -> ToolOutput {
        self.browse.call(json!({"urls": [url]}), &self.context).await
    }

    /// What the model is told about a page that does not open.
    async fn refusal(&self, url: &str) -> String {
        let output = self.browse(url).await;
        assert!(output.is_error && output.pages.is_empty(), "{}", output.text);
        output.text
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[tokio::test]
async fn a_call_without_its_list_is_told_what_to_send() {
    let tools = Tools::new(&[]);
    for (tool, name) in [(&tools.search, "`queries`"), (&tools.browse, "`urls`")] {
        let output = tool.call(json!({"queries": [], "urls": 7}), &tools.context).await;
        assert!(output.is_error);
        assert_has(&output.text, name);
    }
}
