//! A bot's e-mail account, and a person's mailbox.

use baton_protocol::Secret;
use schemars::{Schema, json_schema};
use url::Url;

use crate::problem::{Place, Report, excerpt};
use crate::yaml::{Count, Field, Node, Reader, Setting, section};
use crate::{EmailConnection, Mailbox};

section! {
    pub(super) struct EmailSection {
        /// The bot's own address. Its mailbox should be for nothing else.
        pub address: String,
        /// Such as `imaps://mail.example.org`. With `imap://`, STARTTLS is required.
        imap: Server,
        /// Such as `smtps://mail.example.org`. With `smtp://`, STARTTLS is required.
        smtp: Server,
        /// What it signs in as. Default: its address.
        user: String,
        /// The account's password, or an app password.
        password: Secret,
        /// The receiving server's name in Authentication-Results. Default: any in the domain of `address` or `imap`.
        vouched_by: String,
        /// Mails that it sends in any 24 hours. Default: 500.
        max_per_day: Count<1, 100_000>,
    }
    required: [address, imap, smtp, password]
}

section! {
    pub(crate) struct MailboxSection {
        /// Such as `imaps://mail.example.org`.
        imap: Server,
        /// What it signs in as. Default: their `email`.
        user: String,
        /// The account's password, or an app password.
        password: Secret,
        /// Default: INBOX.
        folder: String,
        /// As for a bot's account.
        vouched_by: String,
    }
    required: [imap, password]
}

const INBOX: &str = "INBOX";
const PASSWORD: &str = "give the account's password, or an app password";

/// A mail server's address.
#[derive(Clone)]
struct Server(Url);

impl Setting for Server {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        let protocol = if place.key.ends_with("smtp") { "smtp" } else { "imap" };
        let is_plain = |url: &Url| {
            url.scheme().strip_suffix('s').unwrap_or(url.scheme()) == protocol
                && url.has_host()
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && ["", "/"].contains(&url.path())
        };
        let url = Url::parse(reader.expanded(node, place)?.trim()).ok().filter(is_plain);
        let hint =
            format!("write it like {protocol}s://mail.example.org, with a port if it is not the usual one");
        reader.report.take(url.map(Self).ok_or_else(|| place.problem("is not a usable address", hint)))
    }

    fn schema() -> Schema {
        json_schema!({ "type": "string" })
    }
}

fn server(field: &Field<Server>, report: &mut Report) -> Option<Url> {
    field.require(report, "give the address of the mail server").map(|server| server.0)
}

/// Whether it is one address, with nothing around it.
pub fn is_mail_address(text: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.contains(|c: char| c.is_whitespace() || c.is_control() || "@<>()[],;:\"\\".contains(c))
    };
    text.len() <= 254 && text.split_once('@').is_some_and(|(local, domain)| is_part(local) && is_part(domain))
}

pub(super) fn account(section: &EmailSection, report: &mut Report) -> Option<EmailConnection> {
    let hint = "write it like lead@example.org";
    let address = section.address.require(report, hint).map(|address| address.trim().to_owned());
    if let Some(address) = address.as_ref().filter(|address| !is_mail_address(address)) {
        report.refuse(
            &section.address.place,
            format!("`{}` is not an e-mail address", excerpt(address)),
            hint,
        );
    }
    let (imap, smtp) = (server(&section.imap, report), server(&section.smtp, report));
    let (password, address) = (section.password.require(report, PASSWORD)?, address?);
    let (user, vouched_by) = (section.user.or(address.clone()), section.vouched_by.value.clone());
    let mailbox = Mailbox {
        address: address.to_lowercase(),
        imap: imap?,
        user,
        password,
        folder: INBOX.to_owned(),
        vouched_by,
    };
    Some(EmailConnection { mailbox, smtp: smtp?, max_per_day: section.max_per_day.or(Count(500)).0 })
}

pub(super) fn mailbox(
    section: &MailboxSection,
    email: &Field<String>,
    report: &mut Report,
) -> Option<Mailbox> {
    let address = email.require(report, "a mailbox needs its address");
    let (imap, password) = (server(&section.imap, report), section.password.require(report, PASSWORD));
    Some(Mailbox {
        user: section.user.or(address.clone()?),
        address: address?.to_lowercase(),
        imap: imap?,
        password: password?,
        folder: section.folder.or(INBOX.to_owned()),
        vouched_by: section.vouched_by.value.clone(),
    })
}
