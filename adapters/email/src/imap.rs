//! One signed-in IMAP connection, on which a folder is only ever examined.

use std::sync::Arc;
use std::time::Duration;

use async_imap::error::Error;
use async_imap::types::{NameAttribute, UnsolicitedResponse};
use async_imap::{Client, Session};
use baton_protocol::{AdapterError, Time};
use futures::TryStreamExt as _;
use rustls_platform_verifier::BuilderVerifierExt as _;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::{Mailbox, Tls, server};

/// Of a larger mail, only this much is read.
pub const MAX_MAIL_BYTES: usize = 32 << 20;
const COMMAND_TIME: Duration = Duration::from_secs(120);
/// Servers allow 29 minutes. A line that has died unseen is noticed only when IDLE is renewed.
const IDLE_TIME: Duration = Duration::from_secs(4 * 60);
const POLL_TIME: Duration = Duration::from_secs(30);

pub type Result<T> = std::result::Result<T, AdapterError>;

trait Line: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Unpin> Line for T {}

pub struct Imap {
    session: Session<Box<dyn Line>>,
    /// A folder's numbers mean the same mails for as long as this stays the same.
    pub validity: u32,
    /// The number that the folder's next mail was to get when it was opened.
    pub next: u32,
}

pub struct Stored {
    pub uid: u32,
    pub arrived_at: Time,
    pub bytes: Vec<u8>,
}

impl Imap {
    pub async fn open(mailbox: &Mailbox) -> Result<Self> {
        let client = timely(greeted(mailbox)).await?;
        let login = async { Ok(client.login(&mailbox.user, mailbox.password.expose()).await) };
        let session = timely(login).await?.map_err(|(error, _)| match error {
            Error::No(why)
                if !["unavailable", "inuse", "limit"].iter().any(|it| why.to_lowercase().contains(it)) =>
            {
                AdapterError::NeedsOperator(format!(
                    "the IMAP server refused the password of {}. Many providers need an app password",
                    mailbox.user
                ))
            }
            error => AdapterError::Transient(mailbox.password.scrub(&format!("IMAP: {error}"))),
        })?;
        let mut imap = Self { session, validity: 0, next: 0 };
        imap.examine(&mailbox.folder).await?;
        Ok(imap)
    }

    pub async fn examine(&mut self, name: &str) -> Result<()> {
        let folder = match timely(async { Ok(self.session.examine(name).await) }).await? {
            Err(Error::No(_)) => {
                return Err(AdapterError::NeedsOperator(format!("the mailbox has no folder {name:?}")));
            }
            examined => examined.map_err(failed)?,
        };
        self.validity = folder.uid_validity.ok_or_else(|| failed(Error::ConnectionLost))?;
        self.next = match folder.uid_next {
            Some(next) => next,
            None => self.search("ALL").await?.last().map_or(1, |last| last.saturating_add(1)),
        };
        Ok(())
    }

    /// Where the provider keeps what was sent, if it says.
    pub async fn sent_folder(&mut self) -> Result<Option<String>> {
        let listed = async { self.session.list(None, Some("*")).await?.try_collect::<Vec<_>>().await };
        let folders = timely(listed).await?;
        Ok(folders
            .iter()
            .find(|it| it.attributes().contains(&NameAttribute::Sent))
            .map(|it| it.name().to_owned()))
    }

    /// The numbers of the mails that match, oldest first.
    pub async fn search(&mut self, query: &str) -> Result<Vec<u32>> {
        let mut found = Vec::from_iter(timely(self.session.uid_search(query)).await?);
        if found.is_empty() {
            // A line that has closed finds nothing too.
            timely(self.session.run_command_and_check_ok("NOOP")).await?;
        }
        found.sort_unstable();
        Ok(found)
    }

    /// `None` if it is gone.
    pub async fn fetch(&mut self, uid: u32) -> Result<Option<Stored>> {
        let query = format!("(UID INTERNALDATE BODY.PEEK[]<0.{MAX_MAIL_BYTES}>)");
        let fetched =
            async { self.session.uid_fetch(uid.to_string(), query).await?.try_collect::<Vec<_>>().await };
        let fetched = timely(fetched).await?;
        let found = fetched.iter().filter(|it| it.uid == Some(uid)).find_map(|it| {
            let arrived_at = Time::from_millis(it.internal_date()?.timestamp_millis());
            Some(Stored { uid, arrived_at, bytes: it.body()?.to_vec() })
        });
        if found.is_none() && self.search(&format!("UID {uid}")).await?.contains(&uid) {
            return Err(AdapterError::Transient(
                "the IMAP server did not give a mail that it lists".to_owned(),
            ));
        }
        Ok(found)
    }

    /// Waits until the folder may have changed since the last wait.
    pub async fn wait(mut self) -> Result<Self> {
        if !timely(self.session.capabilities()).await?.has_str("IDLE") {
            sleep(POLL_TIME).await;
            return timely(self.session.noop()).await.map(|()| self);
        }
        let (told, mut idle) = (self.session.unsolicited_responses.clone(), self.session.idle());
        timely(idle.init()).await?;
        let mut has_news = told.is_full();
        while let Ok(word) = told.try_recv() {
            has_news |= matches!(word, UnsolicitedResponse::Exists(_));
        }
        if !has_news {
            let (waiting, _stop) = idle.wait();
            timeout(IDLE_TIME, waiting).await.ok().transpose().map_err(failed)?;
        }
        Ok(Self { session: timely(idle.done()).await?, ..self })
    }
}

async fn greeted(mailbox: &Mailbox) -> std::result::Result<Client<Box<dyn Line>>, Error> {
    let (host, port, tls) = server(&mailbox.imap, (993, 143));
    let tcp = TcpStream::connect((host, port)).await?;
    tcp.set_nodelay(true)?;
    let line: Box<dyn Line> =
        if tls == Tls::FromTheStart { secured(host, Box::new(tcp)).await? } else { Box::new(tcp) };
    let mut client = Client::new(line);
    client.read_response().await?.ok_or(Error::ConnectionLost)?;
    if tls == Tls::Started {
        client.run_command_and_check_ok("STARTTLS", None).await?;
        client = Client::new(secured(host, client.into_inner()).await?);
    }
    Ok(client)
}

async fn secured(host: &str, line: Box<dyn Line>) -> std::io::Result<Box<dyn Line>> {
    let settings =
        rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_platform_verifier())
            .map_err(std::io::Error::other)?;
    let name = host.to_owned().try_into().map_err(std::io::Error::other)?;
    Ok(Box::new(
        tokio_rustls::TlsConnector::from(Arc::new(settings.with_no_client_auth()))
            .connect(name, line)
            .await?,
    ))
}

async fn timely<T>(command: impl Future<Output = std::result::Result<T, Error>>) -> Result<T> {
    let late = |_| AdapterError::Transient("the IMAP server did not answer in time".to_owned());
    timeout(COMMAND_TIME, command).await.map_err(late)?.map_err(failed)
}

/// An answer that cannot be parsed is quoted in the error, and may be a whole mail.
fn failed(error: Error) -> AdapterError {
    AdapterError::Transient(format!("IMAP: {error}").chars().take(200).collect())
}

/// `text` as a string in a search. A stranger may have written it, so `None` unless it is plain.
pub fn quoted(text: &str) -> Option<String> {
    text.chars().all(|c| c.is_ascii_graphic() && !"\"\\".contains(c)).then(|| format!("\"{text}\""))
}
