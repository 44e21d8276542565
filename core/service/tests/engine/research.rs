//! A leader splits a question among helpers, and writes one checked report within its budget.

use baton_ports::tool::{Page, ToolOutput};
use baton_service::api::TaskState::{Done, Failed, Stopped, TimedOut, Working};
use serde_json::json;

use crate::harness::*;

const URL: &str = "https://example.org/tower";
const QUOTE: &str = "The tower is 330 metres tall.";
const REPORT: &str = "It is tall.\n\nSources:\nhttps://example.org/tower";

fn sage(effort: &str) -> Files {
    Files::of(&[]).bot("sage", &format!("kind: research\neffort: {effort}"))
}

async fn start(files: Files) -> World {
    let world = World::start(files).await;
    let page = Page { requested: URL.into(), url: URL.into(), title: "Tower".into(), text: QUOTE.into() };
    world.tools.answer("browse", ToolOutput { pages: vec![page], ..ToolOutput::text(QUOTE) });
    world
}

fn panel(size: usize, challenge: bool) -> Step {
    let questions: Vec<String> =
        (1..=size).map(|part| format!("How tall is the tower, part {part}?")).collect();
    calls("panel", json!({ "questions": questions, "challenge": challenge }))
}

fn reports(quote: &str) -> Step {
    calls("answer", json!({ "text": "It is tall.", "evidence": [{ "url": URL, "quote": quote }] }))
}

fn is_leader(seen: &Seen) -> bool {
    seen.tools().contains(&"panel")
}

/// The leader takes `steps`. Each helper opens the page, and then takes the step `finds`.
fn convene(world: &World, steps: Vec<Step>, finds: Step) {
    let mut steps = steps.into_iter();
    world.model.answer(move |seen| match seen {
        _ if is_leader(seen) => steps.next().unwrap_or_else(|| says("")),
        _ if !seen.is_helper() => says(""),
        _ if seen.results().is_empty() => calls("browse", json!({})),
        _ if seen.last().contains("Challenge what") => says("I doubt the height."),
        _ => finds.clone(),
    });
}

#[tokio::test]
async fn sixteen_helpers_work_at_once_with_the_fleets_tools_and_each_can_be_read() {
    let (world, hold) = (start(sage("high").grant("sage", &["label"])).await, Hold::default());
    convene(&world, vec![panel(16, false), reports(QUOTE)], says(QUOTE).held(&hold));
    world.say("sage", "How tall?").await;
    assert_eq!(world.held(), 16);
    assert_eq!(world.model.last().tools(), ["browse", "label", "read_on", "search"]);
    hold.release();
    world.idle().await;

    assert_eq!(world.replies("sage").await, [format!("sage: {REPORT}")]);
    let helpers = world.engine.run(world.runs().await[0].id).await.unwrap().children;
    assert_eq!(helpers.iter().map(|run| (run.steps, run.cost)).collect::<Vec<_>>(), [(2, 0.0004); 16]);
    assert_eq!(world.engine.run(helpers[0].id).await.unwrap().pages, [URL]);
}

#[tokio::test]
async fn effort_bounds_the_panel_which_meets_once() {
    for (effort, largest) in [("low", 4), ("medium", 4), ("high", 16)] {
        let world = start(sage(effort)).await;
        let steps = [1, largest + 1, 2, 2].map(|size| panel(size, false));
        convene(&world, steps.into_iter().chain([reports(QUOTE)]).collect(), says(QUOTE));
        world.say("sage", "How tall?").await;

        let (leader, bounds) = (world.model.last(), format!("Give 2 to {largest} questions."));
        assert_eq!(leader.results()[..2], [Err(bounds.as_str()); 2]);
        assert_has(leader.error(), "The panel has met");
        assert_eq!(world.task_states().await, [Done; 2]);
    }
}

#[tokio::test]
async fn helpers_challenge_each_other_in_one_further_round() {
    let world = start(sage("low")).await;
    convene(&world, vec![panel(2, true), reports(QUOTE)], says("My finding."));
    world.say("sage", "How tall?").await;

    let second = world.model.seen().into_iter().rfind(Seen::is_helper).unwrap();
    assert_eq!(second.last().matches("My finding.").count(), 2);
    assert_eq!(second.results().len(), 1, "it goes on from its first round");
    assert_eq!(world.model.last().last().matches("I doubt the height.").count(), 2);
    assert_eq!(world.task_states().await, [Done; 4]);
}

#[tokio::test]
async fn a_quote_that_is_on_no_opened_page_withholds_the_report() {
    let (world, invented) = (start(sage("low")).await, "The tower is made of solid gold.");
    convene(&world, vec![panel(2, false), reports(invented), reports(invented)], says(invented));
    world.say("sage", "How tall?").await;

    assert_has(&only(world.replies("sage").await), "I could not verify");
}

#[tokio::test]
async fn the_research_tool_gives_a_receipt_and_the_report_is_posted_as_it_is() {
    let world = start(Files::of(&[]).bot("ada", "tools: [research]")).await;
    world.model.script([calls("research", json!({ "question": "How tall?", "effort": "high" }))]);
    convene(&world, vec![panel(5, false), reports(QUOTE)], says(QUOTE));
    world.say("ada", "Find out").await;

    assert_has(world.model.last_by("ada").last(), "Task 1 is with ada's helper");
    assert_eq!(
        world.replies("ada").await,
        [format!("baton: Task 1 (ada's helper: How tall?) is done.\n{REPORT}")]
    );
    assert_eq!(world.task_states().await, [Done; 6]);
}

#[tokio::test]
async fn a_panel_never_passes_its_budget_and_its_leader_reports_from_what_it_has() {
    for (size, budget) in [(2, 0.1), (4, 0.15), (16, 0.1), (16, 0.3)] {
        let world = start(sage("high").fleet(&format!("budget: {{ per_trigger: {budget} }}"))).await;
        // The helpers never finish, and every reply is as long as it may be.
        world.model.answer(move |seen| {
            let step = match (is_leader(seen), seen.results().is_empty()) {
                (true, true) => panel(size, true),
                (true, false) => reports(QUOTE),
                (false, _) => calls("browse", json!({})),
            };
            step.with(|reply| reply.usage.get_or_insert_default().output = 1000)
        });
        world.say("sage", "How tall?").await;

        let spent = world.engine.spend().await.unwrap().today;
        assert!(spent <= budget && spent > budget / 3.0, "{spent} of {budget}");
        assert_eq!(world.task_states().await, vec![Failed; size]);
        assert_has(world.model.last().last(), &format!("It had opened {URL}, which says: {QUOTE}"));
        assert_eq!(world.replies("sage").await, [format!("sage: {REPORT}")]);
    }
}

#[tokio::test]
async fn helpers_that_hang_leave_the_leader_time_to_report() {
    let world = start(sage("low")).await;
    convene(&world, vec![panel(2, true), reports(QUOTE)], says(QUOTE).held(&Hold::default()));
    world.say("sage", "How tall?").await;
    world.live_through(45 * MINUTE).await;

    assert_eq!(world.task_states().await, [TimedOut; 2]);
    assert_eq!(world.replies("sage").await, [format!("sage: {REPORT}")]);
}

#[tokio::test]
async fn a_panel_survives_a_crash_and_ends_with_a_stop() {
    let mut world = start(sage("low")).await;
    convene(&world, vec![panel(2, false)], says(QUOTE).held(&Hold::default()));
    world.say("sage", "How tall?").await;
    world.restart().await;
    assert_eq!(world.task_states().await, [Working; 2]);
    let requests = world.model.count();
    world.say("sage", "!stop").await;

    assert_eq!(world.task_states().await, [Stopped; 2]);
    assert_eq!((world.model.count(), world.tools.calls("browse").len()), (requests, 2));
}

#[tokio::test]
async fn the_report_is_a_document_with_numbered_sources_and_the_chat_gets_its_summary() {
    let world = start(sage("low").account("sage")).await;
    let text = "## Height\n\nThe tower is 330 metres tall [1].";
    let report =
        json!({ "summary": "It is tall.", "text": text, "evidence": [{ "url": URL, "quote": QUOTE }] });
    convene(&world, vec![panel(2, false), calls("answer", report)], says(QUOTE));
    world.post(member("ann"), thread("1"), "@sage how tall?").await;

    let posts = world.chat.posts();
    assert_eq!(posts[0].delivery.part.text, REPORT);
    let file = posts[1].delivery.part.files.first().unwrap();
    let document = String::from_utf8_lossy(&file.bytes);
    assert_has(&document, text);
    assert_has(document.split_once("## Sources").unwrap().1, &format!("1. Tower, <{URL}>\n   > {QUOTE}"));
}
