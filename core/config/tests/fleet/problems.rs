//! A wrong fleet gets file, line, key and a hint.

use baton_config::{Source, load};
use serde_json::json;

use crate::{SCOUT, WRITER, assert_one_problem, environment, refused, source};

#[test]
fn a_misspelt_key_is_named_with_its_line_and_the_likely_key() {
    let problems = refused(&[("scout.yaml", &format!("{SCOUT}\n\n\n\nmodle: default\n"))], &environment());
    assert_eq!(problems.to_string(), "scout.yaml:7: modle: unknown key\n  hint: did you mean `model`?");
    assert_eq!(
        json!(problems),
        json!([{ "file": "scout.yaml", "line": 7, "key": "modle", "message": "unknown key", "hint": "did you mean `model`?" }])
    );
}

#[test]
fn every_problem_is_reported_at_once_and_in_order() {
    let problems = refused(
        &[
            (
                "fleet.yaml",
                "rooms:\n  team:\n    bots: [scout, wirter]\nbudget:\n  per_day: lots\n  perday: 1\n",
            ),
            ("scout.yaml", "name: scout\nmodel: strong\ntools: [serach]\n"),
        ],
        &environment(),
    );
    let places: Vec<_> =
        problems.iter().map(|p| format!("{}:{} {}", p.file, p.line.unwrap(), p.key)).collect();
    assert_eq!(
        places,
        [
            "fleet.yaml:3 rooms.team.bots[1]",
            "fleet.yaml:5 budget.per_day",
            "fleet.yaml:6 budget.perday",
            "scout.yaml:1 instructions",
            "scout.yaml:2 model",
            "scout.yaml:3 tools[0]",
        ]
    );
}

#[test]
fn a_broken_file_is_not_blamed_on_those_that_refer_to_it() {
    let room = ("fleet.yaml", "rooms: { team: { bots: [scout, writer] } }");
    assert_eq!(refused(&[room, ("scout.yaml", "name: \"scout")], &environment()).len(), 1);
    let strong = format!("{SCOUT}model: strong");
    assert_eq!(refused(&[("fleet.yaml", "models: ["), ("scout.yaml", &strong)], &environment()).len(), 1);
}

#[test]
fn each_mistake_in_the_fleet_file_is_one_problem() {
    let cases = [
        ("rules: [{ name: pushes }]", "1: rules[0]", "has no condition"),
        ("rules: [{ deny: true, allow: true }]", "1: rules[0].allow", "cannot stand beside `deny`"),
        ("rules: [{ deny: tool == shell }]", "1: rules[0].deny", "quote text"),
        ("rules: [{ deny: event.draft }]", "1: rules[0].deny", "`event` is unknown"),
        ("rules: [{ name: a, deny: true }, { name: a, deny: true }]", "1: rules[1]", "a second rule"),
        ("approvers: [owner]", "1: approvers[0]", "nobody in `people`"),
        ("people: { visitor: { role: guest } }\napprovers: [visitor]", "2: approvers[0]", "is a guest"),
        ("reviewer: careful", "1: reviewer", "careful"),
        ("budget:", "1: budget", "has no value"),
        ("```yaml\nbudget: {}\n```", "1", "Markdown fence"),
        ("budget:\n  per_day:\u{a0}5\n  per_trigger: 1", "3", "non-breaking space"),
        ("budget: 5", "1: budget", "expected keys and values"),
        ("budget:\n  per_day: 0,50", "2: budget.per_day", "no commas"),
        ("budget: { keep_for_people: 20 }", "1: budget.keep_for_people", "20%"),
        ("budget: {}\nbudget: {}", "2: budget", "line 1"),
        ("limits: { steps: 0 }", "1: limits.steps", "from 1 to 1000"),
        ("limits: { guest_rate: 10 }", "1: limits.guest_rate", "10/1h"),
        ("search: [{ api: searxng }]", "1: search[0].url", "is missing"),
        ("search: [{ api: brave }]", "1: search[0].key", "BRAVE_API_KEY"),
        ("search: [{ api: wikipedia, key: k }]", "1: search[0].key", "no effect"),
        ("search: [{ api: searxng, url: 'localhost:8888' }]", "1: search[0].url", "http://"),
        ("web: { allow_private: [10.0.0.0/33] }", "1: web.allow_private[0]", "range"),
        ("web: { allow_private: ['wiki:8080'] }", "1: web.allow_private[0]", "no port"),
        ("people: { a: { role: amdin } }", "1: people.a.role", "did you mean `admin`?"),
        ("people: { a: { slack: U12\u{200b} } }", "1: people.a.slack", "`U12<U+200B>`"),
        ("people: { a: { x: '@handle' } }", "1: people.a.x", "numeric id"),
        ("people: { a: { discord: 1.23457E+18 } }", "1: people.a.discord", "Copy User ID"),
        ("people: { a: { slack: U1 }, b: { slack: U1 } }", "1: people.b.slack", "also listed for a"),
        ("people:\n  a:\n    matrix: @a:example.org", "3", "in quotes"),
        ("people: { scout: {} }", "1: people.scout", "scout.yaml"),
        ("rooms: { scout: { bots: [scout, writer] } }", "1: rooms.scout", "scout.yaml"),
        ("rooms: { all: { bots: [scout, writer] } }", "1: rooms.all", "reserved"),
        ("rooms: { r: { bots: [scout] } }", "1: rooms.r.bots", "2 to 6"),
        ("rooms: { r: { bots: [scout, scout] } }", "1: rooms.r.bots[1]", "twice"),
        ("rooms: { r: { bots: [scout, writer], lead: scuot } }", "1: rooms.r.lead", "did you mean `scout`?"),
        (
            "rooms: { r: { bots: [scout, writer], channels: ['slack:#general'] } }",
            "1: rooms.r.channels[0]",
            "id",
        ),
        (
            "rooms:\n  a: &a { bots: [scout, writer], channels: ['slack:C1'] }\n  b: *a",
            "2: rooms.b.channels[0]",
            "bound to the room `a`",
        ),
    ];
    assert_one_problem("fleet.yaml", "", &cases);
}

#[test]
fn each_mistake_in_a_bots_file_is_one_problem() {
    let cases = [
        ("tools: [send]", "3: tools[0]", "whenever it applies"),
        ("evidence: always", "3: evidence", "kind: mention"),
        ("kind: mentoin\nevidence: always", "3: kind", "did you mean `mention`?"),
        ("kind: mention\nmax_reply: 551", "4: max_reply", "550"),
        ("kind: mention\nchecker: small", "4: checker", "no model named `small`"),
        ("description: Note: be brief", "3", "in quotes"),
        ("description: !help me", "3", "in quotes"),
        ("routines:\n- cron: */5 * * * *", "4", "starts with `*` in quotes"),
        (r#"description: "C:\Users\me""#, "3", "single quotes"),
        ("tools: search, browse", "3: tools[0]", "in brackets"),
        ("budget:\n\tper_day: 1", "4", "tabs"),
        ("---\nname: other", "4", "a file of its own"),
        ("connections: [{ token: t }]", "3: connections[0].platform", "is missing"),
        ("connections: [{ platform: slack, bot_token: b }]", "3: connections[0].app_token", "signing_secret"),
        (
            "connections: [{ platform: slack, bot_token: xapp-1, app_token: a }]",
            "3: connections[0].bot_token",
            "xoxb-",
        ),
        ("connections: [{ platform: matrix, user: '@s:h' }]", "3: connections[0].password", "access_token"),
        ("connections: [{ platform: matrix, user: s, password: p }]", "3: connections[0].user", "@name:"),
        (
            "connections: [{ platform: x, access_token: a, refresh_token: r }]",
            "3: connections[0].client_id",
            "missing",
        ),
        ("connections: [{ platform: x, access_token: a, poll: 30 }]", "3: connections[0].poll", "90s"),
        (
            "connections: [{ platform: discord, token: '${NONE}' }]",
            "3: connections[0].token",
            "NONE is not set",
        ),
        ("connections: [{ platform: discord, token: '${A:-b}' }]", "3: connections[0].token", "$${"),
        (
            "connections: [{ platform: discord, token: a }, { platform: discord, token: b }]",
            "3: connections[1]",
            "second",
        ),
    ];
    assert_one_problem("scout.yaml", SCOUT, &cases);
}

#[test]
fn a_name_is_unique_and_safe_in_urls_and_mentions() {
    let cases = [
        ("name: Fact Checker", "2: name", "did you mean `fact-checker`?"),
        ("name: a/b", "2: name", "a-z"),
        ("name: zoë", "2: name", "a-z"),
        ("name: baton", "2: name", "reserved"),
        ("name: scout", "2: name", "scout.yaml"),
        ("nmae: third", "2: nmae", "did you mean `name`?"),
    ];
    assert_one_problem("third.yaml", "instructions: Help.\n", &cases);
}

#[test]
fn two_bots_on_one_account_are_both_named_and_the_token_is_not() {
    for (connection, what) in [
        ("{ platform: slack, bot_token: BOT, app_token: xapp-hush }", "app_token: `scout` and `writer`"),
        ("{ platform: discord, token: hush }", "token: `scout` and `writer`"),
        ("{ platform: x, access_token: hush }", "access_token: `scout` and `writer`"),
        ("{ platform: matrix, user: '@a:h', password: hush }", "user: `scout` and `writer`"),
    ] {
        let file = |start, token| format!("{start}connections: [{}]", connection.replace("BOT", token));
        let files = [("scout.yaml", &*file(SCOUT, "xoxb-1")), ("writer.yaml", &*file(WRITER, "xoxb-2"))];
        let shown = refused(&files, &environment()).to_string();
        assert!(shown.contains(what) && !shown.contains("hush"), "{shown}");
    }
}

#[test]
fn no_problem_shows_a_secret() {
    for connection in [
        "{ platform: discord, token: 'hush }",
        "{ platform: discord, token:hush }",
        "{ platform: discord, token: [hush] }",
        "{ platform: discord, token: \"hush\\nhush\" }",
        "{ platform: discord, token: 'a${hush!' }",
        "{ platform: discord, token: t, url: 'https://me:hush@example.org' }",
        "{ platform: x, access_token: t, poll: '${TOKEN}' }",
    ] {
        let file = format!("{SCOUT}connections: [{connection}]");
        let environment = environment().with("TOKEN", "hush");
        let files = [("scout.yaml", &*file), (".env", "hush hush")];
        let problems = refused(&files, &environment);
        let shown = format!("{problems} {:?} {environment:?}", source(&files));
        assert!(problems.len() == 2 && !shown.contains("hush"), "{shown}");
    }
}

#[test]
fn an_empty_folder_is_not_a_fleet() {
    let problems = load(&Source::from_files([("notes.txt", "")]), &environment()).unwrap_err();
    assert!(problems[0].hint.contains("baton init"));
}

#[test]
fn a_channel_that_no_bot_can_reach_is_a_warning() {
    let files = [("fleet.yaml", "rooms: { r: { bots: [scout, writer], channels: ['slack:C1'] } }")];
    let warnings = load(&source(&files), &environment()).unwrap().warnings;
    assert_eq!(warnings.iter().map(|warning| &warning.key).collect::<Vec<_>>(), ["rooms.r.channels[0]"]);
}
