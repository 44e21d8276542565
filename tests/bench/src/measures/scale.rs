//! CPU per turn in two fleets, of which one has ten times the bots, messages or conversations.

use anyhow::Result;
use serde_json::json;

use crate::http::Client;
use crate::model::Model;
use crate::report::{Row, Taken, Target, count};
use crate::server::Server;
use crate::talk::{self, AT_ONCE, Conversation, Round, median_of};
use crate::{Bench, baton, fill};

/// Each conversation is with another bot.
pub fn bots(bench: &Bench) -> Result<Taken> {
    let model = Model::instant()?;
    compare(bench, "bots", bench.size(100, 40), |bots| {
        let program = baton::starter(bench, &format!("bots-{bots}"), &model)?;
        let names = baton::grow(&program, bots)?;
        let server = program.start()?;
        talk::warm_up(&server)?;
        let conversations = conversations_in_round(bench);
        Ok(move |round| {
            let spread = names.iter().skip(round).step_by(names.len() / conversations);
            talk::one_with_each(&server, &Vec::from_iter(spread.map(String::as_str).take(conversations)))
        })
    })
}

pub fn messages(bench: &Bench) -> Result<Taken> {
    let model = Model::instant()?;
    compare(bench, "stored messages", bench.size(100_000, 4000), |messages| {
        let server = baton::starter(bench, &format!("messages-{messages}"), &model)?.start()?;
        talk::at_once(&[&server], 100)?;
        let program = server.stop()?;
        fill::grow(&program.path(baton::STORE), messages)?;
        let server = program.start()?;
        talk::warm_up(&server)?;
        Ok(move |_| talk::one_by_one(&server, conversations_in_round(bench)))
    })
}

/// Each has had one turn. A round takes two more in some of them, spread over all.
pub fn conversations(bench: &Bench) -> Result<Taken> {
    let model = Model::instant()?;
    let small = bench.size(1000, 3 * AT_ONCE);
    compare(bench, "open conversations", small, |conversations| {
        let server = baton::starter(bench, &format!("conversations-{conversations}"), &model)?.start()?;
        let mut open = talk::side_by_side(&[&server], conversations, open_one)?;
        let step = conversations / (small / rounds(bench));
        Ok(move |round| {
            let mut client = server.client()?;
            Round::of(&[&server], || {
                let mut latencies = Vec::new();
                for _ in 0..2 {
                    for conversation in open.iter_mut().skip(round).step_by(step) {
                        latencies.push(conversation.turn(&mut client)?);
                    }
                }
                Ok(latencies)
            })
        })
    })
}

fn open_one(server: &Server, client: &mut Client, _: usize) -> Result<Conversation<'static>> {
    let mut conversation = Conversation::new(server, server.program.bot);
    conversation.turn(client)?;
    Ok(conversation)
}

/// `set_up` starts a fleet of a size, and gives what takes its numbered rounds. The two alternate.
fn compare<R>(bench: &Bench, things: &str, small: usize, set_up: impl Fn(usize) -> Result<R>) -> Result<Taken>
where
    R: FnMut(usize) -> Result<Round>,
{
    let large = 10 * small;
    let mut fleets = [(set_up(small)?, Vec::new()), (set_up(large)?, Vec::new())];
    for round in 0..rounds(bench) {
        for (take, taken) in &mut fleets {
            taken.push(take(round)?);
        }
    }
    let [few, many] = fleets.map(|(_, taken)| taken);
    let cpu = |rounds: &[Round]| median_of(rounds, |round| round.cpu_ms);
    let row = Row::new(format!("CPU per turn at {} {things}", count(large)), cpu(&many), "ms")
        .against(format!("at {}", count(small)), cpu(&few))
        .target(Target::Within(1.25));
    Ok(Taken { rows: vec![row], raw: json!({ small.to_string(): few, large.to_string(): many }) })
}

fn rounds(bench: &Bench) -> usize {
    bench.size(5, 1)
}

fn conversations_in_round(bench: &Bench) -> usize {
    bench.size(15, 5)
}
