//! The commands that get a fleet going: `init`, `check`, `connect` and `doctor`.

/// `println!` for text that may quote a platform, and for a reader that may have gone.
macro_rules! say {
    ($($argument:tt)*) => {{
        let line = $crate::terminal::printable(&format!($($argument)*));
        $crate::terminal::out(&(line + "\n")).ok();
    }};
}

mod budget;
mod check;
#[cfg_attr(
    not(all(feature = "slack", feature = "matrix", feature = "discord", feature = "x")),
    allow(unused, reason = "some of it serves one platform only")
)]
mod connect;
mod doctor;
mod git;
mod init;
mod recipes;
mod report;
mod text;

pub use check::Check;
pub use connect::Connect;
pub use doctor::Doctor;
pub use init::Init;
