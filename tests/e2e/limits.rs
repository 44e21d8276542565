//! The limits of `docs/limits.md`, on a binary whose memory is capped. What is sent past a limit is larger
//! than the cap, or would grow to be, so a server that took it all in would die.

use std::fs::File;
use std::io::Write as _;

use baton_fakes::model::{calls, says, sends};
use baton_fakes::site::Reply;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::future::select_ok;
use reqwest::{Method, RequestBuilder};
use rlimit::Resource;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::timeout;

use crate::harness::{Baton, PATIENCE, TOKEN, eventually};

const MIB: usize = 1 << 20;
const CAP: usize = 512 * MIB;
const HOOK: &str = "the-secret-of-the-ci-webhook";

#[tokio::test]
async fn a_body_is_refused_at_its_first_byte_too_many() {
    let baton = capped(Baton::new().await, "").await;
    for (path, limit, stated) in [
        ("/v1/messages", 32 * MIB, "32 MiB"),
        ("/v1/chat/completions", 32 * MIB, "32 MiB"),
        ("/mcp", 2 * MIB, "2 MiB"),
        ("/hooks/ci", 2 * MIB, "2 MiB"),
        ("/hooks/slack/ada", MIB, "1 MiB"),
        ("/v1/session", 4096, "4096 bytes"),
    ] {
        let (mut socket, mut answer) = (begin(&baton, path, 2 * CAP).await, String::new());
        socket.write_all(&vec![b' '; limit + 1]).await.unwrap();
        timeout(PATIENCE, socket.read_to_string(&mut answer)).await.expect("it hangs up").unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains(stated), "{path}: {answer}");
    }
    assert_answers(&baton).await;
}

#[tokio::test]
async fn what_just_fits_is_accepted() {
    let baton = capped(Baton::new().await, "").await;
    baton.model.respond(|_| says("Here."));
    let padded = |json: String, length: usize| " ".repeat(length - json.len()) + &json;
    // 20 MiB of zeros in base64.
    let file = format!(r#"{{"name":"a.bin","data":"{}"}}"#, "A".repeat((20 * MIB * 4).div_ceil(3)));
    let message = format!(r#"{{"to":"ada","text":"{}","files":[{file}]}}"#, "word".repeat(64 * 1024));
    assert_eq!(outcome(post(&baton, "/v1/messages", padded(message, 32 * MIB))).await.0, 202);
    assert_eq!(baton.replies("ada", "main", 1).await[0].text, "Here.");

    for body in [padded("{}".to_owned(), 2 * MIB), objects(49_999), nested(127), "a,b\n".repeat(MIB / 2)] {
        assert_eq!(outcome(deliver(&baton, body)).await, (200, r#"{"duplicate":false}"#.to_owned()));
    }
    let too_long = json!({ "to": "ada", "text": "a".repeat(256 * 1024 + 1) }).to_string();
    let (status, answer) = outcome(post(&baton, "/v1/messages", too_long)).await;
    assert!(status == 400 && answer.contains("`text`"), "{status} {answer}");
}

#[tokio::test]
async fn json_that_is_too_wide_or_too_deep_is_never_built() {
    let baton = capped(Baton::new().await, "").await;
    let (wide, deep) = ("more than 100000 JSON values", "recursion limit");
    for (request, expected, why) in [
        (post(&baton, "/v1/messages", objects(4_000_000)), 413, wide),
        (post(&baton, "/mcp", objects(290_000)), 413, wide),
        (deliver(&baton, objects(290_000)), 413, wide),
        (deliver(&baton, format!("payload={}", objects(50_000))), 413, wide),
        (post(&baton, "/v1/messages", nested(128)), 400, deep),
        (post(&baton, "/v1/messages", nested(90_000)), 400, deep),
        // It is kept as text.
        (deliver(&baton, nested(90_000)), 200, "duplicate"),
    ] {
        let (status, answer) = outcome(request).await;
        assert!(status == expected && answer.contains(why), "{status} {answer}");
    }
    assert_answers(&baton).await;
}

#[tokio::test]
async fn strangers_unfinished_bodies_fill_neither_the_memory_nor_the_way() {
    let baton = capped(Baton::new().await, "").await;
    let (most, mut sockets) = (vec![b' '; 2 * MIB - 1], Vec::new());
    for _ in 0..=CAP / most.len() {
        let mut socket = begin(&baton, "/hooks/ci", 2 * MIB).await;
        // It fails once the server has refused it.
        socket.write_all(&most).await.ok();
        sockets.push(BufReader::new(socket).lines());
    }
    let answers =
        sockets.iter_mut().map(|lines| Box::pin(async { lines.next_line().await.ok().flatten().ok_or(()) }));
    let first = timeout(PATIENCE, select_ok(answers)).await.expect("one is refused").unwrap().0;
    assert!(first.starts_with("HTTP/1.1 503"), "{first}");
    assert_eq!(outcome(deliver(&baton, "{}".to_owned())).await.0, 200);
    assert_answers(&baton).await;

    drop(sockets);
    let is_taken = async || deliver(&baton, " ".repeat(MIB)).send().await.ok()?.error_for_status().ok();
    eventually("there is room again", is_taken).await;
}

#[tokio::test]
async fn an_endless_or_inflating_page_or_output_is_cut() {
    let computer = "computers: { shared: { sandbox: false } }\nrules: [{ allow: 'tool == \"shell\"' }]";
    let baton = capped(Baton::new().await, computer).await;
    let browse = |path, reply| calls("browse", json!({ "urls": [baton.site.serve(path, reply)] }));
    for (number, (call, told)) in [
        (browse("/endless", Reply::Endless("Words, and then nothing.                    \n")), "size limit"),
        (browse("/gzip", Reply::Gzip(inflating().into())), "size limit"),
        (
            browse("/pdf", Reply::Endless("%PDF-1.7                                        ")),
            "document was cut",
        ),
        (calls("shell", json!({ "command": "yes" })), "printing over 1MB"),
    ]
    .into_iter()
    .enumerate()
    {
        baton.model.script([call, says("Done.")]);
        assert_eq!(baton.ask("ada", &number.to_string(), "Go").await.text, "Done.");
        let result = baton.model.last_request().unwrap().new_results()[0].text.clone();
        assert!(result.contains(told) && result.len() < 25 * 1024, "{result:.400}");
    }
}

#[tokio::test]
async fn a_model_that_sends_too_much_fails_its_turn_alone() {
    let baton = Baton::new().await;
    let url = baton.site.url("/v1");
    baton.site.serve("/v1/chat/completions", Reply::Endless(r#"{"an answer that goes on and on and on":"#));
    baton.bot("endless", "model: endless");
    let baton = capped(
        baton,
        &format!("    context: 500000\n  endless: {{ api: openai-chat, name: m, url: '{url}' }}"),
    )
    .await;
    let notice = baton.ask("endless", "t", "Hi").await.text;
    assert!(notice.contains("more than 67108864 bytes"), "{notice}");

    let event = || sends("text/event-stream", format!("data: {}\n\n", objects(50_000)));
    baton.model.script([sends("application/json", objects(1_000_000)), event(), event()]);
    let notice = baton.ask("ada", "t", "Hi").await.text;
    assert!(notice.contains("more than 100000 JSON values"), "{notice}");

    baton.model.script([calls("browse", json!({ "urls": vec![0; 100_000] })).unstreamed(), says("Done.")]);
    assert_eq!(baton.ask("ada", "u", "Hi").await.text, "Done.");
    assert!(baton.model.last_request().unwrap().contains("more than 100000 JSON values"));
}

#[tokio::test]
async fn a_file_past_a_limit_is_refused_by_the_command_that_reads_it() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    let rule = |cel: String| format!("rules: [{{ deny: '{cel}' }}]");
    // A file with no text is twice as large as the cap.
    let cases: [(&str, Option<String>, &[&str], &str); 11] = [
        ("big.yaml", None, &["check"], "larger than 1 MiB"),
        (".env", None, &["check"], "larger than 1 MiB"),
        ("skills/big/SKILL.md", None, &["check"], "larger than 1 MiB"),
        ("tests/big.yaml", None, &["test"], "larger than 16 MiB"),
        ("big", None, &["bots", "create", "--yaml", "bots/big"], "larger than 1 MiB"),
        ("big", None, &["skills", "edit", "1", "bots/big"], "larger than 1 MiB"),
        ("big", None, &["import", "bots/big"], "is no .tar.gz"),
        ("big.yaml", Some(aliases.clone()), &["check"], "100000 values"),
        ("big.yaml", Some(format!("a:\n{}b", "- ".repeat(100_000))), &["check"], "32 levels"),
        ("fleet.yaml", Some(rule(format!("{}true{}", "(".repeat(900), ")".repeat(900)))), &["check"], "32"),
        (
            "tests/big.yaml",
            Some(format!("steps:\n- body:\n    {}", aliases.replace('\n', "\n    "))),
            &["test"],
            "counting aliases",
        ),
    ];
    for (file, text, arguments, why) in cases {
        let baton = Baton::new().await;
        baton.bot("ada", "");
        baton.write(file, text.as_deref().unwrap_or_default());
        if text.is_none() {
            File::create(baton.fleet_folder().join(file)).unwrap().set_len(2 * CAP as u64).unwrap();
        }
        let (plain, mut command) = (baton.command(&[]), Command::new("/bin/sh"));
        let plain = plain.as_std();
        command.args(["-c", &format!(r#"ulimit -d {} && exec "$0" "$@""#, CAP / 1024)]);
        command.arg(plain.get_program()).args(arguments).current_dir(baton.path("")).kill_on_drop(true);
        command.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = timeout(PATIENCE, command.env(THREADS.0, THREADS.1).output()).await.unwrap().unwrap();
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains(why), "{file} {arguments:?}: {said}");
    }
}

#[tokio::test]
async fn a_token_that_could_be_guessed_is_refused_at_start() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "");
    baton.set("BATON_TOKEN", "letmein");
    let refused = baton.run(&["serve"]).await;
    assert_eq!(refused.code, Some(1));
    assert!(refused.stderr.contains("could be guessed") && !refused.stderr.contains("letmein"));
}

#[tokio::test]
async fn idle_connections_leave_files_for_the_fleets_own_work() {
    let baton = capped(Baton::new().await, "").await;
    rlimit::prlimit(baton.process_id() as i32, Resource::NOFILE, Some((400, 400)), None).unwrap();
    let body = json!({ "model": "ada", "messages": [{ "role": "user", "content": "Hi" }] }).to_string();
    let mut caller = begin(&baton, "/v1/chat/completions", body.len()).await;
    let mut idle = Vec::new();
    for _ in 0..450 {
        idle.push(TcpStream::connect(baton.url("").replace("http://", "")).await.unwrap());
    }

    let refusal = eventually("a refusal is explained", async || {
        let answer =
            reqwest::Client::builder().no_proxy().build().ok()?.get(baton.url("/healthz")).send().await;
        answer.ok()?.text().await.ok()
    });
    assert!(refusal.await.contains("300 connections are open already"));
    // The call to the model needs a file of its own.
    baton.model.script([says("Hello.")]);
    caller.write_all(body.as_bytes()).await.unwrap();
    let mut status = String::new();
    timeout(PATIENCE, BufReader::new(caller).read_line(&mut status)).await.unwrap().unwrap();
    assert_eq!(status.trim(), "HTTP/1.1 200 OK");
}

/// Each thread's stack counts against the cap.
const THREADS: (&str, &str) = ("TOKIO_WORKER_THREADS", "2");

/// Starts the bot `ada`, with a routine on the webhook `ci`. `more` follows `models` in `fleet.yaml`.
async fn capped(mut baton: Baton, more: &str) -> Baton {
    baton.fleet(&format!("{more}\nwebhooks: {{ ci: {{ verify: bearer, secret: {HOOK} }} }}"));
    let routine = "{ name: red, webhook: ci, when: has(event.red), template: Red. }";
    baton.bot("ada", &format!("tools: [browse, shell]\nroutines: [{routine}]"));
    baton.set(THREADS.0, THREADS.1);
    baton.start().await;
    rlimit::prlimit(baton.process_id() as i32, Resource::DATA, Some((CAP as u64, CAP as u64)), None).unwrap();
    baton
}

async fn assert_answers(baton: &Baton) {
    baton.model.script([says("Still here.")]);
    assert_eq!(baton.ask("ada", "afterwards", "Hi").await.text, "Still here.");
}

/// A request of which only the head has been sent.
async fn begin(baton: &Baton, path: &str, length: usize) -> TcpStream {
    let host = baton.url("").replace("http://", "");
    let token = if path.starts_with("/hooks") { "none" } else { TOKEN };
    let mut socket = TcpStream::connect(&host).await.unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket
}

fn post(baton: &Baton, path: &str, body: String) -> RequestBuilder {
    baton.request(Method::POST, path).body(body)
}

fn deliver(baton: &Baton, body: String) -> RequestBuilder {
    baton.anonymous(Method::POST, "/hooks/ci").bearer_auth(HOOK).body(body)
}

async fn outcome(request: RequestBuilder) -> (u16, String) {
    let answer = request.send().await.unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

/// The JSON that takes the most memory for its length. It has two values for each object, and two more.
fn objects(count: usize) -> String {
    format!(r#"{{"a":[{}0]}}"#, r#"{"":0},"#.repeat(count))
}

fn nested(depth: usize) -> String {
    format!("{}{}{}", r#"{"a":"#.repeat(depth), Value::Null, "}".repeat(depth))
}

/// Inflates to twice the cap. Its second block refers only to spaces, and so can follow itself.
fn inflating() -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut block = |start: &str| {
        encoder.write_all((start.to_owned() + &" ".repeat(MIB)).as_bytes()).unwrap();
        encoder.flush().unwrap();
        std::mem::take(encoder.get_mut())
    };
    [block("Start."), block("").repeat(2 * CAP / MIB)].concat()
}
