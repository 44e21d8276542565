//! Our calls against someone else's reading of Slack, so that the adapter and our fake cannot share
//! a mistake unnoticed. It has no Socket Mode, `users.conversations`, status or clicks.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::{Duration, Instant};

use baton_contract::MemoryHost;
use baton_fakes::stage::PATIENCE;
use baton_protocol::{Adapter, Address, Delivery, File, Host, Outgoing, PostId, SendOutcome};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

const CHANNEL: &str = "C000000001";
const PERSON: &str = "U000000001";

struct Emulate {
    url: String,
    http: reqwest::Client,
    _process: Child,
    _folder: tempfile::TempDir,
}

impl Emulate {
    /// The bot's token has the manifest's scopes and no others.
    async fn start() -> Self {
        let program = std::env::var("BATON_TEST_EMULATE").expect("BATON_TEST_EMULATE names the executable");
        let manifest: Value = serde_json::from_str(&baton_slack::manifest("scout", None, "", None)).unwrap();
        let scopes = &manifest["oauth_config"]["scopes"]["bot"];
        let seed = json!({"slack": {
            "strict_scopes": true,
            "oauth_apps": [{"client_id": "1.1", "client_secret": "unused", "name": "scout", "redirect_uris": [],
                "scopes": scopes, "bot_id": "B0SCOUT", "bot_user_id": "U0SCOUT", "bot_name": "scout"}],
            "tokens": [
                {"token": "xoxb-scout", "type": "bot", "user_id": "U0SCOUT", "bot_id": "B0SCOUT", "scopes": scopes},
                {"token": "xoxp-person", "user_id": PERSON},
            ],
        }});
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("seed.json"), seed.to_string()).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let url = format!("http://127.0.0.1:{port}");
        let mut process = Command::new(program)
            .args(["--service", "slack", "--seed", "seed.json"])
            .args(["--host", "127.0.0.1", "--port", &port, "--base-url", &url])
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        #[allow(
            clippy::disallowed_methods,
            reason = "a test's own client must not follow the proxy variables"
        )]
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let began = Instant::now();
        while http.get(&url).send().await.is_err() {
            assert_eq!(process.try_wait().unwrap(), None, "emulate ended; is Node.js new enough for it?");
            assert!(began.elapsed() < PATIENCE, "emulate did not start");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Self { url, http, _process: process, _folder: folder }
    }

    async fn as_person(&self, method: &str, arguments: Value) -> Value {
        let request = self.http.post(format!("{}/api/{method}", self.url)).bearer_auth("xoxp-person");
        let answer: Value = request.json(&arguments).send().await.unwrap().json().await.unwrap();
        assert_eq!(answer["ok"], true, "{method}: {answer}");
        answer
    }
}

/// Sends a message of one part, which must be found after it is sent and not before.
async fn deliver(adapter: &dyn Adapter, key: &str, message: &Outgoing) -> PostId {
    let part = adapter.render(message).remove(0);
    let delivery = Delivery::new(key, message.address.clone(), part, MemoryHost::new().now());
    assert_eq!(adapter.find_sent(&delivery).await, Ok(None));
    let outcome = adapter.send(&delivery).await;
    let SendOutcome::Sent(id) = outcome else { panic!("{key}: {outcome:?}") };
    assert_eq!(adapter.find_sent(&delivery).await, Ok(Some(id.clone())));
    id
}

#[tokio::test]
#[ignore = "needs emulate; run tests/run"]
async fn an_independent_emulator_understands_our_calls() {
    let slack = Emulate::start().await;
    slack.as_person("conversations.invite", json!({"channel": CHANNEL, "users": "U0SCOUT"})).await;
    let opening = json!({"channel": CHANNEL, "text": "<@U0SCOUT> a &amp; b"});
    let root = slack.as_person("chat.postMessage", opening).await["ts"].as_str().unwrap().to_owned();
    let thread = async || {
        slack.as_person("conversations.replies", json!({"channel": CHANNEL, "ts": root})).await["messages"]
            .take()
    };
    let connection =
        json!({"url": format!("{}/api", slack.url), "bot_token": "xoxb-scout", "signing_secret": "-"});
    let adapter =
        baton_slack::connector(crate::settings(&connection)).connect(MemoryHost::new()).await.unwrap();
    let address = Address::channel("slack", adapter.account().workspace, CHANNEL).in_thread(&root);

    let mut question = Outgoing::markdown(address.clone(), "**Which?**");
    question.choices = vec!["Red".into(), "Green".into()];
    let asked = deliver(&*adapter, "question", &question).await;
    assert_eq!(thread().await[1]["blocks"][1]["elements"][1]["text"]["text"], "Green");
    let settled = adapter.render(&Outgoing::markdown(address.clone(), "**Green.**"));
    adapter.edit(&address, &asked, &settled[0]).await.unwrap();
    for _ in 0..2 {
        adapter.react(&address, &asked, "👀").await.unwrap();
    }
    let edited = thread().await[1].take();
    assert_eq!(
        [&edited["text"], &edited["blocks"]],
        [&json!("*Green.*"), &json!([{"type": "markdown", "text": "**Green.**"}])]
    );
    assert_eq!(edited["reactions"][0]["name"], "eyes");

    let file = File::new("notes.txt", "text/plain", "語 notes");
    let mut upload = Outgoing::plain(address.clone(), "");
    upload.files.push(file.clone());
    deliver(&*adapter, "file", &upload).await;
    let last = deliver(&*adapter, "last", &Outgoing::plain(address.clone(), "last")).await;
    let context = adapter.read_thread(&address, &last, 10).await.unwrap();
    let read: Vec<_> = context.iter().map(|post| (post.text.as_str(), post.author.is_member)).collect();
    assert_eq!(read, [("@scout a & b", true), ("*Green.*", false), ("", false)]);
    assert_eq!(adapter.download(&context[2].attachments[0], 100).await, Ok(file));

    for _ in 0..2 {
        adapter.delete(&address, &last).await.unwrap();
    }
    assert_eq!(thread().await.as_array().unwrap().len(), 3);

    let direct = adapter.open_direct(&PERSON.into()).await.unwrap();
    assert!(direct.is_direct());
    deliver(&*adapter, "direct", &Outgoing::plain(direct, "hello")).await;
}
