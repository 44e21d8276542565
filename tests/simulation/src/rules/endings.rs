//! Each wait has its timer, and each ending commits together with the telling of it.

use baton_store::{Cause, Message, Run, RunState, Source, Task, ThreadId, Timer, Tx};

use super::books::{Books, News};
use super::{Broken, ensure, words};
use crate::world::World;

pub async fn check(world: &World, tx: &mut Tx, books: &Books, news: &News) -> Result<(), Broken> {
    for run in &news.ended_runs {
        let Run { id, bot, cause, state, reason, .. } = run;
        let is_told = is_run_told(world, books, news, run);
        ensure!(
            Ending,
            is_told,
            "run {id} of {bot} ({cause:?}) is {state:?} ({reason:?}), and nobody is told"
        );
        if *state == RunState::Done && !matches!(cause, Cause::Compact) {
            let is_read = tx.unread_inputs(*id).await?.iter().all(|input| input.message.is_none());
            ensure!(Stored, is_read, "run {id} is done, and never read a message that it was given");
        }
    }
    for task in &news.ended_tasks {
        let is_told = is_task_told(tx, books, news, task).await?;
        ensure!(Ending, is_told, "task {} has ended ({:?}), and nobody is told", task.id, task.ending);
    }
    for approval in &news.ended_approvals {
        let names = ["Approval {} is", "Approval {} was", "(approval {})"];
        let names = names.map(|name| name.replace("{}", &approval.id.to_string()));
        let is_told = news.messages.iter().any(|it| names.iter().any(|name| it.text.contains(name)));
        ensure!(Ending, is_told, "approval {} is {:?}, and nobody is told", approval.id, approval.state);
    }
    deadlines(tx, books).await
}

fn is_run_told(world: &World, books: &Books, news: &News, run: &Run) -> bool {
    let witness = &world.state().witness;
    let is_its = |word: &str| witness.words.get(word).is_some_and(|(writer, _)| *writer == run.id);
    let has_spoken = || {
        let mut here = books.said().filter(|it| it.thread == run.thread && it.source == Source::Bot);
        here.any(|message| words(&message.text).any(is_its))
    };
    let reason = run.reason.as_deref().unwrap_or_default();
    let mut notices = by_code(news, run.thread);
    match (&run.cause, run.state) {
        (Cause::Compact | Cause::Warm, _) => true,
        // Its task has ended too, or has passed to another run.
        (Cause::Task { task } | Cause::Verify { task }, _) => {
            books.tasks[task].ending.is_some() || books.tasks[task].run != Some(run.id)
        }
        (Cause::TaskEnded { task }, _) => {
            // Code posts it while a slow bot is still at work.
            let reports = || books.said().filter(|it| it.thread == run.thread && it.source != Source::Bot);
            let is_posted = |task| reports().any(|it| it.text.starts_with(&format!("Task {task} ")));
            has_spoken() || run.progress.also_ended.iter().chain([task]).all(is_posted)
        }
        (_, RunState::Failed) => notices.any(|it| it.text.contains(reason)),
        // Whoever deleted their question waits for nothing.
        (_, RunState::Stopped) => notices.next().is_some() || reason.contains("deleted"),
        (Cause::Routine { .. }, _) => true,
        _ => has_spoken() || run.progress.promised,
    }
}

async fn is_task_told(tx: &mut Tx, books: &Books, news: &News, task: &Task) -> Result<bool, Broken> {
    let id = task.id.to_string();
    if task.parent.is_some() {
        let Some(waiting) = books.open_runs().find(|run| Some(run.id) == task.creator) else {
            return Ok(true);
        };
        let mut notes = tx.inputs(waiting.id).await?.into_iter().filter_map(|input| input.note);
        return Ok(notes.any(|note| note.render().contains(&format!("Task {id} ("))));
    }
    let names_it = |text: &str| words(text).any(|word| word == id) || text.contains("more tasks");
    let is_woken_for_it = |run: &Run| {
        run.cause == Cause::TaskEnded { task: task.id } || run.progress.also_ended.contains(&task.id)
    };
    Ok(news.begun_runs.iter().any(is_woken_for_it)
        || by_code(news, task.thread).any(|message| names_it(&message.text)))
}

fn by_code(news: &News, thread: ThreadId) -> impl Iterator<Item = &Message> {
    let by_code = |message: &Message| matches!(message.source, Source::Notice | Source::Report);
    news.messages.iter().filter(move |message| message.thread == thread && by_code(message))
}

async fn deadlines(tx: &mut Tx, books: &Books) -> Result<(), Broken> {
    let runs = books.open_runs().filter(|run| run.state == RunState::Waiting).map(|run| Timer::Run(run.id));
    let tasks = books.tasks.values().filter(|it| it.ended_at.is_none()).map(|it| Timer::Deadline(it.id));
    let asked = books.approvals.values().filter(|it| it.ended_at.is_none()).map(|it| Timer::Approval(it.id));
    let gathered =
        books.tasks.values().filter(|it| it.brief.is_untold).map(|it| Timer::Endings(it.trigger_id));
    let mut wanted: Vec<Timer> = runs.chain(tasks).chain(asked).chain(gathered).collect();
    while !wanted.is_empty() {
        let alarm = tx.take_due_timer().await?;
        ensure!(Ending, alarm.is_some(), "these have no timer: {wanted:?}");
        wanted.retain(|wanted| Some(wanted) != alarm.as_ref());
    }
    Ok(())
}
