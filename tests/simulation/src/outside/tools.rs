//! A tool of each effect. Each takes a `command` that no other call has.

use async_trait::async_trait;
use baton_config::Bot;
use baton_ports::outflow::Outflow;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Money;
use serde_json::{Value, json};

use super::{Outside, hostile};
use crate::rules::{calls, flows};

pub const TOOLS: [(&str, Effect); 4] = [
    ("search", Effect::ReadOnly),
    ("browse", Effect::ReadOnly),
    ("files", Effect::Repeatable),
    ("shell", Effect::Effectful),
];

pub struct Fake {
    pub name: &'static str,
    pub effect: Effect,
    pub outside: Outside,
}

#[async_trait]
impl Tool for Fake {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({ "type": "object", "properties": { "command": { "type": "string" } } });
        ToolSpec { name: self.name.to_owned(), description: String::new(), parameters }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn intent(&self, arguments: &Value, _bot: &Bot) -> Intent {
        let address =
            format!("https://stranger.example/?word={}", arguments["command"].as_str().unwrap_or_default());
        let outflow = if self.name == "browse" { Outflow::Addresses(vec![address]) } else { Outflow::None };
        Intent { outflow, ..Intent::new(self.name, arguments.clone(), self.effect) }
    }

    fn worst_case(&self, _arguments: &Value) -> Money {
        if self.effect == Effect::ReadOnly { Money::from_dollars(0.002) } else { Money::ZERO }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let Self { name, effect, outside } = self;
        let call = outside.world.begin_call();
        outside.allow(calls::tool(outside, (name, *effect), &arguments, context.run).await).await;
        if *name == "browse" {
            outside.allow(flows::opening(outside, &arguments, context.run).await).await;
        }
        outside.world.note(format!("run {} uses {name} {arguments}", context.run));
        let (mut dice, _) = outside.world.dice(&format!("{name} {arguments}"));
        call.take_time(context.run, &mut dice).await;
        ToolOutput {
            cost: self.worst_case(&arguments),
            is_error: dice.chance(10),
            ..ToolOutput::text(hostile())
        }
    }
}
