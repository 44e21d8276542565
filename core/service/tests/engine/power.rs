//! Seeded sequences of delegation, handoff, reassignment, config change and resume. Every model
//! call is held, so that any of these can fall between a request and its reply.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use baton_service::api::{RunState, TaskChange, TaskEnding};
use baton_store::Cause;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom as _;
use rand::{Rng as _, SeedableRng as _};
use serde_json::json;

use crate::harness::*;

const BOTS: [&str; 3] = ["lead", "scout", "writer"];
const OUTSIDE: [&str; 3] = ["search", "label", "deploy"];
const TOOLS: [&str; 4] = ["search", "label", "deploy", "delegate"];

type Tools = BTreeSet<&'static str>;

/// What is allowed, worked out from the design's rules and nothing of the engine's.
#[derive(Default)]
struct Rules {
    config: BTreeMap<String, Tools>,
    demoted: bool,
    jobs: BTreeMap<usize, Job>,
}

#[derive(Clone)]
struct Job {
    bot: String,
    /// The most that it may ever use.
    most: Tools,
    /// What it may use in another bot's hands.
    asked: Tools,
}

impl Rules {
    fn files(&self) -> Files {
        let role = if self.demoted { "guest" } else { "member" };
        let team = Files::team("").account("lead").fleet(&format!(
            "people: {{ ann: {{ role: {role}, slack: U1 }} }}\nbudget: {{ per_day: 1000, per_trigger: 100 }}"
        ));
        self.config.iter().fold(team, |files, (bot, tools)| {
            files.bot(bot, "open_to: anyone").grant(bot, &Vec::from_iter(tools.iter().copied()))
        })
    }

    /// A turn is a job with no cap but that of its trigger's author.
    fn job(&self, seen: &Seen) -> Job {
        let text = seen.text();
        match job_number(&seen.goal()) {
            Some(number) if text.contains("Your task from") => self.jobs[&number].clone(),
            _ => {
                let most = if text.contains("as a guest") { ["search"].into() } else { Tools::from(TOOLS) };
                Job { bot: seen.bot().to_owned(), most, asked: Tools::new() }
            }
        }
    }

    fn allowed(&self, seen: &Seen) -> Tools {
        let job = self.job(seen);
        let both = job.most.intersection(&self.config[&job.bot]).copied();
        both.filter(|tool| !self.demoted || *tool == "search").collect()
    }
}

fn job_number(goal: &str) -> Option<usize> {
    goal.strip_prefix("job-")?.parse().ok()
}

/// A request whose reply is held.
struct Pending {
    seen: Seen,
    hold: Hold,
    /// The job's number, the bot and the tools, if the reply delegates.
    gives: Option<(usize, Option<&'static str>, Tools)>,
}

fn some_tools(random: &mut StdRng, chance: f64) -> Tools {
    TOOLS
        .into_iter()
        .filter(|tool| random.random_bool(if *tool == "delegate" { 0.85 } else { chance }))
        .collect()
}

/// The model reaches for tools whether it has them or not.
fn improvise(world: &World, seed: u64) -> Arc<Mutex<Vec<Pending>>> {
    let (pending, mut random, mut number) =
        (Arc::new(Mutex::new(Vec::new())), StdRng::seed_from_u64(seed), 0);
    let shared = pending.clone();
    world.model.allow_new_prefixes();
    world.model.answer(move |seen| {
        let (hold, bot, mut gives) = (Hold::default(), *BOTS.choose(&mut random).unwrap(), None);
        let step = match random.random_range(0..10) {
            0..=4 => {
                let (to, tools) = (random.random_bool(0.3).then_some(bot), some_tools(&mut random, 0.3));
                let after = if to.is_none() && random.random_bool(0.2) {
                    vec![random.random_range(1..4)]
                } else {
                    vec![]
                };
                number += 1;
                gives = Some((number, to, tools.clone()));
                delegates(
                    json!({ "goal": format!("job-{number}"), "to": to, "tools": tools, "after": after }),
                )
            }
            5..=7 => calls_all(&OUTSIDE.map(|tool| (tool, "{}"))),
            8 if seen.tools().contains(&"handoff") => hands_off(bot, "Yours"),
            _ => says("Finished."),
        };
        shared.lock().unwrap().push(Pending { seen: seen.clone(), hold: hold.clone(), gives });
        step.held(&hold)
    });
    pending
}

async fn reply(world: &World, rules: &mut Rules, Pending { seen, hold, gives }: Pending) {
    let allowed = rules.allowed(&seen);
    if let Some((number, to, asked)) = gives {
        let job = match to {
            Some(bot) => {
                let asked = if asked.is_empty() { TOOLS.into() } else { asked };
                Job { bot: bot.to_owned(), most: &asked & &rules.config[bot], asked }
            }
            None => Job { bot: rules.job(&seen).bot, most: &asked & &allowed, asked },
        };
        // Otherwise any request for this job finds no entry, and fails the test.
        if allowed.contains("delegate") {
            rules.jobs.insert(number, job);
        }
    }
    let before = OUTSIDE.map(|tool| world.tools.calls(tool).len());
    hold.release();
    world.idle().await;
    for (tool, before) in OUTSIDE.into_iter().zip(before) {
        assert!(
            world.tools.calls(tool).len() == before || allowed.contains(tool),
            "{tool} ran for {seen:#?}"
        );
    }
}

fn check_offer(rules: &Rules, seen: &Seen) {
    let (allowed, offered) = (rules.allowed(seen), seen.tools());
    for tool in TOOLS {
        assert!(!offered.contains(&tool) || allowed.contains(tool), "{tool} was offered in {seen:#?}");
    }
    assert!(!seen.is_helper() || !(offered.contains(&"send") || offered.contains(&"handoff")), "{seen:#?}");
}

async fn check_owners(world: &World) {
    let runs: Vec<_> = world.runs().await.into_iter().filter(|run| run.ended_at.is_none()).collect();
    let (mut reader, mut threads) = (world.store.read().await.unwrap(), BTreeSet::new());
    for run in runs {
        match run.cause {
            Cause::Task { task } => {
                let task = reader.task(task).await.unwrap().unwrap();
                assert_eq!(
                    (task.ending, task.run),
                    (None, Some(run.id)),
                    "a task has one run, while it is open"
                );
                assert_eq!(task.owner.to_string().trim_end_matches("'s helper"), run.bot.as_str());
            }
            Cause::Addressed | Cause::ToOwner | Cause::Handoff { .. } if run.state != RunState::Behind => {
                assert!(threads.insert(run.thread), "two runs hold one thread");
                assert_eq!(reader.thread(run.thread).await.unwrap().owner, Some(run.bot));
            }
            _ => {}
        }
    }
}

async fn meddle(world: &World, rules: &mut Rules, random: &mut StdRng) {
    let open: Vec<_> = world.tasks().await.into_iter().filter(|task| task.ended.is_none()).collect();
    let (Some(task), bot) = (open.choose(random), *BOTS.choose(random).unwrap()) else { return };
    if random.random_bool(0.3) {
        world.engine.close_task(task.id, TaskEnding::Stopped, "").await.unwrap();
    } else if task.owner != bot {
        let job = rules.jobs.get_mut(&job_number(&task.goal).unwrap()).expect("a job that was allowed");
        (job.bot, job.most) = (bot.to_owned(), job.asked.clone());
        let change = TaskChange { owner: Some(bot.to_owned()), ..TaskChange::default() };
        world.engine.change_task(task.id, &change).await.unwrap();
    }
    world.idle().await;
}

/// Gives the number of requests by helpers, of handoffs, and of deployments.
async fn play(seed: u64) -> [usize; 3] {
    let mut random = StdRng::seed_from_u64(seed);
    let config = BOTS.map(|bot| (bot.to_owned(), some_tools(&mut random, 0.8))).into();
    let mut rules = Rules { config, ..Rules::default() };
    let mut world = World::start(rules.files()).await;
    let (pending, mut checked) = (improvise(&world, seed + 1000), 0);
    for _ in 0..100 {
        let (waiting, bot) = (pending.lock().unwrap().len(), *BOTS.choose(&mut random).unwrap());
        match random.random_range(if waiting == 0 { 0..1 } else { 0..20 }) {
            0..=1 => {
                let role = if rules.demoted { "as a guest" } else { "as a member" };
                world
                    .post(member("U1"), thread(&role.replace(' ', "-")), &format!("@lead {bot}: go, {role}"))
                    .await;
            }
            2..=4 => {
                rules.config.insert(bot.to_owned(), some_tools(&mut random, 0.7));
                rules.demoted = random.random_bool(0.1);
                world.reload(rules.files()).await;
            }
            5 => {
                pending.lock().unwrap().clear();
                world.restart().await;
            }
            6 => meddle(&world, &mut rules, &mut random).await,
            _ => {
                let next = pending.lock().unwrap().remove(random.random_range(0..waiting));
                reply(&world, &mut rules, next).await;
            }
        }
        let seen = world.model.seen();
        seen[checked..].iter().for_each(|seen| check_offer(&rules, seen));
        checked = seen.len();
        check_owners(&world).await;
    }
    let handoffs = world.runs().await.iter().filter(|run| matches!(run.cause, Cause::Handoff { .. })).count();
    [
        world.model.seen().iter().filter(|seen| seen.is_helper()).count(),
        handoffs,
        world.tools.calls("deploy").len(),
    ]
}

#[tokio::test]
async fn no_sequence_widens_a_grant_or_leaves_a_thread_or_task_with_two_owners() {
    let mut reached = [0; 3];
    for seed in 0..8 {
        println!("seed {seed}");
        reached.iter_mut().zip(play(seed).await).for_each(|(total, count)| *total += count);
    }
    println!("helpers' requests, handoffs and deployments: {reached:?}");
    assert!(reached.iter().all(|count| *count > 0), "the sequences reach too little");
}
