//! Rules, holds and approvals: what stands between a tool call and its tool.
//!
//! `ruling` says what the rules and each `hold` make of a call, `outflow` what the run's label does, `review` has a
//! model read a shell command, and `approval` asks a person, whose yes may last as an `allowance`. `clearance`
//! takes a call through all of them, afresh whenever its run wakes.

pub mod allowance;
pub mod approval;
mod approve_command;
mod clearance;
mod feature;
pub mod hold;
mod hold_command;
mod outflow;
mod preview;
pub mod question;
mod review;
mod ruling;
mod views;

pub use self::approval::Ask;
pub(crate) use self::approval::consent;
pub use self::feature::ApprovalsFeature;
pub(crate) use self::hold::HALT;
pub(crate) use self::hold_command::confirmation;
pub use self::ruling::CallPolicy;
pub use self::views::{HoldView, NewHold};
