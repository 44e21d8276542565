//! Commands that go on as tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use rand::rngs::StdRng;
use rand::{Rng as _, SeedableRng as _};

use super::remote::{Joined, Line, POD_TOKEN, fleet_with_a_pod, until_state};
use super::*;
use crate::tasks::{assert_shows, each, news, until_task};

async fn fleet(computers: &str) -> (Baton, PathBuf) {
    let mut baton = Baton::new().await;
    baton.fleet(&format!("computers: {{ shared: {{ {computers} }} }}"));
    baton.bot("builder", "tools: [shell]");
    baton.start().await;
    let workspace = baton.data_folder().join("computers/shared/workspace");
    (baton, workspace)
}

/// Gives the call's result.
async fn start(baton: &Baton, arguments: Value) -> String {
    let before = baton.model.requests().len();
    baton.model.script([calls("shell", arguments), says("Started.")]);
    assert_eq!(baton.ask("builder", "t", "Go").await.text, "Started.");
    baton.model.requests()[before + 1].new_results()[0].text.clone()
}

/// What the bot is woken with, which must be all that the thread hears.
async fn ending(baton: &Baton) -> String {
    baton.model.request_where(|request| news(request).contains("ask 1")).await;
    eventually("the bot has told of it", async || {
        baton.messages("builder", "t").await.into_iter().find(|message| message.text == "It has ended.")
    })
    .await;
    baton.idle().await;
    let requests = baton.model.requests();
    assert_eq!(requests.len(), 3);
    news(&requests[2])
}

async fn until_output(baton: &Baton, part: &str) {
    until_task(baton, 1, part, |task| task["job"]["output"].as_str().is_some_and(|text| text.contains(part)))
        .await;
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_job_is_followed_and_told_things_outlives_the_fleet_and_wakes_its_bot_once() {
    let (mut baton, _) = fleet("").await;
    let script = "echo ready; read one; echo heard $one; read two; echo heard $two; exit 3";
    assert_shows(&start(&baton, job(script)).await, &["task 1"]);
    assert_shows(
        &baton.model.requests()[0].system,
        &["Your computer is shared", "after 2m goes on as a task"],
    );
    until_output(&baton, "ready\n").await;
    baton.ask("builder", "t", "!tasks tell 1 größer").await;
    until_output(&baton, "heard größer").await;
    assert_shows(&baton.ask("builder", "t", "!tasks 1").await.text, &["Output: ready heard größer"]);
    assert_shows(&baton.run(&["tasks", "show", "1"]).await.success(), &["Output: ready heard größer"]);

    baton.restart().await;
    assert!(baton.stop().await.success());
    baton.start().await;
    baton.model.script([says("It has ended.")]);
    baton.say("builder", "t", "!tasks tell 1 again").await;
    assert_shows(&ending(&baton).await, &["code 3", "ready heard größer heard again"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_slow_command_becomes_a_job_unless_the_fleet_set_a_timeout() {
    let (baton, workspace) = fleet("job_after: 1s").await;
    let script = "echo begun; until [ -e go ]; do sleep 0.1; done; echo $((6 * 7))";
    assert_shows(&start(&baton, json!({ "command": script })).await, &["still running", "task 1", "begun"]);
    baton.model.script([says("It has ended.")]);
    fs::write(workspace.join("go"), "").unwrap();
    assert_shows(&ending(&baton).await, &["42"]);

    let (baton, workspace) = fleet("timeout: 1s").await;
    assert!(!start(&baton, json!({ "command": LINGERS })).await.contains("task"));
    until_no_process_is_left(&workspace).await;
    assert_shows(&start(&baton, json!({ "command": "nohup sleep 9 &" })).await, &["set `background`"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_stop_and_a_deadline_each_end_all_of_a_job() {
    for (deadline, state) in [("1h", "stopped"), ("5s", "timed_out")] {
        let (baton, workspace) = fleet("").await;
        let command = "exec 9>held; flock 9; setsid sleep 600 & touch started; sleep 600";
        start(&baton, json!({ "command": command, "background": true, "deadline": deadline })).await;
        baton.model.script([says("It has ended.")]);
        until_started(&workspace).await;
        if state == "stopped" {
            baton.say("builder", "t", "!stop").await;
        }
        until_task(&baton, 1, state, |task| task["state"] == state).await;
        until_no_process_is_left(&workspace).await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn only_the_end_of_a_flood_is_kept() {
    let (baton, _) = fleet("").await;
    start(&baton, job("read go; seq 3000000")).await;
    baton.model.script([says("It has ended.")]);
    baton.say("builder", "t", "!tasks tell 1 go").await;
    let told = ending(&baton).await;
    assert!(told.contains("2999999\n3000000") && told.len() < 8000, "{told}");
    assert!(baton.get("/v1/tasks/1").await["job"]["output"].as_str().unwrap().len() <= 16 * 1024);
}

#[tokio::test]
async fn a_remote_job_outlives_a_dropped_line_and_ends_with_its_machine() {
    let baton = fleet_with_a_pod().await;
    let line = Line::to(&baton).await;
    let mut pod = Joined::dial(&baton, &line.url, "pod", POD_TOKEN, &[]);
    until_state(&baton, "pod", "connected").await;
    start(&baton, job(&format!("read word; echo heard $word; {LINGERS}"))).await;
    line.cut();
    baton.say("builder", "t", "!tasks tell 1 hello").await;
    until_output(&baton, "heard hello").await;
    until_started(&pod.workspace).await;

    pod.process.kill().await.unwrap();
    until_no_process_is_left(&pod.workspace).await;
    baton.model.script([says("It has ended.")]);
    let _again = Joined::dial(&baton, &line.url, "pod", POD_TOKEN, &[]);
    assert_shows(&ending(&baton).await, &["failed"]);
}

/// The processes whose command names the data folder, and all that descend from them.
fn processes(baton: &Baton) -> BTreeSet<u32> {
    let (mut parents, mut found) = (BTreeMap::new(), BTreeSet::new());
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse::<u32>() else { continue };
        let read = |file| fs::read_to_string(entry.path().join(file)).unwrap_or_default();
        if read("cmdline").contains(baton.data_folder().to_str().unwrap()) {
            found.insert(id);
        }
        parents.insert(id, field(&read("status"), "PPid:"));
    }
    while let Some((child, _)) =
        parents.iter().find(|(id, parent)| found.contains(*parent) && !found.contains(*id))
    {
        found.insert(*child);
    }
    found
}

fn field(file: &str, name: &str) -> u32 {
    let line = file.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("0");
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// The proportional set size of the fleet and all that it has started, in MiB.
fn memory(baton: &Baton) -> f64 {
    let of = |id| field(&fs::read_to_string(format!("/proc/{id}/smaps_rollup")).unwrap_or_default(), "Pss:");
    f64::from(processes(baton).into_iter().chain([baton.process_id()]).map(of).sum::<u32>()) / 1024.0
}

/// The numbers in words such as `end1005`.
fn marks(text: &str) -> Vec<u32> {
    text.split("end").filter_map(|rest| rest.get(..4)?.parse().ok()).collect()
}

/// Answers "Begin N" with ten jobs, and repeats the marks in the endings that wake it.
fn give_out(baton: &Baton, script: &'static str) {
    baton.model.respond(move |request| {
        let news = news(request);
        let Some(thread) = news.split_once("Begin ").and_then(|(_, rest)| rest.get(..2)?.parse::<u32>().ok())
        else {
            let marks: String = marks(&news).iter().map(|mark| format!(" end{mark}")).collect();
            return says(format!("Noted.{marks}{}", crate::tasks::task_numbers(&news)));
        };
        let one = |part| job(&format!("n={}; {script}", 1000 + thread * 10 + part));
        (1..10).fold(calls("shell", one(0)), |step, part| step.and_calls("shell", one(part)))
    });
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bubblewrap; run tests/run"]
async fn two_hundred_jobs_under_kills_each_run_once_are_reported_once_and_leave_no_process() {
    let (mut baton, workspace) = fleet("").await;
    give_out(
        &baton,
        "echo $n >> begun; sleep $((n * 7 % 23)); echo $n >> ended; echo end$n; exit $((n % 2))",
    );
    for thread in 0..20 {
        baton.say("builder", &format!("t{thread}"), &format!("Begin {thread:02}")).await;
    }
    let lines = |file| fs::read_to_string(workspace.join(file)).unwrap_or_default().lines().count();
    let (mut random, mut due, mut kills) = (StdRng::seed_from_u64(1), 0, 0);
    while due < 350 {
        due += random.random_range(10..50);
        eventually("the jobs go on", async || (lines("begun") + lines("ended") >= due).then_some(())).await;
        baton.restart().await;
        kills += 1;
    }
    eventually("every task has ended", async || {
        (baton.get("/v1/tasks?open=true").await["tasks"] == json!([])).then_some(())
    })
    .await;
    eventually("no process is left", async || processes(&baton).is_empty().then_some(())).await;

    for thread in 0..20 {
        let reported = eventually("ten endings are reported", async || {
            let replies = baton.replies("builder", &format!("t{thread}"), 0).await;
            Some(replies.iter().flat_map(|reply| marks(&reply.text)).collect::<Vec<_>>())
                .filter(|marks| marks.len() >= 10)
        });
        reported.await;
        baton.idle().await;
        let replies = baton.replies("builder", &format!("t{thread}"), 0).await;
        let mut reported: Vec<_> = replies.iter().flat_map(|reply| marks(&reply.text)).collect();
        reported.sort_unstable();
        assert_eq!(reported, Vec::from_iter((0..10).map(|part| 1000 + thread * 10 + part)), "{replies:#?}");
    }
    let states = each(&baton.get("/v1/tasks").await["tasks"], "state");
    let count = |state: &str| states.as_array().unwrap().iter().filter(|one| *one == state).count();
    assert_eq!((lines("begun"), count("done"), count("failed")), (200, 100, 100));
    println!("200 endings under {kills} kills");
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn fifty_idle_jobs_add_under_fifty_mebibytes() {
    let (baton, workspace) = fleet("").await;
    start(&baton, json!({ "command": "true" })).await;
    eventually("nothing is running", async || processes(&baton).is_empty().then_some(())).await;
    let before = memory(&baton);
    give_out(&baton, "echo $n >> begun; sleep 600");
    for thread in 0..5 {
        baton.ask("builder", &format!("t{thread}"), &format!("Begin {thread:02}")).await;
    }
    let begun = || fs::read_to_string(workspace.join("begun")).unwrap_or_default().lines().count();
    eventually("all have begun", async || (begun() == 50).then_some(())).await;
    let added = memory(&baton) - before;
    println!("50 idle jobs add {added:.1} MiB in {} processes", processes(&baton).len());
    assert!(processes(&baton).len() > 50 && added < 50.0, "{added} MiB");
}
