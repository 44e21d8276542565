//! The tools with which a bot speaks before its turn ends, or gives the thread to another bot.

mod handoff;
mod mail;
mod send;

use baton_kernel::runtime::{Builtin, Feature};

use self::handoff::HANDOFF;
use self::send::SEND;

pub struct MessagingFeature;

impl Feature for MessagingFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[SEND, HANDOFF, mail::MAIL]
    }
}
