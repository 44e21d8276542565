//! Putting one question to the fleet's triage back end. Whatever goes wrong, the answer is "unsure".

use std::sync::Arc;
use std::time::Duration;

use baton_config::TriageBackend;
use baton_kernel::context::Size;
use baton_kernel::ledger::{self, Keep, Purchase};
use baton_kernel::runtime::{FleetSnapshot, Runtime};
use baton_ports::classifier::{Advice, Question, Verdict};
use baton_ports::model::{Request, Turn};
use baton_ports::price;
use baton_protocol::Money;
use baton_store::{Priority, Tags, Tokens};

use super::prompted;

/// Enough for the JSON, and for a little reasoning before it.
const MAX_OUTPUT: u32 = 400;
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Who pays, if the back end is a model.
pub struct Payer {
    pub tags: Tags,
    pub priority: Priority,
    /// Nobody's message is held up, so it waits for a back end that is still loading.
    pub patient: bool,
}

/// The error says why there is no advice.
pub async fn consult(runtime: &Arc<Runtime>, payer: &Payer, question: &Question) -> Result<Advice, String> {
    let snapshot = runtime.snapshot();
    let config = snapshot.fleet.triage.as_ref().ok_or("the fleet has no `triage` section")?;
    let late = async {
        runtime
            .clock
            .sleep_until(runtime.clock.now() + if payer.patient { PATIENCE } else { config.timeout })
            .await;
        "it timed out".to_owned()
    };
    let mut advice = match &config.backend {
        TriageBackend::Embedded(_) => {
            let embedded = snapshot.triage.as_ref().ok_or("this build has no embedded triage")?;
            tokio::select! {
                advice = embedded.choose(question) => advice?,
                late = late => return Err(late),
            }
        }
        TriageBackend::Model(name) => ask_model(runtime, &snapshot, name, payer, question, late).await?,
    };
    // It advises among the options that code offered, and cannot add to them.
    if matches!(&advice.verdict, Verdict::Chosen(name) if !question.options.iter().any(|option| option.name == *name))
    {
        advice.verdict = Verdict::Unsure;
    }
    Ok(advice)
}

async fn ask_model(
    runtime: &Arc<Runtime>,
    snapshot: &FleetSnapshot,
    name: &str,
    payer: &Payer,
    question: &Question,
    late: impl Future<Output = String>,
) -> Result<Advice, String> {
    let (config, model) = snapshot
        .fleet
        .models
        .get(name)
        .zip(snapshot.models.get(name))
        .ok_or("its model is not in the fleet")?;
    let model = model.clone().map_err(|error| error.message)?;
    let (system, text) = prompted::prompt(question);
    let max_output = config.max_output.min(MAX_OUTPUT);
    let most = price::worst_case(&config.price, Size::of_bytes(system.len() + text.len()).most, max_output);
    let turns = vec![Turn::User { text, images: Vec::new() }];
    let request =
        Request { system, turns, max_output, cache_key: "baton-triage".to_owned(), ..Request::default() };

    let (item, Payer { tags, priority, .. }) = (format!("triage:{}", config.name), payer);
    let reserved = async {
        let mut tx = runtime.begin("triage").await?;
        let purchase =
            Purchase { item: &item, most, estimate: most, tags, priority: *priority, keep: Keep::default() };
        if tx.holds().await?.iter().any(|hold| hold.target == baton_store::HoldTarget::Everything) {
            return Ok(Err("the fleet is halted"));
        }
        let charge = ledger::reserve(&mut tx, purchase).await?.map_err(|_| "there is no money for it");
        tx.commit().await.map(|()| charge)
    };
    let charge = reserved.await.map_err(|error| error.to_string())??;
    let mut ignore = |_: &str| {};
    let reply = tokio::select! {
        reply = model.call(&request, &mut ignore) => reply.map_err(|error| (error.maybe_billed, error.message)),
        late = late => Err((true, late)),
    };
    let usage = reply.as_ref().ok().and_then(|reply| reply.usage);
    let cost = usage
        .map(|usage| price::cost(&config.price, &usage))
        .or(matches!(reply, Err((false, _))).then_some(Money::ZERO));
    let settled = async {
        let mut tx = runtime.begin("triage").await?;
        ledger::settle(&mut tx, charge, cost, usage.as_ref().map_or(Tokens::default(), ledger::tokens))
            .await?;
        tx.commit().await
    };
    settled.await.map_err(|error| error.to_string())?;
    Ok(prompted::parse(question, &reply.map_err(|(_, message)| message)?.text))
}
