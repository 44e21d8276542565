//! What xAI bills beyond the output cap.

use baton_config::{Overrun, Price, Vendor};
use baton_fakes::model::{Format, Latch, calls, says};
use baton_ports::model::{Stop, ToolChoice, Usage};
use baton_protocol::Money;
use serde_json::json;

use crate::conversation::{Conversation, stream};

async fn xai(format: Format) -> Conversation {
    let mut talk = Conversation::start(format).await;
    let overrun = Overrun { reasoning: true, searches: Money::ZERO };
    let [input, output] = [2.0, 6.0].map(Money::from_dollars);
    (talk.config.vendor, talk.config.price) =
        (Vendor::Xai, Price { input, output, overrun, ..Price::default() });
    talk
}

fn become_multi_agent(talk: &mut Conversation) {
    (talk.config.name, talk.config.tools) = ("grok-4.20-multi-agent".into(), false);
    talk.config.price.overrun.searches = Money::from_dollars(0.05);
}

#[tokio::test]
async fn reasoning_is_cut_where_the_reservation_ends() {
    for format in [Format::Responses, Format::Chat] {
        let mut talk = xai(format).await;
        let within = talk.attempt(says("Noon.").thinking(&"hmm ".repeat(900))).await.unwrap();
        assert_eq!((within.text.as_str(), within.stop), ("Noon.", Stop::Finished));

        let endless = says("Noon.").thinking(&"hmm ".repeat(20_000)).held_midway(&Latch::new());
        let reply = talk.attempt(endless).await.unwrap();
        assert_eq!((reply.text.as_str(), reply.stop), ("", Stop::Length));
        let cost = reply.usage.unwrap().cost.unwrap();
        assert!((Money::from_dollars(0.006)..=Usage::dearest(&talk.config.price, 100, 500)).contains(&cost));
        talk.server.requests()[1].hung_up().await;
    }
}

#[tokio::test]
async fn a_multi_agent_model_gets_hosted_searches_and_no_function() {
    let mut talk = xai(Format::Responses).await;
    talk.step(calls("search", json!({}))).await;
    become_multi_agent(&mut talk);
    talk.request.choice = ToolChoice::Required;
    let sent = talk.next_request().await;
    assert_eq!(sent.body["tools"], json!([{"type": "web_search"}, {"type": "x_search"}]));
    assert!(sent.tool_results().is_empty() && sent.last_user_text().ends_with("found {}"));
}

#[tokio::test]
async fn hosted_searches_are_booked_once_and_cut_at_their_allowance() {
    let mut talk = xai(Format::Responses).await;
    become_multi_agent(&mut talk);
    let counts =
        json!({"web_search_calls": 2, "x_search_calls": 1, "x_posts_fetched": 4, "x_users_fetched": 1});
    for (ticks, dollars) in [(None, 0.048), (Some(700_000_000), 0.07)] {
        let usage = json!({
            "input_tokens": 1000, "output_tokens": 1000,
            "server_side_tool_usage_details": counts, "cost_in_usd_ticks": ticks,
        });
        let ending = json!({"type": "response.completed", "response": {"output": [], "usage": usage}});
        let reply = talk.attempt(stream([ending])).await.unwrap();
        assert_eq!(reply.usage.unwrap().cost, Some(Money::from_dollars(dollars)));
    }
    let search = json!({"type": "response.output_item.done", "item": {"type": "web_search_call"}});
    let reply = talk.attempt(stream(vec![search; 50])).await.unwrap();
    assert_eq!(reply.stop, Stop::Length);
    assert!((0.05..0.06).contains(&reply.usage.unwrap().cost.unwrap().dollars()));
}
