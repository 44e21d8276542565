//! Keeps a private file from other places in the time before the fleet has labelled it, and from the programs that
//! were running already.
//!
//! Places take `turns` in the workspace, so whatever changes in a turn is the work of one place. `writes` notes that
//! on disk. A job or a desktop is a `tenant`: it stands still during the turns of others, and what they wrote is
//! hidden from it before it goes on.

mod tenant;
mod turns;
pub(crate) mod writes;

use std::sync::Arc;

use baton_ports::outflow::Limits;

pub(crate) use self::tenant::Tenant;
pub(crate) use self::turns::{Place, Turn, Turns};
use crate::Settings;
use crate::workspace::Workspace;

/// A request that has its turn.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub settings: &'a Settings,
    /// It hides all that the request must not see.
    pub workspace: &'a Workspace,
    pub turn: &'a Arc<Turn>,
    pub limits: &'a Limits,
}
