//! Encrypted rooms, with matrix-nio at the other end.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_contract::{MemoryHost, Rig, Running};
use baton_fakes::stage::Stage;
use baton_fakes::synapse::{Nio, Synapse};
use baton_matrix::{Settings, connector, recovery_key};
use baton_protocol::{Event, File, Host as _, HostError, Outgoing, Post, PostId};

use crate::{BOT, complaints, settings, start, texts, until};

struct Chat {
    synapse: Arc<Synapse>,
    rig: Rig,
    nio: Nio,
    room: String,
}

impl Chat {
    /// The person has opened an encrypted DM with the running bot.
    async fn open() -> (Self, Running) {
        let (synapse, rig) = start().await;
        let (bot, mut nio) = tokio::join!(rig.start(BOT), Nio::start(&synapse.person));
        let room = nio.open_direct(&synapse.user(BOT).id).await;
        let (members, id) = (format!("rooms/{room}/joined_members"), &synapse.user(BOT).id);
        until("the join", async || synapse.person.get(&members).await["joined"][id].is_object()).await;
        (Self { synapse, rig, nio, room }, bot)
    }

    async fn say(&mut self, words: &str) -> PostId {
        self.nio.say(&self.room, words).await.into()
    }

    /// The bot hears `said` as `words`, and matrix-nio reads its encrypted answer.
    async fn is_answered(&mut self, bot: &Running, said: &PostId, words: &str) -> Post {
        let post = bot.host.wait_for_post(said).await;
        assert_eq!((post.text.as_str(), post.address.is_direct()), (words, true));
        bot.reply(&post, &format!("about {words}")).await;
        let answer = self.nio.next().await;
        assert_eq!((answer.text, answer.encrypted), (format!("about {words}"), true));
        post
    }
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn an_encrypted_dm_holds_across_a_restart() {
    let (mut chat, bot) = Chat::open().await;
    let first = chat.say("one").await;
    let post = chat.is_answered(&bot, &first, "one").await;
    let sent = &bot.deliveries(&Outgoing::plain(post.address, "last words"), None)[0];
    let id = bot.settle(sent, bot.adapter().send(sent).await).await;
    assert_eq!(chat.nio.next().await.text, "last words");
    bot.kill().await;

    let missed = chat.say("two").await;
    let bot = chat.rig.start(BOT).await;
    chat.is_answered(&bot, &missed, "two").await;
    assert_eq!(bot.adapter().find_sent(sent).await, Ok(Some(id)));
    assert_eq!(texts(&bot.host), ["one", "two"]);
    let on_the_server =
        chat.synapse.person.get(&format!("rooms/{}/messages?dir=b&limit=100", chat.room)).await;
    assert!(!on_the_server.to_string().contains("about "), "{on_the_server}");
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn files_and_the_largest_edits_are_encrypted_too() {
    let (mut chat, bot) = Chat::open().await;
    let file = File::new("plan.txt", "text/plain", "the plan");
    let said = chat.nio.send_encrypted_file(&chat.room, &file).await.into();
    let post = bot.host.wait_for_post(&said).await;
    assert_eq!(bot.adapter().download(&post.attachments[0], 100).await, Ok(file.clone()));

    let mut message = Outgoing::plain(post.address.clone(), "");
    message.files.push(file.clone());
    bot.send(&message, None).await;
    assert_eq!(chat.nio.next().await.file, Some(file.bytes.to_vec()));

    let draft = &bot.reply(&post, "draft").await[0];
    let long = bot.adapter().render(&Outgoing::markdown(post.address.clone(), "**語**\"".repeat(5000)));
    bot.adapter().edit(&post.address, draft, &long[0]).await.unwrap();
    assert_eq!([chat.nio.next().await.text, chat.nio.next().await.text], ["draft", &long[0].text]);
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn a_dm_that_the_bot_opens_is_encrypted_for_someone_who_has_keys() {
    let (synapse, rig) = start().await;
    let (bot, mut nio) = tokio::join!(rig.start(BOT), Nio::start(&synapse.person));
    let address = bot.adapter().open_direct(&synapse.person()).await.unwrap();
    bot.send(&Outgoing::plain(address, "The report is ready."), None).await;
    let report = nio.next().await;
    assert_eq!((report.text.as_str(), report.encrypted), ("The report is ready.", true));
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn a_message_waits_for_its_key_across_a_restart_unless_it_is_deleted() {
    let (mut chat, bot) = Chat::open().await;
    chat.nio.proxy.hold_keys().await;
    let (regretted, early) = (chat.say("regretted").await, chat.say("early").await);
    until("both to be put by", async || bot.host.scan("late/").await.unwrap().len() == 2).await;
    chat.synapse.person.redact(&chat.room, regretted.as_str()).await;
    bot.host
        .wait_for_event("the deletion", |event| matches!(event, Event::Deleted { .. }).then_some(()))
        .await;
    bot.kill().await;

    let bot = chat.rig.start(BOT).await;
    assert_eq!(bot.host.posts(), []);
    chat.nio.proxy.release_keys().await;
    chat.is_answered(&bot, &early, "early").await;
    assert_eq!((texts(&bot.host), bot.host.scan("late/").await), (vec!["early".into()], Ok(Vec::new())));
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn a_key_that_never_comes_is_given_up_on_after_a_week() {
    let (mut chat, bot) = Chat::open().await;
    chat.nio.proxy.hold_keys().await;
    chat.say("sealed").await;
    until("it to be put by", async || !bot.host.scan("late/").await.unwrap().is_empty()).await;
    bot.host.advance_clock(std::time::Duration::from_secs(8 * 24 * 3600));
    bot.kill().await;

    let bot = chat.rig.start(BOT).await;
    assert_eq!(bot.host.skipped_kinds(), ["undecryptable message"]);
    assert_eq!(bot.host.scan("late/").await, Ok(Vec::new()));
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn the_recovery_key_opens_old_messages_from_an_empty_store() {
    let (mut chat, bot) = Chat::open().await;
    let old = chat.say("before the disaster").await;
    let old = bot.host.wait_for_post(&old).await;
    let backed_up = async || chat.synapse.user(BOT).get("room_keys/version").await["count"] == 1;
    until("the backup", backed_up).await;
    let key = recovery_key(&*bot.host).await.unwrap();
    bot.kill().await;

    let host = MemoryHost::new();
    let mut settings = Settings { recovery_key: Some("not the key".into()), ..settings(&chat.synapse, BOT) };
    Running::spawn(connector(settings.clone()), host.clone()).await.ready_after(0).await;
    assert!(complaints(settings.clone(), &host).await.contains("check `recovery_key`"));

    settings.recovery_key = key;
    let bot = Running::spawn(connector(settings.clone()), host.successor()).await;
    bot.ready_after(1).await;
    assert_eq!(complaints(settings, &host).await, "");
    let content = serde_json::json!({
        "msgtype": "m.text",
        "body": "after",
        "m.relates_to": { "m.in_reply_to": { "event_id": old.id } },
    });
    chat.nio.switch_device(&chat.synapse.person).await;
    let new = chat.nio.send(&chat.room, content).await.into();
    let new = chat.is_answered(&bot, &new, "after").await;
    let context = bot.adapter().read_thread(&new.address, &new.id, 5).await.unwrap();
    assert_eq!(context, [old]);
}

/// Each round's message comes from a new device, so that its key needs a new Olm session.
#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn no_message_is_lost_whichever_commit_of_a_sync_is_the_last() {
    let (mut chat, bot) = Chat::open().await;
    bot.kill().await;
    for commits in 0.. {
        chat.nio.switch_device(&chat.synapse.person).await;
        let said = chat.say(&format!("round {commits}")).await;

        let host = doomed(commits, chat.rig.host(BOT));
        let run = async { chat.rig.connector(BOT).connect(host.clone()).await?.listen().await };
        let outlived = tokio::select! {
            ended = run => { assert_eq!(ended, Err(HostError::LeaseLost.into())); false }
            _ = host.wait_for_post(&said) => true,
        };

        let bot = chat.rig.start(BOT).await;
        assert_eq!(bot.host.wait_for_post(&said).await.text, format!("round {commits}"));
        if outlived {
            assert!(commits > 2, "a sync with a new key has more commits than that");
            chat.is_answered(&bot, &said, &format!("round {commits}")).await;
            return;
        }
        bot.kill().await;
    }
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn encryption_is_set_up_in_full_however_often_the_first_start_is_cut_short() {
    let (synapse, rig) = start().await;
    for commits in 1.. {
        let host = doomed(commits, rig.host(BOT));
        if rig.connector(BOT).connect(host).await.is_ok() {
            break;
        }
    }
    assert_eq!(complaints(settings(&synapse, BOT), rig.host(BOT)).await, "");

    let recovery_key = recovery_key(&**rig.host(BOT)).await.unwrap();
    let (elsewhere, host) = (Settings { recovery_key, ..settings(&synapse, BOT) }, MemoryHost::new());
    connector(elsewhere.clone()).connect(host.clone()).await.unwrap();
    assert_eq!(complaints(elsewhere, &host).await, "");
}

/// The next process, which dies after so many commits.
fn doomed(commits: usize, earlier: &MemoryHost) -> Arc<MemoryHost> {
    let made = AtomicUsize::new(0);
    earlier.successor().guarded(move || {
        if made.fetch_add(1, Ordering::SeqCst) < commits { Ok(()) } else { Err(HostError::LeaseLost) }
    })
}
