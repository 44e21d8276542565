//! Passes a trigger's activity to those who wait for its answer, and to them alone: were each to hear
//! all of it, a turn would cost more with every caller who waits.

use std::sync::Arc;
use std::time::Duration;

use baton_kernel::activity::Activity;
use baton_kernel::runtime::{ACTIVITY_BACKLOG, Runtime};
use baton_store::TriggerId;
use tokio::sync::mpsc;

/// Runs that ours stands behind raise no activity of ours.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(super) struct Following {
    activity: mpsc::Receiver<Activity>,
    runtime: Arc<Runtime>,
    trigger: TriggerId,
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
