use baton_features::control::Status;
use baton_kernel::error::Result;

use crate::engine::Engine;

impl Engine {
    /// A member gets the counts and which connections are up, and none of the texts.
    pub async fn status(&self) -> Result<Status> {
        let mut status = Status::read(&self.runtime, &mut self.runtime.store.read().await?).await?;
        if self.member().is_some() {
            status.keep_from_members();
            status.connections.iter_mut().for_each(|connection| connection.problem = None);
        }
        Ok(status)
    }
}
