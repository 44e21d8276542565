//! Slack's and Discord's posts fit, lose no text and, on Slack, ping nobody. Slack's markup reads back.

#![no_main]

// The files are private to their adapters, whose other dependencies take minutes to build.
#[allow(dead_code)]
#[path = "../../../adapters/discord/src/markup.rs"]
mod discord;
#[path = "../../../adapters/slack/src/markup.rs"]
mod slack;

use std::collections::HashMap;

use baton_fuzz::assert_nothing_lost;
use baton_markup::Document;
use baton_protocol::{Address, Outgoing, Part};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut fields = input.split('\u{c}');
    let text = fields.next().unwrap_or_default();
    // One in eight is long enough to be split.
    let text = text.repeat(if text.len() % 8 == 1 { 4500 / text.len() + 1 } else { 1 });
    let mut message = Outgoing::markdown(Address::channel("any", "", "channel"), &text);
    message.speaker = fields.next().map(str::to_owned);
    message.choices = fields.take(9).map(str::to_owned).collect();
    let texts = |parts: Vec<Part>| parts.into_iter().map(|part| part.text).collect::<Vec<_>>();

    let posts = texts(slack::render(&message));
    assert_nothing_lost(&Document::markdown(&text), &posts);
    for post in posts {
        assert!(post.len() <= 4000 && !post.trim().is_empty(), "{post:?}");
        assert!(["<@", "<!", "<#"].iter().all(|ping| !post.contains(ping)), "{post:?}");
    }

    let parts = discord::render(&message);
    let length = |text: &str| text.encode_utf16().count();
    for part in &parts {
        assert!(length(&part.text) <= 2000, "{part:?}");
        assert!(part.choices.iter().all(|label| (1..=80).contains(&length(label))), "{part:?}");
    }
    assert_nothing_lost(&Document::markdown(&text), &texts(parts));

    assert!(text.starts_with(slack::start_of(&text)));
    assert_eq!(slack::decode(&slack::escape(input), &HashMap::new()), input);
    let names = slack::mentioned(input).into_iter().map(|user| (user, "someone".to_owned())).collect();
    let decoded = slack::decode(input, &names);
    assert!(names.keys().all(|user| user.contains('&')) || decoded.contains("@someone"), "{decoded:?}");
});
