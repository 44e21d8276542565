//! What an archive does not have, in words that say how to provide it again.

use std::collections::BTreeSet;

use anyhow::Result;
use baton_config::Shareable;
use baton_store::archive::{Snapshot, Table};

use super::rows;

/// A secret table, the column that names its rows, and what they are.
const NAMED: [(&str, &str, &str); 4] = [
    ("secrets", "name", "Secrets, with their bots and hosts (`baton secrets set`)"),
    ("mcp_logins", "server", "Sign-ins to MCP servers"),
    ("tokens", "name", "API tokens and console sign-ins (`baton tokens`, `baton console`)"),
    ("computer_tokens", "computer", "The tokens that these computers join with"),
];
const ENVIRONMENT: &str =
    "The environment: `.env`, the providers' keys, and each file that `${file:…}` names";
const BROWSER: &str = "The browser's logins, and the workspaces of remote computers";

pub fn of_backup() -> Vec<String> {
    let key = "The key to its sealed values: BATON_SECRET_KEY, or secret.key in the data folder";
    let token = "The admin's token: BATON_TOKEN, or the file `token` in the data folder";
    [key, token, ENVIRONMENT, BROWSER].map(str::to_owned).into()
}

pub async fn of_export(
    snapshot: &mut Snapshot,
    tables: &[Table],
    files: &[Shareable],
) -> Result<Vec<String>> {
    let mut items = Vec::new();
    let mut list = |what: &str, names: BTreeSet<String>| {
        items.extend((!names.is_empty()).then(|| format!("{what}: {}", Vec::from_iter(names).join(", "))));
    };
    let replaced = files.iter().flat_map(|file| file.replaced.clone());
    list("The credentials that the YAML spelt out, which are now these variables", replaced.collect());
    list("What the YAML refers to", files.iter().flat_map(|file| file.references.clone()).collect());
    for (name, column, what) in NAMED {
        let Some(table) = tables.iter().find(|table| table.name == name) else { continue };
        let mut names = BTreeSet::new();
        let take = |row: Vec<_>| {
            names.insert(rows::text(table, &row, column));
            anyhow::Ok(())
        };
        snapshot.each_row(table, true, take).await?;
        list(what, names);
    }
    let logins = "Platform logins (Matrix signs in as a new device, and X needs fresh tokens)";
    list(logins, snapshot.sealed_connections().await?.into_iter().collect());
    items.extend([ENVIRONMENT, BROWSER].map(str::to_owned));
    Ok(items)
}
