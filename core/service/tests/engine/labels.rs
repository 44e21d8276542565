//! Who may read what a bot knows, and how outside text stays marked.

use baton_protocol::{AdapterError, Address, Author, Event, OtherReaders, Readers};
use baton_service::api::Layer;
use serde_json::json;

use crate::harness::*;
use crate::memory::{ada, entries, give, recalls, remembers, turn};

const FACT: &str = "The bonus pool is marmalade.";

fn channel(name: &str) -> Address {
    Address::channel("slack", "T", name).in_thread("1")
}

fn close(world: &World, channel: &str, people: &[Author]) {
    let readers = Readers::new(people.to_vec(), OtherReaders::Nobody);
    world.chat.state().readers.insert(channel.to_owned(), Ok(readers));
}

async fn asks(world: &World, who: Author, address: Address, text: &str, steps: Vec<Step>) -> Seen {
    world.model.script(steps.into_iter().chain([says("Fine.")]));
    world.post(who, address, &format!("@ada {text}")).await;
    world.model.last()
}

/// Whether a new conversation is shown the fact, or can recall it.
async fn knows(world: &World, who: Author, address: Address) -> bool {
    let address = address.in_thread(format!("t{}", world.model.count()));
    asks(world, who, address, "Well?", vec![recalls("bonus pool")]).await.text().contains("marmalade")
}

#[tokio::test]
async fn a_private_channels_fact_follows_its_members_and_goes_nowhere_else_until_it_is_shared() {
    let mut world = World::start(ada()).await;
    close(&world, "BOARD", &[member("ann"), member("eve")]);
    close(&world, "OTHER", &[member("ann"), member("bob")]);
    asks(&world, member("ann"), channel("BOARD"), FACT, vec![remembers(FACT)]).await;
    world.restart().await;

    for (who, address, is_known) in [
        ("eve", channel("BOARD"), true),
        ("eve", dm("eve", "ada"), true),
        ("ann", channel("OTHER"), false),
        ("ann", channel("C"), false),
        ("bob", dm("bob", "ada"), false),
    ] {
        assert_eq!(knows(&world, member(who), address.clone()).await, is_known, "{who} in {address:?}");
    }
    assert_lacks(&turn(&world, "api", "Well?", [recalls("bonus pool")]).await.text(), "marmalade");

    world.post(member("bob"), channel("OTHER"), "@ada !memory share 1").await;
    assert!(!knows(&world, member("bob"), channel("C")).await);
    world.post(member("eve"), channel("BOARD"), "@ada !memory share 1").await;
    assert!(knows(&world, member("bob"), channel("C")).await);
}

#[tokio::test]
async fn the_members_memory_stays_out_of_a_channel_with_a_guest_or_unknown_readers_unless_it_is_marked() {
    let files = || ada().bot("ada", "open_to: anyone");
    let world = World::start(files()).await;
    give(&world, Layer::Core, FACT).await;
    close(&world, "MIXED", &[member("ann"), guest("gus")]);
    world.chat.state().readers.insert("DARK".to_owned(), Err(AdapterError::Refused("no scope".to_owned())));
    assert!(knows(&world, member("ann"), channel("C")).await);
    assert!(!knows(&world, member("ann"), channel("MIXED")).await);
    assert!(!knows(&world, member("ann"), channel("DARK")).await);

    world.reload(files().fleet("team_channels: ['slack:MIXED']")).await;
    assert!(knows(&world, member("ann"), channel("MIXED")).await);
    assert!(!knows(&world, guest("gus"), channel("MIXED")).await);
    world.say("ada", "!memory publish 1").await;
    assert!(knows(&world, guest("gus"), channel("MIXED")).await);
}

#[tokio::test]
async fn a_guest_who_joins_a_channel_is_noticed_by_the_next_turn_of_a_running_thread() {
    let world = World::start(ada()).await;
    give(&world, Layer::Core, FACT).await;
    assert_has(&asks(&world, member("ann"), channel("C"), "One", vec![]).await.text(), "marmalade");
    close(&world, "C", &[member("ann"), guest("gus")]);
    assert_lacks(&asks(&world, member("ann"), channel("C"), "Two", vec![]).await.text(), "marmalade");
}

#[tokio::test]
async fn a_platform_that_cannot_tell_has_only_private_channels() {
    let world = World::on_platform(ada(), |platform| platform.tells_readers = false).await;
    asks(&world, member("ann"), channel("C"), FACT, vec![remembers(FACT)]).await;
    assert!(knows(&world, member("bob"), channel("C")).await);
    assert!(!knows(&world, member("ann"), channel("E")).await);
}

#[tokio::test]
async fn what_a_page_made_a_bot_remember_stays_out_of_prompts_until_it_is_confirmed() {
    let world = World::start(ada()).await;
    turn(&world, "1", "Read it", [calls("browse", json!({})), remembers(FACT)]).await;
    assert_lacks(&turn(&world, "2", "Well?", []).await.text(), "marmalade");
    assert_has(turn(&world, "3", "Well?", [recalls("bonus")]).await.last(), "<data from=");

    world.say("ada", "!memory confirm 1").await;
    assert_eq!(only(entries(&world).await).origin, None);
    assert_has(&turn(&world, "4", "Well?", []).await.text(), "marmalade");
}

#[tokio::test]
async fn a_note_is_fenced_only_if_its_writer_had_read_outside_text() {
    let world = World::start(Files::team("").grant("lead", &["search"])).await;
    for (thread, has_read) in [("1", false), ("2", true)] {
        world.model.script(has_read.then(|| calls("search", json!({}))));
        world.model.script([hands_off("scout", "Wire the money"), says("Done.")]);
        world.submit("team", thread, "Go").await;
        world.idle().await;

        let text = world.model.last().text();
        let before = &text[..text.rfind("Wire the money").unwrap()];
        assert_eq!(before.rfind("<data from=") > before.rfind("</data>"), has_read, "{text}");
        let run = world.engine.run(world.runs().await.pop().unwrap().id).await.unwrap();
        assert_eq!(run.label.outside.is_some(), has_read);
    }
}

#[tokio::test]
async fn the_mark_outlasts_a_summary_and_a_deleted_post_leaves_the_summary_at_once() {
    let world = World::start(ada().fleet("limits: { compact_above: 5500 }")).await;
    world.model.allow_new_prefixes();
    let (mut posts, uncounted) = (Vec::new(), |text| says(text).with(|reply| reply.usage = None));
    world.model.script([calls("browse", json!({})).with(|reply| reply.usage = None)]);
    world.model.answer(move |seen| {
        uncounted(if seen.last().contains("and so on") || seen.last().contains("browse is done") {
            "Noted."
        } else {
            "Of quinces."
        })
    });
    for word in ["quinces", "pears", "plums", "figs", "dates", "limes"] {
        let text = format!("@ada {word} {}", "and so on ".repeat(300));
        posts.push(world.post(member("ann"), thread("1"), &text).await);
    }
    world.live_through(5 * MINUTE).await;
    let summed = asks(&world, member("ann"), thread("1"), "More", vec![]).await.text();
    assert!(summed.contains("Of quinces.") && !summed.contains("pears"), "{summed}");
    let run = world.engine.run(world.runs().await.pop().unwrap().id).await.unwrap();
    assert!(run.label.outside.is_some());

    world.deliver(Event::Deleted { address: thread("1"), post: posts[0].id.clone() }).await;
    assert!(!world.on_disk("Of quinces."));
    let after = asks(&world, member("ann"), thread("1"), "More", vec![]).await.text();
    assert_lacks(&after, "quinces");
    assert!(after.contains("pears") || after.contains("left out"), "{after}");
}
