//! Scripted tools, one of each effect, and the two that the mention agent needs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use baton_config::Bot;
use baton_ports::outflow::Outflow;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Money;
use serde_json::{Value, json};

use super::pulse::{Hold, Pulse, lock};

const TOOLS: [(&str, Effect); 6] = [
    ("browser", Effect::Effectful),
    ("search", Effect::ReadOnly),
    ("browse", Effect::ReadOnly),
    ("label", Effect::Repeatable),
    ("deploy", Effect::Effectful),
    ("shell", Effect::Effectful),
];

/// Unless told otherwise, each is free and at once says `NAME is done`.
#[derive(Clone)]
pub struct Tools {
    scripts: Arc<Mutex<HashMap<String, Script>>>,
    pulse: Pulse,
}

#[derive(Clone, Default)]
struct Script {
    output: Option<ToolOutput>,
    hold: Option<Hold>,
    most: Money,
    calls: Vec<Value>,
}

impl Tools {
    pub(super) fn new(pulse: &Pulse) -> Self {
        Self { scripts: Arc::default(), pulse: pulse.clone() }
    }

    pub fn answer(&self, tool: &str, output: ToolOutput) {
        self.script(tool, |script| script.output = Some(output));
    }

    pub fn hold(&self, tool: &str) -> Hold {
        self.script(tool, |script| script.hold.insert(Hold::default()).clone())
    }

    /// The most that one call can cost.
    pub fn price(&self, tool: &str, dollars: f64) {
        self.script(tool, |script| script.most = Money::from_dollars(dollars));
    }

    /// The arguments of each call that has begun.
    pub fn calls(&self, tool: &str) -> Vec<Value> {
        self.script(tool, |script| script.calls.clone())
    }

    /// For a new version of the fleet.
    pub(super) fn all(&self) -> Vec<Arc<dyn Tool>> {
        self.pulse.send_modify(|vitals| vitals.fleets += 1);
        let fleet = self.pulse.borrow().fleets;
        TOOLS
            .map(|(name, effect)| Arc::new(Scripted { name, effect, fleet, tools: self.clone() }) as _)
            .into()
    }

    fn script<T>(&self, tool: &str, change: impl FnOnce(&mut Script) -> T) -> T {
        change(lock(&self.scripts).entry(tool.to_owned()).or_default())
    }
}

struct Scripted {
    name: &'static str,
    effect: Effect,
    fleet: u64,
    tools: Tools,
}

#[async_trait]
impl Tool for Scripted {
    fn spec(&self) -> ToolSpec {
        let description = format!("Does what {} does.", self.name);
        ToolSpec { name: self.name.to_owned(), description, parameters: json!({ "type": "object" }) }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        let outflow = match self.name {
            "search" => Outflow::Search,
            "browse" => {
                Outflow::Addresses(serde_json::from_value(arguments["urls"].clone()).unwrap_or_default())
            }
            _ => Outflow::None,
        };
        Intent { outflow, ..Intent::new(self.name, arguments.clone(), self.effect) }
    }

    fn worst_case(&self, _arguments: &Value) -> Money {
        self.tools.script(self.name, |script| script.most)
    }

    /// The engine calls this within the transaction that adopts a fleet.
    fn start(&self) {
        self.tools.pulse.send_modify(|vitals| vitals.adopted = self.fleet);
    }

    async fn call(&self, arguments: Value, _context: &ToolContext) -> ToolOutput {
        let Script { output, hold, .. } = self.tools.script(self.name, |script| {
            script.calls.push(arguments);
            script.clone()
        });
        if let Some(hold) = hold {
            hold.wait(&self.tools.pulse).await;
        }
        output.unwrap_or_else(|| ToolOutput::text(format!("{} is done", self.name)))
    }
}
