//! Slack: an app made from our manifest, and its two secrets.

use anyhow::{Context as _, Result, bail};
use url::Url;

use super::prompt::Question;
use super::{Connect, Entry, Folder, UNKNOWN};

pub fn ask(args: &Connect, folder: &Folder) -> Result<Entry> {
    let bot = &folder.bot;
    let events_url = args.flags.public_url.as_deref().map(|base| events_url(base, bot)).transpose()?;
    let over_http = match (
        args.socket_mode || args.app_token.is_some(),
        events_url.is_some() || args.signing_secret.is_some(),
    ) {
        (true, true) => {
            bail!("--socket-mode and --app-token cannot go with --public-url or --signing-secret")
        }
        (false, false) => folder.earlier("signing_secret").is_some(),
        (_, over_http) => over_http,
    };
    let entry = |bot_token: &str, second: &str| {
        let entry = Entry::at(args.url.as_deref()).secret("bot_token", "SLACK_BOT", bot_token);
        if over_http {
            entry.secret("signing_secret", "SLACK_SIGNING", second).without("app_token")
        } else {
            entry.secret("app_token", "SLACK_APP", second).without("signing_secret")
        }
    };
    folder.draft(&entry(UNKNOWN, UNKNOWN))?;

    if over_http && events_url.is_none() {
        say!(
            "{bot} will use the Events API. For a new app's manifest, pass --public-url or --socket-mode.\n"
        );
    } else if args.bot_token.is_none() || events_url.is_some() {
        let manifest = baton_slack::manifest(
            bot,
            folder.display_name.as_deref(),
            &folder.description,
            events_url.as_deref(),
        );
        say!("{manifest}\n");
        say!("1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste the above.");
        say!("2. Under Install App, install it in your workspace and copy the Bot User OAuth Token.");
        say!(
            "3. Under Basic Information, {}.\n",
            if over_http {
                "copy the Signing Secret"
            } else {
                "generate an App-Level Token with the scope connections:write"
            }
        );
    }
    let bot_token = Question::secret("bot token, xoxb-…", "--bot-token", args.bot_token.as_deref()).ask()?;
    let second = if over_http {
        Question::secret("signing secret", "--signing-secret", args.signing_secret.as_deref())
    } else {
        Question::secret("app-level token, xapp-…", "--app-token", args.app_token.as_deref())
    };
    Ok(entry(&bot_token, &second.ask()?))
}

/// Takes the address at which Baton is reached, or the whole route.
fn events_url(base: &str, bot: &str) -> Result<String> {
    let is_usable = |url: &Url| url.scheme() == "https" && url.query().is_none() && url.fragment().is_none();
    let url = Url::parse(base.trim()).ok().filter(is_usable);
    let url =
        url.context("--public-url takes Baton's public HTTPS address, such as https://baton.example.org")?;
    let route = format!("/hooks/slack/{bot}");
    Ok([url.as_str().trim_end_matches('/').trim_end_matches(&route), &route].concat())
}
