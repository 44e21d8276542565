//! SMTP cannot be asked whether it took a mail. So each goes to the account itself too, in the same envelope, and
//! one whose fate is unknown is looked for in the mailbox.

use std::time::Duration;

use baton_protocol::{AdapterError, Delivery, PostId, SendOutcome};
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, MailParameter};
use tokio::time::{sleep, timeout};

use crate::adapter::Email;
use crate::imap::{self, Imap};
use crate::{Settings, Tls, compose, read, server};

/// For signing in, and again for the mail.
const STEP_TIME: Duration = Duration::from_secs(80);
/// How long the account's own copy may take to arrive.
const COPY_TIME: Duration = Duration::from_secs(60);
const LOOK_AGAIN: Duration = Duration::from_secs(3);

pub async fn sign_in(Settings { mailbox, smtp, .. }: &Settings) -> Result<AsyncSmtpConnection, AdapterError> {
    let (host, port, tls) = server(smtp, (465, 587));
    let signing_in = async {
        let (name, secure) = (ClientId::default(), || TlsParameters::new(host.to_owned()));
        let from_the_start = (tls == Tls::FromTheStart).then(secure).transpose()?;
        let mut line =
            AsyncSmtpConnection::connect_tokio1((host, port), Some(STEP_TIME), &name, from_the_start, None)
                .await?;
        if tls == Tls::Started {
            line.starttls(secure()?, &name).await?;
        }
        let ways = [Mechanism::Plain, Mechanism::Login];
        // A relay on this machine may ask for no password.
        if tls != Tls::None || line.server_info().get_auth_mechanism(&ways).is_some() {
            line.auth(&ways, &Credentials::new(mailbox.user.clone(), mailbox.password.expose().to_owned()))
                .await?;
        }
        Ok::<_, Error>(line)
    };
    let late = |_| AdapterError::Transient("the SMTP server did not answer in time".to_owned());
    timeout(STEP_TIME, signing_in).await.map_err(late)?.map_err(|error| {
        let why = mailbox.password.scrub(&format!("SMTP: {error}"));
        if error.is_permanent() || error.is_client() {
            AdapterError::NeedsOperator(why)
        } else {
            AdapterError::Transient(why)
        }
    })
}

impl Email {
    pub async fn deliver(&self, delivery: &Delivery) -> Result<PostId, SendOutcome> {
        let later =
            |error: &dyn std::fmt::Display| SendOutcome::Retry { after: None, reason: error.to_string() };
        let refused = |error: Error| {
            let why = format!("SMTP: {error}");
            if error.is_permanent() || error.is_client() { SendOutcome::Refused(why) } else { later(&why) }
        };
        let (account, now, most) =
            (&self.settings.mailbox.address, self.host.now(), self.settings.max_per_day);
        let [own, to] = [account, read::person(&delivery.address)].map(|address| {
            address
                .parse::<lettre::Address>()
                .map_err(|_| SendOutcome::Refused(format!("{address:?} is no address")))
        });
        let (own, to) = (own?, to?);
        let subject = self.subject_of(&delivery.address).await.map_err(|error| later(&error))?;
        let mail =
            compose::mail(delivery, account, subject.as_deref(), now).map_err(|error| later(&error))?;
        let mut line = sign_in(&self.settings).await.map_err(|error| later(&error))?;
        let announcing = async {
            let options = Vec::from_iter((!mail.is_ascii()).then_some(MailParameter::SmtpUtfEight));
            line.command(Mail::new(Some(own.clone()), options)).await?;
            line.command(Rcpt::new(to, Vec::new())).await?;
            line.command(Rcpt::new(own, Vec::new()))
                .await
                .map(drop)
                .or_else(|error| if error.is_permanent() { Ok(()) } else { Err(error) })
        };
        timeout(STEP_TIME / 8, announcing).await.map_err(|late| later(&late))?.map_err(refused)?;
        let attempt = self.attempts.begin(delivery, now, most).map_err(|wait| SendOutcome::Retry {
            after: Some(wait),
            reason: format!("it has sent {most} mails in a day, which is its `max_per_day`"),
        })?;
        self.host.commit(Vec::new(), attempt).await.map_err(|error| later(&error))?;
        let writing = async {
            line.command(Data).await?;
            line.message(&mail).await
        };
        match timeout(STEP_TIME, writing).await {
            Ok(Ok(_)) => drop(timeout(Duration::from_secs(2), line.quit()).await),
            Ok(Err(error)) if error.status().is_some() => return Err(refused(error)),
            _ => {
                return Err(SendOutcome::Unknown(
                    "the SMTP server did not say whether it took the mail".to_owned(),
                ));
            }
        }
        Ok(compose::id(delivery, account).into())
    }

    pub async fn look_for(&self, delivery: &Delivery) -> imap::Result<Option<PostId>> {
        let Some(tried_at) = self.attempts.last(delivery) else { return Ok(None) };
        let id = compose::id(delivery, &self.settings.mailbox.address);
        let query = format!("HEADER Message-ID {}", imap::quoted(&id).unwrap_or_default());
        loop {
            let is_last_look = self.host.now().since(tried_at) >= COPY_TIME;
            if self.has_mail(&query).await? {
                return Ok(Some(id.into()));
            } else if is_last_look {
                return Ok(None);
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    async fn has_mail(&self, query: &str) -> imap::Result<bool> {
        let _turn = self.side_line.lock().await;
        let mut imap = Imap::open(&self.settings.mailbox).await?;
        if !imap.search(query).await?.is_empty() {
            return Ok(true);
        }
        // Some providers keep only the copy that they have filed as sent.
        let Some(sent) = imap.sent_folder().await? else { return Ok(false) };
        imap.examine(&sent).await?;
        Ok(!imap.search(query).await?.is_empty())
    }
}
