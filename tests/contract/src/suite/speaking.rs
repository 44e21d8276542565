//! What bots say reaches people, and only those it is meant for.

use baton_fakes::stage::Said;
use baton_fakes::stage::{Bot, Say};
use baton_protocol::Outgoing;

use super::picture;
use crate::Rig;

pub async fn each_reply_lands_in_its_own_thread(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (a, b) = (rig.mention("a").await, rig.mention("b").await);

    for ((said, post), text) in [(b, "for b: 1 < 2 & 語🙂"), (a, "for a")] {
        let sent = bot.reply(&post, text).await;
        let replies = rig.stage.replies(&said, 1).await;
        let [reply] = &replies[..] else { panic!("expected one reply in {replies:?}") };
        assert_eq!((&reply.id, reply.bot), (&sent[0], Bot::First));
        assert!(reply.text.ends_with(text), "{reply:?}");
    }
    assert_eq!(rig.stage.posts().await.len(), 2);
}

pub async fn a_long_reply_keeps_its_lines_and_fences(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("write code").await;
    let lines: Vec<_> = (0..300)
        .map(|line| format!("row_{line:03} = a < b & '語🙂'  # {}", "pad ".repeat(12) + "end"))
        .collect();
    let message = Outgoing::markdown(post.address.clone(), format!("```py\n{}\n```", lines.join("\n")));
    assert_eq!(bot.adapter().render(&message), bot.adapter().render(&message));

    let sent = bot.send(&message, Some(&post.id)).await;
    let replies = rig.stage.replies(&said, sent.len()).await;
    assert_eq!(replies.iter().map(|reply| reply.id.clone()).collect::<Vec<_>>(), sent);
    if !rig.stage.features().many_replies {
        assert_eq!(replies.len(), 1);
        return;
    }
    assert_eq!(replies.len() == 1, rig.stage.features().letters, "this much fits no chat's single post");
    let mut shown = Vec::new();
    for reply in &replies {
        let text = reply.text.trim();
        assert!(text.starts_with("```") && text.ends_with("```"), "a part lacks its fences: {text}");
        shown.extend(text.lines().filter(|line| !line.starts_with("```")));
    }
    assert_eq!(shown, lines);
}

pub async fn news_notifies_the_person_whom_it_is_for(rig: &Rig) {
    if !rig.stage.features().channels {
        return;
    }
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("remind me").await;
    let mut message = Outgoing::markdown(post.address.clone(), "It is **time**.");
    message.notify.push(rig.stage.person());
    bot.send(&message, Some(&post.id)).await;
    let replies = rig.stage.replies(&said, 1).await;
    assert!(replies[0].pinged && replies[0].text.contains("time"), "{replies:?}");
}

pub async fn nothing_in_a_reply_pings(rig: &Rig) {
    if rig.stage.features().letters {
        return;
    }
    let bot = rig.start(Bot::First).await;
    let (person, peer) = (rig.stage.person(), rig.stage.account(Bot::Second));
    let (_, sample) = rig.heard(Say::text("hello").mentioning(Bot::Second).mentioning(Bot::First)).await;
    let label = &sample.mentions[0].label;
    let texts = [
        "@everyone @here @room @channel <!channel> <!here|here> `<!everyone>` &lt;!here&gt;".to_owned(),
        format!("<@{person}> {person} @{label} <@{peer}>"),
        format!("[a](!channel) [b](@{person}) [c](https://matrix.to/#/{person})"),
    ];

    for markdown in [true, false] {
        for text in &texts {
            let (said, post) = rig.mention("say it").await;
            let mut message = Outgoing::markdown(post.address.clone(), format!("{markdown} {text}"));
            message.markdown = markdown;
            message.speaker = Some("@everyone <!here>".into());
            let sent = bot.send(&message, Some(&post.id)).await;
            let replies = rig.stage.replies(&said, sent.len()).await;
            assert!(replies.iter().all(|reply| !reply.pinged), "{replies:?}");

            if rig.stage.features().edits {
                message.text += " edited";
                bot.adapter()
                    .edit(&post.address, &sent[0], &bot.adapter().render(&message)[0])
                    .await
                    .unwrap();
                let posts = rig
                    .stage
                    .wait_until(&|posts| posts.iter().any(|p| p.id == sent[0] && p.text.contains("edited")))
                    .await;
                assert!(posts.iter().all(|post| !post.pinged), "{posts:?}");
            }
        }
    }
}

pub async fn a_borrowed_account_shows_the_speaker(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("who?").await;
    let mut message = Outgoing::markdown(post.address.clone(), "Found it.");
    message.speaker = Some("Surveyor".into());
    bot.send(&message, Some(&post.id)).await;

    let text = &rig.stage.replies(&said, 1).await[0].text;
    assert!(text.contains("Surveyor") && text.ends_with("Found it."), "{text}");
}

pub async fn an_outgoing_file_arrives(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("draw").await;
    let mut message = Outgoing::markdown(post.address.clone(), "Here it is.");
    message.files.push(picture());
    let sent = bot.send(&message, Some(&post.id)).await;

    let replies = rig.stage.replies(&said, sent.len()).await;
    let files: Vec<_> = replies.iter().flat_map(|reply| &reply.files).map(|file| &file.bytes).collect();
    assert_eq!(files, [&picture().bytes]);
    assert!(replies.iter().any(|reply| reply.text.contains("Here it is.")), "{replies:?}");
}

pub async fn own_posts_can_be_edited_and_deleted(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let adapter = bot.adapter();
    assert_eq!(adapter.capabilities().one_reply, !rig.stage.features().many_replies);
    if !rig.stage.features().edits {
        assert_eq!(adapter.capabilities().edit_every, None);
        return;
    }
    let (said, post) = rig.mention("stream").await;
    let id = &bot.reply(&post, "half").await[0];

    let whole = adapter.render(&Outgoing::markdown(post.address.clone(), "half and the rest"));
    adapter.edit(&post.address, id, &whole[0]).await.unwrap();
    let posts =
        rig.stage.wait_until(&|posts| posts.iter().any(|post| post.text == "half and the rest")).await;
    assert_eq!((posts.len(), &posts[0].id, &posts[0].place), (1, id, &said.place));

    adapter.delete(&post.address, id).await.unwrap();
    rig.stage.wait_until(&|posts| posts.is_empty()).await;
    assert_eq!(adapter.delete(&post.address, id).await, Ok(()));
}

pub async fn signs_of_work_can_be_repeated(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.mention("work").await;
    let adapter = bot.adapter();
    assert_eq!(adapter.capabilities().reactions, rig.stage.features().reactions);

    for working in [true, true, false] {
        assert_eq!(adapter.show_working(&post.address, working).await, Ok(()));
        let reacted = adapter.react(&post.address, &post.id, "👀").await;
        assert_eq!(reacted.is_ok(), rig.stage.features().reactions, "{reacted:?}");
    }
    assert_eq!(rig.stage.posts().await, []);
}

pub async fn a_dm_can_be_opened(rig: &Rig) {
    if !rig.stage.features().opens_direct {
        return;
    }
    let bot = rig.start(Bot::First).await;
    let address = bot.adapter().open_direct(&rig.stage.person()).await.unwrap();
    assert_eq!(bot.adapter().open_direct(&rig.stage.person()).await.as_ref(), Ok(&address));
    let sent = bot.send(&Outgoing::plain(address.clone(), "The report is ready."), None).await;
    if rig.stage.features().letters {
        let mut report = rig.stage.wait_until(&|posts| !posts.is_empty()).await.remove(0);
        report.place.thread = Some(report.id.clone());
        let (_, answer) =
            rig.heard(Say::text("thanks").in_thread(&Said { id: report.id, place: report.place })).await;
        assert_eq!(
            (answer.address, answer.replies_to.as_ref()),
            (address.in_thread(sent[0].as_str()), sent.first())
        );
        return;
    }

    let (said, answer) = rig.heard(Say::text("thanks").direct_to(Bot::First)).await;
    assert_eq!(answer.address, address);
    assert_eq!(rig.stage.replies(&said, 1).await.len(), 1);
}
