//! The adapter against a real Dovecot and Exim, over loopback.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::sync::Arc;
use std::time::Duration;

use baton_contract::{MemoryHost, Rig, Running, adapter_contract};
use baton_email::{Mailbox, Settings, connector, watcher};
use baton_fakes::mail::{MailStage, PERSON, STRANGER, password};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_protocol::{Event, Outgoing, SendOutcome};

const FIRST: &str = "first@example.org";

fn mailbox(address: &str, imap: &str) -> Mailbox {
    let (address, folder) = (address.to_owned(), "INBOX".to_owned());
    let password = password(&address).as_str().into();
    Mailbox {
        imap: imap.parse().unwrap(),
        user: address.clone(),
        password,
        folder,
        vouched_by: None,
        address,
    }
}

async fn rig_with(max_per_day: u32) -> (Arc<MailStage>, Rig) {
    let stage = Arc::new(MailStage::start().await);
    let rig = Rig::shared(stage.clone(), move |stage, bot| {
        let connection = stage.connection(bot);
        let text = |key: &str| connection[key].as_str().unwrap();
        connector(Settings {
            mailbox: mailbox(text("address"), text("imap")),
            smtp: text("smtp").parse().unwrap(),
            max_per_day,
        })
    });
    (stage, rig)
}

mod contract {
    use super::*;

    async fn rig() -> Rig {
        rig_with(500).await.1
    }

    adapter_contract!(
        #[ignore = "needs Dovecot and Exim; run tests/run"]
        rig
    );
}

#[tokio::test]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn no_forged_automatic_or_passed_on_mail_is_heard() {
    let (stage, rig) = rig_with(500).await;
    let bot = rig.start(Bot::First).await;
    let mail = |headers: &str| format!("{headers}\nFrom: {PERSON}\nTo: {FIRST}\n\nHello");
    let claimed = "Authentication-Results: mx.example.org; dmarc=pass header.from=example.com";
    stage.submit(None, FIRST, &mail(claimed)).await;
    stage.submit(Some(STRANGER), FIRST, &mail(claimed)).await;
    stage.submit(Some(PERSON), FIRST, &mail("Subject: a").replace(FIRST, STRANGER)).await;
    let automatic = [
        "Auto-Submitted: auto-generated",
        "Precedence: Bulk",
        "List-Id: <news.example.com>",
        "X-Autoreply: yes",
        "Content-Type: multipart/report; report-type=delivery-status; boundary=a",
    ];
    for headers in automatic {
        stage.submit(Some(PERSON), FIRST, &mail(headers)).await;
    }
    let (_, post) = rig.mention("This one is real.").await;
    assert_eq!((bot.host.posts(), bot.host.skipped_kinds().len()), (vec![post], 8));
}

#[tokio::test]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_mail_reads_the_same_however_it_was_encoded_and_its_reply_keeps_the_subject() {
    let (stage, rig) = rig_with(500).await;
    let bot = rig.start(Bot::First).await;
    let bodies = [
        "Content-Type: text/plain; charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n\n5 =80 f=FCr Zo=EB",
        "Content-Type: text/html; charset=utf-8\n\n<html><style>p {}</style><p>5 &euro; f&uuml;r <b>Zoë</b></p>",
        "Content-Type: text/plain; charset=utf-8; format=flowed\n\n5 € für \nZoë\n-- \nAnn",
    ];
    for (number, body) in bodies.iter().enumerate() {
        let headers = format!(
            "From: Ann@Example.COM\nTo: first+news@example.org\nMessage-ID: <{number}@a>\nSubject: =?gb2312?B?x+vOyg==?="
        );
        stage.submit(Some(PERSON), FIRST, &format!("{headers}\n{body}")).await;
        let post = bot.host.wait_for_post(&format!("{number}@a").into()).await;
        assert_eq!((post.text.as_str(), post.author.id.as_str()), ("请问\n\n5 € für Zoë", PERSON));
    }
    bot.reply(&bot.host.posts()[0], "Paid.\n.\nThanks").await;
    let reply = stage.until_received(PERSON, 1).await.remove(0);
    assert_eq!((reply.subject.as_str(), reply.in_reply_to.as_deref()), ("Re: 请问", Some("0@a")));
    assert_eq!(reply.post.text, "Paid.\n.\nThanks");
}

#[tokio::test]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn the_days_cap_outlasts_a_restart_and_a_thread_that_loops_is_left() {
    let (stage, rig) = rig_with(20).await;
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("Hello").await;
    for _ in 0..20 {
        bot.reply(&post, "Hello").await;
    }
    bot.kill().await;
    let bot = rig.start(Bot::First).await;
    stage.say(Say::text("Hello again").in_thread(&said)).await;
    let (_, other) = rig.mention("Something else").await;
    assert_eq!(bot.host.posts().len(), 2);

    let delivery = &bot.deliveries(&Outgoing::plain(other.address, "Hello"), None)[0];
    let outcome = bot.adapter().send(delivery).await;
    assert!(
        matches!(outcome, SendOutcome::Retry { after: Some(wait), .. } if wait.as_secs() > 80_000),
        "{outcome:?}"
    );
    bot.host.advance_clock(Duration::from_secs(24 * 60 * 60));
    assert!(matches!(bot.adapter().send(delivery).await, SendOutcome::Sent(_)));
}

#[tokio::test]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_watched_mailbox_gives_events_and_stays_unread() {
    let stage = MailStage::start().await;
    let own = mailbox(PERSON, &format!("imap://127.0.0.1:{}", stage.servers.imap));
    let watching = Running::spawn(watcher(own), MemoryHost::new()).await;
    watching.ready_after(0).await;
    stage
        .submit(
            None,
            PERSON,
            &format!("From: Shop <shop@example.net>\nTo: {PERSON}\nList-Id: a\nSubject: Sale\n\nBuy"),
        )
        .await;
    let pick = |event| if let Event::Observed { body, .. } = event { Some(body) } else { None };
    let body = watching.host.wait_for_event("the mail", pick).await;
    let expected = serde_json::json!({
        "from": "shop@example.net", "name": "Shop", "to": [PERSON], "subject": "Sale", "text": "Buy", "files": [],
        "automatic": true, "vouched": false,
    });
    assert_eq!(body, expected);
    assert!(stage.servers.files(PERSON)[0].parent().unwrap().ends_with("new"));
}
