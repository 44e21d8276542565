//! `browser`, and the same screens in a person's hands.

use std::time::Duration;

use crate::browser::DOWNLOADS;
use crate::request::FileAction;
use crate::request::desktop::Action as OnDesktop;
use crate::workspace::tidy;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_browser::Upload;
use baton_browser::{Action, Failure as Fault, Page, Response as Answer, tool};
use baton_config::Bot;
use baton_ports::computer::ATTACHMENTS;
use baton_ports::computer::{Touch, Trace};
use baton_ports::host::Destination;
use baton_ports::outflow::{Limits, Outflow, Preview};
use baton_ports::screen::{Input, Screens, Sight, TOOL};
use baton_ports::tool::{Diagnosis, Effect, Image, Intent, Tool, ToolContext, ToolOutput, ToolSpec};
use baton_protocol::Finding;
use serde_json::Value;
use url::Url;

use crate::{Browse, Failure, Hub, Released, Request, Response};

/// Chromium may have to start first.
const ACTION_TIME: Duration = Duration::from_secs(4 * 60);
const REPLAY_TIME: Duration = Duration::from_secs(15 * 60);
/// Of one part of a page.
const PART_BYTES: usize = 8000;
/// For the title, the address and the notes above the tree.
const HEAD_BYTES: usize = 600;
/// Of the page that is searched for secrets before it is pictured.
const SEARCHED_BYTES: usize = 4 << 20;
/// In one call. It also ends the chase of a frame that keeps changing its origin.
const MAX_SECRETS: usize = 16;

pub(crate) struct Browser(pub Hub);

#[async_trait]
impl Tool for Browser {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: TOOL.to_owned(),
            description: tool::DESCRIPTION.to_owned(),
            parameters: tool::schema(),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn intent(&self, arguments: &Value, bot: &Bot) -> Intent {
        let effect = if tool::only_reads(arguments) { Effect::ReadOnly } else { Effect::Effectful };
        let time = if tool::skill_name(arguments).is_some() { REPLAY_TIME } else { ACTION_TIME };
        let outflow = match arguments["url"].as_str().filter(|_| arguments["action"] == "open") {
            Some(url) => Outflow::Addresses(vec![url.trim().to_owned()]),
            None if effect == Effect::ReadOnly => Outflow::None,
            None => Outflow::Page,
        };
        Intent { time, outflow, ..self.0.intent(TOOL, arguments, effect, bot) }
    }

    async fn preview(&self, arguments: &Value, context: &ToolContext) -> Result<Option<Preview>, String> {
        let looking = async {
            let (bot, action) = self.read(arguments, context).await?;
            self.ask(&bot, Action::Preview(Box::new(action)), 0, &Limits::default(), None).await
        };
        match tokio::time::timeout(ACTION_TIME, looking).await {
            Ok(Ok(Answer::Preview(preview))) => Ok(Some(preview)),
            Ok(Ok(Answer::Failed(fault))) => Err(fault.to_string()),
            Ok(Err(Failure::Refused(reason))) => Err(reason),
            _ => Ok(None),
        }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.run(&arguments, context).await.unwrap_or_else(ToolOutput::from)
    }

    async fn diagnose(&self) -> Vec<Diagnosis> {
        let Ok(fleet) = self.0.engine().map(|engine| engine.fleet()) else { return Vec::new() };
        let mut diagnoses = Vec::new();
        for computer in fleet.computers.values().filter(|computer| computer.remote.is_none()) {
            if fleet
                .bots
                .values()
                .any(|bot| bot.computer == computer.name && bot.tools.iter().any(|tool| tool == TOOL))
            {
                let started = self.0.check_browser(&fleet, computer).await;
                let finding = started.map_or_else(Finding::problem, |()| Finding::ok("Chromium starts"));
                diagnoses
                    .push(Diagnosis { name: format!("browser/{}", computer.name), findings: vec![finding] });
            }
        }
        diagnoses
    }

    fn screens(&self) -> Option<&dyn Screens> {
        Some(self)
    }
}

impl Browser {
    async fn read(&self, arguments: &Value, context: &ToolContext) -> Result<(Bot, Action), Failure> {
        let engine = self.0.engine()?;
        let fleet = engine.fleet();
        let bot = fleet
            .bots
            .get(&context.bot)
            .ok_or_else(|| format!("{} is no longer in the fleet.", context.bot))?;
        let skill = match tool::skill_name(arguments) {
            Some(name) => Some(engine.skill_of(bot, name).await.map_err(|error| error.to_string())?.text),
            None => None,
        };
        let action = tool::parse(arguments, skill.as_deref()).map_err(|fault| fault.to_string())?;
        Ok((bot.clone(), action))
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, Failure> {
        let (engine, (bot, mut action)) = (self.0.engine()?, self.read(arguments, context).await?);
        if let Action::Upload { file, .. } = &mut action {
            *file = self.to_upload(&bot, &file.name, context).await?;
        }
        let mut page = self.act(&bot, action, context).await?;
        if arguments["action"] == "hand_over" {
            page.notes.insert(0, "The person has finished.".to_owned());
        }
        let jpeg = page.screenshot.take().and_then(|jpeg| BASE64_STANDARD.decode(jpeg).ok());
        if jpeg.is_some() {
            // The browser knows only the secrets that it has typed since it started.
            if engine.scrub(&page.tree) != page.tree {
                return Err("the page shows a secret, so it can only be read".to_owned().into());
            }
            (page.tree, page.parts) = (String::new(), 1);
        }
        let images = jpeg.map(|jpeg| Image { media_type: "image/jpeg".to_owned(), bytes: jpeg.into() });
        let logins = page.logins.iter().map(|site| Touch::login(site.as_str()));
        let touched = logins.chain(page.downloads.iter().cloned().map(Touch::file)).collect();
        let trace = Trace { touched, written: page.downloads.clone(), ..Trace::default() };
        Ok(ToolOutput {
            images: images.into_iter().collect(),
            links: vec![page.url.clone()],
            trace,
            ..ToolOutput::text(page.to_string())
        })
    }

    async fn to_upload(&self, bot: &Bot, path: &str, context: &ToolContext) -> Result<Upload, Failure> {
        let path = tidy(path)?;
        // Otherwise an upload would be a way to read the whole workspace.
        let may_read = bot.tools.iter().any(|tool| tool == "files" || tool == "shell");
        if !may_read && ![ATTACHMENTS, DOWNLOADS].iter().any(|folder| path.starts_with(&format!("{folder}/")))
        {
            return Err(format!(
                "Without `files`, you can upload only from {ATTACHMENTS}/ and {DOWNLOADS}/."
            )
            .into());
        }
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        let media_type = mime_guess::from_path(&name).first_or_octet_stream().to_string();
        let fetch = Request::File { path, action: FileAction::Fetch }.within(&context.limits);
        match self.0.call(&bot.computer, fetch).await? {
            Response::Bytes { base64 } => Ok(Upload { name, media_type, base64 }),
            _ => Err(Failure::misunderstood()),
        }
    }

    /// A secret leaves the engine only once the browser has said whose field it is for.
    async fn act(&self, bot: &Bot, mut action: Action, context: &ToolContext) -> Result<Page, Failure> {
        let max_text = match action {
            Action::Screenshot => SEARCHED_BYTES,
            _ => context.max_text.saturating_sub(HEAD_BYTES).clamp(HEAD_BYTES, PART_BYTES),
        };
        let (mut released, mut done) = (None, String::new());
        for _ in 0..=MAX_SECRETS {
            // A replay moves on from the page that it was cleared for.
            let page_site = context.limits.page_site.clone().filter(|_| done.is_empty());
            let limits = Limits { page_site, ..context.limits.clone() };
            let fault = match self.ask(bot, action.clone(), max_text, &limits, released.take()).await {
                Ok(Answer::Page(page)) => return Ok(page),
                Ok(Answer::Failed(fault)) => fault,
                Ok(_) => return Err(Failure::misunderstood()),
                // Waiting for the computer would start the replay over.
                Err(failure) if !done.is_empty() => return Err(format!("{done}{failure}").into()),
                Err(failure) => return Err(failure),
            };
            let cause = match (&fault, &mut action) {
                (Fault::Step { step, cause }, Action::Replay { from, .. }) => {
                    (*from, done) = (*step, format!("The steps before step {step} were done. "));
                    cause
                }
                _ => &fault,
            };
            let Fault::Wants { secret: name, origin } = cause else { return Err(fault.to_string().into()) };
            let url = Url::parse(origin)
                .map_err(|_| format!("{done}The field is from no site, so it gets no secret."))?;
            let value = self.0.engine()?.use_secret(context, name, Destination::Host(&url)).await;
            let value = value.map_err(|refusal| format!("{done}{refusal}"))?.expose().to_owned();
            released = Some(Released { name: name.clone(), origin: origin.clone(), value });
        }
        Err(format!("{done}One call types at most {MAX_SECRETS} secrets.").into())
    }

    async fn ask(
        &self,
        bot: &Bot,
        action: Action,
        max_text: usize,
        limits: &Limits,
        secret: Option<Released>,
    ) -> Result<Answer, Failure> {
        let site = limits.page_site.clone();
        let request = baton_browser::Request { screen: bot.name.to_string(), action, max_text, site };
        let browse = Browse { request, secret, cookie_key: self.0.cookie_key(&bot.computer) };
        match self.0.call(&bot.computer, Request::Browse(Box::new(browse)).within(limits)).await? {
            Response::Browsed(answer) => Ok(*answer),
            _ => Err(Failure::misunderstood()),
        }
    }

    async fn for_person(&self, bot: &Bot, action: Action) -> Result<Answer, String> {
        let answer =
            tokio::time::timeout(ACTION_TIME, self.ask(bot, action, 0, &Limits::default(), None)).await;
        match answer.map_err(|_| format!("The computer {} took too long.", bot.computer))? {
            Ok(Answer::Failed(fault)) => Err(fault.to_string()),
            answer => answer.map_err(|failure| failure.to_string()),
        }
    }
}

#[async_trait]
impl Screens for Browser {
    async fn look(&self, bot: &Bot, driving: bool) -> Result<Sight, String> {
        if let Some(seen) = super::desktop::for_person(&self.0, bot, OnDesktop::Watch).await? {
            return Ok(Sight { jpeg: seen.jpeg, ..Sight::default() });
        }
        match self.for_person(bot, if driving { Action::View } else { Action::Watch }).await? {
            Answer::Sight(sight) => Ok(sight),
            _ => Err(Failure::misunderstood().to_string()),
        }
    }

    async fn input(&self, bot: &Bot, input: Input) -> Result<Vec<String>, String> {
        if super::desktop::for_person(&self.0, bot, OnDesktop::Person { input: input.clone() })
            .await?
            .is_some()
        {
            return Ok(Vec::new());
        }
        match self.for_person(bot, Action::Input(input)).await? {
            Answer::Done { logins } => Ok(logins),
            _ => Err(Failure::misunderstood().to_string()),
        }
    }

    async fn record(&self, bot: &Bot) -> Result<(), String> {
        if super::desktop::for_person(&self.0, bot, OnDesktop::Watch).await?.is_some() {
            return Err(
                "Steps can be recorded only in the browser, and this screen shows a desktop.".to_owned()
            );
        }
        self.for_person(bot, Action::StartRecording).await.map(drop)
    }

    async fn recorded(&self, bot: &Bot, name: &str, description: &str) -> Result<String, String> {
        match self.for_person(bot, Action::StopRecording).await? {
            Answer::Demonstration(shown) if shown.steps.is_empty() => Err("no step was recorded".to_owned()),
            Answer::Demonstration(shown) => Ok(shown.to_skill(name, description)),
            _ => Err(Failure::misunderstood().to_string()),
        }
    }

    fn check_steps(&self, skill: &str) -> Result<(), String> {
        baton_browser::Demonstration::from_skill(skill).map(drop).map_err(|fault| fault.to_string())
    }
}
