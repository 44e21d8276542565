//! `verdict`: a verifier's way to end.

use baton_store::Verdict;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Done, Refusal, parse};
use crate::gate::Pass;
use crate::run::{Ending, Step};
use crate::{task, text};

#[derive(Deserialize)]
struct Arguments {
    passed: bool,
    reason: String,
}

pub(super) fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": { "passed": { "type": "boolean" }, "reason": { "type": "string" } },
        "required": ["passed", "reason"],
    });
    ("Say whether the work meets its goal. Ends your turn.", parameters)
}

pub(super) fn run(step: &Step<'_>, pass: &Pass<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { passed, reason } = parse(arguments)?;
    let reason = text::line(&step.crew.scrub(&reason), 1000);
    let verdict = if passed { Verdict::Passed(reason) } else { Verdict::Rejected(reason) };
    // Its grant may have shrunk since it was asked.
    let unfit = step.own_task().and_then(|task| task::unfit(task, &step.run.bot, &pass.grant));
    let verdict = unfit.filter(|_| passed).unwrap_or(verdict);
    Ok(Done::End("Recorded.".to_owned(), Ending::Judged(verdict)))
}
