//! Discord: an application's bot token, and the link that invites it.

use anyhow::{Result, anyhow, bail};
use baton_config::Connection;

use super::prompt::Question;
use super::{Connect, Entry, Folder, UNKNOWN};

pub async fn ask(args: &Connect, folder: &Folder) -> Result<Entry> {
    let entry = |token: &str| Entry::at(args.url.as_deref()).secret("token", "DISCORD", token);
    folder.draft(&entry(UNKNOWN))?;

    if args.bot_token.is_none() {
        say!("1. At https://discord.com/developers/applications create an application named {}.", folder.bot);
        say!("2. Under Bot, switch on Message Content Intent and save.");
        say!("3. On the same page, choose Reset Token and copy it.\n");
    }
    let entry = entry(&Question::secret("bot token", "--bot-token", args.bot_token.as_deref()).ask()?);
    let Connection::Discord(discord) = folder.draft(&entry)?.connection else { bail!("this is not Discord") };
    let settings = baton_discord::Settings { url: discord.url, token: discord.token };
    let link = baton_discord::invite_link(&settings).await;
    let link = link.map_err(|error| anyhow!(entry.scrub(&error.to_string())))?;
    say!("Open this link to add the bot to your server:\n\n  {link}\n");
    Ok(entry)
}
