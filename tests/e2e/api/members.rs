//! Members see only what is theirs.

use baton_fakes::model::{calls, says};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Events, issue, operations, staffed_on, status};
use crate::harness::{Baton, Database, TOKEN};

/// In all that the admin and zoe write, and in nothing else.
const THEIRS: &str = "zebra";
/// That word, in base64.
const THEIR_FILE: &str = "emVicmE=";
/// No row of mia's has an id up to this.
const LAST_ID: u32 = 5;

async fn json(request: RequestBuilder) -> Value {
    request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
}

/// A thread, a file, runs, a routine and tasks of whoever holds `token`.
async fn work(baton: &Baton, token: &str, word: &str, routine: &str) {
    baton.model.script([
        calls("follow_up", json!({ "note": format!("Feed the {word}"), "deadline": "1h" })),
        calls("routines", json!({ "action": "create", "name": routine, "prompt": word, "every": "7d" })),
        says(format!("The {word} is fine.")).usage(900, 100),
    ]);
    let files = if word == THEIRS { json!([{ "name": "a.txt", "data": THEIR_FILE }]) } else { json!([]) };
    let message = json!({ "to": "lead", "id": "m1", "text": format!("Mind the {word}"), "files": files });
    let post = |path| baton.anonymous(Method::POST, path).bearer_auth(token);
    let events = Events::open(post("/v1/messages").json(&message)).await.rest().await;
    assert_eq!(events[0]["duplicate"], false);
    json(post("/v1/tasks").json(&json!({ "goal": format!("Paint the {word}") }))).await;
    baton.idle().await;
}

/// With mia's token, once the admin and zoe have been at work.
async fn busy(database: Database) -> (Baton, String, Events) {
    let mut baton = staffed_on(database).await;
    baton.bot("lead", "tools: [follow_up, routines]");
    baton.start().await;
    let zoe = issue(&baton, "zoe", &["all"]).await.secret;
    for _ in 0..LAST_ID {
        json(super::post(&baton, "/v1/tokens", json!({ "name": THEIRS, "scopes": ["chat"] }))).await;
    }
    let mia = issue(&baton, "mia", &["all"]).await.secret;
    let heard = Events::open(baton.anonymous(Method::GET, "/v1/events").bearer_auth(&mia)).await;
    work(&baton, TOKEN, THEIRS, "watch").await;
    work(&baton, &zoe, THEIRS, "zebra-watch").await;
    let fact = json!({ "bot": "lead", "text": "Never mind the zebra" });
    json(baton.anonymous(Method::POST, "/v1/memory").bearer_auth(&zoe).json(&fact)).await;
    (baton, mia, heard)
}

#[tokio::test]
async fn no_route_shows_a_member_anothers_things_or_lets_them_change_one() {
    let (baton, mia, _) = busy(Database::Sqlite).await;
    let (mut allowed, mut shown_to_admin) = (Vec::new(), Vec::new());
    for operation in operations(&baton).await.iter().filter(|operation| !operation.only_streams()) {
        for (id, name) in (1..=LAST_ID).zip(["lead", "team", "lead%2Fwatch", "all", "mind"]) {
            let request = || operation.request(&baton, &id.to_string(), name);
            let is_read = operation.method == Method::GET;
            for request in [request(), request().query(&[("person", "zoe")])] {
                let answer = request.bearer_auth(&mia).send().await.unwrap();
                let (status, text) = (answer.status(), answer.text().await.unwrap());
                // A member may know who else there is, to give them a task.
                let text = text.replace(r#""colleagues":["mia","zoe"]"#, "");
                assert!(!text.contains(THEIRS) && !text.contains("zoe"), "{}: {text}", operation.name);
                if status.is_success() && (!is_read || operation.name.contains("{id}")) {
                    allowed.push(operation.name.clone());
                }
            }
            if is_read
                && request().bearer_auth(TOKEN).send().await.unwrap().text().await.unwrap().contains(THEIRS)
            {
                shown_to_admin.push(operation.name.clone());
            }
        }
    }
    allowed.dedup();
    assert_eq!(
        allowed,
        ["POST /v1/inbox/read", "DELETE /v1/session"],
        "a member may do these with no body, or to another's row"
    );
    // The same requests do find it, for one who may see it.
    for route in
        "files/{id} memory/{id} memory/search messages routines runs/{id} tasks tasks/{id} tokens".split(' ')
    {
        assert!(shown_to_admin.contains(&format!("GET /v1/{route}")), "{route}: {shown_to_admin:?}");
    }
}

#[tokio::test]
async fn a_member_has_their_own_threads_runs_tasks_spending_and_events() {
    has_their_own(Database::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_member_has_their_own_on_postgres() {
    has_their_own(Database::Postgres).await;
}

async fn has_their_own(database: Database) {
    let (baton, mia, mut heard) = busy(database).await;
    let request = |method, path: &str| baton.anonymous(method, path).bearer_auth(&mia);
    let each = async |path: &str, list: &str, field: &str| -> Value {
        json(request(Method::GET, path)).await[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one[field].clone())
            .collect()
    };
    work(&baton, &mia, "okapi", "mine").await;
    assert!(!format!("{:?}", baton.model.requests().last().unwrap()).contains(THEIRS));

    for path in ["/v1/messages?to=lead", "/v1/messages?to=lead&thread=main"] {
        assert_eq!(each(path, "messages", "from").await, json!(["mia", "baton", "lead"]));
        assert!(!baton.get(path).await.to_string().contains("okapi"));
        assert!(baton.get(&format!("{path}&person=mia")).await.to_string().contains("okapi"));
    }
    assert_eq!(each("/v1/runs", "runs", "why").await, json!(["mia addressed it"]));
    assert_eq!(each("/v1/routines", "routines", "name").await, json!(["mine"]));
    let spend = json(request(Method::GET, "/v1/spend")).await;
    assert_eq!((&spend["model_calls"], &spend["by_person"]), (&json!(3), &json!({ "mia": spend["today"] })));
    assert!(spend["today"].as_f64() < baton.get("/v1/spend").await["today"].as_f64());

    let after_theirs = json!({ "goal": "Read it", "after": [1] });
    assert_eq!(status(request(Method::POST, "/v1/tasks").json(&after_theirs)).await, 400);
    json(super::post(&baton, "/v1/tasks", json!({ "goal": "Given to her", "owner": "mia" }))).await;
    assert_eq!(
        each("/v1/tasks", "tasks", "goal").await,
        json!(["Given to her", "Paint the okapi", "Feed the okapi"])
    );
    assert_eq!(status(request(Method::POST, "/v1/tasks/7/close")).await, 200);

    let mut kinds = std::collections::BTreeSet::new();
    while let Some(event) = heard.next().await.filter(|event| event["task"] != 7) {
        assert!(!event.to_string().contains(THEIRS), "{event}");
        assert!(
            event["run"].as_u64().is_none_or(|run| run > 2)
                && event["task"].as_u64().is_none_or(|task| task > 4)
        );
        kinds.extend(event["type"].as_str().map(str::to_owned));
    }
    assert!(["message", "run", "task", "text"].iter().all(|kind| kinds.contains(*kind)), "{kinds:?}");
}
