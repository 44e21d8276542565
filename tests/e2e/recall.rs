//! Search through the API, over long conversations. `docs/performance.md` has the figures that these print.

use baton_fakes::conversations::Conversation;
use baton_protocol::{Address, Time};
use baton_store::{NewMessage, Options, Source, Store};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Baton, eventually};

async fn with_encoder() -> Baton {
    let mut baton = Baton::new().await;
    for name in ["HF_ENDPOINT", "HTTPS_PROXY"] {
        baton.unset(name);
    }
    baton.set("BATON_CACHE", std::env::var("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run"));
    baton.fleet("encoder: embedded");
    baton
}

async fn search(baton: &Baton, question: &str) -> Vec<String> {
    let answer = baton.request(Method::GET, "/v1/memory/search").query(&[("query", question)]).send().await;
    let answer: Value = answer.unwrap().error_for_status().unwrap().json().await.unwrap();
    answer["hits"].as_array().unwrap().iter().map(|hit| hit["text"].as_str().unwrap().to_owned()).collect()
}

async fn recalled(mut baton: Baton, set: &str, has_encoder: bool) -> f64 {
    let (conversation, store) =
        (Conversation::read(set), Store::open(&Options::sqlite(baton.data_folder())).await.unwrap());
    let mut tx = store.begin("fill", Time::default).await.unwrap();
    let thread = tx.open_thread(&Address::channel("api", "", "ada").in_thread("t")).await.unwrap();
    for (time, speaker, text) in &conversation.messages {
        let message = NewMessage { sent_at: Some(*time), ..NewMessage::new(Source::Person, speaker, text) };
        tx.add_message(&thread, message).await.unwrap();
    }
    tx.commit().await.unwrap();
    store.close().await;
    baton.bot("ada", "tools: [recall]");
    baton.start().await;
    let mut encoded = 0;
    while has_encoder && encoded < conversation.messages.len() {
        let count = async || Some(baton.select("SELECT encoder FROM message_vectors").await.len());
        encoded = eventually("more are encoded", async || count().await.filter(|now| *now > encoded)).await;
    }
    let mut hits = Vec::new();
    for (question, _) in &conversation.questions {
        hits.push(search(&baton, question).await);
    }
    let recalled = conversation.recalled(&hits);
    println!("{set}, {}: {recalled:.1}%", if has_encoder { "with the encoder" } else { "by words" });
    recalled
}

#[tokio::test]
async fn words_alone_find_most_of_what_a_question_needs() {
    for set in ["tuning-friends", "tuning-colleagues", "held-out-friends", "held-out-colleagues"] {
        assert!(recalled(Baton::new().await, set, false).await >= 58.0, "{set}");
    }
}

#[tokio::test]
#[ignore = "downloads the encoders; run tests/run"]
async fn the_encoder_finds_more() {
    // Just below what was measured, to catch a step back. By words alone, each gets 59.
    for (set, least) in [("held-out-friends", 66.0), ("held-out-colleagues", 61.0)] {
        assert!(recalled(with_encoder().await, set, true).await >= least, "{set}");
    }
}

#[tokio::test]
#[ignore = "downloads the encoders; run tests/run"]
async fn a_question_in_one_language_finds_a_fact_in_another() {
    let mut baton = with_encoder().await;
    baton.bot("ada", "tools: [remember, recall]");
    baton.start().await;
    let pairs = [
        ("We release new versions on Tuesdays.", "我们星期几发布新版本？"),
        ("办公室的钥匙放在前台的抽屉里。", "Where is the key to the office?"),
        ("Die Chefin ist allergisch gegen Erdnüsse.", "¿A qué es alérgica la jefa?"),
        ("El contrato de alquiler vence en marzo.", "賃貸契約はいつ終わりますか"),
    ];
    for (fact, _) in pairs {
        let new = json!({ "bot": "ada", "text": fact, "layer": "log" });
        baton
            .request(Method::POST, "/v1/memory")
            .json(&new)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }
    eventually("all are encoded", async || {
        (baton.select("SELECT encoder FROM memory_vectors").await.len() == 4).then_some(())
    })
    .await;
    for (fact, question) in pairs {
        assert_eq!(search(&baton, question).await.first().map(String::as_str), Some(fact));
    }
    assert_eq!(search(&baton, "How tall do giraffes grow?").await, [""; 0]);
}
