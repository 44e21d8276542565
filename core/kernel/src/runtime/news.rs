//! What one part of the engine tells the others, in this process and in every other replica alike.

use std::sync::Arc;

use baton_store::{Change, Heard, Listener, Result, RunId, RunState, Topic};
use serde::{Deserialize, Serialize};

use super::Runtime;
use super::remote::{self, Forwarded};
use crate::activity::Activity;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Activity(Box<Activity>),
    /// A worker that holds the run at a lower fence has lost it.
    Fence(RunId, i64),
    Runs,
    Outbox,
    Fetches,
    Timers,
    Computers,
    Replicas,
    /// For whichever replica holds a connection, or from it.
    Remote(Box<Forwarded>),
}

impl News {
    /// All that a commit has to tell.
    pub fn of(changes: impl IntoIterator<Item = Change>) -> Vec<Self> {
        let activity = |activity| Self::Activity(Box::new(activity));
        let mut all = Vec::new();
        for change in changes {
            let news = match change {
                Change::Message(address, message) => activity(Activity::message(&address, *message)),
                Change::Run(run) => {
                    all.push(Self::Fence(run.id, run.fence));
                    all.extend((run.state == RunState::Queued).then_some(Self::Runs));
                    activity(Activity::run(*run))
                }
                Change::Task(task) => activity(Activity::task(*task)),
                Change::Topic(topic) => activity(Activity::Changed { topic }),
                Change::Charged(_) => continue,
                Change::Outbox => Self::Outbox,
                Change::Fetch => Self::Fetches,
                Change::Computers => Self::Computers,
                Change::Timer => Self::Timers,
                Change::Replicas => Self::Replicas,
            };
            if matches!(news, Self::Activity(_)) || all.last() != Some(&news) {
                all.push(news);
            }
        }
        all
    }

    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Runtime {
    /// Acts on news from here or from elsewhere. It does not block.
    pub fn receive(self: &Arc<Self>, news: News) {
        match news {
            News::Activity(activity) => self.announce_here(*activity),
            News::Fence(run, fence) => {
                if let Some((_, cancel)) = self.local().workers.get(&run).filter(|held| held.0 < fence) {
                    cancel.cancel();
                }
            }
            News::Runs => self.signals.runs.send_replace(()),
            News::Outbox => self.signals.outbox.send_replace(()),
            News::Fetches => self.signals.fetches.send_replace(()),
            News::Computers => self.signals.computers.send_replace(()),
            News::Timers => self.signals.timers.send_replace(()),
            News::Replicas => {
                self.signals.replicas.send_replace(());
                self.signals.wake_workers();
            }
            News::Remote(forwarded) => remote::run(self, *forwarded),
        }
    }
}

/// Exchanges news with the other replicas until the store is closed.
pub(crate) async fn keep_in_touch(runtime: Arc<Runtime>, mut listener: Listener) {
    let hearing = async {
        loop {
            match listener.next().await {
                Heard::Line(line) => match serde_json::from_str(&line) {
                    Ok(news) => runtime.receive(news),
                    Err(_) => tracing::debug!("news from another version was passed over"),
                },
                Heard::Gap => drop(runtime.loops.spawn(catch_up(runtime.clone()))),
            }
        }
    };
    tokio::select! {
        () = hearing => {}
        () = runtime.store.keep_telling() => {}
        () = runtime.closed.cancelled() => {}
    }
}

/// Does whatever any missed news could have asked for.
async fn catch_up(runtime: Arc<Runtime>) {
    let topics = Topic::ALL.iter().map(|&topic| Activity::Changed { topic });
    for activity in topics.chain([Activity::Lagged { missed: 0 }]) {
        runtime.announce_here(activity);
    }
    runtime.receive(News::Replicas);
    // Should this fail, such a worker is refused at its next step.
    runtime.stopping.run_until_cancelled(stop_lost_workers(&runtime)).await;
}

async fn stop_lost_workers(runtime: &Arc<Runtime>) -> Result<()> {
    let working: Vec<RunId> = runtime.local().workers.keys().copied().collect();
    for id in working {
        let run = runtime.store.read().await?.run(id).await?;
        runtime.receive(News::Fence(id, run.map_or(i64::MAX, |run| run.fence)));
    }
    Ok(())
}
