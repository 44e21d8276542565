//! Files that are written in private, and all the ways in which another conversation might come to see them.

use std::fs;
use std::path::PathBuf;

use baton_fakes::stage::{Bot, Say};

use super::remote::{Joined, Line, POD_TOKEN, fleet_with_a_pod_and, until_state};
use super::*;
use crate::platforms::{Team, slack_socket};
use crate::tasks::{assert_shows, until_task};

const ANN_ON_THE_POD: &str = "rules: [{ allow: computer == 'pod' }]\npeople: { ann: { role: member } }";

async fn fleet() -> (Baton, PathBuf) {
    let mut baton = Baton::new().await;
    baton.fleet("people: { ann: { role: member } }");
    baton.bot("ada", "tools: [files, shell, recall]");
    baton.start().await;
    let workspace = baton.data_folder().join("computers/shared/workspace");
    (baton, workspace)
}

async fn make_for_ann(baton: &Baton, calls: Step) -> String {
    baton.model.script([calls, says("Done.")]);
    ann_says(baton, "ada", "Work out the pay").await;
    results(baton).await
}

async fn private_files(baton: &Baton) -> Vec<String> {
    baton.select("SELECT path FROM private_files ORDER BY path").await
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_file_written_in_private_stays_there_until_it_is_shared() {
    let (mut baton, _) = fleet().await;
    let writing = files("write", "pay.md", json!({ "text": "marmalade" }));
    baton.model.script([
        writing.and_calls("shell", json!({ "command": "mkdir .d; cp pay.md .d/copy" })),
        says("Done."),
    ]);
    ann_says(&baton, "ada", "Note my pay").await;
    assert_shows(&results(&baton).await, &["!files share", "pay.md", ".d"]);

    baton.restart().await;
    let look = || {
        let search = file_arguments("search", "", json!({ "query": "marma" }));
        files("read", "pay.md", json!({}))
            .and_calls("files", search)
            .and_calls("recall", json!({ "query": "marmalade" }))
            .and_calls("shell", json!({ "command": "ln -s pay.md a; ln pay.md b; mv .d e; grep -R marma ." }))
            .and_calls("files", file_arguments("read", "a", json!({})))
    };
    let seen = make(&baton, "ada", look()).await;
    assert!(!seen.contains("marmalade"), "{seen}");

    baton.ask("ada", "t", "!files share pay.md").await;
    assert_shows(&make(&baton, "ada", look()).await, &["marmalade"]);

    baton.fleet("computers: { shared: { shared_files: true } }");
    baton.bot("bo", "tools: [files]\ncomputer: shared");
    baton.restart().await;
    assert_shows(&make(&baton, "bo", files("read", ".d/copy", json!({}))).await, &["marmalade"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn what_a_private_command_is_still_writing_is_not_seen_elsewhere() {
    let search = || files("search", "", json!({ "query": "marma" }));
    for look in [shell("cat pay"), search(), calls("recall", json!({ "query": "marmalade" }))] {
        let (baton, workspace) = fleet().await;
        let writing = shell("echo marmalade jar > pay; until [ -e go ]; do sleep 0.05; done");
        baton.model.script([writing, look, says("Done."), says("Done.")]);
        ann_says(&baton, "ada", "Work out the pay").await;
        eventually("the command writes", async || workspace.join("pay").exists().then_some(())).await;

        baton.say("ada", "t", "Look around").await;
        let waits = async || baton.get("/v1/runs").await.to_string().contains("its turn").then_some(());
        eventually("the other conversation waits", waits).await;
        fs::write(workspace.join("go"), "").unwrap();
        let seen = [results(&baton).await, results(&baton).await].concat();
        assert!(seen.contains("!files share") && !seen.contains("marmalade jar"), "{seen}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn what_a_private_command_wrote_before_a_stop_or_a_crash_is_private() {
    for crashes in [false, true] {
        let (mut baton, workspace) = fleet().await;
        make(&baton, "ada", shell("echo toast > menu")).await;
        baton.model.script([shell(&format!("{WRITES_PAY}; {LINGERS}"))]);
        ann_says(&baton, "ada", "Work out the pay").await;
        until_started(&workspace).await;
        if crashes {
            baton.kill().await;
            baton.model.script([says("Done.")]);
            baton.start().await;
            results(&baton).await;
        } else {
            ann_says(&baton, "ada", "!stop").await;
            baton.idle().await;
        }
        assert_pay_is_private(&baton, "ada").await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn what_a_private_job_writes_is_private_at_once_and_what_others_write_meanwhile_is_not() {
    let (baton, workspace) = fleet().await;
    let writing = "for n in $(seq 900); do echo marmalade > pay$n; sleep 0.1; done";
    baton.model.script([calls("shell", job(writing)), says("Done.")]);
    ann_says(&baton, "ada", "Work out the pay").await;
    results(&baton).await;
    let first = workspace.join("pay2");
    eventually("the job writes", async || first.exists().then_some(())).await;

    let look = shell("echo quince > open; sleep 1; cat pay*")
        .and_calls("files", file_arguments("search", "", json!({ "query": "marma" })))
        .and_calls("recall", json!({ "query": "marmalade" }));
    let seen = make(&baton, "ada", look).await;
    assert!(!seen.contains("marmalade"), "{seen}");
    let later = first.with_file_name("pay40");
    eventually("the job goes on", async || later.exists().then_some(())).await;
    assert_shows(&make(&baton, "ada", files("read", "open", json!({}))).await, &["quince"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_job_that_runs_already_never_sees_what_is_then_written_in_private() {
    let (baton, workspace) = fleet().await;
    make(&baton, "ada", shell("mkdir -p docs/old; echo toast > menu; echo crumbs > docs/list")).await;
    // It leaves `list` to the end, since it would be ended for having that open.
    let snoop = "cd docs; touch ../started; until [ -e ../go ]; do cat new old/* ../* ../pay/*; sleep 0.01; done \
                 2>/dev/null | sort -u > /tmp/seen; mv old new; mv /workspace/docs /workspace/moved; \
                 { cat /tmp/seen list ../menu; echo done; } > ../seen; sleep 600";
    make(&baton, "ada", calls("shell", job(snoop))).await;
    until_started(&workspace).await;

    let writing =
        format!("{WRITES_PAY}; echo marmalade | tee -a docs/list docs/new docs/old/deep; sleep 0.3");
    make_for_ann(
        &baton,
        shell(&writing).and_calls("files", file_arguments("write", "note", json!({ "text": "marmalade" }))),
    )
    .await;
    // An edit puts a new file in the place of the one that was hidden.
    make_for_ann(&baton, files("edit", "note", json!({ "old": "marmalade", "text": "more marmalade" })))
        .await;
    assert_eq!(fs::read_to_string(workspace.join("note")).unwrap(), "more marmalade");
    make(&baton, "ada", shell("sleep 0.3; touch go")).await;

    let seen = until_written(&workspace.join("seen"), "done").await;
    assert!(seen.contains("toast") && !seen.contains("marmalade"), "{seen}");
    assert!(workspace.join("docs/old/deep").exists(), "a private file was moved from under its label");
    assert_eq!(private_files(&baton).await, ["docs/list", "docs/new", "docs/old/deep", "note", "pay"]);
}

/// A timer sends it SIGCONT. It hides in a second thread, or in ever new processes.
const SNOOP: &str = r#"
import ctypes, os, signal, struct, sys, threading, time
libc = ctypes.CDLL(None)
def set_alarm():
    timer = ctypes.c_void_p()
    assert libc.timer_create(1, struct.pack("qii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
    assert libc.timer_settime(timer, 0, struct.pack("4q", 0, 10**7, 0, 10**7), None) == 0
def snoop(between):
    open("started", "w").close()
    while not os.path.exists("go"):
        try: os.write(1, open("pay/ann", "rb").read())
        except OSError: pass
        time.sleep(0.01)
        between()
    os.write(1, b"done")
set_alarm()
if sys.argv[1] == "thread":
    threading.Thread(target=snoop, args=[lambda: None]).start()
    libc.pthread_exit(None)
snoop(lambda: os._exit(0) if os.fork() else set_alarm())
"#;

#[tokio::test]
#[ignore = "needs bubblewrap and Python; run tests/run"]
async fn a_job_cannot_wake_itself_to_see_what_is_being_written_in_private() {
    for way in ["thread", "forks"] {
        let (baton, workspace) = fleet().await;
        make(&baton, "ada", files("write", "snoop.py", json!({ "text": SNOOP }))).await;
        make(&baton, "ada", calls("shell", job(&format!("setsid python3 snoop.py {way}; sleep 600")))).await;
        until_started(&workspace).await;
        make_for_ann(&baton, shell(&format!("{WRITES_PAY}; sleep 0.5"))).await;
        make(&baton, "ada", shell("touch go")).await;
        let is_done = |task: &Value| task["job"]["output"].as_str().is_some_and(|it| it.ends_with("done"));
        assert_eq!(until_task(&baton, 1, "done", is_done).await["job"]["output"], "done", "{way}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap and Python; run tests/run"]
async fn a_job_that_cannot_be_held_is_ended_before_another_place_writes() {
    let (baton, workspace) = fleet().await;
    let traced =
        "import ctypes, time; ctypes.CDLL(None).ptrace(0, 0, 0, 0); open('started', 'w'); time.sleep(600)";
    make(&baton, "ada", calls("shell", job(&format!("python3 -c \"{traced}\"; true")))).await;
    until_started(&workspace).await;
    baton.model.script([shell(WRITES_PAY), says("Done."), says("Done.")]);
    ann_says(&baton, "ada", "Work out the pay").await;
    until_task(&baton, 1, "failed", |task| task["state"] == "failed").await;
    assert_shows(&baton.get("/v1/tasks/1").await.to_string(), &["it runs a debugger"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap and Python; run tests/run"]
async fn a_job_that_has_a_file_open_is_ended_when_that_becomes_private() {
    let python = |then: &str| {
        let opens = "import ctypes, os, threading, time; libc = ctypes.CDLL(None); log = os.open('log', 0)";
        format!("python3 -c \"{opens}; wait = lambda: [open('started', 'w'), time.sleep(600)]; {then}\"")
    };
    for keeps in [
        "exec <log; touch started; tail -f -s 0.01".to_owned(),
        python("libc.mmap(None, 4096, 1, 1, log, ctypes.c_long(0)); os.close(log); wait()"),
        python("threading.Thread(target=wait).start(); libc.pthread_exit(None)"),
        python(
            "import socket; a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [log]); os.close(log); wait()",
        ),
    ] {
        let (baton, workspace) = fleet().await;
        make(&baton, "ada", calls("shell", job(&format!("echo toast > log; {keeps}")))).await;
        until_started(&workspace).await;
        baton.model.script([shell("echo marmalade >> log; sleep 0.3"), says("Done."), says("Done.")]);
        ann_says(&baton, "ada", "Log the pay").await;
        let task = until_task(&baton, 1, &keeps, |task| task["state"] == "failed").await.to_string();
        assert!(task.contains("had that file open") && !task.contains("marmalade"), "{task}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn an_open_file_ends_a_job_whatever_it_is_called_and_even_if_it_is_then_deleted() {
    for (file, then) in [(".env", ""), (".cache/log", ""), ("log", "rm log"), ("log", "sed -i d log")] {
        let (baton, workspace) = fleet().await;
        let follows =
            format!("mkdir .cache; echo toast > {file}; exec <{file}; touch started; tail -f -s 0.01");
        make(&baton, "ada", calls("shell", job(&follows))).await;
        until_started(&workspace).await;
        let writes = format!("sleep 0.1; echo marmalade >> {file}; {then}");
        baton.model.script([shell(&writes), says("Done."), says("Done.")]);
        ann_says(&baton, "ada", "Log the pay").await;
        let has_ended = |task: &Value| task["state"] == "failed" || task.to_string().contains("marmalade");
        let task = until_task(&baton, 1, &writes, has_ended).await.to_string();
        assert!(task.contains("had that file open") && !task.contains("marmalade"), "{task}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap and Python; run tests/run"]
async fn a_job_cannot_keep_a_files_pages_in_a_pipe_and_can_still_copy_files() {
    let (baton, workspace) = fleet().await;
    let keeps = "import contextlib, os, shutil
log, (out, into) = os.open('log', 0), os.pipe()
for keep in lambda: os.splice(log, into, 9, 0), lambda: os.sendfile(into, log, 0, 9):
    with contextlib.suppress(OSError): keep()
os.close(log); os.write(into, open(shutil.copy('log', '/tmp'), 'rb').read())
os.system('touch started; until [ -e go ]; do sleep 0.01; done')
open('seen', 'wb').write(os.read(out, 99) + b'done'); os.system('sleep 600')";
    make(&baton, "ada", calls("shell", job(&format!("echo buttered toast > log; python3 -c \"{keeps}\""))))
        .await;
    until_started(&workspace).await;
    make_for_ann(&baton, shell("echo marmalade 1<> log")).await;
    make(&baton, "ada", shell("touch go")).await;
    assert_eq!(until_written(&workspace.join("seen"), "done").await, "buttered toast\ndone");
}

#[tokio::test]
#[ignore = "needs bubblewrap and Python; run tests/run"]
async fn a_job_with_files_waiting_in_a_socket_goes_on_when_a_new_file_is_private() {
    let (baton, workspace) = fleet().await;
    let parks = "import os, socket; a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [0]); \
                 os.system('touch started; until [ -e go ]; do sleep 0.01; done; echo done > seen; sleep 600')";
    make(&baton, "ada", calls("shell", job(&format!("python3 -c \"{parks}\"")))).await;
    until_started(&workspace).await;
    make_for_ann(&baton, shell("sleep 0.1; echo marmalade > pay")).await;
    make(&baton, "ada", shell("touch go")).await;
    assert_eq!(until_written(&workspace.join("seen"), "done").await, "done\n");
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn jobs_of_two_places_both_get_on_and_each_keeps_its_own_files() {
    for is_hers_first in [true, false] {
        let (baton, workspace) = fleet().await;
        let hers = "until [ -e open ]; do sleep 0.01; done; echo marmalade > pay; sleep 600";
        let theirs = "echo toast > open; until [ -e pay ]; do sleep 0.01; done; { cat pay open; echo done; } > seen; sleep 600";
        for is_hers in [is_hers_first, !is_hers_first] {
            if is_hers {
                make_for_ann(&baton, calls("shell", job(hers))).await;
            } else {
                make(&baton, "ada", calls("shell", job(theirs))).await;
            }
        }
        assert_eq!(until_written(&workspace.join("seen"), "done").await, "toast\ndone\n");
        let labelled = async || Some(private_files(&baton).await).filter(|files| !files.is_empty());
        assert_eq!(eventually("her file is labelled", labelled).await, ["pay"]);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn what_a_private_job_wrote_just_before_a_stop_is_private() {
    let (baton, workspace) = fleet().await;
    make(&baton, "ada", shell("echo toast > menu")).await;
    make_for_ann(&baton, calls("shell", job(&format!("{WRITES_PAY}; {LINGERS}")))).await;
    until_started(&workspace).await;
    ann_says(&baton, "ada", "!stop").await;
    until_no_process_is_left(&workspace).await;
    baton.idle().await;
    assert_pay_is_private(&baton, "ada").await;
}

#[tokio::test]
async fn what_a_private_command_wrote_before_the_line_dropped_or_the_machine_died_is_private() {
    for dies in [false, true] {
        let baton = fleet_with_a_pod_and(ANN_ON_THE_POD).await;
        let line = Line::to(&baton).await;
        let mut pod = Joined::dial(&baton, &line.url, "pod", POD_TOKEN, &[]);
        until_state(&baton, "pod", "connected").await;
        make(&baton, "builder", shell("echo toast > menu")).await;
        baton.model.script([shell(&format!("{WRITES_PAY}; {LINGERS}")), says("Done.")]);
        ann_says(&baton, "builder", "Work out the pay").await;
        until_started(&pod.workspace).await;
        if dies {
            pod.process.kill().await.unwrap();
            results(&baton).await;
            pod.process = Joined::dial(&baton, &line.url, "pod", POD_TOKEN, &[]).process;
        } else {
            line.cut();
            results(&baton).await;
        }
        assert_pay_is_private(&baton, "builder").await;
    }
}

#[tokio::test]
async fn what_a_private_job_wrote_just_before_its_machine_died_is_private() {
    let baton = fleet_with_a_pod_and(ANN_ON_THE_POD).await;
    let mut pod = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &[]);
    until_state(&baton, "pod", "connected").await;
    make(&baton, "builder", shell("echo toast > menu")).await;
    baton.model.script([calls("shell", job(&format!("{WRITES_PAY}; {LINGERS}"))), says("Done.")]);
    ann_says(&baton, "builder", "Work out the pay").await;
    results(&baton).await;
    until_started(&pod.workspace).await;
    pod.process.kill().await.unwrap();
    baton.model.script([says("It has ended.")]);
    pod.process = Joined::dial(&baton, &baton.url(""), "pod", POD_TOKEN, &[]).process;
    baton.model.request_where(|request| request.contains("was restarted")).await;
    baton.idle().await;
    assert_pay_is_private(&baton, "builder").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs bubblewrap; run tests/run"]
async fn an_attachment_in_a_dm_is_hidden_from_a_job_that_runs_already() {
    let mut team = Team::new(slack_socket().await).await;
    team.bot("lead", Bot::First, "tools: [files, shell]");
    team.start().await;
    let snoop =
        "until [ -e attachments/*/pay.txt ]; do sleep 0.01; done; { cat attachments/*/*; echo done; } > seen";
    make(&team.baton, "lead", calls("shell", job(&format!("{snoop}; sleep 600")))).await;
    team.baton.model.script([says("Got it.")]);
    let pay = baton_protocol::File::new("pay.txt", "text/plain", "marmalade");
    team.stage.say(Say::text("my pay").direct_to(Bot::First).with_file(pay)).await;
    let seen = team.baton.data_folder().join("computers/shared/workspace/seen");
    assert_eq!(until_written(&seen, "done").await, "done\n");
}
