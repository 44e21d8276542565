//! A real X display with a real editor, Mousepad.

use std::collections::VecDeque;
use std::fs;

use baton_fakes::model::Request;

use super::*;
use crate::browser::{answered, browse, click, keys, post, with_ref};
use crate::tasks::assert_shows;

const WORDS: &str = "Grüße, Zoë! Ωμέγα, привет, 東京 — 5 € 🙂";

async fn fleet() -> Baton {
    let mut baton = Baton::new().await;
    baton.fleet(
        "browser: { internet: false }\ncomputers: { apart: {} }\nrules: [{ allow: tool == 'browser' }]",
    );
    baton.bot("clerk", "tools: [desktop]");
    baton.bot("other", "tools: [desktop, shell]\ncomputer: apart");
    baton.bot("person", "tools: [browser]\ncomputer: apart");
    baton.start().await;
    baton
}

fn act(request: &Request, action: Value) -> Step {
    calls("desktop", with_ref(request, action))
}

async fn work(baton: &Baton, bot: &str, actions: &[Value]) -> Vec<String> {
    let mut actions = VecDeque::from(actions.to_vec());
    baton.model.respond(move |request| actions.pop_front().map_or(says("Done."), |it| act(request, it)));
    let thread = format!("t{}", baton.model.requests().len());
    baton.say(bot, &thread, "Go").await;
    answered(baton, bot, &thread).await
}

async fn until_saved(baton: &Baton, text: &str) {
    let path = baton.data_folder().join("computers/shared/workspace/notes.txt");
    eventually(text, async || (fs::read_to_string(&path).ok()?.trim_end() == text).then_some(())).await;
}

fn launch() -> Value {
    json!({ "action": "launch", "command": "touch notes.txt; mousepad notes.txt" })
}

#[tokio::test]
#[ignore = "needs TigerVNC, Openbox and Mousepad; run tests/run"]
async fn a_bot_edits_and_saves_a_document_and_another_computer_cannot_reach_its_display() {
    let baton = fleet().await;
    // Each letter that the keyboard lacks keeps the window manager busy, and the next click has to pass through it.
    let letters: String = ('а'..='я').chain('α'..='ω').collect();
    let text = format!("{WORDS}\n{letters}\nThe end.");
    let actions = [
        launch(),
        json!({ "action": "type", "ref": " text \"", "text": text }),
        json!({ "action": "click", "ref": "menu \"File\"" }),
        json!({ "action": "click", "ref": "menu item \"Save\"" }),
        json!({ "action": "click", "ref": "nothing of the kind" }),
    ];
    let seen = work(&baton, "clerk", &actions).await;
    assert_shows(&seen[0], &["notes.txt - Mousepad"]);
    assert_shows(&seen[1], &[WORDS, &letters, "The end."]);
    assert_shows(&seen[2], &["menu item \"Save\""]);
    assert_shows(&seen[4], &["Read it again"]);
    until_saved(&baton, &text).await;

    let probe = "ls -A /tmp/.X11-unix; echo sockets: $(grep -c X11 /proc/net/unix); DISPLAY=:0 mousepad";
    baton.model.script([shell(probe), says("Done.")]);
    baton.say("other", "probe", "Go").await;
    let tried = answered(&baton, "other", "probe").await;
    assert_shows(&tried[0], &["No such file", "sockets: 0", "cannot open display"]);
    assert_shows(&work(&baton, "other", &[json!({ "action": "read" })]).await[0], &["No window is open"]);
}

#[tokio::test]
#[ignore = "needs TigerVNC, Openbox and Mousepad; run tests/run"]
async fn unsaved_work_outlives_the_fleet_another_conversation_and_a_file_that_becomes_private() {
    let mut baton = Baton::new().await;
    baton.fleet("people: { ann: { role: member } }");
    baton.bot("clerk", "tools: [desktop, files]");
    baton.start().await;
    work(&baton, "clerk", &[launch(), json!({ "action": "type", "ref": " text \"", "text": "Draft" })]).await;
    baton.kill().await;
    baton.start().await;

    // The two editors share their settings and caches.
    let hers = calls("desktop", json!({ "action": "read" }))
        .and_calls("desktop", json!({ "action": "launch", "command": "mousepad" }))
        .and_calls("desktop", json!({ "action": "close" }))
        .and_calls("files", file_arguments("write", "pay.md", json!({ "text": "marmalade" })));
    baton.model.script([hers, says("Done.")]);
    ann_says(&baton, "clerk", "Look").await;
    let seen = baton.model.request_where(|request| request.contains("!files share")).await;
    assert_shows(&seen.tool_results()[0].text, &["No window is open"]);
    assert_shows(&seen.tool_results()[1].text, &["- Mousepad"]);
    baton.idle().await;

    let save = json!({ "action": "press", "text": "Ctrl+S" });
    let look = json!({ "action": "launch", "command": "{ cat pay.md; echo done; } > seen" });
    assert_shows(&work(&baton, "clerk", &[save, look]).await[0], &["Draft"]);
    until_saved(&baton, "Draft").await;
    let seen = baton.data_folder().join("computers/shared/workspace/seen");
    assert_eq!(until_written(&seen, "done").await, "done\n");
}

#[tokio::test]
#[ignore = "needs TigerVNC, Openbox and Mousepad; run tests/run"]
async fn what_a_private_desktop_writes_between_calls_is_private() {
    let mut baton = Baton::new().await;
    baton.fleet("people: { ann: { role: member } }");
    baton.bot("clerk", "tools: [desktop, files]");
    baton.start().await;
    make(&baton, "clerk", files("write", "menu", json!({ "text": "toast" }))).await;
    let for_ann = async |calls: Step| {
        baton.model.script([calls, says("Done.")]);
        ann_says(&baton, "clerk", "Work out the pay").await;
        results(&baton).await
    };
    let later = format!("(until [ -e go ]; do sleep 0.05; done; {WRITES_PAY}) &");
    for_ann(calls("desktop", json!({ "action": "launch", "command": later }))).await;
    let workspace = baton.data_folder().join("computers/shared/workspace");
    fs::write(workspace.join("go"), "").unwrap();
    until_written(&workspace.join("pay/ann"), "marmalade").await;
    let read = |path| files("read", path, json!({}));
    assert_shows(&make(&baton, "clerk", read("pay/ann")).await, &["private to another conversation"]);

    // A file that her bot writes by other means stays shared once it has been.
    for_ann(files("write", "list", json!({ "text": "quince" }))).await;
    baton.ask("clerk", "t", "!files share list").await;
    assert_shows(&for_ann(calls("desktop", json!({ "action": "read" }))).await, &["!files share", "pay"]);
    assert_shows(&make(&baton, "clerk", read("list")).await, &["quince"]);
    assert_pay_is_private(&baton, "clerk").await;
}

#[tokio::test]
async fn rules_and_holds_on_the_shell_bind_a_desktop() {
    let mut baton = Baton::new().await;
    baton.fleet("rules: [{ name: merges, deny: tool == 'shell' && args.command.contains('merge') }]");
    baton.bot("clerk", "tools: [desktop, shell]");
    baton.start().await;
    let (launch, typing) = (
        json!({ "action": "launch", "command": "git merge" }),
        json!({ "action": "type", "text": "git merge\n" }),
    );
    for seen in work(&baton, "clerk", &[launch, typing]).await {
        assert_shows(&seen, &["merges"]);
    }
    baton.ask("clerk", "t", "!hold shell").await;
    baton.model.script([calls("desktop", json!({ "action": "press", "text": "Enter" }))]);
    assert_shows(&baton.ask("clerk", "held", "Go").await.text, &["hold"]);
}

/// The person is a Chromium, whose clicks and keys go through the page behind the link.
#[tokio::test]
#[ignore = "needs Chromium, TigerVNC, Openbox and Mousepad; run tests/run"]
async fn a_person_takes_the_desktop_over_in_chromium() {
    let baton = fleet().await;
    let hand_over = json!({ "action": "hand_over", "text": "Sign it" });
    baton.model.script([calls("desktop", launch()), calls("desktop", hand_over)]);
    let notice = baton.ask("clerk", "help", "Write it").await.text;
    let open = json!({ "action": "open", "url": notice.lines().last().unwrap() });
    let page =
        browse(&baton, "person", &[open, json!({ "action": "wait", "text": "Done", "seconds": 30 })]).await;
    assert_shows(&page[1], &["Sign it"]);

    post(&baton, "/v1/screens/person/take-over", json!({})).await;
    let typed = [click((640.0, 500.0)), keys("Signed")].concat();
    assert!(post(&baton, "/v1/screens/person/input", json!({ "inputs": typed })).await.0.is_success());
    post(&baton, "/v1/screens/person/hand-back", json!({})).await;

    let mut done =
        VecDeque::from([json!({ "action": "read" }), json!({ "action": "click", "ref": "button \"Done\"" })]);
    let mut save = Some(json!({ "action": "press", "text": "Ctrl+S" }));
    baton.model.respond(move |request| {
        if request.system.contains("You are person") {
            done.pop_front().map_or(says("Done."), |action| crate::browser::act(request, action))
        } else {
            save.take().map_or(says("Done."), |action| act(request, action))
        }
    });
    baton.say("person", "done", "Press Done").await;
    let told = baton.model.request_where(|request| request.contains("The person has finished.")).await;
    assert_shows(&told.tool_results()[1].text, &["Signed"]);
    until_saved(&baton, "Signed").await;
}

#[tokio::test]
async fn doctor_names_the_packages_that_a_desktop_lacks() {
    let mut baton = Baton::new().await;
    baton.bot("clerk", "tools: [desktop]");
    baton.model.respond(|_| says("Done."));
    baton.set("PATH", "/nowhere");
    assert_shows(&baton.run(&["doctor"]).await.stdout, &["tigervnc-standalone-server, openbox"]);
}
