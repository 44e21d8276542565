//! Every key reaches the resolved fleet, and every default is the documented one.

use baton_protocol::Secret;
use serde_json::{Value, json};

use crate::{SCOUT, environment, fleet};

/// JSON is YAML, so a file that sets every key is also the view that it should give.
#[test]
fn every_key_is_understood_as_written_and_every_secret_is_masked_and_listed() {
    let mut shared = json!({
        "models": {
            "a": {
                "api": "anthropic", "url": "https://example.org/v1", "name": "m", "key": "hush-1",
                "context": 9000, "max_output": 900, "effort": "low", "fallback": "b",
                "headers": { "x-api-key": "hush-0" }, "tools": true, "small": false,
                "price": {
                    "input": 1.25, "cached": 0.2, "cache_write": 1.5, "output": 2.5,
                    "long_prompt": { "above_tokens": 5000, "input_factor": 2.0, "output_factor": 1.5 },
                },
            },
            "b": {
                "api": "openai-responses", "url": "https://example.org/v2", "name": "n",
                "context": 8000, "max_output": 800, "headers": {}, "tools": false, "small": true,
                "price": { "input": 1.0, "cached": 0.5, "cache_write": 1.0, "output": 3.0 },
            },
        },
        "search": [{ "api": "exa", "url": "https://example.org/exa", "key": "hush-2" }],
        "web": { "allow_private": ["::1", "10.0.0.0/8", "wiki.internal"] },
        "budget": {
            "per_day": 9.0, "per_trigger": 0.25, "keep_for_people": 0.5, "guests_per_day": 2.0,
            "per_month": 90.0, "per_person": { "per_day": 0.5 }, "cheaper_model": "b",
        },
        "limits": {
            "parallel_runs": 4, "steps": 5, "guest_rate": "3/10m", "depth": 2, "tasks": 7, "task_deadline": "2h",
            "webhook_rate": "5/1s", "compact_above": 5000, "approval_deadline": "3h",
        },
        "webhooks": { "ci": { "verify": "stripe", "secret": "hush-e" } },
        "triage": { "model": "b", "timeout": "2s", "wake": "on", "route": "off", "topic": "shadow" },
        "check_in": { "after": "3d", "wait": "2h" },
        "retention": "30d",
        "rules": [{ "name": "a", "deny": "true" }, { "name": "b", "require": "true" }, { "name": "c", "allow": "true" }],
        "approvers": ["owner"],
        "reviewer": "b",
        "people": { "owner": {
            "role": "admin", "slack": "U1", "matrix": "@o:h", "discord": "1", "x": "2",
            "budget": { "per_day": 1.0, "per_month": 8.0 },
        } },
        "rooms": { "team": {
            "bots": ["scout", "writer"], "lead": "writer", "max_handoffs": 2, "listen": "all",
            "channels": ["matrix:!abc:example.org", "slack:C1"], "budget": { "per_month": 4.0 }, "ignore": ["lunch?"],
        } },
    });
    let url = "https://example.org/";
    let scout = json!({
        "name": "scout", "description": "Finds.", "instructions": "Find.", "kind": "mention", "model": "a",
        "open_to": "anyone", "tools": ["browse", "search"], "max_reply": 280, "budget": { "per_day": 1.5 },
        "evidence": "always", "checker": "b", "routines": [], "examples": ["Is it true?"],
        "connections": [
            { "platform": "slack", "url": url, "bot_token": "hush-3", "app_token": "hush-4" },
            { "platform": "matrix", "url": url, "user": "@s:h", "password": "hush-5", "recovery_key": "hush-6" },
            { "platform": "discord", "url": url, "token": "hush-7" },
            {
                "platform": "x", "url": url, "access_token": "hush-8", "refresh_token": "hush-9", "client_id": "c",
                "client_secret": "hush-a", "premium": true, "poll": "90s", "links": true, "dms": true, "spelling": "post",
                "bearer_token": "hush-f",
            },
        ],
    });
    let writer = json!({
        "name": "writer", "description": "", "instructions": "Write.", "kind": "assistant", "model": "b",
        "open_to": "members", "tools": ["research", "search"], "max_reply": 9000, "budget": {},
        "accepts_from": ["scout"], "effort": "high", "examples": [],
        "routines": [
            {
                "name": "a", "cron": "0 9 * * 1-5", "timezone": "Europe/Berlin", "missed": "skip", "prompt": "Go.",
                "report_to": "team", "report": "on_send", "tools": ["search"], "budget": { "per_day": 0.25 },
            },
            { "name": "b", "every": "90m", "missed": "run_late", "template": "Hi.", "report": "always", "budget": {} },
            {
                "name": "c", "at": "2027-01-31T08:00:00Z", "timezone": "UTC", "missed": "skip", "prompt": "Go.",
                "report_to": "owner", "report": "always", "budget": {},
            },
            {
                "name": "d", "webhook": "ci", "when": "event.ok", "batch": "5m", "prompt": "Go.", "report": "always",
                "changed": { "state": "event.state", "per": "event.id" }, "budget": {},
                "triage": { "wake": ["It broke."], "skip": ["All well."] },
            },
            { "name": "e", "messages": "team", "template": "{{ event.text }}", "report": "always", "budget": {} },
            { "name": "f", "after": ["writer/a"], "wait": "1h", "prompt": "Go.", "report": "on_send", "budget": {} },
        ],
        "connections": [
            { "platform": "slack", "url": url, "bot_token": "hush-b", "signing_secret": "hush-c" },
            { "platform": "matrix", "url": url, "user": "@w:h", "access_token": "hush-d" },
        ],
    });
    let [a, b, c] = [&shared, &scout, &writer].map(Value::to_string);
    let fleet = fleet(&[("fleet.yaml", &a), ("scout.yaml", &b), ("writer.yaml", &c)], &environment());

    let secrets: Vec<_> = "0123456789abcdef".chars().map(|n| Secret::new(format!("hush-{n}"))).collect();
    assert_eq!(fleet.secrets(), secrets);
    shared["bots"] = json!({ "scout": scout, "writer": writer });
    let masked = secrets.iter().fold(shared.to_string(), |text, secret| secret.scrub(&text));
    assert_eq!(fleet.to_json(), serde_json::from_str::<Value>(&masked).unwrap());
}

#[test]
fn what_is_left_out_gets_its_default() {
    let scout = format!("{SCOUT}kind: mention\nconnections: [{{ platform: x, access_token: t }}]");
    let shared = "people: { owner: {} }\nrooms: { team: { bots: [writer, scout] } }";
    let view = fleet(&[("fleet.yaml", shared), ("scout.yaml", &scout)], &environment()).to_json();
    for (pointer, expected) in [
        ("/search", json!([{ "api": "wikipedia", "url": "https://en.wikipedia.org/" }])),
        (
            "/budget",
            json!({ "per_day": 5.0, "per_trigger": 0.5, "keep_for_people": 0.2, "guests_per_day": 1.0, "per_person": {} }),
        ),
        (
            "/limits",
            json!({
                "parallel_runs": 32, "steps": 20, "guest_rate": "10/1h", "depth": 3, "tasks": 250,
                "task_deadline": "1h", "webhook_rate": "10000/1m", "compact_above": 100_000,
                "approval_deadline": "12h",
            }),
        ),
        ("/check_in", json!({ "after": "7d", "wait": "1d" })),
        ("/people/owner", json!({ "role": "member", "budget": {} })),
        (
            "/rooms/team",
            json!({
                "bots": ["writer", "scout"], "lead": "writer", "max_handoffs": 6, "listen": "mentions", "channels": [],
                "budget": {}, "ignore": [],
            }),
        ),
        (
            "/bots/writer",
            json!({
                "name": "writer", "description": "", "instructions": "Write.", "kind": "assistant", "model": "default",
                "open_to": "members", "tools": [], "max_reply": 4000, "budget": {}, "connections": [],
                "routines": [], "examples": [],
            }),
        ),
        ("/bots/scout/tools", json!(["browse", "search"])),
        ("/bots/scout/max_reply", json!(550)),
        ("/bots/scout/evidence", json!("claims")),
        (
            "/bots/scout/connections/0",
            json!({
                "platform": "x", "url": "https://api.x.com/", "access_token": "********", "premium": false,
                "poll": "30s", "links": false, "dms": false, "spelling": "tweet",
            }),
        ),
    ] {
        assert_eq!(view.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn search_keys_come_from_the_usual_variables() {
    let files = [("fleet.yaml", "search: [{ api: brave }, { api: exa, key: own }, { api: tavily }]")];
    let fleet = fleet(&files, &environment().with("BRAVE_API_KEY", "brave").with("EXA_API_KEY", "exa"));
    let keys: Vec<_> = fleet.search.into_iter().map(|engine| engine.key).collect();
    assert_eq!(keys, [Some("brave".into()), Some("own".into()), None]);
}
