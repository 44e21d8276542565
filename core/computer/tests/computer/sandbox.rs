//! What only bubblewrap gives.

use std::fs;
use std::os::unix::fs::symlink;

use baton_computer::{Command, Ending};

use crate::{Rig, assert_refused, command, owned};

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn only_the_workspace_is_writable_and_nothing_beside_it_is_in_sight() {
    let rig = Rig::sandboxed();
    let (beside, scratch) = (rig.folder.path().join("baton.db"), rig.folder.path().with_extension("scratch"));
    fs::write(&beside, "").unwrap();
    let script = format!(
        "for folder in / /usr /etc /dev /workspace /tmp; do [ -w $folder ] && echo $folder; done
         for path in {} /etc/shadow /home /root /proc/{}/exe; do [ -e $path ] && echo sees $path; done
         touch /tmp/{}",
        beside.display(),
        std::process::id(),
        scratch.file_name().unwrap().display(),
    );
    assert_eq!(rig.run(&script).await.output, "/workspace\n/tmp\n");
    assert!(!scratch.exists());
    assert_eq!(rig.run("ls -A /tmp").await.output, "");
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_folder_of_programs_is_on_the_path_but_the_fleets_data_within_it_is_not_shown() {
    let programs = tempfile::tempdir().unwrap();
    let at = |path: &str| programs.path().join(path);
    for folder in ["bin", "data/inner"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    symlink("/bin/sh", at("bin/own-tool")).unwrap();
    let rig = Rig::with(|settings| {
        (settings.programs, settings.hidden) = (vec![at("")], vec![at("data/inner"), at("data")]);
    });
    let script = format!("cd {}; own-tool -c 'ls -R'; [ -w . ] || echo read-only", programs.path().display());
    assert_eq!(rig.run(&script).await.output, ".:\nbin\ndata\n\n./bin:\nown-tool\n\n./data:\nread-only\n");
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn an_owned_folder_is_written_by_its_owner_alone_and_moved_by_nobody() {
    let rig = Rig::sandboxed();
    let by = async |owner, script: &str| {
        rig.serve(Command { owned: owned("team/notes", owner), ..command(script) }).await.unwrap().ending
    };
    assert_eq!(by(None, "echo kept > team/notes/a").await, Ending::Exit(0));
    assert_eq!(by(Some("scribe"), "cp team/notes/a team/copy").await, Ending::Exit(0));
    let attempts = [
        "echo > team/notes/a",
        "touch team/notes/b",
        "rm -r team/notes",
        "mv team/notes n",
        "mv team t",
        "ln team/notes/a h",
    ];
    for script in attempts {
        assert_ne!(by(Some("scribe"), script).await, Ending::Exit(0), "{script}");
    }
    assert_ne!(by(None, "mv team t").await, Ending::Exit(0));
    assert_eq!(
        (rig.text("team/notes/a"), fs::read_dir(rig.path("team/notes")).unwrap().count()),
        ("kept\n".into(), 1)
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap; run tests/run"]
async fn a_link_in_place_of_an_owned_folder_is_not_mounted() {
    let rig = Rig::sandboxed();
    symlink(rig.folder.path(), rig.path("notes")).unwrap();
    assert_refused(
        rig.serve(Command { owned: owned("notes", None), ..command("ls notes") }).await,
        "is a link",
    );
}
