//! `answer`: gives a reply with its evidence, to be checked in [`answers`].

use baton_store::Grant;
use serde_json::{Value, json};

use super::{Builtin, Done, Refusal, parse};
use crate::answers;
use crate::gate::Pass;
use crate::run::Step;

/// Every property is required and no other allowed, so that a provider can hold the model to it. The text
/// comes first, since a small model can tell whether a passage backs it only once it has written it.
pub(super) fn spec(grant: &Grant) -> (&'static str, Value) {
    let strict = |properties: Value| {
        let required: Vec<_> =
            properties.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let text = json!({ "type": "string" });
    // A panel's leader sees no page, only what its helpers copied.
    if grant.tools.contains(Builtin::Panel.name()) {
        let quote =
            json!({ "type": "string", "description": "Copied exactly from the page, 20 characters or more" });
        let items = strict(json!({ "url": text, "quote": quote }));
        let evidence = json!({ "type": "array", "description": "Best source first", "items": items });
        let description =
            "Give your reply. It is posted only if each quote occurs in a page that was opened.";
        return (description, strict(json!({ "text": text, "evidence": evidence })));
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

pub(super) async fn run(step: &mut Step<'_>, pass: &Pass<'_>, mut arguments: Value) -> Result<Done, Refusal> {
    // `parse` would take an empty text for a missing one, but it is how a model says that it found nothing.
    let text = arguments["text"].take();
    let text = text.as_str().unwrap_or_default().to_owned();
    Ok(answers::verdict::on_answer(step, pass, answers::Answer { text, ..parse(arguments)? }).await?)
}
