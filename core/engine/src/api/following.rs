//! Passes a trigger's activity to those who wait for its answer, and to them alone: were each to hear
//! all of it, a turn would cost more with every caller who waits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baton_store::{RunState, TriggerId};
use tokio::sync::mpsc;

use super::Activity;
use crate::runtime::{ACTIVITY_BACKLOG, Runtime};

/// Runs that ours stands behind raise no activity of ours.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Followers(Mutex<HashMap<TriggerId, Vec<mpsc::Sender<Activity>>>>);

pub(super) struct Following {
    activity: mpsc::Receiver<Activity>,
    runtime: Arc<Runtime>,
    trigger: TriggerId,
}

impl Followers {
    /// One who has fallen too far behind misses it, and finds what matters in the store.
    pub fn tell(&self, activity: &Activity) {
        let all = self.lock();
        let tell = |followers: &Vec<mpsc::Sender<Activity>>| {
            for follower in followers {
                follower.try_send(activity.clone()).ok();
            }
        };
        let trigger = match activity {
            Activity::Text { by, .. }
            | Activity::Retract { by }
            | Activity::Status { by, .. }
            | Activity::Tool { by, .. } => Some(by.trigger),
            Activity::Message { message, .. } => message.trigger,
            Activity::Run { state: RunState::Queued | RunState::Running, .. } => None,
            Activity::Run { trigger, .. } => Some(*trigger),
            Activity::Lagged { .. } => return all.values().for_each(tell),
            _ => None,
        };
        if let Some(followers) = trigger.and_then(|trigger| all.get(&trigger)) {
            tell(followers);
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<TriggerId, Vec<mpsc::Sender<Activity>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Following {
    pub fn start(runtime: &Arc<Runtime>, trigger: TriggerId) -> Self {
        let (follower, activity) = mpsc::channel(ACTIVITY_BACKLOG);
        runtime.followers.lock().entry(trigger).or_default().push(follower);
        Self { activity, runtime: runtime.clone(), trigger }
    }

    /// `None` when it is time to look at the store.
    pub async fn next(&mut self) -> Option<Activity> {
        tokio::time::timeout(LOOK_AGAIN, self.activity.recv()).await.ok().flatten()
    }

    pub fn waiting(&mut self) -> Option<Activity> {
        self.activity.try_recv().ok()
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        self.activity.close();
        let mut all = self.runtime.followers.lock();
        let mut followers = all.remove(&self.trigger).unwrap_or_default();
        followers.retain(|follower| !follower.is_closed());
        if !followers.is_empty() {
            all.insert(self.trigger, followers);
        }
    }
}
