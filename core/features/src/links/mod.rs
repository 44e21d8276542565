//! Which addresses a tool's result vouches for, and opening a search's best results ahead of the model.

mod prefetch;

use async_trait::async_trait;
use baton_kernel::gate::{self, addresses};
use baton_kernel::runtime::{Feature, Permit, ProposedCall, Step, StepExit};
use baton_language::addresses::{find, is_bare_domain};
use baton_ports::outflow::{Limits, Outflow, site, web_address};
use baton_ports::tool::ToolOutput;
use baton_store::{Result, Voucher, keywords};
use serde_json::Value;

use self::prefetch::Prefetch;

/// Of one result.
const MAX_LINKS: usize = 100;

pub struct LinksFeature;

#[async_trait]
impl Feature for LinksFeature {
    /// An address that a model sends somewhere may come back on a page, and is then no more than an echo.
    async fn limit(&self, step: &mut Step<'_>, proposed: ProposedCall<'_>, _: &mut Limits) -> Result<()> {
        if !step.snapshot.tools.contains_key(&proposed.call.name) {
            return Ok(());
        }
        for text in texts(proposed.arguments) {
            // One address may hold another.
            let decoded = addresses::decoded(text).replace("=http", " http");
            // A query may name a site without spelling out a page of it.
            let is_search = proposed.intent.outflow == Outflow::Search;
            let is_page = |it: &&str| !is_bare_domain(it) && (!is_search || it.contains("://"));
            for address in find(&decoded).into_iter().filter(is_page).take(MAX_LINKS).collect::<Vec<_>>() {
                addresses::vouch(step.tx, step.thread.id, address, Voucher::Nobody).await?;
            }
        }
        Ok(())
    }

    async fn on_output(
        &self,
        step: &mut Step<'_>,
        permit: &Permit<'_>,
        proposed: ProposedCall<'_>,
        output: &mut ToolOutput,
    ) -> Result<bool, StepExit> {
        // The browser's only link is the page that it is on, which has been asked for already.
        for address in output.links.iter().filter(|_| proposed.call.name == baton_ports::screen::TOOL) {
            addresses::vouch(step.tx, step.thread.id, address, Voucher::Given).await?;
        }
        match &proposed.intent.outflow {
            Outflow::Search => {
                found(step, proposed.arguments, &mut output.links).await?;
                prefetch::start(gate::clear(step, Prefetch { permit, addresses: &output.links }).await?);
            }
            Outflow::Addresses(asked) => opened(step, asked, output).await?,
            Outflow::Site(site) => linked(step, output, Some(site)).await?,
            // A command, a file or an MCP server can be made to say anything.
            Outflow::None | Outflow::Command(_) | Outflow::Page => {}
        }
        Ok(false)
    }
}

/// Leaves out the results that only pass the query on, as a site's own search page does.
async fn found(step: &mut Step<'_>, arguments: &Value, links: &mut Vec<String>) -> Result<()> {
    let asked = keywords(&texts(arguments).join(" "));
    let mut kept = Vec::new();
    for link in links.drain(..).take(MAX_LINKS) {
        let query = link.split_once('?').map_or("", |(_, query)| query);
        if keywords(&addresses::decoded(query)).is_disjoint(&asked) {
            addresses::vouch(step.tx, step.thread.id, &link, Voucher::Found).await?;
            if addresses::voucher(step.tx, step.thread.id, &link).await? != Voucher::Nobody {
                kept.push(link);
            }
        }
    }
    *links = kept;
    Ok(())
}

/// What has been sent once tells its site nothing new, so it may be opened again, and cited.
async fn opened(step: &mut Step<'_>, asked: &[String], output: &ToolOutput) -> Result<()> {
    let (thread, mut made_up) = (step.thread.id, Vec::new());
    for address in asked {
        if addresses::voucher(step.tx, thread, address).await? == Voucher::Nobody {
            made_up.extend(web_address(address).ok().as_ref().map(site));
        }
    }
    let is_threatened = step.label().await?.threat().is_some();
    // A page can put what it was sent into its links, and only its own site has seen that.
    linked(step, output, made_up.first().filter(|_| is_threatened)).await?;
    let reached = output.pages.iter().flat_map(|page| [&page.requested, &page.url]);
    let others = asked.iter().filter(|_| output.pages.is_empty() && !output.is_error);
    for address in reached.chain(others) {
        addresses::vouch(step.tx, thread, address, Voucher::Given).await?;
    }
    Ok(())
}

async fn linked(step: &mut Step<'_>, output: &ToolOutput, only: Option<&String>) -> Result<()> {
    // An error may repeat the address that failed.
    let shown = if output.is_error { Vec::new() } else { find(&output.text) };
    let is_in_reach =
        |link: &&str| only.is_none_or(|only| web_address(link).is_ok_and(|url| site(&url) == *only));
    let links: Vec<&str> = shown.into_iter().filter(is_in_reach).take(MAX_LINKS).collect();
    for link in links {
        addresses::vouch(step.tx, step.thread.id, link, Voucher::Linked).await?;
    }
    Ok(())
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
