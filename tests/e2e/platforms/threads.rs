//! What passes between a person and one bot.

use baton_fakes::model::{Latch, Turn, calls, says};
use baton_fakes::samples::png;
use baton_fakes::stage::{Bot, Say};
use serde_json::json;

use super::{Team, texts};
use crate::harness::eventually;

pub async fn a_mention_in_the_middle_of_a_thread_has_it_as_context(mut team: Team) {
    team.baton.model.script([says("Tuesday in Oslo")]);
    team.start().await;

    let opening = team.stage.say(Say::text("The launch is on Tuesday")).await;
    let second = team.stage.say(Say::text("The venue is in Oslo").in_thread(&opening)).await;
    team.stage.say(Say::text("Lunch is at noon")).await;
    let asked = team.stage.say(Say::text("when and where?").mentioning(Bot::First).in_thread(&second)).await;

    assert_eq!(texts(&team.final_replies(&asked, 1).await), ["Tuesday in Oslo"]);
    let request = team.baton.model.next_request().await;
    let read = request.user_texts().join("\n");
    let order =
        ["The launch is on Tuesday", "The venue is in Oslo", "when and where?"].map(|post| read.find(post));
    assert!(order[0].is_some() && order.is_sorted(), "{read}");
    assert!(!request.contains("Lunch"), "{read}");
}

pub async fn an_image_reaches_the_model(mut team: Team) {
    team.baton.model.script([says("A chart")]);
    team.start().await;

    let asked = team.stage.say(Say::text("what is this?").mentioning(Bot::First).with_file(png(1))).await;

    assert_eq!(texts(&team.final_replies(&asked, 1).await), ["A chart"]);
    let images = team.baton.model.next_request().await.turns.into_iter().flat_map(|turn| match turn {
        Turn::User { images, .. } => images,
        _ => Vec::new(),
    });
    assert_eq!(images.collect::<Vec<_>>(), [("image/png".to_owned(), png(1).bytes.to_vec())]);
}

pub async fn a_file_from_the_bot_arrives(mut team: Team) {
    let message = json!({ "text": "Here it is", "files": [{ "name": "plan.txt", "text": "1. Launch\n" }] });
    team.baton.model.script([calls("send", message), says("Here it is")]);
    team.start().await;

    let asked = team.mention("send me the plan").await;
    let replies = team.final_replies(&asked, 1).await;

    assert_eq!(texts(&replies).concat(), "Here it is");
    let files: Vec<_> = replies.iter().flat_map(|reply| &reply.files).collect();
    let files: Vec<_> = files.iter().map(|file| (file.name.as_str(), &file.bytes[..])).collect();
    assert_eq!(files, [("plan.txt", b"1. Launch\n".as_slice())]);
}

pub async fn a_choice_comes_back_to_the_bot(mut team: Team) {
    let offer = json!({ "text": "Which day?", "choices": ["Monday", "Tuesday"] });
    team.baton.model.script([calls("send", offer), says("Which day?"), says("Booked")]);
    team.start().await;

    let asked = team.mention("book the launch").await;
    let offered = team.stage.wait_until(&|posts| posts.iter().any(|post| post.choices == 2)).await;
    team.baton.idle().await;
    team.stage.choose(&offered[0], 1).await;

    assert_eq!(texts(&team.final_replies(&asked, 2).await)[1..], ["Booked"]);
    let last = team.baton.model.last_request().unwrap();
    assert!(last.last_user_text().ends_with("I choose: Tuesday"), "{}", last.last_user_text());
}

pub async fn an_edit_during_the_run_is_read(mut team: Team) {
    let thinking = Latch::new();
    team.baton.model.script([says("Monday is booked").held(&thinking), says("Friday is booked")]);
    team.start().await;

    let asked = team.mention("book Monday").await;
    team.baton.model.next_request().await;
    team.stage.edit(&asked, "book Friday").await;
    let edited = "SELECT text FROM messages WHERE text LIKE '%book Friday'";
    eventually("the edit is stored", async || team.baton.select(edited).await.pop()).await;
    thinking.release();

    assert_eq!(texts(&team.final_replies(&asked, 1).await), ["Friday is booked"]);
    let again = team.baton.model.next_request().await;
    assert!(again.last_user_text().ends_with("book Friday"), "{}", again.last_user_text());
}

pub async fn a_deletion_erases_the_stored_copy(mut team: Team) {
    const REGRETTED: &str = "my door code is 90210-marzipan";
    team.baton.model.script([says("Better not to post that")]);
    team.start().await;

    let asked = team.mention(REGRETTED).await;
    team.final_replies(&asked, 1).await;
    assert!(team.baton.rows_hold(REGRETTED).await);
    team.stage.delete(&asked).await;

    eventually("no row has the post", async || (!team.baton.rows_hold(REGRETTED).await).then_some(())).await;
    assert!(team.baton.stop().await.success());
    assert!(!team.baton.database_holds(REGRETTED), "it lingers outside the rows");
    assert!(!team.baton.log().contains(REGRETTED));
}

pub async fn a_long_answer_grows_by_edits_into_the_final_text(mut team: Team) {
    let (answer, ending) = (long_answer("first"), Latch::new());
    team.baton.model.script([says(&answer).held_midway(&ending)]);
    team.start().await;

    let asked = team.mention("tell me everything").await;
    let draft = team.stage.replies(&asked, 1).await.remove(0);
    // Slack marks a stream by itself.
    let so_far = draft.text.strip_suffix(" …").or((team.stage.platform() == "slack").then_some(&draft.text));
    let so_far = so_far.expect("a draft shows that more is to come");
    assert!(answer.starts_with(so_far), "{so_far}");
    ending.release();

    let replies = team.final_replies(&asked, 1).await;
    assert_eq!(texts(&replies), [answer]);
    assert_eq!(replies[0].id, draft.id);
}

/// Long enough to be streamed, and short enough for one post anywhere.
pub fn long_answer(take: &str) -> String {
    (1..=30).map(|point| format!("This is point {point} of the {take} take")).collect::<Vec<_>>().join(", ")
}

pub async fn a_follow_up_in_a_thread_of_two_needs_no_mention(mut team: Team) {
    team.baton.model.script([says("Tuesday"), says("Oslo")]);
    team.start().await;

    let asked = team.mention("when is the launch?").await;
    team.final_replies(&asked, 1).await;
    team.stage.say(Say::text("and where?").in_thread(&asked)).await;

    assert_eq!(texts(&team.final_replies(&asked, 2).await), ["Tuesday", "Oslo"]);
}
