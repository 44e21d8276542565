//! What the fleet itself tells a model.

use baton_store::{Body, Result};

use crate::runtime::Step;

impl Step<'_> {
    /// Tells the model something, as the fleet.
    pub async fn add_note(&mut self, note: &str) -> Result<()> {
        let body = Body::User { text: super::note(note), images: Vec::new() };
        self.tx.add_entry(&self.run, None, &body).await.map(drop)
    }
}
