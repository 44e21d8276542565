//! From a mail to a post.

use baton_protocol::{Address, Attachment, Author, Extra, File, Post};
use mail_parser::{HeaderValue, Message, MessageParser, MimeHeaders as _, PartType};

use crate::PLATFORM;
use crate::compose::is_own_id;
use crate::imap::Stored;
use crate::quoting::{self, Parted};

/// Stands between the two addresses in a channel's id. With both, each account has its own copy of a mail.
const AND: &str = " and ";
const MAX_ID_BYTES: usize = 250;

pub fn parse(stored: &Stored) -> Option<Message<'_>> {
    MessageParser::default().parse(&stored.bytes)
}

/// All that the account and one person write to each other.
pub fn channel(person: &str, account: &str) -> Address {
    Address::channel(PLATFORM, "", format!("{person}{AND}{account}")).direct_to(account.into())
}

pub fn person(address: &Address) -> &str {
    address.channel.split(AND).next().unwrap_or_default()
}

pub fn recipients(mail: &Message<'_>) -> Vec<String> {
    let all = mail.all_to().chain(mail.all_cc()).flat_map(|list| list.iter());
    all.filter_map(|one| one.address()).map(str::to_lowercase).collect()
}

/// An id is written into our own headers, so only a plain one counts.
fn ids<'a>(header: &'a HeaderValue<'_>) -> impl Iterator<Item = &'a str> {
    header.as_text_list().into_iter().flatten().map(|id| id.as_ref()).filter(|id| is_plain(id))
}

fn is_plain(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.chars().all(|c| c.is_ascii_graphic() && !"<>".contains(c))
}

pub fn id(mail: &Message<'_>, stored: &Stored, validity: u32) -> String {
    let own = mail.message_id().filter(|id| is_plain(id));
    own.map_or_else(|| format!("{validity}.{}@unnamed.invalid", stored.uid), str::to_owned)
}

/// `from` wrote it, and `channel` is where.
pub fn post(mail: &Message<'_>, (stored, validity): (&Stored, u32), from: &str, channel: Address) -> Post {
    let (id, replies_to) = (id(mail, stored, validity), ids(mail.in_reply_to()).next());
    let root = ids(mail.references()).next().or(replies_to).unwrap_or(&id).to_owned();
    let name = mail.from().and_then(|from| from.first()?.name()).unwrap_or(from);
    let (Parted { own, quoted_between, below }, subject) =
        (body(mail), mail.subject().unwrap_or_default().trim());
    // A forward has the subject that a stranger gave it.
    let is_own_subject =
        root == id && below.is_empty() && !own.starts_with(['!', '！']) && !own.starts_with(subject);
    let text = if is_own_subject { format!("{subject}\n\n{own}") } else { own };
    let mut post = Post::new(
        id.as_str(),
        channel.in_thread(&root),
        Author::person(from, name),
        text.trim(),
        stored.arrived_at,
    );
    (post.continues, post.replies_to) = (root != id, replies_to.map(Into::into));
    post.extras.extend(Extra::of("the lines that it answers", [quoted_between]));
    let is_forward =
        ["fw", "wg:", "tr:", "rv:", "转发"].iter().any(|mark| subject.to_lowercase().starts_with(mark));
    // The thread has our own mail already.
    if !below.is_empty() && (is_forward || !replies_to.is_some_and(is_own_id)) {
        post.extras.extend(Extra::of("an earlier mail", [subject, &below]));
    }
    for (index, file) in files(mail).enumerate() {
        let mut attachment =
            Attachment::new(file.name, file.media_type, format!("{validity}/{}/{index}", stored.uid));
        attachment.size = Some(file.bytes.len() as u64);
        post.attachments.push(attachment);
    }
    post
}

fn body(mail: &Message<'_>) -> Parted {
    match mail.text_bodies().find(|part| part.is_text()).map(|part| (part, &part.body)) {
        Some((_, PartType::Html(html))) if mail.text_bodies().count() == 1 => quoting::of_html(html),
        _ => quoting::of_text(&whole_text(mail)),
    }
}

/// Some clients make a part of each stretch between two pictures.
pub fn whole_text(mail: &Message<'_>) -> String {
    let text = |(index, part): (usize, &mail_parser::MessagePart<'_>)| {
        let says = |name: &str, value: &str| {
            part.content_type()
                .and_then(|it| it.attribute(name))
                .is_some_and(|it| it.eq_ignore_ascii_case(value))
        };
        let text = mail.body_text(index)?.replace("\r\n", "\n").replace('\0', "");
        Some(if says("format", "flowed") { unwrapped(&text, says("delsp", "yes")) } else { text })
    };
    mail.text_bodies().enumerate().filter_map(text).collect::<Vec<_>>().join("\n")
}

/// In `format=flowed`, a line that ends in a space goes on in the next (RFC 3676).
fn unwrapped(text: &str, drops_space: bool) -> String {
    let line = |line: &str| match line.strip_suffix(' ').filter(|_| line != "-- " && !line.starts_with('>')) {
        Some(start) => if drops_space { start } else { line }.to_owned(),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

pub fn files<'a>(mail: &'a Message<'_>) -> impl Iterator<Item = File> + 'a {
    mail.attachments().map(|part| {
        let kind = part
            .content_type()
            .map(|it| format!("{}/{}", it.ctype(), it.subtype().unwrap_or("octet-stream")));
        match part.message() {
            Some(inner) => {
                let heading = format!(
                    "From: {}\nSubject: {}",
                    crate::vouch::sender(inner).unwrap_or_default(),
                    inner.subject().unwrap_or_default()
                );
                File::new("forwarded-mail.txt", "text/plain", format!("{heading}\n\n{}", whole_text(inner)))
            }
            None => {
                let name = part.attachment_name().unwrap_or("attachment").replace(char::is_control, " ");
                File::new(
                    name,
                    kind.unwrap_or_else(|| "application/octet-stream".to_owned()).to_lowercase(),
                    part.contents().to_vec(),
                )
            }
        }
    })
}
