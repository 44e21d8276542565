//! `baton connect`: asks for one account's credentials, tests them, and only then writes them down.

#[cfg(feature = "discord")]
mod discord;
mod dotenv;
#[cfg(feature = "email")]
mod email;
mod entry;
mod folder;
#[cfg(feature = "matrix")]
mod matrix;
mod next;
mod prompt;
#[cfg(feature = "matrix")]
mod recovery;
#[cfg(feature = "slack")]
mod slack;
mod stored;
mod trial;
#[cfg(feature = "x")]
mod x;
mod yaml;

use std::fs::File;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail};
use baton_protocol::Severity;
use baton_service::Wiring as _;
use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};

use self::entry::Entry;
use self::folder::Folder;
use super::{git, report};
use crate::flags::Flags;
use crate::terminal::note;
use crate::wiring::Parts;

/// Stands in for a secret in a dry run, which finds every other fault before one is asked for.
const UNKNOWN: &str = "not-known-yet";

#[derive(Args)]
#[command(
    after_help = "What no flag or variable gives is asked for, or read from standard input, one value a \
                        line. Other users of this machine can see a flag, so give secrets another way."
)]
pub struct Connect {
    /// Where the account is
    #[arg(ignore_case = true)]
    platform: Platform,
    /// The bot that gets the account
    bot: String,
    #[command(flatten)]
    flags: Flags,
    /// The platform's API, or the Matrix homeserver [default: as before, else the public one]
    #[arg(long, env = "BATON_URL")]
    url: Option<String>,

    /// The bot's token
    #[arg(long, env = "BATON_BOT_TOKEN", hide_env_values = true, help_heading = "Slack and Discord")]
    bot_token: Option<String>,

    /// The app-level token, for Socket Mode
    #[arg(long, env = "BATON_APP_TOKEN", hide_env_values = true, help_heading = "Slack")]
    app_token: Option<String>,
    /// Use Socket Mode, which is the default for a new connection
    #[arg(long, env = "BATON_SOCKET_MODE", value_parser = FalseyValueParser::new(), help_heading = "Slack")]
    socket_mode: bool,
    /// The signing secret, for the Events API, which --public-url also chooses
    #[arg(long, env = "BATON_SIGNING_SECRET", hide_env_values = true, help_heading = "Slack")]
    signing_secret: Option<String>,

    /// On Matrix the account's full id, such as @scout:example.org. For mail its login [default: its address]
    #[arg(long, env = "BATON_USER", help_heading = "Matrix and e-mail")]
    user: Option<String>,
    /// The account's password
    #[arg(long, env = "BATON_PASSWORD", hide_env_values = true, help_heading = "Matrix and e-mail")]
    password: Option<String>,
    /// The bot's own address
    #[arg(long, env = "BATON_ADDRESS", help_heading = "E-mail")]
    address: Option<String>,
    /// Its IMAP server, such as imaps://mail.example.org
    #[arg(long, env = "BATON_IMAP", value_name = "URL", help_heading = "E-mail")]
    imap: Option<String>,
    /// Its SMTP server, such as smtps://mail.example.org
    #[arg(long, env = "BATON_SMTP", value_name = "URL", help_heading = "E-mail")]
    smtp: Option<String>,
    /// For an account that already has cross-signing
    #[arg(long, env = "BATON_RECOVERY_KEY", hide_env_values = true, help_heading = "Matrix")]
    recovery_key: Option<String>,
    /// Print the recovery key that Baton made for the bot's account, and change nothing
    #[arg(long, env = "BATON_SHOW_RECOVERY_KEY", value_parser = FalseyValueParser::new(), help_heading = "Matrix")]
    show_recovery_key: bool,

    /// The app's OAuth 2 client id
    #[arg(long, env = "BATON_CLIENT_ID", help_heading = "X")]
    client_id: Option<String>,
    /// The app's client secret; empty for a public client
    #[arg(long, env = "BATON_CLIENT_SECRET", hide_env_values = true, help_heading = "X")]
    client_secret: Option<String>,
    /// One of the app's callback addresses [default: http://127.0.0.1:7701/callback]
    #[arg(long, env = "BATON_REDIRECT_URI", value_name = "URL", help_heading = "X")]
    redirect_uri: Option<String>,
    /// Also read and answer DMs, which X bills too
    #[arg(long, env = "BATON_DMS", value_parser = FalseyValueParser::new(), help_heading = "X")]
    dms: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Platform {
    Slack,
    Matrix,
    Discord,
    X,
    Email,
}

impl Connect {
    pub async fn run(self) -> Result<ExitCode> {
        if self.show_recovery_key {
            return match self.platform {
                #[cfg(feature = "matrix")]
                Platform::Matrix => recovery::show(&self.flags, &self.bot).await,
                _ => Err(anyhow!("--show-recovery-key is for Matrix, in a build with that feature")),
            };
        }
        let stored = baton_store::BotRevision::stored(&self.flags.seeing_store().await.fleet.revisions);
        let dir =
            self.flags.fleet.folder().context("there is no fleet in ./bots; write one with `baton init`")?;
        let read = || Folder::read(dir, &stored, &self.bot, self.platform.name());
        let folder = read()?;
        if let Some(advice) = git::tracked_dotenv(dir) {
            bail!(advice);
        }
        let tested = async {
            let entry = self.ask(&folder).await?;
            test(&self.flags, &folder, &entry).await.map(|()| entry)
        };
        let entry = tested.await.map_err(|error| anyhow!("{error:#}\nNothing was written."))?;

        // Minutes may have passed, so the files are read anew. The lock orders two `connect`s.
        let lock = File::open(dir).ok().filter(|dir| dir.lock().is_ok());
        let folder = read()?;
        let draft = folder.draft(&entry)?;
        folder.save(&draft)?;
        drop(lock);
        let place = match folder.stored_text() {
            Some(before) => stored::save(&self.flags, &folder.bot, before, &draft)
                .await
                .map(|()| "the store".to_owned())?,
            None => draft.file.path.display().to_string(),
        };

        say!("\nConnected {} to {} in {place}.", folder.bot, self.platform.name());
        say!("{} holds {}, and git ignores it.", draft.dotenv.path.display(), draft.variables.join(", "));
        if !draft.problems.is_empty() {
            let problems = report::count(draft.problems.len(), "other problem", "other problems");
            note(&format!("warning: the fleet has {problems}; see `{}`", report::command("check", dir)));
        }
        next::explain(&draft.connection, &folder, dir);
        Ok(ExitCode::SUCCESS)
    }

    async fn ask(&self, folder: &Folder) -> Result<Entry> {
        match self.platform {
            #[cfg(feature = "slack")]
            Platform::Slack => slack::ask(self, folder),
            #[cfg(feature = "matrix")]
            Platform::Matrix => matrix::ask(self, folder).await,
            #[cfg(feature = "discord")]
            Platform::Discord => discord::ask(self, folder).await,
            #[cfg(feature = "x")]
            Platform::X => x::ask(self, folder).await,
            #[cfg(feature = "email")]
            Platform::Email => email::ask(self, folder),
            #[allow(unreachable_patterns, reason = "reached only in a build that lacks an adapter")]
            other => bail!("this build lacks the `{}` feature", other.name()),
        }
    }
}

async fn test(flags: &Flags, folder: &Folder, entry: &Entry) -> Result<()> {
    let connection = folder.draft(entry)?.connection;
    let connector = Parts::new(flags).connector(&connection).map_err(anyhow::Error::msg)?;
    let id = baton_store::ConnectionId { platform: connection.platform(), bot: folder.bot.as_str().into() };
    loop {
        let mut findings = trial::diagnose(&*connector, flags, id.clone()).await;
        findings.iter_mut().for_each(|finding| finding.text = entry.scrub(&finding.text));
        report::print_findings(&findings);
        if findings.iter().all(|finding| finding.severity < Severity::Problem) {
            return Ok(());
        }
        if !prompt::try_again("Once that is mended on the platform, test the same credentials again?") {
            bail!("the account did not pass its test");
        }
    }
}

impl Platform {
    fn name(self) -> &'static str {
        match self {
            Self::Slack => "slack",
            Self::Matrix => "matrix",
            Self::Discord => "discord",
            Self::X => "x",
            Self::Email => "email",
        }
    }
}
