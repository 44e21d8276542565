//! Files as people save them, and the limits on them.

use std::fs;

use baton_config::{Fleet, Problems, Source, load};
use baton_protocol::Secret;

use crate::{SCOUT, assert_one_problem, environment, fleet, source};

fn saved(name: &str, bytes: &[u8]) -> Result<Fleet, Problems> {
    let dir = tempfile::tempdir().expect("a temporary folder");
    fs::write(dir.path().join(name), bytes).expect("a writable folder");
    Ok(load(&Source::read(dir.path())?, &environment())?.fleet)
}

fn with_token(token: &str) -> String {
    format!("{SCOUT}connections:\n  - platform: discord\n    token: {token}\n")
}

#[test]
fn any_unicode_encoding_line_end_or_extension_reads_the_same() {
    let text = "name: scout\ninstructions: |\n  Grüße,\n  café 🙂\n";
    let clean = saved("scout.yaml", text.as_bytes()).unwrap();
    assert_eq!(clean.bots["scout"].instructions, "Grüße,\ncafé 🙂");
    for text in [text.into(), format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")]
    {
        let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(saved("Scöut.YML", &bytes).as_ref(), Ok(&clean));
        }
    }
}

#[test]
fn a_legacy_encoding_is_named_instead_of_guessed() {
    let problems = saved("scout.yaml", b"name: scout\ninstructions: caf\xe9\n").unwrap_err();
    assert!(problems.to_string().starts_with("scout.yaml:2: is not valid UTF-8"), "{problems}");
}

#[test]
fn values_read_as_people_type_them() {
    let load = |shared, connection| {
        let scout = format!("{SCOUT}connections:\n  - {{ access_token: t, {connection} }}");
        fleet(&[("fleet.yaml", shared), ("scout.yaml", &scout)], &environment())
    };
    let typed = load(
        "budget: { per_day: $7, keep_for_people: 25% }\nlimits: { guest_rate: 5 / Day }\n\
         people: { no: { role: Admin, discord: 12345678901234567890, x: 0012 } }",
        "platform: X, premium: Yes, poll: 1H30M",
    );
    let clean = load(
        "budget: { per_day: 7, keep_for_people: 0.25 }\nlimits: { guest_rate: 5/24h }\n\
         people: { 'no': { role: admin, discord: '12345678901234567890', x: '0012' } }",
        "platform: x, premium: true, poll: 90m",
    );
    assert_eq!(typed, clean);
    assert_eq!(typed.to_json()["people"]["no"]["discord"], "12345678901234567890");
}

#[test]
fn files_that_were_joined_with_their_marks_read_as_one() {
    let load = |mark| {
        let (scout, dotenv) =
            (with_token("${B}").replace("conn", &format!("{mark}conn")), format!("{mark}A=1\r\n{mark}B=2"));
        fleet(&[("scout.yaml", &scout), (".env", &dotenv)], &environment())
    };
    assert_eq!(load("\u{feff}"), load(""));
}

#[test]
fn a_token_that_only_looks_like_a_variable_is_pointed_out() {
    let environment = environment().with("KEY", "hush");
    for (written, hint) in [
        ("$KEY", Some("write ${NAME}")),
        ("'%KEY%'", Some("write ${NAME}")),
        ("“${KEY}”", Some("type straight ones")),
        ("${key}", Some("letter case counts; did you mean `KEY`?")),
        ("${KEY}", None),
        ("$5-a-password", None),
    ] {
        let loaded = load(&source(&[("scout.yaml", &with_token(written))]), &environment);
        let said = loaded.map_or_else(|problems| problems.to_vec(), |loaded| loaded.warnings);
        assert_eq!(Vec::from_iter(said.iter().map(|it| it.hint.as_str())), hint.as_slice(), "{written}");
    }
}

#[test]
fn a_folder_with_more_yaml_than_any_fleet_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("0.yaml"), "#".repeat(1 << 20)).unwrap();
    let add = |n| fs::hard_link(dir.path().join("0.yaml"), dir.path().join(format!("{n}.yaml"))).unwrap();
    (1..64).for_each(add);
    assert!(Source::read(dir.path()).is_ok());
    add(64);
    assert!(Source::read(dir.path()).unwrap_err().to_string().contains("more than 64 MiB"));
}

#[test]
fn anchors_and_merge_keys_share_settings() {
    let shared =
        "models:\n  default: &base { name: ollama/m, context: 9000 }\n  other: { <<: *base, name: ollama/n }";
    let other = &fleet(&[("fleet.yaml", shared)], &environment()).models["other"];
    assert_eq!((other.name.as_str(), other.context), ("n", 9000));
}

#[test]
fn an_empty_or_half_written_file_is_a_problem() {
    let cases = [
        ("", "1", "is empty"),
        ("# About this fleet\n", "1", "is empty"),
        ("---\n", "1", "is empty"),
        ("budg", "1", "expected keys and values"),
        ("budget:\n  per_day:", "2: budget.per_day", "has no value"),
        ("rooms:\n  team:\n    bots: [scout, wri", "3", "is not valid YAML"),
        ("budget: {}\n\0\0\0", "2", "zero bytes"),
    ];
    assert_one_problem("fleet.yaml", "", &cases);
}

#[test]
fn a_file_cut_anywhere_loads_or_is_refused_with_a_hint() {
    let text = include_str!("../../../../bots/ask.yaml").to_owned()
        + "connections: [{ platform: x, access_token: \"é\" }]";
    for (end, _) in text.char_indices() {
        match load(&source(&[("ask.yaml", &text[..end])]), &environment()) {
            Ok(loaded) => assert!(!loaded.fleet.bots["ask"].instructions.is_empty()),
            Err(problems) => {
                assert!(problems.iter().all(|p| p.line.is_some() && !p.hint.is_empty()), "{problems}")
            }
        }
    }
}

#[test]
fn past_each_limit_comes_a_refusal_that_states_it() {
    let aliases = |first: &str| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        format!("a0: &a0 {first}\n{}", (1..12).map(level).collect::<String>())
    };
    let chain = (1..99).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect::<String>();
    for (text, limit) in [
        ("#".repeat((1 << 20) + 1), "1 MiB"),
        (format!("a: {}{}", "[".repeat(40), "]".repeat(40)), "32 levels"),
        (format!("a0: &a0 x\n{chain}"), "32 levels"),
        (aliases("x"), "100000 values"),
        (aliases(&"x".repeat(100_000)), "8 MiB"),
        ("a: &a [*a]".to_owned(), "its own anchor"),
    ] {
        let problems = saved("fleet.yaml", text.as_bytes()).unwrap_err();
        assert!(problems.to_string().contains(limit), "{problems}");
    }
}

#[test]
fn variables_come_from_the_environment_and_then_from_dotenv() {
    let dotenv = "\u{feff}# Tokens\r\nexport A = \"a #\\\"1\" # note\r\nB=b$2#x # note\r\nC='${A}'\r\nREAL=file\r\nBLANK=file\r\n";
    let environment = environment().with("REAL", "real").with("BLANK", "");
    for (written, expected) in [
        ("${A}", "a #\"1"),
        ("${B}", "b$2#x"),
        ("${C}", "${A}"),
        ("${REAL}-${BLANK}", "real-file"),
        ("$${A}$5", "${A}$5"),
    ] {
        let secrets =
            fleet(&[(".env", dotenv), ("scout.yaml", &with_token(written))], &environment).secrets();
        assert_eq!(secrets.iter().map(Secret::expose).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn a_variable_never_reaches_a_prompt() {
    let files = [("scout.yaml", "name: scout\ninstructions: Explain ${KEY}.")];
    assert_eq!(
        fleet(&files, &environment().with("KEY", "hush")).bots["scout"].instructions,
        "Explain ${KEY}."
    );
}

#[test]
fn a_watcher_sees_a_rotated_secret_but_not_an_editors_leftovers() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(dir.path().join(name), text).unwrap();
    let read = || Source::read(dir.path()).unwrap();
    write("scout.yaml", &with_token("${file:token}"));
    assert!(
        load(&read(), &environment()).unwrap_err()[0].message.starts_with("the file token cannot be read")
    );

    write("token", "first\r\n");
    let before = read();
    assert_eq!(load(&before, &environment()).unwrap().fleet.secrets(), ["first".into()]);
    for name in
        [".scout.yaml.swp", "scout.yaml~", "#scout.yaml#", ".#scout.yaml", "._scout.yaml", "scout.yaml.bak"]
    {
        write(name, "[");
    }
    assert_eq!(read(), before);
    write("token", "second\n");
    assert_ne!(read(), before);
}

#[cfg(unix)]
#[test]
fn a_kubernetes_config_map_is_read_through_its_links() {
    use std::os::unix::fs::symlink;

    let dir = tempfile::tempdir().unwrap();
    let version = dir.path().join("..2026_01_01");
    fs::create_dir(&version).unwrap();
    fs::write(version.join("scout.yaml"), SCOUT).unwrap();
    symlink(&version, dir.path().join("..data")).unwrap();
    symlink("..data/scout.yaml", dir.path().join("scout.yaml")).unwrap();
    assert_eq!(Source::read(dir.path()).unwrap(), Source::from_files([("scout.yaml", SCOUT)]));
}

#[test]
fn a_channel_in_a_sentence_is_kept_and_a_cut_at_a_number_sign_is_never_silent() {
    for (written, read, warnings) in [
        ("Post it in #general every Monday.", "Post it in #general every Monday.", 0),
        ("Close bug #12.", "Close bug #12.", 0),
        ("Help.  # for now", "Help.", 0),
        ("'Help.' #general", "Help.", 0),
        ("Press the # key.", "Press the", 1),
    ] {
        let file = format!("name: ada\r\ndescription: Grüße\r\ninstructions: {written}\r\n");
        let loaded = load(&source(&[("ada.yaml", &file)]), &environment()).unwrap();
        let cut = loaded.warnings.iter().filter(|warning| warning.message.contains("cut short")).count();
        assert_eq!((loaded.fleet.bots["ada"].instructions.as_str(), cut), (read, warnings), "{written}");
    }
}
