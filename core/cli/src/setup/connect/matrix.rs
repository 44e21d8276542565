//! Matrix: an account's id and password, and the homeserver that the id leads to.

use std::time::Duration;

use anyhow::{Result, bail};
use baton_config::{Connection, MatrixConnection};
use reqwest::redirect::Policy;
use serde_json::Value;
use url::Url;

use super::prompt::Question;
use super::{Connect, Entry, Folder, UNKNOWN};

const DISCOVERY_TIME: Duration = Duration::from_secs(10);
const MAX_DISCOVERY_BYTES: u64 = 64 << 10;

pub async fn ask(args: &Connect, folder: &Folder) -> Result<Entry> {
    if args.user.is_none() {
        say!("Register an account for {} on your homeserver, if it has none yet.\n", folder.bot);
    }
    let label = format!("bot's user id, such as @{}:example.org", folder.bot);
    let user = Question::open(&label, "--user", args.user.as_deref()).ask()?;

    let with_password = |entry: Entry, password: &str| {
        entry.open("user", &user).secret("password", "PASSWORD", password).without("access_token")
    };
    let resolve = |entry: &Entry| -> Result<MatrixConnection> {
        match folder.draft(&with_password(entry.clone(), UNKNOWN))?.connection {
            Connection::Matrix(matrix) => Ok(matrix),
            _ => bail!("this is not Matrix"),
        }
    };
    // The earlier settings hold only for the account, or the server, that they were written for.
    let earlier = folder.earlier("user").filter(|earlier| !earlier.contains("${"));
    let mut entry = Entry::at(args.url.as_deref());
    if let Some(key) = &args.recovery_key {
        let key = Question::secret("recovery key", "--recovery-key", Some(key)).ask()?;
        entry = entry.secret("recovery_key", "RECOVERY_KEY", &key);
    } else if earlier.is_some_and(|earlier| earlier != user) {
        entry = entry.without("recovery_key");
    }
    let has_moved = earlier.is_some_and(|earlier| server(earlier) != server(&user));
    if args.url.is_none() && (has_moved || folder.earlier("url").is_none()) {
        entry = entry.without("url");
        if let Some(url) = discover(&resolve(&entry)?.url).await {
            entry = entry.open("url", url.as_str().trim_end_matches('/'));
        }
    }

    say!("Signing in as {user} at {}", resolve(&entry)?.url);
    Ok(with_password(entry, &Question::secret("password", "--password", args.password.as_deref()).ask()?))
}

fn server(user: &str) -> Option<&str> {
    user.split_once(':').map(|(_, server)| server)
}

/// The homeserver that `site` names for its users. A password goes there, so it must use HTTPS.
async fn discover(site: &Url) -> Option<Url> {
    let client = baton_http::client(|builder| {
        builder.redirect(Policy::default()).timeout(DISCOVERY_TIME).https_only(site.scheme() == "https")
    });
    let request = client.ok()?.get(site.join("/.well-known/matrix/client").ok()?);
    let response = request.send().await.ok()?.error_for_status().ok()?;
    let body = baton_http::read_body(response, MAX_DISCOVERY_BYTES).await.ok()??;
    let answer: Value = serde_json::from_slice(&body).ok()?;
    Url::parse(answer["m.homeserver"]["base_url"].as_str()?).ok().filter(|url| url.scheme() == "https")
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    async fn discovered(body: &str) -> Option<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let serve = async {
            let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
            assert_eq!(lines.next_line().await.unwrap().unwrap(), "GET /.well-known/matrix/client HTTP/1.1");
            while !lines.next_line().await.unwrap().unwrap().is_empty() {}
            let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            lines.get_mut().write_all(response.as_bytes()).await.unwrap();
        };
        tokio::join!(discover(&site), serve).0.map(String::from)
    }

    #[tokio::test]
    async fn a_site_may_name_its_homeserver_but_only_over_https() {
        let naming = |url: &str| format!(r#"{{"m.homeserver": {{"base_url": "{url}"}}}}"#);
        let url = "https://matrix.example.org/";
        assert_eq!(discovered(&naming(url)).await.as_deref(), Some(url));
        for body in [&naming("http://matrix.example.org"), "<html>", "[]"] {
            assert_eq!(discovered(body).await, None, "{body}");
        }
    }
}
