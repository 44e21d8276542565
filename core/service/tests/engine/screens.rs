//! Whose turn it is on a bot's screen, and handing it to a person. The browser itself is scripted.

use baton_config::Role;
use baton_ports::model::{ModelErrorKind, Turn};
use baton_ports::tool::{Image, ToolOutput};
use baton_service::api::{Error, Requester, ScreenHolder, Seat, Wait};
use serde_json::json;

use crate::harness::*;

fn files() -> Files {
    Files::of(&["ada", "bea"]).bot("ada", "tools: [browser, delegate]").bot("bea", "tools: [browser]")
}

fn browses(action: &str) -> Step {
    calls("browser", json!({ "action": action, "text": "Solve the captcha" }))
}

impl World {
    async fn waits(&self) -> Vec<Wait> {
        self.runs().await.iter().filter_map(|run| run.waiting_for).collect()
    }

    async fn say_in(&self, to: &str, thread: &str) {
        self.submit(to, thread, "Go").await;
        self.idle().await;
    }
}

fn token(notice: &str) -> &str {
    notice.rsplit_once('#').expect("a link").1
}

#[tokio::test]
async fn a_job_waits_for_the_screen_until_the_run_that_has_it_ends() {
    let (world, hold) = (World::start(files()).await, Hold::default());
    world.model.script([browses("read"), says("First.").held(&hold), browses("back")]);
    world.model.script([browses("read"), says("Other bot."), says("Second.")]);
    world.say_in("ada", "one").await;
    world.say_in("ada", "two").await;
    world.say_in("bea", "three").await;
    assert_eq!((world.waits().await, world.tools.calls("browser").len()), (vec![Wait::Screen], 2));

    hold.release();
    world.idle().await;
    assert_eq!(world.replies_in("ada", "two").await, ["ada: Second."]);
    assert_eq!(world.tools.calls("browser")[2]["action"], "back");
    assert_eq!(world.engine.screens().await.unwrap()[0].holder, ScreenHolder::Nobody);
}

#[tokio::test]
async fn a_person_who_takes_over_holds_jobs_up_but_not_for_ever() {
    let world = World::start(files()).await;
    world.model.script([browses("read"), says("Read."), browses("read"), says("Gave up.")]);
    world.engine.take_over("ada", false).await.unwrap();
    world.say("ada", "Go").await;
    assert_eq!(world.waits().await, [Wait::Screen]);
    world.live_through(10 * MINUTE).await;
    assert_eq!(world.last_reply("ada").await, "ada: Read.");

    world.engine.take_over("ada", false).await.unwrap();
    world.say("ada", "Again").await;
    world.live_through(8 * MINUTE).await;
    world.engine.take_over("ada", false).await.unwrap();
    world.live_through(7 * MINUTE).await;
    assert_has(world.model.last().error(), "a person has kept your screen for 15m");
}

#[tokio::test]
async fn a_hand_over_survives_a_restart_and_its_link_is_private_and_works_once() {
    let mut world = World::start(files().account("ada")).await;
    world.model.script([browses("hand_over"), says("Through.")]);
    world.post(member("ann"), thread("t"), "@ada Sign in").await;
    let (public, private): (Vec<_>, Vec<_>) =
        world.chat.posts().into_iter().partition(|post| !post.delivery.address.is_direct());
    assert_has(&only(public).delivery.part.text, "was sent a link in private");
    let notice = only(private).delivery.part.text;
    assert_has(&notice, "Solve the captcha");

    world.restart().await;
    assert_eq!((world.waits().await, world.tools.calls("browser").len()), (vec![Wait::HandOver], 0));
    assert!(matches!(world.engine.hand_back(link("guessed")).await, Err(Error::Forbidden(_))));
    // Even a look that fails for want of a browser claims the link.
    world.engine.look(link(token(&notice)), None).await.ok();
    let other = Seat::Link { token: token(&notice), claim: "another browser" };
    assert!(matches!(world.engine.hand_back(other).await, Err(Error::Forbidden(_))));
    world.engine.hand_back(link(token(&notice))).await.unwrap();
    world.idle().await;
    assert_has(world.model.last().last(), "browser is done");
    assert_lacks(&world.model.last().text(), token(&notice));
    assert!(matches!(world.engine.hand_back(link(token(&notice))).await, Err(Error::Forbidden(_))));
}

#[tokio::test]
async fn a_hand_over_and_its_link_end_at_the_deadline_a_new_message_or_a_stop() {
    for (ending, told) in
        [("", "Nobody finished in time"), ("Never mind", "a new message came first"), ("!stop", "")]
    {
        let (world, hold) = (World::start(files()).await, Hold::default());
        world.model.script([browses("hand_over"), says("Left it.").held(&hold)]);
        let notice = world.ask("ada", "Sign in").await;
        match ending {
            "" => world.live_through(30 * MINUTE).await,
            text => drop(world.say("ada", text).await),
        }
        assert_has(&world.model.last().text(), told);
        assert_eq!((world.waits().await, world.tools.calls("browser").len()), (vec![], 0), "{ending}");
        assert!(matches!(world.engine.hand_back(link(token(&notice))).await, Err(Error::Forbidden(_))));
    }
}

#[tokio::test]
async fn a_member_gets_a_screen_only_when_their_own_job_asks() {
    let world = World::start(files().account("ada")).await;
    let acting = |person: &str| {
        let (person, name) = (format!("slack:{person}"), person.to_owned());
        world.engine.acting_as(Requester { person, name, role: Role::Member, account: None })
    };
    assert!(matches!(acting("ann").take_over("ada", false).await, Err(Error::Forbidden(_))));
    world.model.script([browses("hand_over"), says("Through.")]);
    world.post(member("ann"), dm("ann", "ada"), "Sign in").await;

    assert_eq!(acting("bob").screens().await.unwrap(), []);
    assert!(matches!(acting("bob").take_over("ada", false).await, Err(Error::Forbidden(_))));
    assert!(acting("ann").take_over("ada", false).await.unwrap().driving);
    assert!(matches!(world.engine.take_over("ada", false).await, Err(Error::Conflict(_))));
    acting("ann").hand_back(Seat::Bot("ada")).await.unwrap();
    world.idle().await;
    assert_eq!(world.chat.said(&dm("ann", "ada")).pop().unwrap(), "ada: Through.");
}

#[tokio::test]
async fn only_a_helper_sees_a_screenshot_and_a_model_that_refuses_it_goes_on() {
    let (world, hold) = (World::start(files()).await, Hold::default());
    let image = Image { media_type: "image/jpeg".into(), bytes: b"\xFF\xD8\xFF page".as_slice().into() };
    let not_one = Image { bytes: "text".into(), ..image.clone() };
    world
        .tools
        .answer("browser", ToolOutput { images: vec![not_one, image.clone()], ..ToolOutput::text("A page") });
    world.model.allow_new_prefixes();
    let click = calls("browser", json!({ "action": "click", "x": 3, "y": 4 }));
    let hands_on = delegates(json!({ "goal": "Look", "tools": ["browser"] }));
    let blind = fails(ModelErrorKind::Permanent, "no images");
    world.model.cast([
        // The parent has the screen, and is still at work when its helper needs it.
        ("ada", vec![browses("read"), browses("screenshot"), click, hands_on, says("On it.").held(&hold)]),
        ("Look", vec![browses("screenshot"), blind, says("Cannot tell.")]),
    ]);
    world.say("ada", "Go").await;

    let parent = world.model.last_by("ada");
    parent.results()[1..3].iter().for_each(|result| assert_has(result.unwrap_err(), "only a helper"));
    let helper = world.model.seen_by("Look");
    assert!(
        matches!(helper[1].request.turns.last(), Some(Turn::ToolResult { images, .. }) if *images == [image])
    );
    assert_has(helper[2].last(), "You cannot see the image.");
}

#[tokio::test]
async fn the_prompt_puts_the_cheap_way_first_and_names_only_what_the_bot_has() {
    let world =
        World::start(files().bot("cat", "tools: [browser, search, recall]").bot("dan", "tools: [search]"))
            .await;
    world.model.script([says("Hi."), says("Hi.")]);
    world.say("cat", "Hi").await;
    assert_has(
        &world.model.last().request.system,
        "`recall`, `search`, `browser`, and only then ask a person.",
    );
    world.say("dan", "Hi").await;
    assert_lacks(&world.model.last().request.system, "cheapest");
}

fn link(token: &str) -> Seat<'_> {
    Seat::Link { token, claim: "the first browser" }
}
