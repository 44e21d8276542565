//! The binary behind a proxy, which alone knows the names under `.test`.

use std::sync::Arc;

use baton_fakes::mcp::{Auth, Era, FakeMcp};
use baton_fakes::model::{calls, says};
use baton_fakes::proxy::FakeProxy;
use baton_fakes::site::Reply;
use baton_fakes::stage::{Bot, Stage};
use serde_json::json;

use crate::harness::{Baton, eventually};
use crate::mcp::login::{Browser, sign_in};
use crate::platforms::{Team, discord, slack_socket, texts};
use crate::tasks::assert_shows;

async fn behind(scheme: &str) -> (Baton, FakeProxy) {
    let (mut baton, proxy) = (Baton::new().await, FakeProxy::start().await);
    // This proxy keeps a stray client off the network just as well.
    baton.unset("HTTPS_PROXY");
    baton.set("all_proxy", proxy.url(scheme));
    (baton, proxy)
}

fn at(name: &str, text: &str) -> String {
    text.replace("127.0.0.1", name)
}

async fn browse(baton: &Baton, url: &str) -> String {
    baton.model.script([calls("browse", json!({ "urls": [url] })), says("Done.")]);
    baton.run(&["ask", "ada", "Go"]).await.success();
    baton.model.requests().last().unwrap().new_results()[0].text.clone()
}

#[tokio::test]
async fn a_model_and_browse_use_the_proxy_and_private_addresses_stay_refused() {
    for scheme in ["http", "socks5h"] {
        let (mut baton, proxy) = behind(scheme).await;
        // By name, so that the guard has to let the proxy's own private address pass.
        baton.set("all_proxy", at("localhost", &proxy.url(scheme)));
        let web = baton.web_yaml().replace("[127.0.0.1]", "[listed.test]");
        let model = at("model.test", &baton.model.yaml());
        baton.write("fleet.yaml", &format!("{web}{model}    price: {{ input: 0, output: 0 }}\n"));
        baton.bot("ada", "tools: [browse]");
        let page = baton.site.page("/page", "<p>The tide turns at noon.</p>");
        let redirect =
            |path, to: &str| at("listed.test", &baton.site.serve(path, Reply::Redirect(to.into())));
        let refusals = [
            (redirect("/address", &page), "127.0.0.1 is a private address"),
            (redirect("/proxy", &at("localhost", &page)), "localhost is a private address"),
            (redirect("/name", &at("other.test", &page)), "other.test cannot be looked up here"),
        ];
        for (url, why) in &refusals {
            assert_shows(&browse(&baton, url).await, &["after a redirect", why]);
        }
        assert_eq!(baton.site.requests(), ["/address", "/proxy", "/name"]);

        baton.set("BATON_PROXY_RESOLVES", "true");
        assert_shows(&browse(&baton, &refusals[0].0).await, &[refusals[0].1]);
        assert_shows(&browse(&baton, &refusals[2].0).await, &["The tide turns at noon."]);
        assert_shows(&proxy.asked().join(" "), &["model.test", "listed.test", "other.test"]);
    }
}

#[tokio::test]
async fn an_mcp_server_on_loopback_and_its_sign_in_pass_the_proxy_by() {
    let (mut baton, proxy) = behind("http").await;
    let server = FakeMcp::start(Era::Stateless, Auth::OAuth, &["get_issue"]).await;
    baton.fleet(&format!("mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    baton.start().await;
    sign_in(&baton, Browser::Here).await.unwrap();
    crate::mcp::up(&baton).await;
    assert_eq!(proxy.asked(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn slacks_socket_and_discords_gateway_go_through_the_proxy() {
    let stages: [(Arc<dyn Stage>, _); 2] = [(slack_socket().await, "http"), (discord().await, "socks5h")];
    for (stage, scheme) in stages {
        let (mut team, proxy) = (Team::new(stage).await, FakeProxy::start().await);
        team.baton.set("HTTP_PROXY", proxy.url(scheme));
        let mut connection = team.stage.connection(Bot::First);
        connection["url"] = at("chat.test", connection["url"].as_str().unwrap()).into();
        team.bot_with("lead", &connection, "");
        team.start().await;
        team.baton.model.script([says("Hello.")]);
        let post = team.mention("Hi").await;
        assert_eq!(texts(&team.final_replies(&post, 1).await), ["Hello."]);
        assert!(proxy.asked().len() > 1, "the calls and the socket each have a connection");
    }
}

#[tokio::test]
async fn a_computer_joins_through_the_proxy() {
    let (mut baton, proxy) = behind("socks5h").await;
    baton.set("BATON_COMPUTER_TOKEN", "the-pods-own-token-51c7");
    baton.fleet("computers:\n  pod:\n    token: ${BATON_COMPUTER_TOKEN}");
    baton.bot("ada", "");
    baton.start().await;
    let fleet = at("fleet.test", &baton.url(""));
    let _pod =
        baton.command(&["computer", "--join", &fleet, "--no-sandbox", "--dir", "pod"]).spawn().unwrap();
    eventually("the pod has joined", async || {
        let listing = baton.get("/v1/computers").await;
        listing["computers"].as_array()?.iter().any(|one| one["state"] == "connected").then_some(())
    })
    .await;
    assert_eq!(proxy.asked(), ["fleet.test"]);
}

#[tokio::test]
async fn a_malformed_variable_keeps_the_server_from_starting() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "");
    baton.set("http_proxy", "ftp://ada:hunter2@proxy.test");
    let failed = baton.run(&["serve"]).await;
    assert_eq!(failed.code, Some(1));
    assert_shows(&failed.stderr, &["http_proxy is not a proxy's URL"]);
    assert!(!failed.stderr.contains("hunter2"));
}
