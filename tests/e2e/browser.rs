//! The binary with real Chromium, against a shop on loopback. No browser here has the internet.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Stdio;

use baton_fakes::model::{Request, Step, calls, says};
use baton_fakes::shop::{BUTTON, FIRST_FIELD, PASSWORD, SECOND_FIELD, SESSION, Shop, USER};
use baton_fakes::site::Reply;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

use crate::harness::{Baton, eventually};

/// No encoding of the password changes this part of it.
const TELLTALE: &str = "9-lanterns";
const SECRET: &str = "{{secret:shop}}";

/// Chromium is heavy, so these tests take turns.
async fn fleet(computers: &str) -> (MutexGuard<'static, ()>, Baton, Shop) {
    static TURN: Mutex<()> = Mutex::const_new(());
    let (turn, mut baton) = (TURN.lock().await, Baton::new().await);
    baton.set("RUST_LOG", "debug");
    let allow = "rules: [{ allow: tool == 'browser' }]";
    baton.fleet(&format!("browser: {{ internet: false }}\ncomputers: {{ {computers} }}\n{allow}"));
    baton.bot("first", "tools: [browser, delegate]");
    (turn, baton, Shop::start().await)
}

async fn grant_password(baton: &Baton, bot: &str, host: &str) {
    baton.run_with_input(&["secrets", "set", "shop", "--bot", bot, "--host", host], PASSWORD).await.success();
}

/// Has a bot make these calls in turn, and gives their results. A `ref` is written as words of its line.
pub async fn browse(baton: &Baton, bot: &str, actions: &[Value]) -> Vec<String> {
    let mut actions = VecDeque::from(actions.to_vec());
    baton
        .model
        .respond(move |request| actions.pop_front().map_or(says("Done."), |action| act(request, action)));
    let thread = format!("t{}", baton.model.requests().len());
    baton.say(bot, &thread, "Go").await;
    answered(baton, bot, &thread).await
}

pub async fn answered(baton: &Baton, bot: &str, thread: &str) -> Vec<String> {
    let is_done = async || baton.messages(bot, thread).await.pop().filter(|last| last.text == "Done.");
    eventually("the bot is done", is_done).await;
    let last = baton.model.last_request().unwrap();
    last.tool_results().iter().map(|result| result.text.clone()).collect()
}

pub fn act(request: &Request, action: Value) -> Step {
    calls("browser", with_ref(request, action))
}

pub fn with_ref(request: &Request, mut action: Value) -> Value {
    if let Some(words) = action["ref"].as_str() {
        let lines = request.tool_results().into_iter().rev().flat_map(|result| result.text.lines());
        let line = lines.into_iter().find(|line| line.contains(words)).unwrap_or("none");
        action["ref"] = line.split_whitespace().next().into();
    }
    action
}

fn open(url: String) -> Value {
    json!({ "action": "open", "url": url })
}

fn sign_in(shop: &Shop) -> [Value; 3] {
    let user = json!({ "action": "type", "ref": "\"User\"", "text": USER });
    [
        open(shop.url("/")),
        user,
        json!({ "action": "type", "ref": "\"Password\"", "text": SECRET, "submit": true }),
    ]
}

pub fn click((x, y): (f64, f64)) -> Vec<Value> {
    ["down", "up"].map(|kind| json!({ "kind": kind, "x": x, "y": y })).into()
}

pub fn keys(text: &str) -> Vec<Value> {
    text.chars().map(|key| json!({ "kind": "key", "key": key })).collect()
}

pub async fn post(baton: &Baton, path: &str, body: Value) -> (StatusCode, Value) {
    let answer = baton.request(Method::POST, path).json(&body).send().await.unwrap();
    (answer.status(), answer.json().await.unwrap())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Looks in every request to the model, and in every file: the log, the database and Chromium's profiles.
fn assert_password_is_nowhere(baton: &Baton) {
    fn search(folder: &Path, searched: &mut Vec<String>) {
        let wide: Vec<u8> = TELLTALE.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            if entry.file_type().unwrap().is_dir() {
                search(&entry.path(), searched);
            } else if entry.file_type().unwrap().is_file() {
                let bytes = std::fs::read(entry.path()).unwrap();
                let text = String::from_utf8_lossy(&bytes);
                let found = text.contains(TELLTALE) || text.contains(&*String::from_utf8_lossy(&wide));
                assert!(!found, "the password is in {}", entry.path().display());
                assert!(!text.contains(SESSION), "the login's cookie is in {}", entry.path().display());
                searched.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
    }
    let mut searched = Vec::new();
    search(&baton.path(""), &mut searched);
    assert!(
        ["baton.db", "serve.log", "baton-cookies.sealed"]
            .iter()
            .all(|name| searched.contains(&name.to_string()))
    );
    assert!(baton.model.requests().iter().all(|request| !request.body.to_string().contains(TELLTALE)));
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_login_by_secret_is_shared_within_a_computer_and_the_secret_shows_nowhere() {
    let (_turn, mut baton, shop) = fleet("apart: {}").await;
    baton.bot("second", "tools: [browser, delegate]");
    baton.bot("third", "tools: [browser]\ncomputer: apart");
    baton.start().await;
    grant_password(&baton, "first", "shop.example").await;
    assert_has(&browse(&baton, "first", &sign_in(&shop)).await[2], "shop.example");

    grant_password(&baton, "first", "127.0.0.1").await;
    let home = browse(&baton, "first", &sign_in(&shop)).await.remove(2);
    assert_has(&home, "Your password is [secret]");
    assert_has(&browse(&baton, "second", &[open(shop.url("/"))]).await[0], "Welcome back");
    let third = browse(&baton, "third", &sign_in(&shop)).await;
    assert_has(&third[0], "Who are you?");
    assert!(!third[2].contains("Welcome back"), "it was not granted the secret: {}", third[2]);

    // The new browser has typed no secret, and still neither reads out nor pictures this one.
    baton.restart().await;
    let pages = [shop.url("/"), baton.site.page("/plain", "<h1>Plain</h1>")];
    let mut looks: VecDeque<_> =
        pages.into_iter().flat_map(|url| [open(url), json!({ "action": "screenshot" })]).collect();
    baton.model.respond(move |request| match request.system.starts_with("You are a helper") {
        true => looks.pop_front().map_or(says("Seen."), |action| act(request, action)),
        false if request.contains("Seen.") => says("Done."),
        false if request.tool_results().is_empty() => {
            calls("delegate", json!({ "goal": "Look", "tools": ["browser"] }))
        }
        false => says("Looking."),
    });
    baton.say("second", "look", "Look").await;
    answered(&baton, "second", "look").await;
    let helper = baton.model.request_where(|request| request.tool_results().len() == 4).await;
    assert_has(&helper.tool_results()[0].text, "Welcome back");
    assert_has(&helper.tool_results()[1].text, "the page shows a secret");
    assert!(matches!(helper.images()[..], [(kind, jpeg)] if kind == "image/jpeg" && jpeg.len() > 1000));

    baton.stop().await;
    assert_password_is_nowhere(&baton);
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_demonstration_yields_a_draft_whose_steps_replay_on_a_remote_computer() {
    let token = "the-token-of-the-pod";
    let (_turn, mut baton, shop) = fleet(&format!("pod: {{ token: {token}, sandbox: true }}")).await;
    baton.bot("buyer", "tools: [browser]\ncomputer: pod\nskills: ['stored:order']");
    baton.start().await;

    let screen = async |route: &str, body| post(&baton, &format!("/v1/screens/first/{route}"), body).await;
    assert_eq!(screen("input", json!({ "inputs": keys("x") })).await.0, StatusCode::CONFLICT);
    assert_eq!(screen("take-over", json!({ "record": true })).await.1["recording"], true);
    let shown = [
        vec![json!({ "kind": "open", "url": shop.url("/") })],
        [click(FIRST_FIELD), keys(USER), click(SECOND_FIELD), keys(PASSWORD), click(BUTTON)].concat(),
        [click(FIRST_FIELD), keys("tea"), click(SECOND_FIELD)].concat(),
        [vec![json!({ "kind": "choose", "option": "Large" })], click(BUTTON)].concat(),
    ];
    for inputs in shown {
        let (status, answer) = screen("input", json!({ "inputs": inputs })).await;
        assert_eq!(status, StatusCode::OK, "{answer}");
    }
    let named = |name| json!({ "name": name, "description": "Orders from the shop." });
    assert_eq!(screen("draft", named("Not a name")).await.0, StatusCode::BAD_REQUEST);
    let (_, draft) = screen("draft", named("order")).await;
    assert_has(&baton.run(&["skills", "show", "1"]).await.success(), "- `password`: a secret");
    assert_eq!(
        (&draft["origin"], &baton.get("/v1/screens/first").await["holder"]),
        (&json!("demonstration"), &json!("nobody"))
    );

    let (url, folder) = (baton.url(""), baton.path("pod").display().to_string());
    let offer =
        ["--allow", "browser,files", "--allow-private", "127.0.0.1", "--offline-browser", "--dir", &folder];
    let mut pod = baton.command(&[&["computer", "--join", &url, "--token", token], &offer[..]].concat());
    let log = std::fs::File::create(baton.path("pod.log")).unwrap();
    let mut pod = pod.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let is_connected =
        async || baton.get("/v1/computers").await.to_string().contains("connected").then_some(());
    eventually("the pod has joined", is_connected).await;

    grant_password(&baton, "buyer", "127.0.0.1").await;
    let inputs = json!({ "user": USER, "password": SECRET, "item": "coffee", "size": "Small" });
    let replay = json!({ "action": "replay", "skill": "order", "inputs": inputs });
    assert_has(&browse(&baton, "buyer", std::slice::from_ref(&replay)).await[0], "has no skill");
    baton.run(&["skills", "approve", "1"]).await.success();
    let bill = baton.site.serve("/bill.bin", Reply::File("application/octet-stream", "12.50".into()));
    let results = browse(&baton, "buyer", &[replay, open(bill)]).await;
    assert_has(&results[0], "Order placed");
    assert_eq!(shop.orders(), ["Large tea", "Small coffee"]);
    let download = std::fs::read_dir(baton.path("pod/workspace/downloads")).unwrap().next().unwrap().unwrap();
    assert_eq!(std::fs::read_to_string(download.path()).unwrap(), "12.50");

    let id = pod.id().unwrap().to_string();
    assert!(std::process::Command::new("kill").arg(id).status().unwrap().success());
    pod.wait().await.unwrap();
    baton.stop().await;
    assert_password_is_nowhere(&baton);
}

/// The person is a second Chromium, whose clicks and keys go through the page behind the link.
#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_person_signs_in_through_the_page_behind_a_hand_overs_link() {
    let (_turn, mut baton, shop) = fleet("apart: {}").await;
    baton.bot("person", "tools: [browser]\ncomputer: apart");
    baton.start().await;
    let hand_over = json!({ "action": "hand_over", "text": "Sign in, <b>please</b>" });
    baton.model.script([calls("browser", open(shop.url("/"))), calls("browser", hand_over)]);
    let notice = baton.ask("first", "help", "Order tea").await.text;
    let link = notice.lines().last().unwrap().to_owned();

    let page =
        browse(&baton, "person", &[open(link), json!({ "action": "wait", "text": "Done", "seconds": 30 })])
            .await;
    assert_has(&page[1], "Sign in, <b>please</b>");
    post(&baton, "/v1/screens/person/take-over", json!({})).await;
    // The middle of the page is the screen, and there the shop has nothing but its background.
    let key = |key: &str| vec![json!({ "kind": "key", "key": key })];
    let typed =
        [click((900.0, 600.0)), key("Tab"), keys(USER), key("Tab"), keys(PASSWORD), key("Enter")].concat();
    assert_eq!(post(&baton, "/v1/screens/person/input", json!({ "inputs": typed })).await.0, StatusCode::OK);
    post(&baton, "/v1/screens/person/hand-back", json!({})).await;
    let is_home = async || (baton.get("/v1/screens/first").await["url"] == shop.url("/")).then_some(());
    eventually("the keys have signed the bot in", is_home).await;

    let done = [json!({ "action": "read" }), json!({ "action": "click", "ref": "button \"Done\"" })];
    let mut done = VecDeque::from(done);
    baton.model.respond(move |request| {
        if request.system.contains("You are person") {
            done.pop_front().map_or(says("Done."), |action| act(request, action))
        } else {
            says("Done.")
        }
    });
    baton.say("person", "done", "Press Done").await;
    answered(&baton, "first", "help").await;
    let told = baton.model.request_where(|request| request.contains("The person has finished.")).await;
    assert_has(&told.tool_results()[1].text, "Your password is [secret]");
    baton.idle().await;
    baton.stop().await;
    assert_password_is_nowhere(&baton);
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn doctor_says_whether_chromium_starts() {
    let (_turn, baton, _shop) = fleet("").await;
    baton.model.respond(|_| says("Done."));
    assert_has(&baton.run(&["doctor"]).await.stdout, "Chromium starts");
    baton.fleet("browser: { executable: /no/such/chromium }");
    assert_has(&baton.run(&["doctor"]).await.stdout, "/no/such/chromium");
}

/// No list names it, and it could lead nowhere but to loopback.
fn unlisted(baton: &Baton) -> [Value; 1] {
    [json!({ "action": "open", "url": baton.site.url("/").replace("127.0.0.1", "shop.localhost") })]
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_browser_without_the_internet_looks_up_no_name() {
    let token = "the-pods-own-token-51c7";
    let (_turn, mut baton, _shop) = fleet(&format!("pod: {{ token: {token}, sandbox: true }}")).await;
    baton.bot("second", "tools: [browser]\ncomputer: pod");
    baton.start().await;
    let offer = ["--allow", "browser", "--offline-browser", "--no-sandbox", "--dir", "pod", "--token", token];
    let _pod = baton
        .command(&["computer", "--join", &baton.url("")])
        .args(offer)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    for bot in ["first", "second"] {
        assert_has(&browse(&baton, bot, &unlisted(&baton)).await[0], "this browser has no internet");
    }
}

#[tokio::test]
async fn a_machine_starts_the_chromium_that_its_flag_names() {
    let (mut baton, token) = (Baton::new().await, "the-pods-own-token-51c7");
    baton.fleet(&format!("computers: {{ pod: {{ token: {token}, sandbox: true }} }}"));
    baton.bot("first", "tools: [browser]\ncomputer: pod");
    baton.start().await;
    let offer =
        ["--allow", "browser", "--offline-browser", "--chromium", "/no/such/chromium", "--token", token];
    let _pod =
        baton.command(&["computer", "--join", &baton.url(""), "--dir", "pod"]).args(offer).spawn().unwrap();
    assert_has(&browse(&baton, "first", &unlisted(&baton)).await[0], "/no/such/chromium");
}

#[tokio::test]
#[ignore = "needs Chromium; run tests/run"]
async fn a_file_is_uploaded_to_a_field_or_through_a_button_and_only_from_where_the_bot_may_read() {
    let (_turn, mut baton, _shop) = fleet("").await;
    baton.start().await;
    let workspace = baton.data_folder().join("computers/shared/workspace");
    std::fs::create_dir_all(workspace.join("downloads")).unwrap();
    std::fs::write(workspace.join("downloads/cv.txt"), "Ten years").unwrap();
    std::fs::write(workspace.join("pay.txt"), "Private").unwrap();
    let page = r#"<input type=file aria-label=Field><input type=file id=hidden hidden><p id=got></p>
        <button onclick="document.getElementById('hidden').click()">Browse</button>
        <script>onchange = async ({ target }) => got.append(`[${target.id} ${target.files[0].name}: ${await target.files[0].text()}]`)</script>"#;
    let upload = |to: &str, path: &str| json!({ "action": "upload", "ref": to, "text": path });

    let actions = [
        open(baton.site.page("/form", page)),
        upload("Field", "pay.txt"),
        upload("Field", "downloads/cv.txt"),
        upload("\"Browse\"", "downloads/cv.txt"),
        json!({ "action": "read" }),
    ];
    let results = browse(&baton, "first", &actions).await;

    assert_has(&results[1], "only from attachments/ and downloads/");
    assert_has(&results[4], "[ cv.txt: Ten years]");
    assert_has(&results[4], "[hidden cv.txt: Ten years]");
}
