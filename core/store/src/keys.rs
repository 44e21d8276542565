//! The text that a thread is stored and locked under.

use baton_protocol::Address;
use serde_json::json;

/// Spelt out here, so that a field added to `Address` cannot change the key of a stored thread.
pub(crate) fn thread_key(address: &Address) -> String {
    let Address { channel, thread, account, .. } = address;
    format!(
        r#"{}"channel":{},"thread":{},"account":{}}}"#,
        workspace_key(address),
        json!(channel),
        json!(thread),
        json!(account),
    )
}

/// How the keys of all a workspace's threads begin.
pub(crate) fn workspace_key(address: &Address) -> String {
    format!(r#"{{"platform":{},"workspace":{},"#, json!(address.platform), json!(address.workspace))
}
