//! `verdict`: a verifier's way to end.

use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Ending, OutputKind, Permit, Refusal, Step};
use baton_ports::text;
use baton_store::Verdict;
use serde::Deserialize;
use serde_json::{Value, json};

use super::verify;

pub(super) const VERDICT: Builtin = Builtin {
    goes_last: true,
    ..Builtin::new(
        "verdict",
        |_| spec(),
        |it| it.kind.output == OutputKind::Verdict,
        |step, permit, _, arguments| Box::pin(run(step, permit, arguments)),
    )
};

#[derive(Deserialize)]
struct Arguments {
    passed: bool,
    reason: String,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": { "passed": { "type": "boolean" }, "reason": { "type": "string" } },
        "required": ["passed", "reason"],
    });
    ("Say whether the work meets its goal. Ends your turn.", parameters)
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { passed, reason } = parse(arguments)?;
    let reason = text::line(&step.snapshot.scrub(&reason), 1000);
    let verdict = if passed { Verdict::Passed(reason) } else { Verdict::Rejected(reason) };
    // Its grant may have shrunk since it was asked.
    let unfit = super::own_task(step).and_then(|task| verify::unfit(task, &step.run.bot, &permit.grant));
    let verdict = unfit.filter(|_| passed).unwrap_or(verdict);
    // The run ends within this step, which is where its ending looks for it.
    step.state.insert(verdict);
    Ok(Done::End("Recorded.".to_owned(), Ending::Done))
}
