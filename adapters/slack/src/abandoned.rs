//! A replica that wakes from a pause abandons its posts, but a request that was about to leave may still do so.
//! Another replica has posted the same by then, so the later copy is taken down.

use std::time::Duration;

use baton_protocol::Delivery;
use tokio::runtime::Handle;

use crate::adapter::Slack;
use crate::api::Failure;
use crate::posting::has_key;

/// For Slack to carry out such a request.
const ARRIVAL: Duration = Duration::from_secs(2);

/// A post on its way. To drop this is to abandon it.
pub struct Attempt<'a>(Option<(&'a Slack, &'a Delivery)>);

impl<'a> Attempt<'a> {
    pub fn begin(slack: &'a Slack, delivery: &'a Delivery) -> Self {
        Self(Some((slack, delivery)))
    }

    pub fn end(mut self) {
        self.0 = None;
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Some((slack, delivery)) = self.0 else { return };
        let (Some(slack), Ok(tasks)) = (slack.this.upgrade(), Handle::try_current()) else { return };
        let delivery = delivery.clone();
        tasks.spawn(async move {
            tokio::time::sleep(ARRIVAL).await;
            if let Err(failure) = remove_copies(&slack, &delivery).await {
                tracing::warn!(?failure, "an abandoned post may have left a second copy");
            }
        });
    }
}

async fn remove_copies(slack: &Slack, delivery: &Delivery) -> Result<(), Failure> {
    let oldest = slack.earliest(delivery);
    let messages = slack.pages_since(&delivery.address, &oldest).all_messages().await?;
    for copy in messages.iter().filter(|it| slack.me.wrote(it) && has_key(it, delivery)).skip(1) {
        slack.remove(&delivery.address, copy.ts.as_str()).await?;
    }
    Ok(())
}
