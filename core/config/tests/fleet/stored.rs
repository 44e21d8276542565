//! Definitions in the store, laid over the files.

use baton_config::{Connection, Definition, Disclosure, MASK, Recipe, Stored};
use serde_json::{Value, json};

use super::*;

const TOKEN: &str = "a-literal-discord-token";

fn recipe(files: &[(&str, &str)]) -> Recipe {
    let environment = environment().with("SCOUT_TOKEN", "from-the-environment").with("PRIVATE", "hunter2");
    Recipe { source: source(files), environment }
}

fn stored(entries: &[(&str, Option<&str>)]) -> Stored {
    entries.iter().map(|(name, text)| ((*name).into(), text.map(str::to_owned))).collect()
}

fn on_discord(settings: &str) -> String {
    format!("{SCOUT}connections:\n  - platform: discord\n    {}\n", settings.replace('\n', "\n    "))
}

fn definition(text: &str) -> Definition {
    Definition::parse(text).expect("a definition")
}

#[test]
fn a_stored_definition_replaces_the_file_of_its_name_and_passes_the_same_checks() {
    let recipe = recipe(&[("other-name.yaml", "name: ada\ninstructions: Old.\nmodel: ${UNSET}")]);
    let fleet = recipe.load(&stored(&[("ada", Some("name: ada\ninstructions: New."))])).unwrap().fleet;
    assert_eq!((fleet.bots.len(), fleet.bots["ada"].instructions.as_str()), (3, "New."));

    let problems =
        recipe.load(&stored(&[("ada", Some("name: ada\ninstructions: New.\nmodle: x"))])).unwrap_err();
    assert_eq!(problems.to_string(), "store:ada:3: modle: unknown key\n  hint: did you mean `model`?");
}

#[test]
fn files_that_name_a_deleted_bot_go_on_without_it() {
    let ada = "name: ada\ninstructions: Help.\naccepts_from: [scout]";
    let recipe = recipe(&[("ada.yaml", ada), ("fleet.yaml", "rooms: { team: { bots: [scout, writer] } }")]);
    let loaded = recipe.load(&stored(&[("scout", None)])).unwrap();
    let room = &loaded.fleet.rooms["team"];
    assert_eq!((room.bots.as_slice(), room.lead.as_str()), (&["writer".into()][..], "writer"));
    assert_eq!(loaded.fleet.bots["ada"].accepts_from, Some(Vec::new()));
    assert_eq!(loaded.warnings.iter().filter(|it| it.message.contains("`scout` is deleted")).count(), 2);
    assert!(recipe.load(&stored(&[("scout", None), ("writer", None)])).unwrap().fleet.rooms.is_empty());
}

#[test]
fn a_credential_is_masked_however_it_is_written_and_the_mask_stands_for_the_files() {
    for file in [
        on_discord(&format!("token: {TOKEN} # ours")),
        on_discord(&format!("token: '{TOKEN}'\n# token: an-older-token")),
        on_discord(&format!("token: |\n  {TOKEN}")),
        on_discord("token: \"a-literal-\\x64iscord-token\""),
        format!("{{ name: scout, instructions: Hi, connections: {{ platform: discord, token: {TOKEN} }} }}"),
        format!("{SCOUT}description: &it {TOKEN}\nconnections: [{{ platform: discord, token: *it }}]"),
    ] {
        let recipe = recipe(&[("scout.yaml", &file)]);
        let shown = recipe.written().remove("scout").unwrap().definition;
        assert!(shown.text().contains(MASK) && !shown.text().contains("-token"), "{}", shown.text());
        let shared = recipe.shareable().unwrap().remove(0);
        assert!(!shared.text.contains("-token"), "{}", shared.text);
        assert_eq!(shared.replaced, ["SCOUT_CONNECTIONS_0_TOKEN"]);

        let edited = shown.with("description", &json!("Edited.")).unwrap();
        let fleet = recipe.load(&stored(&[("scout", Some(edited.text()))])).unwrap().fleet;
        let [Connection::Discord(discord)] = fleet.bots["scout"].connections.as_slice() else { panic!() };
        assert_eq!(discord.token.expose(), TOKEN);
    }
    let orphan = stored(&[("scout", Some(&on_discord(&format!("token: '{MASK}'"))))]);
    assert!(recipe(&[]).load(&orphan).unwrap_err().to_string().contains("has no credential at this place"));
}

#[test]
fn a_short_credential_is_replaced_only_where_it_is_one() {
    let file =
        "models:\n  default:\n    url: http://127.0.0.1:9/v1\n    name: ollama # local\n    key: ollama\n";
    let shared = recipe(&[("fleet.yaml", file)]).shareable().unwrap().remove(0);
    assert_eq!(shared.text, file.replace("key: ollama", "key: \"${FLEET_MODELS_DEFAULT_KEY}\""));
}

#[test]
fn an_mcp_servers_settings_are_replaced_where_they_may_hold_a_key() {
    let file = "mcp:
  open: { url: 'https://mcp.example.org/v1/mcp', token: '{{secret:tracker}}' }
  keyed: { url: 'https://mcp.example.org/s/Zm9vYmFyYmF6cXV4/mcp', headers: { X-Key: short } }
";
    let shared = recipe(&[("fleet.yaml", file)]).shareable().unwrap().remove(0);
    assert_eq!(shared.replaced, ["FLEET_MCP_KEYED_URL", "FLEET_MCP_KEYED_HEADERS_X_KEY"]);
    assert!(shared.text.contains("/v1/mcp', token: '{{secret:tracker}}'") && !shared.text.contains("Zm9v"));
}

#[test]
fn a_files_digest_follows_what_it_says_but_not_its_comments_or_credentials() {
    let digest = |file: &str| recipe(&[("scout.yaml", file)]).written().remove("scout").unwrap().digest;
    let first = digest(&on_discord(&format!("token: {TOKEN}")));
    assert_eq!(first, digest(&format!("# Ours.\n{}", on_discord("token: ${SCOUT_TOKEN}"))));
    assert_ne!(first, digest(&on_discord(&format!("token: {TOKEN}")).replace("facts", "fibs")));
}

#[test]
fn a_definition_cannot_reach_for_the_servers_environment_or_files() {
    let recipe = recipe(&[]);
    for (text, why) in [
        (format!("{SCOUT}model: ${{PRIVATE}}"), "would read the server's environment"),
        (format!("{SCOUT}model: \"\\x24{{PRIVATE}}\""), "would read the server's environment"),
        (format!("{SCOUT}accepts_from: ['${{file:notes.txt}}']"), "would read the server's environment"),
        (
            on_discord("token: ${SCOUT_TOKEN}\nurl: http://127.0.0.1:9/${PRIVATE}"),
            "would read the server's environment",
        ),
        (on_discord("token: ${file:notes.txt}"), "would read a file"),
        (on_discord("token: ${BATON_SECRET_KEY}"), "Baton's own variables"),
        (on_discord("token: ${SCOUT_TOKEN}${PRIVATE}"), "one variable and nothing else"),
        (on_discord(&format!("token: {TOKEN}")), "spells out a credential"),
    ] {
        let refusal = recipe.vet(&definition(&text), &[]).unwrap_err().to_string();
        assert!(
            refusal.contains(why) && !refusal.contains("hunter2") && !refusal.contains(TOKEN),
            "{refusal}"
        );
    }
    // Text for a model is never expanded.
    assert_eq!(
        recipe.vet(&definition(&format!("{SCOUT}description: Say ${{PRIVATE}}")), &[]),
        Ok(Vec::new())
    );
}

#[test]
fn a_credential_that_would_go_somewhere_new_is_a_disclosure() {
    let recipe = recipe(&[]);
    for (token, name) in [("${SCOUT_TOKEN}", "SCOUT_TOKEN"), ("'********'", "token")] {
        let known = definition(&format!("{}model: ${{PRIVATE}}", on_discord(&format!("token: {token}"))));
        let reworded = known.with("instructions", &json!("Other.")).unwrap();
        assert_eq!(recipe.vet(&reworded, &[&known]), Ok(Vec::new()));

        let moved = definition(&on_discord(&format!("token: {token}\nurl: http://127.0.0.1:9")));
        let disclosure = Disclosure { name: name.to_owned(), to: "discord at http://127.0.0.1:9".to_owned() };
        assert_eq!(recipe.vet(&moved, &[&known]), Ok(vec![disclosure]));
    }
}

#[test]
fn setting_a_key_keeps_the_rest_as_it_was_written() {
    let text = "# Top.\nname: scout # short\ninstructions: |\n  One.\n\n  # Two.\n\n# About tools.\ntools: [search]\n";
    let edited = definition(text).with("instructions", &json!("Three.")).unwrap();
    assert_eq!(
        edited.text(),
        "# Top.\nname: scout # short\ninstructions: Three.\n\n# About tools.\ntools: [search]\n"
    );
    let edited = edited.with("tools", &Value::Null).unwrap().with("max_reply", &json!(90)).unwrap();
    assert!(edited.text().ends_with("# About tools.\nmax_reply: 90\n"), "{}", edited.text());
}

#[test]
fn any_text_that_is_set_is_read_back_as_it_was_given() {
    let long = "Quite a long line. ".repeat(30) + "End.";
    let texts = [
        "a: b",
        "no",
        "null",
        "# hash",
        "- item",
        "one\ntwo\n\n  three",
        "語 🙂 \"'",
        "---\nname: x",
        "*a",
        &long,
    ];
    for start in [SCOUT, "{ name: scout,\n  instructions: Old, description: Kept }", "  name: scout\n...\n"] {
        for text in texts {
            let edited = definition(start).with("instructions", &json!(text)).unwrap();
            let fleet = recipe(&[]).load(&stored(&[("scout", Some(edited.text()))])).unwrap().fleet;
            assert_eq!(fleet.bots["scout"].instructions, text, "{}", edited.text());
            assert_eq!(edited.get("description"), definition(start).get("description"));
        }
    }
}
