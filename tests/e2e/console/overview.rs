//! The summaries that only the console asks for.

use baton_fakes::model::says;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::harness::{Baton, Database};
use crate::tasks::each;

const FLEET: &str = "    price: { input: 1, output: 1 }
people:
  editor: { role: member }
webhooks:
  builds: { verify: bearer, secret: hook-secret-0123456789 }";
const ROUTINE: &str = "routines:
  - { name: failures, webhook: builds, when: event.failed, prompt: Look into it. }";

#[tokio::test]
async fn threads_days_and_the_funnel_add_up() {
    add_up(Database::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn threads_days_and_the_funnel_add_up_on_postgres() {
    add_up(Database::Postgres).await;
}

async fn add_up(database: Database) {
    let mut baton = Baton::on(database).await;
    baton.fleet(FLEET);
    baton.bot("lead", ROUTINE);
    baton.model.respond(|_| says("Fine.").usage(9_000, 1_000));
    baton.start().await;
    let token = json!({ "name": "test", "scopes": ["all"], "person": "editor" });
    let token = baton.request(Method::POST, "/v1/tokens").json(&token).send().await.unwrap();
    let token = token.json::<Value>().await.unwrap()["token"].take();
    let member = |method, path| baton.anonymous(method, path).bearer_auth(token.as_str().unwrap());

    for (thread, text) in [("a", "First"), ("b", "Second"), ("a", "Third")] {
        baton.ask("lead", thread, text).await;
        baton.idle().await;
    }
    member(Method::POST, "/v1/messages").json(&json!({ "to": "lead", "text": "Mine" })).send().await.unwrap();
    for failed in [false, true] {
        let hook = baton.anonymous(Method::POST, "/hooks/builds").bearer_auth("hook-secret-0123456789");
        assert_eq!(hook.json(&json!({ "failed": failed })).send().await.unwrap().status(), StatusCode::OK);
    }
    baton.model.request_where(|request| request.contains("Look into it.")).await;
    baton.idle().await;

    let threads = &baton.get("/v1/threads?to=lead").await["threads"];
    assert_eq!(
        (each(threads, "thread"), each(threads, "title")),
        (json!(["a", "b"]), json!(["First", "Second"]))
    );
    assert_eq!(baton.get("/v1/funnel").await, json!({ "events": 6, "wakes": 5, "spoke": 4, "messages": 4 }));
    let days = &baton.get("/v1/spend/days?days=2").await["days"];
    assert_eq!((each(days, "total"), &days[1]["by_bot"]), (json!([0.0, 0.05]), &json!({ "lead": 0.05 })));

    let own = async |path| member(Method::GET, path).send().await.unwrap().json::<Value>().await.unwrap();
    assert_eq!(each(&own("/v1/threads?to=lead").await["threads"], "title"), json!(["Mine"]));
    assert_eq!(each(&own("/v1/spend/days?days=1").await["days"], "total"), json!([0.01]));
    assert_eq!(member(Method::GET, "/v1/funnel").send().await.unwrap().status(), StatusCode::FORBIDDEN);
    for (path, status) in
        [("/v1/spend/days?days=0", 400), ("/v1/spend/days?days=367", 400), ("/v1/threads?to=x", 404)]
    {
        assert_eq!(baton.request(Method::GET, path).send().await.unwrap().status(), status, "{path}");
    }
}
