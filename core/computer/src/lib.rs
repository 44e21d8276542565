//! Computers: a workspace, a shell, jobs, a browser and desktops, on the fleet's machine or on one that dials in.
//!
//! A tool turns a call into a [`Request`], and the [`Hub`] takes it to the bot's computer. There one
//! [`Machine`] serves it, whether it came by a function call or over the socket that [`join`] dials.

mod allowed;
mod browser;
mod desktop;
mod hub;
mod jobs;
mod join;
mod keeper;
mod lines;
mod machine;
mod privacy;
mod request;
mod settings;
mod shell;
mod tools;
mod workspace;

pub use allowed::{Ability, Allowed};
pub use hub::{Failure, Hub, Locals};
pub use join::{Parted, join};
pub use machine::Machine;
pub use request::*;
pub use settings::{BrowserSettings, Settings};

/// Call this early in `main`. In a process that a computer has started as its keeper or as a desktop, it serves
/// as that and exits. In any other, it returns at once.
pub fn serve_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    let Some(role) = arguments
        .next()
        .filter(|role| [keeper::ARGUMENT, desktop::ARGUMENT].iter().any(|known| role == known))
    else {
        return;
    };
    // One thread, since a sandbox dies with the thread that started it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let served = runtime.and_then(|runtime| {
        let served = match arguments.next() {
            Some(folder) if role == keeper::ARGUMENT => {
                runtime.block_on(keeper::serve(folder.as_ref(), Machine::serve_for))
            }
            _ => runtime.block_on(desktop::serve()),
        };
        runtime.shutdown_background();
        served
    });
    std::process::exit(i32::from(served.inspect_err(|error| eprintln!("{error}")).is_err()));
}
