//! Holds, which every member can see, and halting the fleet.

use baton_features::approvals::{HoldView, NewHold, hold};
use baton_features::control::{Halted, stop};
use baton_kernel::error::Result;

use crate::engine::Engine;

impl Engine {
    pub async fn holds(&self) -> Result<Vec<HoldView>> {
        Ok(self.runtime.store.read().await?.holds().await?.into_iter().map(HoldView::of).collect())
    }

    pub async fn place_hold(&self, new: NewHold) -> Result<HoldView> {
        let mut tx = self.runtime.begin("hold").await?;
        let hold = hold::place(&mut tx, &self.caller, new).await?;
        tx.commit().await?;
        Ok(HoldView::of(hold))
    }

    pub async fn release_hold(&self, name: &str) -> Result<HoldView> {
        let mut tx = self.runtime.begin("hold").await?;
        let hold = hold::release(&mut tx, &self.caller, Some(name)).await?;
        tx.commit().await?;
        Ok(HoldView::of(hold))
    }

    /// As `!stop all`.
    pub async fn halt(&self) -> Result<Halted> {
        let mut tx = self.runtime.begin("hold").await?;
        let halted = stop::fleet(&mut tx, &self.caller).await?;
        tx.commit().await?;
        Ok(halted)
    }
}
