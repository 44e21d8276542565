//! Routines, and the sections that they lean on.

use std::time::Duration;

use baton_config::{Caps, Mode, On, Report, TriageBackend, load};
use baton_protocol::Money;

use crate::{SCOUT, assert_one_problem, environment, fleet, refused, source};

const SHARED: &str = "webhooks: { ci: { verify: bearer, secret: hush } }\npeople: { owner: {} }\n\
                      rooms: { team: { bots: [scout, writer] }, other: { bots: [writer, editor] } }";
const EDITOR: &str = "name: editor\ninstructions: Edit.\nroutines: [{ name: daily, every: 1d, prompt: Go. }]";

fn scout(routines: &str) -> String {
    format!("{SCOUT}routines: [{routines}]")
}

fn files(scout: &str) -> [(&str, &str); 3] {
    [("fleet.yaml", SHARED), ("editor.yaml", EDITOR), ("scout.yaml", scout)]
}

#[test]
fn each_fault_in_a_routine_is_one_problem_at_its_key() {
    for (keys, key, words) in [
        ("prompt: Go.", "", "nothing sets this routine off"),
        ("every: 1h", ".prompt", "`template`"),
        ("every: 1h, prompt: Go., template: Hi.", ".template", "beside `prompt`"),
        ("every: 1h, webhook: ci, prompt: Go.", ".webhook", "beside `every`"),
        ("corn: '0 9 * * *', prompt: Go.", ".corn", "did you mean `cron`?"),
        ("cron: '0 25 * * *', prompt: Go.", ".cron", "at column 3"),
        ("cron: '0 9 * * *', timezone: Europe/Berln, prompt: Go.", ".timezone", "`Europe/Berlin`"),
        ("every: 30s, prompt: Go.", ".every", "from 1m"),
        ("at: tomorrow, prompt: Go.", ".at", "not a time"),
        ("every: 1h, timezone: UTC, prompt: Go.", ".timezone", "no effect"),
        ("every: 1h, when: event.a, prompt: Go.", ".when", "no effect"),
        ("every: 1h, wait: 1m, prompt: Go.", ".wait", "no effect"),
        ("webhook: ci, missed: skip, prompt: Go.", ".missed", "no effect"),
        ("webhook: cj, prompt: Go.", ".webhook", "did you mean `ci`?"),
        ("messages: taem, prompt: Go.", ".messages", "did you mean `team`?"),
        ("webhook: ci, when: event.a = 1, prompt: Go.", ".when", "at column 9"),
        ("webhook: ci, changed: { per: event.a }, prompt: Go.", ".changed.state", "is missing"),
        ("webhook: ci, triage: { wake: [Down.] }, prompt: Go.", ".triage", "`triage` in fleet.yaml"),
        ("webhook: ci, template: '{{ a }}'", ".template", "`a` is unknown"),
        ("webhook: ci, template: Hi., report: on_send", ".report", "always posted"),
        ("every: 1h, prompt: Go., tools: [search]", ".tools[0]", "does not have `search`"),
        ("every: 1h, prompt: Go., report_to: ownr", ".report_to", "did you mean `owner`?"),
        ("every: 1h, prompt: Go., report_to: other", ".report_to", "not in the room"),
        ("after: [], prompt: Go.", ".after", "is empty"),
        ("after: editor/dayly, prompt: Go.", ".after[0]", "did you mean `editor/daily`?"),
        ("after: a, prompt: Go.", ".after[0]", "scout/a → scout/a"),
    ] {
        let problems = refused(&files(&scout(&format!("{{ name: a, {keys} }}"))), &environment());
        let shown = problems.to_string();
        let as_expected =
            shown.starts_with(&format!("scout.yaml:3: routines[0]{key}: ")) && shown.contains(words);
        assert!(problems.len() == 1 && as_expected, "{keys}\ngave\n{shown}");
    }
}

#[test]
fn a_circle_is_refused_and_a_diamond_is_not() {
    let diamond = "{ name: a, after: [b, c], prompt: Go. }, { name: b, after: d, prompt: Go. }, \
                   { name: c, after: d, prompt: Go. }, { name: d, after: LAST, prompt: Go. }";
    let fleet = fleet(&files(&scout(&diamond.replace("LAST", "editor/daily"))), &environment());
    let routines = ["scout/b", "scout/c"].map(|id| id.parse().unwrap()).into();
    assert_eq!(fleet.bots["scout"].routines[0].on, On::After { routines, wait: Duration::from_secs(900) });

    let problems = refused(&files(&scout(&diamond.replace("LAST", "a"))), &environment());
    let messages: Vec<_> = problems.iter().map(|problem| problem.message.as_str()).collect();
    assert_eq!(messages, ["routines wait on each other: scout/a → scout/b → scout/d → scout/a"]);
}

#[test]
fn only_a_prompt_that_every_event_reaches_draws_a_warning() {
    for (keys, warnings, report) in [
        ("webhook: ci, prompt: Go.", 1, Report::OnSend),
        ("messages: team, when: true || event.a, prompt: Go.", 1, Report::OnSend),
        ("webhook: ci, when: event.a, prompt: Go.", 0, Report::OnSend),
        ("webhook: ci, changed: event.a, prompt: Go.", 0, Report::OnSend),
        ("webhook: ci, template: Hi.", 0, Report::Always),
        ("every: 1h, prompt: Go.", 0, Report::Always),
    ] {
        let loaded =
            load(&source(&files(&scout(&format!("{{ name: a, {keys} }}")))), &environment()).unwrap();
        assert_eq!(
            (loaded.warnings.len(), loaded.fleet.bots["scout"].routines[0].report),
            (warnings, report),
            "{keys}"
        );
    }
}

#[test]
fn faults_in_the_sections_around_routines_are_refused() {
    assert_one_problem(
        "fleet.yaml",
        "",
        &[
            ("retention: 23h", "1: retention", "1d or more"),
            ("check_in: never", "1: check_in", "true or false"),
            ("webhooks: { ci: { verify: github } }", "1: webhooks.ci.secret", "is missing"),
            ("webhooks: { a/b: { verify: github, secret: s } }", "1: webhooks.a/b", "cannot be a name"),
            ("webhooks: { ci: { verify: standard, secret: no-base64 } }", "1: webhooks.ci.secret", "whsec_"),
            ("budget: { cheaper_model: tiny }", "1: budget.cheaper_model", "no model named `tiny`"),
            ("triage: { model: tiny }", "1: triage.model", "no model named `tiny`"),
            ("rooms: { r: { bots: [scout, writer], ignore: [Hi.] } }", "1: rooms.r.ignore", "`triage`"),
        ],
    );
    assert_one_problem(
        "scout.yaml",
        SCOUT,
        &[
            ("kind: mention\ntools: [delegate]", "4: tools[0]", "cannot have `delegate`"),
            ("effort: high", "3: effort", "kind: research"),
            ("tools: [reserch]\neffort: high", "3: tools[0]", "did you mean `research`?"),
            ("accepts_from: [writr]", "3: accepts_from[0]", "did you mean `writer`?"),
            (
                "routines: [{ name: a, every: 1h, prompt: Go. }, { name: a, every: 2h, prompt: Go. }]",
                "3: routines[1].name",
                "already has",
            ),
        ],
    );
}

#[test]
fn shorthands_and_inherited_defaults_resolve() {
    let shared = "triage: {}\ncheck_in: off\nbudget: { per_person: { per_day: 1, per_month: 9 } }\n\
                  people: { owner: { budget: { per_day: 2 } } }";
    let scout = format!("{SCOUT}kind: research\nchecker: default\naccepts_from: []");
    let environment = environment().with("HF_ENDPOINT", "http://127.0.0.1:1");
    let fleet = fleet(&[("fleet.yaml", shared), ("scout.yaml", &scout)], &environment);

    let triage = fleet.triage.unwrap();
    let encoder = fleet.encoder.unwrap();
    assert_eq!(encoder.hub.as_str(), "http://127.0.0.1:1/");
    assert_eq!((triage.backend, triage.wake), (TriageBackend::Embedded(encoder), Mode::Shadow));
    assert_eq!(fleet.check_in, None);
    let [per_day, per_month] = [2.0, 9.0].map(|dollars| Some(Money::from_dollars(dollars)));
    assert_eq!(fleet.people["owner"].budget, Caps { per_day, per_month });
    assert_eq!(fleet.bots["scout"].tools, ["browse", "search"]);
    assert_eq!(
        (&fleet.bots["scout"].accepts_from, &fleet.bots["writer"].accepts_from),
        (&Some(vec![]), &None)
    );
}
