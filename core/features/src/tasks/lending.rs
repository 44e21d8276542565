//! The part of its grant that a run may pass on to the work that it gives out.

use std::collections::BTreeSet;

use baton_kernel::runtime::FleetSnapshot;
use baton_store::Grant;

use crate::outputs::may_overflow;

/// Keeps the tools `asked` for, and those that come with the job itself.
pub(crate) fn narrow(snapshot: &FleetSnapshot, mut grant: Grant, asked: &BTreeSet<String>) -> Grant {
    let gives_out_tasks =
        ["delegate", "follow_up", "research", "shell"].iter().any(|tool| asked.contains(*tool));
    grant.tools.retain(|tool| match tool.as_str() {
        "board" if gives_out_tasks => true,
        "read_on" => asked.iter().any(|tool| may_overflow(snapshot, tool)),
        tool => comes_with_the_job(snapshot, tool) || asked.contains(tool),
    });
    grant.whole_board &= asked.contains("board");
    grant
}

/// The tools of `grant` that can be asked for by name.
pub(crate) fn lendable(snapshot: &FleetSnapshot, grant: &Grant) -> BTreeSet<String> {
    let by_grant = |tool: &&String| match tool.as_str() {
        "board" => grant.whole_board,
        "configure" | "recall" | "remember" | "routines" => false,
        tool => !comes_with_the_job(snapshot, tool),
    };
    grant.tools.iter().filter(by_grant).cloned().collect()
}

/// Whether it is a built-in tool that no bot's `tools` can list.
fn comes_with_the_job(snapshot: &FleetSnapshot, tool: &str) -> bool {
    snapshot.builtins.contains_key(tool) && !baton_config::TOOLS.contains(&tool)
}
