//! Reads the engine's log, since the engine outlives its own panics and failed queries.

use std::cell::RefCell;
use std::fmt::{Debug, Write as _};
use std::sync::{Arc, Once, Weak};

use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt as _};

use crate::fleet::SECRET;
use crate::rules::Rule;
use crate::step::Step;
use crate::tally::Group;
use crate::world::World;

/// The errors that the simulated faults call for.
const EXPECTED: [&str; 2] = ["the platform refused a message", "a message was given up"];

thread_local! {
    /// A trial has a thread to itself.
    static WORLD: RefCell<Weak<World>> = RefCell::default();
}

/// Reports to `world` what is logged on this thread from now on.
pub fn follow(world: &Arc<World>) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let subscriber = tracing_subscriber::registry().with(Reader);
        tracing::subscriber::set_global_default(subscriber).expect("nothing else reads the log");
    });
    WORLD.set(Arc::downgrade(world));
}

struct Reader;

impl<S: Subscriber> Layer<S> for Reader {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.is_event() && metadata.target().starts_with("baton")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Some(world) = WORLD.with_borrow(Weak::upgrade) else { return };
        let mut line = String::new();
        event
            .record(&mut |field: &Field, value: &dyn Debug| write!(line, " {field}={value:?}").unwrap_or(()));
        if line.contains(SECRET) {
            world.report(Rule::Secrets.broken(format!("the log has{line}")));
        }
        let is_expected =
            || EXPECTED.iter().any(|known| line.contains(known)) || is_from_a_cut(&world, &line);
        if *event.metadata().level() == Level::ERROR && !is_expected() {
            world.report(Rule::Sound.broken(format!("the log has an error:{line}")));
        }
    }
}

/// Whether this error is the one that the trial asked for, by cutting the database's connections.
pub fn is_from_a_cut(world: &World, error: &str) -> bool {
    error.contains("the database cannot be reached")
        && world.state().tally.get(Group::Step, Step::CutDatabase.kind()) > 0
}
