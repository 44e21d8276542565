//! No promise is lost, whatever fails, hangs or crashes.

use std::collections::BTreeMap;
use std::time::Duration;

use baton_ports::model::ModelErrorKind::Permanent;
use baton_protocol::{Event, Time};
use baton_service::api::TaskState;
use baton_store::Crash;
use rand::rngs::StdRng;
use rand::{Rng as _, SeedableRng as _};
use serde_json::json;

use crate::harness::*;

const JOBS: usize = 1000;
const PER_THREAD: usize = 10;
const THREADS_AT_ONCE: usize = 10;
/// Does not divide a second, so that the clock never lands on a deadline.
const TICK: Duration = Duration::from_millis(700);

fn fate(job: usize) -> TaskState {
    match job % 7 {
        0 => TaskState::Failed,
        1 => TaskState::TimedOut,
        _ => TaskState::Done,
    }
}

fn numbers<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.split(prefix).skip(1).filter_map(|rest| rest.get(..4)?.parse().ok())
}

fn behave(seen: &Seen) -> Step {
    if let Some(thread) = numbers(seen.last(), "batch-").next() {
        let jobs = (thread * PER_THREAD..).take(PER_THREAD).map(|job| {
            let (goal, deadline) = (format!("job-{job:04}"), format!("{}s", 1 + job % 3));
            json!({ "goal": goal, "deadline": deadline, "to": (job % 2 == 0).then_some("bo") }).to_string()
        });
        let jobs: Vec<String> = jobs.collect();
        return calls_all(&jobs.iter().map(|job| ("delegate", job.as_str())).collect::<Vec<_>>());
    }
    let jobs: Vec<usize> = numbers(&seen.news(), "job-").collect();
    let Some(&job) = jobs.last() else { return says("") };
    match (seen.bot(), fate(job), job % 5) {
        ("ada", _, 0) => says(""),
        ("ada", _, 1) | (_, TaskState::Failed, _) => fails(Permanent, "broken"),
        ("ada", ..) => {
            says(&jobs.iter().map(|job| format!("News of job-{job:04}.")).collect::<Vec<_>>().join(" "))
        }
        (_, TaskState::TimedOut, _) => says("Late.").held(&Hold::default()),
        _ => says("Finished."),
    }
}

/// The process is to die just before or after one of the next `commits`.
fn doom(world: &World, random: &mut StdRng, commits: u32) {
    let (mut left, crash) =
        (random.random_range(0..commits), [Crash::Before, Crash::After][random.random_range(0..2)]);
    world.crash_when(move |commit| {
        // A process that dies as it starts is not there for the test to drive.
        let starting = ["leases", "fleet"].contains(&commit);
        left = left.saturating_sub(u32::from(!starting));
        (left == 0 && !starting).then_some(crash)
    });
}

/// Lets the work settle through up to `most` crashes, and says how many there were.
async fn survive(world: &mut World, random: &mut StdRng, most: usize) -> usize {
    let mut crashes = 0;
    world.idle().await;
    while world.store.is_closed() {
        crashes += 1;
        if crashes < most {
            doom(world, random, 150);
        }
        world.restart().await;
    }
    world.crash_when(|_| None);
    crashes
}

#[tokio::test]
#[ignore = "takes minutes; run tests/run"]
async fn a_thousand_jobs_give_a_thousand_endings_each_told_once_in_its_thread_and_in_time() {
    let limits = "limits: { parallel_runs: 200 }\nbudget: { per_day: 1000, per_trigger: 10 }";
    let files = Files::of(&["ada", "bo"]).bot("ada", "tools: [delegate]").account("ada").fleet(limits);
    let (mut world, mut random, mut crashes) = (World::start(files).await, StdRng::seed_from_u64(4), 0);
    world.model.answer(behave);
    let threads: Vec<usize> = (0..JOBS / PER_THREAD).collect();
    for wave in threads.chunks(THREADS_AT_ONCE) {
        for number in wave {
            let post =
                world.write(member("ann"), thread(&number.to_string()), &format!("@ada batch-{number:04}"));
            world.chat.deliver(Event::Posted(post)).await.unwrap();
        }
        doom(&world, &mut random, 50);
        crashes += survive(&mut world, &mut random, 5).await;
        for _ in 0..5 {
            doom(&world, &mut random, 20);
            world.clock.advance(TICK);
            crashes += survive(&mut world, &mut random, 1).await;
        }
    }

    let tasks = world.tasks().await;
    assert_eq!(tasks.len(), JOBS);
    for task in tasks {
        let time = |written: &str| written.parse::<Time>().unwrap();
        assert_eq!(task.state, fate(numbers(&task.goal, "job-").next().unwrap()), "{task:?}");
        assert!(time(task.ended.as_deref().unwrap()) <= time(&task.deadline) + SECOND, "{task:?}");
    }
    world.live_through(HOUR).await;
    let mut told: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for number in threads {
        for job in numbers(&world.chat.said(&thread(&number.to_string())).join("\n"), "job-") {
            told.entry(job).or_default().push(number);
        }
    }
    for job in 0..JOBS {
        assert_eq!(told.get(&job), Some(&vec![job / PER_THREAD]), "job {job}");
    }
    assert!(crashes >= 30, "only {crashes} crashes");
    println!("{crashes} crashes");
}
