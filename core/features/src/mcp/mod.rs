//! Lists the tools of a bot's MCP servers in its instructions. The client is an outside tool, and the
//! names come from the store, so that every replica writes the same.

use async_trait::async_trait;
use baton_kernel::runtime::{Feature, Permit, Step};
use baton_ports::tool::Offered;
use baton_store::Result;

pub struct McpFeature;

#[async_trait]
impl Feature for McpFeature {
    async fn listing(&self, step: &mut Step<'_>, permit: &Permit<'_>) -> Result<Vec<String>> {
        let states = if permit.bot.mcp.is_empty() { Vec::new() } else { step.tx.mcp_states().await? };
        let offered: Offered =
            states.into_iter().filter_map(|state| Some((state.name, state.tools?))).collect();
        let tools = permit.grant.tools.iter().filter_map(|name| step.snapshot.tools.get(name));
        Ok(tools.filter_map(|tool| tool.listing(permit.bot, &offered)).collect())
    }
}
