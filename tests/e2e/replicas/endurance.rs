//! Three replicas take messages while they are killed and paused and the database crashes.
//!
//! `BATON_TEST_MESSAGES` sets their number, and `tests/endurance` sends 5,000. With `--nocapture` it prints what
//! happened.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use baton_fakes::model::{Request, Step, says};
use baton_fakes::stage::{Bot, Said};
use baton_protocol::Time;
use futures::StreamExt as _;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Replica;
use super::postgres::{Postgres, count};
use crate::harness::{TOKEN, eventually};
use crate::platforms::{Team, slack_socket};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(usize),
    Pause(usize),
    CrashDatabase,
}
use Fault::{CrashDatabase, Kill, Pause};

/// The first replica begins with the connection, and each of them is killed and paused in turn.
const FAULTS: [Fault; 8] =
    [Pause(0), Kill(1), Kill(2), CrashDatabase, Pause(1), Kill(0), Pause(2), CrashDatabase];
const LEASE: &str = "4s";
/// Past the lease, even if the replica is paused in a transaction and so holds the others up for 5 seconds.
const PAUSE: Duration = Duration::from_secs(9);
/// Every call costs one cent, whether it is answered or cut off.
const PRICE: &str = "    max_output: 10\n    price: { input: 0, output: 1000 }\n";
/// Routines that are due once, this far apart from the start.
const ONCE: u32 = 12;
const ONCE_EVERY: Duration = Duration::from_secs(4);
const ANSWERED: &str = "SELECT COUNT(*) FROM runs WHERE ended_at IS NOT NULL AND bot <> 'clock'";

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Slack,
    Api,
    /// In bursts, so that all replicas reach for the last cent at once.
    Capped,
}

fn way(number: usize) -> Way {
    match number {
        _ if number % 100 < 10 => Way::Capped,
        _ if number.is_multiple_of(9) => Way::Slack,
        _ => Way::Api,
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn three_replicas_lose_nothing_and_repeat_nothing() {
    let messages = std::env::var("BATON_TEST_MESSAGES").map_or(600, |number| number.parse().unwrap());
    let cap_cents = (0..messages).filter(|number| way(*number) == Way::Capped).count() * 55 / 100;
    let mut postgres = Postgres::new().await;
    let mut team = Team::new(slack_socket().await).await;
    team.baton.set("BATON_DATABASE", postgres.url());
    team.baton.set("BATON_LEASE", LEASE);
    let first_due = now() + 3 * ONCE_EVERY;
    write_fleet(&team, cap_cents, first_due);
    team.baton.model.respond(answer);
    let mut replicas = vec![Replica::start(&team.baton).await];
    replicas[0].logs("connected").await;
    replicas
        .extend(futures::future::join_all([Replica::start(&team.baton), Replica::start(&team.baton)]).await);

    let (began, database) = (now(), postgres.url());
    let stretch = messages / (FAULTS.len() + 1);
    let load = Load {
        team: &team,
        http: replicas[0].http.clone(),
        urls: RefCell::new(replicas.iter().map(|replica| replica.url.clone()).collect()),
        allowed: watch::Sender::new(0),
        retries: Cell::new(0),
    };
    let mut logs = String::new();
    let faults = async {
        for (index, fault) in FAULTS.into_iter().enumerate() {
            // A fault comes in the middle of one stretch of messages, and the next is sent during it.
            load.allowed.send_replace((index + 1) * stretch);
            answered(&database, index * stretch + stretch / 2).await;
            load.allowed.send_replace((index + 1) * stretch + stretch / 2);
            println!("{fault:?} at {:.0?}", now().since(began));
            match fault {
                Kill(victim) => {
                    replicas[victim].signal("KILL").await;
                    logs +=
                        &std::mem::replace(&mut replicas[victim], Replica::start(&team.baton).await).log();
                    load.urls.borrow_mut()[victim] = replicas[victim].url.clone();
                }
                Pause(victim) => {
                    replicas[victim].signal("STOP").await;
                    sleep(PAUSE).await;
                    replicas[victim].signal("CONT").await;
                }
                CrashDatabase => {
                    postgres.crash().await;
                    sleep(Duration::from_secs(2)).await;
                    postgres.start().await;
                }
            }
        }
        load.allowed.send_replace(messages);
    };
    let sending = futures::stream::iter(0..messages).map(|number| load.send(number)).buffer_unordered(16);
    let (sent, ()): (Vec<Sent>, ()) = tokio::join!(sending.collect(), faults);
    answered(&database, messages).await;
    let (replica, took) = (&replicas[0], now().since(began));
    sleep((first_due + ONCE * ONCE_EVERY).since(now())).await;
    replica.until_ready(true).await;
    replica.idle().await;

    let refused = check_replies(&team, replica, &sent).await;
    let requests = team.baton.model.requests();
    let capped_calls = requests.iter().filter(|request| request.contains("You are thrifty")).count();
    let days = 1 + (now().millis() / 86_400_000 - began.millis() / 86_400_000) as usize;
    assert!(capped_calls <= days * cap_cents, "{capped_calls} calls on a budget for {cap_cents}");
    let most_spent = "SELECT MAX(spent + reserved) FROM balances WHERE account LIKE '____-__-__/bot/thrifty'";
    let most_spent = count(&database, most_spent).await.unwrap() as usize;
    // A budget that renews at midnight in the middle of the test may never be reached.
    assert!(days > 1 || (most_spent == cap_cents * 10_000_000 && refused > 0), "{most_spent} {refused}");
    let firings = check_routines(replica).await;

    logs.extend(replicas.iter().map(Replica::log));
    let taken_up = logs.matches("taking up an interrupted run").count();
    let (evictions, connects) =
        (logs.matches("lease has run out").count(), logs.matches(": connected").count());
    println!(
        "{messages} messages in {took:.0?}, with {} posts repeated; {evictions} leases ran out, {taken_up} runs were \
         taken up, the connection was made {connects} times; {capped_calls} calls on a budget for {cap_cents}, \
         and {refused} refusals; {firings} firings",
        load.retries.get()
    );
    assert!(taken_up > 0 && evictions >= 3 && connects > 1, "the faults met no work");
}

fn now() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap()
}

fn write_fleet(team: &Team, cap_cents: usize, first_due: Time) {
    let person = team.stage.person();
    team.baton
        .fleet(&format!("{PRICE}budget: {{ per_day: 1000 }}\npeople:\n  ada: {{ slack: \"{person}\" }}"));
    team.bot("lead", Bot::First, "");
    team.baton.bot("thrifty", &format!("budget: {{ per_day: {} }}", cap_cents as f64 / 100.0));
    let once = (0..ONCE).map(|index| {
        let at = (first_due + index * ONCE_EVERY).to_string();
        json!({ "name": format!("once-{index}"), "at": at, "prompt": format!("Answer question once-{index} now.") })
    });
    let minutely = json!({ "name": "minutely", "every": "1m", "template": "answer minutely" });
    team.baton.bot("clock", &format!("routines: {}", Value::from_iter(once.chain([minutely]))));
}

/// Takes a while, so that every fault meets calls under way.
fn answer(request: &Request) -> Step {
    let asked = request.user_texts().join(" ");
    let name = asked.rsplit_once("question ").unwrap().1.split_whitespace().next().unwrap();
    let pause = Duration::from_millis(name.parse().unwrap_or(0_u64) * 37 % 400);
    says(format!("answer {name}")).usage(100, 10).after(pause)
}

/// A loaded machine may be slow, as long as it does not stall.
async fn answered(database: &str, wanted: usize) {
    let mut so_far = 0;
    while so_far < wanted as i64 {
        let more = async || {
            sleep(Duration::from_millis(200)).await;
            count(database, ANSWERED).await.filter(|now| *now > so_far)
        };
        so_far = eventually(&format!("more than {so_far} of {wanted} messages are answered"), more).await;
    }
}

enum Sent {
    OnSlack(usize, Said),
    /// With the trigger that its receipt names.
    ToApi(usize, i64),
}

struct Load<'a> {
    team: &'a Team,
    http: reqwest::Client,
    urls: RefCell<Vec<String>>,
    /// How many messages may have been sent by now.
    allowed: watch::Sender<usize>,
    retries: Cell<usize>,
}

impl Load<'_> {
    /// As a client behind a load balancer would: again, with the same id, until one replica accepts it.
    async fn send(&self, number: usize) -> Sent {
        self.allowed.subscribe().wait_for(|allowed| number < *allowed).await.unwrap();
        let text = format!("question {number}");
        let to = match way(number) {
            Way::Slack => return Sent::OnSlack(number, self.team.mention(&text).await),
            Way::Api => "lead",
            Way::Capped => "thrifty",
        };
        let message =
            json!({ "to": to, "thread": format!("t{number}"), "id": format!("m{number}"), "text": text });
        let (began, mut replica) = (Instant::now(), number);
        loop {
            let url = format!("{}/v1/messages", self.urls.borrow()[replica % 3]);
            let request =
                self.http.post(url).bearer_auth(TOKEN).json(&message).timeout(Duration::from_secs(4));
            if let Ok(answer) = request.send().await {
                let status = answer.status();
                assert!(
                    [StatusCode::ACCEPTED, StatusCode::SERVICE_UNAVAILABLE].contains(&status),
                    "{status}"
                );
                if let Some(trigger) =
                    answer.json::<Value>().await.ok().and_then(|receipt| receipt["trigger"].as_i64())
                {
                    return Sent::ToApi(number, trigger);
                }
            }
            assert!(began.elapsed() < 2 * crate::harness::PATIENCE, "no replica accepts message {number}");
            self.retries.set(self.retries.get() + 1);
            replica += 1;
            sleep(Duration::from_millis(200)).await;
        }
    }
}

async fn all_messages(replica: &Replica, to: &str) -> Vec<Value> {
    let (mut messages, mut after) = (Vec::new(), "baton-0".to_owned());
    loop {
        let page = replica.get(&format!("/v1/messages?to={to}&after={after}")).await;
        let Some(next) = page["next"].as_str() else { return messages };
        messages.extend_from_slice(page["messages"].as_array().unwrap());
        after = next.to_owned();
    }
}

/// Each message has exactly one reply, which is its own. Gives how many of them the budget refused.
async fn check_replies(team: &Team, replica: &Replica, sent: &[Sent]) -> usize {
    let log = [all_messages(replica, "lead").await, all_messages(replica, "thrifty").await].concat();
    let mut by_trigger: HashMap<i64, Vec<&str>> = HashMap::new();
    for message in &log {
        if let Some(trigger) = message["trigger"].as_i64() {
            by_trigger.entry(trigger).or_default().push(message["text"].as_str().unwrap());
        }
    }
    let (posts, mut on_slack, mut refused) = (team.stage.posts().await, 0, 0);
    for sent in sent {
        let (number, replies) = match sent {
            Sent::ToApi(number, trigger) => (*number, by_trigger.remove(trigger).unwrap_or_default()),
            Sent::OnSlack(number, said) => {
                on_slack += 1;
                (
                    *number,
                    posts.iter().filter(|post| post.place == said.place).map(|post| &*post.text).collect(),
                )
            }
        };
        match replies[..] {
            [refusal] if way(number) == Way::Capped && refusal.contains("the budget is used up") => {
                refused += 1
            }
            _ => assert_eq!(replies, [format!("answer {number}")]),
        }
    }
    let stored = log.iter().filter(|message| message["source"] == "person").count();
    assert_eq!((stored, posts.len(), by_trigger), (sent.len() - on_slack, on_slack, HashMap::new()));
    refused
}

/// Each due time has one firing and one report. Gives their number.
async fn check_routines(replica: &Replica) -> usize {
    let paused =
        replica.request(reqwest::Method::POST, "/v1/routines/clock/minutely/pause").send().await.unwrap();
    assert_eq!(paused.status(), StatusCode::OK);
    let history =
        async |name: &str| replica.get(&format!("/v1/routines/clock/{name}/history")).await["history"].take();
    let mut expected = Vec::new();
    for name in (0..ONCE).map(|index| format!("once-{index}")) {
        assert_eq!(history(&name).await.as_array().unwrap().len(), 1, "{name}");
        expected.push(format!("answer {name}"));
    }
    let due =
        |firing: &Value| firing["why"].as_str().unwrap().strip_prefix("due at ").unwrap().parse().unwrap();
    let minutes: Vec<Time> = history("minutely").await.as_array().unwrap().iter().map(due).collect();
    assert!(minutes.windows(2).all(|pair| pair[0] == pair[1] + Duration::from_secs(60)), "{minutes:?}");
    assert!(now().since(minutes[0]) < Duration::from_secs(90), "the schedule has stopped: {minutes:?}");
    expected.extend(minutes.iter().map(|_| "answer minutely".to_owned()));

    let reports = all_messages(replica, "clock").await;
    let mut reports: Vec<_> = reports.iter().map(|report| report["text"].as_str().unwrap()).collect();
    reports.sort_unstable();
    expected.sort();
    assert_eq!(reports, expected);
    reports.len()
}
