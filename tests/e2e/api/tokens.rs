//! Tokens, and signing in to the console.

use baton_fakes::model::says;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Events, PEOPLE, issue, operations, post, refusal, running_team, staffed, status};
use crate::harness::{Baton, TOKEN, eventually};

const SCOPES: &str =
    "chat board:read board:write memory:read memory:write holds:read approve fleet:read fleet:write metrics";

fn me(baton: &Baton) -> RequestBuilder {
    baton.anonymous(Method::GET, "/v1/me")
}

fn sign_in(baton: &Baton, link: &str) -> RequestBuilder {
    let code = link.trim().rsplit("#sign-in=").next();
    baton.anonymous(Method::POST, "/v1/session").json(&json!({ "code": code }))
}

/// The whole `Set-Cookie` line.
async fn set_cookie(request: RequestBuilder) -> String {
    let answer = request.send().await.unwrap().error_for_status().unwrap();
    answer.headers()["set-cookie"].to_str().unwrap().to_owned()
}

async fn cookie(request: RequestBuilder) -> String {
    set_cookie(request).await.split(';').next().unwrap().to_owned()
}

#[tokio::test]
async fn every_route_refuses_a_stranger_a_token_without_its_scope_and_another_sites_page() {
    let baton = running_team().await;
    let session = cookie(sign_in(&baton, TOKEN)).await;
    let mut open = Vec::new();
    for operation in operations(&baton).await {
        let (name, request) = (&operation.name, || operation.request(&baton, "1", "lead"));
        let Some(scopes) = operation.entry["security"][0]["token"].as_array() else {
            open.push(name.clone());
            continue;
        };
        assert_eq!(status(request()).await, 401, "{name}");
        if operation.method != Method::GET {
            let forged = request().header("cookie", &session).header("origin", "http://127.0.0.1:1");
            assert_eq!(status(forged).await, 403, "{name}");
        }
        let Some(needed) = scopes.first().and_then(Value::as_str) else { continue };
        let covering =
            [needed.to_owned(), needed.replace("holds:read", "approve").replace(":read", ":write")];
        let others: Vec<&str> =
            SCOPES.split(' ').filter(|scope| !covering.contains(&scope.to_string())).collect();
        let token = issue(&baton, "admin", &others).await;
        assert_eq!(status(request().bearer_auth(&token.secret)).await, 403, "{name}");
        assert_eq!(status(baton.request(Method::DELETE, &format!("/v1/tokens/{}", token.id))).await, 200);
    }
    assert_eq!(open, ["GET /healthz", "POST /hooks/{name}", "GET /readyz", "POST /v1/session"]);
}

#[tokio::test]
async fn a_token_is_shown_once_and_revoking_it_ends_its_streams() {
    let mut baton = staffed().await;
    let create = "tokens create watcher --scope fleet:read,board:write --person mia --expires 30d";
    let token = baton.run(&create.split(' ').collect::<Vec<_>>()).await.success().trim().to_owned();
    baton.start().await;

    let seen: Value = me(&baton).bearer_auth(&token).send().await.unwrap().json().await.unwrap();
    assert_eq!((&seen["person"], &seen["role"]), (&json!("mia"), &json!("member")));
    assert_eq!(status(baton.anonymous(Method::GET, "/v1/tasks").bearer_auth(&token)).await, 200);
    let listed = baton.run(&["tokens"]).await.success();
    assert!(listed.contains("watcher") && listed.contains("board:write,fleet:read"), "{listed}");
    assert!(!listed.contains(&token) && !baton.database_holds(&token) && !baton.log().contains(&token));

    let stream = Events::open(baton.anonymous(Method::GET, "/v1/events").bearer_auth(&token)).await;
    assert_eq!(baton.run(&["tokens", "revoke", "1"]).await.success(), "Revoked watcher of mia.\n");
    assert_eq!(stream.rest().await.last().unwrap()["type"], "error");
    assert_eq!(refusal(me(&baton).bearer_auth(&token)).await, (401, "Authorization".into()));
}

#[tokio::test]
async fn a_token_cannot_reach_past_its_scopes_by_a_command_or_by_making_another() {
    let baton = running_team().await;
    baton.model.script([says("Hello.")]);
    let (chat, all) = (issue(&baton, "admin", &["chat"]).await, issue(&baton, "admin", &["all"]).await);
    let send = |token: &str, path, body| baton.anonymous(Method::POST, path).bearer_auth(token).json(&body);
    for (text, expected) in [("!tasks add Paint", 403), ("@lead !spend", 403), ("!stop", 202), ("Hi", 202)] {
        let message = json!({ "to": "team", "text": text });
        assert_eq!(status(send(&chat.secret, "/v1/messages", message)).await, expected, "{text}");
    }
    let completion =
        json!({ "model": "lead", "messages": [{ "role": "user", "content": "!tasks add Paint" }] });
    assert_eq!(status(send(&chat.secret, "/v1/chat/completions", completion)).await, 403);
    assert_eq!(baton.get("/v1/tasks").await["tasks"], json!([]));

    assert_eq!(
        status(send(&all.secret, "/v1/tokens", json!({ "name": "heir", "scopes": ["all"] }))).await,
        403
    );
    assert_eq!(status(send(&all.secret, "/v1/sign-in-links", json!({}))).await, 403);
    assert_eq!(refusal(sign_in(&baton, &all.secret)).await, (401, "code".into()));
    assert!(!baton.ask("lead", "t1", "!console").await.text.contains("sign-in="));
}

#[tokio::test]
async fn a_wrong_token_is_refused_by_its_field() {
    let mut baton = staffed().await;
    baton.start().await;
    for (field, value, expected) in [
        ("name", json!(" "), 400),
        ("scopes", json!([]), 400),
        ("person", json!("gus"), 404),
        ("person", json!("nobody"), 404),
        ("bot", json!("team"), 404),
        ("expires", json!("2020-01-01T00:00:00Z"), 400),
        ("expires", json!("soon"), 400),
    ] {
        let mut new = json!({ "name": "ci", "scopes": ["chat"] });
        new[field] = value;
        assert_eq!(refusal(post(&baton, "/v1/tokens", new)).await, (expected, field.into()));
    }
}

#[tokio::test]
async fn the_printed_link_signs_in_once_and_the_session_outlives_a_restart_until_sign_out() {
    let mut baton = running_team().await;
    let printed =
        async || Some(baton.log().lines().find_map(|line| line.strip_prefix("Console: "))?.to_owned());
    let link = eventually("serve has printed a link", printed).await;
    assert!(link.starts_with(&baton.url("/#sign-in=")), "{link}");
    assert_eq!(status(sign_in(&baton, &link).header("sec-fetch-site", "cross-site")).await, 403);
    assert_eq!(status(me(&baton).bearer_auth(link.rsplit('=').next().unwrap())).await, 401);

    let line = set_cookie(sign_in(&baton, &link)).await;
    assert!(line.ends_with("; HttpOnly; SameSite=Lax"), "{line}");
    assert_eq!(refusal(sign_in(&baton, &link)).await, (401, "code".into()));
    let session = format!("theme=dark; {}", line.split(';').next().unwrap());
    baton.restart().await;

    let ours = |method, path| {
        baton.anonymous(method, path).header("cookie", &session).header("origin", baton.url(""))
    };
    assert_eq!(status(ours(Method::POST, "/v1/tasks").json(&json!({ "goal": "Paint" }))).await, 201);
    let socket = me(&baton).header("cookie", &session).header("upgrade", "websocket");
    assert_eq!(status(socket.header("origin", "http://127.0.0.1:1")).await, 403);
    assert!(set_cookie(ours(Method::DELETE, "/v1/session")).await.contains("Max-Age=0"));
    assert_eq!(status(ours(Method::GET, "/v1/me")).await, 401);
}

#[tokio::test]
async fn under_https_a_members_session_is_secure_and_ends_when_they_leave_the_fleet() {
    let mut baton = staffed().await;
    baton.set("BATON_PUBLIC_URL", "https://baton.example");
    baton.start().await;
    let link = baton.run(&["console", "mia"]).await.success();
    assert!(link.starts_with("https://baton.example/#sign-in="), "{link}");
    let line = set_cookie(sign_in(&baton, &link)).await;
    assert!(line.starts_with("__Host-") && line.ends_with("; Secure"), "{line}");

    let as_mia =
        |method, path| baton.anonymous(method, path).header("cookie", line.split(';').next().unwrap());
    let for_admin = json!({ "name": "mine", "scopes": ["all"], "person": "admin" });
    assert_eq!(status(as_mia(Method::POST, "/v1/tokens").json(&for_admin)).await, 403);
    assert_eq!(
        status(as_mia(Method::POST, "/v1/sign-in-links").json(&json!({ "person": "zoe" }))).await,
        403
    );
    assert_eq!(status(as_mia(Method::GET, "/v1/me")).await, 200);
    baton.fleet(&PEOPLE.replace("mia:", "max:"));
    eventually("mia is out", async || (status(as_mia(Method::GET, "/v1/me")).await == 401).then_some(()))
        .await;
}
