//! JSON Schemas for editors, made from the same declarations that read the files.

use crate::sections::{BotFile, FleetFile};
use crate::yaml::Setting;

/// The schema of `fleet.yaml`, as JSON text.
pub fn fleet_schema() -> String {
    document::<FleetFile>("Baton fleet")
}

/// The schema of a bot's file, as JSON text.
pub fn bot_schema() -> String {
    document::<BotFile>("Baton bot")
}

fn document<T: Setting>(title: &str) -> String {
    let mut schema = T::schema();
    schema.insert("$schema".into(), "http://json-schema.org/draft-07/schema#".into());
    schema.insert("title".into(), title.into());
    let mut value = schema.to_value();
    // Otherwise the order would depend on which features other crates ask of serde_json.
    value.sort_all_objects();
    format!("{value:#}\n")
}
