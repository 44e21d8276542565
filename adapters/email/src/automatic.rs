//! Mail that no person has written to this account: a machine's reply, a bounce or a list's post (RFC 3834).

use mail_parser::{Message, MimeHeaders as _};

use crate::vouch::{headers, sender};

const MARKS: [&str; 7] = [
    "list-id",
    "list-post",
    "list-unsubscribe",
    "x-autoreply",
    "x-autorespond",
    "x-failed-recipients",
    "x-loop",
];
const MACHINES: [&str; 6] =
    ["mailer-daemon", "postmaster", "noreply", "no-reply", "donotreply", "do-not-reply"];

pub fn is_automatic(mail: &Message<'_>) -> bool {
    let has = |name: &str, is_so: fn(&str) -> bool| headers(mail, name).any(|value| is_so(&value));
    MARKS.iter().any(|name| has(name, |_| true))
        || has("auto-submitted", |value| !value.starts_with("no"))
        || has("precedence", |value| ["bulk", "list", "junk", "auto_reply"].contains(&value))
        || has("return-path", |value| value == "<>")
        || has("x-auto-response-suppress", |value| value == "all")
        || mail.is_content_type("multipart", "report")
        || sender(mail).is_some_and(|from| MACHINES.iter().any(|name| from.starts_with(name)))
}
