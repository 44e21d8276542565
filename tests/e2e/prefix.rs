//! Each request extends the one before it on the wire, except where the design allows otherwise.

use std::collections::BTreeSet;

use baton_fakes::model::{Format, calls, says};
use serde_json::json;

use crate::harness::Baton;

const TURNS: usize = 200;
const EDITED_AT: usize = 120;

#[tokio::test]
async fn chat_completions_keep_their_prefix() {
    only_edits_and_compactions_break_the_prefix(Format::Chat).await;
}

#[tokio::test]
async fn responses_keep_their_prefix() {
    only_edits_and_compactions_break_the_prefix(Format::Responses).await;
}

#[tokio::test]
async fn anthropic_messages_keep_their_prefix() {
    only_edits_and_compactions_break_the_prefix(Format::Anthropic).await;
}

/// With reasoning items, tool calls, task endings and memory changes appended by code, three kills and
/// one edit, in a context small enough to need summing up.
async fn only_edits_and_compactions_break_the_prefix(format: Format) {
    let mut baton = Baton::new().await;
    let budget = "budget: { per_day: 1000, per_trigger: 10 }";
    baton.write("fleet.yaml", &format!("{}{}{budget}\n", baton.web_yaml(), baton.model.yaml_for(format)));
    baton.bot("ada", "tools: [search, recall, remember, follow_up]");
    baton.model.respond(|request| match request.last_user_text() {
        _ if !request.new_results().is_empty() => says("Done.").thinking("That will do."),
        text if text.ends_with('3') => calls("search", json!({ "queries": ["rust"] })).thinking("Look."),
        text if text.ends_with('6') => calls("recall", json!({ "query": "turn 1" })),
        text if text.ends_with('8') => calls("remember", json!({ "text": format!("Reached {text}") })),
        text if text.ends_with("50") => calls("follow_up", json!({ "note": "Check.", "deadline": "1h" })),
        _ => says("Noted."),
    });
    baton.run(&["memory", "add", "ada", "The count is 0."]).await.success();
    baton.start().await;

    for turn in 1..=TURNS {
        if turn == EDITED_AT {
            baton.bot("ada", "max_reply: 900\ntools: [search, recall, remember, follow_up]");
        }
        if turn % 60 == 0 {
            baton.restart().await;
        }
        if turn % 25 == 0 {
            let (fact, seen) = (format!("The count is {turn}."), (turn / 25).to_string());
            baton.run(&["memory", "edit", "1", &fact, "--seen", &seen]).await.success();
        }
        if turn == 90 {
            baton.run(&["memory", "move", "2", "log"]).await.success();
        }
        if turn == 55 {
            baton.say("ada", "t", "!tasks done 1").await;
            baton.idle().await;
        }
        assert_eq!(baton.ask("ada", "t", &format!("turn {turn}")).await.from, "ada");
        // A turn does not wait for a summary, and one that overlaps it would count as a break of its own.
        baton.idle().await;
        let sent = baton.model.last_request().unwrap().body.to_string();
        assert!(
            sent.contains(&format!("The count is {}.", turn / 25 * 25)),
            "turn {turn} lacks its core fact"
        );
    }

    let requests = baton.model.requests();
    let sums_up = |at: usize| requests[at].last_user_text().contains("your summary of it");
    let edited = |at: usize| requests[at].system.contains("900 characters");
    let all = 1..requests.len();
    let breaks: Vec<usize> = all.clone().filter(|&at| !requests[at].extends(&requests[at - 1])).collect();
    let edits: Vec<usize> = all.clone().filter(|&at| edited(at) && !edited(at - 1)).collect();
    let compactions: Vec<usize> = all.filter(|&at| sums_up(at - 1) && !sums_up(at)).collect();
    println!("{format:?}: {} requests, an edit at {edits:?}, compactions at {compactions:?}", requests.len());
    assert!(edits.len() == 1 && (1..=7).contains(&compactions.len()));
    assert_eq!(BTreeSet::from_iter(breaks), BTreeSet::from_iter([edits, compactions].concat()));

    let turns = (0..requests.len()).filter(|&at| !sums_up(at)).count();
    assert_eq!(
        turns,
        TURNS + 3 * 20 + 2 + 1,
        "turns, searches, recalls, memories, follow-ups and one ending"
    );
    assert_eq!(baton.get("/v1/spend").await["unexplained_prefix_breaks"], 0);
}
