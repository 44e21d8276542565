//! A verified answer: the mention agent searches, opens a page and quotes it, and each of the model,
//! the search engine and the site takes a fixed time.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::http::{self, JSON, Message, Response};
use crate::model::{Model, Reply};
use crate::report::{Row, Taken, Target};
use crate::talk::median;
use crate::{Bench, baton};

const MODEL: Duration = Duration::from_millis(400);
const SEARCH: Duration = Duration::from_millis(300);
const PAGE: Duration = Duration::from_millis(600);
const CALLS: u32 = 3;
const QUOTE: &str = "The tower is 330 metres tall.";
const ANSWER: &str = "It stands 330 metres tall.";

/// The question at hand. Each has pages of its own, so that no cache helps.
static QUESTION: AtomicUsize = AtomicUsize::new(0);

pub fn take(bench: &Bench) -> Result<Taken> {
    let (listener, port) = http::listen()?;
    thread::spawn(move || http::serve(&listener, || move |request: &Message| web(request, port)));
    let model = Model::start(move |request| script(request, port))?;
    let settings = [
        ("search", json!([{ "api": "searxng", "url": format!("http://127.0.0.1:{port}") }])),
        ("web", json!({ "allow_private": ["127.0.0.1"] })),
    ];
    let server = baton::starter_with(bench, "verified", &model, settings)?.start()?;

    let (mut client, mut times) = (server.client()?, Vec::new());
    for question in 0..bench.size(5, 1) {
        QUESTION.store(question, Relaxed);
        let message = json!({ "role": "user", "content": "How tall is the tower?" });
        let body = json!({ "model": "ask", "user": format!("question-{question}"), "messages": [message] });
        let (calls, began) = (model.calls(), Instant::now());
        let reply = client.post("/v1/chat/completions", "", &body.to_string())?;
        times.push(began.elapsed().as_secs_f64() * 1e3);
        ensure!(reply.contains(ANSWER) && reply.contains(&page_url(port, 0)), "not verified: {reply}");
        ensure!(model.calls() - calls == CALLS as usize, "it took {} model calls", model.calls() - calls);
    }

    // The page can load from the moment that the search ends, during the second call.
    let path_ms = (MODEL * CALLS + SEARCH + PAGE.saturating_sub(MODEL)).as_secs_f64() * 1e3;
    let row = Row::new("A verified answer", median(times.clone()), "ms").against("critical path", path_ms);
    let raw = json!({ "answers_ms": times, "critical_path_ms": path_ms });
    Ok(Taken { rows: vec![row.target(Target::Within(1.1))], raw })
}

fn script(request: &str, port: u16) -> Reply {
    sleep(MODEL);
    let url = page_url(port, 0);
    match request.matches(r#""role":"tool""#).count() {
        0 => {
            Reply::Call("search", json!({ "queries": [format!("tower height {}", QUESTION.load(Relaxed))] }))
        }
        1 => Reply::Call("browse", json!({ "urls": [url] })),
        _ => Reply::Call("answer", json!({ "text": ANSWER, "evidence": [{ "url": url, "quote": QUOTE }] })),
    }
}

/// A SearXNG, and the sites that it finds.
fn web(request: &Message, port: u16) -> Response {
    if request.start.starts_with("GET /search") {
        sleep(SEARCH);
        let result =
            |rank| json!({ "url": page_url(port, rank), "title": "The tower", "content": "Its history." });
        return Response::ok(JSON, json!({ "results": Vec::from_iter((0..10).map(result)) }).to_string());
    }
    sleep(PAGE);
    Response::ok("text/html; charset=utf-8", article())
}

fn page_url(port: u16, rank: usize) -> String {
    format!("http://127.0.0.1:{port}/tower/{}/{rank}", QUESTION.load(Relaxed))
}

/// About 60 kB.
fn article() -> String {
    let links: String = (0..100).map(|n| format!(r#"<li><a href="/topic/{n}">Topic {n}</a></li>"#)).collect();
    let paragraph = |year| {
        let work = r#"The ironwork was <a href="/paint">painted</a>, the lifts were checked, and <em>more</em> came. "#;
        format!("<h2>{year}</h2><p>{}</p>", work.repeat(4))
    };
    let [early, late] = [1890..1960, 1960..2030].map(|years| years.map(paragraph).collect::<String>());
    format!(
        "<!doctype html><html><head><title>The tower</title></head><body><nav><ul>{links}</ul></nav>\
         <article><h1>The tower</h1>{early}<p>{QUOTE}</p>{late}</article></body></html>"
    )
}
