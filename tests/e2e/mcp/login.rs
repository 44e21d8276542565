//! `baton mcp login`, and the life of its tokens.

use std::process::Stdio;

use baton_fakes::mcp::{Auth, CLIENT_ID, CLIENT_SECRET, Era, FakeMcp};
use serde_json::json;
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::time::timeout;

use super::{ALLOW_ALL, assert_has, call, down, up};
use crate::harness::{Baton, PATIENCE};
use crate::secrets::assert_hidden;

#[derive(Clone, Copy, PartialEq)]
pub enum Browser {
    Here,
    /// It cannot reach our loopback, so the person pastes the address at which it ends.
    Elsewhere,
}

async fn fleet(era: Era, settings: &str) -> (Baton, FakeMcp) {
    let (baton, server) = (Baton::new().await, FakeMcp::start(era, Auth::OAuth, &["get_issue"]).await);
    baton.fleet(&format!("{ALLOW_ALL}mcp: {{ tracker: {{ url: '{}', {settings} }} }}", server.url()));
    baton.bot("ada", "mcp: [tracker]");
    (baton, server)
}

/// The error is what the command printed last.
pub async fn sign_in(baton: &Baton, browser: Browser) -> Result<(), String> {
    let mut process = baton.command(&["mcp", "login", "tracker"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stderr) =
        (process.stdin.take().unwrap(), BufReader::new(process.stderr.take().unwrap()));
    let person = async {
        let mut said = String::new();
        while !said.lines().any(|line| line.starts_with("http")) {
            assert!(stderr.read_line(&mut said).await.unwrap() > 0, "no link in {said:?}");
        }
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let consent = client.get(said.lines().last().unwrap()).send().await.unwrap();
        let back = consent.headers().get("location").expect("the request is accepted").to_str().unwrap();
        if browser == Browser::Here {
            let stray = client.get(back.replace("state=", "state=other")).send().await.unwrap();
            assert_eq!(stray.status(), 400);
            assert_eq!(client.get(back).send().await.unwrap().status(), 200);
        } else {
            stdin.write_all(format!("{back}\n").as_bytes()).await.unwrap();
        }
        stderr.read_to_string(&mut said).await.unwrap();
        if process.wait().await.unwrap().success() { Ok(()) } else { Err(said) }
    };
    timeout(PATIENCE, person).await.expect("the sign-in ends")
}

#[tokio::test]
async fn tokens_are_sealed_refreshed_and_kept_across_restarts_until_they_are_revoked() {
    let (mut baton, server) = fleet(Era::Handshake, "").await;
    baton.set("RUST_LOG", "debug");
    baton.start().await;
    down(&baton).await;
    assert_has(&baton.run(&["mcp"]).await.success(), "run `baton mcp login tracker`");
    sign_in(&baton, Browser::Here).await.unwrap();
    up(&baton).await;

    let works = async |baton: &Baton| {
        assert_has(
            &call(baton, "tracker/get_issue", json!({})).await,
            "get_issue got {} with Bearer ********",
        );
    };
    works(&baton).await;
    assert_eq!(server.world().grants.refreshes, 0);
    server.world().grants.expire_access();
    works(&baton).await;
    baton.restart().await;
    works(&baton).await;
    assert_eq!(server.world().grants.refreshes, 1);

    server.world().grants.revoke();
    assert_has(&call(&baton, "tracker/get_issue", json!({})).await, "run `baton mcp login tracker`");
    down(&baton).await;
    sign_in(&baton, Browser::Here).await.unwrap();
    up(&baton).await;
    works(&baton).await;
    baton.run(&["mcp", "logout", "tracker"]).await.success();
    down(&baton).await;
    server.world().grants.issued.iter().for_each(|token| assert_hidden(&baton, token));
}

#[tokio::test]
async fn a_registered_client_signs_in_from_afar_with_no_fleet_running() {
    let client = format!("oauth: {{ client_id: {CLIENT_ID}, client_secret: {CLIENT_SECRET} }}");
    let (baton, server) = fleet(Era::Stateless, &client).await;
    server.world().grants.refuses = true;
    assert_has(&sign_in(&baton, Browser::Elsewhere).await.unwrap_err(), "refused: access_denied");
    server.world().grants.refuses = false;
    server.world().grants.lifetime = Some(0);
    sign_in(&baton, Browser::Elsewhere).await.unwrap();
    server.world().grants.lifetime = None;

    assert_eq!(baton.run(&["mcp", "tools", "tracker"]).await.success(), "tracker/get_issue\n");
    assert_eq!(server.world().grants.refreshes, 1);

    let other = FakeMcp::start(Era::Stateless, Auth::OAuth, &[]).await;
    baton.fleet(&format!("mcp: {{ tracker: {{ url: '{}', {client} }} }}", other.url()));
    assert_has(&baton.run(&["mcp"]).await.success(), "run `baton mcp login tracker`");
    assert_eq!(other.world().grants.refreshes, 0, "a login is not offered to another address");
}

#[tokio::test]
async fn a_sign_in_asks_for_the_scopes_and_listens_on_the_port_that_it_is_given() {
    let (baton, _server) = fleet(Era::Stateless, "oauth: { scopes: [issues, wiki] }").await;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let refused = baton.run(&["mcp", "login", "tracker", "--port", &port]).await;
    assert_eq!(refused.code, Some(1));
    assert_has(&refused.stderr, &port);

    let mut login = baton.command(&["mcp", "login", "tracker"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines();
    let mut line = String::new();
    while !line.starts_with("http") {
        line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().expect("a link");
    }
    assert_has(&line, "scope=issues+wiki");
}
