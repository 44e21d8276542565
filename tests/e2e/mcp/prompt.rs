//! What servers do to a prompt.

use baton_fakes::mcp::{Auth, Era, FakeMcp};
use baton_fakes::model::says;
use serde_json::Value;

use super::{assert_has, call, down, up};
use crate::harness::{Baton, eventually};

const VERBS: [&str; 5] = ["create", "get", "list", "search", "update"];
/// With the verbs, 200 names in the style and of the length of those that such services offer.
const SERVICES: [(&str, &str); 5] = [
    (
        "github",
        "issue_comment pull_request pull_request_review workflow_run repository branch_protection release code_scanning_alert",
    ),
    ("linear", "issue issue_label project project_milestone cycle document team_membership customer_request"),
    (
        "sentry",
        "organization project_dsn issue_details event_attachment release_deploy trace_details alert_rule monitor_check_in",
    ),
    (
        "grafana",
        "dashboard_by_uid datasource prometheus_metric loki_label_names oncall_schedule incident contact_point annotation",
    ),
    (
        "stripe",
        "customer payment_intent payment_link invoice_item subscription dispute promotion_code balance_transaction",
    ),
];

#[tokio::test]
async fn two_hundred_tools_add_under_six_kilobytes() {
    let mut baton = Baton::new().await;
    let (mut servers, mut yaml, mut all) = (Vec::new(), "mcp:\n".to_owned(), Vec::new());
    for (service, things) in SERVICES {
        let names: Vec<String> =
            things.split(' ').flat_map(|thing| VERBS.map(|verb| format!("{verb}_{thing}"))).collect();
        let server = FakeMcp::start(Era::Stateless, Auth::Open, &[]).await;
        server.world().tools = names.clone();
        yaml += &format!("  {service}: {{ url: '{}' }}\n", server.url());
        servers.push(server);
        all.extend(names);
    }
    baton.fleet(&yaml);
    baton.bot("ada", "mcp: [github, linear, sentry, grafana, stripe]");
    baton.bot("eve", "");
    baton.model.respond(|_| says("Hello."));
    baton.start().await;
    up(&baton).await;
    for bot in ["ada", "eve"] {
        baton.ask(bot, "t", "Hi").await;
    }

    let requests = baton.model.requests();
    let (added, letters) = (requests[0].size - requests[1].size, all.concat().len());
    println!("{} tools, whose names have {letters} characters, add {added} bytes", all.len());
    let listed: Vec<&str> = requests[0].system.split_whitespace().collect();
    assert!(all.len() == 200 && all.iter().all(|name| listed.contains(&name.as_str())));
    assert!(added < 6000, "{added}");
}

#[tokio::test]
async fn a_late_changed_or_dead_server_leaves_the_prefix_alone() {
    let server = FakeMcp::start(Era::Stateless, Auth::Open, &["get_issue"]).await;
    server.world().is_down = true;
    let mut baton = Baton::new().await;
    baton.fleet(&format!("mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    let mut turns = Vec::new();
    let mut turn = async |baton: &Baton| {
        baton.model.script([says("Hello.")]);
        baton.ask("ada", "t", "Hi").await;
        turns.push(baton.model.last_request().unwrap());
    };

    turn(&baton).await;
    server.world().is_down = false;
    up(&baton).await;
    turn(&baton).await;
    server.world().tools.push("close_issue".to_owned());
    assert_has(&call(&baton, "tracker/close_issue", Value::Null).await, "Its arguments");
    let has_both = async || (baton.get("/v1/mcp").await["servers"][0]["tools"][1].is_string()).then_some(());
    eventually("the new tool is known", has_both).await;
    turn(&baton).await;
    server.world().is_down = true;
    baton.restart().await;
    down(&baton).await;
    turn(&baton).await;

    assert!(turns.windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert_has(&turns[3].system, "tracker: (ask it)");
    let said = turns[3].user_texts().join("\n");
    let told: Vec<&str> = said.lines().filter(|line| line.starts_with("tracker:")).collect();
    assert_eq!(told, ["tracker: get_issue", "tracker: close_issue get_issue"]);
}
