//! One query to each search engine, and a reading of `browse`'s settings.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use baton_config::{Bot, Fleet, OpenTo, SearchApi, SearchEngine, Web};
use baton_ports::tool::ToolContext;
use baton_protocol::Finding;
use baton_tools::Deadlines;
use futures::future::join_all;
use ipnet::IpNet;
use serde_json::json;

use crate::setup::report::count;

const QUERY: &str = "weather";
/// Where most clouds serve a machine its credentials.
const METADATA: IpAddr = IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254));

pub async fn search(fleet: &Fleet) -> Vec<Finding> {
    // Wikipedia is there by default, so the operator may never have meant to contact it.
    let is_default = |engine: &SearchEngine| engine.url.host_str() == Some("en.wikipedia.org");
    if holders(fleet, "search").next().is_none() && fleet.search.iter().all(is_default) {
        return vec![Finding::ok("no bot has this tool")];
    }
    let mut findings = join_all(fleet.search.iter().map(engine)).await;
    if fleet.search.iter().any(|engine| engine.api == SearchApi::Wikipedia)
        && baton_tools::contact().is_none()
    {
        findings.push(Finding::warning(
            "Wikipedia allows few requests until BATON_CONTACT holds your email or web address",
        ));
    }
    findings
}

async fn engine(engine: &SearchEngine) -> Finding {
    // A search starts to load its top pages, which nobody will read.
    let deadlines = Deadlines { fetch: Duration::ZERO, ..Deadlines::default() };
    let tools = baton_tools::web_with(std::slice::from_ref(engine), &Web::default(), deadlines);
    let Some(search) = tools.iter().find(|tool| tool.spec().name == "search") else {
        return Finding::problem("this build has no `search` tool");
    };
    let context = ToolContext { question: QUERY.to_owned(), max_text: 1000, ..ToolContext::default() };
    let output = search.call(json!({ "queries": [QUERY] }), &context).await;
    let url = &engine.url;
    match output.links.len() {
        _ if output.is_error => Finding::problem(format!("{url}: {}", output.text)),
        0 => Finding::warning(format!("{url} answered, but found nothing for \"{QUERY}\"")),
        found => Finding::ok(format!("{url} gave {}", count(found, "result", "results"))),
    }
}

pub fn browse(fleet: &Fleet) -> Vec<Finding> {
    if holders(fleet, "browse").next().is_none() {
        return vec![Finding::ok("no bot has this tool")];
    }
    let allowed = &fleet.web.allow_private;
    if allowed.is_empty() {
        return vec![Finding::ok("opens public addresses only")];
    }
    let mut findings = vec![Finding::ok(format!("opens public addresses, and {}", allowed.join(", ")))];
    findings.extend(allowed.iter().filter(|entry| covers_metadata(entry)).map(|entry| {
        Finding::warning(format!(
            "{entry} in `web.allow_private` lets a bot read a cloud machine's credentials"
        ))
    }));
    findings.extend(holders(fleet, "browse").filter(|bot| bot.open_to == OpenTo::Anyone).map(|bot| {
        Finding::warning(format!(
            "{} is open to anyone, so guests can have it read those addresses",
            bot.name
        ))
    }));
    findings
}

fn covers_metadata(entry: &str) -> bool {
    entry.parse() == Ok(METADATA) || entry.parse::<IpNet>().is_ok_and(|range| range.contains(&METADATA))
}

fn holders<'a>(fleet: &'a Fleet, tool: &'a str) -> impl Iterator<Item = &'a Bot> {
    fleet.bots.values().filter(move |bot| bot.tools.iter().any(|granted| granted == tool))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_holds_the_metadata_service_is_noticed() {
        let entries = ["0.0.0.0/0", "169.254.0.0/16", "169.254.169.254", "10.0.0.0/8", "wiki.internal"];
        assert_eq!(entries.map(covers_metadata), [true, true, true, false, false]);
    }
}
