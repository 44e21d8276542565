//! What a run may use. Its tool list is built from this, and nothing else.

use baton_store::Grant;

use crate::runtime::GrantFacts;

pub(super) fn intersect(first: &Grant, second: &Grant) -> Grant {
    let tools = first.tools.intersection(&second.tools).cloned().collect();
    Grant {
        tools,
        whole_board: first.whole_board && second.whole_board,
        agents: first.agents && second.agents,
    }
}

pub fn grant(facts: &GrantFacts<'_>) -> Grant {
    let outside = facts.bot.tools.iter().map(String::as_str).filter(|tool| facts.may_reach(tool));
    let builtins =
        facts.snapshot.builtins.values().filter(|tool| (tool.offered)(facts)).map(|tool| tool.name);
    let mut grant = Grant { tools: outside.chain(builtins).map(str::to_owned).collect(), ..Grant::default() };
    for feature in facts.snapshot.features {
        feature.extend_grant(facts, &mut grant);
    }
    grant
}
