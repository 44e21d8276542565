//! Secrets, from the form or the command line into a request, and nowhere else.

use std::fs;
use std::path::Path;

use baton_fakes::model::{calls, says};
use baton_fakes::site::{Reply, Site};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, TOKEN};

const VALUE: &str = "s3cr3t \"v\"&lue/7c1d";

/// Fails if `value` is in a model request, the log, or any byte of the data folder.
pub fn assert_hidden(baton: &Baton, value: &str) {
    let quoted = json!(value).to_string();
    let mut places = vec![("the log".to_owned(), baton.log())];
    places
        .extend(baton.model.requests().iter().map(|it| ("a model request".to_owned(), it.body.to_string())));
    read_files(&baton.data_folder(), &mut places);
    assert!(places.iter().any(|(place, _)| place.ends_with("baton.db")));
    for (place, text) in places {
        assert!(!text.contains(value) && !text.contains(quoted.trim_matches('"')), "{value} is in {place}");
    }
}

fn read_files(folder: &Path, files: &mut Vec<(String, String)>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match fs::read(&path) {
            Ok(bytes) => {
                files.push((path.display().to_string(), String::from_utf8_lossy(&bytes).into_owned()))
            }
            Err(_) if path.is_dir() => read_files(&path, files),
            Err(_) => {}
        }
    }
}

async fn request(baton: &Baton, arguments: Value) -> String {
    baton.model.script([calls("request", arguments), says("Done.")]);
    let thread = format!("call-{}", baton.model.requests().len());
    assert_eq!(baton.ask("ada", &thread, "Go").await.text, "Done.");
    baton.model.requests().last().unwrap().new_results()[0].text.clone()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[tokio::test]
async fn a_value_from_the_form_reaches_its_host_and_no_model_log_or_database_page() {
    let mut baton = Baton::new().await;
    baton.set("RUST_LOG", "trace");
    baton.bot("ada", "tools: [ask_secret, request]");
    let url = baton.site.serve("/echo", Reply::Echo) + "?key={{secret:shop}}";
    baton.model.script([
        calls("ask_secret", json!({ "name": "shop", "hosts": ["127.0.0.1"], "why": "<script>1</script>" })),
        calls(
            "request",
            json!({ "url": url, "headers": { "X-Key": "{{secret:shop}}" }, "basic": "me:{{secret:shop}}" }),
        ),
        says("Signed in."),
    ]);
    baton.start().await;
    let notice = baton.run(&["ask", "ada", "Sign in"]).await;
    let notice = notice.stdout + &notice.stderr;
    let link = notice.lines().find_map(|line| line.strip_prefix(&baton.url(""))).expect(&notice);
    assert_has(
        &baton.run(&["secrets"]).await.success(),
        "baton secrets set shop --bot ada --host '127.0.0.1'",
    );

    assert_eq!(baton.anonymous(Method::HEAD, link).send().await.unwrap().status(), 200);
    let page = baton.anonymous(Method::GET, link).send().await.unwrap();
    assert_eq!(page.headers()["cache-control"], "no-store");
    let page = page.text().await.unwrap();
    assert_has(&page, "&lt;script&gt;");
    assert_has(&page, "sent to <strong>127.0.0.1</strong>");
    for (value, status) in [("", 400), ("a\0bcdefg", 400), (VALUE, 200), ("a second value", 404)] {
        let answer = baton.anonymous(Method::POST, link).form(&[("value", value)]).send().await.unwrap();
        assert_eq!(answer.status(), status, "{value}");
    }
    baton.idle().await;

    let [echoed] = baton.site.echoed().try_into().unwrap();
    assert_has(&echoed, &format!("x-key: {VALUE}"));
    assert_has(&echoed, "?key=s3cr3t%20%22v%22%26lue%2F7c1d");
    let seen = baton.model.last_request().unwrap();
    for masked in ["?key=********", "x-key: ********", "authorization: Basic bWU6********"] {
        assert_has(&seen.new_results()[0].text, masked);
    }
    assert_hidden(&baton, VALUE);
    assert_hidden(&baton, "s3cr3t");
    let token = link.rsplit('/').next().unwrap();
    assert!(!seen.contains(token) && !baton.log().contains(token));
}

#[tokio::test]
async fn a_request_keeps_to_the_binding_the_guard_and_the_gate() {
    let (mut baton, other) = (Baton::new().await, Site::start().await);
    baton.bot("ada", "tools: [request]");
    let (home, away) = (baton.site.serve("/echo", Reply::Echo), other.serve("/echo", Reply::Echo));
    let host = baton.site.url("").replace("http://", "");
    baton.run_with_input(&["secrets", "set", "shop", "--bot", "ada", "--host", &host], VALUE).await.success();
    baton.start().await;
    let with_key = |url: &str| json!({ "url": url, "headers": { "X-Key": "{{secret:shop}}" } });

    assert_has(&request(&baton, with_key(&away)).await, "may not go to");
    let leaving = baton.site.serve("/leave", Reply::Redirect(away.clone()));
    assert_has(&request(&baton, with_key(&leaving)).await, "The redirect was not followed");
    let staying = baton.site.serve("/stay", Reply::Redirect("/echo".to_owned()));
    assert_has(&request(&baton, with_key(&staying)).await, "x-key: ********");
    let endless = baton.site.serve("/endless", Reply::Endless("word "));
    assert_has(&request(&baton, json!({ "url": endless })).await, "cut at the size limit");

    baton.model.script([
        calls("request", json!({ "url": home, "json": { "key": "{{secret:shop}}" } })),
        says("Sent."),
    ]);
    assert_has(&baton.ask("ada", "t", "Post it").await.text, "{{secret:shop}}");
    assert_eq!(baton.site.echoed().len(), 1);
    baton.say("ada", "t", "!approve").await;
    baton.idle().await;
    assert_has(&baton.site.echoed()[1], &json!({ "key": VALUE }).to_string());

    baton.kill().await;
    baton.write("fleet.yaml", &(baton.web_yaml().replace("[127.0.0.1]", "[]") + &baton.model.yaml()));
    baton.start().await;
    for url in [away.clone(), away.replace("127.0.0.1", "localhost")] {
        assert_has(&request(&baton, json!({ "url": url })).await, "private address");
    }
    assert_eq!(other.requests(), [""; 0]);
}

#[tokio::test]
async fn the_command_manages_secrets_whether_or_not_the_fleet_runs() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "");
    baton.bot("eve", "");
    let held = async |baton: &Baton| {
        let listed: Value = serde_json::from_str(&baton.run(&["secrets", "--json"]).await.success()).unwrap();
        let secret = &listed["secrets"][0];
        json!([secret["bots"], secret["hosts"], secret["shell"]])
    };
    for is_running in [false, true] {
        if is_running {
            baton.start().await;
        }
        assert_has(
            &baton.run_with_input(&["secrets", "set", "Shop"], VALUE).await.success(),
            "No bot can use it",
        );
        baton
            .run(&["secrets", "grant", "shop", "--bot", "ada,eve", "--host", "Shop.example", "--shell"])
            .await
            .success();
        baton.run(&["secrets", "revoke", "shop", "--bot", "eve", "--shell"]).await.success();
        baton.run_with_input(&["secrets", "set", "shop"], "a new value\n").await.success();
        assert_eq!(held(&baton).await, json!([["ada"], ["shop.example"], false]));

        for (arguments, problem) in [
            (&["secrets", "grant", "shop", "--bot", "adda"][..], "names no bot"),
            (&["secrets", "revoke", "shop", "--bot", "adda"], "not granted to adda"),
            (&["secrets", "grant", "other", "--bot", "ada"], "no secret"),
            (&["secrets", "set", "a/b"], "a secret's name"),
            (&["secrets", "set", "empty"], "6 characters"),
        ] {
            assert_has(&baton.run(arguments).await.stderr, problem);
        }
        baton.run(&["secrets", "delete", "shop"]).await.success();
        assert_eq!(held(&baton).await, json!([null, null, null]));
    }
}

#[tokio::test]
async fn the_routes_are_for_admins_and_never_repeat_a_value() {
    let mut baton = Baton::new().await;
    baton.fleet("people: { ann: { role: member } }");
    baton.bot("ada", "");
    baton.start().await;
    let new = json!({ "name": "ann's", "scopes": ["all"], "person": "ann" });
    let made: Value =
        baton.request(Method::POST, "/v1/tokens").json(&new).send().await.unwrap().json().await.unwrap();
    let anns = made["token"].as_str().unwrap();

    for (token, body, status) in [
        (anns, json!({ "value": "48151623" }), 403),
        (TOKEN, json!({ "value": 48151623 }), 400),
        (TOKEN, json!({ "value": "48151623", "hosts": ["a\0b"] }), 400),
        (TOKEN, json!({ "value": "48151623", "bots": ["a\0b"] }), 400),
        (TOKEN, json!({ "value": "48151623" }), 200),
    ] {
        let answer = baton
            .anonymous(Method::PUT, "/v1/secrets/pin")
            .bearer_auth(token)
            .json(&body)
            .send()
            .await
            .unwrap();
        assert_eq!(answer.status(), status, "{body}");
        assert!(!answer.text().await.unwrap().contains("48151623"));
    }
    for path in ["/v1/secrets", "/v1/mcp"] {
        assert_eq!(baton.anonymous(Method::GET, path).bearer_auth(anns).send().await.unwrap().status(), 403);
    }
}

#[tokio::test]
async fn a_change_from_stale_grants_is_a_conflict_and_an_admin_can_decline_a_request_for_more() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [ask_secret]");
    baton.start().await;
    let grant = ["secrets", "set", "pin", "--bot", "ada", "--host", "a.example"];
    baton.run_with_input(&grant, "48151623").await.success();
    let seen = json!({ "bots": ["ada"], "hosts": ["a.example"], "shell": false });
    let save = async || {
        let change = json!({ "value": "another-value", "bots": ["ada"], "seen": seen });
        baton.request(Method::PUT, "/v1/secrets/pin").json(&change).send().await.unwrap().status()
    };
    assert_eq!(save().await, 200);
    baton.run(&["secrets", "revoke", "pin", "--bot", "ada"]).await.success();
    assert_eq!(save().await, 409);

    baton.model.script([calls("ask_secret", json!({ "name": "pin", "shell": true })), says("Very well.")]);
    baton.ask("ada", "t", "Go").await;
    for status in [200, 404] {
        let decline = baton.request(Method::POST, "/v1/secrets/pin/decline").json(&json!({ "bot": "ada" }));
        assert_eq!(decline.send().await.unwrap().status(), status);
    }
    baton.idle().await;
    assert_has(&baton.model.requests()[1].new_results()[0].text, "declined");
    let secret = baton.get("/v1/secrets").await["secrets"][0].take();
    assert_eq!((&secret["bots"], &secret["shell"]), (&json!([]), &json!(false)));
}
