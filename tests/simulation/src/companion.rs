//! Another replica on the same database. It has a thread to itself, so its transactions meet the others' at any point.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use baton_service::Engine;
use baton_store::Store;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::outside::log;
use crate::process::Process;
use crate::rules::Broken;
use crate::world::World;

/// Dropping it kills it.
pub struct Companion {
    pub engine: Engine,
    pub store: Store,
    pub runtime: Handle,
    life: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Companion {
    /// Keeps a process that has been started at work, until it crashes.
    pub fn of(process: Process, world: Arc<World>) -> Self {
        let (engine, store, runtime) = (process.engine.clone(), process.store.clone(), process.handle());
        let (alive, killed) = oneshot::channel();
        let living = thread::spawn(move || {
            log::follow(&world);
            process.run_until(killed);
            process.kill();
            world.change(|_| ());
        });
        Self { engine, store, runtime, life: Some((alive, living)) }
    }

    /// Fails if it has crashed, since nothing then comes to rest until it is started again.
    pub fn check(&self) -> Result<(), Broken> {
        if self.store.is_closed() { Err(baton_store::Error::Closed.into()) } else { Ok(()) }
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        if let Some((alive, living)) = self.life.take() {
            drop(alive);
            living.join().expect("a companion does not panic");
        }
    }
}
