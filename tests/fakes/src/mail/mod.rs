//! E-mail as its people see it, on a real Dovecot and a real Exim. Exim vouches for whoever signs in.

mod relay;
mod servers;

use std::collections::HashMap;
use std::fs;
use std::sync::Mutex;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_protocol::{File, Platform, UserId};
use mail_builder::MessageBuilder;
use mail_parser::{MessageParser, MimeHeaders as _};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;

use self::relay::Relay;
pub use self::servers::Servers;
use self::servers::until;
use crate::stage::{Bot, BotPost, Fault, Features, Place, Said, Say, Shape, Stage, To};

pub const PERSON: &str = "ann@example.com";
/// Has an account on the server, and is nobody to the fleet.
pub const STRANGER: &str = "bo@example.net";
const BOTS: [&str; 2] = ["first@example.org", "second@example.org"];

pub struct MailStage {
    pub servers: Servers,
    /// For each account, to IMAP and to SMTP.
    relays: HashMap<Bot, [Relay; 2]>,
    revoked: Mutex<Vec<&'static str>>,
}

/// A mail in a mailbox.
#[derive(Debug)]
pub struct Received {
    pub post: BotPost,
    pub subject: String,
    pub in_reply_to: Option<String>,
    pub raw: String,
}

pub fn password(address: &str) -> String {
    format!("pass-{}", BASE64_STANDARD.encode(address))
}

fn passwords(revoked: &[&str]) -> String {
    let valid = [PERSON, STRANGER].into_iter().chain(BOTS).filter(|address| !revoked.contains(address));
    valid.map(|address| format!("{address}:{}\n", password(address))).collect()
}

impl MailStage {
    pub async fn start() -> Self {
        let (servers, mut relays) = (Servers::start(&passwords(&[])).await, HashMap::new());
        for bot in Bot::BOTH {
            relays.insert(bot, [Relay::to(servers.imap).await, Relay::to(servers.smtp).await]);
        }
        Self { servers, relays, revoked: Mutex::default() }
    }

    /// Hands `mail` to the server, perhaps as someone who has signed in, and waits until it is in `to`'s mailbox.
    pub async fn submit(&self, signed_in: Option<&str>, to: &str, mail: &str) {
        let before = self.servers.files(to);
        let mut line =
            BufReader::new(TcpStream::connect(("127.0.0.1", self.servers.smtp)).await.expect("Exim"));
        let sign_in = signed_in.map(|user| {
            format!("AUTH PLAIN {}", BASE64_STANDARD.encode(format!("\0{user}\0{}", password(user))))
        });
        let mail = mail.replace("\r\n", "\n").replace("\n.", "\n..").replace('\n', "\r\n");
        let rest = [
            format!("MAIL FROM:<{}>", signed_in.unwrap_or(STRANGER)),
            format!("RCPT TO:<{to}>"),
            "DATA".into(),
            mail + "\r\n.",
            "QUIT".into(),
        ];
        for said in ["EHLO client.example".to_owned()].into_iter().chain(sign_in).chain(rest) {
            let mut answer = String::new();
            while answer.as_bytes().get(3) != Some(&b' ') {
                answer.clear();
                assert!(line.read_line(&mut answer).await.expect("an answer") > 0, "Exim hung up");
            }
            assert!(answer.starts_with(['2', '3']), "Exim said {answer}");
            line.write_all(format!("{said}\r\n").as_bytes()).await.expect("Exim listens");
        }
        let count = before.len();
        until("a mail has arrived", || async { (self.servers.files(to).len() > count).then_some(()) }).await;
    }

    /// What the bots have written to `address`.
    pub fn received(&self, address: &str) -> Vec<Received> {
        let read = |raw: Vec<u8>| {
            let mail = MessageParser::default().parse(&raw)?;
            let from = mail.from()?.first()?.address()?;
            let bot = Bot::BOTH.into_iter().find(|bot| BOTS[*bot as usize] == from)?;
            let root =
                mail.references().as_text_list().and_then(|ids| ids.first()).map(|id| id.as_ref().into());
            let file = |part: &mail_parser::MessagePart<'_>| {
                File::new(part.attachment_name().unwrap_or_default(), "", part.contents().to_vec())
            };
            let post = BotPost {
                id: mail.message_id()?.into(),
                bot,
                place: Place { channel: from.to_owned(), thread: root },
                text: mail.body_text(0)?.replace("\r\n", "\n").trim().to_owned(),
                files: mail.attachments().map(file).collect(),
                choices: 0,
                pinged: false,
            };
            let (subject, in_reply_to) = (
                mail.subject().unwrap_or_default().to_owned(),
                mail.in_reply_to().as_text().map(str::to_owned),
            );
            Some(Received { post, subject, in_reply_to, raw: String::from_utf8_lossy(&raw).into_owned() })
        };
        self.servers.files(address).into_iter().flat_map(fs::read).filter_map(read).collect()
    }

    pub async fn until_received(&self, address: &str, count: usize) -> Vec<Received> {
        until("enough mails have come", || async {
            Some(self.received(address)).filter(|all| all.len() >= count)
        })
        .await
    }
}

#[async_trait]
impl Stage for MailStage {
    fn platform(&self) -> Platform {
        "email".into()
    }

    fn features(&self) -> Features {
        Features {
            letters: true,
            channels: false,
            edits: false,
            hears_edits: false,
            hears_deletions: false,
            reactions: false,
            choices: false,
            shows: &[Shape::Forward, Shape::Reply],
            voice_notes: false,
            ..Features::ALL
        }
    }

    fn account(&self, bot: Bot) -> UserId {
        BOTS[bot as usize].into()
    }

    fn person(&self) -> UserId {
        PERSON.into()
    }

    fn channel(&self) -> String {
        String::new()
    }

    fn connection(&self, bot: Bot) -> Value {
        let (address, [imap, smtp]) = (BOTS[bot as usize], &self.relays[&bot]);
        json!({
            "platform": "email", "address": address, "password": password(address),
            "imap": format!("imap://127.0.0.1:{}", imap.port), "smtp": format!("smtp://127.0.0.1:{}", smtp.port),
        })
    }

    async fn say(&self, say: Say) -> Said {
        let id = format!("{:x}@example.com", rand::random::<u64>());
        let (to, parent) = match &say.to {
            To::Direct(bot) => (BOTS[*bot as usize], None),
            To::Thread(parent) => (parent.place.channel.as_str(), Some(parent)),
            To::Channel => (BOTS[say.mentions.first().map_or(0, |bot| *bot as usize)], None),
        };
        let below = match &say.shows {
            Some((Shape::Forward, words)) => format!("\n\n---------- Forwarded message ---------\n{words}"),
            Some((_, words)) => format!("\n\nOn Monday, {STRANGER} wrote:\n> {words}"),
            None => String::new(),
        };
        let mut mail = MessageBuilder::new()
            .from(("Ann", PERSON))
            .to(to)
            .message_id(id.as_str())
            .text_body(say.text.clone() + below.as_str());
        let root = parent.and_then(|parent| parent.place.thread.clone()).unwrap_or(id.as_str().into());
        if let Some(parent) = parent {
            mail = mail.in_reply_to(parent.id.as_str()).references(vec![root.as_str(), parent.id.as_str()]);
        }
        if let Some(file) = &say.file {
            mail = mail.attachment(file.media_type.as_str(), file.name.as_str(), &file.bytes[..]);
        }
        let mail = mail.write_to_string().expect("a mail");
        self.submit(Some(PERSON), to, &mail).await;
        Said { id: id.as_str().into(), place: Place { channel: to.to_owned(), thread: Some(root) } }
    }

    async fn edit(&self, _: &Said, _: &str) {
        unreachable!("a mail cannot be edited");
    }

    async fn delete(&self, _: &Said) {
        unreachable!("a mail cannot be taken back");
    }

    async fn choose(&self, _: &BotPost, _: usize) {
        unreachable!("a mail has no buttons");
    }

    async fn posts(&self) -> Vec<BotPost> {
        self.received(PERSON).into_iter().map(|mail| mail.post).collect()
    }

    async fn inject(&self, bot: Bot, fault: Fault) {
        let (address, [imap, smtp]) = (BOTS[bot as usize], &self.relays[&bot]);
        match fault {
            Fault::LoseNextResponse | Fault::RateLimitNextSend(_) => {
                smtp.faults.lock().expect("no panic").push_back(fault)
            }
            Fault::DropConnections => imap.cut.send_replace(()),
            Fault::UnknownEvent => {
                let away =
                    format!("From: {PERSON}\nTo: {address}\nAuto-Submitted: auto-replied\n\nI am away.");
                self.submit(Some(PERSON), address, &away).await;
            }
            Fault::MalformedEvent => {
                self.submit(None, address, "From: <<\nContent-Type: multipart/;\n\n--").await
            }
            Fault::RevokeToken => {
                let valid = {
                    let mut revoked = self.revoked.lock().expect("no panic");
                    revoked.push(address);
                    passwords(&revoked)
                };
                fs::write(self.servers.path("passwords"), valid).expect("a file");
                // Dovecot looks at the file once a second.
                let login = format!("a LOGIN {address} {}\r\n", password(address));
                until("the password is refused", || async {
                    let mut line =
                        BufReader::new(TcpStream::connect(("127.0.0.1", self.servers.imap)).await.ok()?);
                    line.write_all(login.as_bytes()).await.ok()?;
                    let mut lines = line.lines();
                    while let Some(answer) = lines.next_line().await.ok()? {
                        if answer.starts_with("a ") {
                            return answer.starts_with("a NO").then_some(());
                        }
                    }
                    None
                })
                .await;
                imap.cut.send_replace(());
            }
        }
    }
}
