//! Secrets and MCP logins belong to the fleet, whichever replica got them.

use baton_fakes::mcp::{Auth, Era, FakeMcp};
use baton_fakes::model::says;
use reqwest::Method;
use serde_json::{Value, json};

use super::Replica;
use crate::harness::{Baton, Database, eventually};
use crate::mcp::login::{Browser, sign_in};

async fn on_postgres() -> Baton {
    let mut baton = Baton::on(Database::Postgres).await;
    baton.set("BATON_SECRET_KEY", "one key for all replicas");
    baton
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_secret_that_one_replica_stores_is_scrubbed_by_another() {
    let baton = on_postgres().await;
    baton.bot("lead", "");
    baton.model.respond(|_| says("Noted."));
    let (one, other) = tokio::join!(Replica::start(&baton), Replica::start(&baton));
    let stored = one.request(Method::PUT, "/v1/secrets/shop").json(&json!({ "value": "open sesame" })).send();
    assert_eq!(stored.await.unwrap().status(), 200);

    let mut threads = 0..;
    eventually("the other replica has heard", async || {
        let thread = threads.next()?.to_string();
        other.say("lead", &thread, "It is open%20sesame").await;
        let page = other.get(&format!("/v1/messages?to=lead&thread={thread}")).await;
        (page["messages"][0]["text"] == "It is ********").then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn replicas_take_turns_with_a_refresh_token() {
    let (baton, server) = (on_postgres().await, FakeMcp::start(Era::Stateless, Auth::OAuth, &["get"]).await);
    baton.fleet(&format!("mcp: {{ tracker: {{ url: '{}' }} }}", server.url()));
    baton.bot("lead", "mcp: [tracker]");
    sign_in(&baton, Browser::Here).await.unwrap();
    let (one, other) = tokio::join!(Replica::start(&baton), Replica::start(&baton));

    for _ in 0..5 {
        server.world().grants.expire_access();
        let tested: [Value; 2] = tokio::join!(one.get("/v1/doctor"), other.get("/v1/doctor")).into();
        assert!(tested.iter().all(|found| found.to_string().contains("tools: 1")), "{tested:?}");
    }
    assert!(server.world().grants.refreshes >= 5);
}
