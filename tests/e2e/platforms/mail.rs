//! E-mail, through a real Dovecot and Exim.

use std::sync::Arc;

use baton_fakes::mail::{MailStage, PERSON, STRANGER, password};
use baton_fakes::model::{calls, says};
use baton_fakes::stage::{Bot, Say, Stage as _};
use reqwest::Method;
use serde_json::json;

use super::Team;
use crate::harness::{Baton, eventually};

const FIRST: &str = "first@example.org";
const SECOND: &str = "second@example.org";

/// The stage's person is the admin.
async fn team(more_of_the_person: &str) -> (Team, Arc<MailStage>) {
    let stage = Arc::new(MailStage::start().await);
    let team = Team::new(stage.clone()).await;
    let more = more_of_the_person.replace("$IMAP", &format!("imap://127.0.0.1:{}", stage.servers.imap));
    team.baton.fleet(&format!("people: {{ ada: {{ role: admin, email: {PERSON}, {more} }} }}"));
    (team, stage)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_forged_sender_gets_no_rights_and_no_answer() {
    let (mut team, stage) = team("").await;
    team.start().await;
    let vouching = "Authentication-Results: mx.example.org; dmarc=pass header.from=example.com";
    let forged = format!("{vouching}\nFrom: {PERSON}\nTo: {FIRST}\nSubject: Now\n\n!hold everything");
    for signed_in in [None, Some(STRANGER)] {
        stage.submit(signed_in, FIRST, &forged).await;
    }
    team.caught_up(Bot::First).await;
    assert_eq!(team.baton.get("/v1/holds").await["holds"], json!([]));
    assert_eq!((stage.received(PERSON).len(), team.baton.model.requests().len()), (1, 0));

    stage.submit(Some(PERSON), FIRST, &forged).await;
    stage.until_received(PERSON, 2).await;
    assert_eq!(team.baton.get("/v1/holds").await["holds"][0]["by"], "ada");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_mail_to_someone_else_is_a_draft_that_a_person_edits_and_a_bot_that_gets_it_does_not_answer() {
    let (mut team, stage) = team("").await;
    let mut other = Baton::new().await;
    other.fleet(&format!("people: {{ peer: {{ email: {FIRST} }}, ada: {{ email: {PERSON} }} }}"));
    other.bot("echo", &format!("open_to: anyone\nconnections: [{}]", stage.connection(Bot::Second)));
    other.model.respond(|_| says("Thank you for your mail."));
    other.start().await;
    other.connected().await;
    let letter = json!({ "to": SECOND, "subject": "Lunch", "text": "Monday?" });
    team.baton.model.script([calls("mail", letter), says("It is sent.")]);
    team.start().await;

    let asked = team.mention("Ask them to lunch").await;
    assert!(stage.replies(&asked, 1).await[0].text.contains("Monday?"));
    assert!(stage.received(SECOND).is_empty());
    stage.say(Say::text("!approve 1 edit Subject: Dinner\nTuesday, 19:00?").in_thread(&asked)).await;
    let sent = stage.until_received(SECOND, 1).await.remove(0);
    assert_eq!((sent.subject.as_str(), sent.post.text.as_str()), ("Dinner", "Tuesday, 19:00?"));

    team.caught_up(Bot::Second).await;
    assert!(other.model.requests().is_empty());
    assert!(stage.received(FIRST).iter().all(|mail| mail.post.bot == Bot::First));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_routine_watches_a_persons_mailbox_and_leaves_it_as_it_was() {
    let (mut team, stage) = team(&format!(
        "mailbox: {{ imap: '$IMAP', password: '{}', vouched_by: example.net }}",
        password(PERSON)
    ))
    .await;
    let routine = "name: r, mailbox: ada, when: '!event.automatic', template: 'Mail from {{ event.from }}, {{ event.vouched }}'";
    team.baton.bot("lead", &format!("routines: [{{ {routine} }}]"));
    team.start().await;
    for header in ["List-Id: <news.example.net>", "X-Priority: 1"] {
        stage
            .submit(Some(STRANGER), PERSON, &format!("{header}\nFrom: {STRANGER}\nTo: {PERSON}\n\nHello"))
            .await;
    }
    let told =
        async || team.baton.get("/v1/inbox").await["items"].as_array().cloned().filter(|it| !it.is_empty());
    let items = eventually("the mail is reported", told).await;
    assert_eq!(
        (items.len(), &items[0]["message"]["text"]),
        (1, &json!(format!("Mail from {STRANGER}, false")))
    );
    let is_unread = |file: &std::path::PathBuf| !file.to_string_lossy().ends_with('S');
    assert!(stage.servers.files(PERSON).iter().all(is_unread));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn a_bot_that_was_made_in_the_store_is_connected_over_tls_and_answers() {
    let (mut team, stage) = team("").await;
    team.baton.bot("lead", "");
    let [imap, smtp] = [stage.servers.imaps, stage.servers.smtps].map(|port| format!("localhost:{port}"));
    let connect = ["connect", "email", "clerk", "--address", FIRST, "--imap", &imap, "--smtp", &smtp];
    let untrusted = team
        .baton
        .run_with_input(&connect.map(|word| if word == "clerk" { "lead" } else { word }), &password(FIRST))
        .await;
    assert!(untrusted.code != Some(0) && untrusted.stdout.contains("certificate"), "{untrusted:#?}");

    team.baton.set("SSL_CERT_FILE", stage.servers.path("cert.pem").display().to_string());
    team.baton.start().await;
    let clerk = json!({ "yaml": "name: clerk\ninstructions: Help." });
    team.baton
        .request(Method::POST, "/v1/bots")
        .json(&clerk)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    let address = team.baton.url("");
    team.baton
        .run_with_input(&[&connect[..], &["--listen", &address]].concat(), &password(FIRST))
        .await
        .success();
    let is_live =
        async || (team.baton.get("/v1/status").await["connections"][0]["live"] == true).then_some(());
    eventually("the new connection is live", is_live).await;
    team.baton.model.script([says("Here.")]);
    assert_eq!(stage.replies(&team.mention("Hello?").await, 1).await[0].text, "Here.");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Dovecot and Exim; run tests/run"]
async fn doctor_tries_each_setting_of_an_account_and_of_a_mailbox() {
    let (_, stage) = team("").await;
    stage.say(Say::text("Hello").direct_to(Bot::First)).await;
    let diagnosis = async |account: &str, mailbox: &str| {
        let (team, mut connection) = (Team::new(stage.clone()).await, stage.connection(Bot::First));
        let imap = connection["imap"].clone();
        let own = format!("mailbox: {{ imap: {imap}, password: '{}', {mailbox} }}", password(PERSON));
        team.baton.fleet(&format!("people: {{ ada: {{ email: {PERSON}, {own} }} }}"));
        if let Some((key, value)) = account.split_once('=') {
            connection[key] = value.into();
        }
        team.bot_with("lead", &connection, "routines: [{ name: r, mailbox: ada, template: Mail }]");
        team.baton.model.respond(|_| says("Hello."));
        team.baton.run(&["doctor"]).await.stdout
    };
    let sound = diagnosis("", "").await;
    for finding in ["whose senders mx.example.org checks", "it can sign in to send mail", "it can read INBOX"]
    {
        assert!(sound.contains(finding), "{sound}");
    }
    for (account, mailbox, gone) in [
        ("user=nobody", "", "it can sign in to send mail"),
        ("vouched_by=mx.example.net", "", "whose senders"),
        ("", "user: nobody", "it can read INBOX"),
        ("", "folder: Missing", "it can read Missing"),
    ] {
        let found = diagnosis(account, mailbox).await;
        assert!(!found.contains(gone) && found != sound, "{found}");
    }
}
