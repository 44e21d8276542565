//! Sends, in order per thread.

use baton_protocol::PostId;
use baton_store::{Action, MessageId, NewSend, SendState, Sending};

use crate::*;

on_both![
    only_the_first_open_send_of_a_thread_is_ready,
    a_draft_holds_up_only_its_own_account,
    an_ended_send_stays_ended,
    a_post_leads_back_to_its_send
];

async fn send(tx: &mut Tx, thread_name: &str, bot: &str) -> Sending {
    let (message, choices) = (MessageId(1), Vec::new());
    queue(
        tx,
        thread_name,
        bot,
        Action::Say {
            message,
            markdown: false,
            choices,
            draft: None,
            direct_to: None,
            notify: Vec::new(),
            subject: None,
        },
    )
    .await
}

async fn queue(tx: &mut Tx, thread_name: &str, bot: &str, action: Action) -> Sending {
    let (thread, connection) = (thread(tx, thread_name).await.id, &connection(bot));
    let id = tx
        .add_send(NewSend { thread, action, bot: None, connection, fallback: None, in_reply_to: None })
        .await;
    tx.send(id.expect("an id")).await.expect("a send")
}

async fn only_the_first_open_send_of_a_thread_is_ready(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (first, second) = (send(&mut tx, "1", "ada").await, send(&mut tx, "1", "eve").await);
    let elsewhere = send(&mut tx, "2", "eve").await;
    assert_ne!(first.key, second.key);
    assert_eq!(tx.ready_sends(&connection("ada"), 9).await.unwrap(), [first.id]);

    let waiting =
        Sending { state: SendState::Waiting, part: 1, attempts: 2, unknown_since: Some(START), ..first };
    tx.save_send(&waiting).await.unwrap();
    assert_eq!(tx.send(waiting.id).await.unwrap(), waiting);
    assert_eq!(tx.ready_sends(&connection("ada"), 9).await.unwrap(), []);
    assert_eq!(tx.ready_sends(&connection("eve"), 9).await.unwrap(), [elsewhere.id]);

    tx.save_send(&Sending { state: SendState::Sent, ..waiting }).await.unwrap();
    assert_eq!(tx.ready_sends(&connection("eve"), 9).await.unwrap(), [second.id, elsewhere.id]);
    assert_eq!(tx.count_open_sends().await.unwrap(), 2);
}

async fn a_draft_holds_up_only_its_own_account(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let draft =
        queue(&mut tx, "1", "ada", Action::Draft { text: "So far".into(), first: None, stream: None }).await;
    let other = send(&mut tx, "1", "eve").await;
    send(&mut tx, "1", "ada").await;

    assert_eq!(tx.ready_sends(&connection("eve"), 9).await.unwrap(), [other.id]);
    tx.save_send(&Sending { state: SendState::Sent, ..other }).await.unwrap();
    assert_eq!(tx.ready_sends(&connection("ada"), 9).await.unwrap(), [draft.id]);
}

async fn an_ended_send_stays_ended(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let ready = send(&mut tx, "1", "ada").await;
    assert!(tx.has_open_sends(ready.thread).await.unwrap());
    let failed = Sending { state: SendState::Failed, ended_at: Some(START), ..ready.clone() };
    tx.save_send(&failed).await.unwrap();
    tx.save_send(&ready).await.unwrap();

    assert!(!tx.has_open_sends(ready.thread).await.unwrap());
    assert_eq!(tx.failed_sends(START, 9).await.unwrap(), [failed]);
    assert_eq!(tx.failed_sends(START + SECOND, 9).await.unwrap(), []);
}

async fn a_post_leads_back_to_its_send(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (draft, answer) = (send(&mut tx, "1", "ada").await, send(&mut tx, "1", "ada").await);
    let [a, b] = ["a", "b"].map(PostId::new);
    for (send, post) in [(&draft, &a), (&answer, &a), (&answer, &b)] {
        tx.add_sent_post(send, post).await.unwrap();
    }

    assert_eq!(tx.first_post_of(answer.id).await.unwrap().as_ref(), Some(&a));
    assert_eq!(tx.latest_posts_in(answer.thread, 1).await.unwrap(), [b]);
    assert_eq!(tx.send_of_post(&Address::channel("slack", "T", "C"), &a).await.unwrap(), Some(answer));
    assert_eq!(tx.send_of_post(&Address::channel("slack", "T", "other"), &a).await.unwrap(), None);
}
