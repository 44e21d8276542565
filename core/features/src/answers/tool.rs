//! `answer`: gives a reply with its evidence, to be checked.

use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, GrantFacts, OutputKind, Permit, Recipient, Refusal, Step};
use baton_store::Grant;
use serde_json::{Value, json};

use super::{Answer, SMALL_ANSWER_CHARS, verdict};

pub(super) const ANSWER: Builtin = Builtin {
    goes_last: true,
    simplify: |schema| schema["properties"]["text"]["maxLength"] = SMALL_ANSWER_CHARS.into(),
    ..Builtin::new("answer", spec, is_offered, |step, permit, _, arguments| {
        Box::pin(run(step, permit, arguments))
    })
};

/// Every property is required and no other allowed, so that a provider can hold the model to it. The text
/// comes first, since a small model can tell whether a passage backs it only once it has written it.
fn spec(grant: &Grant) -> (&'static str, Value) {
    let strict = |properties: Value| {
        let required: Vec<_> =
            properties.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let text = json!({ "type": "string" });
    // A panel's leader sees no page, only what its helpers copied.
    if grant.tools.contains("panel") {
        let quote =
            json!({ "type": "string", "description": "Copied exactly from the page, 20 characters or more" });
        let items = strict(json!({ "url": text, "quote": quote }));
        let evidence =
            json!({ "type": "array", "description": "[1] in the text is the first", "items": items });
        let description =
            "Give your reply. It is posted only if each quote occurs in a page that was opened.";
        return (description, strict(json!({ "text": text, "summary": text, "evidence": evidence })));
    }
    let passages = json!({
        "type": "array",
        "description": "The numbers of those that back it, best first. Empty if none does",
        "items": { "type": "integer" },
    });
    (
        "Give your reply, from the numbered passages of the pages.",
        strict(json!({ "text": text, "passages": passages })),
    )
}

async fn run(step: &mut Step<'_>, permit: &Permit<'_>, mut arguments: Value) -> Result<Done, Refusal> {
    // `parse` would take an empty text for a missing one, but it is how a model says that it found nothing.
    let text = arguments["text"].take();
    let text = text.as_str().unwrap_or_default().to_owned();
    Ok(verdict::on_answer(step, permit, Answer { text, ..parse(arguments)? }).await?)
}

fn is_offered(it: &GrantFacts<'_>) -> bool {
    match it.kind.output {
        OutputKind::Answer | OutputKind::Report => true,
        // What a small model reports of a page is checked too.
        OutputKind::Text => {
            it.snapshot.is_small(it.bot)
                && it.lists("browse")
                && matches!(it.kind.recipient, Recipient::Person | Recipient::Waiter)
        }
        OutputKind::Verdict => false,
    }
}
