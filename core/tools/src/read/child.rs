//! Parses a page in a short-lived copy of this program. A thread would not do: a stack overflow or a failed
//! allocation ends the whole process, and a thread that loops cannot be stopped.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Document, Job, parse};

const ARGUMENT: &str = "read_one_page";
/// Set as well as the argument, so that nobody starts a reader by a slip of the keyboard.
const VARIABLE: &str = "BATON_READ_ONE_PAGE";
pub(super) const CRASHED: &str = "it is damaged, or too complex to read";

static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Call this first in `main`. In a process that `browse` started, it reads one page and exits. In any other, it
/// returns at once, and `browse` starts such processes from then on.
pub fn read_page_if_asked() {
    if std::env::var_os(VARIABLE).is_some() {
        std::process::exit(i32::from(serve().is_err()));
    }
    // Unlike the program's path, this still names the running version after an upgrade.
    let running = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
    PROGRAM.get_or_init(|| running.or_else(|| std::env::current_exe().ok()));
}

pub(super) fn program() -> Option<&'static Path> {
    PROGRAM.get()?.as_deref()
}

/// Sends the job as a line of JSON, then the bytes. Dropping the future kills the process.
pub(super) async fn read(program: &Path, job: &Job, body: &[u8]) -> Result<Document, String> {
    let mut command = Command::new(program);
    // It handles strangers' bytes, so it gets none of the secrets in our environment.
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
    command.arg(ARGUMENT).env(VARIABLE, "1").env("RAYON_NUM_THREADS", "1").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("the page reader did not start ({error})"))?;

    let header = serde_json::to_string(job).map_err(|error| error.to_string())? + "\n";
    let stdin = child.stdin.take();
    let send = async {
        let mut stdin = stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(header.as_bytes()).await?;
        stdin.write_all(body).await
    };
    let (_, output) = tokio::try_join!(send, child.wait_with_output()).map_err(|_| CRASHED)?;
    // The reply is the last line, whatever a parser printed before it.
    let reply = output.stdout.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice(reply).map_err(|_| CRASHED)?
}

fn serve() -> io::Result<()> {
    let (mut header, mut body) = (String::new(), Vec::new());
    let mut stdin = io::stdin().lock();
    stdin.read_line(&mut header)?;
    stdin.read_to_end(&mut body)?;
    let job: Job = serde_json::from_str(&header)?;
    #[cfg(unix)]
    limit(&job);
    let reply = serde_json::to_string(&parse(&job, &body))?;
    let mut stdout = io::stdout().lock();
    write!(stdout, "\n{reply}")?;
    stdout.flush()
}

/// The limit on processor time ends a reader whose parent died before it could kill it.
#[cfg(unix)]
fn limit(job: &Job) {
    use rlimit::Resource;
    const MAX_MEMORY: u64 = 512 << 20;
    for (resource, max) in
        [(Resource::DATA, MAX_MEMORY), (Resource::CPU, job.time.as_secs() + 1), (Resource::CORE, 0)]
    {
        // Fails where the limit is lower already, or the system has none.
        resource.set(max, max).ok();
    }
}
