//! Writes an archive. It appears under its name only once it is whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use baton_config::{Fleet, Source};
use baton_protocol::Secret;
use baton_service::Clock;
use baton_store::BotRevision;
use baton_store::archive::{Datum, Snapshot, Table};
use sha2::{Digest as _, Sha256};

use super::manifest::{Kind, MANIFEST, Manifest, TableEntry};
use super::writer::{Links, Writer, beside};
use super::{COMPUTERS, FLEET, STREAM, left_out, pack, rows, scratch};
use crate::flags::{Flags, STAND_IN, load_with_stand_ins};

/// The folders beside the YAML that belong to a fleet.
const FLEET_FOLDERS: [&str; 2] = ["skills", "tests"];
/// As in the engine: a shorter secret is a placeholder, and masking it would garble ordinary text.
const MIN_SCRUBBED: usize = 10;
/// What comes before the token in a link that asks for a secret, or hands over a screen.
const ONE_TIME_LINKS: [&str; 2] = ["/secret/", "/hand-over.html#"];
const MIN_LINK_TOKEN: usize = 32;

/// Gives the manifest, and notes on what could not be copied.
pub async fn save(flags: &Flags, kind: Kind, path: &Path) -> Result<(Manifest, Vec<String>)> {
    let is_stream = path.as_os_str() == STREAM;
    ensure!(
        is_stream || path.symlink_metadata().is_err(),
        "{} exists already; name a new one",
        path.display()
    );
    let mut snapshot = Snapshot::open(&flags.store_options()).await?.ok_or_else(|| {
        anyhow!("there is no store to {}: name the fleet's with --data or --database", kind.verb())
    })?;
    let draft = scratch::folder(&if is_stream { std::env::temp_dir() } else { beside(path).to_owned() })?;
    let mut writer =
        Writer::new(draft.path(), Manifest::new(kind, snapshot.format, Clock::system().now().to_string()));

    let written = add_store(&mut writer, &mut snapshot, flags).await;
    snapshot.close().await;
    add_workspaces(&mut writer, flags, written?.as_ref())?;
    let Writer { manifest, notes, .. } = writer;
    let bytes = manifest.to_bytes()?;
    scratch::add(&draft.path().join(MANIFEST), |path| fs::write(path, bytes))
        .context("cannot write the manifest")?;

    let name = path.to_string_lossy();
    let placed = if is_stream {
        pack::pack(draft.path(), &manifest, BufWriter::new(io::stdout().lock()))
    } else if name.ends_with(".tar.gz") || name.ends_with(".tgz") {
        place_packed(draft.path(), &manifest, path)
    } else {
        place_folder(draft.path(), &manifest, path)
    };
    placed.with_context(|| format!("cannot write {name}"))?;
    Ok((manifest, notes))
}

/// With the fleet's files. Gives the fleet, which for a backup need not be valid.
async fn add_store(writer: &mut Writer, snapshot: &mut Snapshot, flags: &Flags) -> Result<Option<Fleet>> {
    let tables = snapshot.tables().await?;
    let stored = BotRevision::stored(&snapshot.latest_bot_revisions().await?);
    let (mut secrets, with_secrets) = (Vec::new(), writer.manifest.kind == Kind::Backup);
    // Two bots may not have the same token.
    let stand_in = |name: &str| format!("{STAND_IN}{}", hex::encode(Sha256::digest(name)));
    let loaded = load_with_stand_ins(flags.fleet.source()?, &stored, stand_in);
    if with_secrets {
        let note = "The fleet is invalid, so any workspace outside the data folder is left out.";
        writer.notes.extend(loaded.is_err().then(|| note.to_owned()));
        add_yaml_as_it_is(writer, flags)?;
        writer.manifest.enter_again = left_out::of_backup();
    } else {
        let refused = |problems| {
            anyhow!("only a valid fleet shows where its credentials are; a backup takes any\n{problems}")
        };
        let (fleet, recipe) = loaded.as_ref().map_err(Clone::clone).map_err(refused)?;
        let files = recipe.shareable().map_err(refused)?;
        secrets.extend(fleet.secrets().into_iter().filter(|secret| secret.expose().len() >= MIN_SCRUBBED));
        for file in &files {
            writer.add(
                &format!("{FLEET}/{}", file.file),
                scrub(&secrets, file.text.clone()).as_bytes(),
                false,
            )?;
        }
        writer.manifest.enter_again = left_out::of_export(snapshot, &tables, &files).await?;
    }
    for (bot, yaml) in stored
        .iter()
        .filter(|(name, _)| name.as_str() != baton_config::SETTINGS)
        .filter_map(|(bot, yaml)| Some((bot, yaml.clone()?)))
    {
        writer.add(&format!("bots-in-store/{bot}.yaml"), scrub(&secrets, yaml).as_bytes(), false)?;
    }
    for table in &tables {
        if table.is_archived(with_secrets) {
            add_table(writer, snapshot, table, &secrets).await?;
        } else if table.class.is_none() {
            writer.notes.push(format!("Left out the table {}, which is not Baton's.", table.name));
        }
    }
    add_fleet_folders(writer, flags)?;
    Ok(loaded.ok().map(|(fleet, _)| fleet))
}

async fn add_table(
    writer: &mut Writer,
    snapshot: &mut Snapshot,
    table: &Table,
    secrets: &[Secret],
) -> Result<()> {
    let path = rows::path(&table.name);
    let (mut file, mut entry) =
        (writer.create(&path)?, TableEntry { rows: 0, last_id: snapshot.last_id(table).await? });
    let is_backup = writer.manifest.kind == Kind::Backup;
    let write = |row: Vec<Datum>| {
        // Text is scrubbed on its way into the store, but only of the secrets that the fleet had then.
        let row = row.into_iter().map(|datum| match datum {
            Datum::Text(text) if !is_backup => Datum::Text(without_links(scrub(secrets, text))),
            other => other,
        });
        entry.rows += 1;
        rows::write(&mut file, writer, table, row.collect()).with_context(|| format!("cannot write {path}"))
    };
    snapshot.each_row(table, is_backup, write).await?;
    writer.manifest.tables.insert(table.name.clone(), entry);
    writer.finish(&path, file, false)
}

fn scrub(secrets: &[Secret], text: String) -> String {
    secrets
        .iter()
        .fold(text, |text, secret| if text.contains(secret.expose()) { secret.scrub(&text) } else { text })
}

/// A notice may hold a link that still lets its bearer in.
fn without_links(mut text: String) -> String {
    for start in ONE_TIME_LINKS {
        let tokens = text
            .split(start)
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next());
        let tokens: Vec<Secret> =
            tokens.filter(|token| token.len() >= MIN_LINK_TOKEN).map(Secret::from).collect();
        text = scrub(&tokens, text);
    }
    text
}

fn add_yaml_as_it_is(writer: &mut Writer, flags: &Flags) -> Result<()> {
    for (name, text) in flags.fleet.source()?.yaml_files() {
        match text {
            Ok(text) => writer.add(&format!("{FLEET}/{name}"), text.as_bytes(), false)?,
            Err(problem) => writer.notes.push(format!("Left out {problem}")),
        }
    }
    Ok(())
}

fn add_fleet_folders(writer: &mut Writer, flags: &Flags) -> Result<()> {
    let Some(fleet) = flags.fleet.folder() else { return Ok(()) };
    let source = Source::read(fleet)?;
    let named: Vec<_> =
        source.named_paths().filter_map(|path| fleet.join(path).canonicalize().ok()).collect();
    let skips = |path: &str| {
        let on_disk = path
            .strip_prefix(FLEET)
            .and_then(|rest| fleet.join(rest.trim_start_matches('/')).canonicalize().ok());
        path.contains("/.") || on_disk.is_some_and(|path| named.contains(&path))
    };
    for name in FLEET_FOLDERS.into_iter().filter(|name| fleet.join(name).is_dir()) {
        writer.add_folder(&fleet.join(name), &format!("{FLEET}/{name}"), Links::Follow, skips)?;
    }
    Ok(())
}

/// A computer's browser profile lies beside its workspace, and is left there.
fn add_workspaces(writer: &mut Writer, flags: &Flags, fleet: Option<&Fleet>) -> Result<()> {
    let mut workspaces = BTreeMap::new();
    match fs::read_dir(flags.data.join(COMPUTERS)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        listed => {
            for computer in listed.context("cannot list the computers")? {
                let name = computer?.file_name().to_string_lossy().into_owned();
                workspaces.insert(name.clone(), workspace(&flags.data, &name));
            }
        }
    }
    let computers = fleet.into_iter().flat_map(|fleet| fleet.computers.values());
    for (name, path) in computers.filter_map(|computer| Some((&computer.name, computer.workspace.clone()?))) {
        // An archive must not decide where on a machine it is written.
        writer.manifest.enter_again.push(format!(
            "The place of {name}'s workspace: move {COMPUTERS}/{name}/workspace from the data folder to {}",
            path.display()
        ));
        workspaces.insert(name.clone(), path);
    }
    for (name, path) in workspaces.iter().filter(|(_, path)| path.is_dir()) {
        // It may hold the data folder, the fleet's or this very archive.
        let own = [Some(flags.data.as_path()), flags.fleet.folder(), Some(writer.root())];
        let (top, to) = (path.canonicalize()?, format!("{COMPUTERS}/{name}"));
        let inside = own.into_iter().flatten().filter_map(|own| {
            Some(format!("{to}/{}", own.canonicalize().ok()?.strip_prefix(&top).ok()?.to_str()?))
        });
        let inside: Vec<String> = inside.collect();
        writer.add_folder(path, &to, Links::Keep, |path| inside.iter().any(|own| own == path))?;
    }
    Ok(())
}

pub fn workspace(data: &Path, computer: &str) -> std::path::PathBuf {
    data.join(COMPUTERS).join(computer).join("workspace")
}

fn place_packed(draft: &Path, manifest: &Manifest, path: &Path) -> Result<()> {
    let file = scratch::add(&draft.join(MANIFEST), |_| tempfile::NamedTempFile::new_in(draft))?;
    pack::pack(draft, manifest, BufWriter::new(file.as_file()))?;
    file.as_file().sync_all()?;
    scratch::see_through();
    file.persist_noclobber(path)?;
    Ok(())
}

fn place_folder(draft: &Path, manifest: &Manifest, path: &Path) -> Result<()> {
    for file in manifest.files.keys().map(String::as_str).chain([MANIFEST]) {
        File::open(draft.join(file))?.sync_all()?;
    }
    scratch::see_through();
    Ok(fs::rename(draft, path)?)
}

impl Kind {
    fn verb(self) -> &'static str {
        if self == Self::Export { "export" } else { "back up" }
    }
}
