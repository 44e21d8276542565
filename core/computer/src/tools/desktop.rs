//! `desktop`, and the same display in a person's hands.

use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_config::Bot;
use baton_ports::screen::DESKTOP;
use baton_ports::tool::{Diagnosis, Effect, Image, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Finding;
use serde_json::{Value, json};

use super::{owned, parse, shell};
use crate::desktop;
use crate::request::desktop::{Action, Seen};
use crate::{DesktopCall, Ending, Failure, Hub, Request, Response};

/// The desktop and a program may have to start first.
const ACTION_TIME: Duration = Duration::from_secs(3 * 60);

pub(crate) struct Desktop(pub Hub);

#[async_trait]
impl Tool for Desktop {
    fn spec(&self) -> ToolSpec {
        let (text, number) =
            (|about: &str| json!({ "type": "string", "description": about }), json!({ "type": "number" }));
        ToolSpec {
            name: DESKTOP.to_owned(),
            description: "Your own desktop, with your computer's programs. Each action gives what its windows show, with a ref \
                          for each element. `drag` goes from x, y to to_x, to_y. Only a helper can use screenshots and pixels."
                .to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "action": { "type": "string", "enum": ["launch", "read", "click", "type", "press", "scroll", "drag", "screenshot", "hand_over"] },
                    "command": text("To launch"),
                    "ref": text("Such as e4"),
                    "text": text("To type (a line break is Enter), a key such as Ctrl+S, up/down, double/right for a click, or what the person is to do"),
                    "x": number, "y": number, "to_x": number, "to_y": number,
                },
                "required": ["action"],
            }),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        let only_looks =
            ["read", "screenshot", "scroll", "hand_over"].iter().any(|action| arguments["action"] == *action);
        let intent = if only_looks {
            self.0.intent(DESKTOP, arguments, Effect::ReadOnly, bot)
        } else {
            shell::running(
                &self.0,
                self.0.intent(DESKTOP, arguments, Effect::Effectful, bot),
                bot,
                &arguments.to_string(),
            )
        };
        // What is typed may go to a terminal.
        let command = [&arguments["command"], &arguments["text"]].into_iter().find_map(Value::as_str);
        let amounts_to = (!only_looks).then(|| ("shell", json!({ "command": command.unwrap_or_default() })));
        Intent { time: ACTION_TIME, amounts_to, ..intent }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.act(arguments, context).await.unwrap_or_else(ToolOutput::from)
    }

    async fn diagnose(&self) -> Vec<Diagnosis> {
        let Ok(fleet) = self.0.engine().map(|engine| engine.fleet()) else { return Vec::new() };
        let is_used = |computer: &str| {
            fleet
                .bots
                .values()
                .any(|bot| bot.computer == computer && bot.tools.iter().any(|tool| tool == DESKTOP))
        };
        let local =
            fleet.computers.values().filter(|computer| computer.remote.is_none() && is_used(&computer.name));
        let finding =
            || desktop::check().map_or_else(Finding::problem, |()| Finding::ok("its programs are installed"));
        local
            .map(|computer| Diagnosis {
                name: format!("desktop/{}", computer.name),
                findings: vec![finding()],
            })
            .collect()
    }
}

impl Desktop {
    async fn act(&self, mut arguments: Value, context: &ToolContext) -> Result<ToolOutput, Failure> {
        let was_handed_over = arguments["action"] == "hand_over";
        if was_handed_over {
            arguments["action"] = "read".into();
        }
        let (action, computer): (Action, _) = (parse(arguments)?, self.0.computer_of(context.bot.as_str())?);
        if matches!(action, Action::Close | Action::Watch | Action::Person { .. }) {
            return Err("There is no such action.".to_owned().into());
        }
        let (screen, caps, owned) =
            (context.bot.to_string(), Some((&computer).into()), owned(&self.0, &computer, context)?);
        let request =
            Request::Desktop(Box::new(DesktopCall { screen, action, caps, owned })).within(&context.limits);
        let Response::Shown(Some((Seen { text, jpeg }, mut ran))) =
            self.0.call(&computer.name, request).await?
        else {
            return Err(Failure::misunderstood());
        };
        if jpeg.is_some() && self.0.engine()?.scrub(&text) != text {
            return Err("The desktop shows a secret, so it can only be read.".to_owned().into());
        }
        if ran.ending != Ending::NotRun {
            let lead_in = if was_handed_over { "The person has finished.\n" } else { "" };
            ran.output =
                if jpeg.is_some() { "It is this image.".to_owned() } else { format!("{lead_in}{text}") };
        }
        let jpeg = jpeg.and_then(|jpeg| BASE64_STANDARD.decode(jpeg).ok());
        let images = Vec::from_iter(
            jpeg.map(|jpeg| Image { media_type: "image/jpeg".to_owned(), bytes: jpeg.into() }),
        );
        Ok(ToolOutput { images, ..shell::to_output(ran) })
    }
}

/// Does what a person asks on the bot's desktop. `None` if that is not what its screen shows.
pub(super) async fn for_person(hub: &Hub, bot: &Bot, action: Action) -> Result<Option<Seen>, String> {
    if !bot.tools.iter().any(|tool| tool == DESKTOP) {
        return Ok(None);
    }
    let call = DesktopCall { screen: bot.name.to_string(), action, caps: None, owned: Vec::new() };
    let answer =
        tokio::time::timeout(ACTION_TIME, hub.call(&bot.computer, Request::Desktop(Box::new(call)))).await;
    match answer
        .map_err(|_| format!("The computer {} took too long.", bot.computer))?
        .map_err(|failure| failure.to_string())?
    {
        Response::Shown(Some((seen, _))) => Ok(Some(seen)),
        // Without a browser to show instead, the screen is empty.
        _ => Ok((!bot.tools.iter().any(|tool| tool == baton_ports::screen::TOOL)).then(Seen::default)),
    }
}
