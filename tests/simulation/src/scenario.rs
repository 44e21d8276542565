//! Short stories with a scripted model, for a sweep to crash at each of their commits.

use baton_store::{ApprovalId, Cause, Run};
use serde_json::{Value, json};

use crate::fleet::{Edit, Place, Who};
use crate::step::Step;

/// The call that a run's model makes next, with a word to put in it. `None` is its final text.
pub type Script = fn(&Run, &str) -> Option<(&'static str, Value)>;

pub struct Scenario {
    pub name: &'static str,
    pub(crate) steps: fn() -> Vec<Step>,
    pub(crate) script: Script,
    /// What it must come to, wherever it is crashed.
    pub(crate) reaches: &'static [&'static str],
}

fn ann(text: &str) -> Step {
    Step::Post(Who::Ann, Place::Room(1), text.to_owned())
}

pub static SCENARIOS: [Scenario; 5] = [
    Scenario {
        name: "handoff",
        steps: || vec![ann("@lead ship it")],
        script: |run, word| match (run.bot.as_str(), run.progress.steps) {
            ("lead", 0) => Some(("shell", json!({ "command": word }))),
            ("lead", _) => Some(("handoff", json!({ "to": "scout", "note": word }))),
            _ => None,
        },
        reaches: &["handoff", "run done", "post"],
    },
    Scenario {
        name: "delegation",
        steps: || vec![ann("@lead find out")],
        script: |run, word| match (&run.cause, run.progress.steps) {
            (Cause::Addressed, 0) => {
                Some(("delegate", json!({ "goal": word, "tools": ["search"], "verifier": "scout" })))
            }
            (Cause::Task { .. }, 0) => Some(("search", json!({ "command": word }))),
            (Cause::Verify { .. }, _) => Some(("verdict", json!({ "passed": true, "reason": word }))),
            _ => None,
        },
        reaches: &["task run", "verifier", "task done", "wake for a task"],
    },
    Scenario {
        name: "approval",
        steps: || {
            let decide = Step::Decide(ApprovalId(1), true);
            vec![ann("@lead deploy"), ann("@lead !hold tool shell"), decide, ann("@lead !release shell")]
        },
        script: |run, word| {
            (run.progress.steps == 0).then(|| ("shell", json!({ "command": format!("deploy {word}") })))
        },
        reaches: &["approval approved", "wait for hold", "run done"],
    },
    Scenario {
        name: "routines",
        steps: || vec![Step::Webhook { build: 1, red: true }, Step::Wait(60)],
        script: |run, word| {
            (run.bot == "scout" && run.progress.steps == 0).then(|| ("send", json!({ "text": word })))
        },
        reaches: &["routine run", "run done", "post"],
    },
    Scenario {
        name: "stop",
        steps: || {
            let (reload, down) = (Step::Reload(vec![Edit::Instructions]), Step::Disconnect("lead", 0));
            vec![ann("@lead remind me"), reload, down, ann("@lead !stop")]
        },
        script: |run, word| {
            (run.progress.steps == 0).then(|| ("follow_up", json!({ "note": word, "deadline": "30m" })))
        },
        reaches: &["task stopped", "post"],
    },
];
