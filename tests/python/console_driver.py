"""Drives the console in Chromium, and fails on any error that a page logs or request that leaves the origin.

BATON_TEST_SCREENSHOTS    a folder that gets a picture of every page
BATON_TEST_FROM_DISK      if set, the console's files come from the source tree, so an edit needs no build
"""

import json
import os
import re
import shutil
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, Route, expect, sync_playwright

# Only a failing test waits this long, so it allows for a heavily loaded machine.
PATIENCE_MS = 90_000
SOURCE = Path(__file__).parents[2] / "core/server/console"
WIDE = (1280, 800)
NARROW = (390, 780)


class Console:
    def __init__(self, browser: Browser, url: str, site: str, log: Path) -> None:
        self.browser, self.url, self.site, self.log = browser, url, site, log
        self.problems: list[str] = []
        # Chromium logs every refusal. These are the ones that the scenario provokes.
        self.expected_statuses: set[int] = set()
        self.http = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def api(self, method: str, path: str, body: object = None, token: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token or os.environ['BATON_TOKEN']}"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with self.http.open(request, timeout=PATIENCE_MS / 1000) as answer:
            return json.loads(answer.read() or "null")

    def say(self, to: str, text: str, thread: str = "main") -> None:
        self.api("POST", "/v1/messages", {"to": to, "thread": thread, "text": text})

    def until(self, path: str, is_ready: Callable[[Any], object]) -> Any:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not is_ready(answer := self.api("GET", path)):
            assert time.monotonic() < deadline, f"gave up waiting; {path} gives {answer}"
            time.sleep(0.1)
        return answer

    def blank(self, size: tuple[int, int] = WIDE, dark: bool = False) -> Page:
        """A page in a browser that has not signed in."""
        context = self.browser.new_context(
            viewport={"width": size[0], "height": size[1]},
            has_touch=size == NARROW,
            color_scheme="dark" if dark else "light",
            reduced_motion="reduce",
        )
        context.set_default_timeout(PATIENCE_MS)
        if os.environ.get("BATON_TEST_FROM_DISK"):
            context.route(re.compile(f"^{re.escape(self.url)}/(console/.*)?$"), self._from_disk)
        page = context.new_page()
        page.on("pageerror", lambda error: self.problems.append(f"{page.url}: {error.stack}"))
        page.on("console", self._logged)
        page.on("request", lambda request: self._requested(request.url))
        return page

    def signed_in(self, person: str | None = None, size: tuple[int, int] = WIDE, dark: bool = False) -> Page:
        page = self.blank(size, dark)
        page.goto(self.link(person))
        expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
        return page

    def link(self, person: str | None = None) -> str:
        return str(self.api("POST", "/v1/sign-in-links", {"person": person})["link"])

    def _logged(self, message: ConsoleMessage) -> None:
        expected = any(f"status of {status} " in message.text for status in self.expected_statuses)
        if message.type in ("error", "warning") and not expected:
            self.problems.append(f"{message.location['url']}: {message.text}")

    def _requested(self, url: str) -> None:
        if not url.removeprefix("blob:").startswith((f"{self.url}/", "data:")):
            self.problems.append(f"a request left the origin: {url}")

    def _from_disk(self, route: Route) -> None:
        name = route.request.url.removeprefix(f"{self.url}/").removeprefix("console/")
        if name:
            route.fulfill(path=SOURCE / name)
        else:
            route.fulfill(response=route.fetch(), body=(SOURCE / "index.html").read_text())


def go(page: Page, route: str, heading: str | re.Pattern[str]) -> None:
    page.evaluate("route => { location.hash = route }", f"#/{route}")
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def click(within: Page | Locator, name: str) -> None:
    within.get_by_role("button", name=name, exact=True).click()


def fill(page: Page, fields: dict[str, str]) -> Locator:
    """Fills in the open dialog, and gives it."""
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        control = dialog.get_by_role("textbox", name=label).or_(dialog.get_by_role("combobox", name=label))
        if control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(value)
    return dialog


def submit(page: Page, verb: str, fields: dict[str, str] | None = None) -> None:
    dialog = fill(page, fields or {})
    click(dialog, verb)
    expect(dialog).to_have_count(0)


def release_the_model() -> None:
    print("release", flush=True)


def run(scenarios: list[Callable[[Console], None]]) -> None:
    name, url, site, log = sys.argv[1:]
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome-stable"]))
    program = next(found, None) or sys.exit("there is no Chromium on the PATH; run tests/run")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # No name resolves, so that nothing can leave this machine.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        console = Console(
            playwright.chromium.launch(executable_path=program, args=flags), url, site, Path(log)
        )
        try:
            {scenario.__name__: scenario for scenario in scenarios}[name](console)
        except Exception:
            for page in (page for context in console.browser.contexts for page in context.pages):
                print(page.url, page.locator("body").aria_snapshot(), sep="\n", file=sys.stderr)
            raise
        finally:
            print(*console.problems, sep="\n", file=sys.stderr)
            console.browser.close()
    assert not console.problems
    print("passed")
