//! Real Synapse, with the person on a client that is not ours: matrix-nio.

use std::sync::Arc;

use baton_fakes::model::{Step, calls, says};
use baton_fakes::stage::{Bot, Stage};
use baton_fakes::synapse::{Nio, NioMessage, Synapse, User};
use serde_json::json;

use super::rooms::who_was_asked;
use super::{Team, synapse};
use crate::harness::eventually;

struct Chat {
    team: Team,
    synapse: Arc<Synapse>,
    nio: Nio,
}

impl Chat {
    /// Starts the fleet as `prepare` leaves it.
    async fn start(prepare: impl FnOnce(&Team)) -> Self {
        let synapse = synapse().await;
        let mut team = Team::new(synapse.clone()).await;
        prepare(&team);
        let (nio, ()) = tokio::join!(Nio::start(&synapse.person), team.start());
        Self { team, synapse, nio }
    }

    fn lead(&self) -> String {
        self.synapse.user(Bot::First).id.clone()
    }

    /// Mentions `lead` in the shared room, and gives the post's id.
    async fn mention(&mut self, words: &str) -> String {
        let lead = self.lead();
        let content = json!({ "msgtype": "m.text", "body": format!("{lead}: {words}"), "m.mentions": { "user_ids": [lead] } });
        self.nio.send(&self.synapse.channel(), content).await
    }

    /// Waits until `lead` has answered `inviter`'s invitation, and gives its membership.
    async fn membership(&self, inviter: &User, room: &str) -> String {
        let path = format!("rooms/{room}/state/m.room.member/{}", self.lead());
        eventually("the invitation is answered", async || {
            inviter.get(&path).await["membership"].as_str().filter(|it| *it != "invite").map(str::to_owned)
        })
        .await
    }

    /// All that the bots have posted in unencrypted rooms, once they have finished.
    async fn post_count(&self) -> usize {
        self.team.baton.idle().await;
        self.synapse.posts().await.len()
    }
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn a_dm_is_answered() {
    let mut chat = Chat::start(|team| team.baton.model.script([says("At noon.")])).await;
    let room = chat.synapse.person.create_room(json!({ "is_direct": true, "invite": [chat.lead()] })).await;

    chat.nio.say(&room, "When is high tide?").await;

    let NioMessage { room: answered_in, sender, text, thread, .. } = chat.nio.next().await;
    assert_eq!((answered_in, sender, text.as_str(), thread), (room, chat.lead(), "At noon.", None));
    assert!(chat.team.baton.model.next_request().await.last_user_text().ends_with("When is high tide?"));
    assert_eq!(chat.post_count().await, 1);
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn a_handoff_between_two_accounts_completes_in_one_thread() {
    let mut chat = Chat::start(|team| {
        team.room("mentions");
        team.bot("scout", Bot::Second, "");
        let handoff = calls("handoff", json!({ "to": "scout", "note": "Look up the tides" }));
        team.baton.model.script([handoff, says("At noon.")]);
    })
    .await;

    let asked = chat.mention("when is high tide?").await;

    for (account, words) in [(Bot::First, "→ scout: Look up the tides"), (Bot::Second, "At noon.")] {
        let NioMessage { sender, text, thread, .. } = chat.nio.next().await;
        assert_eq!(
            (&sender, text.as_str(), thread.as_ref()),
            (&chat.synapse.user(account).id, words, Some(&asked))
        );
    }
    assert_eq!(chat.post_count().await, 2);
    assert_eq!(who_was_asked(&chat.team), ["lead", "scout"]);
    let received = chat.team.baton.model.requests().remove(1);
    assert!(received.contains("when is high tide?") && received.contains("Look up the tides"));
}

/// The mention agent, with the Python manual to search and browse. Gives the address of one long page.
async fn with_the_manual(then: impl FnOnce(&str) -> Vec<Step>) -> (Chat, String) {
    let manual = std::env::var("BATON_TEST_PAGES").expect("BATON_TEST_PAGES is not set; run tests/run");
    let chat = Chat::start(|team| team.bot("lead", Bot::First, "kind: mention")).await;
    let baton = &chat.team.baton;
    let page = baton.site.url("/library/functions.html");
    baton.site.folder(manual);
    baton.search.result(&page, "Built-in Functions", "The functions that are always available.");
    baton.model.script([
        calls("search", json!({ "queries": ["python sorted stable"] })),
        calls("browse", json!({ "urls": [page] })),
    ]);
    baton.model.script(then(&page));
    (chat, page)
}

fn answers(text: &str, url: &str, quote: &str) -> Step {
    calls("answer", json!({ "text": text, "evidence": [{ "url": url, "quote": quote }] }))
}

#[tokio::test]
#[ignore = "needs Synapse, matrix-nio and the Python manual; run tests/run"]
async fn a_mention_is_answered_in_its_thread_from_real_pages() {
    // Far down the page, where it is broken by a line end.
    let quote = "A sort is stable if it guarantees not to change the relative order";
    let (mut chat, page) = with_the_manual(|page| vec![answers("Yes, it is stable.", page, quote)]).await;

    let asked = chat.mention("is sorted guaranteed to be a stable sort?").await;

    let NioMessage { text, thread, .. } = chat.nio.next().await;
    assert_eq!((text, thread), (format!("Yes, it is stable.\n{page}"), Some(asked)));
    assert_eq!(chat.post_count().await, 1);
    let requests = chat.team.baton.model.requests();
    assert!(requests[1].new_results()[0].text.contains(&page), "the search did not find the page");
    let read = requests[2].new_results()[0].text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(read.contains(quote) && !read.contains("<span"), "{read}");
}

#[tokio::test]
#[ignore = "needs Synapse, matrix-nio and the Python manual; run tests/run"]
async fn an_invented_quote_is_withheld() {
    let quote = "The built-in sorted() function shuffles elements that compare equal";
    let (mut chat, _) = with_the_manual(|page| vec![answers("No, it shuffles ties.", page, quote); 2]).await;

    let asked = chat.mention("is sorted guaranteed to be a stable sort?").await;

    let NioMessage { text, thread, .. } = chat.nio.next().await;
    assert!(text.starts_with("I could not verify") && !text.contains("shuffles"), "{text}");
    assert_eq!((thread, chat.post_count().await), (Some(asked), 1));
    let second_try = chat.team.baton.model.requests().remove(3);
    assert!(second_try.new_results()[0].text.starts_with("Not posted."));
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn only_a_members_invitation_is_accepted() {
    let chat = Chat::start(|_| {}).await;
    let (stranger, member) = (User::register("Stranger").await, &chat.synapse.person);
    let invitation = json!({ "is_direct": true, "invite": [chat.lead()] });

    let theirs = stranger.create_room(invitation.clone()).await;
    stranger.send(&theirs, "m.room.message", json!({ "msgtype": "m.text", "body": "psst, a bargain" })).await;
    let ours = member.create_room(invitation).await;

    assert_eq!(chat.membership(&stranger, &theirs).await, "leave");
    assert_eq!(chat.membership(member, &ours).await, "join");
    assert!(!chat.team.baton.database_holds("a bargain"));
    assert_eq!(chat.team.baton.model.requests().len(), 0);
}

#[tokio::test]
#[ignore = "needs Synapse and matrix-nio; run tests/run"]
async fn an_encrypted_dm_holds_across_a_restart_with_no_secret_in_clear() {
    let mut chat = Chat::start(|team| team.baton.model.script([says("Noted."), says("Tuesday.")])).await;
    let room = chat.nio.open_direct(&chat.lead()).await;
    assert_eq!(chat.membership(&chat.synapse.person, &room).await, "join");
    chat.nio.say(&room, "The launch is on Tuesday").await;
    let before = chat.nio.next().await;
    chat.team.baton.idle().await;

    chat.team.baton.kill().await;
    chat.nio.say(&room, "When is the launch?").await;
    chat.team.start().await;
    let after = chat.nio.next().await;

    let read = [&before, &after].map(|message| (message.text.as_str(), message.encrypted));
    assert_eq!(read, [("Noted.", true), ("Tuesday.", true)]);
    assert!(chat.team.baton.model.requests()[1].contains("The launch is on Tuesday"));
    assert_eq!(chat.synapse.proxy(Bot::First).count("/login").await, 1, "it is the same device");

    let baton = &mut chat.team.baton;
    baton.kill().await;
    let key = std::fs::read_to_string(baton.data_folder().join("secret.key")).unwrap();
    // Synapse's tokens begin with `syt_`, and the SDK writes each private key under "pickle".
    for secret in [&chat.synapse.user(Bot::First).password, key.trim(), "syt_", "\"pickle\""] {
        assert!(!baton.database_holds(secret) && !baton.log().contains(secret), "{secret} is in clear");
    }
    let sealed =
        "SELECT DISTINCT CAST(sealed AS TEXT) FROM connection_state WHERE CAST(key AS TEXT) LIKE 'keys/%'";
    assert_eq!(baton.select(sealed).await, ["1"]);

    baton.set("BATON_SECRET_KEY", "whoever took the database has another key");
    baton.start().await;
    let problem =
        async || baton.get("/v1/status").await["connections"][0]["problem"].as_str().map(str::to_owned);
    let problem = eventually("the connection fails", problem).await;
    assert!(problem.contains("BATON_SECRET_KEY"), "{problem}");
}
