//! A sandbox's only way to the network. It has a loopback of its own, on which a copy of this program takes
//! the place of a proxy, and passes each connection to a Unix socket that leads outside.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

use tokio::net::TcpListener;

use crate::{Access, Sandbox};

const ARGUMENT: &str = "relay_for_sandbox";
const ADDRESS: &str = "127.0.0.1:3128";
/// Within the sandbox.
const PROGRAM_PATH: &str = "/run/baton/relay";
const SOCKET_PATH: &str = "/run/baton/gateway";

static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Call this first in `main`. In a sandbox, it relays for one program and then exits as that did. Anywhere
/// else it returns at once, and sandboxes can have a relay from then on.
pub fn relay_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == ARGUMENT) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        let relayed = runtime.and_then(|runtime| runtime.block_on(relay(arguments)));
        std::process::exit(relayed.unwrap_or(1));
    }
    PROGRAM.get_or_init(|| env::current_exe().ok());
}

/// This program's file, once [`relay_if_asked`] has been called.
pub fn own_program() -> Option<&'static Path> {
    PROGRAM.get()?.as_deref()
}

impl Sandbox {
    /// Gives the words that must come before the program, or `None` if [`relay_if_asked`] was never called.
    pub fn relay_to(&mut self, socket: &Path) -> Option<[&'static str; 2]> {
        self.mount(own_program()?, Path::new(PROGRAM_PATH), Access::Read);
        self.mount(socket, Path::new(SOCKET_PATH), Access::Write);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            self.bwrap.env(name, format!("http://{ADDRESS}"));
        }
        self.bwrap.env("NODE_USE_ENV_PROXY", "1");
        Some([PROGRAM_PATH, ARGUMENT])
    }
}

async fn relay(mut command: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let listener = TcpListener::bind(ADDRESS).await?;
    let program = command.next().ok_or(io::ErrorKind::InvalidInput)?;
    let mut child = tokio::process::Command::new(program).args(command).spawn()?;
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            Ok((client, _)) = listener.accept() => drop(tokio::spawn(pass_on(client))),
        }
    }
}

#[cfg(unix)]
async fn pass_on(mut client: tokio::net::TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut gateway = tokio::net::UnixStream::connect(SOCKET_PATH).await?;
    tokio::io::copy_bidirectional(&mut client, &mut gateway).await.map(drop)
}

#[cfg(not(unix))]
async fn pass_on(_: tokio::net::TcpStream) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Above 128 for a signal, as in a shell.
pub fn exit_code(status: std::process::ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
