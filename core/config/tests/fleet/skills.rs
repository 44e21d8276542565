//! Skills, as people save them and as Kubernetes mounts them.

use std::fs;
use std::path::Path;

use baton_config::{Loaded, RoutineAction, Skill, Source, load};

use crate::{SCOUT, environment, fleet, refused};

const NOTES: &str = "---\nname: notes\ndescription: Takes notes.\n---\nWrite it down.\n";

fn write(root: &Path, path: &str, contents: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().expect("a folder")).expect("its folder");
    fs::write(path, contents).expect("the file");
}

fn loaded(dir: &Path) -> Loaded {
    load(&Source::read(dir).expect("a folder"), &environment()).expect("a fleet")
}

#[test]
fn front_matter_is_read_however_it_was_written() {
    for front in [
        "---\nname: notes\ndescription: \"Use when: asked ${HOME}\"\n---",
        "\u{feff}\n--- \r\nname: notes\r\ndescription: >-\r\n  Use when:\r\n  asked ${HOME}\r\n---\r",
        "---\nname: notes\ndescription: Use when: asked ${HOME}\n---",
        "<!-- Copied from the wiki -->\n# Notes\n---\nname: notes\ndescription: 'Use when: asked ${HOME}'\n---",
        "---\nName: notes\nDescription: Use when: asked ${HOME}\n---",
        "---\nNAME: notes\nDescription: 'Use when: asked ${HOME}'\n---",
        "---\nargument-hint: [a] [b]\nname: 'notes'\ndescription: |\n  Use when:\n\n  asked ${HOME}\nmodel: x\n---",
        "---\nname: notes\nlicense: MIT\nmetadata: { version: 1.0 }\nallowed-tools: Bash(git:*) Read\n\
         description: 'Use when: asked ${HOME}'\n...",
    ] {
        let text = format!("{front}\n\nOne\n---\nTwo\n");
        let from_files = fleet(&[("skills/notes/SKILL.md", &text)], &environment()).skills.remove("notes");
        for skill in [from_files.unwrap(), Skill::parse(&text).unwrap()] {
            let read = (skill.name.as_str(), skill.description.as_str(), skill.body());
            assert_eq!(read, ("notes", "Use when: asked ${HOME}", "One\n---\nTwo"), "{front}");
        }
    }
}

#[test]
fn a_skill_without_a_description_is_described_by_its_first_words() {
    for text in ["# Notes\n\nWrite it down.", "---\nname: notes\ndescription:\n---\n# Notes\nWrite it down."]
    {
        let skills = fleet(&[("skills/notes/SKILL.md", text)], &environment()).skills;
        assert_eq!(skills["notes"].description, "Notes Write it down.");
    }
}

#[test]
fn a_skill_that_cannot_be_used_or_found_is_one_problem() {
    let routine = "routines: [{name: r, every: 1h, skill: notes}]";
    for (skill, bot, problem) in [
        (NOTES, "skills: [ntoes]", "there is no skills/ntoes/SKILL.md\n  hint: did you mean `notes`?"),
        (NOTES, "skills: [stored:No_Name]", "skills[0]: is not a skill's name"),
        (NOTES, routine, "routines[0].skill: this bot does not have `notes`"),
    ] {
        let files = [("skills/notes/SKILL.md", skill), ("scout.yaml", &format!("{SCOUT}{bot}"))];
        let problems = refused(&files, &environment());
        assert!(problems.len() == 1 && problems.to_string().contains(problem), "{problems}");
    }
}

#[test]
fn a_routine_with_a_skill_needs_no_prompt() {
    let bot =
        format!("{SCOUT}skills: [notes, stored:order]\nroutines: [{{name: r, every: 1h, skill: notes}}]");
    let fleet = fleet(&[("skills/notes/SKILL.md", NOTES), ("scout.yaml", &bot)], &environment());
    let scout = &fleet.bots["scout"];
    assert_eq!(scout.skills, ["notes", "stored:order"]);
    assert_eq!(scout.routines[0].skill.as_deref(), Some("notes"));
    assert!(matches!(scout.routines[0].action, RoutineAction::Prompt(_)));
}

#[test]
fn a_draft_is_held_to_the_specification() {
    let odd = "a \"b\"\n---\nname: c";
    let skill = Skill::parse(&Skill::compose("a-1", odd, "Do it.")).unwrap();
    assert_eq!((skill.description.as_str(), skill.body()), ("a \"b\" --- name: c", "Do it."));
    for name in ["", "a--b", "-a", "A", "a/b", &"a".repeat(65)] {
        assert!(Skill::parse(&Skill::compose(name, "x", "")).unwrap_err().contains("`name`"), "{name}");
    }
    assert!(Skill::parse(&Skill::compose("a", &"x".repeat(1025), "")).unwrap_err().contains("1024"));
}

#[cfg(unix)]
#[test]
fn a_folder_keeps_its_own_files_and_says_what_it_left_out() {
    let dir = tempfile::tempdir().unwrap();
    let utf16: Vec<u8> = "\u{feff}Größe".encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(dir.path(), "skills/notes/references/forms.md", utf16);
    for (path, contents) in [
        ("scout.yaml", SCOUT),
        (".env", "KEY=hidden"),
        ("skills/notes/skill.md", &NOTES.replace("name: notes", "name: Note Taker")),
        ("skills/notes/.DS_Store", ""),
        ("skills/README.md", ""),
        ("skills/loose.md", NOTES),
        ("skills/zipped/zipped/SKILL.md", NOTES),
    ] {
        write(dir.path(), path, contents);
    }
    std::os::unix::fs::symlink("../../.env", dir.path().join("skills/notes/more.md")).unwrap();

    let Loaded { fleet, warnings, .. } = loaded(dir.path());
    let files = &fleet.skills["notes"].files;
    assert_eq!(Vec::from_iter(files.keys()), ["references/forms.md"]);
    assert_eq!(files["references/forms.md"].text().unwrap(), "Größe");
    let warned = Vec::from_iter(warnings.iter().map(|warning| warning.file.as_str()));
    assert_eq!(warned, ["skills/loose.md", "skills/notes/more.md", "skills/zipped", "skills/notes/skill.md"]);

    let swapped = dir.path().join("skills/notes/references/forms.md");
    fs::remove_file(&swapped).unwrap();
    std::os::unix::fs::symlink("../../../.env", swapped).unwrap();
    assert!(files["references/forms.md"].text().unwrap_err().contains("outside the skill's folder"));
}

/// The kubelet writes each version to a new folder, and then renames a link to it over `..data`.
#[cfg(unix)]
#[test]
fn a_config_map_loads_and_its_update_is_noticed() {
    use std::os::unix::fs::symlink;

    let dir = tempfile::tempdir().unwrap();
    let root = dir.path();
    let publish = |version: &str, body: &str| {
        write(&root.join(version), "scout.yaml", format!("{SCOUT}skills: [notes]"));
        write(&root.join(version), "skills/notes/SKILL.md", format!("{NOTES}{body}"));
        write(&root.join(version), "skills/notes/forms.md", body);
        symlink(version, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
    };
    publish("..2027_01_04", "First");
    for name in ["scout.yaml", "skills"] {
        symlink(format!("..data/{name}"), root.join(name)).unwrap();
    }
    let (source, first) = (Source::read(root).unwrap(), loaded(root));
    assert_eq!((first.warnings, &source), (vec![], &Source::read(root).unwrap()));

    publish("..2027_01_05", "Second");
    fs::remove_dir_all(root.join("..2027_01_04")).unwrap();
    assert_ne!(source, Source::read(root).unwrap());
    assert!(loaded(root).fleet.skills["notes"].body().ends_with("Second"));
    assert_eq!(first.fleet.skills["notes"].files["forms.md"].text().unwrap(), "Second");
}
