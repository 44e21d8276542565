//! Rooms that are bound to a channel.

use baton_fakes::model::says;
use baton_fakes::stage::{Bot, Say};

use super::{Team, texts};

pub async fn a_room_works_through_one_account(mut team: Team) {
    team.room("mentions");
    team.baton.bot("scout", "");
    team.baton.model.script([says("At noon"), says("And at midnight"), says("Noted")]);
    team.start().await;

    let opening = team.stage.say(Say::text("scout: when is high tide?")).await;
    team.stage.replies(&opening, 1).await;
    team.stage.say(Say::text("And the next one?").in_thread(&opening)).await;
    team.stage.replies(&opening, 2).await;
    team.stage.say(Say::text("lead: make a note").in_thread(&opening)).await;
    let replies = team.final_replies(&opening, 3).await;

    // Each platform has its own way to set a name off.
    let words: Vec<String> =
        texts(&replies).iter().map(|text| text.replace(['*', ':'], "").replace("\n\n", " ")).collect();
    assert_eq!(words, ["scout At noon", "scout And at midnight", "Noted"]);
    assert!(replies.iter().all(|reply| reply.bot == Bot::First), "{replies:#?}");
    assert_eq!(who_was_asked(&team), ["scout", "scout", "lead"]);
}

pub async fn a_post_that_two_accounts_hear_is_routed_once(mut team: Team) {
    team.room("all");
    team.bot("scout", Bot::Second, "");
    team.baton.model.script([says("Morning"), says("At noon")]);
    team.start().await;

    let opening = team.stage.say(Say::text("Good morning")).await;
    team.stage.replies(&opening, 1).await;
    team.stage.say(Say::text("when is high tide?").mentioning(Bot::Second).in_thread(&opening)).await;
    team.stage.replies(&opening, 2).await;
    for account in Bot::BOTH {
        team.caught_up(account).await;
    }

    let replies = team.final_replies(&opening, 2).await;
    let spoken: Vec<_> = replies.iter().map(|reply| (reply.bot, reply.text.as_str())).collect();
    assert_eq!(spoken, [(Bot::First, "Morning"), (Bot::Second, "At noon")]);
    assert_eq!(who_was_asked(&team), ["lead", "scout"]);
}

/// The bot behind each model call.
pub fn who_was_asked(team: &Team) -> Vec<&'static str> {
    let bot =
        |system: &str| ["lead", "scout"].into_iter().find(|bot| system.contains(&format!("You are {bot}.")));
    team.baton.model.requests().iter().map(|request| bot(&request.system).unwrap()).collect()
}
