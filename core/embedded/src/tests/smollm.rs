//! The public API on a trained model, which is downloaded once into `BATON_CACHE`.

use std::sync::Arc;

use baton_ports::model::{Model, Request, Stop, ToolChoice};
use baton_ports::tool::ToolSpec;
use serde_json::json;

use super::{assistant, call, config, request, user};
use crate::{Status, connect, prepare, status};

async fn smollm() -> Arc<dyn Model> {
    std::env::var_os("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run");
    let config = config("https://huggingface.co", "HuggingFaceTB/SmolLM2-135M-Instruct");
    prepare(&config).await.unwrap();
    assert_eq!(status(&config), Ok(Status::Ready));
    connect(&config)
}

#[tokio::test]
#[ignore = "needs SmolLM2-135M from Hugging Face; run tests/run"]
async fn it_holds_a_conversation_and_answers_the_same_warm_as_cold() {
    let warm = smollm().await;
    let question = user("What is the capital of France?");
    let first = call(&*warm, &request(std::slice::from_ref(&question))).await.unwrap();
    assert!(first.text.contains("Paris"), "{first:?}");
    assert_eq!(first.stop, Stop::Finished);

    let next = request(&[question, assistant(&first.text), user("And what is the capital of Japan?")]);
    let reused = call(&*warm, &next).await.unwrap();
    // As long as it lives, another connection would share its memory.
    drop(warm);
    let fresh = call(&*smollm().await, &next).await.unwrap();
    assert!(reused.text.contains("Tokyo"), "{reused:?}");
    assert_eq!(reused.text, fresh.text);
    let before = first.usage.unwrap();
    assert_eq!(
        (reused.usage.unwrap().cached, fresh.usage.unwrap().cached),
        (before.input + before.output, 0)
    );
}

#[tokio::test]
#[ignore = "needs SmolLM2-135M from Hugging Face; run tests/run"]
async fn it_stops_itself_when_it_falls_into_a_loop() {
    let chant = "la ".repeat(40);
    let turns = [user("Sing."), assistant(&chant), user("Sing."), assistant(&chant), user("Sing.")];
    let reply = call(&*smollm().await, &Request { max_output: 200, ..request(&turns) }).await.unwrap();
    assert_eq!(reply.stop, Stop::Length, "{reply:?}");
    assert!(reply.usage.unwrap().output < 40, "{reply:?}");
}

#[tokio::test]
#[ignore = "needs SmolLM2-135M from Hugging Face; run tests/run"]
async fn a_call_that_falls_into_a_loop_is_written_again() {
    let parameters =
        json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
    let tools = vec![ToolSpec { name: "post".into(), description: "Post a text.".into(), parameters }];
    let model = smollm().await;
    // At its first try, the model says one sentence over and over.
    for question in ["List what a museum has.", "Write a song."] {
        let (tools, choice) = (tools.clone().into(), ToolChoice::Required);
        let request = Request { tools, choice, max_output: 400, ..request(&[user(question)]) };
        let reply = call(&*model, &request).await.unwrap();
        assert_eq!((reply.stop, reply.calls.len()), (Stop::Finished, 1), "{reply:?}");
    }
}
