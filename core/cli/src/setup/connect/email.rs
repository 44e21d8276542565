//! E-mail: an address, its two servers and its password.

use anyhow::Result;

use super::entry::Entry;
use super::folder::Folder;
use super::prompt::Question;
use super::{Connect, UNKNOWN};

pub fn ask(args: &Connect, folder: &Folder) -> Result<Entry> {
    if args.address.is_none() {
        say!("Give {} a mailbox of its own, at a provider that checks who sends each mail.\n", folder.bot);
    }
    let mut entry = Entry::default()
        .open("address", &Question::open("bot's address", "--address", args.address.as_deref()).ask()?);
    for (key, label, flag, given) in [
        ("imap", "IMAP server, such as imap.example.org", "--imap", &args.imap),
        ("smtp", "SMTP server", "--smtp", &args.smtp),
    ] {
        entry = entry.open(key, &with_scheme(key, Question::open(label, flag, given.as_deref()).ask()?));
    }
    if let Some(user) = &args.user {
        entry = entry.open("user", user);
    }
    folder.draft(&entry.clone().secret("password", "MAIL", UNKNOWN))?;
    Ok(entry.secret(
        "password",
        "MAIL",
        &Question::secret("password", "--password", args.password.as_deref()).ask()?,
    ))
}

/// Providers give a host, and a port that tells which kind of TLS it takes.
fn with_scheme(protocol: &str, server: String) -> String {
    let starts_tls = [":25", ":143", ":587"].iter().any(|port| server.ends_with(port));
    if server.contains("://") {
        server
    } else {
        format!("{protocol}{}://{server}", if starts_tls { "" } else { "s" })
    }
}
