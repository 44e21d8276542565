"""Everyday jobs in the console, done by someone who reads no YAML."""

import re

from console_driver import NARROW, Console, click, fill, go, release_the_model, submit
from console_tour import look
from playwright.sync_api import Page, Route, expect

HOOK = "hook-secret-0123456789"


def review_and_save(page: Page, fields: dict[str, str]) -> None:
    click(fill(page, fields), "Review")
    submit(page, "Save")


def someone_who_knows_no_yaml_makes_a_bot_with_a_routine(console: Console) -> None:
    console.expected_statuses = {400}
    page = console.signed_in(size=NARROW)
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    expect(main).to_contain_text("baton connect slack")
    click(page, "New bot")
    page.get_by_role("checkbox", name="Search the web").check()
    look(page, "new-bot")
    review_and_save(page, {"Name": "herald", "Instructions": "Greet people."})
    expect(page.get_by_role("heading", level=1)).to_have_text("herald")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)

    click(page, "Add a routine")
    fill(page, {"Name": "hello", "What to do": "Say hello.", "When": "weekly", "Day": "1"})
    monday = console.api("POST", "/v1/routine-previews", {"cron": "0 9 * * 1"})["next"][2]
    expect(dialog.get_by_role("status")).to_contain_text(re.compile(f";.*; \\w+ {int(monday[8:10])},"))
    look(page, "new-routine")
    review_and_save(page, {})
    expect(main).to_contain_text("herald/hello")

    sentence = "Post it in #general every Monday."
    click(page, "Edit")
    review_and_save(page, {"Instructions": sentence})
    assert console.api("GET", "/v1/bots/herald")["definition"] == {
        "name": "herald",
        "instructions": sentence,
        "tools": ["search"],
        "routines": [{"name": "hello", "prompt": "Say hello.", "cron": "0 9 * * 1"}],
    }
    instructions = main.locator("section").filter(has_text="Instructions").first
    expect(instructions).to_contain_text(sentence)
    for way, then in [("Undo", "Greet people."), ("Redo", sentence)]:
        click(page, way)
        submit(page, "Apply")
        expect(instructions).to_contain_text(then)

    click(page, "Pause")
    expect(main).to_contain_text("its bot is paused")
    expect(main).not_to_contain_text("next ")
    try_a_filter(console, page)


def try_a_filter(console: Console, page: Page) -> None:
    for conclusion in ["failure", "success", "success"]:
        console.api("POST", "/hooks/builds", {"conclusion": conclusion}, token=HOOK)
    go(page, "routines/watcher/failures?show=events", re.compile("failures"))
    main, tried = page.get_by_role("main"), page.get_by_role("dialog").get_by_role("status")
    for shown in ['event.conclusion == "failure"', '"conclusion": "success"', "run 1"]:
        expect(main).to_contain_text(shown)
    click(page, "Edit")
    expect(tried).to_contain_text("1 of the last 3 events")
    fill(page, {"Only if": "event.conclusion =="})
    expect(tried).to_contain_text("is not valid")
    fill(page, {"Only if": 'event.conclusion == "success"'})
    expect(tried).to_contain_text("2 of the last 3 events")
    review_and_save(page, {})
    click(page, "Pause: failures")
    audit = console.until("/v1/audit?kind=routine", lambda answer: answer["audit"])["audit"]
    assert [(entry["kind"], entry["subject"]) for entry in audit] == [("routine.paused", "watcher/failures")]


def home_says_why_work_has_stopped(console: Console) -> None:
    page = console.signed_in(size=NARROW)
    main, heading = page.get_by_role("main"), page.get_by_role("heading", level=1)
    console.say("lead", "Watch the rollout, please.")
    console.until("/v1/runs", lambda answer: all(run["ended"] for run in answer["runs"]))
    expect(main.get_by_role("listitem").filter(has_text="admin addressed it")).to_contain_text("$0.0", use_inner_text=True)
    click(page, "Change")
    submit(page, "Save", {"A day": "0.01"})
    expect(main).to_contain_text("No further call fits in the fleet's daily budget")
    expect(main).not_to_contain_text(re.compile(r"All clear|idle|\dT\d"))
    look(page, "stopped")
    click(page, "Change the budget")
    submit(page, "Save", {"A day": "3"})
    expect(heading).to_have_text("Nothing needs you")

    click(page, "Stop all")
    submit(page, "Stop everything")
    expect(main).to_contain_text("admin halted the fleet.")
    [reminder] = console.api("GET", "/v1/tasks")["tasks"]
    assert reminder["state"] == "waiting", reminder
    click(page, "Release all")
    submit(page, "Release")
    expect(heading).to_have_text("Nothing needs you")

    go(page, "chat/lead", "lead")
    console.say("lead", "Tell me slowly")
    expect(main.locator(".draft")).to_contain_text("This shows")
    click(page, "Stop")
    expect(main).to_contain_text("Stopped lead.")
    assert console.api("GET", "/v1/tasks/1")["state"] == "waiting"


def people_and_rooms_are_made_by_forms_and_buttons_follow_rights(console: Console) -> None:
    console.expected_statuses = {409}
    fleet = console.log.with_name("bots") / "fleet.yaml"
    fleet.write_text(fleet.read_text() + "\napprovers: [editor]\n")
    page = console.signed_in()
    go(page, "team", "Team")
    click(page, "Add a person")
    dialog = fill(page, {"Name": "author", "Slack member id": "@author"})
    click(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("is not a user id on slack")
    submit(page, "Save", {"Slack member id": "U0AUTHOR"})
    click(page, "Add a room")
    for bot in ["scout", "watcher"]:
        page.get_by_role("checkbox", name=bot).check()
    submit(page, "Save", {"Name": "ops", "Lead": "watcher"})
    assert console.api("GET", "/v1/messages?to=ops")["owner"] == "watcher"
    click(page, "Remove ops")
    submit(page, "Remove")
    assert [room["name"] for room in console.api("GET", "/v1/fleet")["rooms"]] == ["launch"]

    author = console.signed_in("author")
    go(author, "board", "Board")
    click(author, "Add task")
    submit(author, "Add task", {"Goal": "Read my draft", "Owner": "editor"})
    go(author, "chat/writer", "writer")
    author.get_by_role("textbox").fill("Announce 2.4")
    click(author, "Send")
    approval = author.get_by_role("article", name="Approval")
    expect(approval.get_by_role("button")).to_have_text(["Deny"])
    expect(author.get_by_text("Version 2.4 is out.")).to_have_count(1)
    click(approval, "Deny")
    submit(author, "Deny")

    console.api("POST", "/v1/holds", {"reason": "Not today", "name": "calm"})
    editor = console.signed_in("editor")
    expect(editor.get_by_role("main")).to_contain_text("Read my draft")
    click(editor, "Release calm")
    submit(editor, "Release")
    assert console.api("GET", "/v1/holds")["holds"] == []


def nothing_old_or_typed_is_lost(console: Console) -> None:
    for number in range(36):
        console.say("scout", f"!help topic {number}.", f"t{number}")
    page = console.signed_in()
    go(page, "chat/scout", "scout")
    threads = page.locator(".topic")
    expect(threads).to_have_count(30)
    click(page, "Older threads")
    expect(threads).to_have_count(36)
    page.get_by_role("searchbox").fill("TOPIC 0.")
    expect(threads).to_have_text(["t0"])

    console.say("lead", "Tell me slowly")
    console.until("/v1/messages?to=lead&thread=main", lambda it: it["working"] and it["working"][0]["text"])
    go(page, "chat/lead", "lead")
    expect(page.locator(".draft")).to_contain_text("This shows before it is stored.")
    release_the_model()
    page.get_by_role("textbox").fill("Half a thought")
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("Half a thought")
    large = [{"name": name, "mimeType": "text/plain", "buffer": bytes(13_000_000)} for name in ["a.txt", "b.txt"]]
    page.get_by_label("Attach files").set_input_files(large)  # type: ignore[arg-type]
    expect(page.locator(".toast")).to_contain_text("b.txt is not attached")
    expect(page.get_by_role("button", name="Remove a.txt")).to_be_visible()
    keep_the_board(console, page)


def keep_the_board(console: Console, page: Page) -> None:
    def lose_the_answer(route: Route) -> None:
        route.fetch()
        route.fulfill(status=502)

    go(page, "board", "Board")
    click(page, "Add task")
    fill(page, {"Goal": "The oldest"}).press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    click(page, "Add task")
    expect(page.get_by_label("Goal")).to_have_value("The oldest")
    console.expected_statuses = {502}
    page.route(f"{console.url}/v1/tasks", lose_the_answer, times=1)
    click(page.get_by_role("dialog"), "Add task")
    expect(page.get_by_role("alert")).to_contain_text("502")
    submit(page, "Add task")
    assert len(console.api("GET", "/v1/tasks")["tasks"]) == 1

    for number in range(101):
        console.api("POST", "/v1/tasks", {"goal": f"Chore {number}"})
    open_ones, ended = page.get_by_role("region", name="Open"), page.get_by_role("region", name="Ended")
    expect(open_ones.get_by_role("heading")).to_have_text("Open102")
    click(open_ones, "Older tasks")
    expect(open_ones).to_contain_text("The oldest")
    console.api("POST", "/v1/tasks/1/close", {})
    expect(ended).to_contain_text("The oldest")
    page.get_by_role("searchbox").fill("chore 77")
    expect(page.get_by_role("main").get_by_role("listitem")).to_have_count(1)


EVERYDAY = [
    someone_who_knows_no_yaml_makes_a_bot_with_a_routine,
    home_says_why_work_has_stopped,
    people_and_rooms_are_made_by_forms_and_buttons_follow_rights,
    nothing_old_or_typed_is_lost,
]
