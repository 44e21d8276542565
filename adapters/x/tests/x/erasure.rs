//! No copy outlives its post by a day.

use std::time::Duration;

use baton_contract::{MemoryHost, Running};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::x::{BEARER_TOKEN, Refusal};
use baton_protocol::{Event, Money, PostId};

use crate::{rig_with, started};

const HOUR: Duration = Duration::from_secs(3600);

async fn erased(host: &MemoryHost) -> Vec<PostId> {
    let pick = |event| if let Event::Deleted { post, .. } = event { Some(post) } else { None };
    let erased = |host: &MemoryHost| host.events().into_iter().filter_map(pick).collect::<Vec<_>>();
    host.wait_for("an erasure", |host| Some(erased(host)).filter(|ids| !ids.is_empty())).await
}

#[tokio::test]
async fn a_deleted_post_that_was_only_context_is_erased_and_forgotten() {
    let (x, rig, bot) = started().await;
    let claim = x.say(Say::text("claim")).await;
    let (_, mention) = rig.heard(Say::text("so?").mentioning(Bot::First).in_thread(&claim)).await;
    bot.adapter().read_thread(&mention.address, &mention.id, 9).await.unwrap();

    x.delete(&claim).await;
    bot.host.advance_clock(HOUR);
    assert_eq!(erased(&bot.host).await, std::slice::from_ref(&claim.id));
    assert!(!bot.host.plain_state().contains_key(&format!("held/{}", claim.id)));
}

#[tokio::test]
async fn with_the_apps_token_checking_needs_no_money_and_has_no_end() {
    let (x, rig) = rig_with(|settings| settings.bearer_token = Some(BEARER_TOKEN.into())).await;
    let bot = rig.start(Bot::First).await;
    rig.mention("kept").await;
    let (gone, _) = rig.mention("gone").await;

    bot.host.set_budget(Money::ZERO);
    x.delete(&gone).await;
    bot.host.advance_clock(HOUR * 24 * 30);
    assert_eq!(erased(&bot.host).await, [gone.id]);
}

#[tokio::test]
async fn where_checking_is_billed_a_copy_goes_after_three_days() {
    let (_x, rig, bot) = started().await;
    let (old, _) = rig.mention("old").await;
    bot.host.advance_clock(HOUR * 48);
    rig.mention("recent").await;
    bot.host.advance_clock(HOUR * 24);
    assert_eq!(erased(&bot.host).await, [old.id]);
}

#[tokio::test]
async fn a_copy_that_cannot_be_checked_goes_within_a_day() {
    let (x, rig, bot) = started().await;
    let (said, _) = rig.mention("question").await;
    bot.kill().await;
    x.refuse(Some(Refusal::CreditsDepleted));
    rig.host(Bot::First).advance_clock(HOUR * 21);

    let bot = Running::spawn(rig.connector(Bot::First), rig.host(Bot::First).successor()).await;
    assert_eq!(erased(&bot.host).await, [said.id]);
}
