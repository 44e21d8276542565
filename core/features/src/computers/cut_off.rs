//! A private call that is cut off never says what it wrote. So its computer is asked, and until it has answered,
//! it hides those files itself.

use std::sync::Arc;
use std::time::Duration;

use baton_kernel::backoff::pause_after;
use baton_kernel::runtime::Runtime;
use baton_ports::computer::Trace;
use baton_store::{CutOffCall, Result};
use tokio::time::sleep;

use super::{is_reachable, private};

/// A computer may fail to answer, and news between replicas can be lost.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

pub(super) async fn label_all(runtime: Arc<Runtime>) {
    let mut changed = runtime.signals.computers.subscribe();
    let labelling = async {
        while runtime.snapshot().computers.is_some() {
            match label_each(&runtime).await {
                Ok(has_failed) => tokio::select! {
                    _ = changed.changed() => {}
                    () = sleep(LOOK_AGAIN), if has_failed || runtime.store.is_shared() => {}
                },
                Err(error) => pause_after("private files", &error).await,
            }
        }
    };
    runtime.draining.run_until_cancelled(labelling).await;
}

/// True if a computer that can be reached gave no answer.
async fn label_each(runtime: &Arc<Runtime>) -> Result<bool> {
    let (snapshot, mut has_failed) = (runtime.snapshot(), false);
    let (fleet, Some(computers)) = (&snapshot.fleet, &snapshot.computers) else { return Ok(false) };
    let calls = runtime.store.read().await?.cut_off_calls().await?;
    for CutOffCall { writes_key, computer: name, venue } in calls {
        let Some(computer) = fleet.computers.get(&name).filter(|_| is_reachable(runtime, &name)) else {
            continue;
        };
        match computers.written(&name, &writes_key).await {
            Ok(written) => {
                let mut tx = runtime.begin("private files").await?;
                private::label(&mut tx, computer, &venue, &Trace { written, ..Trace::default() }).await?;
                tx.remove_cut_off_call(&writes_key).await?;
                tx.commit().await?;
            }
            Err(why) => {
                tracing::warn!(computer = name, why, "a computer did not say what a call had written");
                has_failed = true;
            }
        }
    }
    Ok(has_failed)
}
