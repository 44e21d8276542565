//! 200 mentions, with 10 kills, dropped connections and lost responses, give 200 replies.
//!
//! The seed fixes the faults, the pauses and how far each round gets before its kill. With
//! `--nocapture` each test prints its time, and what each kill interrupted.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_fakes::mail::MailStage;
use baton_fakes::model::{Request, Step, hangs, says};
use baton_fakes::stage::{Bot, BotPost, Fault, Place, Say, Stage};
use baton_fakes::x::{Draft, FakeX};
use baton_protocol::UserId;
use rand::rngs::StdRng;
use rand::{Rng as _, SeedableRng as _};
use serde_json::Value;
use tokio::time::sleep;

use super::{Team, discord, slack_http, slack_socket, synapse};
use crate::harness::eventually;

const SEED: u64 = 7700;
const KILLS: usize = 10;
const PER_KILL: usize = 20;
/// Of each round's mentions, these last ones are posted while the server is dead.
const WHILE_DEAD: usize = 4;
const BOTS: [&str; 3] = ["lead", "scout", "writer"];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_slack() {
    endure(Venue::of(slack_socket().await)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_slack_over_http() {
    endure(Venue::of(slack_http().await)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_discord() {
    endure(Venue::of(discord().await)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Synapse; run tests/run"]
async fn on_matrix() {
    endure(Venue::of(synapse().await)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_x() {
    let x = Arc::new(FakeX::polled_every(Duration::from_millis(250)).await);
    endure(Venue { third: Some((x.clone(), x.sign_up("third_bot"))), stage: x }).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn by_mail() {
    endure(Venue::of(Arc::new(MailStage::start().await))).await;
}

async fn endure(venue: Venue) {
    let mut team = Team::new(venue.stage.clone()).await;
    for (name, connection) in BOTS.iter().zip(venue.connections()) {
        team.bot_with(name, &connection, "");
    }
    team.baton.model.respond(model());
    team.start().await;

    let (began, mut random) = (Instant::now(), StdRng::seed_from_u64(SEED));
    let (mut expected, mut interrupted) = (Vec::new(), Vec::new());
    for first in (0..KILLS).map(|round| round * PER_KILL) {
        let kill_at = first + random.random_range(1..=8);
        let posting = async {
            let drop_at = first + random.random_range(0..PER_KILL - WHILE_DEAD);
            for number in first..first + PER_KILL - WHILE_DEAD {
                let account = Bot::BOTH[random.random_range(0..2)];
                if number == drop_at {
                    venue.stage.inject(account, Fault::DropConnections).await;
                }
                if number % 8 == 0 {
                    venue.stage.inject(account, Fault::LoseNextResponse).await;
                }
                expected.push(venue.ask(number).await);
                sleep(Duration::from_millis(random.random_range(0..40))).await;
            }
        };
        let killing = async {
            venue.answered(kill_at).await;
            team.baton.model.request_where(|request| number(request) == first).await;
            team.baton.kill().await;
        };
        tokio::join!(posting, killing);
        interrupted.push(in_flight(&team).await);
        for number in first + PER_KILL - WHILE_DEAD..first + PER_KILL {
            expected.push(venue.ask(number).await);
        }
        team.launch().await;
    }

    venue.answered(expected.len()).await;
    team.baton.connected().await;
    team.baton.idle().await;
    println!(
        "{}: {:.1?}; (runs, sends) at each kill: {interrupted:?}",
        venue.stage.platform(),
        began.elapsed()
    );

    let replies = venue.replies().await;
    let copies = |wanted: &Reply| replies.iter().filter(|reply| *reply == wanted).count();
    let not_once: Vec<_> = expected.iter().filter(|reply| copies(reply) != 1).collect();
    let stray: Vec<_> = replies.iter().filter(|reply| !expected.contains(reply)).collect();
    assert_eq!((replies.len(), not_once, stray), (KILLS * PER_KILL, Vec::new(), Vec::new()));
    assert!(interrupted.iter().all(|(runs, _)| *runs > 0), "a kill met no run: {interrupted:?}");
    assert!(interrupted.iter().any(|(_, sends)| *sends > 0), "no kill met a send: {interrupted:?}");
}

/// Answers after a pause, but hangs once on each round's first mention, which only the kill frees.
fn model() -> impl FnMut(&Request) -> Step {
    let mut seen = HashSet::new();
    move |request| {
        let number = number(request);
        let pause = StdRng::seed_from_u64(SEED + number as u64).random_range(0..300);
        if seen.insert(number) && number.is_multiple_of(PER_KILL) {
            hangs()
        } else {
            says(format!("answer {number}")).after(Duration::from_millis(pause))
        }
    }
}

fn number(request: &Request) -> usize {
    request.last_user_text().rsplit_once("question ").unwrap().1.parse().unwrap()
}

/// How many runs were at work when the server died, and how many sends had begun and not ended.
async fn in_flight(team: &Team) -> (usize, usize) {
    let runs = team.baton.select("SELECT state FROM runs WHERE state = 'running'").await;
    let sends =
        "SELECT state FROM outbox WHERE unknown_since IS NOT NULL AND state NOT IN ('sent', 'failed')";
    (runs.len(), team.baton.select(sends).await.len())
}

/// A stage, and on X a third account, since one may post only 100 times in 15 minutes.
struct Venue {
    stage: Arc<dyn Stage>,
    third: Option<(Arc<FakeX>, UserId)>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Reply {
    /// An index into [`BOTS`].
    bot: usize,
    place: Place,
    text: String,
}

impl Reply {
    /// While a bot's connection keeps failing, another account posts for it under its name.
    fn of(BotPost { bot, place, text, .. }: BotPost) -> Self {
        let signed = text.replace('*', "").split_once(':').and_then(|(name, words)| {
            Some((BOTS.iter().position(|bot| *bot == name)?, words.trim().to_owned()))
        });
        let (bot, text) = signed.unwrap_or((bot as usize, text));
        Self { bot, place, text }
    }
}

impl Venue {
    fn of(stage: Arc<dyn Stage>) -> Self {
        Self { stage, third: None }
    }

    fn connections(&self) -> Vec<Value> {
        let third = self.third.iter().map(|(x, account)| x.connection_of(account));
        Bot::BOTH.into_iter().map(|account| self.stage.connection(account)).chain(third).collect()
    }

    /// Mentions the accounts in turn, and gives the reply that is due.
    async fn ask(&self, number: usize) -> Reply {
        let (account, question) = (number % self.connections().len(), format!("question {number}"));
        let place = match (account, &self.third) {
            (2, Some((x, _))) => {
                let post = x.post(&x.person(), Draft::new(format!("@third_bot {question}")));
                Place { channel: x.channel(), thread: Some(post) }
            }
            _ => self.stage.say(Say::text(question).mentioning(Bot::BOTH[account])).await.place,
        };
        Reply { bot: account, place, text: format!("answer {number}") }
    }

    /// Waits for `count` different replies. A loaded machine may be slow, as long as it does not stall.
    async fn answered(&self, count: usize) {
        let mut so_far = 0;
        while so_far < count {
            let more = async || {
                Some(HashSet::<_>::from_iter(self.replies().await).len()).filter(|now| *now > so_far)
            };
            so_far = eventually(&format!("more than {so_far} of {count} mentions are answered"), more).await;
        }
    }

    async fn replies(&self) -> Vec<Reply> {
        let mut replies: Vec<_> = self.stage.posts().await.into_iter().map(Reply::of).collect();
        if let Some((x, third)) = &self.third {
            replies.extend(x.published().into_iter().filter(|post| post.author == *third).map(|post| {
                Reply {
                    bot: 2,
                    place: Place { channel: x.channel(), thread: post.reply_to },
                    text: post.text,
                }
            }));
        }
        replies
    }
}
