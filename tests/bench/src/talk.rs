//! The load: conversations through `/v1/chat/completions`, the same for every server.
//!
//! Each question holds a ticket number, and the model answers with the first and the last that it
//! was sent. So a right answer shows that the model was called, and with the whole history.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Serialize;

use crate::http::Client;
use crate::server::Server;
use crate::usage::Cpu;

/// The turns of a conversation that has the server to itself.
pub const LONG: usize = 20;
/// How many conversations go on at once, and the turns of each.
pub const AT_ONCE: usize = 16;
pub const BRIEF: usize = 5;
/// How every conversation's name begins.
pub const PREFIX: &str = "talk-";
const MARK: &str = "ticket#";

/// How a server is told which conversation a turn belongs to.
#[derive(Clone, Copy)]
pub enum Session {
    UserField,
    Header(&'static str),
    /// It keeps no history.
    None,
}

pub struct Conversation<'a> {
    bot: &'a str,
    session: Session,
    number: usize,
    turns: usize,
}

impl<'a> Conversation<'a> {
    pub fn new(server: &Server, bot: &'a str) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self { bot, session: server.program.session, number: NEXT.fetch_add(1, Relaxed), turns: 0 }
    }

    /// Takes a turn, checks the answer, and gives the milliseconds that it took.
    pub fn turn(&mut self, client: &mut Client) -> Result<f64> {
        let Self { bot, session, number, turns } = *self;
        let (user, header, first) = match session {
            Session::UserField => (format!(r#""user":"{PREFIX}{number}","#), String::new(), 0),
            Session::Header(name) => (String::new(), format!("{name}: {PREFIX}{number}\r\n"), 0),
            Session::None => (String::new(), String::new(), turns),
        };
        let question = format!("Where do we stand on {MARK}{number}.{turns} and is anything holding it up?");
        let body =
            format!(r#"{{"model":"{bot}",{user}"messages":[{{"role":"user","content":"{question}"}}]}}"#);

        let began = Instant::now();
        let reply = client.post("/v1/chat/completions", &header, &body)?;
        let took = began.elapsed();

        let wanted = answer(&format!("{number}.{first}"), &format!("{number}.{turns}"));
        ensure!(reply.contains(&wanted), "the answer should be {wanted:?}, and is: {reply}");
        self.turns += 1;
        Ok(took.as_secs_f64() * 1e3)
    }
}

/// What the model says to a request.
pub fn answer_to(request: &str) -> String {
    let ticket = |at: Option<usize>| {
        let rest = at.map_or("", |at| &request[at + MARK.len()..]);
        rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default()
    };
    // A search for one character is several times quicker than one for a string.
    let marks = || request.match_indices('#').filter(|(at, _)| request[..=*at].ends_with(MARK));
    let start = |(at, _): (usize, &str)| at + 1 - MARK.len();
    answer(ticket(marks().next().map(start)), ticket(marks().next_back().map(start)))
}

fn answer(first: &str, last: &str) -> String {
    format!("All from {first} to {last} is on track, and the review is due on Tuesday.")
}

/// The figures of one stretch of turns.
#[derive(Clone, Copy, Serialize)]
pub struct Round {
    pub turns: usize,
    pub turns_a_second: f64,
    pub cpu_ms: f64,
    pub median_ms: f64,
    pub p95_ms: f64,
}

impl Round {
    /// `turns` gives each one's latency. The CPU is that of `servers`.
    pub fn of(servers: &[&Server], turns: impl FnOnce() -> Result<Vec<f64>>) -> Result<Self> {
        let processes: Vec<u32> = servers.iter().map(|server| server.id()).collect();
        let (cpu, began) = (Cpu::of_trees(&processes), Instant::now());
        let mut latencies = turns()?;
        let (took, cpu) = (began.elapsed(), Cpu::of_trees(&processes).since(&cpu));
        let turns = latencies.len();
        latencies.sort_by(f64::total_cmp);
        Ok(Self {
            turns,
            turns_a_second: turns as f64 / took.as_secs_f64(),
            cpu_ms: cpu.as_secs_f64() * 1e3 / turns as f64,
            p95_ms: *latencies
                .get((turns * 95).div_ceil(100).saturating_sub(1))
                .context("no turn was taken")?,
            median_ms: median(latencies),
        })
    }
}

pub fn warm_up(server: &Server) -> Result<f64> {
    Conversation::new(server, server.program.bot).turn(&mut server.client()?)
}

/// New conversations with the server's own bot, one after the other.
pub fn one_by_one(server: &Server, conversations: usize) -> Result<Round> {
    one_with_each(server, &vec![server.program.bot; conversations])
}

pub fn one_with_each(server: &Server, bots: &[&str]) -> Result<Round> {
    let mut client = server.client()?;
    Round::of(&[server], || {
        let mut latencies = Vec::new();
        for bot in bots {
            latencies.extend(converse(Conversation::new(server, bot), &mut client, LONG)?);
        }
        Ok(latencies)
    })
}

/// New conversations, [`AT_ONCE`] at a time, which the servers share evenly.
pub fn at_once(servers: &[&Server], conversations: usize) -> Result<Round> {
    Round::of(servers, || {
        let latencies = side_by_side(servers, conversations, |server, client, _| {
            converse(Conversation::new(server, server.program.bot), client, BRIEF)
        })?;
        Ok(latencies.concat())
    })
}

/// Does `job` for each number below `count`, on [`AT_ONCE`] connections.
pub fn side_by_side<T: Send>(
    servers: &[&Server],
    count: usize,
    job: impl Fn(&Server, &mut Client, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = |lane: usize| -> Result<Vec<T>> {
        let server = servers[lane % servers.len()];
        let mut client = server.client()?;
        (lane..count).step_by(AT_ONCE).map(|number| job(server, &mut client, number)).collect()
    };
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..AT_ONCE).map(|lane| scope.spawn(move || work(lane))).collect();
        let mut all = Vec::new();
        for lane in lanes {
            all.extend(lane.join().map_err(|_| anyhow!("a lane of the load panicked"))??);
        }
        Ok(all)
    })
}

fn converse(mut conversation: Conversation<'_>, client: &mut Client, turns: usize) -> Result<Vec<f64>> {
    (0..turns).map(|_| conversation.turn(client)).collect()
}

/// Not a number, if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

pub fn median_of(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    median(rounds.iter().map(figure))
}
