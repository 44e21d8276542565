//! What people and bots do to tasks. Commands, the API and the `board` tool all come through here.

use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_kernel::error::{Error, Result};
use baton_kernel::people;
use baton_kernel::runtime::EngineTx;
use baton_ports::text;
use baton_protocol::Name;
use baton_store::{Owner, Requester, Task, TaskEnding, TaskId, TaskKind, Trigger, Urgency};
use serde::{Deserialize, Serialize};

use super::ending::{Telling, end, stop_children};
use super::owner::{priority, start, withdraw};
use super::{accepts, check_circle, check_same_thread, deadline, draft};

/// People take longer than `limits.task_deadline` allows a bot.
const PERSON_DEADLINE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
pub(super) const MESSAGE_BYTES: usize = 8 * 1024;

/// Who is acting: a person, or a bot on their behalf.
pub struct Actor<'a> {
    pub person: &'a Requester,
    pub bot: Option<&'a Name>,
    /// The outside text that the bot has read.
    pub outside: Option<String>,
}

/// What is to be set on a task. All is optional.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskChange {
    /// A bot, or someone in `people`.
    pub owner: Option<String>,
    pub priority: Option<Urgency>,
    /// A duration from now, or an RFC 3339 time.
    pub deadline: Option<String>,
    /// The tasks that must end before this one starts.
    pub after: Vec<TaskId>,
}

impl<'a> Actor<'a> {
    pub fn person(person: &'a Requester) -> Self {
        Self { person, bot: None, outside: None }
    }

    pub(super) fn name(&self) -> String {
        self.bot.map_or_else(|| self.person.name.clone(), ToString::to_string)
    }

    /// Steering a task borrows its requester's trust, and a DM's tasks are that person's own.
    pub async fn reaches(&self, tx: &mut EngineTx, task: &Task) -> baton_store::Result<bool> {
        let theirs = tx.trigger(task.trigger_id).await?.requester;
        let role = people::role_now(&tx.snapshot.fleet, self.person);
        let owns = task.owner == Owner::Person(self.person.person.clone());
        let private = tx.thread(task.thread).await?.address.is_direct();
        Ok(role == Role::Admin
            || owns
            || theirs.person == self.person.person
            || (role >= theirs.role && !private))
    }

    pub(super) async fn task(&self, tx: &mut EngineTx, id: TaskId) -> Result<Task> {
        let task = tx.task(id).await?.ok_or_else(|| super::not_found(id))?;
        if !self.reaches(tx, &task).await? {
            return Err(Error::invalid("id", "names a task that only its requester or an admin may change"));
        }
        Ok(task)
    }

    pub async fn open_task(&self, tx: &mut EngineTx, id: TaskId) -> Result<Task> {
        let task = self.task(tx, id).await?;
        match task.ending {
            Some(ending) => {
                Err(Error::invalid("id", format!("names a task that has ended ({})", ending.word())))
            }
            None => Ok(task),
        }
    }

    /// `task` comes from [`draft`], or from a step.
    pub async fn add(&self, tx: &mut EngineTx, mut task: Task, change: &TaskChange) -> Result<Task> {
        if task.goal.is_empty() {
            return Err(Error::invalid("goal", "is empty"));
        }
        if let Some(owner) = &change.owner {
            task.owner = self.owner(&tx.snapshot.fleet, owner, &task, self.person.role)?;
        }
        if matches!(task.owner, Owner::Person(_)) && task.parent.is_none() {
            task.deadline = tx.now() + PERSON_DEADLINE;
        }
        task.brief.outside.clone_from(&self.outside);
        let waiting = task.parent;
        self.apply(tx, &mut task, waiting, change).await?;
        let mut task = tx.add_task(&task).await?;
        for prerequisite in &change.after {
            tx.add_prerequisite(task.id, *prerequisite).await?;
        }
        start(tx, &mut task).await?;
        Ok(task)
    }

    /// A task that this person starts off with themselves as its owner.
    pub fn draft(&self, tx: &EngineTx, trigger: &Trigger, goal: &str) -> Task {
        draft(tx, trigger, TaskKind::Assigned, goal, Owner::Person(self.person.person.clone()))
    }

    /// Changes nothing unless all of the change is possible.
    pub async fn change(&self, tx: &mut EngineTx, mut task: Task, change: &TaskChange) -> Result<Task> {
        let trigger = tx.trigger(task.trigger_id).await?;
        let owner = change
            .owner
            .as_ref()
            .map(|owner| self.owner(&tx.snapshot.fleet, owner, &task, trigger.requester.role));
        let owner = owner.transpose()?.filter(|owner| *owner != task.owner);
        let waiting = Some(task.id);
        self.apply(tx, &mut task, waiting, change).await?;
        let started = task.run.is_some()
            || matches!(task.kind, TaskKind::FollowUp | TaskKind::Computer | TaskKind::Job);
        if !change.after.is_empty() && started && owner.is_none() {
            return Err(Error::invalid("after", "comes too late: the task has started"));
        }
        for prerequisite in &change.after {
            tx.add_prerequisite(task.id, *prerequisite).await?;
        }
        let Some(owner) = owner else {
            tx.save_task(&task).await?;
            if let Some(mut run) = tx.open_run(task.run).await? {
                run.priority = priority(&trigger, task.urgency);
                tx.save_run(&run).await?;
            }
            return Ok(task);
        };
        let why = format!("{} gave the task to {owner}", self.name());
        withdraw(tx, &task, &why).await?;
        stop_children(tx, task.id, &why).await?;
        task.earlier_owners.push(std::mem::replace(&mut task.owner, owner));
        (task.kind, task.run, task.result) = (TaskKind::Assigned, None, None);
        task.brief.assigned_by = self.bot.cloned();
        tx.save_task(&task).await?;
        start(tx, &mut task).await?;
        Ok(task)
    }

    pub async fn close(
        &self,
        tx: &mut EngineTx,
        task: Task,
        ending: TaskEnding,
        note: &str,
        telling: Telling,
    ) -> Result<()> {
        let result = format!("Closed by {}. {}", self.name(), text::clip(note, MESSAGE_BYTES));
        Ok(end(tx, task, ending, result.trim(), telling).await?)
    }

    /// Sets the priority and the deadline, and checks `after`. Stores nothing.
    async fn apply(
        &self,
        tx: &mut EngineTx,
        task: &mut Task,
        waiting: Option<TaskId>,
        change: &TaskChange,
    ) -> Result<()> {
        let wrong = |field, problem: String| Error::invalid(field, format!("is wrong. {problem}"));
        task.urgency = change.priority.unwrap_or(task.urgency);
        if let Some(written) = &change.deadline {
            let now = tx.now_for(self.person);
            task.deadline = deadline(written, now).map_err(|problem| wrong("deadline", problem))?;
            let parent = tx.task(task.parent.unwrap_or_default()).await?;
            if let Some(Task { id, deadline, .. }) = parent.filter(|parent| task.deadline > parent.deadline) {
                return Err(wrong(
                    "deadline",
                    format!("It is part of task {id}, which is due at {}.", now.with(deadline)),
                ));
            }
        }
        check_circle(tx, waiting, &change.after).await?.map_err(|problem| wrong("after", problem))?;
        if self.bot.is_some() {
            check_same_thread(tx, task, &change.after).await?.map_err(|problem| wrong("after", problem))?;
        }
        Ok(())
    }

    /// `role` is that of the task's requester, which caps whoever works on it.
    fn owner(&self, fleet: &Fleet, name: &str, task: &Task, role: Role) -> Result<Owner> {
        if matches!(task.kind, TaskKind::FollowUp | TaskKind::Panelist | TaskKind::Research) {
            return Err(Error::invalid("owner", "cannot be changed for a follow-up or a research panel"));
        }
        if matches!(task.kind, TaskKind::Job | TaskKind::Agent) {
            return Err(Error::invalid(
                "owner",
                "cannot be changed for a command or a coding agent's session",
            ));
        }
        if task.kind == TaskKind::Computer {
            return Err(Error::invalid("owner", "cannot be changed for a call that waits for a computer"));
        }
        let willing = fleet
            .bots
            .values()
            .filter(|bot| accepts(fleet, bot.name.as_str(), self.bot) && people::may_talk_to(bot, role));
        let humans = fleet.people.keys().chain([&self.person.person]).cloned();
        let mut owners: Vec<Owner> =
            willing.map(|bot| Owner::Bot(bot.name.clone())).chain(humans.map(Owner::Person)).collect();
        owners.dedup();
        let wanted = match name.trim().trim_start_matches('@') {
            "me" if !fleet.people.contains_key("me") => {
                self.bot.map_or(self.person.person.as_str(), |bot| bot.as_str())
            }
            "admin" => fleet.sole_admin().unwrap_or("admin"),
            name => name,
        };
        let found = owners.iter().find(|owner| owner.to_string().eq_ignore_ascii_case(wanted)).cloned();
        found.ok_or_else(|| {
            let names: Vec<String> = owners.iter().map(ToString::to_string).collect();
            Error::invalid(
                "owner",
                format!("cannot be {:?}. Choose one of: {}", text::line(name, 60), names.join(", ")),
            )
        })
    }
}
