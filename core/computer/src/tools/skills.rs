//! Puts a skill's files where a command can run them.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_config::Skill;
use baton_ports::tool::ToolContext;

use crate::{Failure, Hub, Request};

/// Of one skill's files together.
const MAX_BYTES: usize = 8 << 20;

/// Copies each of the bot's skills that `script` names. They are copied every time, so a command never
/// runs an outdated file, or one that another bot left in its place.
pub(super) async fn unpack(hub: &Hub, script: &str, context: &ToolContext) -> Result<(), Failure> {
    let fleet = hub.engine()?.fleet();
    let Some(bot) = fleet.bots.get(&context.bot) else { return Ok(()) };
    for skill in bot.skills.iter().filter_map(|name| fleet.skills.get(name)) {
        if script.contains(&skill.folder_on_computer()) {
            let skill = skill.clone();
            let packed = tokio::task::spawn_blocking(move || pack(&skill)).await;
            hub.call(&bot.computer, packed.map_err(|error| error.to_string())??).await?;
        }
    }
    Ok(())
}

fn pack(skill: &Skill) -> Result<Request, String> {
    let (mut files, mut total) = (BTreeMap::new(), 0);
    for (path, file) in &skill.files {
        let bytes =
            file.read().map_err(|error| format!("Not run: the skill's {path} cannot be read: {error}."))?;
        total += bytes.len();
        if total > MAX_BYTES {
            return Err(format!("Not run: the files of the skill {} come to over 8 MiB.", skill.name));
        }
        files.insert(format!("{}/{path}", skill.folder_on_computer()), BASE64_STANDARD.encode(bytes));
    }
    Ok(Request::Unpack { files })
}
