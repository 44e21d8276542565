//! What a model reads about tools: names in its prompt, and the rest when it asks.

use std::collections::BTreeSet;

use baton_config::McpGrant;
use baton_ports::tool::Offered;
use rmcp::model::Tool;

/// With the tool's own description, this keeps MCP under 6 kB of any prompt.
const MAX_BYTES: usize = 5200;
const SUMMARY_CHARS: usize = 160;

pub(crate) fn servers(grants: &[McpGrant]) -> BTreeSet<&str> {
    grants.iter().map(|grant| grant.server.as_str()).collect()
}

/// Where there is no room for all names, the servers with the most show only a count.
pub(crate) fn for_prompt(grants: &[McpGrant], offered: &Offered) -> Option<String> {
    let line = |server: &str| {
        let Some(tools) = offered.get(server) else { return (format!("{server}: (ask it)"), None) };
        let granted = tools.iter().filter(|tool| grants.iter().any(|grant| grant.covers(server, tool)));
        let names: Vec<&str> = granted.map(String::as_str).collect();
        (format!("{server}: {}", names.join(" ")), Some(format!("{server}: ({} tools; ask it)", names.len())))
    };
    let mut lines: Vec<(String, Option<String>)> = servers(grants).into_iter().map(line).collect();
    while lines.iter().map(|(line, _)| line.len() + 1).sum::<usize>() > MAX_BYTES {
        let whole = lines.iter_mut().filter(|(_, count)| count.is_some());
        let Some((line, count)) = whole.max_by_key(|(line, _)| line.len()) else { break };
        *line = count.take().unwrap_or_default();
    }
    let lines: Vec<String> = lines.into_iter().map(|(line, _)| line).collect();
    (!lines.is_empty()).then(|| format!("MCP servers and their tools:\n{}", lines.join("\n")))
}

pub(crate) fn summaries<'a>(server: &str, tools: impl Iterator<Item = &'a Tool>) -> String {
    let summary = |tool: &Tool| {
        let about = tool.description.as_deref().unwrap_or_default().trim().lines().next().unwrap_or_default();
        format!("{server}/{}: {}", tool.name, about.chars().take(SUMMARY_CHARS).collect::<String>())
    };
    let lines: Vec<String> = tools.map(summary).collect();
    if lines.is_empty() { format!("{server} has no tool that you are granted.") } else { lines.join("\n") }
}

pub(crate) fn schema(server: &str, tool: &Tool) -> String {
    let about = tool.description.as_deref().unwrap_or_default().trim();
    format!(
        "Not called. {server}/{}: {about}\nIts arguments: {}",
        tool.name,
        serde_json::json!(tool.input_schema)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_with_too_many_tools_shows_a_count_and_leaves_room_for_the_others() {
        let grant = |server: &str, tools: &str| McpGrant { server: server.into(), tools: tools.into() };
        let offered = Offered::from([
            ("huge".into(), (0..1000).map(|number| format!("tool_{number}")).collect()),
            ("small".into(), vec!["delete".into(), "get_a".into(), "get_b".into()]),
        ]);
        assert_eq!(
            for_prompt(&[grant("small", "get_*"), grant("huge", "*"), grant("late", "*")], &offered).unwrap(),
            "MCP servers and their tools:\nhuge: (1000 tools; ask it)\nlate: (ask it)\nsmall: get_a get_b"
        );
    }
}
