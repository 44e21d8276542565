//! Loading a fleet's files, and putting edits in force.
//!
//! The folder is polled. Unlike file events, that also works on network and container mounts, and
//! notices a rotated `${file:…}` secret wherever it lies.

use std::time::Duration;

use anyhow::{Result, anyhow};
use baton_config::{Environment, Loaded, Problems, Source};
use baton_engine::Engine;

use crate::flags::FleetFlag;

const POLL: Duration = Duration::from_millis(500);

type Reading = Result<Source, Problems>;

pub struct Files {
    pub loaded: Loaded,
    flag: FleetFlag,
    environment: Environment,
    reading: Reading,
}

impl Files {
    pub fn load(flag: &FleetFlag, environment: Environment) -> Result<Self> {
        // Fixed now, so that a folder that is away for a moment is not replaced by the starter fleet.
        let flag = FleetFlag { given: flag.folder().map(Into::into) };
        let reading = flag.source();
        let loaded = validate(&reading, &environment);
        let loaded = loaded.map_err(|problems| anyhow!("the fleet was not loaded\n{problems}"))?;
        Ok(Self { loaded, flag, environment, reading })
    }

    pub(super) async fn watch(self, engine: Engine) {
        let Self { flag, environment, reading, .. } = self;
        if flag.given.is_none() {
            return tracing::info!("this is the built-in starter fleet; `baton init` writes one to edit");
        }
        let mut edits = Edits { seen: reading, settled: true };
        loop {
            tokio::time::sleep(POLL).await;
            let flag = flag.clone();
            let Ok(reading) = tokio::task::spawn_blocking(move || flag.source()).await else { return };
            if let Some(edited) = edits.notice(reading) {
                let loaded = validate(edited, &environment);
                engine.reload(loaded.map(|loaded| loaded.fleet).map_err(|problems| problems.to_string()));
            }
        }
    }
}

fn validate(reading: &Reading, environment: &Environment) -> Result<Loaded, Problems> {
    let loaded = baton_config::load(reading.as_ref().map_err(Clone::clone)?, environment)?;
    for warning in &loaded.warnings {
        tracing::warn!("{warning}");
    }
    Ok(loaded)
}

/// An editor saves by truncating or moving a file and then writing it, and the states in between
/// can be valid fleets. So an edit counts once two readings in a row agree.
struct Edits<T> {
    seen: T,
    settled: bool,
}

impl<T: PartialEq> Edits<T> {
    fn notice(&mut self, reading: T) -> Option<&T> {
        let was_settled = std::mem::replace(&mut self.settled, reading == self.seen);
        self.seen = reading;
        (self.settled && !was_settled).then_some(&self.seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_written_save_is_never_loaded() {
        let mut edits = Edits { seen: "old", settled: true };
        let readings = ["old", "", "ne", "new", "new", "new"];
        let loaded = readings.map(|reading| edits.notice(reading).copied());
        assert_eq!(loaded, [None, None, None, None, Some("new"), None]);
    }
}
