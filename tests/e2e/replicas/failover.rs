//! Connections and runs move when a replica dies, is paused or is asked to stop. With `--nocapture`
//! these print how long that took.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_fakes::model::{Latch, calls, hangs, says};
use baton_fakes::slack::FakeSlack;
use baton_fakes::stage::{Bot, Said, Stage as _};
use baton_fakes::synapse::{Nio, Synapse};
use serde_json::json;

use super::Replica;
use crate::api::Events;
use crate::harness::{Database, PATIENCE, eventually};
use crate::platforms::{Team, slack_socket, texts};

const PROMISED: Duration = Duration::from_secs(15);
/// Sooner than the default lease could have run out.
const AT_ONCE: Duration = Duration::from_secs(7);

struct Pair {
    /// Holds the connection, and a run in the middle of a model call.
    first: Replica,
    second: Replica,
    asked: Said,
    team: Team,
    slack: Arc<FakeSlack>,
}

impl Pair {
    async fn at_work(prepare: impl FnOnce(&mut Team)) -> Self {
        let slack = slack_socket().await;
        let mut team = Team::on(Database::Postgres, slack.clone()).await;
        prepare(&mut team);
        let first = Replica::start(&team.baton).await;
        first.logs("connected").await;
        let asked = team.mention("when is high tide?").await;
        team.baton.model.next_request().await;
        Self { first, second: Replica::start(&team.baton).await, asked, team, slack }
    }

    /// How long after the signal the second replica has the connection, and makes the run's next call.
    async fn moves_after(&self, signal: &str) -> (Duration, Duration) {
        self.first.signal(signal).await;
        let sent = Instant::now();
        let connection = async { (self.second.logs("connected").await, sent.elapsed()).1 };
        let run = async { (self.team.baton.model.next_request().await, sent.elapsed()).1 };
        let (connection, run) = tokio::join!(connection, run);
        println!("after SIG{signal} the connection moved in {connection:.2?}, and the run in {run:.2?}");
        (connection, run)
    }

    async fn ends_in_one_reply(&self) {
        self.slack.replies(&self.asked, 1).await;
        self.second.idle().await;
        assert_eq!(texts(&self.slack.posts().await), ["At noon"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_dead_replicas_connection_and_run_move_within_15_seconds() {
    let pair = Pair::at_work(|team| team.baton.model.script([hangs(), says("At noon")])).await;
    let mut events = Events::open(pair.second.request(reqwest::Method::GET, "/v1/events")).await;

    let (connection, run) = pair.moves_after("KILL").await;

    assert!(connection.max(run) < PROMISED);
    events.until(|event| event["type"] == "retract").await;
    pair.ends_in_one_reply().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_shorter_lease_moves_them_sooner() {
    let pair = Pair::at_work(|team| {
        team.baton.set("BATON_LEASE", "3s");
        team.baton.model.script([hangs(), says("At noon")]);
    })
    .await;

    let (connection, run) = pair.moves_after("KILL").await;

    assert!(connection.max(run) < AT_ONCE);
    pair.ends_in_one_reply().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_that_wakes_from_a_pause_cannot_write_its_answer() {
    let latch = Latch::new();
    let pair =
        Pair::at_work(|team| team.baton.model.script([says("Too late").held(&latch), says("At noon")])).await;

    let (connection, run) = pair.moves_after("STOP").await;
    latch.release();
    pair.first.signal("CONT").await;

    assert!(connection.max(run) < PROMISED);
    pair.first.logs("the connection has passed to another replica").await;
    pair.first.until_ready(true).await;
    pair.ends_in_one_reply().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_that_is_paused_just_before_a_send_does_not_make_it() {
    let latch = Latch::new();
    let mut pair = Pair::at_work(|team| team.baton.model.script([says("At noon").held(&latch)])).await;
    let slack = pair.slack.clone();
    // The first replica's post never arrives, so the second looks for it and then means to send it.
    slack.slow_down("chat.postMessage", 10 * PATIENCE);
    slack.slow_down("conversations.replies", Duration::from_secs(5));
    latch.release();
    eventually("the reply is on its way", async || slack.slowed("chat.postMessage").pop()).await;
    pair.first.signal("TERM").await;
    let is_search = |call: &serde_json::Value| call["include_all_metadata"] == "true";
    let search = async || slack.slowed("conversations.replies").into_iter().find(is_search);
    eventually("the second looks for the post", search).await;

    pair.second.signal("STOP").await;
    slack.slow_down("chat.postMessage", Duration::ZERO);
    slack.slow_down("conversations.replies", Duration::ZERO);
    pair.first = Replica::start(&pair.team.baton).await;
    slack.replies(&pair.asked, 1).await;
    pair.second.signal("CONT").await;

    pair.second.logs("the connection has passed to another replica").await;
    pair.second.until_ready(true).await;
    pair.ends_in_one_reply().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_with_no_time_to_drain_hands_everything_over_at_once() {
    let mut pair = Pair::at_work(|team| team.baton.model.script([hangs(), says("At noon")])).await;

    let (connection, run) = pair.moves_after("TERM").await;

    assert!(connection.max(run) < AT_ONCE);
    assert!(pair.first.ended().await.success());
    pair.ends_in_one_reply().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_draining_replica_gives_up_its_connection_at_once_and_its_run_after_the_call() {
    let latch = Latch::new();
    let mut pair = Pair::at_work(|team| {
        team.baton.set("BATON_DRAIN", "10m");
        team.bot("lead", Bot::First, "tools: [browse]");
        let page = team.baton.site.page("/tides", "<p>High tide is at noon.</p>");
        team.baton.model.script([calls("browse", json!({ "urls": [page] })).held(&latch), says("At noon")]);
    })
    .await;

    pair.first.signal("TERM").await;
    let sent = Instant::now();
    pair.second.logs("connected").await;
    println!("while a replica drained, its connection moved in {:.2?}", sent.elapsed());
    assert!(sent.elapsed() < AT_ONCE);
    pair.first.until_ready(false).await;
    pair.team.baton.site.hold();
    latch.release();

    assert!(pair.first.ended().await.success(), "it leaves the tool call to the other");
    pair.team.baton.site.release();
    pair.ends_in_one_reply().await;
    let baton = &pair.team.baton;
    assert_eq!((baton.model.requests().len(), baton.site.requests().len()), (2, 1), "no call is repeated");
}

#[tokio::test]
async fn a_lone_process_delivers_the_answer_that_it_drains() {
    let (slack, latch) = (slack_socket().await, Latch::new());
    let mut team = Team::new(slack.clone()).await;
    team.baton.set("BATON_DRAIN", "10m");
    team.baton.model.script([says("At noon").held(&latch)]);
    let mut alone = Replica::start(&team.baton).await;
    alone.logs("connected").await;
    team.mention("when is high tide?").await;
    team.baton.model.next_request().await;

    alone.signal("TERM").await;
    alone.until_ready(false).await;
    latch.release();

    assert!(alone.ended().await.success());
    assert_eq!(texts(&slack.posts().await), ["At noon"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Synapse and matrix-nio; run tests/run"]
async fn an_encrypted_room_keeps_working_on_a_replica_with_an_empty_disk() {
    let synapse = Arc::new(Synapse::start().await);
    let team = Team::on(Database::Postgres, synapse.clone()).await;
    team.baton.model.script([says("Noted."), says("Tuesday."), says("Still Tuesday.")]);
    let (mut nio, first) = tokio::join!(Nio::start(&synapse.person), Replica::start(&team.baton));
    first.logs("connected").await;
    let lead = &synapse.user(Bot::First).id;
    let room = nio.open_direct(lead).await;
    let members = format!("rooms/{room}/joined_members");
    eventually("the bot has joined", async || {
        synapse.person.get(&members).await["joined"].get(lead).map(drop)
    })
    .await;
    nio.say(&room, "The launch is on Tuesday").await;
    let before = nio.next().await;
    let second = Replica::start(&team.baton).await;
    second.idle().await;

    drop(first);
    let killed = Instant::now();
    // Under a room key that only the dead replica was sent.
    nio.say(&room, "When is the launch?").await;
    let after = nio.next().await;
    println!("an encrypted room was answered {:.2?} after the kill", killed.elapsed());
    nio.switch_device(&synapse.person).await;
    nio.say(&room, "And from this device?").await;
    let with_new_keys = nio.next().await;

    let read = [&before, &after, &with_new_keys].map(|message| (message.text.as_str(), message.encrypted));
    assert_eq!(read, [("Noted.", true), ("Tuesday.", true), ("Still Tuesday.", true)]);
    assert!(team.baton.model.requests()[1].contains("The launch is on Tuesday"));
    assert_eq!(synapse.proxy(Bot::First).count("/login").await, 1, "it is the same device");
    let on_disk: Vec<_> =
        second.data_folder().read_dir().unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(on_disk, ["address"]);
}
