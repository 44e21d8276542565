//! Who has each screen.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::{Action, Failure, Holder, Input, Result};

const PERSON_IDLE: Duration = Duration::from_secs(10 * 60);

pub(super) struct Leases {
    job_idle: Duration,
    screens: HashMap<String, Lease>,
}

struct Lease {
    job: String,
    holder: Holder,
    until: Instant,
}

impl Leases {
    pub fn new(job_idle: Duration) -> Self {
        Self { job_idle, screens: HashMap::new() }
    }

    pub fn claim(&mut self, screen: &str, job: &str, action: &Action, now: Instant) -> Result<()> {
        self.screens.retain(|_, lease| lease.until > now);
        let held = self.screens.get(screen).map(|lease| (lease.holder, lease.job == job));
        let holder = match (action, held) {
            // A viewer left open keeps asking for the view, so that alone does not keep the screen.
            (Action::View, Some((Holder::Person, true))) => return Ok(()),
            (Action::Input(Input::Done), Some((Holder::Person, true))) => Holder::Job,
            (Action::Input(_), Some((Holder::Person, true))) => Holder::Person,
            (Action::View | Action::Input(_), _) => return Err(Failure::NotHandedOver),
            (_, Some((holder, false))) => return Err(Failure::Busy(holder)),
            (Action::HandOver | Action::StartRecording, _) => Holder::Person,
            (Action::StopRecording, _) => Holder::Job,
            (_, Some((Holder::Person, true))) => return Err(Failure::Busy(Holder::Person)),
            _ => Holder::Job,
        };
        let until = now + if holder == Holder::Person { PERSON_IDLE } else { self.job_idle };
        self.screens.insert(screen.into(), Lease { job: job.into(), holder, until });
        Ok(())
    }

    pub fn release(&mut self, job: &str) {
        self.screens.retain(|_, lease| lease.job != job || lease.holder == Holder::Person);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screen_has_one_holder_until_it_is_released_or_left_idle() {
        let (mut leases, start) = (Leases::new(Duration::from_secs(60)), Instant::now());
        let busy = |holder| Err(Failure::Busy(holder));
        for (second, job, action, expected) in [
            (0, "a", Action::Back, Ok(())),
            (1, "a", Action::View, Err(Failure::NotHandedOver)),
            (59, "b", Action::HandOver, busy(Holder::Job)),
            (60, "b", Action::HandOver, Ok(())),
            (61, "b", Action::Back, busy(Holder::Person)),
            (62, "a", Action::View, Err(Failure::NotHandedOver)),
            (659, "b", Action::View, Ok(())),
            (660, "a", Action::Back, Ok(())),
        ] {
            let now = start + Duration::from_secs(second);
            assert_eq!(leases.claim("scout", job, &action, now), expected, "at {second}");
        }
        leases.release("a");
        assert_eq!(leases.claim("scout", "b", &Action::Back, start), Ok(()));
    }
}
