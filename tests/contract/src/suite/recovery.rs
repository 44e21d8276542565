//! Nothing is lost or doubled when something breaks.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use baton_fakes::stage::{Bot, Fault, Say};
use baton_protocol::{AdapterError, Event, HostError, Outgoing, SendOutcome, Severity};

use super::picture;
use crate::{Failing, Rig};

/// More than the 100 that platforms put on a page.
const MISSED: usize = 105;

fn mention(text: impl Into<String>) -> Say {
    Say::text(text).mentioning(Bot::First)
}

pub async fn the_first_start_answers_no_history(rig: &Rig) {
    let mut history = Vec::new();
    for number in 0..10 {
        history.push(rig.stage.say(mention(format!("old {number}"))).await);
    }
    history.push(rig.stage.say(mention("old reply").in_thread(&history[0])).await);

    rig.start(Bot::First).await.kill().await;
    let bot = rig.start(Bot::First).await;
    let (new, _) = rig.heard(mention("new reply").in_thread(&history[0])).await;
    bot.kill().await;
    let bot = rig.start(Bot::First).await;

    assert_eq!(bot.host.posts().into_iter().map(|post| post.id).collect::<Vec<_>>(), [new.id]);
}

pub async fn downtime_is_caught_up_across_pages(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (opening, opening_post) = rig.mention("before").await;
    bot.reply(&opening_post, "answer").await;
    let mut says = vec![mention("in an old thread").in_thread(&opening)];
    if rig.stage.features().direct {
        rig.heard(Say::text("before").direct_to(Bot::First)).await;
        says.push(Say::text("in a DM").direct_to(Bot::First));
    }
    says.extend((0..MISSED).map(|number| mention(format!("missed {number}"))));
    bot.kill().await;

    let mut missed = Vec::new();
    for say in says {
        missed.push(rig.stage.say(say).await);
    }
    missed.push(rig.stage.say(mention("in a new thread").in_thread(&missed[5])).await);
    let bot = rig.start(Bot::First).await;

    let heard = bot.host.posts();
    let ids: HashSet<_> = heard.iter().map(|post| &post.id).collect();
    let lost: Vec<_> = missed.iter().filter(|said| !ids.contains(&said.id)).collect();
    assert!(lost.is_empty(), "ready, but without {lost:?}");
    if rig.stage.features().shared_threads {
        assert_eq!(bot.host.wait_for_post(&missed[0].id).await.address, opening_post.address);
    }
}

pub async fn a_failed_commit_loses_nothing(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    bot.host.fail(Failing::Events);
    let said = rig.stage.say(mention("do not lose me")).await;
    let is_it = |event: &Event| matches!(event, Event::Posted(post) if post.id == said.id);
    bot.host.wait_for("a failed commit", |host| host.refused().into_iter().find(is_it)).await;
    bot.host.fail(Failing::Nothing);

    bot.host.wait_for_post(&said.id).await;
}

pub async fn a_lost_lease_ends_the_connection(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    bot.host.lose_lease();
    let said = rig.stage.say(mention("for the next holder")).await;
    assert_eq!(bot.ended().await, AdapterError::Host(HostError::LeaseLost));
    bot.kill().await;

    rig.start(Bot::First).await.host.wait_for_post(&said.id).await;
}

pub async fn a_dropped_connection_loses_nothing(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    for round in 0..2 {
        let before = rig.stage.say(mention(format!("before {round}"))).await;
        rig.stage.inject(Bot::First, Fault::DropConnections).await;
        let after = rig.stage.say(mention(format!("after {round}"))).await;
        bot.host.wait_for_post(&before.id).await;
        bot.host.wait_for_post(&after.id).await;
    }
}

pub async fn a_lost_response_gives_one_copy(rig: &Rig) {
    lose_a_response(rig, |message| message.text = "See **this** & https://example.com/a.".into()).await;
}

pub async fn a_lost_response_to_a_file_gives_one_copy(rig: &Rig) {
    lose_a_response(rig, |message| message.files.push(picture())).await;
}

async fn lose_a_response(rig: &Rig, fill: fn(&mut Outgoing)) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("question").await;
    let mut message = Outgoing::markdown(post.address.clone(), "");
    fill(&mut message);
    let deliveries = bot.deliveries(&message, Some(&post.id));
    let [delivery] = &deliveries[..] else { panic!("expected one part in {deliveries:?}") };

    rig.stage.inject(Bot::First, Fault::LoseNextResponse).await;
    let outcome = bot.adapter().send(delivery).await;
    // A client that repeats the request under an idempotency key does learn the outcome.
    assert!(matches!(outcome, SendOutcome::Unknown(_) | SendOutcome::Sent(_)), "{outcome:?}");
    rig.stage.replies(&said, 1).await;
    bot.kill().await;

    let bot = rig.start(Bot::First).await;
    let id = bot.settle(delivery, SendOutcome::Unknown("the process died".into())).await;
    assert_eq!(rig.stage.posts().await.into_iter().map(|post| post.id).collect::<Vec<_>>(), [id]);
}

pub async fn a_like_reply_is_not_taken_for_an_unsent_one(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (_, first) = rig.mention("one").await;
    let (_, second) = rig.mention("two").await;
    let sent = bot.reply(&first, "Done.").await;

    let elsewhere = bot.deliveries(&Outgoing::markdown(second.address.clone(), "Done."), Some(&second.id));
    assert_eq!(bot.adapter().find_sent(&elsewhere[0]).await, Ok(None));
    if rig.stage.features().many_replies {
        let mut again = bot.deliveries(&Outgoing::markdown(first.address.clone(), "Done."), Some(&first.id));
        again[0].already_sent = sent;
        assert_eq!(bot.adapter().find_sent(&again[0]).await, Ok(None));
    }
}

pub async fn a_rate_limit_is_waited_out(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let (said, post) = rig.mention("question").await;
    let delivery = &bot.deliveries(&Outgoing::markdown(post.address.clone(), "answer"), Some(&post.id))[0];

    let began = Instant::now();
    rig.stage.inject(Bot::First, Fault::RateLimitNextSend(Duration::from_secs(2))).await;
    let outcome = bot.adapter().send(delivery).await;
    let names_the_wait = !rig.stage.features().letters;
    // Some client libraries do the waiting themselves.
    let is_heeded = matches!(&outcome, SendOutcome::Retry { after, .. } if after.is_some() == names_the_wait);
    assert!(is_heeded || matches!(outcome, SendOutcome::Sent(_)), "{outcome:?}");
    bot.settle(delivery, outcome).await;
    // A second is lost to platforms that name the moment of reset in whole seconds.
    assert!(
        !names_the_wait || began.elapsed() >= Duration::from_secs(1),
        "sent again after {:?}",
        began.elapsed()
    );
    assert_eq!(rig.stage.replies(&said, 1).await.len(), 1);
}

pub async fn unknown_events_are_counted_and_passed_over(rig: &Rig) {
    let bot = rig.start(Bot::First).await;
    let before = bot.host.skipped_kinds().len();
    rig.stage.inject(Bot::First, Fault::UnknownEvent).await;
    rig.mention("after the unknown").await;
    bot.host.wait_for("a count", |host| (host.skipped_kinds().len() > before).then_some(())).await;

    // Not counted everywhere: a client library may drop it before the adapter sees it.
    rig.stage.inject(Bot::First, Fault::MalformedEvent).await;
    rig.mention("after the malformed").await;
    assert_eq!(bot.host.posts().len(), 2);
}

pub async fn a_revoked_token_calls_for_the_operator(rig: &Rig) {
    let (bot, peer) = (rig.start(Bot::First).await, rig.start(Bot::Second).await);
    let (_, post) = rig.mention("question").await;
    let worst = async || {
        let findings = rig.connector(Bot::First).diagnose(rig.host(Bot::First).clone()).await;
        findings.into_iter().max_by_key(|finding| finding.severity).expect("a diagnosis says something")
    };
    let healthy = worst().await;
    assert_ne!(healthy.severity, Severity::Problem, "{healthy:?}");

    rig.stage.inject(Bot::First, Fault::RevokeToken).await;
    let delivery = &bot.deliveries(&Outgoing::markdown(post.address.clone(), "answer"), Some(&post.id))[0];
    let outcome = bot.adapter().send(delivery).await;
    assert!(matches!(outcome, SendOutcome::Retry { .. } | SendOutcome::Refused(_)), "{outcome:?}");
    let (error, finding) = (bot.ended().await, worst().await);
    assert!(matches!(error, AdapterError::NeedsOperator(_)), "{error:?}");
    assert_eq!(finding.severity, Severity::Problem);

    let shown = format!("{outcome:?} {error:?} {finding:?}");
    for (key, value) in rig.stage.connection(Bot::First).as_object().unwrap() {
        if ["token", "secret", "password"].iter().any(|word| key.contains(word)) {
            assert!(!shown.contains(value.as_str().unwrap()), "{key} shows in {shown}");
        }
    }
    let said = rig.stage.say(Say::text("still there?").mentioning(Bot::Second)).await;
    peer.host.wait_for_post(&said.id).await;
}
