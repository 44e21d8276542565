//! Metrics, JSON logs and traces.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use baton_fakes::collector::{Collector, KEY};
use baton_fakes::model::{Latch, calls, says};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{fails_for_good, status, team};
use crate::harness::{Baton, Database, eventually};

const SCRAPER: &str = "e2e-metrics-token-90ab4c17";
const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/monitoring/alerts.yaml");
const DASHBOARD: &str = include_str!("../../../deploy/monitoring/dashboard.json");
const MANUAL: &str = include_str!("../../../docs/operating.md");

/// A fleet that has answered once, failed once and spent most of its day, with a connection that is down.
async fn worked(database: Database) -> Baton {
    let mut baton = Baton::on(database).await;
    baton.fleet("    price: { input: 10, output: 10 }\nbudget: { per_day: 6, per_trigger: 6 }\nlimits: { parallel_runs: 1 }");
    let matrix = format!(
        "{{ platform: matrix, url: '{}', user: '@lead:localhost', password: unused }}",
        baton.site.url("")
    );
    baton.bot("lead", &format!("tools: [follow_up]\nconnections: [{matrix}]"));
    baton.set("BATON_METRICS_TOKEN", SCRAPER);
    let wait = calls("follow_up", json!({ "note": "Look again", "deadline": "1h" }));
    baton.model.script([wait.usage(900, 100), says("Soon.").usage(100, 498_900), fails_for_good()]);
    baton.start().await;
    baton.ask("lead", "t1", "Watch").await;
    baton.ask("lead", "t2", "Fail").await;
    baton
}

/// Each series as it is written, with its value.
async fn scrape(baton: &Baton) -> BTreeMap<String, f64> {
    let answer = baton.anonymous(Method::GET, "/metrics").bearer_auth(SCRAPER).send().await.unwrap();
    let page = answer.error_for_status().unwrap().text().await.unwrap();
    let samples =
        page.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.replace('"', ""), value.parse().unwrap())).collect()
}

/// A log line's target, such as `baton_service::run`, is none.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c));
    words.filter(|word| word.starts_with("baton_") && !word.contains("::"))
}

#[tokio::test]
async fn metrics_count_the_work_and_hold_all_that_the_alerts_and_the_dashboard_name() {
    count_the_work(Database::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn metrics_count_the_work_on_postgres() {
    count_the_work(Database::Postgres).await;
}

async fn count_the_work(database: Database) {
    let baton = worked(database).await;
    baton.model.script([says("Slow.").held(&Latch::new())]);
    baton.say("lead", "t3", "Take the only worker").await;
    baton.model.request_where(|request| request.last_user_text().contains("only worker")).await;
    baton.say("lead", "t4", "Wait for it").await;

    let is_waiting = |series: &BTreeMap<String, f64>| series["baton_queue_age_seconds{queue=people}"] > 0.0;
    let series = eventually("a run has queued", async || Some(scrape(&baton).await).filter(is_waiting)).await;
    let sum = |start: &str| {
        series.iter().filter(|(name, _)| name.starts_with(start)).map(|(_, value)| value).sum::<f64>()
    };
    for (name, expected) in [
        ("baton_wakes_total{bot=lead,cause=message,outcome=spoke}", 1.0),
        ("baton_wakes_total{bot=lead,cause=message,outcome=failed}", 1.0),
        ("baton_wakes_total{", 2.0),
        ("baton_cost_dollars_total{bot=lead,", 5.0),
        ("baton_spent_dollars{period=month}", 5.0),
        ("baton_input_tokens_total{", 1000.0),
        ("baton_runs{state=queued}", 1.0),
        ("baton_workers_busy", 1.0),
        ("baton_tasks_open", 1.0),
        ("baton_tasks_overdue", 0.0),
        ("baton_store_up", 1.0),
    ] {
        assert_eq!(sum(name), expected, "{name} in {series:#?}");
    }
    assert_eq!(series["baton_connection_up{platform=matrix,bot=lead}"], 0.0);

    let served: Vec<&str> = series.keys().flat_map(|series| names(series)).collect();
    for name in names(&fs::read_to_string(ALERTS).unwrap()).chain(names(DASHBOARD)).chain(names(MANUAL)) {
        assert!(served.contains(&name), "{name} is not served");
    }
    for name in served {
        assert!(names(MANUAL).any(|documented| documented == name), "{name} is not in the manual");
    }
    assert_eq!(status(baton.anonymous(Method::GET, "/v1/tasks").bearer_auth(SCRAPER)).await, 403);
}

#[tokio::test]
#[ignore = "needs Prometheus; run tests/run"]
async fn a_real_prometheus_scrapes_the_fleet_raises_its_alerts_and_answers_the_dashboard() {
    let folder =
        std::env::var("BATON_TEST_PROMETHEUS").expect("BATON_TEST_PROMETHEUS is not set; run tests/run");
    let baton = worked(Database::Sqlite).await;
    let job = json!({
        "job_name": "baton",
        "authorization": { "credentials": SCRAPER },
        "static_configs": [{ "targets": [baton.url("").replace("http://", "")] }],
    });
    let every = json!({ "scrape_interval": "2s", "evaluation_interval": "1s" });
    let config = json!({ "global": every, "rule_files": [ALERTS], "scrape_configs": [job] });
    fs::write(baton.path("prometheus.yml"), config.to_string()).unwrap();
    let checked =
        Command::new(format!("{folder}/promtool")).args(["check", "rules", ALERTS]).output().await.unwrap();
    assert!(checked.status.success(), "{checked:?}");

    let log = baton.path("prometheus.log");
    let mut server = Command::new(format!("{folder}/prometheus"));
    server.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        "--web.listen-address=127.0.0.1:0",
    ]);
    server.current_dir(baton.path("")).stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap());
    let _server = server.kill_on_drop(true).spawn().unwrap();
    let address = eventually("Prometheus listens", async || {
        let log = fs::read_to_string(&log).ok()?;
        let line =
            log.split_inclusive('\n').find(|line| line.contains("Listening on") && line.ends_with('\n'))?;
        Some(line.split_once("address=")?.1.split_whitespace().next()?.to_owned())
    });
    let url = format!("http://{}/api/v1/query", address.await);
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let query = async |query: &str| -> Option<Vec<Value>> {
        let answer: Value = http.get(&url).query(&[("query", query)]).send().await.ok()?.json().await.ok()?;
        assert_eq!(answer["status"], "success", "{query}: {answer}");
        answer["data"]["result"].as_array().cloned()
    };

    eventually("the budget and the connection raise their alerts, and nothing else does", async || {
        let alerts = query("count by (alertname) (ALERTS)").await?;
        let mut raised: Vec<&str> =
            alerts.iter().filter_map(|alert| alert["metric"]["alertname"].as_str()).collect();
        raised.sort_unstable();
        (raised == ["BatonBudgetNearlySpent", "BatonConnectionDown"]).then_some(())
    })
    .await;
    let dashboard: Value =
        serde_json::from_str(&DASHBOARD.replace("$job", "baton").replace("$__rate_interval", "5m")).unwrap();
    for target in
        dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap())
    {
        let expression = target["expr"].as_str().unwrap();
        eventually(expression, async || query(expression).await.filter(|series| !series.is_empty())).await;
    }
}

#[tokio::test]
async fn json_logs_are_one_object_to_a_line_and_hold_no_sign_in_link() {
    let mut baton = team().await;
    baton.set("BATON_LOG_FORMAT", "json");
    baton.unset("RUST_LOG");
    baton.model.script([fails_for_good()]);
    baton.start().await;
    baton.ask("lead", "t1", "A private question").await;
    let refused = baton.run(&["serve"]).await;
    baton.set("BATON_LOG_FORMAT", "");
    assert!(baton.run(&["serve"]).await.stderr.starts_with("error: another Baton process"));
    baton.stop().await;

    let log = baton.log() + &refused.stderr;
    let lines: Vec<Value> = log.lines().skip(1).map(|line| serde_json::from_str(line).expect(line)).collect();
    let failure = lines.iter().find(|line| line["message"] == "a run failed").unwrap();
    assert_eq!((&failure["level"], &failure["span"]["bot"]), (&json!("WARN"), &json!("lead")));
    assert!(lines.last().unwrap()["message"].as_str().unwrap().contains("another Baton process"));
    assert!(!log.contains("sign-in") && !log.contains("private question"), "{log}");
}

#[tokio::test]
async fn traces_show_runs_model_calls_and_tool_calls_and_no_text() {
    let (mut baton, collector) = (team().await, Collector::start().await);
    baton.set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    baton.set("OTEL_EXPORTER_OTLP_HEADERS", format!("{}={}", KEY.0, KEY.1));
    // Nothing is sent until the shutdown, which must not lose it.
    baton.set("OTEL_BSP_SCHEDULE_DELAY", "3600000");
    let page = baton.site.page("/zebra", "<p>A zebra.</p>");
    baton.model.script([
        calls("browse", json!({ "urls": [page] })).usage(900, 100),
        calls("send", json!({ "text": "One zebra.", "to": "nobody" })),
        baton_fakes::model::fails(400, json!({ "error": { "message": "a zebra is no parameter" } })),
    ]);
    baton.start().await;
    baton.ask("scout", "zebra", "Find the zebra").await;
    baton.idle().await;
    baton.stop().await;

    let spans = collector.spans();
    let steps: Vec<_> = spans
        .iter()
        .map(|span| (span.attributes["gen_ai.operation.name"].as_str().unwrap(), span.failed))
        .collect();
    let (chat, tool) = ("chat", "execute_tool");
    assert_eq!(
        steps,
        [(chat, false), (tool, false), (chat, false), (tool, true), (chat, true), ("invoke_agent", true)]
    );
    let (run, calls) = spans.split_last().unwrap();
    assert!(run.parent.is_empty() && calls.iter().all(|call| call.parent == run.id), "{spans:#?}");
    assert_eq!((run.name.as_str(), calls[1].name.as_str()), ("invoke_agent scout", "execute_tool browse"));
    let first = &calls[0].attributes;
    assert_eq!(
        (&first["gen_ai.usage.input_tokens"], &first["gen_ai.usage.output_tokens"]),
        (&json!(900), &json!(100))
    );
    assert_eq!(
        (&first["service.name"], &calls[4].attributes["error.type"]),
        (&json!("baton"), &json!("permanent"))
    );
    assert!(collector.holds("scout") && !collector.holds("zebra"));
}
