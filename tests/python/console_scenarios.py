"""What people do in the console. tests/e2e/console.rs starts the fleet, and names the scenario to play."""

import re

from console_driver import Console, click, fill, go, release_the_model, run, submit
from console_everyday import EVERYDAY
from console_tour import every_page_fits_wide_and_narrow, look
from playwright.sync_api import Page, expect


def a_link_signs_in_once_and_another_site_cannot_use_the_session(console: Console) -> None:
    console.expected_statuses = {401}
    console.until("/healthz", lambda _: "Console: " in console.log.read_text())
    link = re.findall(r"Console: (\S+)", console.log.read_text())[0]
    page = console.blank()
    page.goto(link)
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    assert page.url == f"{console.url}/#/" and page.evaluate("document.cookie") == ""

    # Another port is the same site, so the browser does send the cookie.
    other = page.context.new_page()
    other.goto(f"{console.site}/changelog")
    with other.expect_response(f"{console.url}/v1/tasks") as posted:
        other.evaluate(
            """url => fetch(url, {method: "POST", mode: "no-cors", credentials: "include",
                                  body: '{"goal": "Forged"}'}).catch(() => {})""",
            f"{console.url}/v1/tasks",
        )
    assert posted.value.status == 403 and console.api("GET", "/v1/tasks")["tasks"] == []
    other.close()

    page.keyboard.type("gb")
    expect(page.get_by_role("heading", level=1)).to_have_text("Board")
    page.keyboard.press("/")
    page.keyboard.type("routi\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Routines")
    click(page, "Sign out")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")

    page.goto(link)
    expect(page.get_by_role("alert")).not_to_be_empty()
    page.get_by_label("Link or admin's token").fill(console.link())
    click(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")

    for token in console.api("GET", "/v1/tokens")["tokens"]:
        console.api("DELETE", f"/v1/tokens/{token['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def answers_stream_and_markup_stays_text(console: Console) -> None:
    page = console.signed_in()
    go(page, "chat/launch", "launch")
    log, box = page.get_by_role("log"), page.get_by_role("textbox")
    expect(page.get_by_text("lead holds the baton")).to_be_visible()

    write(page, "Tell me slowly")
    expect(log.locator(".draft")).to_contain_text("This shows before it is stored.")
    expect(log.locator(".spoken")).to_have_count(0)
    box.fill("Half a thought")
    release_the_model()
    expect(log.locator(".spoken")).to_have_text([re.compile("This shows before it is stored.$")])
    expect(log.locator(".draft")).to_have_count(0)
    expect(box).to_have_value("Half a thought")
    expect(box).to_be_focused()

    typed = "Show me markup <b>like this</b> **and this**"
    write(page, typed)
    answer = log.locator(".spoken").nth(1)
    expect(answer).to_contain_text("<script>document.title='owned'</script>")
    expect(answer).to_contain_text("[run](javascript:document.title='owned') [in](/v1/tokens)")
    expect(answer.locator(".prose *:not(p)")).to_have_text(
        [f"{console.site}/pixel", "picture", "bold", "<b>code</b>"]
    )
    expect(log.locator(".bubble").last).to_have_text(typed)
    expect(log.locator("img, script, b")).to_have_count(0)
    expect(page).to_have_title("Chat with launch · Baton")

    click(page, "New thread")
    expect(log).to_contain_text("Start a thread")
    page.get_by_label("Attach files").set_input_files(
        {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"Go"}
    )
    write(page, "We ship 2.4 today")
    expect(page.get_by_text("scout holds the baton")).to_be_visible()
    expect(log.get_by_role("cell", name="Faster search")).to_be_visible()
    expect(log.get_by_role("link", name="plan.txt")).to_be_visible()
    expect(page.get_by_role("link", name="We ship 2.4 today")).to_be_visible()
    markdown_is_rendered(page)


def write(page: Page, text: str) -> None:
    box = page.get_by_role("textbox")
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_value("")
    assert box.text_content() == "", "what was sent is still in the page"


def markdown_is_rendered(page: Page) -> None:
    render = "async text => (await import('/console/lib/markdown.js')).markdown(text)"
    for text, html in [
        (
            "a *b* _c_ ~~d~~ e_f_g 2*3*4 \\*h\\*",
            "<p>a <em>b</em> <em>c</em> <del>d</del> e_f_g 2*3*4 *h*</p>",
        ),
        ("- a\n  - b\n- c", "<ul><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ul>"),
        ("3. a\n\n4. b", '<ol start="3"><li><p>a</p></li><li><p>b</p></li></ol>'),
        ("```\n<i>\n\n**a**", '<pre tabindex="0"><code>&lt;i&gt;\n\n**a**</code></pre>'),
        ("# a\n> b\n\n---", '<p class="heading">a</p><blockquote><p>b</p></blockquote><hr>'),
    ]:
        assert page.evaluate(f"text => ({render})(text).then(node => node.innerHTML)", text) == html, text
    links = f"text => ({render})(text).then(node => [...node.querySelectorAll('a')].map(a => a.href))"
    found = page.evaluate(
        links, "(https://a.test/b), https://a.test/c_(d). [e](data:text/html,f) [g](//a.test)"
    )
    assert found == ["https://a.test/b", "https://a.test/c_(d)"], found
    # As long as a message can be, and made to nest deeply or never to close.
    for piece in ["> ", "- ", "[", "**a ", "`a", "`", "[a](", " _a", "a|b\n", "http://."]:
        length = f"text => ({render})(text).then(node => node.textContent.length)"
        assert page.evaluate(length, piece * (256 * 1024 // len(piece)) + "a`") > 50_000, piece


def an_admin_approves_holds_and_moves_tasks(console: Console) -> None:
    page = console.signed_in()
    heading, approval = page.get_by_role("heading", level=1), page.get_by_role("article", name="Approval")
    expect(heading).to_have_text("Nothing needs you")

    console.say("writer", "Post it backwards", "first")
    expect(approval.get_by_role("definition")).to_contain_text(["<b>pay</b> U+202E100"])
    expect(page).to_have_title("(1) Home · Baton")
    click(approval, "Deny")
    submit(page, "Deny", {"Why": "Not like that"})
    expect(heading).to_have_text("Nothing needs you")

    console.say("writer", "Announce 2.4", "second")
    expect(approval).to_contain_text("Version 2.4 is out.")
    assert console.api("GET", "/v1/messages?to=launch")["messages"] == []
    click(approval, "Always")
    sent = console.until("/v1/messages?to=launch", lambda answer: answer["messages"])["messages"]
    assert [message["text"][:19] for message in sent] == ["Version 2.4 is out."]
    for allowed in ["send for launch", "send in spite of the rule announcements"]:
        click(page, f"Revoke {allowed} for writer")
        expect(page.get_by_text(f"writer may use {allowed}")).to_have_count(0)
    assert console.api("GET", "/v1/allowances")["allowances"] == []

    click(page, "Place a hold")
    submit(
        page, "Place hold", {"Reason": "Not today", "For": "bot writer", "Only this rule": "announcements"}
    )
    [hold] = console.api("GET", "/v1/holds")["holds"]
    assert (hold["bot"], hold["rule"], hold["reason"]) == ("writer", "announcements", "Not today")
    click(page, f"Release {hold['name']}")
    submit(page, "Release")
    assert console.api("GET", "/v1/holds")["holds"] == []

    go(page, "board?by=owner", "Board")
    click(page, "Add task")
    console.expected_statuses = {400}
    dialog = fill(page, {"Goal": "Draft the upgrade guide", "Due in": "soon"})
    click(dialog, "Add task")
    expect(dialog.get_by_role("alert")).to_contain_text("deadline")
    submit(page, "Add task", {"Due in": "2h"})
    card = page.get_by_role("listitem").filter(has_text="Draft the upgrade guide")
    card.drag_to(page.get_by_role("region", name="scout"))
    expect(page.get_by_role("region", name="scout")).to_contain_text("Draft the upgrade guide")
    assert console.api("GET", "/v1/tasks/1")["owner"] == "scout"

    card.click()
    click(page, "Change")
    submit(page, "Save", {"Owner": "admin", "Priority": "high"})
    click(page, "Close")
    submit(page, "Close task", {"Note": "Written by hand"})
    expect(heading).to_have_text("Task 1 done")
    task = console.api("GET", "/v1/tasks/1")
    assert (task["owner"], task["priority"]) == ("admin", "high") and "Written by hand" in task["result"]


def an_admin_mends_memory_and_bots_and_enters_a_secret(console: Console) -> None:
    page = console.signed_in()
    console.expected_statuses = {400, 404, 409}
    mend_memory(console, page)
    manage_bots(console, page)

    go(page, "secrets", "Secrets")
    click(page, "Add secret")
    page.get_by_role("checkbox", name="scout").check()
    submit(page, "Save secret", {"Name": "docs_key", "Value": "tide-table-4471", "Hosts": "docs.test"})
    expect(page.get_by_role("listitem")).to_contain_text(
        re.compile("docs_key.*set by admin (just now|.* min ago)")
    )
    [secret] = console.api("GET", "/v1/secrets")["secrets"]
    assert (secret["name"], secret["bots"], secret["hosts"]) == ("docs_key", ["scout"], ["docs.test"])
    guard_grants(console, page)
    # The server knows the value, since it scrubs it.
    go(page, "chat/lead", "lead")
    write(page, "The key is tide-table-4471")
    expect(page.locator(".bubble").last).to_contain_text("The key is")
    assert "tide-table-4471" not in page.content() + console.log.read_text()


def guard_grants(console: Console, page: Page) -> None:
    click(page, "Change docs_key")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("checkbox", name="scout")).to_be_checked()
    console.api("PUT", "/v1/secrets/docs_key", {"bots": []})
    click(dialog, "Save secret")
    expect(dialog.get_by_role("alert")).to_contain_text("has changed who may use")
    click(dialog, "Cancel")

    console.say("lead", "Get at the docs", "secret")
    click(page, "Enter docs_key")
    expect(dialog).to_contain_text(re.compile("on docs.test.*new:.*lead may use it.*other.test.*A shell"))
    click(dialog, "Cancel")
    click(page, "Decline docs_key")
    [secret] = console.until("/v1/secrets", lambda answer: not answer["asks"])["secrets"]
    assert (secret["bots"], secret["hosts"], secret["shell"]) == ([], ["docs.test"], False)


def mend_memory(console: Console, page: Page) -> None:
    first = "Releases go out on Tuesdays, after the standup."
    go(page, "memory/lead", "Memory")
    console.say("lead", "Keep in mind when we release")
    page.get_by_role("link", name=first).click()
    click(page, "Correct")
    dialog = fill(page, {"Text": first.replace("Tuesdays", "Fridays")})
    console.api("PATCH", "/v1/memory/1", {"version": 1, "text": first.replace("Tuesdays", "Mondays")})
    click(dialog, "Save")
    expect(dialog).to_contain_text("Releases go out on Mondays")
    assert "Mondays" in console.api("GET", "/v1/memory/1")["text"]
    submit(page, "Save")
    newest = page.get_by_role("main").get_by_role("listitem").filter(has_text="version 3")
    expect(newest.locator("del")).to_contain_text("Mondays")
    expect(newest.locator("ins")).to_contain_text("Fridays")

    click(page, "Revert to version 1")
    expect(page.locator(".lede")).to_have_text(first)
    click(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    memory = console.api("GET", "/v1/memory/1")
    assert (memory["text"], memory["pinned"], memory["version"]) == (first, True, 5)
    click(page, "Revert to version 2")
    expect(page.locator(".lede")).to_contain_text("Mondays")
    assert console.api("GET", "/v1/memory/1")["pinned"]

    click(page, "Correct")
    click(fill(page, {"Text": first}), "Cancel")
    click(page, "Correct")
    fill(page, {"Text": "Never."})
    console.api("PATCH", "/v1/memory/1", {"version": 6, "text": "Any day."})
    click(dialog, "Save")
    expect(dialog).to_contain_text("Any day.")
    submit(page, "Save", {"Text": first.replace("Tuesdays", "Mondays")})
    assert "Mondays" in console.api("GET", "/v1/memory/1")["text"]
    click(page, "Erase")
    expect(dialog).to_contain_text("people's own messages")
    submit(page, "Erase")
    expect(page.get_by_text("No core facts yet")).to_be_visible()


def manage_bots(console: Console, page: Page) -> None:
    heading, main = page.get_by_role("heading", level=1), page.get_by_role("main")
    go(page, "bots/scout", "scout")
    expect(main).to_contain_text("from scout.yaml")
    click(page, "Edit as YAML")
    yaml = console.api("GET", "/v1/bots/scout")["yaml"]
    dialog = fill(page, {"Definition": f"{yaml}\nmodle: default\n"})
    click(dialog, "Review")
    expect(dialog.get_by_role("alert")).to_contain_text("modle")
    click(fill(page, {"Definition": yaml.replace("Finds and checks", "Digs up")}), "Review")
    expect(dialog.locator("ins")).to_contain_text("Digs up")
    assert console.api("GET", "/v1/bots/scout")["in_force"] == "file"
    submit(page, "Save")
    expect(main).to_contain_text("scout.yaml is not in force")
    click(page, "Undo")
    submit(page, "Apply")
    expect(main).to_contain_text("from scout.yaml")

    click(page, "Duplicate")
    submit(page, "Duplicate", {"The copy's name": "ranger"})
    expect(heading).to_have_text("ranger")
    click(page, "Pause")
    expect(heading).to_have_text("ranger paused")
    click(page, "Delete")
    expect(dialog).to_contain_text("Goes")
    submit(page, "Delete bot")
    go(page, "bots/ranger", "ranger deleted")
    click(page, "Undo")
    expect(dialog).to_contain_text("grants of secrets and skills do not return")
    click(dialog, "Cancel")
    page.get_by_role("link", name="Its conversations").click()
    expect(main).to_contain_text("ranger is deleted, so this can only be read.")
    go(page, "bots", "Bots")

    click(page, "New bot")
    click(fill(page, {"Name": "reviewer", "Instructions": "Review."}), "Review")
    submit(page, "Save")
    expect(heading).to_have_text("reviewer")
    names = {bot["name"] for bot in console.api("GET", "/v1/fleet")["bots"]}
    assert names == {"lead", "reviewer", "scout", "watcher", "writer"}, names


def an_admin_teaches_a_skill_at_a_screen(console: Console) -> None:
    page = console.signed_in()
    go(page, "screens", "Screens")
    page.get_by_role("link", name="scout").click()
    expect(page.get_by_text("No page is open")).to_be_visible()
    click(page, "Take over")
    expect(page.get_by_role("heading", level=1)).to_contain_text("admin has it")
    old = {"kind": "open", "url": f"{console.site}/changelog?left=open"}
    console.api("POST", "/v1/screens/scout/input", {"inputs": [old]})
    click(page, "Hand back")
    expect(page.get_by_role("button", name="Take over")).to_be_visible()

    click(page, "Teach a skill")
    address = page.get_by_label("Address")
    address.fill(f"{console.site}/changelog")
    click(page, "Go")
    expect(page.get_by_text("1 step recorded")).to_be_visible()
    expect(page.locator("canvas")).to_be_visible()
    look(page, "teaching")

    address.fill("half an addr")
    address.press("Tab")
    elsewhere = {"kind": "open", "url": f"{console.site}/changelog?page=2"}
    console.api("POST", "/v1/screens/scout/input", {"inputs": [elsewhere]})
    expect(page.get_by_text("2 steps recorded")).to_be_visible()
    expect(address).to_have_value("half an addr")
    click(page, "Finish teaching")
    submit(page, "Make a draft", {"The skill's name": "read-changes", "Description": "Reads the changelog."})
    expect(page.get_by_role("heading", level=1)).to_have_text("Skills")

    go(page, "", "1 thing needs you")
    click(page, "Review read-changes")
    expect(page.get_by_label("SKILL.md")).to_have_value(re.compile("/changelog"))
    text = page.get_by_label("SKILL.md").input_value()
    assert "left=open" not in text, text
    console.expected_statuses = {400}
    dialog = fill(page, {"SKILL.md": text.replace("1. Open", "1. Opne")})
    click(dialog, "Approve skill")
    expect(dialog.get_by_role("alert")).to_contain_text("cannot be replayed: line")
    submit(page, "Approve skill", {"SKILL.md": text})
    assert console.api("GET", "/v1/audit?kind=skill")["audit"][0]["detail"].endswith("for scout")

    go(page, "skills", "Skills")
    click(page, "Edit read-changes")
    submit(page, "Save", {"SKILL.md": text.replace("page=2", "page=3")})
    skill = console.api("GET", "/v1/skills/read-changes")
    assert skill["bots"] == ["scout"] and "page=3" in skill["text"]


def news_waits_in_the_inbox_until_it_is_read(console: Console) -> None:
    page = console.signed_in()
    link, news = page.get_by_role("link", name="Inbox"), page.locator(".news")
    console.say("writer", "Announce 2.4 in the launch room.", "announcement")
    console.until("/v1/approvals", lambda answer: answer["approvals"])
    console.api("POST", "/v1/routines/lead/standup/run")
    expect(link).to_have_text("Inbox2")

    go(page, "inbox", "Inbox")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Needs your answer", "News"])
    expect(news).to_contain_text(["Two pull requests were merged"])
    news.get_by_role("link", name="chat with lead").click()
    expect(link).to_have_text("Inbox1")
    go(page, "inbox", "Inbox")
    click(page, "Mark all as read")
    expect(link).to_have_text("Inbox")
    expect(page.get_by_role("article", name="Approval")).to_be_visible()


def an_admin_corrects_triage(console: Console) -> None:
    fleet = console.log.with_name("bots") / "fleet.yaml"
    fleet.write_text(fleet.read_text() + "\ntriage: { model: default }\n")
    console.until("/v1/triage", lambda modes: modes["route"] == "shadow")
    console.say("launch", "Polish my toast")
    page = console.signed_in()
    go(page, "triage", "Triage")
    expect(page.get_by_role("listitem")).to_contain_text("Polish my toast")
    page.get_by_role("combobox").select_option("writer")
    console.until("/v1/triage/advice", lambda answer: answer["advice"][0]["corrected"] == "writer")
    look(page, "triage")


def a_tab_does_nothing_as_someone_who_signed_in_in_another(console: Console) -> None:
    console.expected_statuses = {412}
    page = console.signed_in()
    go(page, "board", "Board")
    click(page, "Add task")
    dialog = fill(page, {"Goal": "In the wrong name"})
    # As another tab would, but with no event that makes this one look again.
    code = console.link("editor").partition("sign-in=")[2]
    assert page.context.request.post(
        f"{console.url}/v1/session", data={"code": code}, headers={"Origin": console.url}
    ).ok
    click(dialog, "Add task")
    expect(page.locator(".account")).to_contain_text("editor")
    assert console.api("GET", "/v1/tasks")["tasks"] == []


def an_answer_that_has_ended_is_never_shown_as_being_written(console: Console) -> None:
    page = console.signed_in()
    go(page, "board", "Board")
    loads = [[{"run": run, "bot": "lead", "text": "Done.", "doing": "working"}] for run in [3, 4]] + [[]]
    page.route(
        f"{console.url}/v1/messages?*",
        lambda route: route.fulfill(json={"messages": [], "owner": "lead", "working": loads.pop(0)}),
    )
    # The end of 3 overtakes a load that lists it, and the end of 4 is never heard.
    drafts = page.evaluate(
        """async () => {
            const transcript = new (await import("/console/pages/chat/transcript.js")).Transcript();
            transcript.hear({ type: "run", run: 3, state: "done" });
            const seen = [transcript.drafts()];
            while (seen.length < 4) seen.push((await transcript.read("lead", "main"), transcript.drafts()));
            return seen.map((drafts) => drafts.map(({ run }) => run));
        }"""
    )
    assert drafts == [[], [], [4], []], drafts


def a_member_sees_only_their_own(console: Console) -> None:
    console.say("lead", "Between admins")
    console.api("POST", "/v1/tasks", {"goal": "Between admins"})
    page = console.signed_in("editor")
    go(page, "chat/lead", "lead")
    console.say("lead", "Between admins again")
    write(page, "Hello")
    expect(page.locator(".message .strong")).to_have_text(["editor", "lead"])

    links = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(links).to_have_text(["Home", "Inbox", "Chat", "Board", "Runs", "Spending", "Memory", "Routines"])
    for label in ["Home", "Board", "Spending", "Memory", "Routines", "Runs"]:
        links.filter(has_text=label).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(
            "Nothing needs you" if label == "Home" else label
        )
        expect(page.get_by_role("main")).not_to_contain_text(re.compile("admin|Try again"))
    expect(page.get_by_role("listitem")).to_have_count(1)
    go(page, "secrets", "No such page")


if __name__ == "__main__":
    run(
        [
            a_link_signs_in_once_and_another_site_cannot_use_the_session,
            answers_stream_and_markup_stays_text,
            an_admin_approves_holds_and_moves_tasks,
            an_admin_mends_memory_and_bots_and_enters_a_secret,
            an_admin_teaches_a_skill_at_a_screen,
            news_waits_in_the_inbox_until_it_is_read,
            an_admin_corrects_triage,
            a_tab_does_nothing_as_someone_who_signed_in_in_another,
            an_answer_that_has_ended_is_never_shown_as_being_written,
            a_member_sees_only_their_own,
            every_page_fits_wide_and_narrow,
            *EVERYDAY,
        ]
    )
