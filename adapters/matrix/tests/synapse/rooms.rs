//! Invitations, DMs, and the kinds of post that only Matrix has.

use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::synapse::Synapse;
use baton_protocol::{File, OtherReaders, Outgoing, PostId, SendOutcome};
use serde_json::{Value, json};

use crate::{BOT, complaints, settings, start, texts, until};

async fn write(synapse: &Synapse, room: &str, words: &str) -> PostId {
    send(synapse, room, json!({ "msgtype": "m.text", "body": words })).await
}

async fn send(synapse: &Synapse, room: &str, content: Value) -> PostId {
    synapse.person.send(room, "m.room.message", content).await.into()
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_room_is_heard_from_the_invitation_on_even_across_downtime() {
    let (synapse, rig) = start().await;
    rig.start(BOT).await.kill().await;
    let room = synapse.person.create_room(json!({})).await;
    write(&synapse, &room, "before the invitation").await;
    synapse.person.invite(&room, &synapse.user(BOT).id).await;
    let between = write(&synapse, &room, "before the join").await;

    let bot = rig.start(BOT).await;
    assert!(!bot.host.wait_for_post(&between).await.address.is_direct());
    bot.host.wait_for_post(&write(&synapse, &room, "after the join").await).await;
    assert_eq!(texts(&bot.host), ["before the join", "after the join"]);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn an_invitation_from_before_the_first_start_is_accepted_without_its_history() {
    let (synapse, rig) = start().await;
    synapse.say(Say::text("long ago").direct_to(BOT)).await;
    let bot = rig.start(BOT).await;
    let (_, post) = rig.heard(Say::text("now").direct_to(BOT)).await;
    assert!(post.address.is_direct());
    assert_eq!(texts(&bot.host), ["now"]);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn an_unwelcome_invitation_is_declined_with_the_way_in() {
    let (synapse, rig) = start().await;
    let bot = rig.start(BOT).await;
    bot.host.set_welcoming(false);
    let room = synapse.say(Say::text("psst").direct_to(BOT)).await.place.channel;

    let path = format!("rooms/{room}/state/m.room.member/{}", synapse.user(BOT).id);
    until("an answer", async || synapse.person.get(&path).await["membership"] != "invite").await;
    let member = synapse.person.get(&path).await;
    assert_eq!(member["membership"], "leave");
    assert!(member["reason"].as_str().unwrap().contains("`people`"), "{member}");
    assert_eq!(bot.host.posts(), []);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_dm_has_threads_only_on_request_and_ends_when_others_are_invited() {
    let (synapse, rig) = start().await;
    let bot = rig.start(BOT).await;
    let (said, private) = rig.heard(Say::text("between us").direct_to(BOT)).await;
    let (_, threaded) = rig.heard(Say::text("aside").in_thread(&said)).await;
    assert_eq!(threaded.address, private.address.clone().in_thread(said.id.as_str()));

    synapse.person.invite(&said.place.channel, &synapse.user(Bot::Second).id).await;
    let (_, public) = rig.heard(Say::text("welcome").direct_to(BOT)).await;
    assert_eq!((public.address.is_direct(), public.address.thread), (false, Some(public.id.to_string())));
    let late_answer = &bot.deliveries(&Outgoing::plain(private.address.clone(), "a secret"), None)[0];
    assert!(matches!(bot.adapter().send(late_answer).await, SendOutcome::Refused(_)));
    assert_ne!(bot.adapter().open_direct(&synapse.person()).await.unwrap(), private.address);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn an_upgraded_room_is_followed() {
    let (synapse, rig) = start().await;
    let bot = rig.start(BOT).await;
    let path = format!("rooms/{}/upgrade", synapse.channel());
    let upgraded = synapse.person.post(&path, json!({ "new_version": "11" })).await;
    let room = upgraded["replacement_room"].as_str().unwrap();

    let members = format!("rooms/{room}/joined_members");
    until("the join", async || {
        synapse.person.get(&members).await["joined"][&synapse.user(BOT).id].is_object()
    })
    .await;
    bot.host.wait_for_post(&write(&synapse, room, "moved in?").await).await;
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn notices_and_a_peers_files_and_reactions_are_a_bots() {
    let (synapse, rig) = start().await;
    let (bot, peer) = (rig.start(BOT).await, rig.start(Bot::Second).await);
    let notice =
        send(&synapse, &synapse.channel(), json!({ "msgtype": "m.notice", "body": "Build passed" })).await;
    let notice = bot.host.wait_for_post(&notice).await;
    assert!(notice.author.is_bot);

    let mut message = Outgoing::plain(notice.address, "Ship it?");
    message.choices.push("Yes".into());
    message.files.push(File::new("log.txt", "text/plain", "ok"));
    let file = bot.host.wait_for_post(&peer.send(&message, None).await[1]).await;
    assert_eq!((file.author.is_bot, file.text.as_str(), file.attachments.len()), (true, "", 1));
    let pick = |event| if let baton_protocol::Event::Chosen(choice) = event { Some(choice) } else { None };
    assert!(bot.host.wait_for_event("the offered reaction", pick).await.author.is_bot);
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_reply_has_its_parent_as_context_as_that_now_reads() {
    let (synapse, rig) = start().await;
    let bot = rig.start(BOT).await;
    let parent = synapse.say(Say::text("draft")).await;
    synapse.edit(&parent, "final").await;
    let reply = json!({
        "msgtype": "m.text",
        "body": format!("> <{}> draft\n\nis that so?", synapse.person()),
        "m.relates_to": { "m.in_reply_to": { "event_id": parent.id } },
    });
    let reply = bot.host.wait_for_post(&send(&synapse, &synapse.channel(), reply).await).await;

    assert_eq!((reply.text.as_str(), reply.continues, reply.mentions.len()), ("is that so?", true, 0));
    let context = bot.adapter().read_thread(&reply.address, &reply.id, 10).await.unwrap();
    assert_eq!(context.iter().map(|post| post.text.as_str()).collect::<Vec<_>>(), ["final"]);
    bot.reply(&reply, "It is.").await;
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_repeated_send_is_the_same_post_and_what_cannot_arrive_is_refused() {
    let (synapse, rig) = start().await;
    let bot = rig.start(BOT).await;
    let (_, post) = rig.mention("question").await;
    let mut message = Outgoing::plain(post.address, "answer");
    message.files.push(File::new("huge.bin", "application/octet-stream", vec![0; 11 << 20]));
    let [answer, huge] = &bot.deliveries(&message, None)[..] else { panic!("expected two parts") };

    assert_eq!(bot.adapter().send(answer).await, bot.adapter().send(answer).await);
    assert_eq!(synapse.posts().await.len(), 1);
    let outcome = bot.adapter().send(huge).await;
    assert!(matches!(&outcome, SendOutcome::Refused(why) if why.contains("huge.bin")), "{outcome:?}");

    let levels =
        json!({ "events_default": 50, "users": synapse.person.get(&levels_path(&synapse)).await["users"] });
    synapse.person.put(&levels_path(&synapse), levels).await;
    let muted = &bot.deliveries(&message, None)[0];
    assert!(matches!(bot.adapter().send(muted).await, SendOutcome::Refused(_)));
    assert!(complaints(settings(&synapse, BOT), &bot.host).await.contains("needs power level 50"));
}

fn levels_path(synapse: &Synapse) -> String {
    format!("rooms/{}/state/m.room.power_levels/", synapse.channel())
}

#[tokio::test]
#[ignore = "needs Synapse; run tests/run"]
async fn a_rooms_readers_are_those_in_it_or_invited_unless_it_is_open() {
    let (synapse, rig) = start().await;
    let (bot, room) = (rig.start(BOT).await, synapse.person.create_room(json!({})).await);
    for invited in Bot::BOTH {
        synapse.person.invite(&room, &synapse.user(invited).id).await;
    }
    let address = bot.host.wait_for_post(&write(&synapse, &room, "Hello").await).await.address;
    let readers = bot.adapter().readers(&address).await.unwrap();
    assert_eq!((readers.people.len(), readers.others), (3, OtherReaders::Nobody));

    for (kind, content, others) in [
        ("join_rules", json!({ "join_rule": "public" }), OtherReaders::Anyone),
        ("join_rules", json!({ "join_rule": "invite" }), OtherReaders::Nobody),
        ("history_visibility", json!({ "history_visibility": "world_readable" }), OtherReaders::Anyone),
    ] {
        synapse.person.put(&format!("rooms/{room}/state/m.room.{kind}"), content).await;
        assert_eq!(bot.adapter().readers(&address).await.unwrap().others, others, "{kind}");
    }
}
