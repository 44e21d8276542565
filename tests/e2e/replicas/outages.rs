//! A replica that loses the database refuses work, says little, and comes back unaided.

use std::time::{Duration, Instant};

use baton_fakes::model::{Latch, says};
use baton_fakes::stage::{Bot, Stage as _};
use reqwest::{Method, StatusCode};

use super::Replica;
use super::postgres::{Postgres, Wire};
use crate::api::Events;
use crate::platforms::{Team, slack_socket, texts};

/// Longer than a lease, and than Slack's fake keeps trying to deliver an event.
const OUTAGE: Duration = Duration::from_secs(12);

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_database_that_crashes_costs_no_message_and_no_second_call() {
    let mut postgres = Postgres::new().await;
    outage(&postgres.url(), async |out| if out { postgres.crash().await } else { postgres.start().await })
        .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_database_that_falls_silent_costs_no_message_and_no_second_call() {
    let postgres = Postgres::new().await;
    let wire = Wire::to(&postgres).await;
    outage(&wire.url, async |out| wire.silence(out)).await;
}

async fn outage(database: &str, mut take_out: impl AsyncFnMut(bool)) {
    let (slack, latch) = (slack_socket().await, Latch::new());
    let mut team = Team::new(slack.clone()).await;
    team.baton.set("BATON_DATABASE", database);
    team.baton.model.script([says("Begun before").held(&latch), says("Asked during")]);
    let replica = Replica::start(&team.baton).await;
    replica.logs("connected").await;
    let mut events = Events::open(replica.request(Method::GET, "/v1/events")).await;
    replica.say("lead", "before", "Go").await;
    team.baton.model.next_request().await;
    let lines_before = replica.log().lines().count();

    take_out(true).await;
    let began = Instant::now();
    let (caught, ()) =
        tokio::join!(replica.message("lead", "caught", "Hello?").send(), replica.until_ready(false));
    println!("unready {:.2?} after the database went", began.elapsed());
    assert_eq!(caught.unwrap().status(), StatusCode::SERVICE_UNAVAILABLE);
    latch.release();
    let asked = team.mention("anyone there?").await;
    while began.elapsed() < OUTAGE {
        let refused = replica.message("lead", "refused", "Hello?").send().await.unwrap();
        assert_eq!(refused.status(), StatusCode::SERVICE_UNAVAILABLE);
        assert!(refused.text().await.unwrap().contains("the database cannot be reached"));
        assert_eq!(replica.request(Method::GET, "/healthz").send().await.unwrap().status(), StatusCode::OK);
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    assert_eq!(slack.acks(Bot::First), 0);

    take_out(false).await;
    let back = Instant::now();
    replica.until_ready(true).await;
    println!("ready {:.2?} after it came back", back.elapsed());
    // Whoever keeps a copy of anything is told to read it again.
    events.until(|event| event["type"] == "changed" && event["topic"] == "secrets").await;
    events.until(|event| event["type"] == "lagged").await;
    assert_eq!(replica.replies("lead", "before").await, ["Begun before"]);
    assert_eq!(texts(&slack.replies(&asked, 1).await), ["Asked during"]);
    replica.idle().await;
    assert_eq!(team.baton.model.requests().len(), 2);
    let log = replica.log();
    assert!(log.lines().count() - lines_before < 10 && log.contains("the database is back"), "{log}");
}
