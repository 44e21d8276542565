//! A command as a job: the end of its output is reported, and each message is a line of its input.

use std::time::Duration;

use baton_ports::job::{Outcome, tail};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};

use super::job::{Job, REPORTED_OUTPUT, Reporter, unreached};
use crate::shell::{Running, drop_part_of_secret, last_words};
use crate::{Ending, Secrets};

/// More than a pipe holds.
const LAST_BYTES: u64 = 2 << 20;
/// After a full read, which keeps a job that prints without pause from taking a whole core of ours.
const BREATH: Duration = Duration::from_millis(2);

pub(super) async fn follow(
    mut job: Job,
    Running { mut process, mut pipe, mut output }: Running,
    secrets: Secrets,
) {
    let (reporter, mut steering, mut input) =
        (job.reporter.clone(), job.steering.clone(), process.input.take());
    let reading = async {
        loop {
            if !output.is_empty() {
                publish(&reporter, &mut output, &secrets);
            }
            match pipe.read_buf(&mut output).await {
                Ok(0) | Err(_) => break,
                Ok(4096..) => tokio::time::sleep(BREATH).await,
                Ok(_) => {}
            }
        }
    };
    let feeding = async {
        while let Some(input) = &mut input {
            let message = reporter.take_message(&steering.borrow_and_update());
            match message {
                Some(message) => drop(input.write_all(format!("{message}\n").as_bytes()).await),
                None if steering.changed().await.is_err() => break,
                None => {}
            }
        }
    };
    let serving = async {
        tokio::join!(reading, feeding);
        std::future::pending().await
    };
    let ending = tokio::select! {
        ending = job.watch(&mut process) => ending,
        never = serving => never,
    };
    let complaint = process.kill().await;
    output.extend(last_words(pipe, LAST_BYTES).await);
    let may_be_cut = if matches!(ending, Ok(Ending::Exit(_))) { Secrets::default() } else { secrets };
    publish(&reporter, &mut output, &may_be_cut);
    let is_success = ending == Ok(Ending::Exit(0));
    let ending = ending.map_or_else(|why| why, |ending| ending.to_string());
    let text = format!("{ending} {complaint}").trim_end().to_owned()
        + unreached(&process, "Name that address in the command, and a person is asked.").as_str();
    job.finish(Outcome { is_success, text }).await;
}

fn publish(reporter: &Reporter, output: &mut Vec<u8>, secrets: &Secrets) {
    output.drain(..output.len().saturating_sub(2 * REPORTED_OUTPUT));
    let mut whole = output.clone();
    drop_part_of_secret(&mut whole, secrets);
    reporter.update(|report| {
        tail(&String::from_utf8_lossy(&whole), REPORTED_OUTPUT).clone_into(&mut report.output)
    });
}
