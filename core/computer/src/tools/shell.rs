//! `shell`.

use std::time::Duration;

use async_trait::async_trait;
use baton_config::{Bot, format_duration, format_size};
use baton_ports::computer::{Touch, Trace};
use baton_ports::host::Destination;
use baton_ports::outflow::{ANY_SITE, Outflow, site};
use baton_ports::tool::Caution;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{owned, parse};
use crate::{Command, Ending, Failure, Hub, Ran, Request, Response, Secrets};

/// Beyond the command's own time: for reaching the computer, and for its answer to come back.
const TRAVEL_TIME: Duration = Duration::from_secs(90);
const MAX_NAMED_SITES: usize = 8;
const MAX_SECRETS: usize = 16;

pub(crate) struct Shell(pub Hub);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    #[serde(default)]
    secrets: Vec<String>,
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "shell".to_owned(),
            description:
                "Run a command in your computer's workspace. Only files there last: every process ends \
                          with the command."
                    .to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "command": { "type": "string" },
                    "secrets": {
                        "type": "array",
                        "items": { "type": "string" },
                        "description": "Stored secrets to set as variables: my_key is $MY_KEY",
                    },
                },
                "required": ["command"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        let mut intent = self.0.intent("shell", arguments, Effect::Effectful, bot);
        if let Ok(computer) = self.0.computer_of(bot.name.as_str()) {
            intent.time = computer.timeout + TRAVEL_TIME;
            if !computer.sandbox {
                let reason = "it runs on the fleet's machine without a sandbox";
                intent.caution.get_or_insert_with(|| Caution::new(reason, &computer.name));
            }
            intent.outflow = Outflow::Command(match (computer.network, computer.sandbox) {
                (false, _) => Vec::new(),
                (true, true) => named_sites(arguments["command"].as_str().unwrap_or_default()),
                (true, false) => vec![ANY_SITE.to_owned()],
            });
        }
        intent
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.run(arguments, context).await.unwrap_or_else(ToolOutput::from)
    }
}

impl Shell {
    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, Failure> {
        let Arguments { command: script, secrets } = parse(arguments)?;
        if script.trim().is_empty() {
            return Err("Give `command`.".to_owned().into());
        }
        let computer = self.0.computer_of(context.bot.as_str())?;
        let (caps, owned) = ((&computer).into(), owned(&self.0, &computer, context)?);
        let secrets = self.variables(&secrets, &computer.name, context).await?;
        super::skills::unpack(&self.0, &script, context).await?;
        let command = Command { script, secrets, caps, owned };
        match self.0.call(&computer.name, Request::Run(command).within(&context.limits)).await? {
            Response::Ran(ran) => Ok(to_output(ran)),
            _ => Err(Failure::misunderstood()),
        }
    }

    async fn variables(
        &self,
        names: &[String],
        computer: &str,
        context: &ToolContext,
    ) -> Result<Secrets, Failure> {
        if names.len() > MAX_SECRETS {
            return Err(format!("One command takes at most {MAX_SECRETS} secrets.").into());
        }
        let (engine, mut secrets) = (self.0.engine()?, Secrets::default());
        for name in names {
            let value = engine.use_secret(context, name, Destination::Shell { computer }).await?;
            secrets.0.insert(name.trim().to_uppercase().replace(['-', '.'], "_"), value.expose().to_owned());
        }
        Ok(secrets)
    }
}

/// So that a person can be asked before the command runs. It is the gateway that keeps it from other sites.
fn named_sites(command: &str) -> Vec<String> {
    let origins = command.match_indices("://").filter_map(|(at, _)| {
        let (before, after) = command.split_at(at);
        let scheme = ["https", "http"].into_iter().find(|scheme| before.ends_with(scheme))?;
        let authority =
            after.get("://".len()..)?.split(|c: char| c.is_whitespace() || "/?#'\"`$;|&()<>\\".contains(c));
        Url::parse(&format!("{scheme}://{}", { authority }.next()?)).ok()
    });
    origins.map(|origin| site(&origin)).take(MAX_NAMED_SITES).collect()
}

/// How it ended comes first, where a cut cannot take it.
fn to_output(Ran { output, ending, changed, removed, written, unreached, refusals }: Ran) -> ToolOutput {
    let headline = match ending {
        Ending::Exit(0) if output.is_empty() => "Done, with no output.".to_owned(),
        Ending::Exit(0) | Ending::NotRun => String::new(),
        Ending::Exit(code) => format!("Exit code {code}."),
        Ending::Time(time) => {
            format!("Stopped after {}, the limit. Do it in smaller steps.", format_duration(time))
        }
        Ending::Output(bytes) => {
            format!(
                "Stopped for printing over {}. Send the output to a file, or filter it.",
                format_size(bytes)
            )
        }
        Ending::Memory(bytes) => {
            format!("Stopped for using over {} of memory. Do less at once.", format_size(bytes))
        }
        Ending::Processes(count) => format!("Stopped for starting over {count} processes. Do less at once."),
    };
    let refusals: String = refusals.iter().map(|refusal| format!("\nNot reached: {refusal}.")).collect();
    let files = |paths: Vec<String>| paths.into_iter().map(Touch::file).collect();
    ToolOutput {
        is_error: ending != Ending::Exit(0),
        trace: Trace {
            touched: files(changed),
            removed: files(removed),
            written,
            unreached,
            ..Trace::default()
        },
        ..ToolOutput::text(format!("{headline}{refusals}\n{output}").trim_matches('\n'))
    }
}
