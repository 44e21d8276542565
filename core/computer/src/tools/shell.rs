//! `shell`.

use std::time::Duration;

use async_trait::async_trait;
use baton_config::Bot;
use baton_ports::computer::{Touch, Trace};
use baton_ports::host::Destination;
use baton_ports::outflow::{ANY_SITE, Outflow, named_sites};
use baton_ports::tool::Caution;
use baton_ports::tool::{Effect, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{owned, parse};
use crate::{Command, Ending, Failure, Hub, Ran, Request, Response, Secrets};

/// Beyond the command's own time: for reaching the computer, and for its answer to come back.
const TRAVEL_TIME: Duration = Duration::from_secs(90);
const MAX_SECRETS: usize = 16;

pub(crate) struct Shell(pub Hub);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    #[serde(default)]
    secrets: Vec<String>,
    #[serde(default)]
    background: bool,
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "shell".to_owned(),
            description:
                "Run a command in your computer's workspace. Every process ends with the command. For a server or \
                 long work, set `background`: it becomes a task, whose ending wakes you."
                    .to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "command": { "type": "string" },
                    "background": { "type": "boolean" },
                    "deadline": { "type": "string", "description": "For a task, such as 8h" },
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
        // A job is started once however often it is asked for.
        let effect = if arguments["background"] == true { Effect::Repeatable } else { Effect::Effectful };
        running(
            &self.0,
            self.0.intent("shell", arguments, effect, bot),
            bot,
            arguments["command"].as_str().unwrap_or_default(),
        )
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.run(arguments, context).await.unwrap_or_else(ToolOutput::from)
    }
}

impl Shell {
    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, Failure> {
        let Arguments { command: script, secrets, background } = parse(arguments)?;
        if script.trim().is_empty() {
            return Err("Give `command`.".to_owned().into());
        }
        let computer = self.0.computer_of(context.bot.as_str())?;
        let (caps, owned) = ((&computer).into(), owned(&self.0, &computer, context)?);
        let secrets = self.variables(&secrets, &computer.name, context).await?;
        super::skills::unpack(&self.0, &script, context).await?;
        let (slot, detaches) =
            (context.limits.job.clone().filter(|_| background || computer.makes_jobs), detaches(&script));
        let key = slot.as_ref().map(|slot| slot.key.clone());
        let command = Command { script, secrets, caps, owned, slot };
        let request = match (background, &key) {
            (false, _) => Request::Run(command),
            (true, Some(_)) => Request::Start(command),
            (true, None) => {
                return Err("Not run: no further task can be started here. Run it in the foreground."
                    .to_owned()
                    .into());
            }
        };
        let ran = match self.0.call(&computer.name, request.within(&context.limits)).await {
            Ok(Response::Ran(ran)) => ran,
            Ok(_) => return Err(Failure::misunderstood()),
            Err(Failure::Lost(name)) if background => return Err(Failure::Away(name)),
            Err(failure) => return Err(failure),
        };
        let (ending, mut output) = (ran.ending, to_output(ran));
        if ending == Ending::GoesOn {
            (output.trace.job, output.is_own_word) = (key, background);
        } else if detaches {
            output.text = format!(
                "Whatever it left running has been ended. To keep that, set `background` and leave out the &.\n{}",
                output.text
            );
        }
        Ok(output)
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

/// A call that runs a program, which `text` may send to the sites that it names.
pub(super) fn running(hub: &Hub, mut intent: Intent, bot: &Bot, text: &str) -> Intent {
    if let Ok(computer) = hub.computer_of(bot.name.as_str()) {
        intent.time = computer.timeout + TRAVEL_TIME;
        if !computer.sandbox {
            let reason = "it runs on the fleet's machine without a sandbox";
            intent.caution.get_or_insert_with(|| Caution::new(reason, &computer.name));
        }
        intent.outflow = Outflow::Command(match (computer.network, computer.sandbox) {
            (false, _) => Vec::new(),
            (true, true) => named_sites(text),
            (true, false) => vec![ANY_SITE.to_owned()],
        });
    }
    intent
}

/// Whether it tries to leave a process running.
fn detaches(script: &str) -> bool {
    let words: Vec<&str> = script.split_whitespace().collect();
    ["nohup", "setsid", "disown", "&"].iter().any(|word| words.contains(word))
        && !words.iter().any(|word| word.starts_with("wait") || *word == "kill")
}

/// How it ended comes first, where a cut cannot take it.
pub(super) fn to_output(
    Ran { output, ending, changed, removed, written, unreached, refusals }: Ran,
) -> ToolOutput {
    let headline = match ending {
        Ending::Exit(0) if output.is_empty() => "Done, with no output.".to_owned(),
        Ending::Exit(0) => String::new(),
        ending => ending.to_string(),
    };
    let refusals = crate::not_reached(&refusals);
    let files = |paths: Vec<String>| paths.into_iter().map(Touch::file).collect();
    ToolOutput {
        is_error: !matches!(ending, Ending::Exit(0) | Ending::GoesOn),
        trace: Trace {
            touched: files(changed),
            removed: files(removed),
            written,
            is_complete: true,
            unreached,
            ..Trace::default()
        },
        ..ToolOutput::text(format!("{headline}{refusals}\n{output}").trim_matches('\n'))
    }
}
