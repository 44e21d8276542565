//! The examples in README.md and docs/, which are found by scanning so that none can be left out.

use std::fs;

use baton_config::{Condition, Environment, Filter, Source, Template, load, starter_files};
use clap::Parser as _;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::in_repository;
use crate::Cli;
use crate::test::scenario::Scenario;

/// What the examples refer to. One that has a key of the same name replaces it.
const SURROUNDINGS: [&str; 5] = [
    "agents: { claude: { command: claude-agent-acp } }",
    "models: { default: anthropic/claude-sonnet-5-6, small: anthropic/claude-sonnet-5-6, strong: anthropic/claude-opus-5-6 }",
    "rooms: { team: { bots: [lead, scout, writer] } }",
    "webhooks: { github: { verify: github, secret: a-secret-for-the-examples } }",
    "mcp: { github: { command: github }, tracker: { command: tracker } }",
];
const SKILL: (&str, &str) =
    ("skills/release-notes/SKILL.md", "---\nname: release-notes\ndescription: Notes.\n---\nWrite them.\n");

#[test]
fn every_file_in_the_manual_loads() {
    let is_file = |it: &Example| match it.language.as_deref() {
        Some("yaml" | "yml") => true,
        Some("markdown") => it.text.starts_with("---"),
        _ => false,
    };
    check_all(examples().into_iter().filter(is_file), load_file);
    assert!(load_file("# fleet.yaml\nbudgte: {}\n").is_err() && load_file("budget: {}\n").is_err());
}

#[test]
fn every_command_line_in_the_manual_parses() {
    let is_script =
        |it: &Example| matches!(it.language.as_deref(), Some("sh" | "bash" | "shell" | "console"));
    check_all(examples().into_iter().filter(is_script), parse_script);
    for wrong in
        ["A=1 baton serve --prot 1", "x | baton ask", "T=$(baton tokens make)", "sudo -u baton baton x"]
    {
        assert!(parse_script(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn every_command_that_a_sentence_names_exists_with_its_flags() {
    check_all(spans().filter(|it| it.text.starts_with("baton ")), parse_mention);
    assert!(parse_mention("baton runs --bots NAME").is_err());
}

#[test]
fn every_condition_in_a_sentence_compiles() {
    let is_condition = |text: &str| {
        [" == ", " != ", " && ", " || "].iter().any(|operator| text.contains(operator))
            || ["event.", "args.", "requester.", "has(", "double(", "{{ \"", "{{ event"]
                .iter()
                .any(|start| text.starts_with(start))
    };
    check_all(spans().filter(|it| is_condition(&it.text)), compile);
    assert!(compile("evnet.id == 1").is_err());
}

/// The file that an example is, is named by a comment in its first line, unless it is a whole bot or skill.
fn load_file(text: &str) -> Result<(), String> {
    let name = text.lines().find_map(|line| line.strip_prefix("name: "));
    let file = match (text.lines().next().and_then(|line| line.strip_prefix("# ")), name) {
        (Some(file), _) => file.to_owned(),
        (None, Some(name)) if text.starts_with("---") => format!("skills/{name}/SKILL.md"),
        (None, Some(name)) => format!("{name}.yaml"),
        (None, None) => return Err("begin it with a comment that names its file".to_owned()),
    };
    let completed = |lines: &[&str]| {
        let has = |key: &str| text.lines().any(|line| line.starts_with(key));
        let lacking = lines.iter().filter(|line| !line.split_inclusive(':').next().is_some_and(has));
        lacking.fold(format!("{text}\n"), |text, line| text + *line + "\n")
    };
    let whole = match file.as_str() {
        // Other programs read these. tests/cluster gives every values.yaml to Helm.
        "values.yaml" | "prometheus.yml" | "deployment.yaml" => {
            return serde_saphyr::from_str::<serde_json::Value>(text)
                .map(drop)
                .map_err(|error| error.to_string());
        }
        scenario if scenario.contains("tests/") => {
            return Scenario::parse(text).map(drop).map_err(|failure| failure.message);
        }
        skill if skill.ends_with("SKILL.md") => text.to_owned(),
        "fleet.yaml" => completed(&SURROUNDINGS),
        bot => {
            let name = bot
                .strip_suffix(".yaml")
                .filter(|name| !name.contains('/'))
                .ok_or("no loader reads that file")?;
            completed(&[&format!("name: {name}"), "instructions: Help."])
        }
    };

    let mut environment = Environment::default().with("ANTHROPIC_API_KEY", "key");
    for (variable, _) in text.split("${").skip(1).filter_map(|rest| rest.split_once('}')) {
        environment = environment.with(variable, variable);
    }
    let laid_over = [("fleet.yaml", SURROUNDINGS.join("\n")), (SKILL.0, SKILL.1.to_owned()), (&file, whole)];
    let mut files = Vec::new();
    files.extend(starter_files().into_iter().map(|(name, text)| (name.to_owned(), text)));
    files.extend(laid_over.map(|(name, text)| (name.to_owned(), text)));
    load(&Source::from_files(files), &environment).map(drop).map_err(|problems| problems.to_string())
}

fn parse_script(script: &str) -> Result<(), String> {
    for line in script.replace("\\\n", " ").lines() {
        let line = line.split_once("$(baton ").map_or(line.to_owned(), |(_, inner)| {
            format!("baton {}", inner.rsplit_once(')').map_or(inner, |(inner, _)| inner))
        });
        if !line.contains("baton") {
            continue;
        }
        let words = shlex::split(&line).ok_or("a quote is left open")?;
        for command in words.split(|word| ["|", "||", "&&", ";"].contains(&word.as_str())) {
            let command = match command {
                [sudo, as_user, _, rest @ ..] if sudo == "sudo" && as_user == "-u" => rest,
                command => command,
            };
            let is_prefix =
                |word: &&String| word.contains('=') || ["sudo", "exec", "$"].contains(&word.as_str());
            let command: Vec<_> = command
                .iter()
                .skip_while(is_prefix)
                .take_while(|word| !word.starts_with(['<', '>']))
                .collect();
            if command.first().is_some_and(|program| *program == "baton") {
                match Cli::try_parse_from(command) {
                    Err(error) if error.use_stderr() => return Err(error.to_string()),
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// A sentence may leave out what is required, and put a word in capitals for a value.
fn parse_mention(text: &str) -> Result<(), String> {
    let words = shlex::split(&text.replace(['[', ']', '…'], "")).ok_or("a quote is left open")?;
    let words = words.iter().take_while(|word| *word != ">").map(|word| match word.as_str() {
        "ID" | "N" | "RUN" | "VERSION" => "1",
        "COMMAND" => "serve",
        "L" | "LAYER" => "core",
        "PLATFORM" => "slack",
        "SHELL" => "bash",
        "TIME" => "2027-01-01T00:00:00Z",
        "URL" => "https://baton.example.org",
        word => word,
    });
    let Err(error) = Cli::try_parse_from(words) else { return Ok(()) };
    let lacks_a_value = error.get(ContextKind::InvalidValue) == Some(&ContextValue::String(String::new()));
    if !error.use_stderr() || lacks_a_value || error.kind() == ErrorKind::MissingRequiredArgument {
        Ok(())
    } else {
        Err(error.to_string())
    }
}

fn compile(text: &str) -> Result<(), String> {
    match text.split_once(": ") {
        Some(("rules", _)) => load_file(&format!("# fleet.yaml\n{text}")),
        Some(("allow" | "require" | "deny", rule)) => Condition::parse(rule).map(drop),
        Some(("when", filter)) => Filter::parse(filter).map(drop),
        _ if text.starts_with("{{") => Template::parse(text).map(drop),
        _ => Filter::parse(text).map(drop).or_else(|fault| Condition::parse(text).map(drop).or(Err(fault))),
    }
}

struct Example {
    page: String,
    /// Of a block. Code within a sentence has none.
    language: Option<String>,
    text: String,
}

#[track_caller]
fn check_all(examples: impl Iterator<Item = Example>, check: fn(&str) -> Result<(), String>) {
    let examples: Vec<_> = examples.collect();
    assert!(examples.len() > 5, "the scan finds too few");
    let fault = |it: &Example| check(&it.text).err().map(|why| format!("{}:\n{}\n{why}", it.page, it.text));
    let faults: Vec<_> = examples.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn spans() -> impl Iterator<Item = Example> {
    examples().into_iter().filter(|it| it.language.is_none())
}

fn examples() -> Vec<Example> {
    let docs = fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let mut found = Vec::new();
    for path in pages.chain([in_repository("README.md")]) {
        let page = path.file_name().unwrap().display().to_string();
        let (mut language, mut text) = (None, String::new());
        for event in Parser::new_ext(&fs::read_to_string(&path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Code(code) => {
                    found.push(Example { page: page.clone(), language: None, text: code.to_string() })
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = Some(name.to_string())
                }
                Event::Text(part) if language.is_some() => text.push_str(&part),
                Event::End(TagEnd::CodeBlock) if language.is_some() => {
                    found.push(Example {
                        page: page.clone(),
                        language: language.take(),
                        text: std::mem::take(&mut text),
                    });
                }
                _ => {}
            }
        }
    }
    found
}
