//! A task as people are shown it.

use std::fmt;

use baton_config::Zone;
use baton_kernel::activity::Place;
use baton_kernel::api_chat::PLATFORM;
use baton_ports::text;
use baton_protocol::{Address, Money};
use baton_store::{Reader, RunId, Task, TaskId, TaskKind, TaskState, Urgency, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In a chat or a terminal, in bytes.
const SHOWN_OUTPUT: usize = 3000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskView {
    pub id: TaskId,
    pub goal: String,
    pub owner: String,
    pub state: TaskState,
    /// RFC 3339, as are the other times.
    pub deadline: String,
    pub kind: TaskKind,
    pub priority: Urgency,
    /// What it is doing, while it waits.
    pub waiting: Option<String>,
    /// In dollars, with that of the tasks that it gave out.
    pub cost: f64,
    /// Everyone whose hands it has passed through, from the requester to its owner.
    pub chain: Vec<String>,
    pub parent: Option<TaskId>,
    /// For a research task, each of its helpers in a line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub helpers: Vec<String>,
    pub run: Option<RunId>,
    pub thread: Place,
    pub link: Option<String>,
    pub result: Option<String>,
    pub verification: Option<Verdict>,
    pub created: String,
    pub ended: Option<String>,
    /// For a command or a coding agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobView {
    pub computer: String,
    /// The end of a command's output, or an agent's latest steps.
    pub output: String,
    /// This and the rest are an agent's.
    pub plan: Vec<String>,
    /// As the agent reports it. No budget counts it.
    pub usage: Option<String>,
    /// Where in the workspace it works.
    pub folder: Option<String>,
}

/// What a task in the state [`TaskState::Waiting`] waits for.
async fn awaited(reader: &mut Reader, task: &Task) -> baton_store::Result<String> {
    if task.kind == TaskKind::Computer {
        return Ok("waiting for its computer".to_owned());
    }
    if task.kind == TaskKind::FollowUp {
        let errors = task.brief.filter_error.as_ref();
        let errors = errors.map(|error| format!("; {} filter errors: {error}", task.brief.filter_errors));
        return Ok(format!(
            "waiting for {}{}",
            task.webhook.as_deref().unwrap_or("its time"),
            errors.unwrap_or_default()
        ));
    }
    if let Some(run) = reader.run(task.run.unwrap_or_default()).await? {
        return Ok(run.doing().to_owned());
    }
    let earlier = reader.prerequisites(task.id).await?.into_iter().find(|earlier| earlier.ending.is_none());
    Ok(earlier.map_or_else(|| "waiting".to_owned(), |earlier| format!("waiting for task {}", earlier.id)))
}

/// As a sentence names it.
pub fn state_in_words(state: TaskState) -> &'static str {
    match state {
        TaskState::Working => "running",
        TaskState::TimedOut => "timed out",
        other => other.word(),
    }
}

/// Such as "2 running, 3 done". `None` for no tasks.
pub fn summary(counts: impl IntoIterator<Item = (TaskState, u64)>) -> Option<String> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(state, _)| (*state != TaskState::Working, *state as u8));
    let parts = counts.chunk_by(|one, other| one.0 == other.0).filter_map(|same| {
        Some(format!(
            "{} {}",
            same.iter().map(|(_, count)| count).sum::<u64>(),
            state_in_words(same.first()?.0)
        ))
    });
    Some(Vec::from_iter(parts).join(", ")).filter(|summary| !summary.is_empty())
}

impl TaskView {
    pub async fn read(reader: &mut Reader, mut task: Task, zone: Zone) -> baton_store::Result<Self> {
        let state = reader.task_state(task.id).await?;
        // It has ended since it was read, and would be shown without its result.
        if !state.is_open() && task.ending.is_none() {
            task = reader.task(task.id).await?.unwrap_or(task);
        }
        let waiting = if state == TaskState::Waiting { Some(awaited(reader, &task).await?) } else { None };
        let (address, trigger) =
            (reader.thread(task.thread).await?.address, reader.trigger(task.trigger_id).await?);
        let mut chain = Vec::new();
        let mut link = Some(task.clone());
        while let Some(task) = link {
            chain.extend(
                std::iter::once(&task.owner).chain(task.earlier_owners.iter().rev()).map(ToString::to_string),
            );
            link = reader.task(task.parent.unwrap_or_default()).await?;
            if link.is_none() {
                // The baton's way to the bot that gave out the first task.
                let turns = reader.turns_before(task.trigger_id, task.creator.unwrap_or_default()).await?;
                chain.extend(turns.iter().rev().map(ToString::to_string));
            }
        }
        chain.push(trigger.requester.name);
        chain.reverse();
        chain.dedup();
        let has_job = matches!(task.kind, TaskKind::Job | TaskKind::Agent);
        let job = if has_job { reader.job(task.id).await? } else { None }.map(|job| {
            let baton_ports::job::Report { output, plan, usage, folder, .. } = job.state.report;
            JobView { computer: job.computer, output, plan, usage, folder }
        });
        let mut helpers = Vec::new();
        if task.kind == TaskKind::Research {
            for helper in
                reader.tasks_of(task.trigger_id).await?.iter().filter(|it| it.parent == Some(task.id))
            {
                let (state, question) =
                    (reader.task_state(helper.id).await?, helper.goal.lines().next().unwrap_or_default());
                helpers.push(format!(
                    "Task {}: {} ({})",
                    helper.id,
                    text::line(question, 80),
                    state_in_words(state)
                ));
            }
        }
        Ok(Self {
            helpers,
            job,
            cost: reader.cost_of(task.id).await?.dollars(),
            id: task.id,
            goal: task.goal,
            owner: task.owner.to_string(),
            state,
            deadline: zone.at(task.deadline).to_string(),
            kind: task.kind,
            priority: task.urgency,
            waiting,
            chain,
            parent: task.parent,
            run: task.run,
            thread: Place::of(&address),
            link: link_to(&address),
            result: task.result,
            verification: task.verdict,
            created: zone.at(task.created_at).to_string(),
            ended: task.ended_at.map(|time| zone.at(time).to_string()),
        })
    }

    /// Its line, and all else that is known of it.
    pub fn details(&self) -> String {
        let mut lines = vec![
            self.to_string(),
            format!("Goal: {}", self.goal),
            format!("Chain: {}", self.chain.join(" → ")),
        ];
        lines.extend(self.link.as_ref().map(|link| format!("Thread: {link}")));
        lines.extend(self.run.map(|run| format!("Steps: baton runs {run}")));
        lines.extend(self.verification.as_ref().map(|verdict| match verdict {
            Verdict::Passed(reason) => format!("Passed: {reason}"),
            Verdict::Rejected(reason) => format!("Rejected: {reason}"),
            Verdict::Unverified(reason) => format!("Unverified: {reason}"),
        }));
        lines.extend((!self.helpers.is_empty()).then(|| format!("Helpers:\n{}", self.helpers.join("\n"))));
        if let Some(JobView { computer, output, plan, usage, folder }) = &self.job {
            lines.push(format!(
                "Computer: {computer}{}",
                folder.as_ref().map(|folder| format!(", in {folder}")).unwrap_or_default()
            ));
            lines.extend(usage.as_ref().map(|usage| format!("Usage: {usage}")));
            lines.extend((!plan.is_empty()).then(|| format!("Plan:\n{}", plan.join("\n"))));
            // An ended command's result holds it.
            let is_news = !output.is_empty()
                && (self.kind == TaskKind::Agent
                    || !matches!(self.state, TaskState::Done | TaskState::Failed));
            lines
                .extend(is_news.then(|| {
                    format!("Output:\n{}", baton_ports::job::tail(output.trim_end(), SHOWN_OUTPUT))
                }));
        }
        lines.extend(self.result.as_ref().map(|result| format!("Result: {result}")));
        lines.join("\n")
    }
}

impl fmt::Display for TaskView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.waiting.as_deref().unwrap_or(state_in_words(self.state));
        write!(f, "Task {}: {} ({}, {state}", self.id, text::line(&self.goal, 80), self.owner)?;
        if self.priority != Urgency::Normal {
            write!(f, ", {} priority", self.priority.word())?;
        }
        if self.ended.is_none() {
            write!(f, ", due {}", self.deadline)?;
        }
        if self.cost > 0.0 {
            write!(f, ", {}", Money::from_dollars(self.cost))?;
        }
        f.write_str(")")
    }
}

/// Where a person can open the thread.
fn link_to(address: &Address) -> Option<String> {
    let encode = |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    let (channel, thread) = (encode(&address.channel), address.thread.as_deref().map(encode));
    let inside = |prefix: &str| thread.as_ref().map(|thread| format!("{prefix}{thread}")).unwrap_or_default();
    Some(match address.platform.as_str() {
        PLATFORM if address.is_direct() => {
            format!("/v1/messages?to={channel}{}&person={}", inside("&thread="), encode(&address.workspace))
        }
        PLATFORM => format!("/v1/messages?to={channel}{}", inside("&thread=")),
        "slack" => format!("https://slack.com/archives/{channel}{}", inside("/p").replace('.', "")),
        "matrix" => format!("https://matrix.to/#/{channel}{}", inside("/")),
        "discord" => {
            let guild = if address.workspace.is_empty() { "@me" } else { &address.workspace };
            format!("https://discord.com/channels/{guild}/{}", thread.unwrap_or(channel))
        }
        "x" => format!("https://x.com/i/status/{}", thread?),
        _ => return None,
    })
}
