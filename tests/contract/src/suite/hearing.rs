//! What people do reaches the host.

use std::time::Duration;

use baton_fakes::stage::{Bot, Say};
use baton_protocol::File;
use baton_protocol::{AdapterError, Event, Host, Outgoing, Post, PostId};

use super::picture;
use crate::Rig;

pub async fn a_mention_is_heard_as_it_was_written(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    assert_eq!(bot.adapter().account().user, rig.stage.account(Bot::First));

    let text = "is a < b && b > c, or &lt;? 語🙂";
    let (_, post) = rig.mention(text).await;

    if !rig.stage.features().letters {
        let [mention] = &post.mentions[..] else { panic!("expected one mention in {post:?}") };
        assert_eq!(mention.user, rig.stage.account(Bot::First));
        assert!(post.text.contains(&format!("@{}", mention.label)), "{post:?}");
    }
    assert!(post.text.ends_with(text), "{:?}", post.text);
    assert_eq!((&post.author.id, post.author.is_bot), (&rig.stage.person(), false));
    assert_eq!(post.address.platform, rig.stage.platform());
    assert_eq!(post.address.thread.as_deref(), Some(post.id.as_str()));
    if rig.stage.features().channels {
        assert_eq!(post.address.channel, rig.stage.channel());
    }
    assert!(post.address.is_direct() == rig.stage.features().letters && !post.continues, "{post:?}");
    let now = bot.host.now();
    assert!(now.since(post.sent_at).max(post.sent_at.since(now)) < Duration::from_secs(600), "{post:?}");
}

pub async fn own_posts_are_left_out_and_a_peer_is_a_bot(rig: &Rig) {
    let (first, second) = (rig.start(Bot::First).await, rig.start(Bot::Second).await);
    let (_, question) = rig.mention("question").await;
    let answer = first.reply(&question, "answer").await;

    if rig.stage.features().channels {
        let overheard = second.host.wait_for_post(&answer[0]).await;
        assert_eq!((&overheard.author.id, overheard.author.is_bot), (&rig.stage.account(Bot::First), true));
        assert_eq!(overheard.address, question.address);
    }
    rig.mention("heard live").await;
    first.kill().await;
    let first = rig.start(Bot::First).await;
    let authors: Vec<_> = first.host.posts().into_iter().map(|post| post.author.id).collect();
    assert!(!authors.contains(&rig.stage.account(Bot::First)), "heard from {authors:?}");
}

pub async fn two_accounts_agree_on_id_and_address(rig: &Rig) {
    if rig.stage.features().letters {
        return;
    }
    let (_first, second) = (rig.start(Bot::First).await, rig.start(Bot::Second).await);
    let to_both = |text| Say::text(text).mentioning(Bot::Second).mentioning(Bot::First);
    let (opening, top) = rig.heard(to_both("top")).await;
    let (_, inner) = rig.heard(to_both("inner").in_thread(&opening)).await;

    for post in [top, inner] {
        let copy = second.host.wait_for_post(&post.id).await;
        assert_eq!((&copy.address, &copy.author.id), (&post.address, &post.author.id));
        for mentions in [copy.mentions, post.mentions] {
            let users: Vec<_> = mentions.into_iter().map(|mention| mention.user).collect();
            assert_eq!(users, [Bot::Second, Bot::First].map(|bot| rig.stage.account(bot)));
        }
    }
}

pub async fn a_thread_gives_a_mention_its_context(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let mut thread = vec![rig.stage.say(Say::text("step 0")).await];
    for step in 1..5 {
        let say = Say::text(format!("step {step}")).in_thread(thread.last().unwrap());
        thread.push(rig.stage.say(say).await);
    }
    let (said, post) = rig.heard(Say::text("so?").mentioning(Bot::First).in_thread(&thread[4])).await;
    rig.stage.say(Say::text("too late to be context").in_thread(&said)).await;

    assert!(post.continues);
    let opening = if rig.stage.features().shared_threads { &thread[0].id } else { &post.id };
    assert_eq!(post.address.thread.as_deref(), Some(opening.as_str()));

    let ids = |posts: &[Post]| posts.iter().map(|post| post.id.clone()).collect::<Vec<_>>();
    let steps = |steps: &[usize]| steps.iter().map(|step| thread[*step].id.clone()).collect::<Vec<PostId>>();
    let whole = bot.adapter().read_thread(&post.address, &post.id, 20).await.unwrap();
    assert_eq!(ids(&whole), steps(&[0, 1, 2, 3, 4]));
    assert!(whole[3].text.ends_with("step 3") && whole[3].author.id == rig.stage.person(), "{whole:?}");
    let cut = bot.adapter().read_thread(&post.address, &post.id, 3).await.unwrap();
    assert_eq!(ids(&cut), steps(&[0, 3, 4]));

    let sent = bot.reply(&post, "answer").await;
    assert_eq!(rig.stage.replies(&said, 1).await[0].id, sent[0]);
}

pub async fn a_dm_is_heard_and_answered_in_private(rig: &Rig) {
    if !rig.stage.features().direct {
        return;
    }
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.heard(Say::text("one").direct_to(Bot::First)).await;
    let (two, is_letter) = (Say::text("two").direct_to(Bot::First), rig.stage.features().letters);
    let (_, next) = rig.heard(if is_letter { two.in_thread(&said) } else { two }).await;
    let thread = is_letter.then(|| post.id.to_string());
    assert_eq!(
        (&post.address.account, &post.address.thread),
        (&Some(rig.stage.account(Bot::First)), &thread)
    );
    assert_eq!((post.text.as_str(), &post.author.id), ("one", &rig.stage.person()));
    assert_eq!(next.address, post.address);
    bot.reply(&post, "private").await;
    let replies = rig.stage.replies(&said, 1).await;
    assert_eq!(replies[0].text, "private");
    assert_eq!(rig.stage.posts().await, replies);
}

pub async fn an_incoming_file_is_downloaded_unless_oversized(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (_, post) = rig.heard(Say::text("look").mentioning(Bot::First).with_file(picture())).await;
    let [attachment] = &post.attachments[..] else { panic!("expected one file in {post:?}") };
    bot.kill().await;
    let bot = rig.start(Bot::First).await;

    let size = picture().bytes.len() as u64;
    let file = bot.adapter().download(attachment, size).await.unwrap();
    assert_eq!((file.bytes, file.media_type), (picture().bytes, picture().media_type));

    let mut understated = attachment.clone();
    understated.size = Some(1);
    for attachment in [attachment, &understated] {
        let result = bot.adapter().download(attachment, size - 1).await;
        assert!(matches!(result, Err(AdapterError::Refused(_))), "{result:?}");
    }
}

pub async fn all_that_a_post_shows_is_heard_apart_from_its_text(rig: &Rig) {
    let _bot = rig.start(Bot::First).await;
    for &shape in rig.stage.features().shows {
        let words = format!("R&D <{shape:?}> is at 93%");
        let (_, post) = rig.heard(Say::text("and this?").mentioning(Bot::First).showing(shape, &words)).await;
        let showing = post.extras.iter().filter(|extra| extra.text.contains(&words));
        assert!(showing.count() == 1 && !post.text.contains("93%"), "{shape:?} came as {post:?}");
    }
    assert_eq!(rig.mention("only words").await.1.extras, []);
}

pub async fn a_voice_note_is_told_from_a_file_of_sound(rig: &Rig) {
    if !rig.stage.features().voice_notes {
        return;
    }
    let (_bot, sound) = (rig.start(Bot::First).await, File::new("note.ogg", "audio/ogg", "OggS"));
    let direct = Say::default().direct_to(Bot::First);
    for (say, is_voice) in
        [(direct.clone().with_voice_note(sound.clone()), true), (direct.with_file(sound), false)]
    {
        assert_eq!(
            Vec::from_iter(rig.heard(say).await.1.attachments.iter().map(|file| file.is_voice)),
            [is_voice]
        );
    }
}

pub async fn an_edit_is_heard_under_the_first_id(rig: &Rig) {
    if !rig.stage.features().hears_edits {
        return;
    }
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("before").await;
    rig.stage.edit(&said, "after").await;

    let pick = |event| if let Event::Edited(post) = event { Some(post) } else { None };
    let edited = bot.host.wait_for_event("an edit", pick).await;
    assert_eq!((&edited.id, &edited.author.id), (&post.id, &post.author.id));
    assert_eq!(edited.address.channel, post.address.channel);
    assert!(edited.text.ends_with("after"), "{edited:?}");
    rig.mention("later").await;
    assert!(bot.host.posts().iter().all(|post| !post.text.contains("after")), "an edit became a new post");
}

pub async fn a_deletion_is_heard(rig: &Rig) {
    if !rig.stage.features().hears_deletions {
        return;
    }
    let bot = rig.start(Bot::First).await;
    // Platforms report the two differently: a post with replies leaves its thread behind.
    let (lone, answered) = (rig.mention("lone").await, rig.mention("answered").await);
    bot.reply(&answered.1, "answer").await;

    for (said, heard) in [lone, answered] {
        rig.stage.delete(&said).await;
        let pick = |event| match event {
            Event::Deleted { address, post } if post == said.id => Some(address),
            _ => None,
        };
        let address = bot.host.wait_for_event("a deletion", pick).await;
        assert!(address.channel.is_empty() || address.channel == heard.address.channel, "{address:?}");
    }
}

pub async fn a_choice_is_heard_with_its_author(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("ask me").await;
    let mut question = Outgoing::markdown(post.address.clone(), "Which?");
    question.choices = ["Red", "Green", "Blue"].map(String::from).into();
    let sent = bot.send(&question, Some(&post.id)).await;

    if !rig.stage.features().choices {
        let text = &rig.stage.replies(&said, 1).await[0].text;
        assert!(["3", "Red", "Green", "Blue"].iter().all(|word| text.contains(word)), "{text}");
        return;
    }
    let posts = rig.stage.wait_until(&|posts| posts.iter().any(|post| post.choices == 3)).await;
    rig.stage.choose(posts.iter().find(|post| post.choices == 3).unwrap(), 1).await;

    let pick = |event| if let Event::Chosen(choice) = event { Some(choice) } else { None };
    let choice = bot.host.wait_for_event("a choice", pick).await;
    assert_eq!((Some(&choice.post), choice.index), (sent.last(), 1));
    assert_eq!((choice.author.id, choice.address.channel), (rig.stage.person(), post.address.channel));
}
