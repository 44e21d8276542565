//! Which of the URLs in Discord's answers may be followed.

use url::Url;

use crate::rest::Failure;

const DISCORD_DOMAINS: [&str; 4] = ["discord.com", "discord.gg", "discordapp.com", "discordapp.net"];

/// Discord may name its own hosts. Any other `base` may name only itself, so that a test or a
/// stand-in can never lead the token to the real service.
pub(crate) fn follow(base: &Url, named: &str) -> Result<Url, Failure> {
    let url =
        Url::parse(named).map_err(|error| Failure::refused(format!("Discord gave a bad URL: {error}")))?;
    let allowed = if is_discord(base) {
        is_discord(&url) && is_encrypted(&url)
    } else {
        url.host() == base.host() && (is_encrypted(&url) || !is_encrypted(base))
    };
    if allowed {
        return Ok(url);
    }
    let (from, to) = (base.origin().ascii_serialization(), url.origin().ascii_serialization());
    Err(Failure::refused(format!("{from} pointed to {to}, which this connection may not contact")))
}

fn is_discord(url: &Url) -> bool {
    let host = url.domain().unwrap_or_default();
    let mut prefixes = DISCORD_DOMAINS.iter().filter_map(|domain| host.strip_suffix(domain));
    prefixes.any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

fn is_encrypted(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "wss")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_custom_url_never_leads_to_discord_nor_discord_elsewhere() {
        for (base, named, allowed) in [
            ("https://discord.com", "wss://gateway-us-east1-b.discord.gg", true),
            ("https://discord.com", "https://cdn.discordapp.com/attachments/1", true),
            ("https://discord.com", "ws://gateway.discord.gg", false),
            ("https://discord.com", "wss://notdiscord.gg", false),
            ("https://discord.com", "https://127.0.0.1/", false),
            ("http://127.0.0.1:1", "ws://127.0.0.1:2/gateway", true),
            ("http://127.0.0.1:1", "wss://gateway.discord.gg", false),
            ("https://chat.example", "ws://chat.example", false),
        ] {
            assert_eq!(follow(&base.parse().unwrap(), named).is_ok(), allowed, "{base} to {named}");
        }
    }
}
