//! X: OAuth 2 with PKCE. The person pastes the redirected address, so it works over SSH too.

use anyhow::{Context as _, Result, bail, ensure};
use baton_config::{Connection, XConnection};
use baton_x::{AUTHORIZE_URL, App, SignIn, Tokens};
use url::Url;

use super::prompt::{self, Question};
use super::{Connect, Entry, Folder, UNKNOWN};

/// Nothing needs to listen there.
const REDIRECT_URI: &str = "http://127.0.0.1:7701/callback";

pub async fn ask(args: &Connect, folder: &Folder) -> Result<Entry> {
    say!("X must approve AI-written replies before you launch a bot. The account also needs the");
    say!("\"Automated\" label. X bills nearly every call, and this sign-in reads one user.\n");

    let redirect_uri = args.redirect_uri.as_deref().unwrap_or(REDIRECT_URI);
    let redirect_uri = Url::parse(redirect_uri).context("--redirect-uri is not an address")?;
    let mut entry = Entry::at(args.url.as_deref()).secret("access_token", "X", UNKNOWN).secret(
        "refresh_token",
        "X_REFRESH",
        UNKNOWN,
    );
    let resolve = |entry: &Entry| -> Result<XConnection> {
        match folder.draft(entry)?.connection {
            Connection::X(x) => Ok(x),
            _ => bail!("this is not X"),
        }
    };
    // Signing in again needs no app details, as long as the earlier ones still load.
    if args.client_id.is_some() || args.client_secret.is_some() || resolve(&entry).is_err() {
        resolve(&entry.clone().open("client_id", UNKNOWN).without("client_secret"))?;
        entry = ask_for_app(args, entry, &redirect_uri)?;
    }
    if args.dms {
        entry = entry.open("dms", "true");
    }

    let XConnection { url, client_id, client_secret, dms, .. } = resolve(&entry)?;
    let app = App { url, client_id: client_id.unwrap_or_default(), client_secret };
    let sign_in = SignIn::new(app, redirect_uri, dms);
    let link = sign_in.link(AUTHORIZE_URL.parse()?);
    let tokens = loop {
        say!("Open this link while signed in to X as the bot, and authorise the app:\n\n  {link}\n");
        say!("The browser then goes to a page that does not load. Paste its address within 30 seconds.");
        match finish(&sign_in).await {
            Err(error) if prompt::try_again(&format!("That failed: {error:#}. Try again?")) => {}
            finished => break finished?,
        }
    };

    let missing = withheld(&link, &tokens);
    ensure!(missing.is_empty(), "X did not grant {}; check the app's permissions", missing.join(", "));
    let refresh_token =
        tokens.refresh_token.context("X gave no refresh token; the app needs offline.access")?;
    let entry = entry.secret("access_token", "X", tokens.access_token.expose());
    Ok(entry.secret("refresh_token", "X_REFRESH", refresh_token.expose()))
}

fn ask_for_app(args: &Connect, entry: Entry, redirect_uri: &Url) -> Result<Entry> {
    if args.client_id.is_none() {
        let permissions = if args.dms { "read, write and direct messages" } else { "read and write" };
        say!("1. In X's developer console, create an app and buy credits.");
        say!("2. Set up its user authentication: {permissions}, with the callback {redirect_uri}");
        say!("3. Copy its OAuth 2 client id and client secret.\n");
    }
    let id = Question::open("client id", "--client-id", args.client_id.as_deref()).ask()?;
    let secret =
        Question::secret("client secret, if it has one", "--client-secret", args.client_secret.as_deref());
    let entry = entry.open("client_id", &id);
    Ok(match secret.ask_optional()? {
        Some(secret) => entry.secret("client_secret", "X_SECRET", &secret),
        None => entry.without("client_secret"),
    })
}

async fn finish(sign_in: &SignIn) -> Result<Tokens> {
    let pasted = Question { label: "redirected address", flag: None, is_secret: false }.ask()?;
    let redirected = Url::parse(&pasted).ok().context("paste the whole address, from `http` on")?;
    sign_in.finish(&redirected).await.context("cannot sign in to X")
}

/// X lists a token's scopes only as it issues one, and writing cannot be tried out.
fn withheld(link: &Url, tokens: &Tokens) -> Vec<String> {
    let Some(granted) = &tokens.scope else { return Vec::new() };
    let asked = link.query_pairs().find(|(key, _)| key == "scope").unwrap_or_default().1;
    asked.split(' ').filter(|scope| !granted.split(' ').any(|it| it == *scope)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_that_was_asked_for_and_not_granted_is_named() {
        let link = "https://example.org/?scope=tweet.read+tweet.write+media.write".parse().unwrap();
        let scope = Some("media.write tweet.read".to_owned());
        let tokens = Tokens { access_token: "a".into(), refresh_token: None, scope };
        assert_eq!(withheld(&link, &tokens), ["tweet.write"]);
    }
}
