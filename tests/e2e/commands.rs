//! Whatever follows a `!` command, it gets one answer from code.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom as _;
use rand::{Rng as _, SeedableRng as _};
use reqwest::Method;
use serde_json::json;

use crate::api::team;

const COMMANDS: &str =
    "approve deny help HOLD hold memory memory new release routines skills spend status stop tasks tasks";
const WORDS: &str = "add all approve bot bot: cancel close done edit forget help here history lead lead/digest month \
                     name:a name: pause revert room rule run resume search show team tool tool:shell 1 #1 2 0 -1 \
                     9223372036854775808 1h30m 9999999d ` ' \" % \\ * : / @ . İ ß 語 👩‍👧 \u{301} \u{a0} \u{202e} \n";

#[tokio::test]
async fn any_words_after_a_command_get_one_answer_and_no_model_call() {
    let mut baton = team().await;
    baton.bot("lead", "routines: [{ name: digest, cron: '0 9 1 1 *', template: Due. }]");
    baton.start().await;
    for (path, body) in [
        ("/v1/tasks", json!({ "goal": "Paint" })),
        ("/v1/memory", json!({ "bot": "lead", "text": "A fact" })),
    ] {
        baton.request(Method::POST, path).json(&body).send().await.unwrap().error_for_status().unwrap();
    }

    let cases = std::env::var("PROPTEST_CASES").map_or(60, |cases| cases.parse().unwrap());
    let [commands, words] = [COMMANDS, WORDS].map(|all| all.split(' ').collect::<Vec<_>>());
    let mut random = StdRng::seed_from_u64(1);
    for thread in 0..cases {
        let mut text = format!("!{}", commands.choose(&mut random).unwrap());
        for _ in 0..random.random_range(0..5) {
            text.extend([" ", words.choose(&mut random).unwrap()]);
        }
        let to = if random.random() { "lead" } else { "team" };
        let answer = baton.ask(to, &thread.to_string(), &text).await;
        assert!(answer.from == "baton" && !answer.text.trim().is_empty(), "{text:?} got {answer:?}");
    }
    assert_eq!(baton.model.requests().len(), 0);
}
