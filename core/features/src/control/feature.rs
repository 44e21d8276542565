//! Where control meets the kernel.

use baton_kernel::runtime::Builtin;
use baton_kernel::runtime::{Command, Feature};

use super::help::HELP;
use super::overview::{SPEND, STATUS};
use super::stop::{NEW, STOP};

pub struct ControlFeature;

impl Feature for ControlFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[super::tool::FLEET]
    }

    fn commands(&self) -> &'static [Command] {
        &[STATUS, STOP, NEW, SPEND, HELP]
    }
}
