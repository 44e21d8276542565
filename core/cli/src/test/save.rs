//! Turns a stored run into a scenario, by playing it again with its stored replies and writing down
//! what happens. That also settles the order of the replies, which parallel runs leave open.

use std::collections::BTreeMap;
use std::io::Write as _;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use baton_config::{Fleet, Role};
use baton_service::api::{RecordedEvent, RecordedReply, RecordedResult, Recording, RunId};
use serde_json::Value;

use super::check::NOBODY;
use super::scenario::{Earlier, Expect, Many, Reply, Scenario, Step, ToolResult, unplaced};
use super::script::{Mode, StoredConversation};
use super::stage::{Seen, Stage};
use crate::access::Access;
use crate::flags::Flags;
use crate::terminal;

/// Waits and approvals that are tried, to bring the replay as far as the stored run came.
const MOST_STEPS: usize = 200;
const EXPECTED_CHARS: usize = 80;
const DIFFERS: &str = "Played again, it posts other text than the stored run did. The fleet may have changed, or \
the run used what a scenario cannot hold, such as an older task. The scenario expects what happens now.";

pub async fn save(flags: &Flags, fleet: &Fleet, run: i64, file: &Path) -> Result<()> {
    let recording: Recording = Access::with(flags, async |access| {
        access
            .get(&format!("/v1/runs/{run}/recording"), async |engine| engine.recording(RunId(run)).await)
            .await
    })
    .await?;
    let memory = recording.memory.iter().filter(|(bot, _)| fleet.bots.contains_key(bot.as_str()));
    let mut scenario = Scenario {
        name: Some(format!("Run {run}")),
        time: Some(unplaced(recording.time.clone())),
        memory: memory
            .map(|(bot, facts)| (bot.clone(), facts.iter().cloned().map(unplaced).collect()))
            .collect(),
        ..Scenario::default()
    };
    let stored = recording.conversations.iter().map(|conversation| StoredConversation {
        bot: conversation.bot.clone(),
        replies: conversation.replies.iter().map(reply).collect(),
        taken_by: None,
    });
    let mut stage = Stage::open(flags, fleet, &scenario, Mode::Stored(stored.collect())).await?;
    let said = replay(&mut stage, &recording, &mut scenario).await;
    stage.close().await?;
    let (mut said, mut stored) =
        (said.with_context(|| format!("run {run} cannot be played on this fleet"))?, recording.said);
    said.sort();
    stored.sort();

    let warning = if said == stored { String::new() } else { format!("# {DIFFERS}\n") };
    let text = format!("{warning}{}", serde_saphyr::to_string(&scenario)?);
    let written = Scenario::parse(&text)
        .map_err(|failure| anyhow!("the scenario cannot be read back: {}", failure.message))?;
    if let Some(failure) = super::play(flags, fleet, &written, Mode::Scripted).await?.failures.first() {
        bail!("run {run} does not play the same way twice: {}", failure.message);
    }
    let write = || {
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new("")))?;
        std::fs::File::create_new(file)?.write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    if said != stored {
        terminal::note(DIFFERS);
    }
    Ok(())
}

/// Adds the steps to `scenario`, and gives what the bots posted.
async fn replay(stage: &mut Stage, recording: &Recording, scenario: &mut Scenario) -> Result<Vec<String>> {
    stage.remember(scenario).await.map_err(|failure| anyhow!(failure.message))?;
    let is_later = |event: &&RecordedEvent| matches!(event, RecordedEvent::Webhook { later: true, .. });
    let mut opening = recording.events.iter().filter(|event| !is_later(event)).map(step);
    let mut later = recording.events.iter().filter(is_later).map(step);
    let mut answers = recording.approvals.iter().copied();
    let (mut tools, mut said, mut waited) = (tools(&recording.results), Vec::new(), 0);
    for _ in 0..recording.events.len() + MOST_STEPS {
        let next = match opening.next() {
            None if !stage.script.has_stored_replies() => None,
            None => onward(stage, &mut answers, &mut later).await?,
            first => first,
        };
        let Some(mut step) = next else { break };
        step.tools = tools.take();
        let seen = stage.play(&unplaced(step.clone())).await?;
        // Timers that led to nothing are folded into the wait that does.
        if let Some(wait) = &mut step.wait {
            waited += seconds(baton_config::parse_duration(wait)?);
            if seen.posts.is_empty() && seen.asked.given.is_empty() {
                continue;
            }
            *wait = span(std::mem::take(&mut waited));
        }
        step.model = some(seen.asked.given.iter().cloned().map(unplaced).collect());
        step.expect = Some(expectations(&seen));
        said.extend(seen.posts.into_iter().filter(|post| post.by_bot).map(|post| post.text));
        scenario.steps.push(unplaced(step));
    }
    Ok(said)
}

/// What the replay waits for: a person's answer, a webhook, or else time.
async fn onward(
    stage: &Stage,
    answers: &mut impl Iterator<Item = bool>,
    webhooks: &mut impl Iterator<Item = Step>,
) -> Result<Option<Step>> {
    if let Some(approval) = stage.pending_approval().await?
        && let Some(yes) = answers.next()
    {
        let say = format!("!{} {}", if yes { "approve" } else { "deny" }, approval.id);
        return Ok(Some(Step { say: Some(say), to: Some(approval.bot.to_string()), ..Step::default() }));
    }
    let wait =
        stage.next_timer().await?.map(|pause| Step { wait: Some(span(seconds(pause))), ..Step::default() });
    Ok(webhooks.next().or(wait))
}

fn step(event: &RecordedEvent) -> Step {
    let none = Step::default();
    match event.clone() {
        RecordedEvent::Message { to, role, text, files, earlier } => {
            let earlier = earlier
                .into_iter()
                .map(|(by_bot, text)| if by_bot { Earlier::Bot(text) } else { Earlier::Person(text) });
            let from = match role {
                Role::Admin => None,
                Role::Member => Some("member".to_owned()),
                Role::Guest => Some("guest".to_owned()),
            };
            let files = Some(files).filter(|files| !files.is_empty());
            Step { say: Some(text), to: Some(to), from, files, earlier: some(earlier.collect()), ..none }
        }
        RecordedEvent::Webhook { name, headers, body, .. } => {
            let mut headers: BTreeMap<String, String> = serde_json::from_value(headers).unwrap_or_default();
            headers.retain(|name, _| {
                !["accept", "accept-encoding", "content-length", "host"].contains(&name.as_str())
            });
            Step {
                webhook: Some(name),
                headers: Some(headers).filter(|headers| !headers.is_empty()),
                body: Some(body),
                ..none
            }
        }
        RecordedEvent::Routine { name } => Step { routine: Some(name), ..none },
        RecordedEvent::Task { owner, goal } => Step { task: Some(goal), to: Some(owner), ..none },
    }
}

fn reply(stored: &RecordedReply) -> Reply {
    let calls = stored.calls.iter().map(|call| {
        let parsed = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
        BTreeMap::from([(call.name.clone(), parsed.unwrap_or_else(|| call.arguments.as_str().into()))])
    });
    let calls = some(calls.collect()).map(Many);
    let speaks = stored.failure.is_none() && (calls.is_none() || !stored.text.is_empty());
    Reply { bot: None, says: speaks.then(|| stored.text.clone()), calls, fails: stored.failure.clone() }
}

fn tools(results: &[RecordedResult]) -> Option<BTreeMap<String, Many<ToolResult>>> {
    let mut tools = BTreeMap::new();
    for RecordedResult { tool, text, is_error, pages } in results.iter().cloned() {
        tools.entry(tool).or_insert_with(|| Many(Vec::new())).0.push(match is_error {
            true => ToolResult::Error { error: text },
            false if pages.is_empty() => ToolResult::Text(text),
            false => ToolResult::Pages { text: Some(text), pages },
        });
    }
    Some(tools).filter(|tools| !tools.is_empty())
}

fn expectations(seen: &Seen) -> Expect {
    let list = |items: Vec<String>| some(items).map(|items| unplaced(Many(items)));
    let calls = |refused| {
        seen.calls
            .iter()
            .filter(|call| call.error.is_some() == refused)
            .map(|call| call.tool.clone())
            .collect()
    };
    let opening = |text: &str| text.lines().next().unwrap_or_default().chars().take(EXPECTED_CHARS).collect();
    Expect {
        owner: Some(unplaced(seen.owner.clone().unwrap_or_else(|| NOBODY.to_owned()))),
        tools: Some(unplaced(Many(calls(false)))),
        refused: list(calls(true)),
        text: list(seen.posts.iter().filter(|post| post.by_bot).map(|post| opening(&post.text)).collect()),
        silent: seen.posts.is_empty().then(|| unplaced(true)),
        fails: list(seen.failures.clone()),
        ..Expect::default()
    }
}

fn some<T>(items: Vec<T>) -> Option<Vec<T>> {
    Some(items).filter(|items| !items.is_empty())
}

fn seconds(pause: Duration) -> u64 {
    pause.as_secs() + u64::from(pause.subsec_nanos() > 0)
}

fn span(seconds: u64) -> String {
    let whole = [(86_400, 'd'), (3600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(length, _)| seconds.is_multiple_of(*length));
    whole.map_or_else(|| format!("{seconds}s"), |(length, unit)| format!("{}{unit}", seconds / length))
}
