//! Parses a file in a short-lived copy of this program. A thread would not do: a stack overflow or a failed
//! allocation ends the whole process, and a thread that loops cannot be stopped.
//!
//! The child is sent its job as a line of JSON, and then the file. It answers with the bytes of a picture or
//! a sound, if it has any, and then a line of JSON. Whatever a parser printed before that is passed over.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use baton_ports::files::{Cut, Document, Reading, Sound};
use baton_ports::tool::Image;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::job::Job;

const ARGUMENT: &str = "read_one_file";
/// Set as well as the argument, so that nobody starts a reader by a slip of the keyboard.
const VARIABLE: &str = "BATON_READ_ONE_FILE";
pub(crate) const CRASHED: &str = "it is damaged, or too complex to read";

static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();

#[derive(Serialize, Deserialize)]
enum Answer {
    Text(Document),
    Picture { media_type: String, bytes: usize },
    Sound { cut: Option<Cut>, bytes: usize },
    Unread(String),
}

/// Call this first in `main`. In a process that a reader started, it reads one file and exits. In any other, it
/// returns at once, and readers start such processes from then on. Until then they parse on a thread.
pub fn read_file_if_asked() {
    if std::env::var_os(VARIABLE).is_some() {
        std::process::exit(i32::from(serve().is_err()));
    }
    // Unlike the program's path, this still names the running version after an upgrade.
    let running = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
    PROGRAM.get_or_init(|| running.or_else(|| std::env::current_exe().ok()));
}

/// Dropping the future kills the process.
pub(crate) async fn read(job: Job, body: Bytes) -> Result<Reading, String> {
    let Some(program) = PROGRAM.get().and_then(Option::as_deref) else {
        return tokio::task::spawn_blocking(move || job.parse(&body)).await.map_err(|_| CRASHED)?;
    };
    let output = Bytes::from(run(program, &job, body).await?);
    let end = output.iter().rposition(|byte| *byte == b'\n').ok_or(CRASHED)?;
    let payload = |bytes: usize| end.checked_sub(bytes).map(|start| output.slice(start..end)).ok_or(CRASHED);
    match serde_json::from_slice(&output.slice(end..)).map_err(|_| CRASHED)? {
        Answer::Text(document) => Ok(Reading::Text(document)),
        Answer::Picture { media_type, bytes } => {
            Ok(Reading::Picture(Image { media_type, bytes: payload(bytes)? }))
        }
        Answer::Sound { cut, bytes } => Ok(Reading::Sound(Sound { pcm: payload(bytes)?, cut })),
        Answer::Unread(why) => Err(why),
    }
}

async fn run(program: &Path, job: &Job, body: Bytes) -> Result<Vec<u8>, String> {
    let mut command = Command::new(program);
    // It handles strangers' bytes, so it gets none of the secrets in our environment.
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
    command.arg(ARGUMENT).env(VARIABLE, "1").env("RAYON_NUM_THREADS", "1").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("the file reader did not start ({error})"))?;

    let header = serde_json::to_string(job).map_err(|error| error.to_string())? + "\n";
    let stdin = child.stdin.take();
    let send = async move {
        let mut stdin = stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(header.as_bytes()).await?;
        stdin.write_all(&body).await
    };
    let (_, output) = tokio::try_join!(send, child.wait_with_output()).map_err(|_| CRASHED)?;
    Ok(output.stdout)
}

fn serve() -> io::Result<()> {
    let (mut header, mut body) = (String::new(), Vec::new());
    let mut stdin = io::stdin().lock();
    stdin.read_line(&mut header)?;
    stdin.read_to_end(&mut body)?;
    let job: Job = serde_json::from_str(&header)?;
    #[cfg(unix)]
    limit(&job);
    let (answer, payload) = match job.parse(&body) {
        Ok(Reading::Text(document)) => (Answer::Text(document), Bytes::new()),
        Ok(Reading::Picture(Image { media_type, bytes })) => {
            (Answer::Picture { media_type, bytes: bytes.len() }, bytes)
        }
        Ok(Reading::Sound(Sound { pcm, cut })) => (Answer::Sound { cut, bytes: pcm.len() }, pcm),
        Err(why) => (Answer::Unread(why), Bytes::new()),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&payload)?;
    write!(stdout, "\n{}", serde_json::to_string(&answer)?)?;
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
