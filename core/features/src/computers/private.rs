//! Files that were written in a DM or a private channel stay with those who could read there.

use std::path::Path;

use baton_config::Computer;
use baton_kernel::error::{self, Error};
use baton_kernel::runtime::command::first_word;
use baton_kernel::runtime::{Command, CommandContext, EngineTx, Step};
use baton_kernel::venue;
use baton_ports::computer::{TouchKind, Trace};
use baton_ports::label::Audience;
use baton_ports::outflow::Limits;
use baton_ports::text;
use baton_store::{KeptJob, PrivateFile, Result};

/// In a result or a listing.
const NAMED: usize = 5;
const LISTED: usize = 50;

pub(super) const FILES: Command = Command::new(
    &["files"],
    95,
    "!files: the files that are private here (!files share PATH)",
    |tx, given, rest| Box::pin(run(tx, given, rest)),
);

/// A coding agent has a computer of its own.
pub(super) fn computer(step: &Step<'_>) -> Option<Computer> {
    let fleet = &step.snapshot.fleet;
    let computer = match crate::tasks::own_task(step).map(|task| &task.owner) {
        Some(baton_store::Owner::Agent(agent)) => fleet.computers.get(&fleet.agents.get(agent)?.computer),
        _ => fleet.computer_of(step.run.bot.as_str()),
    };
    computer.filter(|computer| !computer.shared_files).cloned()
}

/// Keeps a call from what the run must not see on its computer, and says whose its own files will be.
pub(crate) async fn hide(step: &mut Step<'_>, limits: &mut Limits) -> Result<()> {
    let Some(computer) = computer(step) else { return Ok(()) };
    let (venue, files) = (step.venue(), step.tx.private_files(&computer.name).await?);
    limits.hidden =
        files.into_iter().filter(|file| !venue.shows(&file.audience)).map(|file| file.path).collect();
    for KeptJob { state, .. } in step.tx.jobs_on(&computer.name).await? {
        if state.venue.is_some_and(|own| own.audience.is_private() && !venue.shows(&own.audience)) {
            limits.private_jobs.push((state.key, state.report.written.len()));
        }
    }
    let calls = step.tx.cut_off_calls().await?.into_iter();
    let calls = calls.filter(|call| call.computer == computer.name && !venue.shows(&call.venue.audience));
    limits.cut_off = calls.map(|call| call.writes_key).collect();
    limits.writes_for = Some(venue.audience).filter(Audience::is_private);
    limits.readable = venue.readable;
    Ok(())
}

/// Labels what a call wrote. Gives what the model should know of that.
pub(super) async fn record(step: &mut Step<'_>, trace: &Trace) -> Result<Option<String>> {
    let is_change = !trace.written.is_empty() || !trace.removed.is_empty();
    let Some(computer) = computer(step).filter(|_| is_change) else { return Ok(None) };
    let venue = step.venue();
    label(step.tx, &computer, &venue, trace).await
}

pub(crate) async fn label(
    tx: &mut EngineTx,
    computer: &Computer,
    venue: &baton_store::Venue,
    trace: &Trace,
) -> Result<Option<String>> {
    let mut known = tx.private_files(&computer.name).await?;
    let removed = trace.removed.iter().filter(|touch| touch.kind == TouchKind::File);
    let is_gone = |file: &mut PrivateFile| {
        venue.shows(&file.audience)
            && removed.clone().any(|gone| Path::new(&file.path).starts_with(&gone.name))
    };
    for gone in known.extract_if(.., is_gone).collect::<Vec<_>>() {
        tx.forget_private_file(&computer.name, &gone.path).await?;
    }
    let mut new = Vec::new();
    for path in trace.written.iter().filter(|_| venue.audience.is_private()) {
        // One that is hidden from this run was written by another meanwhile.
        let is_settled = |file: &PrivateFile| file.audience == venue.audience || !venue.shows(&file.audience);
        if !known.iter().any(|file| Path::new(path).starts_with(&file.path) && is_settled(file)) {
            tx.make_file_private(&computer.name, path, &venue.audience).await?;
            new.push(text::line(path, 100));
        }
    }
    let more = if new.len() > NAMED { " and more" } else { "" };
    new.truncate(NAMED);
    Ok((!new.is_empty()).then(|| {
        format!(
            "(Private to {} until they say `!files share PATH`: {}{more}.)",
            venue.audience,
            new.join(", ")
        )
    }))
}

async fn run(tx: &mut EngineTx, given: &CommandContext<'_>, text: &str) -> error::Result<String> {
    let fleet = tx.snapshot.fleet.clone();
    let here = venue::at(tx, &fleet, &given.thread.address, given.by).await?;
    let sees_all = given.via.is_none() && given.member().is_none();
    let mut files = Vec::new();
    for computer in fleet.computers.keys() {
        let own = tx.private_files(computer).await?.into_iter();
        files.extend(own.filter(|file| sees_all || here.shows(&file.audience)).map(|file| (computer, file)));
    }
    let (verb, path) = first_word(text);
    if !verb.eq_ignore_ascii_case("share") {
        let line = |(computer, file): &(&String, PrivateFile)| {
            format!("{} on {computer}: private to {}", text::line(&file.path, 200), file.audience)
        };
        let lines: Vec<String> = files.iter().take(LISTED).map(line).collect();
        return Ok(if lines.is_empty() { "No file is private here.".to_owned() } else { lines.join("\n") });
    }
    let path = path.trim_matches(['`', '"']).trim_start_matches("./").trim_end_matches('/');
    files.retain(|(_, file)| !path.is_empty() && Path::new(&file.path).starts_with(path));
    if files.is_empty() {
        return Err(Error::invalid(
            "share",
            "needs one of the paths that `!files` lists, or a folder above it",
        ));
    }
    for (computer, file) in &files {
        tx.forget_private_file(computer, &file.path).await?;
        tx.audit("file.shared", &given.by.person, computer, &file.path).await?;
    }
    Ok(format!("Every member's bots can now read {path}."))
}
