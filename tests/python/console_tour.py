"""Gives the fleet a day's work, and opens every page."""

import os
from pathlib import Path
from typing import Any

from console_driver import NARROW, WIDE, Console
from playwright.sync_api import Page, expect

# What sticks out of the window, and the controls that have no name.
FAULTS = """() => {
  const main = document.querySelector("main");
  const nameless = [...document.querySelectorAll("a, button, input, select, textarea")].filter(control =>
    !(control.textContent.trim() || control.ariaLabel || control.labels?.length || control.querySelector("[alt]")));
  const wide = [document.documentElement, main].filter(box => box.scrollWidth > box.clientWidth);
  return [...nameless, ...wide].map(element => element.cloneNode().outerHTML);
}"""


def every_page_fits_wide_and_narrow(console: Console) -> None:
    routes = work(console)
    for name, size, dark in [("wide", WIDE, False), ("narrow", NARROW, True)]:
        page = console.signed_in(size=size, dark=dark)
        for route, text in routes.items():
            page.evaluate(
                "route => { document.querySelector('main').replaceChildren(); location.hash = route }",
                f"#/{route}",
            )
            expect(page.get_by_role("main")).to_contain_text(text)
            expect(page.get_by_role("alert")).to_have_count(0)
            look(page, f"{name}-{route or 'home'}")
        page.context.close()


def look(page: Page, name: str) -> None:
    if folder := os.environ.get("BATON_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name.translate(str.maketrans('/?=', '---'))}.png")
    assert not (faults := page.evaluate(FAULTS)), f"{name}: {faults}"


def work(console: Console) -> dict[str, str]:
    """Gives each page's route, and something that it must then show."""

    def settle(answer: Any) -> bool:
        return all(run["ended"] for run in answer["runs"])

    console.say("lead", "Get the changes checked before we announce anything.")
    console.say("launch", "We ship 2.4 today. What changed, and could any of it break things for users?")
    console.say("launch", "Keep in mind that we release on Tuesdays.", "schedule")
    console.api("POST", "/v1/routines/lead/standup/run")
    for build in range(12):
        event = {
            "workflow": "tests",
            "build": 810 + build,
            "conclusion": "failure" if build == 9 else "success",
        }
        console.api("POST", "/hooks/builds", event, token="hook-secret-0123456789")
    console.until("/v1/tasks", lambda answer: answer["tasks"] and answer["tasks"][0]["ended"])
    runs = console.until("/v1/runs", settle)["runs"]
    console.say("lead", "Watch the rollout, please.", "rollout")
    console.api(
        "POST", "/v1/tasks", {"goal": "Sign off the 2.4 release notes", "priority": "high", "deadline": "2h"}
    )
    console.api(
        "POST",
        "/v1/tasks",
        {"goal": "Draft the upgrade guide for v1 tokens", "owner": "writer", "deadline": "1h"},
    )
    console.say("writer", "Announce 2.4 in the launch room.", "announcement")
    console.until("/v1/approvals", lambda answer: answer["approvals"])
    console.api(
        "POST", "/v1/holds", {"bot": "watcher", "reason": "No restarts until the flaky test is fixed"}
    )
    console.api(
        "PATCH", "/v1/memory/1", {"version": 1, "text": "Releases go out on Thursdays, after the standup."}
    )
    console.api(
        "POST", "/v1/memory", {"bot": "writer", "text": "Release notes lead with whatever could break."}
    )
    console.api(
        "PUT", "/v1/secrets/docs_key", {"value": "tide-table-4471", "bots": ["scout"], "hosts": ["docs.test"]}
    )
    console.api("PATCH", "/v1/bots/writer", {"set": {"max_reply": 2000}})
    reader = next(run["id"] for run in runs if run["why"] == "lead handed it the baton")
    delegator = next(run["parent"] for run in runs if run["parent"])
    return {
        "chat": "Rooms",
        "": "writer asks to use send",
        "inbox": "Two pull requests were merged",
        "chat/launch": "scout holds the baton",
        "chat/writer/announcement": "writer asks to use send",
        "board": "Sign off the 2.4 release notes",
        "board?by=owner": "Sign off the 2.4 release notes",
        "board/1": "admin → lead → scout",
        "runs": "lead handed it the baton",
        f"runs/{reader}": "Evidence",
        f"runs/{delegator}": "Helpers",
        "spending": "Wakes that led to a message",
        "routines": "watcher/failures",
        "routines/lead/standup": "Two pull requests were merged",
        "routines/watcher/failures?show=events": "11 filtered",
        "memory": "Releases go out on Thursdays",
        "memory?show=changes": "Tuesdays",
        "memory?query=release": "could break",
        "memory/lead/1": "Revert",
        "bots": "Watches the builds",
        "bots/writer": "writer.yaml is not in force",
        "team": "lead, scout, writer",
        "skills": "release-notes",
        "screens": "on the computer shared",
        "screens/scout": "No page is open",
        "secrets": "docs_key",
        "audit": "docs_key",
    }
