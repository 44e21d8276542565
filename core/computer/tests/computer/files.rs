use std::fs;
use std::os::unix::fs::{PermissionsExt as _, symlink};

use baton_computer::{Excerpt, FileAction, Machine, Query, Request, Response, Settings};

use crate::{Rig, assert_refused, owned, read, write};

impl Rig {
    async fn excerpt(&self, path: &str, from_line: usize, max_bytes: usize) -> Excerpt {
        match self.file(path, FileAction::Read { from_line, max_bytes }).await.unwrap() {
            Response::Text(excerpt) => excerpt,
            other => panic!("{other:?}"),
        }
    }

    async fn version(&self, path: &str) -> Option<String> {
        Some(self.excerpt(path, 1, 100).await.version)
    }

    /// As `PATH:LINE`, and whether there may be more.
    async fn hits(&self, query: Query, limit: usize) -> (Vec<String>, bool) {
        match self.file(".", FileAction::Search { query, limit }).await.unwrap() {
            Response::Hits { hits, more } => {
                (hits.iter().map(|hit| format!("{}:{}", hit.path, hit.line)).collect(), more)
            }
            other => panic!("{other:?}"),
        }
    }

    async fn listing(&self, path: &str, glob: Option<&str>) -> (Vec<String>, bool) {
        match self.file(path, FileAction::List { glob: glob.map(str::to_owned) }).await.unwrap() {
            Response::Entries { entries, more } => {
                (entries.into_iter().map(|entry| entry.path).collect(), more)
            }
            other => panic!("{other:?}"),
        }
    }
}

fn edit(old: &str, new: &str, seen: Option<String>) -> FileAction {
    FileAction::Edit { old: old.to_owned(), new: new.to_owned(), seen, owned: Vec::new() }
}

#[tokio::test]
async fn a_file_that_changed_since_it_was_read_is_left_as_it_is() {
    let rig = Rig::unconfined();
    rig.file("plans/q1.md", write("one\n")).await.unwrap();
    let stale = rig.version("plans/q1.md").await;
    rig.put("plans/q1.md", "one\ntwo\n");

    assert_refused(
        rig.file("plans/q1.md", edit("one", "1", stale.clone())).await,
        "changed since you read it",
    );
    let overwrite = FileAction::Write { text: "1".to_owned(), seen: stale, owned: Vec::new() };
    assert_refused(rig.file("plans/q1.md", overwrite).await, "changed since you read it");
    assert_refused(rig.file("plans/q1.md", write("1")).await, "you have not read it");
    assert_eq!(rig.text("plans/q1.md"), "one\ntwo\n");

    rig.file("plans/q1.md", edit("one", "1", rig.version("plans/q1.md").await)).await.unwrap();
    assert_eq!(rig.text("plans/q1.md"), "1\ntwo\n");
}

#[tokio::test]
async fn of_edits_made_at_once_from_one_reading_exactly_one_lands() {
    let rig = Rig::unconfined();
    rig.put("count", "0");
    let seen = rig.version("count").await;
    let edits = (1..=8).map(|number| rig.file("count", edit("0", &number.to_string(), seen.clone())));
    let landed = futures::future::join_all(edits).await;
    assert_eq!(landed.iter().filter(|result| result.is_ok()).count(), 1);
    assert_eq!(rig.text("count"), (landed.iter().position(Result::is_ok).unwrap() + 1).to_string());
}

#[tokio::test]
async fn an_edit_needs_one_place_and_keeps_the_files_mode() {
    let rig = Rig::unconfined();
    rig.put("run.sh", "aaa b");
    fs::set_permissions(rig.path("run.sh"), fs::Permissions::from_mode(0o751)).unwrap();
    let seen = rig.version("run.sh").await;
    assert_refused(rig.file("run.sh", edit("aa", "x", seen.clone())).await, "more than once");
    assert_refused(rig.file("run.sh", edit("c", "x", seen.clone())).await, "does not hold");
    rig.file("run.sh", edit(" b", "", seen)).await.unwrap();
    assert_eq!(
        (rig.text("run.sh"), rig.path("run.sh").metadata().unwrap().permissions().mode() & 0o777),
        ("aaa".into(), 0o751)
    );
    assert_eq!(rig.listing(".", None).await.0, ["run.sh"]);
}

#[tokio::test]
async fn no_path_and_no_link_leads_out_of_the_workspace() {
    let rig = Rig::unconfined();
    let outside = rig.folder.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("key"), "private").unwrap();
    symlink(&outside, rig.path("absolute")).unwrap();
    symlink("../../outside", rig.path("relative")).unwrap();
    symlink("../../outside/key", rig.path("direct")).unwrap();

    let whole = outside.join("key").display().to_string();
    let paths = [
        &*whole,
        "../../outside/key",
        "a/../../../outside/key",
        "/workspace/../x",
        "absolute/key",
        "relative/key",
        "direct",
    ];
    for path in paths {
        let search = FileAction::Search { query: Query::Regex("private".to_owned()), limit: 9 };
        for action in [read(), FileAction::Fetch, FileAction::List { glob: None }, search, write("x")] {
            assert_refused(rig.file(path, action).await, "the workspace");
        }
    }
    assert_refused(rig.file("relative/new/file", write("x")).await, "a link");
    assert_refused(rig.file("relative/key", FileAction::Delete { owned: Vec::new() }).await, "a link");
    assert_eq!(rig.hits(Query::Regex("private".to_owned()), 9).await, (vec![], false));
    rig.file("direct", FileAction::Delete { owned: Vec::new() }).await.unwrap();
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside.join("key")).unwrap(), "private");
}

#[tokio::test]
async fn an_owned_folder_is_changed_by_its_owner_alone_however_it_is_spelt() {
    let rig = Rig::unconfined();
    let by =
        |owner| FileAction::Write { text: "x".to_owned(), seen: None, owned: owned("team/notes", owner) };
    assert_refused(rig.file("team", by(Some("scribe"))).await, "only scribe may write");
    rig.file("team/notes/a.md", by(None)).await.unwrap();
    symlink("team/notes", rig.path("alias")).unwrap();

    for path in
        ["team/notes/b.md", "./team//notes/b.md", "/workspace/team/x/../notes/b.md", "Team/NOTES/b.md"]
    {
        assert_refused(rig.file(path, by(Some("scribe"))).await, "only scribe may write in team/notes");
    }
    assert_refused(rig.file("alias/b.md", by(Some("scribe"))).await, "a link");
    let delete = FileAction::Delete { owned: owned("team/notes", Some("scribe")) };
    assert_refused(rig.file("team/notes/a.md", delete).await, "only scribe");
    rig.file("team/notes-old/b.md", by(Some("scribe"))).await.unwrap();
    assert_eq!(rig.excerpt("alias/a.md", 1, 9).await.text, "x");
    assert_eq!(rig.listing("team/notes", None).await.0, ["team/notes/a.md"]);
}

#[tokio::test]
async fn a_long_file_is_read_in_parts_and_a_long_line_is_cut_between_characters() {
    let rig = Rig::unconfined();
    rig.put("log", "one\ntwo\n語語語語\nfour");
    let part = |excerpt: Excerpt| (excerpt.text, excerpt.last_line, excerpt.lines, excerpt.cut);
    assert_eq!(part(rig.excerpt("log", 1, 10).await), ("one\ntwo\n".into(), 2, 4, false));
    assert_eq!(part(rig.excerpt("log", 3, 10).await), ("語語語".into(), 3, 4, true));
    assert_eq!(part(rig.excerpt("log", 4, 10).await), ("four".into(), 4, 4, false));
    assert_refused(
        rig.file("log", FileAction::Read { from_line: usize::MAX, max_bytes: 0 }).await,
        "only 4 lines",
    );
}

#[tokio::test]
async fn what_is_not_a_small_text_file_is_refused_with_the_reason() {
    let rig = Rig::unconfined();
    rig.put("images/a.png", b"\x89PNG\r\n\x1a\n\0");
    fs::File::create(rig.path("huge")).unwrap().set_len(1 << 40).unwrap();
    nix::unistd::mkfifo(&rig.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    symlink("loop", rig.path("loop")).unwrap();
    let cases = [
        ("images/a.png", "is not text"),
        ("images", "is a folder"),
        ("huge", "over 10MB"),
        ("pipe", "not a plain file"),
        ("loop", "cannot be used"),
        ("missing", "does not exist"),
        ("a\0b", "control characters"),
    ];
    for (path, words) in cases {
        assert_refused(rig.file(path, read()).await, words);
    }
    let search = FileAction::Search { query: Query::Regex("(".to_owned()), limit: 9 };
    assert_refused(rig.file(".", search).await, "not a regular expression");
    assert_eq!(rig.hits(Query::Regex("PNG".to_owned()), 9).await, (vec![], false));
}

#[tokio::test]
async fn listing_and_searching_skip_bulky_folders_and_say_when_there_is_more() {
    let rig = Rig::unconfined();
    rig.put("a.md", "The launch slipped.\nNothing else.\n");
    rig.put("docs/b.md", "Relaunch\nLaunch date: March\n");
    rig.put("node_modules/c.md", "launch");
    assert_eq!(rig.listing(".", Some("*.MD")).await, (vec!["a.md".into(), "docs/b.md".into()], false));
    assert_eq!(rig.listing("node_modules", None).await.0, ["node_modules/c.md"]);
    let (hits, more) = rig.hits(Query::Regex("la.nch".to_owned()), 2).await;
    assert_eq!((hits, more), (vec!["a.md:1".into(), "docs/b.md:1".into()], true));
    let words = Query::Words(vec!["launch".to_owned(), "date".to_owned()]);
    assert_eq!(rig.hits(words, 9).await, (vec!["docs/b.md:2".into(), "a.md:1".into()], false));

    (0..201).for_each(|number| rig.put(&format!("many/{number}"), ""));
    let (entries, more) = rig.listing("many", None).await;
    assert_eq!((entries.len(), more), (200, true));
}

#[tokio::test]
async fn a_workspace_that_holds_the_fleets_data_is_not_offered() {
    let folder = tempfile::tempdir().unwrap();
    let (data, workspace) = (folder.path().join("data"), Some(folder.path().to_owned()));
    let settings =
        Settings { workspace, hidden: vec![data.clone()], ..Settings::new(data.join("computers/a")) };
    let listing = Request::File { path: ".".to_owned(), action: FileAction::List { glob: None } };
    assert_refused(Machine::new(settings).serve(listing).await, "which bots must not reach");
}
