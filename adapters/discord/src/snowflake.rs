//! Discord's ids are numbers that begin with the time at which they were made.

use std::num::NonZeroU64;

use baton_protocol::Time;

use crate::rest::Failure;

/// The first moment of 2015.
const EPOCH_MILLIS: i64 = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;

pub(crate) fn parse<T: From<NonZeroU64>>(text: &str) -> Result<T, Failure> {
    text.parse::<NonZeroU64>()
        .map(T::from)
        .map_err(|_| Failure::refused(format!("{text:?} is not a Discord id")))
}

/// An id below all those made from `time` on.
pub(crate) fn before(time: Time) -> u64 {
    let millis = u64::try_from(time.millis().saturating_sub(EPOCH_MILLIS)).unwrap_or(0);
    millis.saturating_mul(1 << TIME_SHIFT).saturating_sub(1)
}

pub(crate) fn time(id: u64) -> Time {
    Time::from_millis(EPOCH_MILLIS + (id >> TIME_SHIFT).cast_signed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_tells_its_time() {
        let id = 175_928_847_299_117_063;
        assert_eq!(time(id).to_string(), "2016-04-30T11:18:25Z");
        assert!(before(time(id)) < id);
    }
}
