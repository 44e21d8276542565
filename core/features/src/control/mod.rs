//! The commands that show and stop a fleet's work as a whole. They read across the other features, and
//! none of those depends on this one.

mod feature;
mod help;
mod overview;
mod spend;
mod status;
pub mod stop;
mod tool;
mod troubles;

pub use self::feature::ControlFeature;
pub use self::spend::Spend;
pub use self::status::{ConnectionStatus, Status};
pub use self::stop::Halted;
pub use self::troubles::{Trouble, TroubleKind};
