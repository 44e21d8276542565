//! Whether the receiving server vouches for a mail's `From:`, which anyone can write (RFC 8601).
//!
//! Only the topmost `Authentication-Results` counts. The receiving server puts its own above all that the
//! sender wrote.

use mail_parser::Message;

use crate::Mailbox;

/// The providers whose receiving servers have another domain than their IMAP servers.
const PROVIDERS: [(&str, &str); 3] = [
    ("imap.gmail.com", "mx.google.com"),
    ("imap.fastmail.com", "messagingengine.com"),
    ("imap.mail.me.com", "icloud.com"),
];

/// The one address in the one `From:`, in lower case.
pub fn sender(mail: &Message<'_>) -> Option<String> {
    let mut addresses = mail.from()?.iter();
    let address = addresses.next()?.address()?.to_lowercase();
    let is_plain =
        address.split('@').count() == 2 && !address.contains(|c: char| c.is_whitespace() || c.is_control());
    (is_plain && addresses.next().is_none() && headers(mail, "from").count() == 1).then_some(address)
}

pub fn headers<'a>(mail: &'a Message<'_>, wanted: &'a str) -> impl Iterator<Item = String> + 'a {
    let named = mail.headers().iter().filter(move |header| header.name().eq_ignore_ascii_case(wanted));
    let raw =
        named.map(|header| mail.raw_message().get(header.offset_start as usize..header.offset_end as usize));
    raw.map(|raw| String::from_utf8_lossy(raw.unwrap_or_default()).trim().to_lowercase())
}

/// The name in the topmost header, and whether it is that of this mailbox's own server.
pub fn checker(mail: &Message<'_>, mailbox: &Mailbox) -> Option<(String, bool)> {
    let name =
        clauses(&headers(mail, "authentication-results").next()?).into_iter().next()?.into_iter().next()?;
    let imap = mailbox.imap.host_str().unwrap_or_default().to_lowercase();
    let mut usual = vec![domain(&mailbox.address), &imap];
    // imap.example.org stands for example.org, but example.co.uk not for co.uk.
    usual.extend(
        ["imap.", "mail.", "mx."]
            .iter()
            .filter_map(|label| imap.strip_prefix(label))
            .filter(|rest| rest.contains('.')),
    );
    usual.extend(PROVIDERS.iter().filter(|(host, _)| *host == imap).map(|(_, checker)| *checker));
    let is_own = match &mailbox.vouched_by {
        Some(given) => is_within(&name, &given.to_lowercase()),
        None => usual.iter().any(|domain| is_within(&name, domain)),
    };
    Some((name, is_own))
}

pub fn is_vouched(mail: &Message<'_>, mailbox: &Mailbox) -> bool {
    let (Some(from), Some((_, true))) = (sender(mail), checker(mail, mailbox)) else { return false };
    let results = clauses(&headers(mail, "authentication-results").next().unwrap_or_default());
    let has_failed = results.iter().any(|words| words.first().is_some_and(|first| first == "dmarc=fail"));
    !has_failed && results.iter().skip(1).any(|words| is_aligned_pass(words, &from))
}

fn is_aligned_pass(words: &[String], from: &str) -> bool {
    let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let own = domain(from);
    match words.first().map(String::as_str) {
        Some("dmarc=pass") => value("header.from").is_some_and(|it| domain(it) == own),
        Some("dkim=pass") => value("header.d")
            .or(value("header.i"))
            .map(domain)
            .is_some_and(|it| it.contains('.') && is_within(own, it)),
        Some("spf=pass") => value("smtp.mailfrom").is_some_and(|it| domain(it) == own),
        Some("auth=pass") => value("smtp.auth") == Some(from),
        _ => false,
    }
}

fn domain(address: &str) -> &str {
    address.rsplit('@').next().unwrap_or_default()
}

fn is_within(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The words of each part between semicolons. Comments and quoted strings repeat what the sender chose, so
/// nothing in them divides anything.
fn clauses(header: &str) -> Vec<Vec<String>> {
    let (mut plain, mut depth, mut is_quoted, mut characters) =
        (String::new(), 0_usize, false, header.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' if is_quoted || depth > 0 => drop(characters.next()),
            '"' if depth == 0 => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted && depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if is_quoted && (character == ';' || character.is_whitespace()) => plain.push('_'),
            _ => plain.push(character),
        }
    }
    plain.split(';').map(|clause| clause.split_whitespace().map(str::to_owned).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vouches(headers: &str) -> bool {
        let mailbox = Mailbox {
            address: "lead@example.org".to_owned(),
            imap: "imaps://imap.host.example".parse().unwrap(),
            user: String::new(),
            password: "".into(),
            folder: String::new(),
            vouched_by: None,
        };
        let mail = format!(
            "{}\r\nFrom: Ann <Ann@Example.com>\r\n\r\nHello",
            headers.replace("AR:", "Authentication-Results:")
        );
        is_vouched(&mail_parser::MessageParser::default().parse(&mail).unwrap(), &mailbox)
    }

    #[test]
    fn an_aligned_pass_from_the_receiving_server_counts() {
        for headers in [
            "AR: mx.example.org; dmarc=pass (p=REJECT) header.from=example.com",
            "AR: mx2.host.example 1;\r\n\tspf=none;\r\n dkim=pass (2048-bit; unprotected) header.i=@example.com",
            "AR: example.org; spf=pass (is permitted) smtp.mailfrom=\"bounce@example.com\"",
            "AR: mx.example.org; auth=pass (PLAIN) smtp.auth=ann@example.com",
        ] {
            assert!(vouches(headers), "{headers}");
        }
    }

    #[test]
    fn nothing_that_a_sender_can_write_counts() {
        let pass = "dmarc=pass header.from=example.com";
        for headers in [
            "Subject: none".to_owned(),
            format!("AR: mx.example.net; {pass}"),
            format!("AR: notexample.org; {pass}"),
            format!("AR: mx.example.org; none\r\nAR: mx.example.org; {pass}"),
            format!("AR: mx.example.org; {pass}\r\nFrom: other@example.net"),
            format!("AR: mx.example.org; spf=none smtp.mailfrom=\"a; {pass} \"@example.net"),
            format!("AR: mx.example.org; spf=none (a \\) (b); {pass} )"),
            "AR: mx.example.org; dkim=pass header.d=example.net; spf=pass smtp.mailfrom=example.com@example.net".to_owned(),
            "AR: mx.example.org; dkim=pass header.d=com; dkim=pass header.d=ample.com".to_owned(),
            "AR: mx.example.org; spf=pass smtp.mailfrom=example.com; dmarc=fail header.from=example.com".to_owned(),
            "AR: mx.example.org; auth=pass smtp.auth=bob@example.com".to_owned(),
        ] {
            assert!(!vouches(&headers), "{headers}");
        }
    }
}
