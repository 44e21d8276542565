//! Waiting for a remote computer, and reaching it from another replica. The test is the socket's far end.

use std::sync::Arc;

use baton_config::{Connection, Fleet, ModelConfig};
use baton_ports::computer::{Answer, Order, Trace, Unreached};
use baton_ports::host::WeakHost;
use baton_ports::model::{Model, ModelError, ModelErrorKind};
use baton_ports::tool::{Tool, ToolOutput};
use baton_protocol::Connector;
use baton_service::api::{TaskEnding, TaskState};
use baton_service::{Clock, Engine, Setup, Wiring};
use baton_store::{RunState, Store, Wait};
use futures::StreamExt as _;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use serde_json::{Value, json};

use crate::harness::*;

const TOKEN: &str = "the-laptops-own-token";

fn files() -> Files {
    Files::of(&["dev"])
        .fleet(&format!("computers: {{ laptop: {{ token: {TOKEN}, wait: 2h }} }}"))
        .bot("dev", "computer: laptop\ntools: [shell, delegate]")
}

fn builds() -> Step {
    calls("shell", json!({ "command": "make" }))
}

/// With a run that has found the laptop away, and that gets its result at the next try.
async fn waiting_world(script: impl IntoIterator<Item = Step>) -> World {
    let world = World::start(files()).await;
    world.tools.answer(
        "shell",
        ToolOutput { trace: Trace { away: true, ..Trace::default() }, ..ToolOutput::error("Away") },
    );
    world.model.script(script);
    world.say("dev", "Build it").await;
    world.tools.answer("shell", ToolOutput::text("Built"));
    world
}

struct Laptop {
    answers: UnboundedSender<String>,
    /// All but the pings.
    orders: UnboundedReceiver<Order>,
}

impl Laptop {
    async fn join(engine: &Engine) -> Self {
        let admission = engine.admit_computer(TOKEN).await.unwrap().unwrap();
        let ((answers, incoming), (outgoing, mut sent)) = (unbounded(), unbounded::<String>());
        tokio::spawn(admission.serve("a test", incoming, outgoing));
        let ((passed_on, orders), pongs) = (unbounded(), answers.clone());
        let (pinged, mut pings) = unbounded();
        tokio::spawn(async move {
            while let Some(order) = sent.next().await {
                match serde_json::from_str(&order).unwrap() {
                    Order::Ping { id } => {
                        drop((pongs.unbounded_send(answer(id, Value::Null)), pinged.unbounded_send(())))
                    }
                    order => drop(passed_on.unbounded_send(order)),
                }
            }
        });
        pings.next().await.unwrap();
        Self { answers, orders }
    }

    async fn next_order(&mut self) -> Order {
        tokio::time::timeout(MINUTE, self.orders.next()).await.unwrap().unwrap()
    }

    async fn next_call(&mut self) -> (u64, Value) {
        let Order::Call { id, request } = self.next_order().await else { panic!("it is not a call") };
        (id, request)
    }
}

fn answer(id: u64, body: Value) -> String {
    serde_json::to_string(&Answer { id, body }).unwrap()
}

#[tokio::test]
async fn a_call_to_a_computer_that_is_away_waits_as_a_task_through_a_restart() {
    let mut world = waiting_world([builds(), says("It is built.")]).await;
    assert_eq!(
        world.replies("dev").await,
        ["baton: The computer laptop is away. dev waits up to 2h for it (task 1)."]
    );
    world.restart().await;
    world.live_through(HOUR).await;
    let (run, task) = (only(world.runs().await), only(world.tasks().await));
    assert_eq!(
        (run.state, run.waiting_for, task.state),
        (RunState::Waiting, Some(Wait::Computer), TaskState::Waiting)
    );
    assert_eq!((world.model.count(), world.tools.calls("shell").len()), (1, 1));

    let _laptop = Laptop::join(&world.engine).await;
    world.idle().await;
    assert_has(only(world.model.last().results()).unwrap(), "Built");
    assert_eq!(
        (world.last_reply("dev").await, world.task_states().await),
        ("dev: It is built.".into(), vec![TaskState::Done])
    );
}

#[tokio::test]
async fn a_call_that_waited_passes_the_gate_again() {
    let world = waiting_world([builds(), says("I may not.")]).await;
    world.reload(files().fleet("rules: [{ name: frozen, deny: tool == 'shell' }]")).await;
    let _laptop = Laptop::join(&world.engine).await;
    world.idle().await;
    assert_has(world.model.last().error(), "frozen");
    assert_eq!(world.tools.calls("shell").len(), 1);
}

#[tokio::test]
async fn at_the_deadline_the_run_is_told_that_nothing_was_run() {
    let world = waiting_world([builds(), says("The laptop stayed away.")]).await;
    world.live_through(2 * HOUR - SECOND).await;
    assert_eq!(world.task_states().await, [TaskState::Waiting]);
    world.live_through(SECOND).await;
    assert_has(
        world.model.last().error(),
        "Not run: the computer laptop is away, and did not come back in time",
    );
    assert_eq!(
        (world.task_states().await, world.states().await),
        (vec![TaskState::TimedOut], vec![RunState::Done])
    );
    assert_eq!(world.last_reply("dev").await, "dev: The laptop stayed away.");
}

#[tokio::test]
async fn a_person_can_end_the_wait_in_three_ways_and_the_call_is_never_made() {
    for way in ["a new message", "!stop", "closing the task"] {
        let world = waiting_world([builds(), says("Very well.")]).await;
        match way {
            "closing the task" => {
                let task = only(world.tasks().await).id;
                world.engine.close_task(task, TaskEnding::Stopped, "It is at home").await.unwrap();
                world.idle().await;
                assert_has(world.model.last().error(), "It is at home");
            }
            text => drop(world.say("dev", text).await),
        }
        assert_eq!(world.task_states().await, [TaskState::Stopped], "{way}");
        assert!(only(world.runs().await).ended_at.is_some(), "{way}");
        let _laptop = Laptop::join(&world.engine).await;
        world.idle().await;
        assert_eq!(world.tools.calls("shell").len(), 1, "{way}");
    }
}

#[tokio::test]
async fn a_token_in_the_fleets_files_stays_revoked() {
    let mut world = World::start(files()).await;
    let mut laptop = Laptop::join(&world.engine).await;
    world.engine.revoke_computer("laptop").await.unwrap();
    assert!(matches!(laptop.next_order().await, Order::Dismiss { reason } if reason.contains("revoked")));
    world.restart().await;
    assert!(world.engine.admit_computer(TOKEN).await.unwrap().is_none());
}

#[tokio::test]
async fn a_second_machine_with_the_same_token_takes_the_place_of_the_first() {
    let world = World::start(files()).await;
    let mut first = Laptop::join(&world.engine).await;
    let mut second = Laptop::join(&world.engine).await;
    assert!(
        matches!(first.next_order().await, Order::Dismiss { reason } if reason.contains("another machine"))
    );
    let engine = world.engine.clone();
    tokio::spawn(async move { engine.call_computer("laptop", json!("hello")).await });
    assert_eq!(second.next_call().await.1, "hello");
}

struct NoParts;

impl Wiring for NoParts {
    fn model(&self, _: &ModelConfig) -> Result<Arc<dyn Model>, ModelError> {
        Err(ModelError::new(ModelErrorKind::Permanent, "no run is made"))
    }

    fn tools(&self, _: &Fleet, _: &WeakHost) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    fn connector(&self, _: &Connection) -> Result<Arc<dyn Connector>, String> {
        Err("no bot has an account".to_owned())
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_call_reaches_a_computer_on_another_replica_sealed_and_ends_with_its_caller_or_its_link() {
    let database = Database::postgres().await;
    let replica = async || {
        let (store, fleet) = (Store::open(&database.options).await.unwrap(), files().load().unwrap());
        let engine = Engine::new(Setup { store, fleet, wiring: Arc::new(NoParts), clock: Clock::system() });
        engine.start().await.unwrap();
        engine
    };
    let (holder, caller) = (replica().await, replica().await);
    let call = |request: &str| {
        let (caller, request) = (caller.clone(), json!(request));
        tokio::spawn(async move { caller.call_computer("laptop", request).await })
    };
    assert!(matches!(call("early").await.unwrap(), Err(Unreached::Away)));
    let mut laptop = Laptop::join(&holder).await;

    let (calling, (id, request)) = (call("swordfish"), laptop.next_call().await);
    let url = database.options.database.as_ref().unwrap().expose();
    let stored =
        only(on_postgres(url, "SELECT encode(request, 'escape') FROM computer_calls").await.unwrap());
    assert_lacks(&stored, "swordfish");
    laptop.answers.unbounded_send(answer(id, json!({ "echo": request }))).unwrap();
    assert_eq!(calling.await.unwrap().unwrap(), json!({ "echo": "swordfish" }));

    let (calling, (id, _)) = (call("slow"), laptop.next_call().await);
    calling.abort();
    assert!(matches!(laptop.next_order().await, Order::Cancel { id: cancelled } if cancelled == id));

    let (calling, _) = (call("cut off"), laptop.next_call().await);
    laptop.answers.close_channel();
    assert!(matches!(calling.await.unwrap(), Err(Unreached::Lost)));
    assert!(matches!(call("late").await.unwrap(), Err(Unreached::Away)));
    assert_eq!(on_postgres(url, "SELECT COUNT(*) FROM computer_calls").await.unwrap(), ["0"]);
    futures::future::join(holder.shutdown(), caller.shutdown()).await;
}
