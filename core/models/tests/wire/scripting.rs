//! The scripted provider's controls, which the end-to-end tests lean on.

use baton_config::{Environment, Source};
use baton_fakes::model::{Format, Latch, says};
use baton_ports::model::{ModelErrorKind, Request};

use crate::conversation::{Conversation, user};

#[tokio::test]
async fn a_fleet_reaches_the_provider_through_its_yaml() {
    for format in Format::ALL {
        let mut talk = Conversation::start(format).await;
        let bot = "name: scout\ninstructions: Be brief.\n".to_owned();
        let files = Source::from_files([("fleet.yaml", talk.server.yaml_for(format)), ("scout.yaml", bot)]);
        talk.config =
            baton_config::load(&files, &Environment::default()).unwrap().fleet.models["default"].clone();
        assert_eq!(talk.next_request().await.format, format);
    }
}

#[tokio::test]
async fn a_held_conversation_does_not_hold_up_another() {
    let (talk, latch) = (Conversation::start(Format::Chat).await, Latch::new());
    let held = latch.clone();
    talk.server.respond(move |request| match request.last_user_text() {
        "slow" => says("late").held(&held),
        other => says(other),
    });
    let model = baton_models::connect(&talk.config).unwrap();
    let ask = async |text| {
        let request = Request { turns: vec![user(text)], ..talk.request.clone() };
        model.call(&request, &mut |_| {}).await.unwrap().text
    };
    let overtake = async {
        talk.server.request_where(|request| request.contains("slow")).await;
        assert_eq!(ask("quick").await, "quick");
    };
    let mut slow = std::pin::pin!(ask("slow"));
    tokio::select! {
        answer = &mut slow => panic!("{answer} came before the release"),
        () = overtake => latch.release(),
    }
    assert_eq!(slow.await, "late");
}

#[tokio::test]
async fn a_request_over_the_context_limit_overflows_and_leaves_the_script_alone() {
    let mut talk = Conversation::start(Format::Anthropic).await;
    talk.server.limit_context(500);
    talk.request.turns = vec![user(&"word ".repeat(500))];
    assert_eq!(talk.failure(says("first")).await.kind, ModelErrorKind::Overflow);
    talk.request.turns = vec![user("Shorter")];
    assert_eq!(talk.step(says("second")).await.text, "first");
}
