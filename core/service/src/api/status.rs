use baton_features::control::Status;
use baton_kernel::error::Result;

use crate::engine::Engine;

impl Engine {
    /// A member is told what has stopped, but none of the causes or notes.
    pub async fn status(&self) -> Result<Status> {
        let mut status = Status::read(&self.runtime, &mut self.runtime.store.read().await?).await?;
        if let Some(person) = self.member() {
            status.keep_from_member(person);
            status.connections.iter_mut().for_each(|connection| connection.problem = None);
        }
        Ok(status)
    }
}
