//! People and bots add, reassign, reprioritise and close tasks.

use baton_service::api::TaskState::{Done, Open, Stopped, TimedOut, Working};
use baton_service::api::{NewTask, TaskChange, TaskEnding, TaskFilter, TaskId, TaskView, Urgency};
use serde_json::{Value, json};

use crate::harness::*;

fn fleet() -> Files {
    let people = "people: { ann: { slack: U1 }, root: { role: admin, slack: U2 } }";
    Files::of(&["ada", "bo", "cy"]).bot("ada", "tools: [board]").account("ada").fleet(people)
}

fn board(arguments: Value) -> Step {
    calls("board", arguments)
}

fn new(goal: &str, owner: &str, after: &[i64]) -> NewTask {
    let after = after.iter().copied().map(TaskId).collect();
    let change = TaskChange { owner: Some(owner.to_owned()), after, ..TaskChange::default() };
    NewTask { goal: goal.to_owned(), change, ..NewTask::default() }
}

#[tokio::test]
async fn a_person_runs_the_board_from_a_chat_without_a_model() {
    let world = World::start(fleet()).await;
    for (command, answer) in [
        ("", "This thread has no tasks"),
        ("add @ann Paint it", "Task 1: Paint it (ann, open, due 2027-01-11"),
        ("priority 1 high", "high priority"),
        ("due #1 2h", "due 2027-01-04T11:00"),
        ("assign 1 me", "(root, open"),
        ("1", "Chain: root → ann → root\nThread: /v1/messages?to=ada&thread=t"),
        ("all", "Task 1: Paint it"),
        ("assign 1 zed", "cannot be \"zed\". Choose one of: ada, bo, cy, ann, root"),
        ("priority 1 now", "is high, normal or low"),
        ("due 1 yesterday", "is not a deadline"),
        ("tell 1 hurry", "Passed on to root."),
        ("add", "`goal` is empty"),
        ("done 9", "There is no task 9"),
        ("dance", "!tasks assign ID OWNER"),
        ("done 1 Two coats", "(root, done"),
        ("stop 1", "has ended (done)"),
        ("all", "No task is open"),
    ] {
        assert_has(&world.ask("ada", &format!("!tasks {command}")).await, answer);
    }
    assert_eq!(only(world.tasks().await).result.as_deref(), Some("Closed by root. Two coats"));
}

#[tokio::test]
async fn a_reassigned_task_leaves_its_old_owner_and_ends_once() {
    let (world, old, new) = (World::start(fleet()).await, Hold::default(), Hold::default());
    world
        .model
        .cast([("bo", vec![says("Red.").held(&old)]), ("cy", vec![says("Hm.").held(&new), says("Blue.")])]);
    world.say("ada", "!tasks add @bo Paint it").await;
    world.say("ada", "!tasks assign 1 cy").await;
    assert_has(&world.ask("ada", "!tasks tell 1 Make it blue").await, "Passed on to cy");
    old.release();
    new.release();
    world.idle().await;

    assert_has(world.model.last().last(), "Make it blue");
    assert_eq!(world.replies("ada").await[3..], ["baton: Task 1 (cy: Paint it) is done.\nBlue."]);
    assert_eq!(only(world.tasks().await).chain, ["root", "bo", "cy"]);
}

#[tokio::test]
async fn an_urgent_task_goes_ahead_in_the_queue() {
    let (world, hold) = (World::start(fleet().fleet("limits: { parallel_runs: 1 }")).await, Hold::default());
    world.model.answer({
        let hold = hold.clone();
        move |_| says("Done.").held(&hold)
    });
    for owner in ["ada", "bo", "cy"] {
        world.say("ada", &format!("!tasks add @{owner} Paint it")).await;
    }
    world.say("ada", "!tasks priority 3 high").await;
    assert_eq!(world.task_states().await, [Working, Open, Open]);
    hold.release();
    world.idle().await;

    assert_eq!(world.model.bots(), ["ada", "cy", "bo"]);
}

#[tokio::test]
async fn a_persons_task_survives_stop_and_times_out_aloud() {
    let world = World::start(fleet()).await;
    world.say("ada", "!tasks add Paint it").await;
    world.say("ada", "!stop").await;
    world.advance(7 * 24 * HOUR).await;

    assert_eq!(world.task_states().await, [TimedOut]);
    assert_has(&world.last_reply("ada").await, "Task 1 (root: Paint it) timed out");
}

#[tokio::test]
async fn a_bot_with_the_board_adds_changes_and_closes_tasks() {
    let world = World::start(fleet()).await;
    world.model.cast([(
        "ada",
        vec![
            board(json!({ "action": "add", "text": "Paint it", "owner": "ann" })),
            board(json!({ "action": "change", "id": 1, "owner": "root", "priority": "low" })),
            board(json!({ "action": "done", "id": 1, "text": "Dry" })),
        ],
    )]);
    world.post(member("U1"), thread("1.5"), "@ada go").await;

    let task = only(world.tasks().await);
    assert_eq!((task.owner.as_str(), task.priority, task.state), ("root", Urgency::Low, Done));
    assert_eq!(task.link.as_deref(), Some("https://slack.com/archives/C/p15"));
    assert_has(&only(world.chat.said(&thread("1.5"))), "Closed by ada. Dry");
}

#[tokio::test]
async fn a_dms_tasks_stay_out_of_other_threads() {
    let world = World::start(fleet()).await;
    world.post(member("bob"), thread("1"), "@ada !tasks add Paint it").await;
    for _ in 0..21 {
        world.post(member("U1"), dm("U1", "ada"), "!tasks add A secret").await;
    }
    world.model.script([
        board(json!({ "action": "list" })),
        board(json!({ "action": "show", "id": 2 })),
        board(json!({ "action": "add", "text": "Repeat it", "owner": "bo", "after": [2] })),
        says("No."),
    ]);
    for text in ["go", "!tasks 2", "!tasks stop 2", "!tasks all"] {
        world.post(member("bob"), thread("2"), &format!("@ada {text}")).await;
    }

    assert_has(world.model.last().error(), "Task 2 belongs to another thread");
    for heard in [world.model.last().text(), world.chat.said(&thread("2")).join("\n")] {
        assert_has(&heard, "Paint it");
        assert_lacks(&heard, "secret");
    }
    assert_eq!(world.task_states().await, [Open; 22]);
}

#[tokio::test]
async fn a_member_cannot_steer_an_admins_task() {
    let world = World::start(fleet()).await;
    world.post(member("U2"), thread("1"), "@ada !tasks add Paint it").await;
    world.post(member("U1"), thread("1"), "@ada !tasks assign 1 bo").await;

    assert_has(&world.chat.said(&thread("1"))[1], "only its requester or an admin may change");
}

#[tokio::test]
async fn the_api_adds_lists_and_closes_tasks_and_refuses_a_circle() {
    let world = World::start(fleet()).await;
    let engine = &world.engine;
    world.model.script([says("Painted.")]);
    for task in [new("Sand", "ann", &[]), new("Prime", "ann", &[1]), new("Paint", "bo", &[2])] {
        engine.add_task(task).await.unwrap();
    }
    let circle =
        TaskChange { priority: Some(Urgency::High), after: vec![TaskId(3)], ..TaskChange::default() };
    assert_has(&engine.change_task(TaskId(1), &circle).await.unwrap_err().to_string(), "in a circle");
    assert_eq!(engine.task(TaskId(1)).await.unwrap().priority, Urgency::Normal);
    assert!(engine.message_task(TaskId(3), "Hurry").await.is_err());
    engine.close_task(TaskId(2), TaskEnding::Stopped, "").await.unwrap();
    world.idle().await;

    assert_eq!(world.task_states().await, [Open, Stopped, Done]);
    assert_has(&only(world.replies_in("bo", "main").await), "Painted.");
    let all = TaskFilter::default;
    for (listing, goal) in [
        (TaskFilter { open: Some(true), ..all() }, "Sand"),
        (TaskFilter { to: Some("bo".into()), thread: Some("main".into()), ..all() }, "Paint"),
        (TaskFilter { before: Some(3), limit: Some(1), ..all() }, "Prime"),
    ] {
        assert_eq!(only(engine.tasks(&listing).await.unwrap()).goal, goal);
    }
}

#[tokio::test]
async fn more_open_tasks_than_a_page_holds_are_all_reached_counted_and_found() {
    let world = World::start(Files::of(&["ada"])).await;
    for number in 0..1101 {
        world
            .engine
            .add_task(NewTask { goal: format!("Chore {number}%"), ..NewTask::default() })
            .await
            .unwrap();
    }
    world.engine.close_task(TaskId(2), TaskEnding::Failed, "No soap").await.unwrap();
    let list = async |filter| world.engine.tasks(&filter).await.unwrap();
    let open = |before| TaskFilter {
        state: Some(baton_service::api::TaskState::Open),
        before,
        ..TaskFilter::default()
    };

    let before = list(open(None)).await.last().map(|task| task.id.0);
    assert_eq!(list(open(before)).await.len(), 100);
    assert_eq!(
        Vec::from_iter(world.engine.count_tasks(None).await.unwrap()),
        [("failed", 1), ("open", 1100)]
    );
    for (text, id) in [("chore 0%", 1), ("SOAP", 2)] {
        assert_eq!(
            only(list(TaskFilter { q: Some(text.into()), ..TaskFilter::default() }).await).id,
            TaskId(id)
        );
    }
}

#[tokio::test]
async fn a_task_that_ends_while_it_is_read_is_shown_with_its_result() {
    let world = World::start(fleet()).await;
    let id = world.engine.add_task(new("Paint it", "ann", &[])).await.unwrap().id;
    let open = world.store.read().await.unwrap().task(id).await.unwrap().unwrap();
    world.engine.close_task(id, TaskEnding::Done, "Two coats").await.unwrap();

    let mut reader = world.store.read().await.unwrap();
    let view = TaskView::read(&mut reader, open, world.engine.fleet().timezone).await.unwrap();
    assert!(view.state == Done && view.ended.is_some());
    assert_has(&view.result.unwrap(), "Two coats");
}
