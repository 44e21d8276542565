//! Refusals and failures, as people on the platform see them.

use baton_fakes::model::{Latch, says};
use baton_fakes::stage::{Bot, Fault, Say};

use super::threads::long_answer;
use super::{Team, texts};
use crate::harness::eventually;

pub async fn a_revoked_token_shows_in_the_status_while_another_account_carries_on(mut team: Team) {
    team.bot("scout", Bot::Second, "");
    team.baton.model.script([says("Still here")]);
    team.start().await;

    team.stage.inject(Bot::First, Fault::RevokeToken).await;
    // A cut socket may be reported first. Only a refusal says which setting to mend.
    let problem = eventually("the refusal is noticed", async || {
        let status = team.baton.get("/v1/status").await;
        let problem = status["connections"][0]["problem"].as_str()?.to_owned();
        (problem.contains("token") || problem.contains("password")).then_some(problem)
    })
    .await;

    let to_scout = |text| team.stage.say(Say::text(text).mentioning(Bot::Second));
    let status = if team.stage.features().many_replies {
        team.stage.replies(&to_scout("!status").await, 1).await.remove(0).text
    } else {
        // X gets no notices.
        team.baton.ask("scout", "t1", "!status").await.text
    };
    let platform = team.stage.platform();
    assert!(status.contains(&format!("{platform}/lead is down")), "{status}");
    assert!(status.contains(&format!("{platform}/scout: connected")), "{status}");
    assert_eq!(texts(&team.final_replies(&to_scout("are you there?").await, 1).await), ["Still here"]);

    let (log, connection) = (team.baton.log(), team.stage.connection(Bot::First));
    assert_eq!(log.matches(&problem).count(), 1, "{problem}");
    for (key, value) in connection.as_object().unwrap() {
        if ["token", "secret", "password"].iter().any(|secret| key.ends_with(secret)) {
            assert!(!format!("{status}{log}").contains(value.as_str().unwrap()), "{key} was shown");
        }
    }
}

pub async fn a_kill_during_a_streamed_answer_leaves_one_post(mut team: Team) {
    let answer = long_answer("second");
    team.baton.model.script([says(long_answer("first")).held_midway(&Latch::new()), says(&answer)]);
    team.start().await;

    let asked = team.mention("tell me everything").await;
    team.stage.replies(&asked, 1).await;
    team.baton.kill().await;
    team.start().await;

    assert_eq!(texts(&team.final_replies(&asked, 1).await), [answer]);
}

pub async fn a_guest_is_told_once_how_to_be_added(mut team: Team) {
    team.baton.fleet("");
    team.start().await;

    let first = team.mention("hello?").await;
    let told = team.final_replies(&first, 1).await;
    team.baton.kill().await;
    team.start().await;
    let second = team.mention("anybody?").await;
    // Guests have this command, and its answer shows that the post before it has been heard.
    let help = team.mention("!help").await;
    team.final_replies(&help, 1).await;

    let way_in = format!("{}: \"{}\"", team.stage.platform(), team.stage.person());
    assert!(
        matches!(&told[..], [notice] if notice.text.replace('\u{200b}', "").contains(&way_in)),
        "{told:#?}"
    );
    assert_eq!(team.stage.replies(&second, 0).await, []);
    assert_eq!(team.baton.model.requests().len(), 0);
}
