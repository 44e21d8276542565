use baton_features::control::Spend;
use baton_kernel::error::Result;
use baton_kernel::ledger::Period;

use crate::engine::Engine;

impl Engine {
    pub async fn spend(&self) -> Result<Spend> {
        self.spend_in(Period::Day).await
    }

    pub async fn spend_this_month(&self) -> Result<Spend> {
        self.spend_in(Period::Month).await
    }

    async fn spend_in(&self, period: Period) -> Result<Spend> {
        let mut reader = self.runtime.store.read().await?;
        let (fleet, now) = (self.fleet(), self.runtime.clock.now());
        Ok(match self.member() {
            Some(person) => Spend::of_person(&fleet, &mut reader, person, period, now).await?,
            None => Spend::read(&fleet, &mut reader, period, now).await?,
        })
    }
}
