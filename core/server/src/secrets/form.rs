//! The page at a bot's one-time link. It has no script, and only a POST uses the link up.

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse as _, Response};
use baton_protocol::Secret;
use baton_service::api::{self, MAX_SECRET_BYTES, SecretForm};

use crate::route::{Access, Path, Route};
use crate::{App, request};

/// [`api::SECRET_FORM_PATH`], and the token.
const PATH: &str = "/secret/{token}";
/// A value in URL encoding, with room to be told that it is too long.
const MAX_BODY: usize = 64 * MAX_SECRET_BYTES;
const POLICY: &str =
    "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get(PATH, Access::Own, "The form for a secret", show).unlisted(),
        Route::post(PATH, Access::Own, "Enter a secret, or decline to", answer).unlisted(),
    ]
}

async fn show(State(app): State<App>, Path(token): Path<String>) -> Response {
    match app.engine.secret_form(&token).await {
        Ok(asked) => page(StatusCode::OK, &form(&asked, None)),
        Err(error) => failure(&error),
    }
}

async fn answer(State(app): State<App>, Path(token): Path<String>, body: Body) -> Response {
    // Before the body, so that a stranger can have nothing read, and no write lock taken.
    let asked = match app.engine.secret_form(&token).await {
        Ok(asked) => asked,
        Err(error) => return failure(&error),
    };
    let body = match request::bytes(body, MAX_BODY).await {
        Ok(body) => body,
        Err(refusal) => return page(StatusCode::BAD_REQUEST, &form(&asked, Some(&refusal.message()))),
    };
    let field = |name: &str| {
        url::form_urlencoded::parse(&body)
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value)
    };
    // Browsers send every line break as CRLF.
    let value = field("value").or(field("lines")).unwrap_or_default().replace("\r\n", "\n");
    let value = field("decline").is_none().then(|| Secret::new(value));
    let heading = if value.is_some() { "Saved" } else { "Declined" };
    match app.engine.answer_secret_form(&token, value).await {
        Ok(ask) => {
            let told = format!(
                "<h1>{heading}</h1><p>{} goes on from here. You can close this page.</p>",
                escape(&ask.bot)
            );
            page(StatusCode::OK, &told)
        }
        Err(error @ api::Error::Invalid { .. }) => {
            page(StatusCode::BAD_REQUEST, &form(&asked, Some(&error.to_string())))
        }
        Err(error) => failure(&error),
    }
}

fn form(SecretForm { ask, replaces }: &SecretForm, problem: Option<&str>) -> String {
    let (bot, name) = (escape(&ask.bot), escape(&ask.name));
    let mut hosts: Vec<&String> = replaces.iter().flat_map(|held| &held.hosts).chain(&ask.hosts).collect();
    hosts.sort();
    hosts.dedup();
    let mut facts: Vec<String> = hosts
        .into_iter()
        .map(|host| format!("It may be sent to <strong>{}</strong>.", escape(host)))
        .collect();
    if ask.shell || replaces.as_ref().is_some_and(|held| held.shell) {
        facts.push("<strong>A shell may be given it, and can then send it anywhere.</strong>".to_owned());
    }
    facts.push(format!("{bot} can use it from now on, for any member who talks to it."));
    if let Some(held) = replaces {
        let users = [held.bots.as_slice(), held.servers.as_slice()].concat().join(", ");
        let users = if users.is_empty() { users } else { format!(", also for {}", escape(&users)) };
        facts.push(format!("It replaces the value that {} set{users}.", escape(&held.set_by)));
    }
    let facts: String = facts.iter().map(|fact| format!("<li>{fact}</li>")).collect();
    let why = if ask.why.is_empty() {
        String::new()
    } else {
        format!("<p>It says: <q>{}</q></p>", escape(&ask.why))
    };
    let problem = problem
        .map(|text| format!("<p role=\"alert\">Not saved: {}.</p>", escape(&text.replace('`', ""))))
        .unwrap_or_default();
    format!(
        r#"<h1>{bot} asks for the secret {name}</h1>
{why}<ul>{facts}</ul>
<p>It is stored encrypted, and no model is shown it.</p>
{problem}<form method="post">
<p><label>Value <input type="password" name="value" autocomplete="off" autofocus></label></p>
<details><summary>It has several lines</summary>
<textarea name="lines" rows="6" aria-label="Value, in several lines" autocomplete="off" spellcheck="false"></textarea>
</details>
<p><button class="primary">Save</button> <button name="decline" value="yes">Decline</button></p>
</form>"#
    )
}

fn failure(error: &api::Error) -> Response {
    let (status, text) = match error {
        api::Error::NotFound { .. } => (
            StatusCode::NOT_FOUND,
            "This link has been used, or has expired. Ask the bot for a new one.".to_owned(),
        ),
        api::Error::Forbidden(problem) => (StatusCode::FORBIDDEN, format!("Nothing was saved: {problem}.")),
        error => {
            tracing::error!(%error, "a secret's form failed");
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "Nothing was saved: Baton cannot use its store. Try again later.".to_owned(),
            )
        }
    };
    page(status, &format!("<h1>That did not work</h1><p>{}</p>", escape(&text)))
}

/// Its title is what a link's preview shows, so it names nothing.
fn page(status: StatusCode, main: &str) -> Response {
    let html = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>A secret for Baton</title>
<link rel="stylesheet" href="/console/css/base.css">
<body class="solo"><main class="card">
{main}
</main></body>
</html>
"#
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (status, headers, Html(html)).into_response()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
