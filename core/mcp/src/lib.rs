//! The MCP client. However many servers there are, a model sees one tool and a list of names.
//!
//! Each `server` is kept up by a task that does nothing but `supervise` it: `connect`, watch, and
//! start again after a failure.

mod confine;
mod connect;
mod content;
mod listing;
mod login;
mod oauth;
mod process;
mod server;
mod shared;
mod supervise;
mod tool;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use baton_config::Fleet;
use baton_ports::host::WeakHost;
use baton_ports::tool::Tool;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use confine::Folders;
pub use login::Login;
use server::Server;

/// The servers of one engine, across reloads.
pub struct Servers {
    folders: Folders,
    current: Mutex<BTreeMap<String, Arc<Server>>>,
    supervisors: Supervisors,
}

#[derive(Clone, Default)]
struct Supervisors {
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Servers {
    pub fn new(folders: Folders) -> Self {
        Self { folders, current: Mutex::default(), supervisors: Supervisors::default() }
    }

    /// The `mcp` tool for one version of the fleet. Does no I/O. A server whose settings are the same
    /// runs on, and any other ends once the calls under way have.
    pub fn tool(&self, fleet: &Fleet, engine: &WeakHost) -> Arc<dyn Tool> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let servers = fleet.mcp.iter().map(|(name, config)| {
            let kept = current.get(name).filter(|server| server.config() == config).cloned();
            (
                name.clone(),
                kept.unwrap_or_else(|| {
                    Arc::new(Server::new(name, config, engine, &self.folders, &self.supervisors))
                }),
            )
        });
        *current = servers.collect();
        Arc::new(tool::Mcp {
            servers: current.clone(),
            grants: fleet.bots.values().map(|bot| (bot.name.clone(), bot.mcp.clone())).collect(),
            supervisors: self.supervisors.clone(),
        })
    }
}
