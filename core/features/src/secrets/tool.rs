//! `ask_secret`: has a person enter a secret in a form, and waits for that.

use baton_config::secret_name;
use baton_kernel::runtime::builtin::parse;
use baton_kernel::runtime::{Builtin, Done, Refusal, Step, StepExit};
use baton_ports::text;
use baton_store::{SecretAskState, ToolCall, Wait};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ask::{self, Wanted};
use super::hosts;

const WHY_CHARS: usize = 300;
pub(super) const ASK_SECRET: Builtin = Builtin {
    goes_last: true,
    ..Builtin::new(
        ask::TOOL,
        |_| spec(),
        |it| it.is_member() && it.lists(ask::TOOL),
        |step, _, call, arguments| Box::pin(run(step, call, arguments)),
    )
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    name: Option<String>,
    hosts: Vec<String>,
    shell: bool,
    why: String,
    replace: bool,
}

fn spec() -> (&'static str, Value) {
    let parameters = json!({
        "type": "object",
        "properties": {
            "name": { "type": "string" },
            "hosts": { "type": "array", "items": { "type": "string" }, "description": "Where it will be sent" },
            "shell": { "type": "boolean", "description": "A shell needs it" },
            "why": { "type": "string" },
            "replace": { "type": "boolean", "description": "The one you have no longer works" },
        },
    });
    let description = "Get a password or key from a person through a private form; never ask for one in chat. \
                       You never see it: write {{secret:NAME}} in its place. With no name, lists yours.";
    (description, parameters)
}

async fn run(step: &mut Step<'_>, call: &ToolCall, arguments: Value) -> Result<Done, Refusal> {
    let Arguments { name, hosts, shell, why, replace } = parse(arguments)?;
    let Some(name) = name else { return Ok(Done::ok(super::held_by(step.tx, &step.run.bot).await?)) };
    let name = secret_name(&name).map_err(|problem| format!("`name` {problem}."))?;
    let hosts = hosts::tidy(&hosts).map_err(|problem| format!("`hosts` {problem}."))?;
    let ready = Done::ok(format!("You have it. Write {{{{secret:{name}}}}} where it belongs."));

    // A call's id is unique only within its reply.
    let key = format!("{}/{}", step.run.progress.steps, call.id);
    let asked = match step.tx.secret_ask_of(step.run.id, &key).await? {
        Some(asked) => asked,
        None => {
            let held = step.tx.secrets_of(&step.run.bot).await?;
            if !replace && held.iter().any(|it| it.name == name && ask::reaches(it, &hosts, shell)) {
                return Ok(ready);
            }
            if hosts.is_empty() && !shell {
                return Err("Give `hosts`, the sites that it is for, or `shell`.".to_owned().into());
            }
            ask::open(step, &key, Wanted { name, hosts, shell, why: text::line(&why, WHY_CHARS) }).await?
        }
    };
    match asked.state {
        SecretAskState::Given => Ok(ready),
        SecretAskState::Declined => {
            Err("It was declined. Go on without it, and do not ask again.".to_owned().into())
        }
        SecretAskState::Open if step.tx.now() >= asked.deadline => {
            Err("Nobody entered it in time, and the link has expired. Say what is left undone."
                .to_owned()
                .into())
        }
        SecretAskState::Open => Err(StepExit::Wait(Wait::Secret, asked.deadline).into()),
    }
}
