//! What the repository ships: the starter fleet, the schemas and their page in the manual.

use std::fs;
use std::path::{Path, PathBuf};

use baton_config::{
    BotKind, DefaultModel, Environment, Source, bot_schema, fleet_schema, load, starter_files,
};
use serde_json::Value;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_starter_fleet_loads_with_no_key_and_no_warning() {
    let loaded = load(&Source::starter(), &Environment::default().allowing_embedded()).unwrap();
    assert_eq!((loaded.warnings, loaded.default_model), (vec![], DefaultModel::Embedded));
    assert_eq!(loaded.fleet.bots["ask"].kind, BotKind::Mention);
    assert_eq!(loaded.fleet.rooms["team"].bots, ["lead", "scout", "writer"]);
}

#[test]
fn every_file_in_bots_is_built_in() {
    let files = fs::read_dir(repository().join("bots")).unwrap().map(Result::unwrap);
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "yaml"));
    let files =
        files.map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()));
    assert_eq!(Source::from_files(files), Source::starter());
}

#[test]
fn what_init_writes_is_the_starter_fleet_and_the_schemas_that_it_points_to() {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in starter_files() {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    assert_eq!(Source::read(dir.path()).unwrap(), Source::starter());
    for (name, text) in starter_files().iter().filter(|(name, _)| name.ends_with(".yaml")) {
        let (_, schema) = text.lines().next().unwrap().split_once("$schema=").unwrap();
        let expected = if *name == "fleet.yaml" { fleet_schema() } else { bot_schema() };
        assert_eq!(fs::read_to_string(dir.path().join(schema)).unwrap(), expected, "{name}");
    }
}

#[test]
fn the_committed_schemas_are_current() {
    for (name, schema) in [("fleet.json", fleet_schema()), ("bot.json", bot_schema())] {
        let path = repository().join("docs/schema").join(name);
        if std::env::var_os("BATON_UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &schema).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == schema,
            "{name} is stale: rerun with BATON_UPDATE_SCHEMAS=1"
        );
    }
}

/// They are in it so that `helm template` names a misspelt key.
#[test]
fn the_charts_schema_holds_the_current_ones() {
    let path = repository().join("deploy/helm/baton/values.schema.json");
    let committed: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
    let mut current = committed.clone();
    for (name, schema) in [("fleet", fleet_schema()), ("bot", bot_schema())] {
        let mut schema: Value = serde_json::from_str(&schema).unwrap();
        schema.as_object_mut().unwrap().remove("$schema");
        current["definitions"][name] = schema;
    }
    // A bot's name is its key.
    current["definitions"]["bot"]["required"] = serde_json::json!(["instructions"]);
    if std::env::var_os("BATON_UPDATE_SCHEMAS").is_some() {
        return fs::write(&path, format!("{current:#}\n")).unwrap();
    }
    assert!(committed == current, "values.schema.json is stale: rerun with BATON_UPDATE_SCHEMAS=1");
}

const MANUAL: &str = include_str!("../../../../docs/fleet.md");

#[test]
fn the_manual_describes_every_key() {
    fn keys(schema: &Value) -> Vec<&String> {
        let own = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let inner: Vec<_> = match schema {
            Value::Object(entries) => entries.values().collect(),
            Value::Array(items) => items.iter().collect(),
            _ => Vec::new(),
        };
        own.chain(inner.into_iter().flat_map(keys)).collect()
    }
    for schema in [fleet_schema(), bot_schema()] {
        let schema = serde_json::from_str(&schema).unwrap();
        let keys = keys(&schema);
        assert!(keys.contains(&&"per_day".to_owned()));
        for key in keys {
            assert!(MANUAL.contains(&format!("{key}`")), "docs/fleet.md does not describe `{key}`");
        }
    }
}
