//! The tools that work on a bot's computer.
use std::sync::Arc;

mod browser;
mod desktop;
mod files;
mod shell;
mod skills;

use baton_config::Computer;
use baton_ports::tool::{Tool, ToolContext};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Failure, Hub, Owned};
pub(crate) use browser::Browser;
pub(crate) use files::Files;
pub(crate) use shell::Shell;

/// Models often write `null` for an argument that they mean to leave out.
fn parse<T: DeserializeOwned>(mut arguments: Value) -> Result<T, Failure> {
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(arguments).map_err(|error| format!("Wrong arguments: {error}.").into())
}

fn owned(hub: &Hub, computer: &Computer, context: &ToolContext) -> Result<Vec<Owned>, Failure> {
    Ok(Owned::on(&hub.engine()?.fleet(), &computer.name, context.bot.as_str()))
}

impl Hub {
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![
            Arc::new(Browser(self.clone())),
            Arc::new(desktop::Desktop(self.clone())),
            Arc::new(Files(self.clone())),
            Arc::new(Shell(self.clone())),
        ]
    }
}
