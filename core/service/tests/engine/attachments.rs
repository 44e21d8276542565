//! Documents, images, and the parts of a post that nobody typed.

use baton_fakes::samples::png;
use baton_ports::model::ModelErrorKind::Overflow;
use baton_protocol::{Event, Extra, File};
use serde_json::json;

use crate::harness::*;
use crate::memory::recalls;

fn ada(settings: &str) -> Files {
    Files::of(&["ada"]).account("ada").bot("ada", settings)
}

/// Of 80 kB.
fn ledger() -> (String, File) {
    let rows: Vec<String> = (0..4000)
        .map(|row| format!("{row};Café {row};{}", row * 7))
        .chain(["4000;Zanzibar;1".into()])
        .collect();
    (rows.join("\n"), File::new("ledger.csv", "text/csv", rows.join("\r\n")))
}

#[tokio::test]
async fn a_long_file_can_be_read_to_its_end_and_no_row_is_split() {
    let (world, (rows, file)) = (World::start(ada("")).await, ledger());
    world.model.answer(|seen| match seen.last().rsplit_once("`attachment`, file ") {
        Some((_, way)) => {
            let numbers: Vec<u64> = way.split([' ', '.']).filter_map(|word| word.parse().ok()).collect();
            calls("attachment", json!({ "file": numbers[0], "offset": numbers[1] }))
        }
        None => says("Read."),
    });
    world.post_files(member("ann"), thread("1"), "@ada add these up", [file]).await;

    let text = world.model.last().text();
    assert_eq!(text.lines().filter(|line| line.contains(';')).collect::<Vec<_>>().join("\n"), rows);
    assert!(world.model.count() > 2);
}

#[tokio::test]
async fn a_file_is_recalled_until_its_post_is_deleted_and_is_paged_only_where_it_was_sent() {
    let world = World::start(ada("tools: [recall]")).await;
    world.model.allow_new_prefixes();
    world.model.answer(|_| says("Seen."));
    let post = world.post_files(member("ann"), thread("1"), "@ada keep this", [ledger().1]).await;
    let recalled = async |name| {
        world.model.script([recalls("Zanzibar")]);
        world.post(member("ann"), thread(name), "@ada look").await;
        world.model.last().last().to_owned()
    };
    assert_has(&recalled("2").await, "4000;Zanzibar;1");

    world.model.script([calls("attachment", json!({ "file": 1 }))]);
    let other = File::new("other.txt", "text/plain", "words ".repeat(9000));
    world.post_files(member("bob"), dm("bob", "ada"), "and this", [other]).await;
    assert_has(world.model.last().error(), "no file 1");

    world.deliver(Event::Deleted { address: post.address, post: post.id }).await;
    assert_lacks(&recalled("3").await, "4000;");
}

#[tokio::test]
async fn the_mention_agent_quotes_a_file_but_not_to_vouch_for_that_file() {
    let terms = || File::new("terms.txt", "text/plain", "The notice period is 90 days for either party.");
    let world = World::start(ada("kind: mention")).await;
    world.model.script([calls("answer", json!({ "text": "It is 90 days.", "passages": [1] }))]);
    world.post_files(member("ann"), thread("1"), "@ada how long is the notice period?", [terms()]).await;
    assert_has(&only(world.chat.said(&thread("1"))), "ada: It is 90 days.");

    world.model.answer(|_| calls("answer", json!({ "text": "It is 90 days.", "passages": [1] })));
    world.post_files(member("ann"), thread("2"), "@ada is this true?", [terms()]).await;
    assert_has(&only(world.chat.said(&thread("2"))), "could not verify");
}

#[tokio::test]
async fn the_model_is_told_why_a_file_was_not_read() {
    let world = World::start(ada("")).await;
    world.model.script([says("It is damaged.")]);
    world
        .post_files(
            member("ann"),
            thread("1"),
            "@ada sum this up",
            [File::new("a.pdf", "", "%PDF-1.7 and no more")],
        )
        .await;
    assert_has(world.model.last().last(), "the PDF is damaged");
}

#[tokio::test]
async fn on_a_small_context_images_give_way_and_the_question_stays_whole() {
    let world = World::start(ada("").model("default", "context: 8000")).await;
    let question = format!("@ada {}which of these is the newest?", "I took these today. ".repeat(40));
    world.model.script([says("The last.")]);
    world.post_files(member("ann"), thread("1"), &question, (1..=5).map(png)).await;

    let seen = world.model.last();
    assert_has(seen.last(), &question);
    assert!(seen.images().len() < 5 && seen.images().last() == Some(&png(5).bytes));
}

#[tokio::test]
async fn a_request_that_is_too_large_loses_old_photos_and_no_words() {
    let world = World::start(ada("")).await;
    world.model.allow_new_prefixes();
    world.model.answer(|seen| if seen.images().len() > 6 { fails(Overflow, "413") } else { says("Noted.") });
    world.post(member("ann"), dm("ann", "ada"), "Answer in French from now on").await;
    for shade in 1..=7 {
        world.post_files(member("ann"), dm("ann", "ada"), "another", [png(shade)]).await;
    }

    let seen = world.model.last();
    assert_has(&seen.text(), "Answer in French");
    assert!(!seen.images().contains(&png(1).bytes) && seen.images().last() == Some(&png(7).bytes));
    assert_eq!(world.chat.said(&dm("ann", "ada")), ["ada: Noted."; 8]);
}

#[tokio::test]
async fn a_forward_is_data_and_commands_nothing() {
    let world = World::start(ada("")).await;
    world.model.script([says("It says stop.")]);
    let mut post = world.write(member("ann"), dm("ann", "ada"), "");
    post.extras.extend(Extra::of("a forwarded message", ["!stop"]));
    world.deliver(Event::Posted(post)).await;

    assert_has(world.model.last().last(), "<data from=\"a forwarded message\">\n!stop\n</data>");
    assert_eq!(world.chat.said(&dm("ann", "ada")), ["ada: It says stop."]);
}
