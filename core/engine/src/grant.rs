//! What a run may use. Its tool list is built from this, and nothing else.

use std::collections::BTreeSet;

use baton_config::{Bot, BotKind, Role};
use baton_store::{Cause, Grant, Task, TaskKind};

use crate::builtin::Builtin;
use crate::crew::Crew;
use crate::routine::Known;
use crate::tool::{Effect, ToolSpec};

/// All runs go round the same loop. This says whom one works for, and how it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Job {
    pub serves: Serves,
    pub ends: Ends,
}

/// Where a run's last word goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Serves {
    /// To the thread, where a person is waiting.
    Person,
    /// To whoever waits on its task. It is a named bot, with its own instructions.
    Task,
    /// The same, but it has its goal and the tools asked for, and nothing else.
    Parent,
    /// To its routine's history, and to the thread only with `report: always`.
    Routine,
}

/// What a run ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ends {
    Text,
    /// The mention agent's short, checked answer.
    Answer,
    /// A research panel's checked report.
    Report,
    Verdict,
}

impl Job {
    /// `task` is the one that `cause` names.
    pub fn of(cause: &Cause, task: Option<&Task>, bot: &Bot) -> Self {
        let own_way = match bot.kind {
            BotKind::Assistant => Ends::Text,
            BotKind::Mention => Ends::Answer,
            BotKind::Research => Ends::Report,
        };
        let (serves, ends) = match (cause, task.map(|task| task.kind)) {
            (Cause::Verify { .. }, _) => (Serves::Task, Ends::Verdict),
            (Cause::Task { .. }, Some(TaskKind::Helper | TaskKind::Panelist)) => (Serves::Parent, Ends::Text),
            (Cause::Task { .. }, Some(TaskKind::Research)) => (Serves::Parent, Ends::Report),
            (Cause::Task { .. }, _) => (Serves::Task, own_way),
            (Cause::Routine { .. }, _) => (Serves::Routine, own_way),
            _ => (Serves::Person, own_way),
        };
        Self { serves, ends }
    }
}

/// What bears on a grant, besides the bot's own settings.
pub(crate) struct Standing {
    pub role: Role,
    pub job: Job,
    pub holds_baton: bool,
    /// The platform allows one reply and nothing else.
    pub one_reply: bool,
}

pub(crate) fn grant(crew: &Crew, bot: &Bot, standing: &Standing) -> Grant {
    let &Standing { role, job, holds_baton, one_reply } = standing;
    let member = role > Role::Guest;
    let listed = |name: &str| bot.tools.iter().any(|tool| tool == name);
    // A panel cannot cite what it cannot open.
    let for_research = ["search", "browse"].into_iter().filter(|_| listed("research"));
    let outside =
        bot.tools.iter().map(String::as_str).chain(for_research).filter(|name| {
            crew.tools.get(*name).is_some_and(|tool| member || tool.effect() == Effect::ReadOnly)
        });
    // Work that ends later needs someone who can be told later.
    let may_promise = member && !one_reply && job.ends == Ends::Text;
    let builtin = Builtin::ALL.iter().filter(|builtin| match builtin {
        Builtin::Answer => match job.ends {
            Ends::Answer | Ends::Report => true,
            // What a small model reports of a page is checked too.
            Ends::Text => {
                crew.is_small(bot) && listed("browse") && matches!(job.serves, Serves::Person | Serves::Task)
            }
            Ends::Verdict => false,
        },
        Builtin::AskSecret => member && listed(builtin.name()),
        Builtin::Panel => job.ends == Ends::Report,
        Builtin::Verdict => job.ends == Ends::Verdict,
        Builtin::Send => {
            job.serves != Serves::Parent && matches!(job.ends, Ends::Text | Ends::Report) && !one_reply
        }
        Builtin::Skill => crate::skill::may_have(bot),
        Builtin::DraftSkill => member && listed(builtin.name()),
        Builtin::Configure => may_promise && job.serves == Serves::Person && listed("configure"),
        Builtin::Handoff => holds_baton && !one_reply,
        Builtin::Delegate | Builtin::FollowUp | Builtin::Research => may_promise && listed(builtin.name()),
        // Otherwise a routine could breed.
        Builtin::Routines => may_promise && job.serves == Serves::Person && listed("routines"),
        // A helper knows its goal and nothing else.
        Builtin::Recall => job.serves != Serves::Parent && listed("recall"),
        Builtin::Remember => member && job.serves != Serves::Parent && listed("remember"),
        Builtin::ReadOn => job.serves == Serves::Routine || outside.clone().any(may_overflow),
        Builtin::Board => {
            may_promise && ["board", "delegate", "follow_up", "research"].into_iter().any(listed)
        }
    });
    let tools = outside.clone().chain(builtin.map(|builtin| builtin.name())).map(str::to_owned).collect();
    Grant { tools, whole_board: may_promise && listed("board") && job.serves != Serves::Parent }
}

/// Whether a tool's output may be too long for the prompt. `search` and `browse` fit theirs themselves.
fn may_overflow(tool: &str) -> bool {
    Builtin::named(tool).is_none() && !["search", "browse"].contains(&tool)
}

/// Keeps the tools `asked` for, and those that come with the job itself.
pub(crate) fn narrow(mut grant: Grant, asked: &BTreeSet<String>) -> Grant {
    let gives_out_tasks = ["delegate", "follow_up", "research"].iter().any(|tool| asked.contains(*tool));
    grant.tools.retain(|tool| match Builtin::named(tool) {
        Some(Builtin::Board) if gives_out_tasks => true,
        Some(Builtin::ReadOn) => asked.iter().any(|tool| may_overflow(tool)),
        Some(builtin) if !builtin.is_granted() => true,
        _ => asked.contains(tool),
    });
    grant.whole_board &= asked.contains("board");
    grant
}

/// A routine narrows all that its own bot does in the chain. One that is gone leaves it nothing.
pub(crate) fn for_routine(grant: Grant, routine: Option<&Known>) -> Grant {
    // Its events may be too long, whatever its tools.
    let read_on = grant.tools.get(Builtin::ReadOn.name()).cloned();
    let mut grant = match routine.map_or(Some(&Vec::new()), |known| known.routine.tools.as_ref()) {
        Some(tools) => narrow(grant, &tools.iter().cloned().collect()),
        None => grant,
    };
    grant.tools.remove(Builtin::Routines.name());
    grant.tools.extend(read_on);
    grant
}

/// The tools of `grant` that can be asked for by name.
pub(crate) fn lendable(grant: &Grant) -> BTreeSet<String> {
    let by_grant = |tool: &&String| match Builtin::named(tool) {
        Some(Builtin::Board) => grant.whole_board,
        Some(Builtin::Configure | Builtin::Recall | Builtin::Remember | Builtin::Routines) => false,
        builtin => builtin.is_none_or(Builtin::is_granted),
    };
    grant.tools.iter().filter(by_grant).cloned().collect()
}

pub(crate) fn intersect(first: &Grant, second: &Grant) -> Grant {
    let tools = first.tools.intersection(&second.tools).cloned().collect();
    Grant { tools, whole_board: first.whole_board && second.whole_board }
}

/// Sorted by name, so that the prompt's prefix is stable.
pub(crate) fn specs(crew: &Crew, grant: &Grant) -> Vec<ToolSpec> {
    let spec = |name: &String| match Builtin::named(name) {
        Some(builtin) => Some(builtin.spec(grant)),
        None => crew.tools.get(name).map(|tool| tool.spec()),
    };
    grant.tools.iter().filter_map(spec).collect()
}
